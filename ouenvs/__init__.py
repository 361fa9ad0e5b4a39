"""Gymnasium environments for active causal learning."""
