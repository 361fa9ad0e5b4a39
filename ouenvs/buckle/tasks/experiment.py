"""Share out a few trials among several machines."""

from dataclasses import dataclass
from typing import Any, ClassVar

from ouenvs import checks
from ouenvs._simd.compiler import inline
from ouenvs._simd.state import Field, Lanes
from ouenvs._simd.vectors import Vec, floats, where
from ouenvs.buckle.tasks.trials import TrialSettings, TrialTask, begin_worlds, draw_chances, outcome, signed
from ouenvs.buckle.update import CAUSE, EFFECT, HIDDEN, MACHINE
from ouenvs.core.task_kernel import task_kernel


@dataclass(frozen=True, kw_only=True)
class ExperimentSettings(TrialSettings):
    """The arguments of the experiment.

    Attributes:
        stream: Must be "random": the agent chooses the trials.
        machines: How many machines there are, each with a world of its own.
        peek_cost: Charged for seeing the hidden cause in a trial.
    """

    default_trials: ClassVar[int] = 40

    machines: int = 4
    peek_cost: float = 0.05

    def __post_init__(self) -> None:
        if not (isinstance(self.stream, str) and self.stream == "random"):
            raise ValueError("stream must be 'random' in the experiment, where the agent chooses the trials")
        super().__post_init__()
        machines = checks.integer("machines", self.machines, 1, 64)
        checks.settle(self, {"machines": machines, "peek_cost": checks.number("peek_cost", self.peek_cost, 0, 1e12)})


@inline
def _advance(task: Any) -> Vec:
    action, machine, strongest = task.action, floats(0), task.action[0]
    for each in range(1, task.machines):
        machine, strongest = where(action[each] > strongest, each, machine), max(action[each], strongest)
    peek, press = action[task.machines] > 0, floats(action[task.machines + 1] > 0)
    draw_chances(task, machine, task.stepped[0])
    q_observed, q_hidden = floats(0), floats(0)
    for each in range(task.machines):
        q_observed = where(machine == each, task.truth[2 * each], q_observed)
        q_hidden = where(machine == each, task.truth[2 * each + 1], q_hidden)
    effect, hidden = outcome(task, q_observed, q_hidden, press)
    trial = task.numbers
    trial[MACHINE], trial[CAUSE], trial[EFFECT], trial[HIDDEN] = machine, press, effect, where(peek, hidden, -1.0)
    return where(peek, -task.peek_cost[0], 0.0)


@inline
def _show(task: Any) -> None:
    for each in range(task.machines):
        task.seen[each] = task.numbers[MACHINE] == each
    for row in range(CAUSE, HIDDEN + 1):
        task.seen[task.machines + row - CAUSE] = signed(task.numbers[row])


KERNEL = task_kernel(begin_worlds, _advance, _show)


class Experiment(TrialTask):
    """Each machine has a visible button, a hidden button and a light. Find out what each visible button does.

    It may turn the light on, prevent it, or do nothing: that is the machine's structure. In each of a limited number
    of trials, the agent picks a machine, presses its button or not, and may pay to peek at the hidden one.

    Observation:
        A flag for each machine, set for the last one tried; that trial's cause, effect and hidden cause, each 1
        for present, −1 for absent and 0 for unseen; and the share of the trials that is left.

    Action:
        A number for each machine, of which the largest picks the machine to try. Then a number each for peeking and
        for pressing, which are done if it is positive. A peek shows whether the hidden button was pressed in this
        same trial.

    Reward:
        Minus `peek_cost` for a peek. The observer's gain is about the machines' structures, not their strengths.

    Ending:
        Terminated after `trials` trials.

    Info:
        `machine`, `cause`, `effect` and `hidden` of the last trial, each −1 where there was nothing to see. The
        true observed and hidden strengths of each machine are `env.unwrapped.world`.
    """

    Settings = ExperimentSettings
    settings: ExperimentSettings
    goal = "Find out what each visible button does."
    picture = "ouenvs.buckle.picture.scene:MachinesScene"
    controls = "ouenvs.buckle.controls:MachinesGame"
    policy_set = "experiment"
    _kernel = KERNEL

    def action_sizes(self) -> dict[str, int]:
        return {"machine": self.settings.machines, "peek": 1, "press": 1}

    def ceiling(self) -> float:
        return 0

    def _built_in_parts(self) -> dict[str, list[float]]:
        return {"machine": [0] * self.settings.machines, "cause": [-1], "effect": [-1], "hidden": [-1]}

    def _adjustable_fields(self) -> dict[str, Field]:
        return super()._adjustable_fields() | {"peek_cost": Lanes.holding(self.current.peek_cost)}
