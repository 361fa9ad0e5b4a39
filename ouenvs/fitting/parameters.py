"""A free parameter of a model of people, and the grid on which people's own values of it lie."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouenvs import checks

Floats = NDArray[np.float64]
NODES = np.linspace(0, 1, 25)
"""The places, as shares of a parameter's range, over which a person's own value is integrated out."""
_SCALES = {"linear": (-math.inf, math.inf), "log": (0, math.inf), "logit": (0, 1)}


@dataclass(frozen=True)
class Parameter:
    """A number that `fit` estimates.

    Args:
        start: Where the search starts, and the typical value of simulated people.
        low: The least that it may be.
        high: The most.
        scale: "linear", "log" or "logit". It is searched on this scale, and people are normally spread on it.
        personal: Whether each person has their own value by default, drawn from the group's distribution.
    """

    start: float
    low: float
    high: float
    scale: str = "linear"
    personal: bool = False

    def __post_init__(self) -> None:
        least, most = _SCALES[checks.choice("scale", self.scale, _SCALES)]
        if not least < checks.number("low", self.low) < checks.number("high", self.high) < most:
            raise ValueError(f"a parameter on a {self.scale} scale needs {least:g} < low < high < {most:g}")
        checks.number("a parameter's start", self.start, self.low, self.high)

    @cached_property
    def width(self) -> float:
        """The length of its range, on its scale."""
        return float(self._on_scale(self.high) - self._low_on_scale)

    @cached_property
    def _low_on_scale(self) -> Floats:
        return self._on_scale(self.low)

    def place(self, value: ArrayLike) -> Floats:
        """Where values lie in its range.

        Args:
            value: Any shape. One outside the range counts as its end.

        Returns:
            Shares of the range on its scale, from 0 to 1.
        """
        return (self._on_scale(np.clip(value, self.low, self.high)) - self._low_on_scale) / self.width

    def value(self, place: ArrayLike) -> Floats:
        """The inverse of `place`.

        Args:
            place: Shares of the range, of any shape.

        Returns:
            The values there.
        """
        scaled = self._low_on_scale + np.minimum(np.maximum(place, 0), 1) * self.width
        return scaled if self.scale == "linear" else np.exp(scaled) / (1 + np.exp(scaled) * (self.scale == "logit"))

    def _on_scale(self, value: ArrayLike) -> Floats:
        number = np.asarray(value, float)
        return number if self.scale == "linear" else np.log(number / (1 - number * (self.scale == "logit")))


def checked_value(name: str, parameter: Parameter, value: float) -> float:
    """A value that a user fixes. It may be anything that the scale has, such as a lapse of 0."""
    return checks.number(name, value, *_SCALES[parameter.scale])


def between_nodes(table: Floats, place: ArrayLike) -> Floats:
    """(trials, ...) interpolated from a (trials, `NODES`, ...) table."""
    position = float(np.asarray(place)) * (len(NODES) - 1)
    below = min(int(position), len(NODES) - 2)
    return table[:, below] + (position - below) * (table[:, below + 1] - table[:, below])
