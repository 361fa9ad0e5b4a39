"""Judge the hidden cause in each trial, and both strengths at the end."""

from collections.abc import Mapping
from typing import Any

from ouenvs._simd.compiler import inline
from ouenvs._simd.state import Field, Lanes
from ouenvs._simd.vectors import Mask, Vec, floats, where
from ouenvs.buckle.tasks.trials import (
    TrialTask,
    begin_worlds,
    draw_trial,
    quadratic_score,
    reveal_trial,
    signed,
)
from ouenvs.buckle.update import CAUSE, EFFECT, HIDDEN
from ouenvs.core.task_kernel import task_kernel

# The prior variances of the two strengths, so that guessing the prior's mean scores 0.
_OBSERVED_VARIANCE, _HIDDEN_VARIANCE = 2 / 9, 1 / 12


@inline
def _begin(task: Any, beginning: Mask) -> None:
    begin_worlds(task, beginning)
    draw_trial(task, beginning)
    reveal_trial(task, beginning)
    task.earned[0] = where(beginning, 0.0, task.earned[0])


@inline
def _advance(task: Any) -> Vec:
    task.earned[0] += quadratic_score(task.action[0], task.coming[HIDDEN])
    observed, hidden = task.action[1] - task.truth[0], (task.action[2] + 1) / 2 - task.truth[1]
    strengths = 2 - observed * observed / _OBSERVED_VARIANCE - hidden * hidden / _HIDDEN_VARIANCE
    task.due[0] = (task.earned[0] / floats(task.horizon[0]) + strengths) / 3
    draw_trial(task, task.stepped[0])
    reveal_trial(task, task.stepped[0])
    return floats(0)


@inline
def _show(task: Any) -> None:
    task.seen[0], task.seen[1] = signed(task.numbers[CAUSE]), signed(task.numbers[EFFECT])


KERNEL = task_kernel(_begin, _advance, _show)


class Judge(TrialTask):
    """Experiment 1 of Luhmann & Ahn (2006): after each trial, was the hidden button pressed? How strong is each?

    A light (the effect) has a visible button (the cause) and a hidden one, and the agent watches a stream of trials.
    A `stream` with fixed counts has no true strengths, so to score it they are drawn from the exact posterior.

    Observation:
        This trial's cause and effect, each 1 for present and −1 for absent (0 after the last trial); then the
        share of the stream that is left.

    Action:
        The probability p that the hidden cause was present in this trial, as 2p − 1; the observed cause's
        strength, from −1 to 1; and the hidden cause's strength q, from 0 to 1, as 2q − 1.

    Reward:
        Paid at the end: the mean of three quadratic scores against the hidden truth. One is the mean over
        trials of 1 − 4 (p − hidden)². The others are 1 − error² ÷ the prior's variance, for each strength in the
        last action. Knowing all scores 1, and all zeros scores 0 on average in random worlds.

    Ending:
        Terminated at the end of the stream.

    Info:
        `machine`, `cause`, `effect` and `hidden` of the trial to be judged, each −1 where there is nothing to
        see. The true observed and hidden strengths are `env.unwrapped.world`.
    """

    goal = "Say how likely it is that the hidden button was pressed, and at the end how strong each button is."
    scoring = "The score comes at the end: 1 if all your answers were the truth, and about 0 for guessing the middle."
    policy_set = "judge"
    _kernel = KERNEL

    def action_sizes(self) -> dict[str, int]:
        return {"p_hidden": 1, "q_observed": 1, "q_hidden": 1}

    def ceiling(self) -> float:
        return 1

    def _built_in_parts(self) -> dict[str, list[float]]:
        return {"cause": [-1], "effect": [-1]}

    def _fields(self) -> list[Mapping[str, Field]]:
        return [*super()._fields(), {"earned": Lanes(self.lanes)}]
