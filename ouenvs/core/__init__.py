"""The Gymnasium faces of the tasks."""
