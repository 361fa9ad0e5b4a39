"""The whole graphs that an observer weighs when a hidden variable couples the effects."""

import itertools
import math
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ouenvs._simd.functions import IMPOSSIBLE
from ouenvs.ou.model import OUModel
from ouenvs.ou.networks import from_links, to_links

MAX_GRAPHS = 50_000_000
SMALLER = "use fewer variables or strengths, or observer='local'"


class Graphs:
    """Every seen network, with every choice of the hidden variable's links.

    The normative observer has one bank of graphs, over all variables. The local one has a bank for each variable,
    over that variable alone. Graph number `network * len(hidden) + choice` has the seen links `links(network)` and
    the hidden links `hidden[choice]`.

    The hidden variable is as likely to go up as down, so turning the sign of all its links changes nothing that can
    be seen. Where the strengths allow both, the two are one choice: that whose first link present is positive.

    Attributes:
        banks: How many banks there are.
        width: The variables in each.
        network_count: The seen networks in each.
        hidden: (choices, width) the strengths of the hidden links.
        mirrored: (choices,) whether a choice stands for its mirror too.
        size: The graphs in each bank.
    """

    pairs = 1  # one ω and one σ

    def __init__(self, model: OUModel, observer: str) -> None:
        self.model, self.observer, strengths = model, observer, model.strengths
        self.banks, self.width = (model.n, 1) if observer == "local" else (1, model.n)
        self.link_count = self.width * (self.width - 1)
        self.network_count = len(strengths) ** self.link_count
        mirrors = (sum(-each in strengths for each in strengths) ** self.width - (0 in strengths)) // 2
        self.size = self.network_count * (len(strengths) ** self.width - mirrors)
        if self.size > MAX_GRAPHS:
            raise ValueError(
                f"the normative observer of {model.n} variables and a hidden one would weigh about "
                f"10^{math.log10(self.size):.0f} whole graphs (the limit is {MAX_GRAPHS:,}): {SMALLER}"
            )
        every = np.array(list(itertools.product(strengths, repeat=self.width)))
        has_mirror = np.asarray(np.isin(-every, strengths).all(1) & every.any(1))
        kept = ~has_mirror | (every[np.arange(len(every)), (every != 0).argmax(1)] > 0)
        self.hidden, self.mirrored = every[kept], has_mirror[kept]

    def links(self, networks: NDArray[np.intp]) -> NDArray[np.float64]:
        """(..., links) the strengths in these networks, whose numbers have a digit for each link of `to_links`."""
        return np.take(self.model.strengths, networks[..., None] // self._digits % len(self.model.strengths))

    def networks(self, configurations: NDArray[np.intp]) -> NDArray[np.float64]:
        """(..., n, n) the networks with these (..., 1) numbers, as in `Hypotheses`."""
        return from_links(self.links(configurations[..., 0]))

    def configurations(self, network: NDArray[np.float64]) -> NDArray[np.intp] | None:
        """(1,) the number of an (n, n) network, or None if it is not among these."""
        match = to_links(network).astype(np.float32)[:, None] == np.array(self.model.strengths, np.float32)
        return match.argmax(1)[None] @ self._digits if match.any(1).all() else None

    def log_priors(self, link_prob: float | None) -> NDArray[np.float64]:
        """The log prior of a graph with 0, 1, 2, ... links, seen or hidden, before its mirror is counted."""
        chance, present = replace(self.model, link_prob=link_prob).link_chance, np.arange(self.width**2 + 1)
        priors = (chance / len(self.model.levels)) ** present * (1 - chance) ** present[::-1]
        return np.log(priors, out=np.full(len(priors), IMPOSSIBLE), where=priors > 0)

    def prior(self, link_prob: float | None) -> NDArray[np.float64]:
        """(size,) the log prior of each graph."""
        present = self.links_present[:, None] + np.count_nonzero(self.hidden, axis=1)
        return (self.log_priors(link_prob)[present] + math.log(2) * self.mirrored).ravel()

    @cached_property
    def links_present(self) -> NDArray[np.intp]:
        """(networks,) how many links each has."""
        return np.count_nonzero(self.links(np.arange(self.network_count)), axis=1)

    @property
    def _digits(self) -> NDArray[np.intp]:
        return len(self.model.strengths) ** np.arange(self.link_count)[::-1]

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return whole_graphs, (self.model, self.observer)


@lru_cache(maxsize=8)
def whole_graphs(model: OUModel, observer: str) -> Graphs:
    """The graphs of an observer, built once."""
    return Graphs(model, observer)
