"""Models of how people judge OU networks, and measures of how they intervene."""
