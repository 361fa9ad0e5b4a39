"""The posterior after a whole series, in float64."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouenvs import checks
from ouenvs.kernels.memory import Numbers, first_lanes
from ouenvs.kernels.program import Program, at
from ouenvs.kernels.state import Field, Lanes, Scratch
from ouenvs.kernels.vectors import WIDTH, lane_sum, where
from ouenvs.ou.hypotheses import OBSERVERS, SMALLER, Hypotheses, hypotheses
from ouenvs.ou.likelihood import Draws, likelihood_fields, ou_draws, step_cost, weigh_step
from ouenvs.ou.model import MAX_RATIO, OUModel
from ouenvs.ou.posterior import Posterior

# Environments keep float32 values, whose bound may be this far, relatively, from the float64 one.
_ROUNDING = 2.0**-24


def infer(
    values: ArrayLike,
    held: ArrayLike | None = None,
    observer: str = "normative",
    *,
    omega: float = 0.1,
    sigma: float = 5.0,
    bound: float | None = 100.0,
    strengths: Sequence[float] = (-1, 0, 1),
    parameters: str = "known",
    link_prob: float | None = None,
    max_parents: int | None = None,
) -> Posterior:
    """Which network made this series?

    Args:
        values: (T, n) values, one row a step. NaN is a gap: the steps that need that value are left out.
        held: (T, n) flags: `held[t, i]` says that a hand set `values[t, i]`. By default nothing was held.
        observer: "normative" or "local".
        omega: The share of the way to its attractor that a variable moves in a step.
        sigma: The standard deviation of a step's noise.
        bound: A value at ±bound is censored; None for no bound.
        strengths: The strengths that a link may have.
        parameters: "known", or "uncertain" for the paper's gamma priors around the values given.
        link_prob: The prior chance that a link is not 0. By default all strengths are equally likely.
        max_parents: The most causes that one variable may have.
    """
    series = checks.array("values", values, gaps=True)
    if series.ndim != 2 or not len(series) or series.shape[1] < 2:
        raise ValueError(f"values must have shape (T, n) with at least 2 variables, not {series.shape}")
    flags = np.zeros(series.shape, bool) if held is None else checks.binary("held", held)
    if flags.shape != series.shape:
        raise ValueError(f"held must have the shape of values, {series.shape}, not {flags.shape}")
    model = OUModel(
        n=series.shape[1],
        omega=omega,
        sigma=sigma,
        bound=math.inf if bound is None else bound,
        strengths=strengths,  # type: ignore[arg-type]
        link_prob=link_prob,
        max_parents=max_parents,
    )
    largest = float(np.fmax.reduce(np.abs(series), axis=None, initial=0))
    if largest > model.bound * (1 + _ROUNDING):
        raise ValueError(
            f"values reach {largest:g}, beyond the bound of {model.bound:g}: pass their bound, or bound=None"
        )
    if largest > MAX_RATIO * model.sigma:
        raise ValueError(f"sigma must be at least {1 / MAX_RATIO:g} times the largest value, {largest:g}")
    space = hypotheses(model, checks.choice("observer", observer, OBSERVERS))
    checks.fits_in_memory("this posterior", space.size * (32 * len(space.effects) + 1024), SMALLER)
    after = np.where(flags[1:], np.nan, series[1:])
    evidence = log_likelihoods(space, ou_draws(space, parameters), series[:-1], after)
    return Posterior(space, evidence - evidence.max(-1, keepdims=True) + space.log_prior[space.depth])


def log_likelihoods(
    space: Hypotheses, draws: Draws, before: NDArray[np.float64], after: NDArray[np.float64]
) -> NDArray[np.float64]:
    """(factors, configurations) log likelihoods of (steps, n) steps from `before` to `after`.

    A step counts for a factor unless one of the values that it reads is NaN. Steps need not be consecutive.
    """
    n, fields = space.model.n, likelihood_fields(space, draws, np.float64)
    totals = np.zeros((len(space.effects), space.size))
    gaps = np.isnan(before)
    gappy = np.asarray(gaps.any(0))
    for effect in range(n):
        factors = np.flatnonzero(space.effects == effect)
        # Factors that read no gaps but their effect's have the same steps, and are weighed together.
        own_gaps = gappy[space.causes[factors]].any(-1)
        for group in (factors[~own_gaps], *factors[own_gaps, None]):
            if not len(group):
                continue
            columns: NDArray[Any] = np.append(space.causes[group], effect)
            usable = ~np.isnan(after[:, effect]) & ~gaps[:, columns[gappy[columns]]].any(-1)
            steps = np.column_stack([before[:, columns], after[:, effect]])[usable]
            rows, constant = _summarised(steps, space.model.bound, draws)
            if len(rows):
                table = Lanes(len(rows), rows.shape[1], np.float64)
                table.write(rows)
                own: dict[str, Field] = {"steps": table, "factors": len(group), "sums": Scratch(space.size, np.float64)}
                program = Program(_sum_steps, (float,), len(rows), fields | own, len(group) * step_cost(space, draws))
                out = np.empty((len(program.shares), len(group), space.size))
                program.run(out)
                totals[group] = out.sum(0) + constant
    return totals


def _summarised(steps: NDArray[np.float64], bound: float, draws: Draws) -> tuple[NDArray[np.float64], float]:
    """Rows of (causes..., before, after, censored), and a constant, with the log likelihood of `steps`.

    With a single draw, uncensored steps matter only through their sums of squares and products. The few rows of
    their QR factor have the same sums, so a long series costs no more for each configuration than a short one.
    """
    censored = np.abs(steps[:, -1]) >= bound * (1 - _ROUNDING)
    inside = len(steps) - np.count_nonzero(censored)
    if len(draws.share) > 1 or inside <= steps.shape[1]:
        return np.column_stack([steps, censored]), 0.0
    factor = np.linalg.qr(steps[~censored], mode="r")
    rows = np.concatenate([factor, steps[censored]])
    constant = (len(factor) - inside) * math.log(draws.sigma[0] * math.sqrt(2 * math.pi))
    return np.column_stack([rows, np.arange(len(rows)) >= len(factor)]), constant


def _sum_steps(header: Any, out: Numbers) -> None:
    """Here a lane is a step."""
    m = at(header, 0)
    for factor in range(m.factors):
        for k in range(m.size):
            m.sums[k] = 0
        for tile in range(m.first, m.last):
            steps, live = at(header, tile).steps, first_lanes(m.lanes - tile * WIDTH)
            effect = steps + m.factors * m.slots
            weigh_step(m, steps + factor * m.slots, 1, effect[0], effect[1], effect[2] > 0)
            for k in range(m.size):
                m.sums[k] += where(live, m.log_likelihood[k], 0.0)
        for k in range(m.size):
            out[(m.worker * m.factors + factor) * m.size + k] = lane_sum(m.sums[k])
