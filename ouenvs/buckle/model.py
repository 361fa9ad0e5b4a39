"""BUCKLE (Luhmann & Ahn 2006): infer whether the hidden cause was present, then correct both strengths."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouenvs._simd.compiler import jit
from ouenvs.buckle.learner import Floats, Learner
from ouenvs.buckle.world import effect_probability, hidden_probability


@dataclass(frozen=True)
class Buckle(Learner):
    """Bidirectional Unobserved Cause LEarning.

    `beta` and `hidden_rate` are the paper's. It does not print its two learning
    rates: the defaults were chosen to come near its figures. That strengths start at 0, stay within
    ±1 and prevent the effect when negative is inferred.

    >>> Buckle().run(cause=[1, 0], effect=[1, 1]).p_hidden
    array([0.5, 1. ])

    Attributes:
        alpha_observed: The learning rate of the observed cause. Each setting is from 0 to 1, and may be an array.
        alpha_hidden: The learning rate of the hidden cause.
        beta: The learning rate of the effect, which multiplies both.
        hidden_rate: P(u), the prior chance that the hidden cause is present in a trial.
    """

    hidden_rate: float | Floats = 0.5

    def predict(self, q_observed: ArrayLike, q_hidden: ArrayLike, cause: ArrayLike) -> Floats:
        q_o, q_u, o = (np.asarray(each, dtype=np.float64) for each in (q_observed, q_hidden, cause))
        return effect_probability(q_o, q_u, o, self.hidden_rate)  # Eq. 5, with the hidden cause at its prior

    def _fill(self, start: Floats, cause: NDArray, effect: NDArray, settings: Floats, trace: Floats) -> None:
        _buckle(start, cause, effect, settings, trace)


@jit
def _buckle(start: Floats, cause: NDArray, effect: NDArray, settings: Floats, trace: Floats) -> None:
    for lane in range(cause.shape[0]):
        q_o, q_u = start[:, lane]
        alpha_o, alpha_u, beta, hidden_rate = settings[:, lane]
        for trial in range(cause.shape[1]):
            o, e = 1.0 * cause[lane, trial], 1.0 * effect[lane, trial]
            u = hidden_probability(q_o, q_u, o, e, hidden_rate)  # Eqs. 1 to 4
            error = e - effect_probability(q_o, q_u, o, u)  # Eq. 5
            q_o = min(max(q_o + o * alpha_o * beta * error, -1.0), 1.0)  # Eq. 6
            q_u = min(max(q_u + u * alpha_u * beta * error, -1.0), 1.0)  # Eqs. 7 and 8
            trace[0, lane, trial], trace[1, lane, trial], trace[2, lane, trial] = u, q_o, q_u
