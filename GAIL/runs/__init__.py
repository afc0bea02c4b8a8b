"""The run folder: configuration, policy, checkpoints and metrics."""
