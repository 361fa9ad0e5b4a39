"""What every family builds on: tasks, observers, the registry, and the Gymnasium envs. It knows no family."""
