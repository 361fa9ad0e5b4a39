"""Policies, comparison and training for ouenvs."""
