"""Transitions in memory and on disk."""
