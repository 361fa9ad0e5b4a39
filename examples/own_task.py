"""A task of your own on the sliders: a new reward, and a new ending. Every command takes this file as its id:

ouagents compare examples/own_task.py
ouagents train examples/own_task.py
ouenvs play examples/own_task.py
"""

from dataclasses import dataclass

import numpy as np

import ouenvs


@dataclass(frozen=True, kw_only=True)
class CalmSettings(ouenvs.SliderSettings):
    """The arguments of the task.

    Attributes:
        margin: How near 0 the last variable must be, as a share of the bound.
        horizon: The length of an episode in steps.
    """

    margin: float = 0.15
    horizon: int = 100


class Calm(ouenvs.SliderTask):
    """Keep the last variable near 0, by way of the others. The episode ends early if it runs far off."""

    Settings = CalmSettings
    goal = "Keep the last slider near 0, without touching it."

    def act(self, actions):
        actions[:, self.action_parts["grips"]][:, -1] = -1  # holding it would be too easy
        return actions

    def reward(self, actions):
        return self.distance() < self.current.margin

    def terminated(self):
        return self.distance() > 0.8

    def ceiling(self):
        return self.horizon

    def distance(self):
        return np.abs(self.values[:, -1]) / self.current.bound


ouenvs.register("OUCalm-v0", Calm, "Keep the last variable near 0", observer="normative", info_weight=0)

if __name__ == "__main__":
    print(*ouenvs.check_task("OUCalm-v0"), sep="\n")
