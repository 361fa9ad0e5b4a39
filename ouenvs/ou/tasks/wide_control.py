"""Keep a variable in a band by holding any of the others."""

from dataclasses import dataclass
from typing import Any

from ouenvs import checks
from ouenvs._simd.compiler import inline
from ouenvs._simd.vectors import Vec
from ouenvs.core.task_kernel import task_kernel
from ouenvs.ou.tasks.band import BandTask, Y, begin_band, move_and_pay, show_band
from ouenvs.ou.tasks.rules import grip_sliders
from ouenvs.ou.tasks.settings import TimedSettings


@dataclass(frozen=True, kw_only=True)
class WideControlSettings(TimedSettings):
    """The arguments of control with a choice of what to hold.

    Attributes:
        holdable: The numbers of the variables that can be held. By default, all but Y, which never can.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.holdable is None:
            checks.settle(self, {"holdable": tuple(i for i in range(self.n) if i != Y)})
        if self.can_hold[Y]:
            raise ValueError("holdable cannot list variable 1 in control: that is Y, which is to be kept in the band")


@inline
def _advance(task: Any) -> Vec:
    grip_sliders(task)
    return move_and_pay(task)


KERNEL = task_kernel(begin_band, _advance, show_band)


class WideControl(BandTask):
    """Keep Y in a band by holding any other variable. Find out which of them move it, and which work against you.

    The band is a range of values: at the default bound either 40 to 80 or −80 to −40, drawn anew for each episode.

    Observation:
        The n values as shares of `bound`, n flags for the variables that are held, the band's centre (±0.6),
        and the share of the episode that is left.

    Action:
        n grips and n positions, as in `OUIntervene-v0`. A grip on Y is ignored.

    Reward:
        1 for each step that ends with Y in the band, less any costs.

    Ending:
        Terminated after `horizon` steps.

    Info:
        `values` and `held`, each of length n. The truth is `env.unwrapped.network`. The reset options `network` and
        `values` fix one episode's network and its start.
    """

    Settings = WideControlSettings
    settings: WideControlSettings
    goal = "Drag any of the other sliders to keep Y in the band."
    picture = "ouenvs.ou.picture.scene:WideControlScene"
    policy_set = "wide-control"
    _kernel = KERNEL
