"""A posterior over networks with a hidden variable."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ouenvs.ou.hidden.graphs import Graphs
from ouenvs.ou.networks import from_links
from ouenvs.ou.posterior import Posterior


class HiddenPosterior(Posterior):
    """What an observer believes about a network and the links of a hidden variable.

    `links`, `best`, `prob`, `top` and `sample` are about the seen links, summed over the hidden ones. The hidden
    variable's sign cannot be known, so it is taken to be that which makes its first link positive, wherever the
    strengths allow both. The local observer judges each of its links alone, and so takes each as positive.

    Args:
        graphs: The graphs that the observer entertains. `infer` and the envs supply all arguments.
        log_weights: (banks, graphs) log probabilities, up to a constant for each bank.
        seen: The local observer's posterior over the seen links.
    """

    def __init__(self, graphs: Graphs, log_weights: NDArray[np.floating], seen: Posterior | None = None) -> None:
        logs = log_weights.astype(np.float64).reshape(graphs.banks, graphs.network_count, -1)
        logs -= logs.max((1, 2), keepdims=True)
        logs -= np.log(np.exp(logs).sum((1, 2), keepdims=True))
        weights = np.exp(logs)
        self._graphs, self._choices, self._seen = graphs, weights.sum(1), seen
        self._bank_entropy = abs(float(np.vdot(weights, logs))) / math.log(2)
        if seen is None:
            super().__init__(graphs, np.logaddexp.reduce(logs, -1))  # type: ignore[arg-type]
        else:
            super().__init__(seen.hypotheses, seen.log_factors)

    @property
    def hidden_links(self) -> NDArray[np.float64]:
        """(variable, strength) the probability that the hidden variable pulls on a variable with each strength."""
        has_strength = self._graphs.hidden[..., None] == self.strengths
        return np.tensordot(self._choices, has_strength, 1).reshape(-1, len(self.strengths)).clip(0, 1)

    @property
    def best_hidden_links(self) -> NDArray[np.float64]:
        """(n,) the most probable strengths of the hidden links together, summed over the seen networks."""
        return self._graphs.hidden[self._choices.argmax(-1)].ravel()

    @property
    def entropy(self) -> float:
        """The doubt that is left, in bits, about the seen and the hidden links: what a live observer reports."""
        return self._bank_entropy + (0 if self._seen is None else self.seen_entropy)

    @property
    def seen_entropy(self) -> float:
        """The doubt that is left, in bits, about the seen links alone."""
        return super().entropy

    def _pairs(self) -> NDArray[np.float64]:
        return np.ones((self._graphs.model.n, 1, 1))

    @cached_property
    def _kinds(self) -> NDArray[np.float64]:
        if self._seen is not None:
            return self._seen._kinds
        links, weights = self._graphs.links(np.arange(self._graphs.network_count)), np.exp(self.log_factors[0])
        by_level = [from_links(weights @ (links == level)) for level in self._graphs.model.levels]
        return np.stack(by_level, -1)[..., None, None]
