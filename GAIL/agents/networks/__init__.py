"""The networks that learners share, and their optimiser."""
