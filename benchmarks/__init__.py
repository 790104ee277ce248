"""Benchmarks. Run them with `python -m benchmarks` from the project's folder."""
