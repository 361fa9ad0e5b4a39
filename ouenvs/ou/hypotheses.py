"""The hypotheses that an observer weighs.

A posterior over graphs is a product of small factors, so whole graphs are never listed. A factor concerns one
effect and some candidate causes, and its hypotheses are the configurations of their strengths:

- normative (Eq. 6): one factor for each effect, with all other variables as candidates;
- local (Eq. 5): one factor for each link, as if its cause were the only candidate.
"""

import math
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ouenvs import checks
from ouenvs._simd.functions import IMPOSSIBLE
from ouenvs.ou.links import PLAIN_LAGS, PLAIN_SHAPES
from ouenvs.ou.model import OUModel

OBSERVERS = ("normative", "local")
MAX_CONFIGURATIONS = 5_000_000
SMALLER = "use max_parents=2 or 3, or observer='local'"


class Hypotheses:
    """The factors of one observer, and the configurations that they all share.

    Configurations form a tree, listed depth first: each is its parent in the tree plus one more link. The first
    has no links. A link is numbered `(slot * levels + level) * forms + form`, where `slot` counts a factor's causes,
    and `self.no_link` stands for none. Where ω or σ is a list, the tree comes once for each of their `pairs`, and
    the root of the p-th has the link `no_link + p`.

    Attributes:
        effects: (factors,) each factor's effect.
        causes: (factors, slots) its candidate causes.
        depth: (configurations,) how many links each has.
        link: (configurations,) the link that it adds.
        log_prior: The log prior of one configuration at each depth.
    """

    def __init__(self, model: OUModel, observer: str) -> None:
        self.model, self.observer = model, checks.choice("observer", observer, OBSERVERS)
        n, counts = model.n, model.parent_counts()
        self.kinds, self.pairs = len(model.levels) * model.forms.count, len(model.omegas) * len(model.sigmas)
        self.slots = 1 if observer == "local" else n - 1
        effects, causes = np.nonzero(~np.eye(n, dtype=bool))
        self.effects, self.causes = effects[:: self.slots], causes.reshape(-1, self.slots)
        if observer == "local":
            present = counts @ np.arange(len(counts)) / (n - 1)
            counts = np.array([1 - present, present])
        sizes = [math.comb(self.slots, depth) * self.kinds**depth * self.pairs for depth in range(len(counts))]
        if sum(sizes) > MAX_CONFIGURATIONS:
            raise ValueError(
                f"the normative observer of {n} variables would weigh {_magnitude(sum(sizes))} parent configurations "
                f"for each (the limit is {MAX_CONFIGURATIONS:,}), in at least "
                f"{_magnitude(sum(sizes) * max(n, 16) * 8 // 10**8, 10)} GB of memory: {SMALLER}"
            )
        self.log_prior = np.array(
            [math.log(p / s) if p > 0 else IMPOSSIBLE for p, s in zip(counts, sizes, strict=True)]
        )
        self.no_link, self.deepest, self.size = self.slots * self.kinds, len(counts) - 1, sum(sizes)
        checks.integer("(n − 1) × strengths × lags × shapes", self.no_link, 0, 30_000)

    @cached_property
    def _tree(self) -> NDArray[np.int32]:
        kinds = self.kinds
        # below[d]: the (depth, link) rows under a node that may add d more links from the slots seen so far.
        below = [np.empty((0, 2), np.int32)] * (self.deepest + 1)
        for slot in reversed(range(self.slots)):
            for room in range(self.deepest, max(self.deepest - slot - 1, 0), -1):
                deeper = below[room - 1] + np.array([1, 0], np.int32)
                branches = [part for kind in range(kinds) for part in ([(1, slot * kinds + kind)], deeper)]
                below[room] = np.concatenate([*branches, below[room]], dtype=np.int32)
        trees = [part for pair in range(self.pairs) for part in ([(0, self.no_link + pair)], below[-1])]
        return np.concatenate(trees, dtype=np.int32)

    @property
    def depth(self) -> NDArray[np.int32]:
        return self._tree[:, 0]

    @property
    def link(self) -> NDArray[np.int32]:
        return self._tree[:, 1]

    @property
    def pair(self) -> NDArray[np.intp]:
        """(configurations,) the number of each one's pair of ω and σ."""
        return np.arange(self.size) // (self.size // self.pairs)

    @cached_property
    def members(self) -> NDArray[np.int16]:
        """(deepest, configurations) all the links of each configuration, filled up with `no_link`."""
        members = np.full((self.deepest, self.size), self.no_link, np.int16)
        for depth in range(1, self.deepest + 1):
            ancestor = np.maximum.accumulate(np.where(self.depth == depth, np.arange(self.size), 0))
            members[depth - 1] = np.where(self.depth >= depth, self.link[ancestor], self.no_link)
        return members

    def strengths(self, configurations: NDArray[np.intp]) -> NDArray[np.float64]:
        """(..., slots) the strength of each candidate cause in these configurations."""
        if configurations.size > self.size:
            return self.strengths(np.arange(self.size)).take(configurations, 0)
        slot, kind = np.divmod(np.moveaxis(self.members[:, configurations], 0, -1), self.kinds)
        strengths = np.zeros((*configurations.shape, self.slots + 1))
        np.put_along_axis(strengths, slot, np.repeat(self.model.levels, self.model.forms.count)[kind], axis=-1)
        return strengths[..., :-1]

    def networks(self, configurations: NDArray[np.intp]) -> NDArray[np.float64]:
        """(..., n, n) the networks made of (..., factors) configurations."""
        networks = np.zeros((*configurations.shape[:-1], self.model.n, self.model.n))
        networks[..., self.causes, self.effects[:, None]] = self.strengths(configurations)
        return networks

    def configurations(self, network: NDArray[np.float64]) -> NDArray[np.intp] | None:
        """(factors,) the configurations that make up an (n, n) network, or None if it is not among the hypotheses."""
        strengths = network[self.causes, self.effects[:, None]].astype(np.float32)
        levels = np.repeat(self.model.levels, self.model.forms.count).astype(np.float32)
        present = (strengths[..., None] == levels).reshape(len(strengths), -1)
        present = np.pad(present, ((0, 0), (0, 1)))  # `no_link` matches nothing
        shared = sum(present[:, row] for row in self.members)
        match = (shared == self.depth) & (self.depth == (strengths != 0).sum(-1, keepdims=True))
        return match.argmax(-1) if match.any(-1).all() else None

    @cached_property
    def by_strengths(self) -> tuple[Hypotheses, NDArray[np.intp]]:
        """The hypotheses that differ in strengths alone, and (configurations,) the place of each of ours among them."""
        model = self.model
        plain = replace(model, lags=PLAIN_LAGS, shapes=PLAIN_SHAPES, omega=model.omegas[0], sigma=model.sigmas[0])
        space = hypotheses(plain, self.observer)
        links = np.hstack([space.members, self.members // model.forms.count]).T
        _, first, same = np.unique(links, return_index=True, return_inverse=True, axis=0)
        return space, first[same.ravel()[space.size :]]

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return hypotheses, (self.model, self.observer)


@lru_cache(maxsize=8)
def hypotheses(model: OUModel, observer: str) -> Hypotheses:
    """The hypotheses of an observer, built once."""
    return Hypotheses(model, observer)


def _magnitude(count: int, unit: int = 1) -> str:
    """A count in words that stay short, even past what a float holds."""
    return (
        f"{count / unit:,.{0 if count >= 10 * unit else 1}f}" if count < 10**12 else f"10^{len(str(count // unit)) - 1}"
    )
