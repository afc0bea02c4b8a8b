"""What improves the actor."""
