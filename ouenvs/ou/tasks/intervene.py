"""Watch and hold sliders."""

from typing import Any

from ouenvs._simd.compiler import inline
from ouenvs._simd.vectors import Vec
from ouenvs.core.task import task_kernel
from ouenvs.ou.tasks.sliders import (
    SliderSettings,
    SliderTask,
    begin_sliders,
    grip_sliders,
    move_sliders,
    show_sliders,
)


@inline
def _advance(task: Any) -> Vec:
    grip_sliders(task)
    return move_sliders(task)


KERNEL = task_kernel(begin_sliders, _advance, show_sliders)


class Intervene(SliderTask):
    """Sliders jitter and pull on each other along a hidden network. Hold one to see what follows it.

    With an observer that pays its gain, charges each step and stops when sure, this is a race to discover the
    network.

    Observation:
        The n values as shares of `bound`, then n flags for the variables that are held.

    Action:
        n grips, then n positions, where ±1 is ±`bound`. The `hands` variables with the largest positive grips
        are held at their positions. All zeros just watches.

    Reward:
        Minus `step_cost`, and minus `hold_cost` for each held variable.

    Ending:
        Truncated by Gymnasium's `max_episode_steps`, 450 by default.

    Info:
        `values` and `held`, each of length n. The truth is `env.unwrapped.network`. The reset options `network` and
        `values` fix one episode's network and its start.
    """

    Settings = SliderSettings

    def __init__(self, settings: SliderSettings, lanes: int, limit: int) -> None:
        super().__init__(settings, lanes, limit, KERNEL, action_size=2 * settings.n)
