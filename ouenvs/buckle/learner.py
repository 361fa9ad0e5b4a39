"""What BUCKLE and Rescorla–Wagner share: two strengths, corrected by each trial's prediction error."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouenvs import checks

Floats = NDArray[np.float64]


class Trace(NamedTuple):
    """A learner's state on each trial. From `run`, the last axis of each array is the trial."""

    p_hidden: Floats
    """Probability that the hidden cause was present on the trial."""
    q_observed: Floats
    """Strength of the observed cause after the trial."""
    q_hidden: Floats
    """Strength of the hidden cause after the trial."""


@dataclass(frozen=True)
class Learner(ABC):
    """An error-driven learner. Each setting is a number from 0 to 1, or an array of them."""

    alpha_observed: float | Floats = 0.25
    alpha_hidden: float | Floats = 0.15
    beta: float | Floats = 0.5

    def __post_init__(self) -> None:
        settings = {field.name: _rates(field.name, getattr(self, field.name)) for field in fields(self)}
        _lane_shape(settings)
        checks.settle(self, settings)

    def run(self, cause: ArrayLike, effect: ArrayLike) -> Trace:
        """Learn from whole streams, starting at strengths of 0.

        Args:
            cause: (..., trials) 0s and 1s: whether the observed cause was present.
            effect: (..., trials) likewise the effect.

        Returns:
            `p_hidden`, `q_observed` and `q_hidden`, each (..., trials). The leading axes broadcast with the settings:
            rates of shape (k, 1) on streams of shape (m, trials) give (k, m, trials).
        """
        return self._learn(0.0, 0.0, *checked_streams(cause, effect))

    def step(self, q_observed: ArrayLike, q_hidden: ArrayLike, cause: ArrayLike, effect: ArrayLike) -> Trace:
        """Learn from one trial, given the strengths before it. All arguments broadcast, with the settings too.

        Args:
            q_observed: The strength of the observed cause.
            q_hidden: The strength of the hidden cause.
            cause: 0 or 1: whether the observed cause was present.
            effect: Likewise the effect.

        Returns:
            `p_hidden`, and the new `q_observed` and `q_hidden`, each of the broadcast shape.
        """
        causes, effects = checks.binary("cause", cause), checks.binary("effect", effect)
        trace = self._learn(q_observed, q_hidden, causes[..., None], effects[..., None])
        return Trace(*(column[..., 0] for column in trace))

    @abstractmethod
    def predict(self, q_observed: ArrayLike, q_hidden: ArrayLike, cause: ArrayLike) -> Floats:
        """What the learner expects of a trial, before its effect is seen. All arguments broadcast.

        Args:
            q_observed: The strength of the observed cause.
            q_hidden: The strength of the hidden cause.
            cause: 0 or 1: whether the observed cause is present.

        Returns:
            The probability of the effect, of the broadcast shape.
        """

    @abstractmethod
    def _fill(self, start: Floats, cause: NDArray, effect: NDArray, settings: Floats, trace: Floats) -> None:
        """Fill `trace` (3, lanes, trials) from `start` (2, lanes) and `settings` (fields, lanes)."""

    def _learn(self, q_observed: ArrayLike, q_hidden: ArrayLike, cause: NDArray, effect: NDArray) -> Trace:
        starts = {"q_observed": checks.array("q_observed", q_observed)}
        starts["q_hidden"] = checks.array("q_hidden", q_hidden)
        settings = {field.name: getattr(self, field.name) for field in fields(self)}
        trials = cause.shape[-1]
        streams = {"cause": np.empty(cause.shape[:-1], bool), "effect": np.empty(effect.shape[:-1], bool)}
        shape = _lane_shape(starts | settings | streams)
        lanes = math.prod(shape)
        checks.fits_in_memory("this trace", 26 * lanes * trials, "run fewer streams or settings at a time")
        per_lane = np.array([np.full(shape, each).ravel() for each in (starts | settings).values()])
        cause, effect = (np.full((*shape, trials), each).reshape(lanes, trials) for each in (cause, effect))
        trace = np.empty((3, lanes, trials))
        self._fill(per_lane[:2], cause, effect, per_lane[2:], trace)
        return Trace(*trace.reshape(3, *shape, trials))


def checked_streams(cause: ArrayLike, effect: ArrayLike) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Streams of 0s and 1s as booleans of one shape, (..., trials)."""
    causes, effects = checks.binary("cause", cause), checks.binary("effect", effect)
    if not causes.ndim or causes.shape[-1:] != effects.shape[-1:]:
        raise ValueError(f"cause and effect must list the same trials, not shapes {causes.shape} and {effects.shape}")
    if causes.shape == effects.shape:
        return causes, effects
    shape = _lane_shape({"cause": causes, "effect": effects})
    return np.broadcast_to(causes, shape), np.broadcast_to(effects, shape)


def _rates(name: str, value: ArrayLike) -> float | Floats:
    if np.isscalar(value):
        return checks.number(name, value, 0, 1)
    rates = checks.array(name, value).copy()
    if ((rates < 0) | (rates > 1)).any():
        raise ValueError(f"{name} must be from 0 to 1, but ranges from {rates.min():g} to {rates.max():g}")
    return rates


def _lane_shape(arrays: Mapping[str, ArrayLike]) -> tuple[int, ...]:
    try:
        return np.broadcast(*arrays.values()).shape
    except ValueError:
        listed = ", ".join(f"{name} {np.shape(each)}" for name, each in arrays.items() if np.ndim(each))
        raise ValueError(f"these shapes do not broadcast together: {listed}") from None
