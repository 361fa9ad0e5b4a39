"""Least squares of each variable's next change on all the present values, with nothing assumed of the weights."""

from dataclasses import dataclass

import numpy as np

from ouenvs.series.limits import Flags, Floats, Indices, fewest_steps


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
    rows: Indices
    means: Floats
    products: Floats
    weights: Floats
    residuals: Floats

    @property
    def omega(self) -> float:
        return -float(self.weights[self.effect])

    @property
    def raw_products(self) -> Floats:
        """Sums of products about 0, for a model without an intercept."""
        return self.products + len(self.rows) * np.outer(self.means, self.means)


def regress(values: Floats, usable: Flags) -> list[Regression]:
    """A fit for each variable that has noise, and enough steps from whole rows into its `usable` (T, n) values."""
    whole = ~np.isnan(values[:-1]).any(axis=1)
    steps = [np.flatnonzero(whole & column) for column in usable[1:].T]
    fits = [_least_squares(values, i, rows) for i, rows in enumerate(steps) if len(rows) >= fewest_steps(len(steps))]
    return [fit for fit in fits if fit.residuals.any()]


def _least_squares(values: Floats, effect: int, rows: Indices) -> Regression:
    steps = np.empty((values.shape[1] + 1, len(rows)))
    steps[:-1] = values.take(rows, axis=0).T
    steps[-1] = values[rows + 1, effect] - steps[effect]
    means = steps.mean(axis=1)
    steps -= means[:, None]
    products = steps @ steps.T
    correlations, scales = standardised(products)
    weights = np.linalg.solve(correlations[:-1, :-1], correlations[:-1, -1]) * scales[-1] / scales[:-1]
    return Regression(effect, rows, means, products, weights, steps[-1] - weights @ steps[:-1])


def standardised(products: Floats) -> tuple[Floats, Floats]:
    """From (k, k) sums of products: correlations that can always be inverted, and the scales that were divided out."""
    scales = np.sqrt(np.diag(products))
    scales[scales == 0] = 1
    return products / np.outer(scales, scales) + 1e-12 * np.eye(len(scales)), scales
