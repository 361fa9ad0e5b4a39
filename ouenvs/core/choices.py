"""Discrete actions, each of which stands for a continuous one."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike, NDArray


class Choices:
    """The `choices` of a task, as an action space.

    Attributes:
        space: `Discrete` for one table, and `MultiDiscrete` for several.
    """

    def __init__(self, tables: list[NDArray[Any]]) -> None:
        self._tables = [np.asarray(table, np.float32) for table in tables]
        self._counts = np.array([len(table) for table in tables])
        self.space: gym.Space[Any] = (
            gym.spaces.MultiDiscrete(self._counts) if len(tables) > 1 else gym.spaces.Discrete(len(tables[0]))
        )
        self._shape = (len(tables),) * (len(tables) > 1)

    def read(self, actions: ArrayLike, shape: tuple[int, ...]) -> NDArray[np.float32]:
        """Check discrete actions, and give the continuous ones of this `shape` that they stand for."""
        chosen = np.asarray(actions)
        if chosen.dtype.kind not in "iu" or chosen.shape != shape[:-1] + self._shape:
            raise ValueError(
                f"the action must be whole numbers of shape {shape[:-1] + self._shape}, "
                f"but is {chosen.dtype} of shape {chosen.shape}"
            )
        chosen = chosen.reshape(*shape[:-1], len(self._tables))
        if (wrong := (chosen < 0) | (chosen >= self._counts)).any():
            raise ValueError(f"the action {chosen[wrong][0]} is not in {self.space}; nothing was stepped")
        parts = [table.take(chosen[..., entry], 0) for entry, table in enumerate(self._tables)]
        return sum(parts[1:], parts[0])

    def nearest(self, actions: ArrayLike) -> NDArray[np.int64]:
        """The discrete actions that lie nearest to (..., action_size) continuous ones."""
        actions = np.nan_to_num(np.asarray(actions, np.float32)).clip(-1, 1)
        chosen = [(actions @ table.T - (table * table).sum(1) / 2).argmax(-1) for table in self._tables]
        return np.stack(chosen, -1).reshape(actions.shape[:-1] + self._shape)
