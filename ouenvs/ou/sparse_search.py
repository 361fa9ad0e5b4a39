"""The ω and σ of a series with many variables and few steps, by a greedy search for each variable's causes."""

import math

import numpy as np

from ouenvs.ou.model import OUModel
from ouenvs.series.limits import Floats

_OMEGAS = 2 ** np.arange(-5, 3.5, 0.5)  # the multiples of the model's ω that are tried
_MARGIN = 0.2  # steps that start within this share of the bound are left out, since many of them are censored
_FEWEST_STEPS = 10
_MOST_EFFECTS = 32  # more add time, and little evidence


def search(model: OUModel, before: Floats, after: Floats, fit_omega: bool) -> tuple[float, float, float, int]:
    """The best ω, its σ, its gain in log probability over the model's ω, and the number of steps that were used.

    The arguments are those of `checked_model`.
    """
    omegas = model.omegas[0] * (_OMEGAS if fit_omega else np.ones(1))
    clear = (np.abs(after) < model.bound) & (np.abs(before) < (1 - _MARGIN) * model.bound)
    clear &= ~np.isnan(before).any(axis=1, keepdims=True)
    counts = clear.sum(axis=0)
    errors, costs, steps = np.zeros(len(omegas)), np.zeros(len(omegas)), 0
    for effect in np.argsort(-counts, kind="stable")[:_MOST_EFFECTS]:
        if counts[effect] >= _FEWEST_STEPS:
            rows = clear[:, effect]
            error, cost = _descend(before[rows], after[rows, effect], effect, omegas, np.array(model.levels))
            errors, costs, steps = errors + error, costs + cost, steps + int(counts[effect])
    if not errors.all():
        return model.omegas[0], model.sigmas[0], 0.0, 0
    scores = -steps / 2 * np.log(errors) - costs
    best = scores.argmax()
    gain = scores[best] - scores[omegas == model.omegas[0]][0]
    return float(omegas[best]), math.sqrt(errors[best] / steps), float(gain), steps


def _descend(before: Floats, after: Floats, effect: int, omegas: Floats, levels: Floats) -> tuple[Floats, Floats]:
    """For each ω, change one link at a time while that pays. Returns the squared errors, and the links' price."""
    steps, n = before.shape
    options, price, each = np.append(0.0, levels), math.log(n * len(levels)), np.arange(len(omegas))
    residuals = after - np.outer(1 - omegas, before[:, effect])
    gram, pulls, errors = before.T @ before, residuals @ before, np.square(residuals).sum(axis=1)
    strengths = np.zeros((len(omegas), n))
    for _ in range(2 * n):
        moves = omegas[:, None, None] * (options - strengths[..., None])
        falls = moves * (2 * pulls[..., None] - moves * gram.diagonal()[:, None])
        added = (options != 0) - 1.0 * (strengths[..., None] != 0)
        gains = steps / 2 * falls / (errors[:, None, None] + 1e-300) - price * added
        gains[:, effect, 1:] = -np.inf
        cause, option = np.divmod(gains.reshape(len(omegas), -1).argmax(axis=1), len(options))
        if (gains[each, cause, option] <= 1e-9).all():
            break
        strengths[each, cause] = options[option]
        pulls -= moves[each, cause, option, None] * gram[cause]
        errors = np.maximum(errors - falls[each, cause, option], 0)
    return errors, price * np.count_nonzero(strengths, axis=1)
