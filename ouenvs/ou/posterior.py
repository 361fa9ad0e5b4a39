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

    @cached_property
    def links(self) -> NDArray[np.float64]:
        """(cause, effect, strength) probabilities. The diagonal is all 0."""
        space, model = self.hypotheses, self.hypotheses.model
        factors, width = len(space.effects), space.no_link + 1
        weights, starts = np.exp(self.log_factors).ravel(), np.arange(factors)[:, None] * width
        totals = sum(np.bincount((starts + row).ravel(), weights, factors * width) for row in space.members)
        present = np.reshape(totals, (factors, width))[:, :-1].reshape(factors, space.slots, -1)
        if 0 in self.strengths:
            present = np.insert(present, self.strengths.index(0), 1 - present.sum(-1), axis=-1)
        links = np.zeros((model.n, model.n, len(self.strengths)))
        links[space.causes, space.effects[:, None]] = present.clip(0, 1)
        return links

    @property
    def entropy(self) -> float:
        """The doubt that is left about the network, in bits."""
        return abs(float((np.exp(self.log_factors) * self.log_factors).sum())) / math.log(2)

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
