"""A choice rule: a structure is judged with probability ∝ exp(τ × its posterior probability)."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize_scalar
from scipy.special import gammaln, logsumexp

# τ times the largest posterior probability is at most this, which _POWERS terms of exp's series can sum.
_SHARPEST, _POWERS = 100.0, np.arange(200)


class Choices(NamedTuple):
    """The fitted τ, and the log probability that it gives to each judgment."""

    tau: float
    log_likelihoods: NDArray[np.float64]


def fit_choices(posteriors: Sequence[NDArray[np.float64]], chosen: ArrayLike, answers: int) -> Choices:
    """One τ for all these judgments, by maximum likelihood.

    Args:
        posteriors: For each judgment, the (factors, options) log probabilities of a posterior that is their product.
        chosen: (judgments,) the posterior probability of what was judged.
        answers: How many structures could be judged, with those that the prior rules out.
    """
    # Σ_g exp(τ p_g) = Σ_k τ^k / k! × Σ_g p_g^k, and the last sum is a product over the posterior's factors:
    # so no structures are listed.
    terms = np.array([_log_power_sums(posterior, answers) for posterior in posteriors]) - gammaln(_POWERS + 1)
    peak = max(posterior.max(-1).sum() for posterior in posteriors)

    def log_likelihoods(log_tau: float) -> NDArray[np.float64]:
        return np.exp(log_tau) * np.asarray(chosen) - logsumexp(terms + _POWERS * log_tau, axis=-1)

    bounds = (-12.0, np.log(_SHARPEST) - peak)
    best = minimize_scalar(lambda log_tau: -log_likelihoods(log_tau).sum(), bounds=bounds, method="bounded").x
    return Choices(float(np.exp(best)), log_likelihoods(best))


def _log_power_sums(log_factors: NDArray[np.float64], answers: int) -> NDArray[np.float64]:
    """log Σ_g p_g^k, for each k of `_POWERS`."""
    peaks = log_factors.max(-1, keepdims=True)
    sums = np.exp(_POWERS[:, None, None] * np.maximum(log_factors - peaks, -50)).sum(-1)
    logs = np.log(sums).sum(-1) + _POWERS * peaks.sum()
    logs[0] = math.log(answers)
    return logs
