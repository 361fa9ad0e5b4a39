"""Policies, views and training settings for the BUCKLE tasks."""
