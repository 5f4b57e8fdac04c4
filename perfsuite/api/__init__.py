"""The public functions: each joins a format, a kernel and an engine."""
