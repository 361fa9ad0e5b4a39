"""The tasks on OU networks."""
