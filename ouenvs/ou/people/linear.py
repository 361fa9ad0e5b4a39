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
from scipy.special import gammaincinv

from ouenvs import checks
from ouenvs.ou.hypotheses import Hypotheses, hypotheses
from ouenvs.ou.likelihood import Draws
from ouenvs.ou.model import OUModel
from ouenvs.ou.people.base import by_world
from ouenvs.ou.posterior import Posterior
from ouenvs.ou.series_likelihood import Floats, log_likelihoods_of_each, weighted_log_likelihoods
from ouenvs.recording.episode import Episode

REPRESENTATIONS = ("states", "differences", "trinarised")
# The paper's spreads: β ~ Γ(5 β̂, 5) and σ ~ Γ(100 σ̂, 100).
_BETA_RATE, _SIGMA_RATE = 5.0, 100.0
_LEAST_SHAPE = 1e-3
_PRIOR_STEPS = 100.0
_BETAS = 0.002, 3.0  # the range of β's least-squares fit
_LEAST_VARIANCE = 1e-12  # keeps σ above 0 where nothing moved


@dataclass(frozen=True)
class LinearModel:
    """`beta` weighs a cause, and `beta_self` the variable's own last value: 0 in lagged correlation."""

    representation: str
    beta_self: float
    beta: float
    sigma: float

    def posteriors(self, episodes: Iterable[Episode]) -> Iterator[Posterior]:
        """Eq. 8 for each episode, under its recorded prior over graphs, with β and σ integrated out in each step."""
        for world, alike in by_world(episodes):
            space = _space(world)
            weigh = _by_kind_of_step if self.representation == "trinarised" else log_likelihoods_of_each
            evidence = weigh(space, _draws(self, space), [steps(episode, self.representation) for episode in alike])
            yield from (Posterior(space, each + space.log_prior[space.depth]) for each in evidence)


def _by_kind_of_step(space: Hypotheses, draws: Draws, pairs: Sequence[tuple[Floats, Floats]]) -> Floats:
    """Each episode's `log_likelihoods`. Signs make few kinds of step, so each kind is weighed once."""
    rows, n = np.concatenate([np.hstack(pair) for pair in pairs]), space.model.n
    codes = np.nan_to_num(rows + 1, nan=3).astype(np.int64) @ 4 ** np.arange(2 * n)
    _, first, kinds = np.unique(codes, return_index=True, return_inverse=True)
    own = np.split(kinds, np.cumsum([len(before) for before, _ in pairs[:-1]], dtype=int))
    counts = np.array([np.bincount(each, minlength=len(first)) for each in own], float)
    weights = np.broadcast_to(counts[:, None], (len(pairs), n, len(first)))
    return weighted_log_likelihoods(weights, space, draws, rows[first, :n], rows[first, n:])


@lru_cache(maxsize=6)
def _draws(model: LinearModel, space: Hypotheses) -> Draws:
    """Evenly spread quantiles of the priors.

    On states, the prior on β_self spreads a prediction over many times σ. Gaussian quadrature is too
    coarse for that: it would cost Granger causality a fifth of its accuracy.
    """
    from scipy.stats import qmc  # slow to import

    count = 2048 if model.beta_self and model.representation == "states" else 256
    betas = np.array([abs(model.beta_self), *[model.beta] * space.slots])
    # Below a shape of 1, σ's prior would pile up at 0.
    shapes = np.append(np.maximum(_BETA_RATE * betas, _LEAST_SHAPE), max(_SIGMA_RATE * model.sigma, 1))
    factors = gammaincinv(shapes, qmc.Sobol(len(shapes), scramble=False).random(count) + 0.5 / count) / shapes
    weights = model.beta * factors[:, 1:-1, None] * np.array(space.model.levels)
    return Draws(model.beta_self * factors[:, 0], weights, model.sigma * factors[:, -1])


def steps(episode: Episode, representation: str) -> tuple[Floats, Floats]:
    """Each step's (steps, n) values before and after, the latter NaN where a hand set it."""
    values, held = episode.steps["values"].astype(np.float64), episode.steps["held"]
    if checks.choice("representation", representation, REPRESENTATIONS) != "states":
        values, held = np.diff(values, axis=0), held[1:]
    if representation == "trinarised":
        values = np.sign(values)
    return values[:-1], np.where(held[1:], np.nan, values[1:])


def configurations_of(space: Hypotheses, networks: Floats) -> NDArray[np.bool_]:
    """(networks, factors, configurations) which configurations have the signs of these (networks, n, n) links."""
    signs = np.sign(networks)[:, space.causes, space.effects[:, None]]
    return (signs[:, :, None] == np.sign(space.strengths(np.arange(space.size)))).all(-1)


def fit_linear(episodes: Sequence[Episode], representation: str, granger: bool) -> LinearModel:
    """The paper's rule, the β and σ under which the true graphs are most probable, with a weak prior.

    A few trials' graphs can be told apart perfectly by values that say nothing of the series, so the rule alone
    does not settle them. The prior is the likelihood of `_PRIOR_STEPS` ÷ trials average steps under the true
    graphs: it holds a handful of trials near their least-squares fit, and leaves hundreds to the paper's rule.

    Args:
        episodes: OU episodes of one size, each with its true network.
        representation: One of `REPRESENTATIONS`.
        granger: Whether a variable's own last value is a predictor.
    """
    space = _space(OUModel(n=episodes[0].steps["values"].shape[1]))
    signs = space.strengths(np.arange(space.size))
    pairs = [steps(episode, representation) for episode in episodes]
    products = _products(space, pairs)
    true = configurations_of(space, np.array([each.truth["network"] for each in episodes])).reshape(-1, space.size).T
    # With p the signed sum of a configuration's causes, its log posterior is, but for a constant,
    # β (Σ p after − β_self Σ p before − β Σ p² / 2) / σ². These sums are (configurations, factors of all episodes).
    with_before, with_after = (signs @ products[:, :-2, column].T for column in (-2, -1))
    squares = np.einsum("cj,fjk,ck->cf", signs, products[:, :-2, :-2], signs, order="C")
    # The mean products of (p, before, after) under the true graphs.
    crossed = with_before[true].sum(), with_after[true].sum()
    moments = np.block([[squares[true].sum(), *crossed], [np.reshape(crossed, (2, 1)), products[:, -2:, -2:].sum(0)]])
    moments /= max(sum(np.isfinite(after).sum() for _, after in pairs), 1)

    def mean_square(beta: float, beta_self: float) -> float:
        weights = np.array([beta, beta_self, -1])
        return weights @ moments @ weights + _LEAST_VARIANCE

    def loss(point: Floats) -> float:
        beta, sigma, beta_self = *np.exp(point[:2]), point[2] * granger
        scores = beta * (with_after - beta_self * with_before - beta * squares / 2) / sigma**2
        prior = _PRIOR_STEPS / len(episodes) * (np.log(sigma) + mean_square(beta, beta_self) / sigma**2 / 2)
        scores -= scores.max(0)
        return prior - np.vdot(true, scores - np.log(np.exp(np.maximum(scores, -100)).sum(0)))

    free = 1 + granger
    beta, beta_self = np.append(np.linalg.lstsq(moments[:free, :free], moments[:free, -1])[0], 0)[:2]
    # Without a true link, least squares says nothing of β, and the rule asks only that it be large.
    beta, beta_self = np.clip(beta if moments[0, 0] else 1, *_BETAS), np.clip(beta_self, -1, 1)
    start = np.array([np.log(beta), np.log(mean_square(beta, beta_self)) / 2, beta_self])
    simplex = np.vstack([start, start + np.diag([0.5, 0.5, -0.1])])
    # Where the model is sure and wrong on one trial, the rule would rather have β vanish and say nothing of any.
    bounds = [np.log([beta / 2, _BETAS[1]]), (None, None), (-1, 1)]
    best = minimize(loss, start, method="Nelder-Mead", bounds=bounds, options={"initial_simplex": simplex}).x
    return LinearModel(representation, float(best[2]) if granger else 0.0, *np.exp(best[:2]).tolist())


def _space(model: OUModel) -> Hypotheses:
    """The model's prior over graphs, with signs for strengths and no bound: Eq. 7 has none."""
    return hypotheses(
        OUModel(n=model.n, bound=np.inf, link_prob=model.link_prob, max_parents=model.max_parents), "normative"
    )


def _products(space: Hypotheses, pairs: Sequence[tuple[Floats, Floats]]) -> Floats:
    """For each effect of each episode, the sums of products of (its causes, itself before, itself after)."""
    columns, sums = np.column_stack([space.causes, space.effects, space.effects + space.model.n]), []
    for before, after in pairs:
        rows = np.vstack([before.T, after.T])[columns]
        rows = np.where(np.isnan(rows).any(1, keepdims=True), 0, rows)
        sums.append(rows @ rows.swapaxes(1, 2))
    return np.concatenate(sums)
