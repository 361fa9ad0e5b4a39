"""Summing up scores over tasks and training runs, after Agarwal et al. (2021).

Scores are a list with an array for each task, whose last axis is its runs. Every task weighs the same, however many
runs it has.
"""

from collections.abc import Sequence

import numpy as np

from ouagents.policies.policy import Array

GROUPS, DRAWS = 100, 4000


def grouped(returns: Array) -> list[float]:
    """The means of at most `GROUPS` equal stretches of episodes, which the bootstrap draws in place of episodes."""
    return [float(part.mean()) for part in np.array_split(returns, min(len(returns), GROUPS))]


def resampled(means: Array, groups: Array, rng: np.random.Generator) -> Array:
    """One stratum of the bootstrap: a task's runs and its episodes, both drawn with replacement.

    All runs played the same episodes, so one draw of episodes serves them all.

    Args:
        means: (runs,) each run's mean return.
        groups: (runs, groups) its `grouped` returns.
        rng: For the draws.

    Returns:
        (DRAWS, runs) mean returns.
    """
    runs, count = groups.shape
    shares = rng.multinomial(count, np.full(count, 1 / count), DRAWS) / count
    returns = means + shares @ (groups - groups.mean(1, keepdims=True)).T
    return np.take_along_axis(returns, rng.integers(runs, size=(DRAWS, runs)), 1)


def interquartile_mean(scores: Sequence[Array]) -> Array:
    """The mean of the middle half of all runs. With equally many in each task, it is SciPy's `trim_mean` at 0.25."""
    counts = np.array([each.shape[-1] for each in scores])
    pooled, total = np.concatenate(scores, -1), counts.max() * len(scores)
    order = pooled.argsort(-1)
    weights = np.repeat(counts.max() / counts, counts)[order]
    ends, cut = weights.cumsum(-1), total // 4
    inside = ends.clip(cut, total - cut) - (ends - weights).clip(cut, total - cut)
    return (np.take_along_axis(pooled, order, -1) * inside).sum(-1) / (total - 2 * cut)


def mean(scores: Sequence[Array]) -> Array:
    """The mean over tasks of the mean over runs."""
    return np.mean([each.mean(-1) for each in scores], 0)


def profile(scores: Sequence[Array], thresholds: Array) -> Array:
    """(thresholds, ...) the share of runs that score more than each threshold."""
    return np.array([mean([each > threshold for each in scores]) for threshold in thresholds])


def interval(draws: Array) -> list[float]:
    """The 95% percentile interval of (DRAWS,) values."""
    return np.quantile(draws, [0.025, 0.975]).tolist()
