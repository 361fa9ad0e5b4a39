"""A network that shares its weights among a graph's variables, its links and the moves on them, and so fits any size.

It is written once, for NumPy and for torch.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

Tensor = Any  # of NumPy or of torch


@dataclass(frozen=True)
class GraphLayout:
    """What a flat row of features holds: those of the whole, then of each variable, link and move.

    Attributes:
        n: The number of variables. There are n × n links, by effect and then cause; those on the diagonal are 0.
        owners: The variable that each move acts on, or −1 for none.
        widths: How many features the whole has, and each variable, link and move.
    """

    n: int
    owners: tuple[int, ...]
    widths: tuple[int, int, int, int]

    @property
    def size(self) -> int:
        """The length of a row."""
        return sum(map(math.prod, self._shapes))

    @property
    def _shapes(self) -> list[tuple[int, ...]]:
        counts = (), (self.n,), (self.n, self.n), (len(self.owners),)
        return [(*count, width) for count, width in zip(counts, self.widths, strict=True)]

    def split(self, rows: Tensor) -> list[Tensor]:
        """(lanes, width), (lanes, n, width), (lanes, n, n, width) and (lanes, moves, width) features."""
        shapes = self._shapes
        edges = pairwise(accumulate(map(math.prod, shapes), initial=0))
        return [rows[:, start:stop].reshape(-1, *shape) for (start, stop), shape in zip(edges, shapes, strict=True)]

    def layer_sizes(self, width: int) -> list[tuple[int, int]]:
        """The inputs and outputs of each layer of `move_states`, and then of the one that gives a move's logit."""
        whole, variable, link, move = self.widths
        half, quarter = -(-width // 2), -(-width // 4)
        return [
            (link, quarter),
            (variable + 2 * quarter, half),
            (half, width),
            (move, width),
            (whole + half + width, width),
            (width, half),
            (width, half),
            (half, 1),
        ]


def move_states(
    layout: GraphLayout, parts: Sequence[Tensor], layers: Sequence[Callable[[Tensor], Tensor]], xp: Any, relu: Any
) -> tuple[Tensor, Tensor]:
    """The last hidden layer of each move, (lanes, moves, units), and that of the whole, (lanes, units).

    Links inform their two variables, and a variable its moves. All are pooled into the whole, which informs each move.
    Pooling takes the maximum, which does not grow or thin out with the size of the graph. `xp` is numpy or torch.
    """
    whole, variables, links, moves = parts
    of_link, of_variable, to_moves, of_move, of_whole, from_whole, from_move = layers
    links = of_link(links)
    variables = relu(of_variable(xp.concatenate([variables, relu(xp.amax(links, 2)), relu(xp.amax(links, 1))], -1)))
    owned = xp.asarray([[float(owner == i) for i in range(layout.n)] for owner in layout.owners], dtype=xp.float32)
    moves = relu(of_move(moves) + to_moves(owned @ variables))
    whole = relu(of_whole(xp.concatenate([whole, xp.amax(variables, 1), xp.amax(moves, 1)], -1)))
    return relu(from_move(moves) + from_whole(whole)[:, None]), whole
