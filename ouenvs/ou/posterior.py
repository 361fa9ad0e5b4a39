"""A posterior over networks."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouenvs import checks
from ouenvs.ou.hypotheses import Hypotheses
from ouenvs.ou.networks import checked_networks


class Posterior:
    """What an observer believes about a network.

    In a richer world, `links`, `best`, `prob`, `top` and `sample` are about the strengths, summed over all else.

    Attributes:
        strengths: The strengths that a link may have, in rising order.
        omega: The ω that the observer assumed, whether it was given, the default or estimated.
        sigma: Likewise σ.
        log_factors: (factors, configurations) log probabilities, laid out as in `hypotheses`.

    Args:
        hypotheses: The networks that the observer entertains. `infer` and the envs supply both arguments.
        log_weights: (factors, configurations) log probabilities, up to a constant for each factor.
    """

    def __init__(self, hypotheses: Hypotheses, log_weights: NDArray[np.floating]) -> None:
        self.hypotheses, self.strengths = hypotheses, hypotheses.model.strengths
        self.omega, self.sigma = hypotheses.model.omega, hypotheses.model.sigma
        shifted = log_weights.astype(np.float64) - log_weights.max(-1, keepdims=True)
        self.log_factors = shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))
        self._space, self._joint = hypotheses, self.log_factors
        if hypotheses.model.forms.count * hypotheses.pairs > 1:
            self.hypotheses, places = hypotheses.by_strengths
            self.log_factors = np.full((len(self._joint), self.hypotheses.size), -np.inf)
            np.logaddexp.at(self.log_factors.T, places, self._joint.T)

    @cached_property
    def links(self) -> NDArray[np.float64]:
        """(cause, effect, strength) probabilities. The diagonal is all 0."""
        present = self._kinds.sum((-2, -1))
        if 0 in self.strengths:
            absent = (1 - present.sum(-1)) * ~np.eye(len(present), dtype=bool)
            present = np.insert(present, self.strengths.index(0), absent, axis=-1)
        return present.clip(0, 1)

    @property
    def lags(self) -> NDArray[np.float64]:
        """(cause, effect, lag) the probability that a link is there, with each of the model's `lags`."""
        return self._kinds.sum((2, 4))

    @property
    def shapes(self) -> NDArray[np.float64]:
        """(cause, effect, shape) the probability that a link is there, with each of the model's `shapes`."""
        return self._kinds.sum((2, 3))

    @property
    def omegas(self) -> NDArray[np.float64]:
        """(variable, option) the probability of each value in the list `omega`."""
        return self._pairs().sum(2)

    @property
    def sigmas(self) -> NDArray[np.float64]:
        """(variable, option) the probability of each value in the list `sigma`."""
        return self._pairs().sum(1)

    def _pairs(self) -> NDArray[np.float64]:
        """The local observer has several factors for an effect, and gives their mean."""
        model, trees = self._space.model, np.exp(self._joint).reshape(len(self._joint), self._space.pairs, -1)
        return trees.sum(-1).reshape(model.n, -1, len(model.omegas), len(model.sigmas)).mean(1)

    @cached_property
    def _kinds(self) -> NDArray[np.float64]:
        """(cause, effect, level, lag, shape) probabilities."""
        space, model = self._space, self._space.model
        factors, width = len(space.effects), space.no_link + 1
        weights, starts = np.exp(self._joint).ravel(), np.arange(factors)[:, None] * width
        totals = sum(np.bincount((starts + row).ravel(), weights, factors * width) for row in space.members)
        kinds = np.zeros((model.n, model.n, len(model.levels), len(model.lags), len(model.shapes)))
        present = np.reshape(totals, (factors, width))[:, :-1]
        kinds[space.causes, space.effects[:, None]] = present.reshape(factors, space.slots, *kinds.shape[2:])
        return kinds

    @property
    def entropy(self) -> float:
        """The doubt that is left, in bits: about the strengths, and about any lags, shapes, ω and σ."""
        return abs(float((np.exp(self._joint) * self._joint).sum())) / math.log(2)

    @property
    def best(self) -> NDArray[np.float64]:
        """The most probable (n, n) network."""
        return self.hypotheses.networks(self.log_factors.argmax(-1))

    def prob(self, theta: ArrayLike) -> float:
        """How probable one network is.

        Args:
            theta: (n, n) strengths, `theta[j, i]` being j → i.

        Returns:
            Its probability: 0 if the observer does not entertain it.
        """
        space = self.hypotheses
        network = checked_networks("theta", theta, space.model.n)
        if network.ndim != 2:
            raise ValueError(f"theta must be one matrix, but has shape {network.shape}")
        found = space.configurations(network)
        return 0.0 if found is None else math.exp(self.log_factors[range(len(found)), found].sum())

    def top(self, count: int = 5) -> list[tuple[NDArray[np.float64], float]]:
        """The most probable networks.

        Args:
            count: How many to list, if there are so many.

        Returns:
            Pairs of an (n, n) network and its probability, best first.
        """
        count = checks.integer("count", count, 1, 10_000)
        scores, steps = np.zeros(1), []
        for factor in self.log_factors:  # the best products can only extend the best shorter products
            options = np.argsort(-factor, kind="stable")[:count]
            options = options[factor[options] > -1e36]
            # The i-th best start with the j-th best option is beaten by i × j − 1 other pairs.
            start, option = np.nonzero(
                np.arange(1, len(options) + 1) <= count // np.arange(1, len(scores) + 1)[:, None]
            )
            totals = scores[start] + factor[options[option]]
            kept = np.argsort(-totals, kind="stable")[:count]
            scores = totals[kept]
            steps.append((start[kept], options[option[kept]]))
        rank, chosen = np.arange(len(scores)), []
        for start, options in reversed(steps):
            chosen.append(options[rank])
            rank = start[rank]
        networks = self.hypotheses.networks(np.stack(chosen[::-1], -1))
        return list(zip(networks, np.exp(scores).tolist(), strict=True))

    def sample(self, rng: np.random.Generator | int | None = None, size: int | None = None) -> NDArray[np.float64]:
        """Draw networks from the posterior.

        Args:
            rng: A generator or a seed. By default the draws differ each time.
            size: How many to draw. Given, it adds a first axis.

        Returns:
            One (n, n) network, or (size, n, n).
        """
        rng = np.random.default_rng(rng)
        chosen = [rng.choice(len(factor), size, p=np.exp(factor)) for factor in self.log_factors]
        return self.hypotheses.networks(np.stack(chosen, -1))

    def __repr__(self) -> str:
        return f"Posterior({self.hypotheses.observer}, entropy={self.entropy:.3f} bits, best={self.best.tolist()})"
