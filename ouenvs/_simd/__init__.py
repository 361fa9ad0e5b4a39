"""What the compiled code stands on: vectors of lanes, their functions, noise, and batch state."""
