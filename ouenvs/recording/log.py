"""The rows of an episode that is under way."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ouenvs.core.settings import Array
from ouenvs.core.single import TaskEnv
from ouenvs.core.task import RESERVED
from ouenvs.recording.episode import Episode
from ouenvs.recording.records import records_of


class EpisodeLog:
    """Follows one episode of a single environment, from the info of its `reset` on.

    Attributes:
        arguments: Those in force in this episode.
    """

    def __init__(self, env: TaskEnv, info: Mapping[str, Any], seed: int | None, **extra: float) -> None:
        self._name, self._task, self._seed, self.arguments = env.name, env.task, seed, env.arguments
        self._records, self._evidence = records_of(env.task.family)(env.task), list(env.task._latest_evidence())
        for name in self._evidence:
            if name in RESERVED or not name.isidentifier():
                raise ValueError(
                    f"the evidence {name!r} cannot be recorded: use a word other than {', '.join(RESERVED)}"
                )
        self._rows: dict[str, list[Any]] = defaultdict(list)
        self._true_rows: dict[str, list[Array]] = defaultdict(list)  # kept apart, so that no scene can show them
        self._arrays: dict[str, Array] = {}  # with room to grow, so that showing a step costs no more than the first
        self._copied = 0
        self._parts = self._other_parts()
        self.add(np.full(env.task.action_size, np.nan), np.nan, info, **extra)

    def add(self, action: ArrayLike, reward: float, info: Mapping[str, Any], **extra: float) -> None:
        """Note a step. NaN in the action is an answer that was not given; `extra` are further series."""
        series = self._task._series_with({name: [info[name]] for name in self._evidence})
        row = {name: rows[0] for name, rows in series.items()}
        for name, value in {**row, "action": np.array(action, np.float32), "reward": float(reward), **extra}.items():
            self._rows[name].append(value)
        self._truth = self._task.truth()[0].copy()
        self._parts = self._parts and self._other_parts()
        for name, truth in self._records.true_series().items():
            self._true_rows[name].append(truth)

    def _other_parts(self) -> dict[str, Array]:
        parts = self._task.truth_parts()
        return {name: each[0].copy() for name, each in parts.items() if name != self._task.family.truth}

    @property
    def step(self) -> int:
        """The steps taken."""
        return len(self._rows["reward"]) - 1

    def series(self) -> dict[str, Array]:
        """All rows so far."""
        count, copied = self.step + 1, self._copied
        for name, rows in self._rows.items() if count > copied else ():
            new, array = np.array(rows[copied:]), self._arrays.get(name)
            if array is None or len(array) < count or array.dtype != new.dtype:
                whole = np.array(rows)
                self._arrays[name] = np.concatenate([whole, whole])
            else:
                array[copied:count] = new
        self._copied = count
        return self._records.stored_series({name: array[:count] for name, array in self._arrays.items()})

    def episode(self, **changes: Any) -> Episode:
        """The episode as it stands, with any of its fields changed."""
        series, records = self.series(), self._records
        fields: dict[str, Any] = {"truth": records.stored_truth(self._truth) | self._parts}
        fields |= {"judged": records.judged(series), "arguments": self.arguments, "seed": self._seed}
        series |= {name: np.array(rows) for name, rows in self._true_rows.items()}
        return Episode(self._name, series, **(fields | changes))
