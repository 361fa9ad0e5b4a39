"""Policies: scripted ones for each family of tasks, saved ones, and how a name finds them."""
