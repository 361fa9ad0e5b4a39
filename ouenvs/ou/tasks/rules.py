"""The compiled rules that the OU tasks share: a hidden network, its sliders, and the hands that hold them."""

from typing import Any

from ouenvs._simd.compiler import inline
from ouenvs._simd.functions import clip
from ouenvs._simd.vectors import Mask, Vec, floats, where
from ouenvs.core.task_kernel import task_kernel
from ouenvs.ou.dynamics import step_values
from ouenvs.ou.networks import draw_network


@inline
def begin_sliders(task: Any, beginning: Mask) -> None:
    """A new network, and all values at 0, but for what the reset's options gave."""
    draw_network(task, beginning & ~task.network_given[0])
    for i in range(task.n):
        task.values[i] = where(beginning & ~task.values_given[0], 0.0, task.values[i])
        task.held[i] &= ~beginning
    task.network_given[0] &= ~beginning
    task.values_given[0] &= ~beginning


@inline
def grip_sliders(task: Any) -> None:
    """Read n grips and n positions. The `hands` largest positive grips hold; the earlier variable wins a tie."""
    n, action = task.n, task.action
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
    step_values(task)
    reward = floats(0) - task.step_cost[0]
    for i in range(task.n):
        reward -= where(task.held[i], task.hold_cost[0], 0.0)
    return reward


@inline
def show_sliders(task: Any) -> None:
    """The values as shares of the bound, then which are held."""
    for i in range(task.n):
        task.seen[i], task.seen[task.n + i] = task.values[i] / task.bound[0], task.held[i]


@inline
def _advance(task: Any) -> Vec:
    grip_sliders(task)
    return move_sliders(task)


KERNEL = task_kernel(begin_sliders, _advance, show_sliders)
