"""Terminal text, files and pages."""
