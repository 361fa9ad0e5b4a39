"""What each hold is expected to teach an observer: the means for a greedy policy."""
