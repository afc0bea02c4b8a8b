"""Actors, and the Collector that runs them. Nothing here imports TensorFlow."""
