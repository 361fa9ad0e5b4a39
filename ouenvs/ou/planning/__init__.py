"""What plans of holds would bring, and a search for a good one: the means for a planner."""
