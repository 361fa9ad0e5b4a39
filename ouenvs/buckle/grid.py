"""The worlds that an observer of a stream weighs.

There are three structures with equal priors: the observed cause does nothing, generates the effect, or prevents
it. The sizes of both strengths are uniform from 0 to 1, and are integrated out on a Gauss–Legendre grid.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ouenvs._simd.compiler import inline
from ouenvs.buckle.streams import CELL_CAUSE, CELL_EFFECT, cell_of
from ouenvs.buckle.world import effect_probability

STRUCTURES = ("none", "generative", "preventive")
# Trials are counted by what was seen of the hidden cause (nothing, absent, present) and by cell.
KINDS = 12
_LOG_ZERO = -1e4


class Worlds(NamedTuple):
    """Nodes of one structure, with their log prior within it."""

    q_observed: NDArray[np.float64]
    q_hidden: NDArray[np.float64]
    log_prior: NDArray[np.float64]


@inline
def kind_of(cause: Any, effect: Any, hidden: Any) -> Any:
    """The kind of each trial. `hidden` is −1 where it was not seen."""
    return 4 * (hidden + 1) + cell_of(cause, effect)


def node_count(trials: int) -> int:
    """Nodes on an axis.

    K nodes are exact up to 2K − 1 trials. In longer streams the posterior's width shrinks only as 1 / √trials,
    and nodes one standard deviation apart leave an error below 1e-8.
    """
    return min(trials // 2 + 2, math.ceil(math.pi * math.sqrt(trials)) + 4)


@lru_cache(maxsize=32)
def _axis(count: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    if count > 200:  # NumPy's rule takes cubic time; SciPy's takes long to import
        from scipy.special import roots_legendre as rule
    else:
        from numpy.polynomial.legendre import leggauss as rule
    nodes, weights = rule(count)
    return (nodes + 1) / 2, np.log(weights / 2)


def worlds(structure: str, trials: int, observer: str, most: float = math.inf) -> Iterator[Worlds]:
    """The grid of one structure, in parts of about `most` nodes at the most."""
    size, log_size = _axis(node_count(trials))
    # The local observer learns nothing about the hidden cause, and keeps its strength at the prior's mean.
    hidden, log_hidden = (size, log_size) if observer == "normative" else (np.array([0.5]), np.zeros(1))
    if structure == "none":
        size, log_size = np.zeros(1), np.zeros(1)
    observed = -size if structure == "preventive" else size
    for part in np.array_split(np.arange(len(size)), 1 + int(len(size) * len(hidden) / most)):
        log_prior = (log_size[part, None] + log_hidden).ravel()
        yield Worlds(np.repeat(observed[part], len(hidden)), np.tile(hidden, len(part)), log_prior)


def log_chances(nodes: Worlds, kinds: NDArray[np.intp], hidden_rate: float, observer: str) -> NDArray[np.float64]:
    """(kinds, nodes) log probabilities of the effect's outcome in each kind of trial."""
    seen, cell = np.divmod(kinds[:, None], 4)
    hidden = np.where((seen > 0) & (observer == "normative"), seen - 1, hidden_rate)
    effect = effect_probability(nodes.q_observed, nodes.q_hidden, CELL_CAUSE[cell], hidden)
    with np.errstate(divide="ignore"):
        return np.log(np.where(CELL_EFFECT[cell], effect, 1 - effect)).clip(_LOG_ZERO)
