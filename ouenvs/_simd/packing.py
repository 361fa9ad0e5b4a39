"""Filling a vector when there are few lanes.

A posterior is a product of factors, all updated alike. With 16 lanes or more, a vector holds one factor of a whole
tile. With fewer, it holds a block of several factors side by side, so that a single large network still fills it.
The update itself never knows which: it reads and writes `packed` rows, and `in_block` finds one factor among them.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouenvs._simd.compiler import inline
from ouenvs._simd.memory import Rows, from_lane
from ouenvs._simd.state import Field, Lanes, Scratch
from ouenvs._simd.vectors import WIDTH


def packed(rows: int) -> Scratch:
    """Rows that hold a block. Its factors are written in rising order, each running over into a spare row."""
    return Scratch(rows, spacing=2)


@inline
def in_block(fields: Any, rows: Rows, place: int) -> Rows:
    """Packed rows, as seen by the factor at one place in their block."""
    return from_lane(rows, place * fields.columns)


class Packing:
    """How the factors of a batch lie in vectors.

    Attributes:
        columns: The places in a vector that one factor takes.
        abreast: The factors in a block.
        blocks: How many blocks hold all factors.
    """

    def __init__(self, lanes: int, factors: int) -> None:
        self.lanes, self.factors = lanes, factors
        self.columns = min(1 << (lanes - 1).bit_length(), WIDTH)
        self.abreast = WIDTH // self.columns
        self.blocks = -(-factors // self.abreast)

    def fields(self) -> dict[str, Field]:
        """The attributes, for a kernel."""
        return {name: getattr(self, name) for name in ("factors", "columns", "abreast", "blocks")}

    def constants(self, values: ArrayLike) -> Lanes:
        """(lanes, ...) values as rows in which each factor of a block has its own lane's."""
        if self.abreast > 1:
            values = np.take(values, np.arange(WIDTH) % self.columns, 0, mode="clip")
        return Lanes.holding(values)

    def read(self, stored: Lanes) -> NDArray[np.float32]:
        """(lanes, factors, size) numbers, from rows that hold `size` for each block. Lanes vary fastest in memory."""
        split = self._split(stored)
        whole = split.transpose(1, 3, 2, 0, 4).copy().reshape(-1, split.shape[2], len(split) * self.columns)
        return whole[: self.factors, :, : self.lanes].transpose(2, 0, 1)

    def take(self, stored: Lanes, lanes: NDArray[np.intp]) -> NDArray[np.float32]:
        """`read`, for some lanes."""
        taken = self._split(stored)[lanes // WIDTH, :, :, :, lanes % WIDTH].swapaxes(2, 3)
        return taken.reshape(len(lanes), -1, taken.shape[-1])[:, : self.factors]

    def write(self, stored: Lanes, values: NDArray[np.floating]) -> None:
        """The inverse of `read`."""
        tiles, blocks, size, abreast, columns = (split := self._split(stored)).shape
        whole, shape = values.transpose(1, 2, 0), (blocks * abreast, size, tiles * columns)
        if whole.shape != shape:
            whole = np.zeros(shape, np.float32)
            whole[: self.factors, :, : self.lanes] = values.transpose(1, 2, 0)
        split[...] = whole.reshape(blocks, abreast, size, tiles, columns).transpose(3, 0, 2, 1, 4)

    def _split(self, stored: Lanes) -> NDArray[np.float32]:
        return stored.data.reshape(len(stored.data), self.blocks, -1, self.abreast, self.columns)
