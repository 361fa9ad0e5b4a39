"""Models of how people judge streams with a hidden cause."""
