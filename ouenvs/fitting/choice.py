"""A choice rule: a structure is judged with probability ∝ exp(τ × its posterior probability)."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize_scalar
from scipy.special import gammaln

from ouenvs._simd.compiler import jit

SHARPEST, POWERS = 100.0, np.arange(200)
"""τ times the largest posterior probability is at most the first, which so many terms of exp's series can sum."""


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
    terms = np.concatenate([log_series(np.exp(posterior[None]), answers) for posterior in posteriors])
    peak = max(posterior.max(-1).sum() for posterior in posteriors)

    def log_likelihoods(log_tau: float) -> NDArray[np.float64]:
        logs = terms + POWERS * log_tau
        top = logs.max(-1)
        sums = np.exp(np.maximum(logs - top[:, None], -100)).sum(-1)  # SciPy's `logsumexp` is far slower
        return np.exp(log_tau) * np.asarray(chosen) - top - np.log(sums)

    bounds = (-12.0, np.log(SHARPEST) - peak)
    best = minimize_scalar(lambda log_tau: -log_likelihoods(log_tau).sum(), bounds=bounds, method="bounded").x
    return Choices(float(np.exp(best)), log_likelihoods(best))


def log_series(factors: NDArray[np.float64], answers: int) -> NDArray[np.float64]:
    """(judgments, `POWERS`) the log coefficient of τ^k in Σ_g exp(τ p_g), from (judgments, factors, options).

    That sum is Σ_k τ^k / k! × Σ_g p_g^k, and the last sum is a product over the factors: so no structures are listed.
    """
    peaks = factors.max(-1, keepdims=True)
    logs = np.log(_power_sums(factors / peaks)) + POWERS * np.log(peaks).sum(1)
    logs[:, 0] = math.log(answers)
    return logs - gammaln(POWERS + 1)


@jit
def _power_sums(shares: NDArray[np.float64]) -> NDArray[np.float64]:
    products, sums = np.ones((len(shares), len(POWERS))), np.empty(len(POWERS))
    for judgment in range(len(shares)):
        for factor in shares[judgment]:
            sums[:] = (factor == 1).sum()
            for share in factor:
                power, k = 1.0, 0
                while share < 1 and power > 1e-17 and k < len(POWERS):
                    sums[k] += power
                    power, k = power * share, k + 1
            products[judgment] *= sums
    return products
