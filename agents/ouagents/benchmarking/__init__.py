"""The benchmark: a fixed suite of tasks, and one score over them."""
