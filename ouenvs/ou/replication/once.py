"""The paper's two OU observers with their gamma priors integrated once a trial, where Eqs. 5 and 6 do so in each step.

Each factor of the posterior has its own θ, ω and σ, which hold for all its steps. They are integrated out by Laplace's
method, in their logs φ. A step's residual in units of σ is z = Σ_t term_t × exp(M_t · φ): its terms are the move, the
pull toward rest and each cause's push, at the priors' means, and M says which parameters scale each.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr

from ouenvs.fitting.parameters import Floats
from ouenvs.ou.hypotheses import Hypotheses, hypotheses
from ouenvs.ou.model import OUModel
from ouenvs.ou.posterior import Posterior
from ouenvs.ou.saddlepoint import LOG_ROOT_2PI, STRENGTH_SHAPE
from ouenvs.ou.series_likelihood import ROUNDING
from ouenvs.ou.uncertain import OMEGA_SHAPE, SIGMA_SHAPE
from ouenvs.recording.episode import Episode

_MOST_ITERATIONS, _TOLERANCE = 50, 1e-5


def posteriors_once(episodes: Sequence[Episode], observer: str) -> list[Posterior]:
    """For episodes that share their world, "normative" or "local"."""
    space = hypotheses(OUModel.from_episode(episodes[0]), observer)
    rows, sizes, counts = map(np.concatenate, zip(*(_rows(space, episode) for episode in episodes), strict=True))
    logs = np.column_stack([_laplace(rows, sizes, counts, each) for each in space.strengths(np.arange(space.size))])
    return [
        Posterior(space, each + space.log_prior[space.depth]) for each in logs.reshape(len(episodes), -1, space.size)
    ]


def _rows(space: Hypotheses, episode: Episode) -> tuple[Floats, NDArray[np.intp], NDArray[np.intp]]:
    """Rows of (terms at a strength of 1..., the bound's sign if censored), factor after factor; and for each factor
    the number of its rows, and of its uncensored steps.

    Those steps stand in the rows of their QR factor, which have the same sums of squares and products.
    """
    model, values = space.model, episode.steps["values"].T.astype(float)
    before, after = values[space.effects, None, :-1], values[space.effects, None, 1:]
    terms = np.hstack([after - before, model.omegas[0] * before, -model.omegas[0] * values[space.causes, :-1]])
    side = np.sign(after) * (np.abs(after) >= model.bound * (1 - ROUNDING))
    rows = np.hstack([terms / model.sigmas[0], side]).swapaxes(1, 2)  # (factors, steps, columns)
    free = np.logical_not(episode.steps["held"].T[space.effects, 1:])
    inside = free & (side[:, 0] == 0)
    summed: Any = np.linalg.qr(np.where(inside[..., None], rows, 0), mode="r")
    kept = np.pad(free & ~inside, ((0, 0), (summed.shape[1], 0)), constant_values=True)
    return np.hstack([summed, rows])[kept], kept.sum(1), inside.sum(1)


def _laplace(rows: Floats, sizes: NDArray[np.intp], counts: NDArray[np.intp], strengths: Floats) -> Floats:
    """Each factor's log marginal likelihood under one configuration, up to a constant. φ is (σ, ω, each θ)."""
    columns = (rows * [1, 1, *strengths, 1]).T.copy()
    found, climbing, logs = np.empty(len(sizes)), np.arange(len(sizes)), np.zeros((len(sizes), len(columns) - 1))
    for _ in range(_MOST_ITERATIONS):
        height, gradient, curvature = _expansion(columns, sizes[climbing], counts[climbing], logs)
        found[climbing] = height - np.linalg.slogdet(curvature)[1] / 2
        step = np.linalg.solve(curvature, gradient[..., None])[..., 0]
        if not (goes_on := (step * gradient).sum(1) > _TOLERANCE).any():
            break
        logs += step / np.maximum(2 * np.abs(step).max(1, keepdims=True), 1)
        columns, climbing, logs = columns.compress(goes_on.repeat(sizes[climbing]), 1), climbing[goes_on], logs[goes_on]
    return found


def _expansion(
    columns: Floats, sizes: NDArray[np.intp], counts: NDArray[np.intp], logs: Floats
) -> tuple[Floats, Floats, Floats]:
    """For each factor, the log of prior times likelihood at φ = `logs`; its gradient; and minus its curvature."""
    shapes = np.array([SIGMA_SHAPE, OMEGA_SHAPE, *[STRENGTH_SHAPE] * (logs.shape[1] - 2)])
    scales, diagonal = np.eye(len(shapes)), np.eye(len(shapes))  # the first becomes M
    scales[:, 0], scales[1:, 1] = -1, 1
    terms, starts = columns[:-1] * np.exp(scales @ logs.T).repeat(sizes, 1), np.cumsum(sizes) - sizes
    z, censored = terms.sum(0), np.flatnonzero(columns[-1])
    value, slope, bend = -z * z / 2, -z, np.ones(len(z))  # the log likelihood, its slope, and minus its curvature
    side = columns[-1, censored]
    inward = -side * z[censored]
    value[censored] = log_ndtr(inward)
    hazard = np.exp(-inward * inward / 2 - LOG_ROOT_2PI - value[censored])
    slope[censored], bend[censored] = -side * hazard, hazard * (hazard + inward)
    pulls = np.add.reduceat(slope * terms, starts, axis=-1).T
    products = np.add.reduceat((bend * terms)[:, None] * terms, starts, axis=-1).T
    height = np.add.reduceat(value, starts) - counts * logs[:, 0] + (logs - np.exp(logs)) @ shapes
    gradient = pulls @ scales + shapes * (1 - np.exp(logs)) - counts[:, None] * diagonal[0]
    # Gauss–Newton's matrix, with the rest of the curvature where it leaves the sum positive.
    rough = scales.T @ products @ scales + (shapes * np.exp(logs))[:, None] * diagonal
    exact = rough - scales.T @ (pulls[:, None] * diagonal) @ scales
    return height, gradient, np.where(np.linalg.eigvalsh(exact)[:, :1, None] > 1, exact, rough)
