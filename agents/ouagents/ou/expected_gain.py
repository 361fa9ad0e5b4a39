"""What each move on an OU network is expected to teach.

A move holds one variable toward one bound, or nothing. Move 2j is variable j upward, 2j + 1 is j downward, and 2n is
nothing. So is a move of a variable that cannot be held. Arrays here have the lanes on their last axis.
"""

from typing import Any, NamedTuple

import numpy as np

import ouenvs
from ouagents.ou.sliders import reach
from ouagents.policies.policy import Array
from ouagents.policies.scripted import ALL, Lanes, of_lanes
from ouenvs import checks


class Outlook(NamedTuple):
    """A belief, summed up for choosing a move. Links are listed as (effect, its n − 1 causes).

    Attributes:
        scores: (2n + 1, lanes) the nats that each move is expected to bring in this step and the next.
        now: (n, lanes) the nats that this step brings about each effect, if it is left free.
        following: (n, lanes) those of the next step, if nothing is held in this one.
        doubt: (n, lanes) the log odds against each effect's best configuration.
        mean: (n, n − 1, lanes) each link's mean strength.
        variance: (n, n − 1, lanes) its variance.
        alignment: (n, n − 1, lanes) its correlation with the pull on its effect in the next step.
        positions: (2n, lanes or 1) where each move that holds is heading, as a share of the bound.
    """

    scores: Array
    now: Array
    following: Array
    doubt: Array
    mean: Array
    variance: Array
    alignment: Array
    positions: Array


class ExpectedGain:
    """Reads an observer's belief about plain links, with a known ω and σ.

    If the belief leaves the pull on an effect with variance V, a step tells ½ ln(1 + ω² V / σ²) nats about it, in the
    Gaussian approximation. A held value acts only on the step after, and the held variable's own step tells nothing.
    """

    def __init__(self, hypotheses: Any) -> None:
        self.hypotheses, self.causes, n = hypotheses, hypotheses.causes, hypotheses.model.n
        size = hypotheses.size * (24 * hypotheses.slots + 24 * len(hypotheses.effects))
        checks.fits_in_memory(f"looking ahead on {n} variables", size, "lower max_parents, or use observer='local'")
        self.strengths = hypotheses.strengths(np.arange(hypotheses.size)).astype(np.float32)
        self.powers = np.concatenate([self.strengths.T, self.strengths.T**2])
        self.by_cause = np.argsort(self.causes.ravel(), kind="stable").reshape(n, n - 1)
        self.sides = np.tile(np.array([1, -1], np.float32), n)[:, None]

    def outlook(
        self, log_weights: Array, values: Array, settings: Any, chosen: Lanes = ALL, stride: float = 2, limit: float = 1
    ) -> Outlook:
        """From (factors, options, lanes) log weights and (n, lanes) shares of the bound, in an env's `chosen` lanes.

        A move is of at most `stride`, toward ±`limit`.
        """
        (n, lanes), effects = values.shape, self.hypotheses.effects
        omega, sigma, bound = (of_lanes(each, chosen) for each in (settings.omega, settings.sigma, settings.bound))
        sharpness, precision = np.float32(np.minimum((omega * bound / sigma) ** 2, 1e20)), np.float32(bound / sigma)
        omega, step = np.asarray(omega, np.float32), np.minimum(reach(settings, chosen), np.float32(stride))
        weights = np.exp(np.maximum(log_weights, -40))
        total = weights.sum(1, keepdims=True)
        weights /= total
        mean, square = (self.powers @ weights).reshape(len(weights), 2, -1, lanes).swapaxes(0, 1)
        variance = np.maximum(square - mean * mean, 0)

        def per_effect(array: Array) -> Array:
            return array.reshape(n, -1, lanes).sum(1)

        def spread(at: Array) -> tuple[Array, Array, Array]:
            """The mean and the variance of each factor's pull, and each configuration's weighted share in it."""
            average = (mean * at[self.causes]).sum(1, keepdims=True)
            deviation = self.strengths @ at[self.causes] - average
            weighted = weights * deviation
            return average, (weighted * deviation).sum(1, keepdims=True), weighted

        def drift(start: Array, pull: Array) -> Array:
            return ouenvs.expected_value(start, pull, omega)

        def nats(variance: Array, aim: Array) -> Array:
            """From the pull's variance, for an effect that heads for `aim`."""
            return 0.5 * np.log(1 + sharpness * np.maximum(variance, 0)) * seen_share(aim, precision)

        pull, unsure, _ = spread(values)
        now = per_effect(nats(unsure, drift(values[effects, None], pull)))
        drifted = _clip(drift(values, per_effect(pull)), -1, 1)
        pull, unsure, weighted = spread(drifted)
        aim = drift(drifted[effects, None], pull)
        covariance, base = self.strengths.T @ weighted, nats(unsure, aim)

        scores = np.empty((2 * n + 1, lanes), np.float32)
        scores[-1] = now.sum(0) + base.sum((0, 1))
        for down, direction in enumerate((1, -1)):
            shift = (_clip(direction * limit, values - step, values + step) - drifted)[self.causes]
            moved = unsure + shift * (2 * covariance + shift * variance)
            change = nats(moved, aim + omega * mean * shift) - base
            scores[down:-1:2] = scores[-1] - now + change.reshape(-1, lanes)[self.by_cause].sum(1)
        doubt = np.log(per_effect(total - 1) + 1e-6)
        alignment = covariance / np.sqrt(variance * unsure + 1e-9)
        mean, variance, alignment = (array.reshape(n, n - 1, lanes) for array in (mean, variance, alignment))
        return Outlook(
            within_reach(scores, settings), now, per_effect(base), doubt, mean, variance, alignment, self.sides * limit
        )


def seen_share(aim: Array, precision: Any) -> Array:
    """About how much of its information a Gaussian step keeps, when it heads for `aim` and is censored at ±1."""
    return _clip(0.82 - 0.25 * ((np.abs(aim) - 1) * precision), 0.02, 1)


def within_reach(scores: Array, settings: Any) -> Array:
    """The scores, in which a move of a variable that cannot be held is worth what watching is."""
    if settings.holdable is not None:
        scores[:-1][~settings.can_hold.repeat(2)] = scores[-1]
    return scores


def _clip(x: Any, low: Any, high: Any) -> Array:
    """`np.clip`, whose checks take longer than this does on a small batch."""
    return np.minimum(np.maximum(x, low), high)
