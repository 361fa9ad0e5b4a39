"""The compiled rules that the OU tasks share: a hidden network, its sliders, and the hands that hold them."""

from typing import Any

from ouenvs._simd.compiler import inline
from ouenvs._simd.functions import clip
from ouenvs._simd.vectors import Mask, Vec, floats, masks, where
from ouenvs.core.task_kernel import task_kernel
from ouenvs.ou.dynamics import begin_values, step_values


@inline
def begin_sliders(task: Any, beginning: Mask) -> None:
    """A new network, and all values at 0, but for what the reset's options gave."""
    for i in range(task.n):
        task.values[i] = where(beginning & ~task.values_given[0], 0.0, task.values[i])
        task.held[i] &= ~beginning
    task.values_given[0] &= ~beginning
    if task.has_budget:
        task.spent[0] = where(beginning, 0.0, task.spent[0])
    begin_values(task, beginning)


@inline
def limit_grips(task: Any, count: int) -> None:
    """Void those of an action's first `count` grips that may not hold: the variable is out of reach, or time is up."""
    if task.limits_holds:
        for i in range(count):
            allowed = (task.spent[0] < task.hold_budget[0]) if task.has_budget else masks(True)
            task.action[i] = where(allowed & task.can_hold[i], task.action[i], -1.0)


@inline
def grip_sliders(task: Any) -> None:
    """Read n grips and n positions. The `hands` largest positive grips hold; the earlier variable wins a tie."""
    n, action = task.n, task.action
    limit_grips(task, n)
    for i in range(n):
        stronger = floats(0)
        for j in range(n):
            stronger += action[j] >= action[i] if j < i else action[j] > action[i]
        task.held[i] = (action[i] > 0) & (stronger < task.hands[0])
        task.hand[i] = clip(
            action[n + i] * task.bound[0], task.values[i] - task.reach[0], task.values[i] + task.reach[0]
        )


@inline
def move_sliders(task: Any) -> Vec:
    """Step the network under the hands, and return minus the costs."""
    reward, bound = floats(0) - task.step_cost[0], task.bound[0]
    if task.charges_moves:
        for i in range(task.n):
            distance = (clip(task.hand[i], -bound, bound) - task.values[i]) / bound
            reward -= where(task.held[i], task.move_cost[0] * distance * distance, 0.0)
    if task.has_budget:
        holding = masks(False)
        for i in range(task.n):
            holding |= task.held[i]
        task.spent[0] += holding
    step_values(task)
    for i in range(task.n):
        reward -= where(task.held[i], task.hold_cost[0], 0.0)
    return reward


@inline
def show_sliders(task: Any) -> None:
    """The values as shares of the bound, then which are held; and any earlier values and budget that is left."""
    for i in range(task.n):
        task.seen[i], task.seen[task.n + i] = task.values[i] / task.bound[0], task.held[i]
    for row in range(task.n, task.longest_lag * task.n):
        task.seen[task.n + row] = task.recent[row] / task.bound[0]
    if task.has_budget:
        task.seen[(task.longest_lag + 1) * task.n] = (task.hold_budget[0] - task.spent[0]) / max(task.hold_budget[0], 1)


@inline
def _advance(task: Any) -> Vec:
    grip_sliders(task)
    return move_sliders(task)


KERNEL = task_kernel(begin_sliders, _advance, show_sliders)
