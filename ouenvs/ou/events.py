"""The event observer (Rehder, Davis & Bramley 2022): it counts the holds in which another variable made a large move.

In a hold of i, j has an event if it passes from inside the threshold to beyond it. The event is regular if the two
signs mostly agree while j is beyond, and otherwise inverted. A link's probability is its share of i's holds.
"""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouenvs._simd.compiler import inline, jit
from ouenvs.core.settings import Array, Mask
from ouenvs.ou.attention import Attention
from ouenvs.ou.hypotheses import Hypotheses
from ouenvs.ou.model import OUModel
from ouenvs.ou.observer import SliderObserver

# A link's tally: its finished holds that were inverted, without an event and regular; then the hold under way.
_NONE, _PASSED, _AGREEMENT, _TALLY = 1, 3, 4, 5


@inline
def _count_step(tally: Array, before: Array, was_held: Mask, now: Array, held: Mask, threshold: float) -> None:
    """Add one step to an (n, n, 5) tally."""
    for i in range(len(now)):
        if not (held[i] or was_held[i]):
            continue
        for j in range(len(now)):
            link = tally[i, j]
            if not held[i]:
                link[_NONE if not link[_PASSED] else 2 * int(link[_AGREEMENT] > 0)] += 1
                link[_PASSED] = link[_AGREEMENT] = 0
            elif not held[j] and abs(now[j]) > threshold and (link[_PASSED] or abs(before[j]) <= threshold):
                link[_PASSED] = 1
                if now[i] == now[i]:  # not a gap
                    link[_AGREEMENT] += np.sign(now[i] * now[j])


@jit
def _count_lanes(
    tallies: Array, lanes: Mask, before: Array, was_held: Mask, now: Array, held: Mask, thresholds: Array
) -> None:
    for lane in np.flatnonzero(lanes):
        _count_step(tallies[lane], before[lane], was_held[lane], now[lane], held[lane], thresholds[lane])


@jit
def _count_series(values: Array, held: Mask, thresholds: Array) -> Array:
    tallies = np.zeros((len(thresholds), values.shape[1], values.shape[1], _TALLY))
    for k in range(len(thresholds)):
        tally = tallies[k]
        for row in range(1, len(values)):
            _count_step(tally, values[row - 1], held[row - 1], values[row], held[row], thresholds[k])
    return tallies


def _log_weights(space: Hypotheses, tallies: Array, log_prior: Array, guess: float) -> Array:
    """(..., links, options) from (..., n, n, 5) tallies. A hold that is under way counts once it has an event."""
    tally = tallies[..., space.causes[:, 0], space.effects, :]
    signs = np.sign(space.strengths(np.arange(space.size))[:, 0])
    prior = np.exp(log_prior)
    ongoing = tally[..., _PASSED, None] * (signs == np.where(tally[..., _AGREEMENT, None] > 0, 1, -1))
    # Options of one sign share its count as the prior has them. A sign that the prior rules out is not counted.
    counts = (tally[..., signs.astype(int) + 1] + ongoing) * prior / (prior @ (signs == signs[:, None]) + 1e-300)
    holds = counts.sum(-1, keepdims=True)
    shares = np.where(holds > 0, counts / (holds + 1e-300), prior)
    return np.log(np.maximum((1 - guess) * shares + guess * prior, 1e-300))


def event_log_weights(
    space: Hypotheses, values: Array, held: Mask, thresholds: NDArray[np.float64], guess: float
) -> Array:
    """(thresholds, links, options) after a (rows, n) series, for each threshold as a share of the bound."""
    if not np.isfinite(space.model.bound):
        raise ValueError("the event observer's threshold is a share of the bound, so it needs one: give bound")
    tallies = _count_series(np.ascontiguousarray(values), np.ascontiguousarray(held), thresholds * space.model.bound)
    return _log_weights(space, tallies, space.log_prior[space.depth], guess)


class EventObserver(SliderObserver):
    """The event observer, live. It knows nothing of the dynamics, so to it every world has plain links."""

    judges = "local"

    def setup(self) -> None:
        self.tallies = np.zeros((self.lanes, self.model.n, self.model.n, _TALLY))

    def begin(self, lanes: Mask, now: Mapping[str, Array]) -> None:
        self.tallies[lanes] = 0

    def learn(self, log_weights: Array, before: Mapping[str, Array], now: Mapping[str, Array]) -> Array:
        rows = [
            np.ascontiguousarray(row[name], kind)
            for row in (before, now)
            for name, kind in (("values", float), ("held", bool))
        ]
        attention = Attention.of(str(self.settings.observer))
        _count_lanes(self.tallies, self.stepped, *rows, attention.threshold * self.current.bound)  # type: ignore[call-arg]
        return _log_weights(self.hypotheses, self.tallies, self.prior(), attention.guess)

    def _check_values(self) -> None:
        if self.settings.parameters != "known":
            raise ValueError("the event observer has no parameters to be uncertain of: leave parameters out")

    def _check(self, current: SimpleNamespace) -> None:
        """No σ is too small for it."""

    def _assume(self, made: Any, assumed: Mapping[str, Any]) -> OUModel:
        believed = OUModel.from_arguments(vars(made) | dict(assumed))
        plain = {name: getattr(believed.plain, name) for name in believed.features}
        return super()._assume(made, dict(assumed) | plain)
