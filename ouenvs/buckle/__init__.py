"""Streams with a hidden cause (Luhmann & Ahn 2006), their models and their observers."""
