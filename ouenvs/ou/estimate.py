"""Checking the paper's ω and σ against a series, and estimating them where it contradicts them.

The check is a score test at the most probable network, and costs one pass over the steps. Only a series that fails it
is fitted, by turns over the network and over ω and σ, and the fit is used only if it is far more likely.
"""

import math
from dataclasses import replace

import numpy as np

from ouenvs.ou.dynamics import expected_value
from ouenvs.ou.hypotheses import hypotheses
from ouenvs.ou.likelihood import ou_draws
from ouenvs.ou.model import MAX_OMEGA, OUModel
from ouenvs.ou.posterior import Posterior
from ouenvs.ou.series_likelihood import ROUNDING, log_likelihoods
from ouenvs.ou.sparse_search import search
from ouenvs.series.limits import Floats, clear_of_limits, find_limits, shared_bound

# In standard errors: a score that calls for a fit, and one that refutes the fitted model too.
_SUSPECT, _REFUTED = 3.5, 6.0
# The log likelihood ratio at which estimates replace the defaults. Chance passes it once in 8,000 series.
DECISIVE = 9.0
# The most parent configurations that are weighed just to check the settings of the local observer.
_MOST_WEIGHED = 3**7


def checked_model(
    model: OUModel,
    observer: str,
    before: Floats,
    after: Floats,
    fit_omega: bool,
    fit_sigma: bool,
    exact: Posterior | None,
) -> OUModel:
    """`model` itself if the steps agree with it, or else one with the estimates.

    Args:
        model: What was given, with the defaults for the rest.
        observer: The one that will use it.
        before: (steps, n) the values at the start of each step, with NaN for a gap.
        after: (steps, n) those at its end, with NaN too for a held one.
        fit_omega: Whether ω is a default, and so may be replaced.
        fit_sigma: Likewise σ.
        exact: The normative posterior under `model`, if it is at hand.

    Raises:
        ValueError: If no ω and σ make the model fit.
    """
    if (bound := _lower_bound(model, after)) is not None:
        model, exact = replace(model, bound=bound), None
    steps = _Steps(before, after, model.bound)
    if not steps.change.any():
        return model
    size = sum(math.comb(model.n - 1, k) * len(model.levels) ** k for k in range(model.most_parents + 1))
    if observer == "local" and size > _MOST_WEIGHED:
        return _by_least_squares(model, before, after, fit_omega, fit_sigma)
    network = steps.best_network(model) if exact is None else exact.best
    omega_score, sigma_score, other_score = steps.scores(model, network)
    if max(omega_score * fit_omega, sigma_score * fit_sigma) < _SUSPECT and other_score < _REFUTED:
        return model

    # Too large an ω hides the links, and too small a one invents them, so the search starts on both sides.
    rate = steps.refit(model, 0 * network, fit_omega, False).omegas[0]
    starts = {model.omegas[0], *(min(rate * factor, MAX_OMEGA) for factor in (0.5, 1, 2, 4) if fit_omega)}
    fits = [steps.fit(replace(model, omega=start), fit_omega, fit_sigma) for start in sorted(starts)]
    fitted, found = max(fits, key=lambda fit: steps.log_likelihood(*fit))
    if steps.log_likelihood(fitted, found) > steps.log_likelihood(model, network) + DECISIVE:
        model, network = fitted, found
    if steps.scores(fitted, found)[2] > _REFUTED and steps.scores(model, network)[2] > _REFUTED:
        raise ValueError(
            f"the series does not fit strengths of {', '.join(f'{each:g}' for each in model.strengths)} and rest at 0: "
            "use ouenvs.fit_series, which assumes neither, or give both omega and sigma to insist"
        )
    return model


def _lower_bound(model: OUModel, after: Floats) -> float | None:
    """The ±b within the default bound on which the free values pile up, if there is one."""
    sizes = np.abs(after)
    largest = np.fmax.reduce(sizes, axis=None, initial=0)
    if model.bound != OUModel.bound or largest >= model.bound * (1 - ROUNDING) or (sizes == largest).sum() < 3:
        return None
    bound = shared_bound(after, find_limits(after, ~np.isnan(after)))
    return bound if bound and bound < model.bound else None


def _by_least_squares(model: OUModel, before: Floats, after: Floats, fit_omega: bool, fit_sigma: bool) -> OUModel:
    """The same check where the networks are too many to weigh: links of any size, on the steps clear of the bound."""
    values = np.nan_to_num(np.vstack([before, after[-1:]]))
    free = np.vstack([np.zeros(model.n, bool), ~np.isnan(after) & ~np.isnan(before).any(axis=1, keepdims=True)])
    least = 5 * model.n
    free &= free.sum(axis=0) >= least  # the others cannot have enough clear steps
    clear = clear_of_limits(values, free, np.tile([-model.bound, model.bound], (model.n, 1)))[1:]
    fits = []
    for effect in np.flatnonzero(clear.sum(axis=0) >= least):
        rows, change = before[clear[:, effect]], (after[:, effect] - before[:, effect])[clear[:, effect]]
        inverse = np.linalg.pinv(rows.T @ rows, hermitian=True)
        weights = inverse @ (change @ rows)
        if inverse[effect, effect] > 0:
            error = np.square(change - rows @ weights).sum()
            fits.append((-weights[effect], 1 / inverse[effect, effect], error, len(rows) - model.n))
    if not fits:
        return _confirmed(model, before, after, fit_omega, fit_sigma)
    omegas, precisions, errors, freedoms = np.transpose(fits)
    omega, sigma = np.average(omegas, weights=precisions), math.sqrt(errors.sum() / freedoms.sum())
    # Least squares overstates ω by about n over the number of steps.
    bias, doubt = np.average(model.n / freedoms, weights=precisions), _REFUTED * sigma / math.sqrt(precisions.sum())
    low, high = omega - 2 * bias - doubt, omega + doubt
    is_open = fit_omega and low < model.omegas[0] < high and high > 2 * low
    if fit_omega and not low < model.omegas[0] < high:
        model = replace(model, omega=float(np.clip(max(omega - bias, omega / 2), 1e-6, MAX_OMEGA)))
    if fit_sigma and sigma and abs(math.log(sigma / model.sigmas[0])) > 0.05 + _REFUTED / math.sqrt(2 * freedoms.sum()):
        model = replace(model, sigma=sigma)
    return _confirmed(model, before, after, True, False) if is_open else model


def _confirmed(model: OUModel, before: Floats, after: Floats, check_omega: bool, check_sigma: bool) -> OUModel:
    """Where least squares cannot tell, refuse defaults that are far from those of the best network that is found.

    That search can miss a dense network, so its estimates are not put in their place.
    """
    omega, sigma, gain, steps = search(model, before, after, check_omega)
    is_far = gain > DECISIVE and not 0.6 < omega / model.omegas[0] < 1.7
    slack = math.log(1.25) + _REFUTED / math.sqrt(2 * max(steps, 1))
    if is_far or (check_sigma and abs(math.log(sigma / model.sigmas[0])) > slack):
        raise ValueError(
            f"with {model.n} variables, this series cannot confirm omega={model.omegas[0]:g} and "
            f"sigma={model.sigmas[0]:g}: a rough search finds {omega:.2g} and {sigma:.2g}. Give both omega and sigma"
        )
    return model


class _Steps:
    """The steps from whole rows, as (steps, n) arrays that are 0 where a step does not count."""

    def __init__(self, before: Floats, after: Floats, bound: float) -> None:
        self.given = before, after
        self.counts = ~np.isnan(after) & ~np.isnan(before).any(axis=1, keepdims=True)
        self.before, self.weights = np.nan_to_num(before), self.counts.astype(float)
        self.change = np.where(self.counts, after - before, 0)
        self.censored = np.nonzero(self.counts & (np.abs(after) >= bound * (1 - ROUNDING)))
        self.sides = np.sign(after[self.censored])

    def noise(self, model: OUModel, network: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Each step's pull Σ θ v_cause − v; its expected ε; how much of ε was seen, 0 to 1; and its share of ε² − 1.

        Of a step that ended on the bound, we know only that ε was past some value.
        """
        (pull, noise), seen = self._residuals(model, network), self.weights
        excess = noise**2 - seen
        if len(self.sides):
            from scipy.special import erfcx

            least, seen = self.sides * noise[self.censored], seen.copy()
            mean = math.sqrt(2 / math.pi) / erfcx(least / math.sqrt(2))
            noise[self.censored], excess[self.censored] = self.sides * mean, least * mean
            seen[self.censored] = (mean * (mean - least)).clip(0, 1)
        return pull, noise, seen, excess

    def scores(self, model: OUModel, network: Floats) -> tuple[float, float, float]:
        """How many standard errors from 0 the likelihood's slope is: in ω, in σ, and in the worst other weight."""
        pull, noise, seen, excess = self.noise(model, network)
        omega = np.vdot(pull, noise) / math.sqrt(np.vdot(pull**2, seen) + 1e-300)
        sigma = excess.sum() / math.sqrt(2 * seen.sum() + 1)
        squares = self.before**2
        links = self.before.T @ noise / np.sqrt(squares.T @ seen + squares.max(axis=0)[:, None] + 1e-300)
        levels = noise.sum(axis=0) / np.sqrt(seen.sum(axis=0) + 1)
        return abs(omega), abs(sigma), max(np.abs(links).max(), np.abs(levels).max())

    def log_likelihood(self, model: OUModel, network: Floats) -> float:
        """Up to a constant."""
        from scipy.special import log_ndtr

        _, noise = self._residuals(model, network)
        terms = -(noise**2) / 2 - math.log(model.sigmas[0]) * self.weights
        terms[self.censored] = log_ndtr(-self.sides * noise[self.censored])
        return float(terms.sum())

    def best_network(self, model: OUModel) -> Floats:
        """The most probable (n, n) network."""
        space = hypotheses(model, "normative")
        evidence = log_likelihoods(space, ou_draws(space, "known"), *self.given)
        return space.networks((evidence - evidence.max(-1, keepdims=True) + space.log_prior[space.depth]).argmax(-1))

    def refit(self, model: OUModel, network: Floats, fit_omega: bool, fit_sigma: bool) -> OUModel:
        """The most likely ω and σ for one network, by Newton's method in ω and expectation–maximisation in σ."""
        least_sigma = 1e-6 * float(np.abs(self.change).max())
        for _ in range(30):
            last = model
            if fit_omega:
                pull, noise, seen, _ = self.noise(model, network)
                step = model.sigmas[0] * np.vdot(pull, noise) / (np.vdot(pull**2, seen) + 1e-300)
                omega = max(model.omegas[0] + step, model.omegas[0] / 10, 1e-6)
                model = replace(model, omega=float(min(omega, MAX_OMEGA)))
            if fit_sigma:
                _, _, seen, excess = self.noise(model, network)
                ratio = math.sqrt(max(1 + excess.sum() / (seen.sum() + 1e-9), 0.01))
                model = replace(model, sigma=max(model.sigmas[0] * ratio, least_sigma))
            if max(abs(model.omegas[0] / last.omegas[0] - 1), abs(model.sigmas[0] / last.sigmas[0] - 1)) < 1e-4:
                break
        return model

    def fit(self, model: OUModel, fit_omega: bool, fit_sigma: bool) -> tuple[OUModel, Floats]:
        """The ω, σ and network that are each the best given the others, starting from `model`."""
        network = self.best_network(model)
        for _ in range(10):
            model = self.refit(model, network, fit_omega, fit_sigma)
            last, network = network, self.best_network(model)
            if (network == last).all():
                break
        return model, network

    def _residuals(self, model: OUModel, network: Floats) -> tuple[Floats, Floats]:
        """Each step's pull, and its ε if the bound did not stop it."""
        pull = self.before @ (network - np.eye(model.n)) * self.weights
        expected_change = expected_value(0, pull, model.omegas[0])
        return pull, (self.change - expected_change) / model.sigmas[0]
