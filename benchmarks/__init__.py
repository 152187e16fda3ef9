"""Timings beside the peers. `python -m benchmarks` writes them to docs/speed.md."""
