"""The paper's form of an OU network, fitted to a series and tested against least squares."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, softmax

from ouenvs.ou.hypotheses import Hypotheses
from ouenvs.ou.model import MAX_OMEGA, OUModel
from ouenvs.ou.user_series.regression import Regression, standardised
from ouenvs.series.limits import Floats

_OTHER_SCALES = (0.5, 1.5)
_TEST_LEVEL = 0.005
# A shorter series than this many times 1 / ω would pass the tests whatever its strengths.
_LEAST_SPAN = 10


class PaperForm(NamedTuple):
    """The fitted model; whether the series speaks against it; and whether it speaks for it."""

    model: OUModel
    refuted: bool
    supported: bool


def fit_paper_form(
    space: Hypotheses, fits: list[Regression], length: int, omega: float | None, sigma: float | None
) -> PaperForm:
    """The ω and σ that are most likely, averaging over graphs, unless they are given. The series has `length` rows.

    One likelihood-ratio test sets the model against `fits`, in which everything is free. A second, sharper one
    sets it against the same form with all strengths halved, or raised by half.
    """
    strengths = space.strengths(np.arange(space.size))
    # Sums over steps, for each effect and configuration, of its push Σ θ v_cause times the change, the
    # effect's own value, and itself.
    with_change, with_own, with_itself = np.empty((3, len(fits), space.size))
    own_change, own_own = np.empty((2, len(fits), 1))
    total, steps = 0.0, sum(len(fit.rows) for fit in fits)
    for index, fit in enumerate(fits):
        causes, products = space.causes[fit.effect], fit.raw_products
        mixed = strengths @ products[causes]
        with_change[index], with_own[index] = mixed[:, -1], mixed[:, fit.effect]
        with_itself[index] = (mixed[:, causes] * strengths).sum(-1)
        own_change[index], own_own[index] = products[fit.effect, [-1, fit.effect]]
        total += products[-1, -1]
    free_variance = sum(fit.residuals @ fit.residuals for fit in fits) / steps
    log_prior = space.log_prior[space.depth]

    def estimate(scale: float, rate: float) -> tuple[float, float, float]:
        """Expectation–maximisation from ω = `rate`: the squared error of the best graph, ω, and the variance."""
        cross, square = scale * with_change - own_change, scale**2 * with_itself - 2 * scale * with_own + own_own

        def errors(rate: float) -> Floats:
            return rate**2 * square - 2 * rate * cross

        variance = sigma**2 if sigma else float(free_variance)
        for _ in range(20):
            shares, last = softmax(log_prior - errors(rate) / (2 * variance), axis=-1), rate
            rate = omega or min(max(np.vdot(shares, cross) / np.vdot(shares, square), 1e-9), MAX_OMEGA)
            variance = sigma**2 if sigma else (total + np.vdot(shares, errors(rate))) / steps
            if abs(rate - last) < 1e-3 * rate:
                break
        return total + errors(rate).min(-1).sum(), rate, variance

    start = omega or max(float(np.median([fit.omega for fit in fits])), 1e-3)
    error, rate, variance = min(estimate(1, start * factor) for factor in (0.5, 1))
    scaled_error = min(estimate(scale, rate)[0] for scale in _OTHER_SCALES)

    chance = _against_free(fits, error / variance + steps * math.log(variance), (omega is None) + (sigma is None))
    scaled_ratio = max(error - scaled_error, 0) / variance
    refuted = min(chance, chdtrc(1, scaled_ratio)) < _TEST_LEVEL
    supported = not refuted and scaled_ratio < 1 and rate * length > _LEAST_SPAN
    model = replace(space.model, omega=float(rate), sigma=math.sqrt(variance))
    return PaperForm(model, bool(refuted), bool(supported))


def may_be_paper_form(fits: list[Regression]) -> bool:
    """Whether one σ and rest at 0 pass the first test of `fit_paper_form` with free weights. If not, no graph can."""
    steps, error = sum(len(fit.rows) for fit in fits), 0.0
    for fit in fits:
        products, scales = standardised(fit.raw_products)
        error += scales[-1] ** 2 / np.linalg.inv(products)[-1, -1]
    return bool(fits) and _against_free(fits, steps * (1 + math.log(error / steps)), 2) >= _TEST_LEVEL


def _against_free(fits: list[Regression], deviance: float, estimated: int) -> float:
    """The p-value of the likelihood-ratio test of a model with this deviance and number of estimates."""
    steps, size = sum(len(fit.rows) for fit in fits), len(fits) * (len(fits[0].weights) + 2)
    ratio = deviance - sum(len(fit.rows) * (1 + math.log(np.mean(fit.residuals**2))) for fit in fits)
    ratio *= 1 - size / 2 / steps  # Bartlett's correction for a short series
    return float(chdtrc(size - estimated, max(ratio, 0)))
