"""Unity ML-Agents behind the per-agent interface."""
