"""Steer one variable to keep another in a band."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ouenvs import checks
from ouenvs._simd.compiler import inline
from ouenvs._simd.vectors import Vec
from ouenvs.core.settings import Array
from ouenvs.core.task_kernel import task_kernel
from ouenvs.ou.tasks.band import BandTask, X, begin_band, move_and_pay, show_band
from ouenvs.ou.tasks.rules import limit_grips
from ouenvs.ou.tasks.settings import TimedSettings
from ouenvs.ou.tasks.sliders import POSITIONS


@dataclass(frozen=True, kw_only=True)
class ControlSettings(TimedSettings):
    """The arguments of the control task.

    Attributes:
        hands: Must be 1: only X can be held.
        hand_speed: How far a move of ±1 takes X.
    """

    networks: Any = "control"
    hand_speed: float = 10.0

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.positive("hand_speed", self.hand_speed)
        if self.hands != 1:
            raise ValueError(f"hands must be 1 in control, where only X can be held, not {self.hands}")
        if not self.can_hold[X]:
            raise ValueError("holdable must list variable 0 in control, where only X can be held")


@inline
def _advance(task: Any) -> Vec:
    limit_grips(task, 1)
    task.held[X], task.hand[X] = task.action[0] > 0, task.values[X] + task.reach[0] * task.action[1]
    return move_and_pay(task)


KERNEL = task_kernel(begin_band, _advance, show_band)


class Control(BandTask):
    """The task of Davis, Bramley, Rehder & Gureckis (2018): move X to keep Y in a band, on a hidden network.

    The agent must learn how X affects Y while it steers. The band is a range of values: at the default bound either
    40 to 80 or −80 to −40, drawn anew for each episode.

    Observation:
        The n values as shares of `bound`, n flags for the variables that are held, the band's centre (±0.6),
        and the share of the episode that is left.

    Action:
        A grip and a move. A positive grip holds X and moves it by the move times `hand_speed`; otherwise X is
        left alone.

    Reward:
        1 for each step that ends with Y in the band, less any costs.

    Ending:
        Terminated after `horizon` steps.

    Info:
        `values` and `held`, each of length n. The truth is `env.unwrapped.network`. The reset options `network` and
        `values` fix one episode's network and its start.
    """

    Settings = ControlSettings
    settings: ControlSettings
    goal = "Drag X to keep Y in the band."
    picture = "ouenvs.ou.picture.scene:ControlScene"
    policy_set = "control"
    _kernel = KERNEL

    def action_sizes(self) -> dict[str, int]:
        return {"grip": 1, "move": 1}

    def choices(self) -> list[Array]:
        return [np.array([(0, 0), *((1, move) for move in POSITIONS)])] * (self.settings.actions == "discrete")
