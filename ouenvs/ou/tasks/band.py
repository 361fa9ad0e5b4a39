"""What the control tasks share: a band that is drawn for each episode, and a point for each step with Y in it."""

from collections.abc import Mapping
from typing import Any

from ouenvs._simd.compiler import inline
from ouenvs._simd.noise import BEGINNING, fill_uniform
from ouenvs._simd.state import Field, Lanes
from ouenvs._simd.vectors import Mask, Vec, where
from ouenvs.core.settings import Array, compact
from ouenvs.ou.tasks.rules import begin_sliders, move_sliders, show_sliders
from ouenvs.ou.tasks.sliders import SliderTask

X, Y = 0, 1
BAND_CENTRE, BAND_HALF_WIDTH = 0.6, 0.2  # as shares of the bound: 40 to 80


@inline
def begin_band(task: Any, beginning: Mask) -> None:
    begin_sliders(task, beginning)
    fill_uniform(task, BEGINNING, 0, task.chances, 1)
    task.band[0] = where(beginning, where(task.chances[0] < 0.5, BAND_CENTRE, -BAND_CENTRE), task.band[0])


@inline
def move_and_pay(task: Any) -> Vec:
    reward = move_sliders(task)
    towards = where(task.band[0] > 0, task.values[Y], -task.values[Y])
    return reward + ((towards >= task.edges[0]) & (towards <= task.edges[1]))


@inline
def show_band(task: Any) -> None:
    show_sliders(task)
    task.seen[task.seen_size - 2] = task.band[0]


class BandTask(SliderTask):
    """Pays for each step that ends with Y in the band."""

    scoring = "Each step that ends with Y in the band pays 1."

    def series(self) -> dict[str, Array]:
        return super().series() | {"band": self.band.flat * self.current.bound.astype("float32")}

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
