"""Least squares of each variable's next change on all the present values, with nothing assumed of the weights."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr

from ouenvs.ou.hypotheses import Hypotheses
from ouenvs.ou.posterior import Posterior

Floats = NDArray[np.float64]

# Steps predicted to end this many σ from a limit, or nearer, are left out. Choosing them by where they did
# end would bias the weights.
_MARGIN = 2.5


@dataclass(frozen=True)
class Regression:
    """One effect's fit: change = intercept + weights · values + σ ε.

    Attributes:
        rows: The rows of the series at which its steps begin.
        means: (n + 1,) the means of the n values, and of the change.
        products: (n + 1, n + 1) their sums of products about those means.
        weights: (n,) in an OU network ω θ for a cause, and −ω for the effect itself.
        residuals: One for each of `rows`.
    """

    effect: int
    rows: NDArray[np.intp]
    means: Floats
    products: Floats
    weights: Floats
    residuals: Floats

    @property
    def omega(self) -> float:
        return -float(self.weights[self.effect])

    @property
    def sigma(self) -> float:
        return float(np.sqrt(self.residuals @ self.residuals / (len(self.rows) - len(self.means))))

    @property
    def raw_products(self) -> Floats:
        """Sums of products about 0, for a model without an intercept."""
        return self.products + len(self.rows) * np.outer(self.means, self.means)


def fewest_steps(n: int) -> int:
    """How many usable steps a variable needs for its fit."""
    return 2 * n + 10


def regress(values: Floats, held: NDArray[np.bool_], limits: Floats) -> list[Regression]:
    """A fit for each variable that has enough free steps away from its (n, 2) lower and upper `limits`."""
    whole, fits = ~np.isnan(values[:-1]).any(axis=1), []
    for effect, (low, high) in enumerate(limits):
        after = values[1:, effect]
        free = whole & ~np.isnan(after) & ~held[1:, effect]
        fit = _least_squares(values, effect, free & (after > low) & (after < high))
        for _ in range(2 if np.isfinite([low, high]).any() else 0):
            if fit:
                expected = values[:-1, effect] + fit.means[-1] + (values[:-1] - fit.means[:-1]) @ fit.weights
                room = np.minimum(expected - low, high - expected)
                fit = _least_squares(values, effect, free & (room > _MARGIN * fit.sigma))
        fits += [fit] if fit else []
    return fits


def _least_squares(values: Floats, effect: int, usable: NDArray[np.bool_]) -> Regression | None:
    rows = np.flatnonzero(usable)
    if len(rows) < fewest_steps(values.shape[1]):
        return None
    steps = np.empty((values.shape[1] + 1, len(rows)))
    steps[:-1] = values.take(rows, axis=0).T
    steps[-1] = values[rows + 1, effect] - steps[effect]
    means = steps.mean(axis=1)
    steps -= means[:, None]
    products = steps @ steps.T
    correlations, scales = _standardised(products)
    weights = np.linalg.solve(correlations[:-1, :-1], correlations[:-1, -1]) * scales[-1] / scales[:-1]
    return Regression(effect, rows, means, products, weights, steps[-1] - weights @ steps[:-1])


def _standardised(products: Floats) -> tuple[Floats, Floats]:
    """Correlations that can always be inverted, and the scales that were divided out."""
    scales = np.sqrt(np.diag(products))
    scales[scales == 0] = 1
    return products / np.outer(scales, scales) + 1e-12 * np.eye(len(scales)), scales


def free_posterior(space: Hypotheses, fits: list[Regression]) -> Posterior:
    """Which links are there, and with which signs, whatever their sizes? `space` has strengths −1, 0 and 1.

    Each set of causes is weighed by its Bayes factor under Zellner's g-prior, with g the number of steps,
    against the variable's own last value and an intercept alone. Its weight is then shared among signs by each
    coefficient's posterior. No variable's offset or unit matters.
    """
    slots, positive = np.divmod(space.members.T, 2)
    linked = slots < space.slots
    subsets, subset_of = np.unique(slots, axis=0, return_inverse=True)
    sizes, spare = (subsets < space.slots).sum(-1), np.eye(subsets.shape[1]) * (subsets == space.slots)[..., None]
    log_weights = np.tile(space.log_prior[space.depth], (len(space.effects), 1))
    for fit in fits:
        steps, columns = len(fit.rows), np.append(space.causes[fit.effect], -1)
        full = _standardised(fit.products)[0]
        partial = (full - np.outer(full[fit.effect], full[fit.effect]) / full[fit.effect, fit.effect])[columns][
            :, columns
        ]
        among, with_change = np.pad(partial[:-1, :-1], (0, 1)), np.append(partial[:-1, -1], 0)[subsets]
        inverse = np.linalg.inv(among[subsets[..., None], subsets[:, None]] + spare)
        slopes = np.einsum("sij,sj->si", inverse, with_change)
        left = (1 - (slopes * with_change).sum(-1) / partial[-1, -1]).clip(1e-15)
        log_factors = ((steps - 2 - sizes) * np.log1p(steps) - (steps - 2) * np.log1p(steps * left)) / 2
        noise = partial[-1, -1] * left / (steps - 2 - sizes)
        scores = slopes / np.sqrt(np.einsum("sii,s->si", inverse, noise))
        log_signs = np.log(2) + log_ndtr(np.stack([-scores, scores]))  # twice, as the prior has halved each
        shares = log_signs[positive, subset_of[:, None], np.arange(subsets.shape[1])]
        log_weights[fit.effect] += log_factors[subset_of] + (linked * shares).sum(-1)
    return Posterior(space, log_weights)
