"""The accounts that BUCKLE is set against. Streams have shape (..., trials) and hold 0 or 1."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouenvs._simd.compiler import jit
from ouenvs.buckle.infer import infer_stream
from ouenvs.buckle.learner import Floats, Learner, checked_streams
from ouenvs.buckle.streams import CELL_CAUSE, CELL_EFFECT, cell_of


@dataclass(frozen=True)
class RescorlaWagner(Learner):
    """Rescorla & Wagner (1972): strengths add, and the hidden cause is a context that is always there.

    So `p_hidden` is 1 on every trial, and `q_hidden` is the context's strength. The default rates
    are BUCKLE's. It predicts the summed strength of what is present, cut to a probability.

    Attributes:
        alpha_observed: The learning rate of the observed cause. Each setting is from 0 to 1, and may be an array.
        alpha_hidden: The learning rate of the context.
        beta: The learning rate of the effect, which multiplies both.
    """

    def predict(self, q_observed: ArrayLike, q_hidden: ArrayLike, cause: ArrayLike) -> Floats:
        return np.clip(np.multiply(q_observed, cause) + np.asarray(q_hidden), 0.0, 1.0)

    def _fill(self, start: Floats, cause: NDArray, effect: NDArray, settings: Floats, trace: Floats) -> None:
        _rescorla_wagner(start, cause, effect, settings, trace)


@jit
def _rescorla_wagner(start: Floats, cause: NDArray, effect: NDArray, settings: Floats, trace: Floats) -> None:
    trace[0] = 1.0
    for lane in range(cause.shape[0]):
        q_o, q_u = start[:, lane]
        alpha_o, alpha_u, beta = settings[:, lane]
        for trial in range(cause.shape[1]):
            o = cause[lane, trial]
            error = effect[lane, trial] - (o * q_o + q_u)
            q_o += o * alpha_o * beta * error
            q_u += alpha_u * beta * error
            trace[1, lane, trial], trace[2, lane, trial] = q_o, q_u


def effect_rates(cause: ArrayLike, effect: ArrayLike) -> tuple[Floats, Floats]:
    """P(e | o) and P(e | ¬o) as shares of the trials; NaN where there was no such trial."""
    causes, effects = checked_streams(cause, effect)
    with np.errstate(invalid="ignore"):
        return (effects & causes).sum(-1) / causes.sum(-1), (effects & ~causes).sum(-1) / (~causes).sum(-1)


def delta_p(cause: ArrayLike, effect: ArrayLike) -> Floats:
    """ΔP = P(e | o) − P(e | ¬o): how much more often the effect came with the cause than without it.

    Args:
        cause: (..., trials) 0s and 1s: whether the observed cause was present.
        effect: (..., trials) likewise the effect.

    Returns:
        (...) from −1 to 1; NaN unless the cause was both present and absent.
    """
    present, absent = effect_rates(cause, effect)
    return present - absent


def causal_power(cause: ArrayLike, effect: ArrayLike) -> Floats:
    """Cheng (1997): ΔP over the room that the base rate leaves it, negative for a preventive cause.

    Args:
        cause: (..., trials) 0s and 1s: whether the observed cause was present.
        effect: (..., trials) likewise the effect.

    Returns:
        (...) from −1 to 1; NaN where it is undefined: when the effect always occurs, or ΔP is NaN.
    """
    present, absent = effect_rates(cause, effect)
    with np.errstate(invalid="ignore"):
        return (present - absent) / np.where(present >= absent, 1 - absent, absent)


def causal_support(cause: ArrayLike, effect: ArrayLike) -> Floats:
    """Griffiths & Tenenbaum (2005): the evidence that there is a link, rather than its size.

    Args:
        cause: (..., trials) 0s and 1s: whether the observed cause was present.
        effect: (..., trials) likewise the effect.

    Returns:
        (...) the log likelihood ratio, in nats, of a generative link to none.
    """
    causes, effects = checked_streams(cause, effect)
    cells = cell_of(causes, effects)
    tables = np.stack([(cells == cell).sum(-1) for cell in range(4)], -1)
    distinct, places = np.unique(tables.reshape(-1, 4), return_inverse=True, axis=0)  # the order does not matter
    support = np.empty(len(distinct))
    for place, table in enumerate(distinct):
        stream = CELL_CAUSE.repeat(table), CELL_EFFECT.repeat(table)
        none, generative, _ = infer_stream(*stream, hidden_rate=1.0).log_evidence
        support[place] = generative - none
    return support[places].reshape(causes.shape[:-1])[()]
