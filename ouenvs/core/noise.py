"""Random numbers for NumPy code, which depend on each lane's seed, episode and step, and not on its batch."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouenvs._simd.layout import write_rows
from ouenvs._simd.memory import Numbers
from ouenvs._simd.noise import STEPPING, fill_normal, fill_uniform
from ouenvs._simd.program import Program, at
from ouenvs._simd.state import Lanes, Scratch
from ouenvs._simd.vectors import WIDTH

# Each group of a user's methods draws from a stream of its own, since some are called only if a lane needs them.
BEFORE_STEP, AFTER_STEP, AT_BEGINNING, SHOWING, WORLD_BEGINNING, SENSING = range(STEPPING + 1, STEPPING + 7)


def _draw(header: Any, normal: int, purpose: int, first_block: int, count: int, out: Numbers) -> None:
    for tile in range(at(header, 0).first, at(header, 0).last):
        r, start = at(header, tile), tile * WIDTH
        for row in range(0, count, 4):
            if normal:
                fill_normal(r, purpose, first_block + row // 4, r.draws, 4)
            else:
                fill_uniform(r, purpose, first_block + row // 4, r.draws, 4)
            write_rows(r.draws, min(4, count - row), min(WIDTH, r.lanes - start), out + row * r.lanes + start, r.lanes)


class Noise:
    """The `self.random` of a task, a world or an observer. Each draw has the lanes as its first axis.

    An env's episodes are then the same in any batch and under any policy, so long as a method makes the same calls
    every time that it runs: draw for all lanes, and keep what you need.

    Args:
        lanes: The size of the batch.
    """

    def __init__(self, lanes: int) -> None:
        self.lanes, self._purpose, self._block = lanes, AT_BEGINNING, 0
        self.key, self.episode, self.step = (Lanes(lanes, rows, np.uint32) for rows in (2, 1, 1))
        self._program = Program(_draw, (int, int, int, int, float), lanes, [self._fields(), _DRAWS], 0)

    def normal(self, *shape: int) -> NDArray[np.float64]:
        """Standard normal numbers.

        Args:
            shape: The shape of each lane's draw.

        Returns:
            An array of shape (lanes, *shape).
        """
        return self._draw(True, shape)

    def uniform(self, *shape: int) -> NDArray[np.float64]:
        """Numbers strictly between 0 and 1.

        Args:
            shape: The shape of each lane's draw.

        Returns:
            An array of shape (lanes, *shape).
        """
        return self._draw(False, shape)

    def integers(self, count: int, *shape: int) -> NDArray[np.int64]:
        """Whole numbers from 0 to `count` − 1.

        Args:
            count: How many values there are, up to some thousands.
            shape: The shape of each lane's draw.

        Returns:
            An array of shape (lanes, *shape).
        """
        return (self.uniform(*shape) * count).astype(np.int64)

    def _use(self, purpose: int) -> None:
        self._purpose, self._block = purpose, 0

    def _fields(self) -> dict[str, Lanes]:
        return {"key": self.key, "episode": self.episode, "step": self.step}

    def _draw(self, normal: bool, shape: tuple[int, ...]) -> NDArray[np.float64]:
        out = np.empty((math.prod(shape), self.lanes))
        self._program.run(int(normal), self._purpose, self._block, len(out), out)
        self._block += -(-len(out) // 4)
        return out.T.reshape(self.lanes, *shape)


_DRAWS = {"draws": Scratch(4, np.float64)}
