"""What the gains of plain and of richer links share."""

from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ouenvs._simd.compiler import inline
from ouenvs._simd.vectors import where
from ouenvs.core.settings import Array

JUMP = 2
"""A stride that reaches any position, as a share of the bound."""
LEAST_LOG_WEIGHT = -40


class Outlook(NamedTuple):
    """A belief, summed up for choosing a move. Arrays have the lanes last.

    Move 2j holds variable j upward, 2j + 1 holds it downward, and 2n only watches. So does a move of a variable that
    cannot be held. Links are listed as (effect, its n − 1 causes).

    Attributes:
        scores: (2n + 1, lanes) the nats that each move is expected to bring in this step and the next.
        best: (lanes,) the first move with the highest score.
        now: (n, lanes) the nats that this step brings about each effect, if it is left free.
        following: (n, lanes) those of the next step, if nothing is held in this one.
        doubt: (n, lanes) the log odds against each effect's best configuration.
        mean: (n, n − 1, lanes) each link's mean strength.
        variance: (n, n − 1, lanes) its variance.
        alignment: (n, n − 1, lanes) its correlation with the pull on its effect in the next step.
        positions: (2n, lanes or 1) where each move that holds is heading, as a share of the bound.
    """

    scores: Array
    best: Array
    now: Array
    following: Array
    doubt: Array
    mean: Array
    variance: Array
    alignment: Array
    positions: Array


@inline
def seen_share(aim: Any, precision: Any) -> Any:
    """About how much of its information a Gaussian step keeps, when it heads for `aim` and is censored at ±1."""
    share = 0.82 - 0.25 * ((abs(aim) - 1) * precision)
    return where(share < 0.02, 0.02, where(share > 1, 1.0, share))


def hand_reach(current: SimpleNamespace) -> Array:
    """How far each lane's hand moves in a step, as a share of the bound."""
    return np.fmin(current.hand_speed / current.bound, JUMP)
