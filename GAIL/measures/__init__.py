"""Measures of play: its likeness to the demonstrations, and the verdict on a policy."""
