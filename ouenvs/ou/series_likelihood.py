"""The likelihood of a whole series under every parent configuration, in float64."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouenvs._simd.compiler import inline, jit, only_with
from ouenvs._simd.functions import IMPOSSIBLE
from ouenvs._simd.layout import write_rows
from ouenvs._simd.memory import Numbers, Rows, first_lanes
from ouenvs._simd.program import Program, at
from ouenvs._simd.state import Field, Lanes, Scratch
from ouenvs._simd.vectors import WIDTH, Mask, Vec, lane_sum, where
from ouenvs.ou.hypotheses import Hypotheses
from ouenvs.ou.likelihood import Draws, likelihood_fields, step_cost, weigh_step
from ouenvs.ou.mixture import mixture_fields, weigh_mixture

# Environments keep float32 values, whose bound may be this far, relatively, from the float64 one.
ROUNDING = 2.0**-24
_CHUNK = 2**21  # the likelihoods that are kept at once, where each step needs its own
Floats = NDArray[np.float64]


def log_likelihoods(
    space: Hypotheses, draws: Draws, before: Floats, after: Floats, inputs: Floats | None = None
) -> Floats:
    """(factors, configurations) log likelihoods of (steps, n) steps from `before` to `after`.

    `inputs` are (steps, n, forms), and by default `before`. A step counts for a factor unless one of the values that
    it reads is NaN. Steps need not be consecutive.
    """
    totals = np.zeros((len(space.effects), space.size))
    for group, steps, _ in _steps_by_group(space, before, after, inputs):
        rows, constant = _summarised(steps, space, draws)
        if len(rows):
            program = _program(_sum_steps, space, draws, rows, len(group))
            program.pieces = program.threads  # each has sums of its own
            out = np.empty((program.pieces, len(group), space.size))
            program.run(out)
            totals[group] = out.sum(0) + constant
    return totals


def log_likelihoods_of_each(space: Hypotheses, draws: Draws, series: Sequence[tuple[Floats, Floats]]) -> Floats:
    """(series, factors, configurations) the `log_likelihoods` of several pairs of `before` and `after`, at once."""
    before, after = (np.concatenate(each) for each in zip(*series, strict=True))
    owners = np.repeat(range(len(series)), [len(steps) for steps, _ in series])
    totals = np.zeros((len(series), len(space.effects), space.size))
    for factor, steps, usable, likelihoods in _step_by_step(space, draws, before, after, None):
        present, starts = np.unique(owners[steps][usable], return_index=True)
        totals[present, factor] += np.add.reduceat(likelihoods, starts, axis=1).T
    return totals


def weighted_log_likelihoods(
    weights: Floats, space: Hypotheses, draws: Draws, before: Floats, after: Floats, inputs: Floats | None = None
) -> Floats:
    """`log_likelihoods` as (..., factors, configurations) sums, under (..., factors, steps) weights."""
    totals = np.zeros((*weights.shape[:-1], space.size))
    for factor, steps, usable, likelihoods in _step_by_step(space, draws, before, after, inputs):
        totals[..., factor, :] += weights[..., factor, steps][..., usable] @ likelihoods.T
    return totals


def filtered(space: Hypotheses, draws: Draws, before: Floats, after: Floats, inputs: Floats | None = None) -> Floats:
    """(factors, configurations) the log of P(configuration at the last step, all steps), where causes can change."""
    log_prior = space.log_prior[space.depth]
    logs, prior = np.tile(log_prior, (len(space.effects), 1)), np.exp(log_prior).reshape(space.pairs, -1) * space.pairs
    for factor, _, usable, likelihoods in _step_by_step(space, draws, before, after, inputs):
        _forward(logs[factor].reshape(prior.shape), prior, space.model.switch_prob, likelihoods, usable)
    return logs


def _step_by_step(
    space: Hypotheses, draws: Draws, before: Floats, after: Floats, inputs: Floats | None
) -> Iterator[tuple[int, slice, NDArray[np.bool_], Floats]]:
    """A factor, a run of steps, which of them count, and their (configurations, steps that count) log likelihoods."""
    chunk = max(_CHUNK // space.size // space.model.n, WIDTH)
    for first in range(0, len(before), chunk):
        run = slice(first, first + chunk)
        series = (None if each is None else each[run] for each in (before, after, inputs))
        for group, steps, usable in _steps_by_group(space, *series):  # type: ignore[arg-type]
            out = np.empty((len(group), space.size, len(steps)))
            if len(steps):
                rows = np.column_stack([steps, _is_censored(steps, space)])
                _program(_each_step, space, draws, rows, len(group)).run(out)
            for factor, likelihoods in zip(group, out, strict=True):
                yield factor, run, usable, likelihoods


@jit
def _forward(logs: Floats, prior: Floats, switch_prob: float, likelihoods: Floats, usable: NDArray[np.bool_]) -> None:
    """Before each step p ← (1 − h) p + h × prior, within each pair of ω and σ; and then the step's likelihood."""
    pairs, size = logs.shape
    for pair in range(pairs):
        row, step = logs[pair], 0
        for counts in usable:
            peak = row.max()
            weights = np.exp(row - peak)
            total = weights.sum()
            for k in range(size):
                mixed = (1 - switch_prob) * weights[k] + switch_prob * prior[pair, k] * total
                row[k] = max(peak + np.log(mixed), IMPOSSIBLE) + (likelihoods[pair * size + k, step] if counts else 0)
            step += counts


def _steps_by_group(
    space: Hypotheses, before: Floats, after: Floats, inputs: Floats | None
) -> Iterator[tuple[NDArray[np.intp], Floats, NDArray[np.bool_]]]:
    """Factors that have the same steps; rows of (their inputs..., before, after); and which steps those are."""
    inputs = before[..., None] if inputs is None else inputs
    gaps = np.asarray(np.isnan(inputs).any(-1))
    gappy = np.asarray(gaps.any(0))
    for effect, factors in enumerate(np.arange(len(space.effects)).reshape(space.model.n, -1)):
        # Factors that read no gaps but their effect's are weighed together.
        own_gaps = gappy[space.causes[factors]].any(-1)
        for group in (factors[~own_gaps], *factors[own_gaps, None]):
            if len(group):
                causes = space.causes[group].ravel()
                usable = ~np.isnan(before[:, effect] + after[:, effect]) & ~gaps[:, causes[gappy[causes]]].any(-1)
                read = inputs[:, causes].reshape(len(inputs), len(causes) * inputs.shape[-1])
                yield group, np.column_stack([read, before[:, effect], after[:, effect]])[usable], usable


@lru_cache(maxsize=4)
def _fields(space: Hypotheses, draws: Draws) -> dict[str, Field]:
    is_mixture = len(draws.sigma) > space.pairs
    return mixture_fields(space, draws) if is_mixture else likelihood_fields(space, draws, np.float64)


def _program(kernel: Callable[..., None], space: Hypotheses, draws: Draws, rows: Floats, factors: int) -> Program:
    """Here a lane is a step."""
    table = Lanes(len(rows), rows.shape[1], np.float64)
    table.write(rows)
    own: dict[str, Field] = {"steps": table, "factors": factors, "sums": Scratch(space.size, np.float64)}
    return Program(kernel, (float,), len(rows), [_fields(space, draws), own], factors * step_cost(space, draws))


def _is_censored(steps: Floats, space: Hypotheses) -> NDArray[np.bool_]:
    return np.abs(steps[:, -1]) >= space.model.bound * (1 - ROUNDING)


def _summarised(steps: Floats, space: Hypotheses, draws: Draws) -> tuple[Floats, Floats | float]:
    """Rows of (causes..., before, after, censored), and a constant, with the log likelihood of `steps`.

    With nothing to average over, uncensored steps matter only through their sums of squares and products. The rows of
    their QR factor have the same sums, so a long series costs no more for each configuration than a short one.
    """
    censored = _is_censored(steps, space)
    inside = len(steps) - int(censored.sum())
    if len(draws.sigma) != space.pairs or inside <= steps.shape[1]:
        return np.column_stack([steps, censored]), 0.0
    factor = np.linalg.qr(steps[~censored], mode="r")
    rows = np.concatenate([factor, steps[censored]])
    constant = (len(factor) - inside) * np.log(draws.sigma * math.sqrt(2 * math.pi)).repeat(space.size // space.pairs)
    return np.column_stack([rows, np.arange(len(rows)) >= len(factor)]), constant


@only_with("runs", lambda m, causes, before, after, censored: weigh_step(m, causes, before, after, censored))
def _weigh_step(m: Any, causes: Rows, before: Vec, after: Vec, censored: Mask) -> None:
    weigh_mixture(m, causes, before, after)


@inline
def _weigh(m: Any, steps: Rows, factor: int) -> None:
    effect = steps + m.factors * m.slots * m.form_count
    _weigh_step(m, steps + factor * m.slots * m.form_count, effect[0], effect[1], effect[2] > 0)


def _each_step(header: Any, out: Numbers) -> None:
    m = at(header, 0)
    for factor in range(m.factors):
        for tile in range(m.first, m.last):
            _weigh(m, at(header, tile).steps, factor)
            count, start = min(WIDTH, m.lanes - tile * WIDTH), factor * m.size * m.lanes + tile * WIDTH
            write_rows(m.log_likelihood, m.size, count, out + start, m.lanes)


def _sum_steps(header: Any, out: Numbers) -> None:
    m = at(header, 0)
    for factor in range(m.factors):
        for k in range(m.size):
            m.sums[k] = 0
        for tile in range(m.first, m.last):
            _weigh(m, at(header, tile).steps, factor)
            live = first_lanes(m.lanes - tile * WIDTH)
            for k in range(m.size):
                m.sums[k] += where(live, m.log_likelihood[k], 0.0)
        for k in range(m.size):
            out[(m.piece * m.factors + factor) * m.size + k] = lane_sum(m.sums[k])
