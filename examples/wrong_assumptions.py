"""An observer that ignores a hidden cause, a delay or a link's shape grows sure of links that are not there.

In each world two observers watch the same episodes: one knows what kind of world it is, and one `assumed` the paper's.
The plot is saved as wrong_assumptions.png, or under the name that you give.
"""

import sys

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure

import ouenvs

WORLDS = {
    "A hidden cause": ({"hidden": 1}, {"hidden": 0}),
    "Delays of 1, 4 or 8 steps": ({"lags": [1, 4, 8]}, {"lags": [1]}),
    "Links that act only above a threshold": ({"shapes": ["above:-45", "above:45"]}, {"shapes": ["linear"]}),
}
EPISODES, STEPS, N = 200, 450, 3


def outcomes(world, assumed):
    """After each step, the shares of episodes in which the observer is 95% sure of a wrong link, and of all right ones."""
    envs = gym.make_vec("OUIntervene-v0", EPISODES, observer="normative", assumed=assumed, **world)
    envs.reset(seed=0)
    is_true = ouenvs.to_links(envs.network)[..., None] == envs.settings.strengths
    rng, action, shares = np.random.default_rng(0), np.zeros(2 * N), []
    for step in range(STEPS):
        if step % 10 == 0:  # mostly watch, and now and then hold a variable somewhere for a second
            action = np.append(np.eye(N)[rng.integers(N)] * (step % 50 == 40), rng.uniform(-1, 1, N))
        belief = envs.step(np.tile(action, (EPISODES, 1)))[0][:, envs.observation_parts["belief"]]
        sure = belief[:, envs.observer.belief_parts["links"]].reshape(is_true.shape) > 0.95
        shares.append([(sure & ~is_true).any((1, 2)).mean(), (sure & is_true).any(2).all(1).mean()])
    return np.transpose(shares)


figure = Figure((11, 5.5), layout="constrained")
grid = figure.subplots(2, len(WORLDS), sharex=True, sharey=True)
for panels, (title, (world, assumed)) in zip(grid.T, WORLDS.items(), strict=True):
    curves = {"knows the kind of world": outcomes(world, None), "assumes the paper's": outcomes(world, assumed)}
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
