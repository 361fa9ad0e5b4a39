"""Tasks in words, for language models."""
