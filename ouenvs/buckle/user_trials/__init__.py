"""The link in a user's own list of trials."""
