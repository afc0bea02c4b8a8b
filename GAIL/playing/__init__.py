"""Plays outside training: records, scores a policy, and checks data against its env."""
