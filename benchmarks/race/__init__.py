"""Wall time until a policy first scores 0.9, for GAIL and for its peers."""
