"""The compiled part of every task: the clock, and the path from actions in to observations out.

A built-in task supplies three rules over one tile of lanes:

- `begin(task, beginning)` starts an episode in the lanes of a mask;
- `advance(task)` reads the rows `task.action`, moves every lane on, and returns the reward;
- `show(task)` fills the rows `task.seen`.

`advance` needs no mask, since a lane that should not have moved is one that `begin` is about to overwrite.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ouenvs._simd.compiler import inline
from ouenvs._simd.functions import clip
from ouenvs._simd.layout import has_nan, read_matrix, write_matrix, write_rows
from ouenvs._simd.memory import Numbers, first_lanes, store_first
from ouenvs._simd.program import at, named_after
from ouenvs._simd.vectors import WIDTH, Vec, any_lane, doubles, floats, where
from ouenvs.core.rows import RESET, RESTART, REWARD, STEP, TERMINATED, TRUNCATED

ARGUMENTS = (int, int, np.float32, np.float32, float, bool, np.float32, bool)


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
        first, last = batch.first * WIDTH, min(batch.last * WIDTH, batch.lanes)
        if order == STEP and has_nan(actions + first * batch.action_size, (last - first) * batch.action_size):
            return False
        if batch.only_checks:
            return True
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
            terminated = stepping & (task.horizon[0] > 0) & (task.step[0] >= task.horizon[0])
            truncated = stepping & (task.limit > 0) & (task.step[0] >= task.limit)
            task.ended[0] = (task.ended[0] & ~beginning) | terminated | truncated

            show(task)
            if task.has_horizon:
                task.seen[task.seen_size - 1] = 1 - floats(task.step[0]) / floats(task.horizon[0])
            write_matrix(task.seen, task.seen_size, count, obs + start * stride, stride)
            write_rows(task.numbers, task.number_count, count, numbers + start, task.lanes)
            write_rows(task.flags, task.flag_count, count, flags + start, task.lanes)
            paid = doubles(reward + where(terminated, task.due[0], 0.0))
            store_first(scores + REWARD * task.lanes + start, count, paid)
            store_first(ends + TERMINATED * task.lanes + start, count, terminated)
            store_first(ends + TRUNCATED * task.lanes + start, count, truncated)
        return True

    return named_after(advance, kernel)


@inline
def _no_rule(task: Any, beginning: Any = None) -> Vec:
    return floats(0)


KERNEL = task_kernel(_no_rule, _no_rule, _no_rule)
"""The clock alone, for a task that is all NumPy."""
