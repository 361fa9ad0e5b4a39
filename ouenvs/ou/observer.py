"""The base of the observers of an OU network, ours and users' own."""

from collections.abc import Mapping
from dataclasses import fields, replace
from functools import cached_property, lru_cache, partial
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ouenvs import checks
from ouenvs.core.observer import Observer
from ouenvs.core.settings import Array, Mask, compact, for_each_lane
from ouenvs.core.task import slices
from ouenvs.ou.dynamics import expected_value, options_of
from ouenvs.ou.hypotheses import SMALLER, Hypotheses, hypotheses
from ouenvs.ou.model import OUModel, check_rounding
from ouenvs.ou.networks import to_links
from ouenvs.ou.posterior import Posterior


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
    model: OUModel
    _bytes_per_option = 100
    _kept_prior_of: SimpleNamespace | None = None

    @cached_property
    def hypotheses(self) -> Hypotheses:
        """Each factor's effect and candidate causes, and the configurations."""
        space = hypotheses(self.model, "local" if self.settings.name in ("local", "focused") else self.judges)
        checks.fits_in_memory(
            f"{self.lanes:,} {space.observer} observers of {self.model.n} variables",
            (self.lanes * len(space.effects) + 80) * (space.size + 1) * self._bytes_per_option
            + self.lanes * self.model.n**2 * len(self.model.strengths) * 12,
            "use fewer environments" + f", or {SMALLER}" * (space.observer == "normative"),
        )
        return space

    def prior(self) -> Array:
        if self._kept_prior_of is not self.current:
            by_depth, space = self._log_priors(), self.hypotheses
            prior = np.broadcast_to(by_depth[:, None, space.depth], (self.lanes, len(space.effects), space.size))
            if type(self)._kernel is not Observer._kernel:
                return prior
            # `learn` may ask in every step, and NumPy is far quicker where all its arrays have one layout.
            self._kept_prior, self._kept_prior_of = prior.copy("F"), self.current
        return np.broadcast_to(self._kept_prior, self._kept_prior.shape)  # which is read-only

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
        effects = self.hypotheses.effects
        after, free = now["values"].T[effects].T, np.logical_not(now["held"].T[effects].T)  # lanes stay fastest
        pull = (self._strengths @ before["values"].T[self.hypotheses.causes]).transpose(2, 0, 1)
        mean = self.expected(before["values"].T[effects].T[..., None], pull)
        z = (after[..., None] - mean) / self.current.sigma[:, None, None]
        logs = z * z * (-0.5 * free[..., None])
        censored = free & (np.abs(after) >= self.current.bound.astype(np.float32)[:, None])
        if censored.any():
            from scipy.special import log_ndtr

            logs[censored] = log_ndtr(-np.sign(after[censored, None]) * z[censored])
        return logs

    def belief(self, probabilities: Array) -> Array:
        has_strength, order = self._marginals
        by_factor = has_strength @ probabilities.transpose(1, 2, 0)
        return by_factor.reshape(len(order), -1, len(probabilities))[order].reshape(-1, len(probabilities)).T

    def true_options(self, truth: Array) -> Array:
        strengths = truth[:, self.hypotheses.causes, self.hypotheses.effects[:, None]]
        return np.abs(strengths[:, :, None] - self._strengths).sum(-1).argmin(-1)

    def posterior(self, lane: int = 0) -> Posterior:
        return Posterior(self.hypotheses, self._log_weights_of(np.array([lane]))[0])

    def correct(self, lanes: NDArray[np.intp]) -> Mask:
        n, strengths = self.model.n, self.model.strengths
        truth = to_links(self.shared.truth.take(lanes)[:, : n * n].reshape(-1, n, n))
        nearest = np.take(strengths, np.abs(truth[..., None] - strengths).argmin(-1))
        return to_links(self.hypotheses.networks(self._log_weights_of(lanes).argmax(-1))) == nearest

    @property
    def belief_parts(self) -> dict[str, slice]:
        """The slice of the belief that each part takes. See `belief_sizes`."""
        return slices({name: size for name, size in belief_sizes(self.model).items() if size})

    @cached_property
    def _strengths(self) -> NDArray[np.float64]:
        """(options, candidate causes)."""
        return self.hypotheses.strengths(np.arange(self.hypotheses.size))

    @cached_property
    def _marginals(self) -> tuple[Array, NDArray[np.intp]]:
        """(candidate causes × strengths, options) 1 where an option has that strength; and the order of the links."""
        space = self.hypotheses
        has_strength = (self._strengths[..., None] == self.model.strengths).reshape(space.size, -1)
        return has_strength.T.astype(float), np.argsort(space.causes * self.model.n + space.effects[:, None], None)

    def _log_weights_of(self, lanes: NDArray[np.intp]) -> Array:
        return self.log_weights[lanes]

    def _recent_values(self) -> Array:
        """(lanes, longest lag × n) the last values that it has seen, the newest first."""
        assert self.numpy_learning is not None
        return self.numpy_learning.before.get("values", np.zeros((self.lanes, self.model.n)))

    def _log_priors(self) -> Array:
        """(lanes or 1, depths) the log prior of a configuration with so many links."""
        space = self.hypotheses
        return for_each_lane(compact(self.current).link_prob, partial(_log_prior, space.model, space.observer))

    @property
    def _trusts_prior(self) -> bool:
        return self.settings.gain == "truth" or not {"strengths", "link_prob", "max_parents"} & set(
            self.settings.assumed or ()
        )

    def _check_values(self) -> None:
        """Only a named observer has any, and they were checked when its class was chosen."""

    def _assume(self, made: Any, assumed: Mapping[str, Any]) -> OUModel:
        checks.known(
            "argument to assume", assumed, [field.name for field in fields(OUModel) if field.name not in ("n", "bound")]
        )
        world, model = made.model, OUModel.from_arguments(vars(made) | dict(assumed))
        if self.settings.gain == "truth" and assumed:
            differ = [
                name
                for name in {*world.features, *model.features} - {"switch_prob"}
                if getattr(world, name) != getattr(model, name)
            ]
            narrower = (
                not set(world.strengths) <= set(model.strengths)
                or (model.parent_counts() > 0).sum() < (world.parent_counts() > 0).sum()
            )
            if differ or narrower:
                raise ValueError(
                    f"gain='truth' needs an observer that holds the truth possible: assume the world's own "
                    f"{min(differ, default='strengths, link_prob and max_parents')}, or use another gain"
                )
        if model.features and type(self)._kernel is Observer._kernel:
            raise ValueError(
                f"{type(self).__name__} knows only the paper's world, and this one has {model.features[0]}: "
                f"say what it is to believe instead with assumed=, or subclass Observer"
            )
        return model

    def _check(self, current: SimpleNamespace) -> None:
        current = compact(current)
        omega, sigma = (options_of(self.model, current, name) for name in ("omega", "sigma"))
        check_rounding(sigma.min(1), omega.max(1), self.model.strengths, current.bound, np.float32, "lower bound")
        if (listed := self._task.lane_settings.made.listed) is not None and self._trusts_prior:
            self.model._check_possible(listed, current.link_prob)


def belief_sizes(model: OUModel) -> dict[str, int]:
    """The length of each part of a belief, in order; 0 for one that this model does not have.

    `links` is (links, strengths), with links in the order of `to_links`. `lags` and `shapes` are (links, options), the
    probability that the link is there with that option. `omegas` and `sigmas` are (n, options), and `hidden_links` is
    (n, strengths).
    """
    n, links, strengths = model.n, model.n * (model.n - 1), len(model.strengths)
    owners = {"lags": links, "shapes": links, "omegas": n, "sigmas": n}
    options = {name: len(getattr(model, name)) for name in owners}
    varied = {name: count * options[name] * (options[name] > 1) for name, count in owners.items()}
    return {"links": links * strengths, **varied, "hidden_links": model.hidden * n * strengths}


@lru_cache(maxsize=2**14)
def _log_prior(model: OUModel, observer: str, link_prob: float | None) -> NDArray[np.float64]:
    return Hypotheses(replace(model, link_prob=link_prob), observer).log_prior
