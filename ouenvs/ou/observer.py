"""The base of the observers of an OU network, ours and users' own."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from types import SimpleNamespace
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ouenvs import checks
from ouenvs.core.observer import Observer
from ouenvs.core.settings import Array, Mask, compact, for_each_lane
from ouenvs.ou.dynamics import expected_value
from ouenvs.ou.hypotheses import SMALLER, Hypotheses, hypotheses
from ouenvs.ou.model import OUModel
from ouenvs.ou.networks import to_links
from ouenvs.ou.posterior import Posterior
from ouenvs.ou.tasks.settings import SliderSettings


class SliderObserver(Observer):
    """An observer of the sliders, to subclass. As it stands it is the normative observer, written in NumPy.

    A factor is a variable, and its options are the configurations of its causes' strengths. Change `learn` for another
    rule of learning, or `expected` for other dynamics. The evidence is `values` and `held`, each (lanes, n). The
    belief is the probability of each strength of each link, in the order of `to_links`.

    Attributes:
        judges: "normative", or "local" for a factor for each link, whose cause is taken as the effect's only one.

    Args:
        task: What it watches.
        settings: Its own arguments.
        lanes: Given, it follows this many episodes that are fed to `update`, and not the task's own.
        offset: The column of an observation at which its belief starts.
    """

    judges: ClassVar[str] = "normative"
    model: SliderSettings
    _bytes_per_option = 100

    @cached_property
    def hypotheses(self) -> Hypotheses:
        """Each factor's effect and candidate causes, and the configurations."""
        space = hypotheses(self.model.model, "local" if self.settings.observer == "local" else self.judges)
        checks.fits_in_memory(
            f"{self.lanes:,} {space.observer} observers of {self.model.n} variables",
            (self.lanes * len(space.effects) + 80) * (space.size + 1) * self._bytes_per_option
            + self.lanes * self.model.n**2 * len(self.model.strengths) * 12,
            "use fewer environments" + f", or {SMALLER}" * (space.observer == "normative"),
        )
        return space

    def prior(self) -> Array:
        by_depth, space = self._log_priors(), self.hypotheses
        return np.broadcast_to(by_depth[:, None, space.depth], (self.lanes, len(space.effects), space.size))

    def learn(self, log_weights: Array, before: Mapping[str, Array], now: Mapping[str, Array]) -> Array:
        return log_weights + self.log_likelihood(before, now)

    def expected(self, value: Array, pull: Array) -> Array:
        """Where an effect goes in a step, under each option.

        Args:
            value: (lanes, factors, 1) the effect before the step.
            pull: (lanes, factors, options) the sum of its causes, each times its strength.

        Returns:
            (lanes, factors, options) the mean of its next value.
        """
        return expected_value(value, pull, self.current.omega[:, None, None])

    def log_likelihood(self, before: Mapping[str, Array], now: Mapping[str, Array]) -> Array:
        """How well each option explains a step: Gaussian around `expected`, or that Gaussian's mass beyond the bound.

        Args:
            before: The evidence before the step.
            now: The evidence after it.

        Returns:
            (lanes, factors, options) log likelihoods, up to a constant for each factor; 0 where the effect was held.
        """
        from scipy.special import log_ndtr

        effects = self.hypotheses.effects
        after, free = now["values"].T[effects].T, np.logical_not(now["held"].T[effects].T)  # lanes stay fastest
        pull = (self._strengths @ before["values"].T[self.hypotheses.causes]).transpose(2, 0, 1)
        mean = self.expected(before["values"].T[effects].T[..., None], pull)
        z = (after[..., None] - mean) / self.current.sigma[:, None, None]
        logs = z * z * (-0.5 * free[..., None])
        censored = free & (np.abs(after) >= self.current.bound.astype(np.float32)[:, None])
        logs[censored] = log_ndtr(-np.sign(after[censored, None]) * z[censored])
        return logs

    def belief(self, probabilities: Array) -> Array:
        space, strengths = self.hypotheses, np.array(self.model.strengths)
        has_strength = (self._strengths[..., None] == strengths).reshape(space.size, -1)
        by_factor = has_strength.T.astype(float) @ probabilities.transpose(1, 2, 0)
        order = np.argsort(space.causes * self.model.n + space.effects[:, None], None)
        return by_factor.reshape(-1, len(strengths), len(probabilities))[order].reshape(-1, len(probabilities)).T

    def true_options(self, truth: Array) -> Array:
        strengths = truth[:, self.hypotheses.causes, self.hypotheses.effects[:, None]]
        return np.abs(strengths[:, :, None] - self._strengths).sum(-1).argmin(-1)

    def posterior(self, lane: int = 0) -> Posterior:
        return Posterior(self.hypotheses, self._log_weights_of(np.array([lane]))[0])

    def correct(self, lanes: NDArray[np.intp]) -> Mask:
        n, strengths = self.model.n, self.model.strengths
        truth = to_links(self.shared.truth.take(lanes).reshape(-1, n, n))
        nearest = np.take(strengths, np.abs(truth[..., None] - strengths).argmin(-1))
        return to_links(self.hypotheses.networks(self._log_weights_of(lanes).argmax(-1))) == nearest

    @cached_property
    def _strengths(self) -> NDArray[np.float64]:
        """(options, candidate causes)."""
        return self.hypotheses.strengths(np.arange(self.hypotheses.size))

    def _log_weights_of(self, lanes: NDArray[np.intp]) -> Array:
        return self.log_weights[lanes]

    def _log_priors(self) -> Array:
        """(lanes or 1, depths) the log prior of a configuration with so many links."""
        space = self.hypotheses
        return for_each_lane(compact(self.current).link_prob, partial(_log_prior, space.model, space.observer))

    def _check(self, current: SimpleNamespace) -> None:
        current = compact(current)
        least = 1e-6 * current.bound * (1 + current.omega * max(map(abs, self.model.strengths)))
        sigma, least = np.broadcast_arrays(current.sigma, least)
        if (lost := sigma < least).any():
            raise ValueError(
                f"sigma={sigma[lost][0]:g} is lost in the rounding of float32 values, and the observer would "
                f"be sure and wrong: raise it above {least[lost][0]:.2g}, or lower bound"
            )
        if (listed := self.model.listed) is not None:
            self.model._check_possible(listed, current.link_prob)


@lru_cache(maxsize=2**14)
def _log_prior(model: OUModel, observer: str, link_prob: float | None) -> NDArray[np.float64]:
    return Hypotheses(replace(model, link_prob=link_prob), observer).log_prior
