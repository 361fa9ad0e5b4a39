"""The likelihood of one step, under every parent configuration of a factor.

A step is Gaussian around `keep * before + Σ weight * cause`. A value on the bound is censored: its likelihood
is the Gaussian's mass beyond the bound. Uncertain parameters are integrated out within each step (Eqs. 5 and
6), as a weighted sum over draws of them; known parameters are the case of a single draw.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ouenvs import checks
from ouenvs.kernels.compiler import inline
from ouenvs.kernels.functions import IMPOSSIBLE, exp, log, tail_distance
from ouenvs.kernels.memory import Numbers, Rows
from ouenvs.kernels.state import Field, Scratch, Table
from ouenvs.kernels.vectors import Mask, Vec, any_lane, floats, where
from ouenvs.ou.hypotheses import Hypotheses

PARAMETERS = ("known", "uncertain")
# The shapes of the paper's gamma priors. Their means are the true values.
OMEGA_SHAPE, SIGMA_SHAPE, STRENGTH_SHAPE = 10.0, 500.0, 5.0

_LOG_SHARE, _LOG_DENSITY, _KEEP, _PRECISION, _WEIGHTS = range(5)  # the columns of the kernel's table


@dataclass(frozen=True)
class Draws:
    """Settings of a linear Gaussian step, to be averaged over.

    Attributes:
        share: (draws,) their probabilities.
        keep: (draws,) the weight of the effect's own last value: 1 − ω in an OU network.
        weights: (draws, slots, levels) the weight of each candidate cause at each strength: ω θ.
        sigma: (draws,) the noise's standard deviation.
    """

    share: NDArray[np.float64]
    keep: NDArray[np.float64]
    weights: NDArray[np.float64]
    sigma: NDArray[np.float64]


def ou_draws(space: Hypotheses, parameters: str) -> Draws:
    """The draws of an OU observer whose parameters are known, or uncertain as in the paper."""
    if checks.choice("parameters", parameters, PARAMETERS) == "known":
        factors, share = np.ones((1, 2 + space.slots)), np.ones(1)
    else:
        shapes = (OMEGA_SHAPE, SIGMA_SHAPE, *[STRENGTH_SHAPE] * space.slots)
        factors, share = unit_gammas(shapes, (12, 2, *[8] * space.slots))
    omega = space.model.omega * factors[:, 0]
    weights = omega[:, None, None] * factors[:, 2:, None] * np.array(space.model.levels)
    return Draws(share, 1 - omega, weights, space.model.sigma * factors[:, 1])


@lru_cache(maxsize=16)
def unit_gammas(shapes: tuple[float, ...], nodes: tuple[int, ...]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """(draws, len(shapes)) points and their shares, for averaging over independent gammas with mean 1.

    Up to four gammas get a product of Gauss–Laguerre rules with `nodes` points each, less its negligible
    corners. More get 1,024 Sobol points.
    """
    if len(shapes) > 4:
        from scipy.special import gammaincinv
        from scipy.stats import qmc

        quantiles = qmc.Sobol(len(shapes), rng=0).random(1024)
        return gammaincinv(shapes, quantiles) / shapes, np.full(1024, 1 / 1024)
    points, shares = [], []
    for shape, count in zip(shapes, nodes, strict=True):  # Golub–Welsch
        k = np.arange(count)
        roots, vectors = np.linalg.eigh(np.diag(2 * k + shape) + np.diag(np.sqrt(k * (k + shape - 1))[1:], -1))
        points.append(roots / shape)
        shares.append(vectors[0] ** 2)
    share = np.prod(np.meshgrid(*shares), axis=0).ravel()
    kept = share > 1e-7
    return np.stack(np.meshgrid(*points), -1).reshape(len(share), -1)[kept], share[kept] / share[kept].sum()


def likelihood_fields(space: Hypotheses, draws: Draws, dtype: DTypeLike) -> dict[str, Field]:
    """What `weigh_step` needs."""
    log_share, precision = np.log(draws.share), 1 / draws.sigma
    log_density = log_share + np.log(precision / math.sqrt(2 * math.pi))
    weights = draws.weights.reshape(len(precision), -1) * precision[:, None]
    return {
        "draws": Table(np.column_stack([log_share, log_density, draws.keep, precision, weights]), dtype),
        "draw_count": len(precision),
        "slots": space.slots,
        "level_count": len(space.model.levels),
        "size": space.size,
        "depth": Table(space.depth, np.uint8),
        "link": Table(space.link, np.int16),
        "pushes": Scratch(space.no_link + 1, dtype),
        "path": Scratch(space.deepest + 2, dtype),
        "mixture": Scratch(space.size if len(precision) > 1 else 0),
        "terms": Scratch(space.size if len(precision) > 1 else 0, dtype),
        "log_likelihood": Scratch(space.size, dtype),
    }


def step_cost(space: Hypotheses, draws: Draws) -> float:
    """Rough nanoseconds for one `weigh_step`."""
    return 4.0 * space.size * len(draws.share)


@inline
def weigh_step(m: Any, causes: Rows, stride: int, before: Vec, after: Vec, censored: Mask) -> None:
    """Fill `m.log_likelihood` for an effect that went from `before` to `after`.

    `causes[slot * stride]` are the candidate causes' values before the step.
    """
    out, mixture = m.log_likelihood, m.mixture
    terms = out if m.draw_count == 1 else m.terms
    for index in range(m.draw_count):
        _weigh_draw(
            m, m.draws + index * (_WEIGHTS + m.slots * m.level_count), causes, stride, before, after, censored, terms
        )
        if m.draw_count > 1:
            for k in range(m.size):  # a running sum of exp(term), kept as `mixture` times exp(the largest term)
                largest = where(index == 0, IMPOSSIBLE, out[k])
                ratio = exp(floats(-abs(terms[k] - largest)))
                mixture[k] = where(terms[k] > largest, mixture[k] * ratio + 1, mixture[k] + ratio)
                out[k] = max(terms[k], largest)
    if m.draw_count > 1:
        for k in range(m.size):
            out[k] += log(mixture[k])


@inline
def _weigh_draw(
    m: Any, draw: Numbers, causes: Rows, stride: int, before: Vec, after: Vec, censored: Mask, out: Rows
) -> None:
    path, pushes, log_density, log_share = m.path, m.pushes, draw[_LOG_DENSITY], draw[_LOG_SHARE]
    for slot in range(m.slots):
        for level in range(m.level_count):
            link = slot * m.level_count + level
            pushes[link] = draw[_WEIGHTS + link] * causes[slot * stride]
    # z is the residual in units of σ. A configuration's is that of its parent in the tree, less one more link's push.
    path[0] = (after - draw[_KEEP] * before) * draw[_PRECISION]
    if not any_lane(censored):
        for k in range(m.size):
            z = path[m.depth[k] + 1] = path[m.depth[k]] - pushes[m.link[k]]
            out[k] = log_density - 0.5 * z * z
        return
    outward, offset = where(after > 0, 1.0, -1.0), where(censored, log_share + 0 * after, log_density)
    for k in range(m.size):
        z = path[m.depth[k] + 1] = path[m.depth[k]] - pushes[m.link[k]]
        z = where(censored, tail_distance(floats(outward * z)), z)
        out[k] = offset - 0.5 * z * z
