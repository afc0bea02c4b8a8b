"""Plays episodes: actors, the Collector, recording and evaluation."""
