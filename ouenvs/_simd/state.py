"""The arrays that kernels work on.

A batch is cut into tiles of 16 lanes. A tile's lanes lie side by side, so that one row of a tile is one vector.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ouenvs._simd.vectors import WIDTH

_CACHE_LINE = 64


def tile_count(lanes: int) -> int:
    """The tiles that hold this many lanes."""
    return -(-lanes // WIDTH)


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no row straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def _aligned_copy(array: NDArray[Any]) -> NDArray[Any]:
    copy = aligned_zeros(array.shape, array.dtype)
    copy[...] = array
    return copy


class Lanes:
    """`rows` numbers for each lane, stored as (tiles, rows, 16). Kernels see one tile's rows."""

    def __init__(self, lanes: int, rows: int = 1, dtype: DTypeLike = np.float32) -> None:
        self.lanes, self.rows = lanes, rows
        self.data = aligned_zeros((tile_count(lanes), rows, WIDTH), dtype)

    @classmethod
    def holding(cls, values: ArrayLike, dtype: DTypeLike = np.float32) -> Self:
        """Constants from (lanes,) or (lanes, rows) values. If all lanes agree, all tiles share one tile of them."""
        table = np.reshape(values, (np.shape(values)[0], -1))
        agree = not table.strides[0] or (table == table[0]).all()
        constants = cls(WIDTH if agree else len(table), table.shape[1], dtype)
        constants.write(table[0] if agree else table)
        return constants

    @property
    def flat(self) -> NDArray[Any]:
        """A (lanes,) view of a single row."""
        return self.data.reshape(-1)[: self.lanes]

    def read(self) -> NDArray[Any]:
        """A (lanes, rows) copy."""
        return self.data.transpose(1, 0, 2).copy().reshape(self.rows, len(self.data) * WIDTH).T[: self.lanes]

    def take(self, lanes: ArrayLike) -> NDArray[Any]:
        """A (rows,) copy of one lane, or (count, rows) of several."""
        tile, lane = np.divmod(lanes, WIDTH)
        return self.data[tile, :, lane].copy()

    def write(self, values: ArrayLike, chosen: NDArray[np.bool_] | None = None) -> None:
        """Store values that broadcast to (lanes, rows), in all lanes or in the `chosen` ones."""
        if chosen is not None:
            values = np.where(chosen[:, None], values, self.read())
        if self.lanes <= WIDTH:
            self.data[0].T[: self.lanes] = values
            return
        whole, shape = np.asarray(values), (len(self.data) * WIDTH, self.rows)
        if whole.shape != shape:
            whole = np.zeros(shape, self.data.dtype, order="F")
            whole[: self.lanes] = values
        self.data.transpose(0, 2, 1)[...] = whole.reshape(len(self.data), WIDTH, self.rows)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, data=_aligned_copy(state["data"]))


class Table:
    """Constants that all lanes share. Kernels see them as one flat run of numbers."""

    def __init__(self, values: ArrayLike, dtype: DTypeLike = np.float32) -> None:
        self.data = _aligned_copy(np.asarray(values, dtype))

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


@dataclass(frozen=True)
class Scratch:
    """Rows to work in. Each thread has its own; they start as zeros and mean nothing between tiles.

    With a `spacing` of 2 each is followed by a spare row, which indexing skips.
    """

    rows: int
    dtype: DTypeLike = np.float32
    spacing: int = 1


@dataclass(frozen=True)
class Notes:
    """Like `Scratch`, but so many plain numbers."""

    size: int
    dtype: DTypeLike = np.float32


class Baked(int):
    """An integer that is compiled in, with a build for each value. A feature that is off then costs nothing."""


def baked_if(is_usual: bool, **integers: int) -> dict[str, Field]:
    """Integers that are compiled in for the usual case. All other cases share one build, which reads them."""
    return {name: Baked(value) if is_usual else int(value) for name, value in integers.items()}


Field = int | float | Lanes | Table | Scratch | Notes
