"""Plays envs: the Collector, and the workers that spread it over processes or machines."""
