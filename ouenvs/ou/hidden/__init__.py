"""Observers that allow for a hidden variable."""
