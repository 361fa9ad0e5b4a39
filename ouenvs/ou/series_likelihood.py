"""The likelihood of a whole series under every parent configuration, in float64."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouenvs._simd.memory import Numbers, first_lanes
from ouenvs._simd.program import Program, at
from ouenvs._simd.state import Field, Lanes, Scratch
from ouenvs._simd.vectors import WIDTH, lane_sum, where
from ouenvs.ou.hypotheses import Hypotheses
from ouenvs.ou.likelihood import Draws, likelihood_fields, step_cost, weigh_step

# Environments keep float32 values, whose bound may be this far, relatively, from the float64 one.
ROUNDING = 2.0**-24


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
                program = Program(_sum_steps, (float,), len(rows), [fields, own], len(group) * step_cost(space, draws))
                out = np.empty((len(program.shares), len(group), space.size))
                program.run(out)
                totals[group] = out.sum(0) + constant
    return totals


def _summarised(steps: NDArray[np.float64], bound: float, draws: Draws) -> tuple[NDArray[np.float64], float]:
    """Rows of (causes..., before, after, censored), and a constant, with the log likelihood of `steps`.

    With a single draw, uncensored steps matter only through their sums of squares and products. The few rows of
    their QR factor have the same sums, so a long series costs no more for each configuration than a short one.
    """
    censored = np.abs(steps[:, -1]) >= bound * (1 - ROUNDING)
    inside = len(steps) - np.count_nonzero(censored)
    if len(draws.share) != 1 or inside <= steps.shape[1]:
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
            weigh_step(m, steps + factor * m.slots, effect[0], effect[1], effect[2] > 0)
            for k in range(m.size):
                m.sums[k] += where(live, m.log_likelihood[k], 0.0)
        for k in range(m.size):
            out[(m.worker * m.factors + factor) * m.size + k] = lane_sum(m.sums[k])
