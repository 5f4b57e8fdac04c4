"""Benchmarks that show a speed or memory target beside its peer. Run one with `python -m`."""
