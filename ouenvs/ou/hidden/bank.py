"""A bank of Kalman filters, one for each whole graph, and Bayes' rule over it.

Here a vector holds 16 seen networks of one episode, not one network of 16 episodes. So a single env fills its vectors,
and only an episode that is on the bound pays for it. A bank's rows go by block of 16 networks, then by choice of the
hidden links.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ouenvs._simd.compiler import inline
from ouenvs._simd.functions import IMPOSSIBLE
from ouenvs._simd.memory import Numbers, Rows, as_rows
from ouenvs._simd.state import Baked, Field, Lanes, Scratch, Table, tile_count
from ouenvs._simd.vectors import WIDTH, Vec, lane_max
from ouenvs.ou.dynamics import expected_value
from ouenvs.ou.hidden.graphs import Graphs
from ouenvs.ou.hidden.kalman import precise_log, predict, see, see_beyond
from ouenvs.ou.series_likelihood import ROUNDING


@inline
def step_bank(b: Any, bank: int, before: Numbers, after: Numbers, omega: float, sigma: float, bound: float) -> float:
    """Add a step's log likelihoods, which `b.added` keeps, to a bank's log weights. Returns the largest of those.

    `after` is NaN for a variable whose step is no evidence. A density's factor of 1 / √(2π σ²) is left out.
    """
    choices, spread, peak = b.choice_count, b.spread, b.nothing[0] + IMPOSSIBLE
    for block in range(b.network_blocks):
        first = (bank * b.network_blocks + block) * choices
        mean, variance, log_weights = b.means + first, b.variances + first, b.graph_weights + first
        added, links = b.added + block * choices, as_rows(b.seen_links) + block * b.link_count
        for k in range(choices):
            added[k], spread[k] = 0, 1
        for effect in range(b.width):
            if abs(after[effect]) < bound * (1 - ROUNDING):
                residual = _residual(b, links, effect, before, after, omega, sigma)
                for k in range(choices):
                    link = omega * b.hidden_links[k * b.width + effect]
                    mean[k], variance[k], exponent, widening = see(mean[k], variance[k], link, residual)
                    added[k] += exponent
                    spread[k] *= widening
        for effect in range(b.width):  # these come last, so that what is exact is in before any moments are matched
            if abs(after[effect]) >= bound * (1 - ROUNDING):
                residual = _residual(b, links, effect, before, after, omega, sigma)
                side = math.copysign(1.0, after[effect])
                unlinked = see_beyond(b.nothing[0], b.nothing[0], 0.0, residual, side)[2]
                for k in range(choices):
                    link, log_mass = omega * b.hidden_links[k * b.width + effect], unlinked
                    if link != 0:
                        mean[k], variance[k], log_mass = see_beyond(mean[k], variance[k], link, residual, side)
                    added[k] += log_mass
        for k in range(choices):
            mean[k], variance[k] = predict(mean[k], variance[k], expected_value(1.0, 0.0, omega), bound / sigma)
        for k in range(choices):
            added[k] -= 0.5 * precise_log(spread[k])
            log_weights[k] += added[k]
            peak = max(peak, log_weights[k])
    return lane_max(peak)


@inline
def _residual(b: Any, links: Rows, effect: int, before: Numbers, after: Numbers, omega: float, sigma: float) -> Vec:
    """What a block's seen networks leave unexplained of one effect's step, in units of σ."""
    residual = b.nothing[0] + (after[effect] - expected_value(before[effect], 0.0, omega)) * (1 / sigma)
    for cause in range(b.width):
        if cause != effect:
            residual -= links[cause * (b.width - 1) + effect - (effect > cause)] * (omega / sigma * before[cause])
    return residual


class Banks:
    """The filters of some episodes. All zeros are filters at the start, when the hidden variable is known to be 0.

    Attributes:
        rows: The rows in one bank.
        log_weights: The log weight of each graph.
        means: The mean of the hidden variable under each graph, in units of σ.
        variances: Likewise its variance.
    """

    def __init__(self, graphs: Graphs, episodes: int, dtype: DTypeLike) -> None:
        self.graphs, self._dtype, self._blocks = graphs, dtype, tile_count(graphs.network_count)
        self.rows = self._blocks * len(graphs.hidden)
        shape = WIDTH, episodes * graphs.banks * self.rows  # as one tile, which all of a kernel's tiles see whole
        self.log_weights, self.means, self.variances = (Lanes(*shape, dtype) for _ in range(3))

    def fields(self) -> dict[str, Field]:
        """What `step_bank` needs."""
        graphs, choices = self.graphs, len(self.graphs.hidden)
        links = graphs.links(np.arange(self._blocks * WIDTH).reshape(-1, WIDTH))  # the last block wraps around
        return {
            "width": Baked(graphs.width),
            "link_count": Baked(graphs.link_count),
            "network_blocks": self._blocks,
            "choice_count": choices,
            "seen_links": Table(links.swapaxes(1, 2), self._dtype),
            "hidden_links": Table(graphs.hidden, self._dtype),
            "graph_weights": self.log_weights,
            "means": self.means,
            "variances": self.variances,
            "added": Scratch(self.rows, self._dtype),
            "spread": Scratch(choices, self._dtype),
            "nothing": Scratch(1, self._dtype),
        }

    def read(self, stored: Lanes, episodes: NDArray[np.intp] | slice = slice(None)) -> NDArray[Any]:
        """(episodes, banks, graphs) a copy of `log_weights`, `means` or `variances`."""
        split = self._split(stored)[episodes].copy()
        return split.reshape(*split.shape[:2], self.rows * WIDTH)[..., : self.graphs.size]

    def write(self, stored: Lanes, values: NDArray[Any], padding: float = 0.0) -> None:
        """The inverse of `read`, for all episodes. `padding` fills up the last block."""
        split = self._split(stored)
        whole = np.full((*split.shape[:2], self.rows * WIDTH), padding, self._dtype)
        whole[..., : self.graphs.size] = values
        split[...] = whole.reshape(split.shape)

    def _split(self, stored: Lanes) -> NDArray[Any]:
        return stored.data.reshape(-1, self.graphs.banks, self._blocks, len(self.graphs.hidden), WIDTH).swapaxes(3, 4)
