"""Watching work run."""
