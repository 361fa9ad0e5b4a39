"""What every family's models of people and reports share: samples, choice rules, ranking and the figures' style."""
