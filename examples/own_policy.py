"""Write a policy, and compare it. From this folder, this does the same:

ouagents compare --policies round-robin,greedy,own_policy:most_doubted
"""

import numpy as np

import ouagents


def most_doubted(obs):
    """Throw to its far bound the variable whose outgoing links are least sure, unless it was just held."""
    values, held, belief = obs[:, :3], obs[:, 3:6], obs[:, 6:].reshape(-1, 3, 2, 3)  # (cause, effect, strength)
    doubt = (1 - belief.max(-1)).sum(-1) * (1 - held)
    grips = np.eye(3)[doubt.argmax(1)]
    return np.hstack([grips, np.where(values > 0, -1, 1)])


if __name__ == "__main__":
    for row in ouagents.compare("OUDiscover-v0", ["round-robin", "greedy", most_doubted]).summary():
        low, high = row["steps_ratio_ci"]
        print(f"{row['policy']:>12}: {row['steps']:.1f} steps, {low:.2f} to {high:.2f} of greedy's")
