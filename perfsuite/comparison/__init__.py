"""Trials, equal answers and verdicts."""
