"""The OU paper's linear accounts (Eqs. 7 and 8): Granger causality and lagged correlation.

Both predict a variable from its causes' last values, each weighted by ±β. Granger causality adds the
variable's own last value. Either may read the states, their differences, or the differences' signs.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import gammaincinv, log_softmax
from scipy.stats import qmc

from ouenvs import checks
from ouenvs.ou.hypotheses import Hypotheses, hypotheses
from ouenvs.ou.likelihood import Draws
from ouenvs.ou.model import OUModel
from ouenvs.ou.posterior import Posterior
from ouenvs.ou.series_likelihood import log_likelihoods
from ouenvs.recording.episode import Episode

REPRESENTATIONS = ("states", "differences", "trinarised")
# The paper's spreads: β ~ Γ(5 β̂, 5) and σ ~ Γ(100 σ̂, 100).
_BETA_RATE, _SIGMA_RATE = 5.0, 100.0
_LEAST_SHAPE = 1e-3


@dataclass(frozen=True)
class LinearModel:
    """`beta` weighs a cause, and `beta_self` the variable's own last value: 0 in lagged correlation."""

    representation: str
    beta_self: float
    beta: float
    sigma: float

    def posteriors(self, episodes: Iterable[Episode]) -> Iterator[Posterior]:
        """Eq. 8 for each episode, with β and σ integrated out within each step."""
        for episode in episodes:
            space = _space(episode)
            yield Posterior(space, log_likelihoods(space, _draws(self, space), *steps(episode, self.representation)))


@lru_cache(maxsize=1)
def _draws(model: LinearModel, space: Hypotheses) -> Draws:
    """Evenly spread quantiles of the priors.

    On states, the prior on β_self spreads a prediction over many times σ. Gaussian quadrature, which serves
    the OU observers, is too coarse for that: it would cost Granger causality a fifth of its accuracy.
    """
    count = 2048 if model.beta_self and model.representation == "states" else 256
    shapes = np.array(
        [_BETA_RATE * abs(model.beta_self), *[_BETA_RATE * model.beta] * space.slots, _SIGMA_RATE * model.sigma]
    )
    shapes = np.maximum(shapes, _LEAST_SHAPE)
    factors = gammaincinv(shapes, qmc.Sobol(len(shapes), scramble=False).random(count) + 0.5 / count) / shapes
    weights = model.beta * factors[:, 1:-1, None] * np.array(space.model.levels)
    return Draws(np.full(count, 1 / count), model.beta_self * factors[:, 0], weights, model.sigma * factors[:, -1])


def steps(episode: Episode, representation: str) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each step's (steps, n) values before and after, the latter NaN where a hand set it."""
    values, held = episode.steps["values"].astype(np.float64), episode.steps["held"]
    if checks.choice("representation", representation, REPRESENTATIONS) != "states":
        values, held = np.diff(values, axis=0), held[1:]
    if representation == "trinarised":
        values = np.sign(values)
    return values[:-1], np.where(held[1:], np.nan, values[1:])


def fit_linear(episodes: Sequence[Episode], representation: str, granger: bool) -> LinearModel:
    """The paper's rule: the β and σ under which the true graphs are most probable, taken together."""
    space = _space(episodes[0])
    signs = space.strengths(np.arange(space.size))
    products = np.concatenate([_products(space, *steps(episode, representation)) for episode in episodes])
    truths = np.concatenate([np.sign(each.truth["network"])[space.causes, space.effects[:, None]] for each in episodes])
    true = (truths[:, None] == signs).all(-1)
    # With p the signed sum of a configuration's causes, its log posterior is, but for a constant,
    # β (Σ p after − β_self Σ p before − β Σ p² / 2) / σ².
    with_before, with_after = (products[:, :-2, column] @ signs.T for column in (-2, -1))
    squares = np.einsum("cj,fjk,ck->fc", signs, products[:, :-2, :-2], signs)

    def loss(point: NDArray[np.float64]) -> float:
        beta, sigma, beta_self = *np.exp(point[:2]), point[2] * granger
        scores = beta * (with_after - beta_self * with_before - beta * squares / 2) / sigma**2
        return -log_softmax(scores, axis=-1)[true].sum()

    # Where a few trials can be told apart perfectly, σ would shrink without end: keep it near the residual.
    rows = sum((~each.steps["held"][1:].astype(bool)).sum() for each in episodes)
    own = products[:, -2:, -2:].sum(0)
    scale = np.log((own[1, 1] - own[0, 1] ** 2 / own[0, 0]) / rows) / 2
    bounds = [(-6, 1), (scale - 1, scale + 5), (-1, 1)]
    starts = [(-2, scale + 1, 0.0), (-2, scale, 0.9)]
    fits = [minimize(loss, start, method="Nelder-Mead", bounds=bounds) for start in starts]
    best = min(fits, key=lambda fit: fit.fun).x
    return LinearModel(representation, float(best[2]) if granger else 0.0, *np.exp(best[:2]).tolist())


def _space(episode: Episode) -> Hypotheses:
    """Signs for strengths, and no bound: Eq. 7 has none."""
    return hypotheses(OUModel(n=episode.steps["values"].shape[1], bound=np.inf), "normative")


def _products(space: Hypotheses, before: NDArray[np.float64], after: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each effect, the sums of products of (its causes, itself before, itself after)."""
    products = []
    for effect, causes in zip(space.effects, space.causes, strict=True):
        rows = np.column_stack([before[:, causes], before[:, effect], after[:, effect]])
        rows = rows[~np.isnan(rows).any(axis=1)]
        products.append(rows.T @ rows)
    return np.array(products)
