"""The likelihood of one step under a linear model, averaged over many draws of its weights and its σ.

Logs are to the base 2 here, and residuals z are scaled so that a draw's term is 2 ^ (its log density − z²).
"""

import math
from typing import Any

import numpy as np

from ouenvs._simd.compiler import inline
from ouenvs._simd.functions import IMPOSSIBLE, LN2, log
from ouenvs._simd.memory import Numbers, Rows
from ouenvs._simd.state import Field, Scratch, Table
from ouenvs._simd.vectors import Vec, any_lane, bits_of, floats, from_bits, ints, masks, where
from ouenvs.ou.hypotheses import Hypotheses
from ouenvs.ou.likelihood import Draws

RUN = 64
"""Draws are taken this many at a time, and their number must be a multiple of it."""
_LOG_DENSITY, _PRECISION, _KEEP, _WEIGHTS = range(4)  # the rows of a run's table
_FAINT = 2.0**-70  # a sum below this may have lost terms to the range of float32


def mixture_fields(space: Hypotheses, draws: Draws) -> dict[str, Field]:
    """What `weigh_mixture` needs."""
    precision = math.sqrt(0.5 / LN2) / draws.sigma
    log_density = -np.log2(len(precision) * draws.sigma * math.sqrt(2 * math.pi))
    weights = draws.weights.reshape(len(precision), -1).T
    table = np.vstack([log_density, precision, draws.keep * precision, weights * precision])
    return {
        "slots": space.slots,
        "level_count": len(space.model.levels),
        "form_count": 1,
        "size": space.size,
        "depth": Table(space.depth, np.int64),
        "link": Table(space.link, np.int64),
        "run_count": len(precision) // RUN,
        "runs": Table(table.reshape(len(table), -1, RUN).swapaxes(0, 1)),
        "run_size": len(table) * RUN,
        "highest": float(log_density.max()),
        "residuals": Scratch((space.deepest + 1) * RUN),
        "totals": Scratch(space.size),
        "peaks": Scratch(space.size),
        "log_likelihood": Scratch(space.size, np.float64),
    }


@inline
def weigh_mixture(m: Any, causes: Rows, before: Vec, after: Vec) -> None:
    """Fill `m.log_likelihood` with the log of the draws' mean of N(after; keep × before + Σ weight × cause, σ)."""
    for k in range(m.size):
        m.peaks[k] = m.highest
    _sum_terms(m, causes, before, after)
    faint = masks(False)
    for k in range(m.size):
        faint |= m.totals[k] < _FAINT
    if any_lane(faint):
        _find_peaks(m, causes, before, after)
        _sum_terms(m, causes, before, after)
    for k in range(m.size):
        m.log_likelihood[k] = LN2 * m.peaks[k] + log(m.totals[k])


@inline
def _sum_terms(m: Any, causes: Rows, before: Vec, after: Vec) -> None:
    """Fill `m.totals` with each configuration's sum of terms, divided by 2 ^ its peak."""
    for index in range(m.run_count):
        run = m.runs + index * m.run_size
        for k in range(m.size):
            z, peak = _residuals(m, run, k, causes, before, after), m.peaks[k]
            total = m.totals[k] if index else floats(0)
            for i in range(RUN):
                total += _rough_exp2(run[_LOG_DENSITY * RUN + i] - z[i] * z[i] - peak)
            m.totals[k] = total


@inline
def _find_peaks(m: Any, causes: Rows, before: Vec, after: Vec) -> None:
    """Where a total is faint, make the log of its largest term its peak."""
    for k in range(m.size):
        m.peaks[k] = where(m.totals[k] < _FAINT, IMPOSSIBLE, m.peaks[k])
    for index in range(m.run_count):
        run = m.runs + index * m.run_size
        for k in range(m.size):
            z, peak = _residuals(m, run, k, causes, before, after), m.peaks[k]
            for i in range(RUN):
                peak = max(peak, run[_LOG_DENSITY * RUN + i] - z[i] * z[i])
            m.peaks[k] = peak


@inline
def _residuals(m: Any, run: Numbers, k: int, causes: Rows, before: Vec, after: Vec) -> Rows:
    """z for each draw of a run, under configuration k: that of its parent in the tree, less one more link's push."""
    own = m.residuals + m.depth[k] * RUN
    if m.depth[k]:
        parent, weights = m.residuals + (m.depth[k] - 1) * RUN, run + (_WEIGHTS + m.link[k]) * RUN
        cause = floats(causes[m.link[k] // m.level_count])
        for i in range(RUN):
            own[i] = parent[i] - weights[i] * cause
    else:
        for i in range(RUN):
            own[i] = run[_PRECISION * RUN + i] * floats(after) - run[_KEEP * RUN + i] * floats(before)
    return own


@inline
def _rough_exp2(x: Vec) -> Vec:
    """2^x, but at least 2^−100. It is good to five digits, far more than the draws are, and quicker than `exp`."""
    x = max(x, -100.0)
    whole = np.floor(x)
    r = x - whole
    series = 1.00000526 + r * (0.69297425 + r * (0.24150889 + r * (0.05198953 + r * 0.01351155)))
    return from_bits(bits_of(series) + (ints(whole) << 23))
