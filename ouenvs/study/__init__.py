"""Studies: their files, each participant's plan, and running them in the window, online or with simulated people."""
