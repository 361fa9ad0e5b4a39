"""Bayesian observers that follow a batch of episodes step by step."""
