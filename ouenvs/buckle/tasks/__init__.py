"""The tasks on streams with a hidden cause."""
