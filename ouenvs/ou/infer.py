"""The posterior after a whole series, in float64."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouenvs import checks
from ouenvs.ou.estimate import checked_model
from ouenvs.ou.hypotheses import OBSERVERS, SMALLER, Hypotheses, hypotheses
from ouenvs.ou.likelihood import ou_draws
from ouenvs.ou.model import MAX_RATIO, OUModel, check_rounding
from ouenvs.ou.posterior import Posterior
from ouenvs.ou.series_likelihood import ROUNDING, log_likelihoods


def infer(
    values: ArrayLike,
    held: ArrayLike | None = None,
    observer: str = "normative",
    *,
    omega: float | None = None,
    sigma: float | None = None,
    bound: float | None = 100.0,
    strengths: Sequence[float] = (-1, 0, 1),
    parameters: str = "known",
    link_prob: float | None = None,
    max_parents: int | None = None,
) -> Posterior:
    """Which network made this series?

    Without `omega` or `sigma` the paper's 0.1 and 5 are used, unless the series contradicts them: then they are
    estimated, and so is a bound below the default of 100. If no ω and σ make it fit, the series is refused. With
    both given, every setting is trusted.

    Args:
        values: (T, n) values, one row a step. NaN is a gap: the steps that need that value are left out.
        held: (T, n) flags: `held[t, i]` says that a hand set `values[t, i]`. By default nothing was held.
        observer: "normative" or "local".
        omega: The share of the way to its attractor that a variable moves in a step.
        sigma: The standard deviation of a step's noise. One that is lost in the rounding of float32 values is refused.
        bound: A value at ±bound is censored; None for no bound.
        strengths: The strengths that a link may have.
        parameters: "known", or "uncertain" for the paper's gamma priors around the values given.
        link_prob: The prior chance that a link is not 0. By default all strengths are equally likely.
        max_parents: The most causes that one variable may have.

    Returns:
        The posterior, whose `omega` and `sigma` say what was used.
    """
    series = checks.array("values", values, gaps=True)
    if series.ndim != 2 or not len(series) or series.shape[1] < 2:
        raise ValueError(f"values must have shape (T, n) with at least 2 variables, not {series.shape}")
    flags = np.zeros(series.shape, bool) if held is None else checks.binary("held", held)
    if flags.shape != series.shape:
        raise ValueError(f"held must have the shape of values, {series.shape}, not {flags.shape}")
    model = OUModel(
        n=series.shape[1],
        omega=OUModel.omega if omega is None else omega,
        sigma=OUModel.sigma if sigma is None else sigma,
        bound=math.inf if bound is None else bound,
        strengths=strengths,  # type: ignore[arg-type]
        link_prob=link_prob,
        max_parents=max_parents,
    )
    largest = float(np.fmax.reduce(np.abs(series), axis=None, initial=0))
    if largest > model.bound * (1 + ROUNDING):
        raise ValueError(
            f"values reach {largest:g}, beyond the bound of {model.bound:g}: pass their bound, or bound=None"
        )
    if largest > MAX_RATIO * model.sigma:
        raise ValueError(f"sigma must be at least {1 / MAX_RATIO:g} times the largest value, {largest:g}")
    if sigma is not None:
        check_precision(values, model, largest)
    space = hypotheses(model, checks.choice("observer", observer, OBSERVERS))
    checks.fits_in_memory("this posterior", space.size * (32 * len(space.effects) + 1024), SMALLER)
    after = np.where(flags[1:], np.nan, series[1:])
    posterior = _weigh(space, parameters, series[:-1], after)
    if omega is None or sigma is None:
        exact = posterior if (observer, parameters) == ("normative", "known") else None
        fitted = checked_model(model, observer, series[:-1], after, omega is None, sigma is None, exact)
        if fitted != model:
            return _weigh(hypotheses(fitted, observer), parameters, series[:-1], after)
    return posterior


def check_precision(values: ArrayLike, model: OUModel, largest: float) -> None:
    """Refuse a σ that is too small for values that came with less precision than float64."""
    if (dtype := np.asarray(values).dtype.type) in (np.float16, np.float32):
        check_rounding(model.sigma, model.omega, model.strengths, largest, dtype, "record the values as float64")


def _weigh(space: Hypotheses, parameters: str, before: NDArray[np.float64], after: NDArray[np.float64]) -> Posterior:
    evidence = log_likelihoods(space, ou_draws(space, parameters), before, after)
    return Posterior(space, evidence - evidence.max(-1, keepdims=True) + space.log_prior[space.depth])
