"""Recordings of episodes, from people or from policies: folders of tidy CSV files."""
