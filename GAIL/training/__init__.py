"""Checks the input, and then runs the training loop."""
