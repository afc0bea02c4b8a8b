"""Scores, speed and memory. docs/benchmarks.md shows the results."""
