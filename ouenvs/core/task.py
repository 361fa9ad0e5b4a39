"""What all tasks share: the clock, the seeds, and the path from actions in to observations out.

A task supplies three rules over one tile of lanes:

- `begin(task, beginning)` starts an episode in the lanes of a mask;
- `advance(task)` reads the rows `task.action`, moves every lane on, and returns the reward;
- `show(task)` fills the rows `task.seen`.

`advance` needs no mask, since a lane that should not have moved is one that `begin` is about to overwrite.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ouenvs import checks
from ouenvs._simd.functions import clip
from ouenvs._simd.layout import has_nan, read_matrix, write_matrix, write_rows
from ouenvs._simd.memory import Numbers, first_lanes, store_first
from ouenvs._simd.noise import keys
from ouenvs._simd.program import Program, at, named_after
from ouenvs._simd.state import Field, Lanes, Scratch
from ouenvs._simd.vectors import WIDTH, any_lane, doubles, floats, where
from ouenvs.core.observer import (
    RESET,
    RESTART,
    REWARD,
    STEP,
    TERMINATED,
    TRUNCATED,
    Evidence,
    Observer,
    ObserverSettings,
)

MAX_STEPS = 2**31 - 1


def task_kernel(begin: Callable[..., Any], advance: Callable[..., Any], show: Callable[..., Any]) -> Any:
    """Build a task's kernel around its three rules. It returns false, and changes nothing, if an action is NaN."""

    def kernel(
        header: Any,
        order: int,
        stride: int,
        actions: Numbers,  # (lanes, action_size)
        obs: Numbers,  # (lanes, stride), of which the task fills the first columns
        scores: Numbers,  # (3, lanes)
        ends: Numbers,  # (2, lanes)
        numbers: Numbers,  # (number_count, lanes)
        flags: Numbers,  # (flag_count, lanes)
    ) -> bool:
        batch = at(header, 0)
        if order == STEP and has_nan(actions, batch.lanes * batch.action_size):
            return False
        for tile in range(batch.first, batch.last):
            task, start = at(header, tile), tile * WIDTH
            count = min(WIDTH, task.lanes - start)
            live = first_lanes(count)
            beginning = live & (task.chosen[0] if order == RESET else task.ended[0])
            stepping = live & ~beginning & (order == STEP)
            task.began[0], task.stepped[0] = beginning, stepping
            if order == RESTART and not any_lane(beginning):
                continue

            reward = floats(0)
            if order == STEP:
                read_matrix(actions + start * task.action_size, task.action_size, count, task.action)
                for i in range(task.action_size):
                    task.action[i] = clip(task.action[i], -1.0, 1.0)
                task.step[0] += stepping
                reward = where(stepping, advance(task), 0.0)
            if any_lane(beginning):
                task.episode[0] += beginning
                task.step[0] = where(beginning, 0, task.step[0])
                begin(task, beginning)
            terminated = stepping & (task.horizon > 0) & (task.step[0] >= task.horizon)
            truncated = stepping & (task.limit > 0) & (task.step[0] >= task.limit)
            task.ended[0] = (task.ended[0] & ~beginning) | terminated | truncated

            show(task)
            if task.horizon:
                task.seen[task.seen_size - 1] = 1 - floats(task.step[0]) / task.horizon
            write_matrix(task.seen, task.seen_size, count, obs + start * stride, stride)
            write_rows(task.numbers, task.number_count, count, numbers + start, task.lanes)
            write_rows(task.flags, task.flag_count, count, flags + start, task.lanes)
            paid = doubles(reward + where(terminated, task.due[0], 0.0))
            store_first(scores + REWARD * task.lanes + start, count, paid)
            store_first(ends + TERMINATED * task.lanes + start, count, terminated)
            store_first(ends + TRUNCATED * task.lanes + start, count, truncated)
        return True

    return named_after(advance, kernel)


class Task:
    """A batch of episodes, one in each lane.

    Attributes:
        settings: The task's checked arguments.
        action_size: The length of an action.
        low: The least that each entry of an observation can be. The most is 1.
        horizon: The step at which an episode terminates, or 0 for none. If there is one, the share of it that is
            left is the last entry of the observation.
    """

    Settings: ClassVar[type]
    options: ClassVar[tuple[str, ...]] = ()
    settings: Any

    def __init__(
        self,
        kernel: Callable[..., Any],
        evidence: Evidence,
        fields: Mapping[str, Field],
        *,
        action_size: int,
        low: list[float],
        horizon: int,
        limit: int,
        tile_cost: float,
        baked: tuple[str, ...] = (),
    ) -> None:
        self.evidence, self.lanes = evidence, evidence.due.lanes
        self.action_size, self.horizon = action_size, horizon
        self.low = np.array(low + [0] * (horizon > 0), np.float32)
        self._key, self._episode, self._step = (Lanes(self.lanes, rows, np.uint32) for rows in (2, 1, 1))
        self._chosen = Lanes(self.lanes, 1, bool)
        self.choose(None)
        shared: dict[str, Field] = {
            **vars(evidence),
            "number_count": evidence.numbers.rows,
            "flag_count": evidence.flags.rows,
            "key": self._key,
            "episode": self._episode,
            "step": self._step,
            "chosen": self._chosen,
            "horizon": horizon,
            "limit": limit,
            "action": Scratch(action_size),
            "action_size": action_size,
            "seen": Scratch(len(self.low)),
            "seen_size": len(self.low),
        }
        arguments = (int, int, np.float32, np.float32, float, bool, np.float32, bool)
        self.program = Program(kernel, arguments, self.lanes, shared | dict(fields), tile_cost, baked)

    def seed(self, seeds: Sequence[int], chosen: NDArray[np.bool_] | None = None) -> None:
        """Make the next episode of each chosen lane the first of its seed."""
        self._key.write(keys(seeds), chosen)
        self._episode.write(2**32 - 1, chosen)

    def choose(self, chosen: NDArray[np.bool_] | None) -> None:
        """Say which lanes a reset is for; None is all of them."""
        self._chosen.write(True if chosen is None else chosen[:, None])

    def prepare(self, options: Mapping[str, Any], chosen: NDArray[np.bool_] | None, needs_prior: bool) -> None:
        """Check a reset's options, and only then apply them. `needs_prior`: the truth must be one that can be drawn."""
        checks.known("reset option", options.keys() - {"reset_mask", "minari_autoseed"}, self.options)

    @property
    def steps(self) -> NDArray[np.int64]:
        """(lanes,) the steps taken in each episode."""
        return self._step.read()[:, 0].astype(np.int64)

    def info(self, numbers: NDArray[np.float32], flags: NDArray[np.bool_]) -> dict[str, Any]:
        """Name what a kernel wrote out. The lane axis is the last in the arguments, if there is one."""
        raise NotImplementedError

    def truth(self) -> NDArray[np.float64]:
        """The hidden structure of each lane."""
        raise NotImplementedError

    def correct(self, observer: Observer | None, lanes: NDArray[np.intp]) -> NDArray[np.bool_] | None:
        """(lanes, links) which links are judged rightly just now, or None if nobody judges them."""
        return None if observer is None else observer.correct(lanes)

    def new_observer(self, settings: ObserverSettings, evidence: Evidence, offset: int = 0) -> Observer:
        """An observer for this kind of task, whose belief starts at column `offset` of an observation."""
        raise NotImplementedError
