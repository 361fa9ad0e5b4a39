"""An observer that ignores a hidden cause, a delay or a link's shape grows sure of links that are not there.

In each world two observers watch the same episodes: one knows what kind of world it is, and one `assumed` the paper's.
The plot is saved as wrong_assumptions.png, or under the name that you give.
"""

import sys

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure

import ouenvs

# Each world's arguments, what the wrong observer assumes, and the steps of holding in every 50. Holding a variable cuts
# it loose from a hidden cause, so there we only watch.
WORLDS = {
    "A hidden common cause, only watched": (
        {"hidden": 1, "strengths": [-1, -0.5, 0, 0.5, 1], "n": 2, "omega": 0.2},
        {"hidden": 0},
        0,
    ),
    "Delays of 1, 4 or 8 steps": ({"lags": [1, 4, 8]}, {"lags": [1]}, 10),
    "Links that act only above a threshold": ({"shapes": ["above:-45", "above:45"]}, {"shapes": ["linear"]}, 10),
}
CONFOUNDED = {"network": np.zeros((2, 2)), "hidden_links": [1, 1]}  # it pulls on both, and neither on the other
EPISODES, STEPS = 200, 450


def outcomes(world, assumed, holding):
    """By step, the shares of episodes in which the observer is 95% sure of a wrong link, and of all right ones."""
    envs = gym.make_vec("OUIntervene-v0", EPISODES, observer="normative", assumed=assumed, **world)
    envs.reset(seed=0, options=CONFOUNDED if "hidden" in world else None)
    is_true = ouenvs.to_links(envs.network)[..., None] == envs.settings.strengths
    rng, n, shares = np.random.default_rng(0), envs.settings.n, []
    for step in range(STEPS):
        if step % 50 == 0:
            grips, positions = np.eye(n)[rng.integers(n)], rng.uniform(-1, 1, n)
        action = np.append(grips * (step % 50 >= 50 - holding), positions)
        belief = envs.step(np.tile(action, (EPISODES, 1)))[0][:, envs.observation_parts["belief"]]
        sure = belief[:, envs.observer.belief_parts["links"]].reshape(is_true.shape) > 0.95
        shares.append([(sure & ~is_true).any((1, 2)).mean(), (sure & is_true).any(2).all(1).mean()])
    return np.transpose(shares)


figure = Figure((11, 5.5), layout="constrained")
grid = figure.subplots(2, len(WORLDS), sharex=True, sharey=True)
for panels, (title, (world, assumed, holding)) in zip(grid.T, WORLDS.items(), strict=True):
    curves = {
        "knows the kind of world": outcomes(world, None, holding),
        "assumes the paper's": outcomes(world, assumed, holding),
    }
    for (label, shares), style in zip(curves.items(), [("-", "#0072B2"), ("--", "#D55E00")], strict=True):
        for panel, share in zip(panels, shares, strict=True):
            panel.plot(share, style[0], color=style[1], label=f"The observer {label}")
        print(f"{title}: sure of a wrong link in {shares[0, -1]:.0%} of episodes if it {label}")
    panels[0].set_title(title)
    panels[1].set_xlabel("Steps")
grid[0, 0].set_ylabel("Share of episodes:\nsure of a wrong link")
grid[1, 0].set_ylabel("Share of episodes:\nsure of every link, rightly")
figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "wrong_assumptions.png", dpi=90)
