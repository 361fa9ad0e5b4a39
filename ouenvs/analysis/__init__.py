"""The papers' analyses, for their own data, for recordings, and for a user's tables."""
