"""Spreads the envs over processes or machines."""
