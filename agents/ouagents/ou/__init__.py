"""Policies, views and training settings for the OU tasks."""
