"""Judges play against the demonstrations, says when to stop, and gives the verdict."""
