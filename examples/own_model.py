"""A model of people of your own: a link is there if its effect goes along with the cause while that is held.

ouenvs fit recordings --models default,examples/own_model.py:Follows
ouenvs recover ou --models focused,examples/own_model.py:Follows
"""

from typing import ClassVar

import gymnasium as gym
import numpy as np
from scipy.special import softmax

import ouenvs


class Follows(ouenvs.NetworkModel):
    """The further an effect follows, or mirrors, the likelier a link of that sign. People differ in how far it must."""

    parameters: ClassVar = {
        "sharpness": ouenvs.Parameter(10, 1, 100, scale="log"),
        "criterion": ouenvs.Parameter(0.2, 0, 1, personal=True),
    }

    def evidence(self, episode):
        """(links,) the slope of each effect on its cause, over the rows in which the cause was held."""
        values, held = episode.steps["values"], episode.steps["held"]
        causes = values * held
        return ouenvs.to_links(causes.T @ values / (1 + (causes**2).sum(0))[:, None])

    def predict(self, evidence, sharpness, criterion):
        """(episodes, links, strengths) probabilities."""
        signs = np.sign(self.strengths)
        return softmax(sharpness * (evidence[..., None] * signs - criterion * np.abs(signs)), axis=-1)


if __name__ == "__main__":
    env, recordings = gym.make("OUIdentify-v0", networks="paper", horizon=250), []
    for seed in range(5):
        person = ouenvs.simulated_participant("ou", Follows, seed)
        recordings.append(ouenvs.Recording(f"p{seed}", tuple(person.play(env, 10 * seed + k) for k in range(10))))
    found = ouenvs.fit(recordings, [Follows, "local", "normative"])
    print(found.models[["model", "held_out", "behind"]].round(), f"Best: {found.best}", sep="\n")
