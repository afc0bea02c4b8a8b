"""Godot games that speak the Godot RL Agents protocol."""
