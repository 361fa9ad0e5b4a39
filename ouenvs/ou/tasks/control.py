"""Steer one variable to keep another in a band."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ouenvs import checks
from ouenvs._simd.compiler import inline
from ouenvs._simd.noise import BEGINNING, fill_uniform
from ouenvs._simd.state import Field, Lanes
from ouenvs._simd.vectors import Mask, Vec, where
from ouenvs.core.settings import Array, compact
from ouenvs.core.task import MAX_STEPS
from ouenvs.core.task_kernel import task_kernel
from ouenvs.ou.tasks.rules import begin_sliders, limit_grips, move_sliders, show_sliders
from ouenvs.ou.tasks.settings import SliderSettings
from ouenvs.ou.tasks.sliders import POSITIONS, SliderTask

X, Y = 0, 1
BAND_CENTRE, BAND_HALF_WIDTH = 0.6, 0.2  # as shares of the bound: 40 to 80


@dataclass(frozen=True, kw_only=True)
class ControlSettings(SliderSettings):
    """The arguments of the control task.

    Attributes:
        hands: Must be 1: only X can be held.
        hand_speed: How far a move of ±1 takes X.
        horizon: The length of an episode in steps.
    """

    networks: Any = "control"
    hand_speed: float = 10.0
    horizon: int = 200

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.positive("hand_speed", self.hand_speed)
        if self.hands != 1:
            raise ValueError(f"hands must be 1 in control, where only X can be held, not {self.hands}")
        if not self.can_hold[X]:
            raise ValueError("holdable must list variable 0 in control, where only X can be held")
        checks.settle(self, {"horizon": checks.integer("horizon", self.horizon, 1, MAX_STEPS)})


@inline
def _begin(task: Any, beginning: Mask) -> None:
    begin_sliders(task, beginning)
    fill_uniform(task, BEGINNING, 0, task.chances, 1)
    task.band[0] = where(beginning, where(task.chances[0] < 0.5, BAND_CENTRE, -BAND_CENTRE), task.band[0])


@inline
def _advance(task: Any) -> Vec:
    limit_grips(task, 1)
    task.held[X], task.hand[X] = task.action[0] > 0, task.values[X] + task.reach[0] * task.action[1]
    reward = move_sliders(task)
    towards = where(task.band[0] > 0, task.values[Y], -task.values[Y])
    return reward + ((towards >= task.edges[0]) & (towards <= task.edges[1]))


@inline
def _show(task: Any) -> None:
    show_sliders(task)
    task.seen[task.seen_size - 2] = task.band[0]


KERNEL = task_kernel(_begin, _advance, _show)


class Control(SliderTask):
    """The task of Davis, Bramley, Rehder & Gureckis (2018): move X to keep Y in a band, on a hidden network.

    The band is 40 to 80 or −80 to −40 at the default bound, drawn anew for each episode.

    Observation:
        The n values as shares of `bound`, n flags for the variables that are held, the band's centre (±0.6),
        and the share of the episode that is left.

    Action:
        A grip and a move. A positive grip holds X and moves it by the move times `hand_speed`; otherwise X is
        left alone.

    Reward:
        1 for each step that ends with Y in the band, less any `step_cost` and `hold_cost`.

    Ending:
        Terminated after `horizon` steps.

    Info:
        `values` and `held`, each of length n. The truth is `env.unwrapped.network`. The reset options `network` and
        `values` fix one episode's network and its start.
    """

    Settings = ControlSettings
    settings: ControlSettings
    goal = "Drag X to keep Y in the green band."
    picture = "ouenvs.ou.picture.scene:ControlScene"
    policy_set = "control"
    _kernel = KERNEL

    def action_sizes(self) -> dict[str, int]:
        return {"grip": 1, "move": 1}

    def series(self) -> dict[str, Array]:
        return super().series() | {"band": self.band.flat * self.current.bound.astype("float32")}

    def choices(self) -> list[Array]:
        return [np.array([(0, 0), *((1, move) for move in POSITIONS)])] * (self.settings.actions == "discrete")

    def ceiling(self) -> float:
        return self._ceiling_with_costs(self.horizon)

    def _built_in_parts(self) -> dict[str, list[float]]:
        return super()._built_in_parts() | {"band": [-1]}

    def _fields(self) -> list[Mapping[str, Field]]:
        self.band = Lanes(self.lanes)
        return [*super()._fields(), {"band": self.band}]

    def _adjustable_fields(self) -> dict[str, Field]:
        edges = compact(self.current).bound[:, None] * [BAND_CENTRE - BAND_HALF_WIDTH, BAND_CENTRE + BAND_HALF_WIDTH]
        return super()._adjustable_fields() | {"edges": Lanes.holding(edges)}
