"""Predict each effect of a stream."""

from typing import Any

from ouenvs._simd.compiler import inline
from ouenvs._simd.vectors import Mask, Vec
from ouenvs.buckle.tasks.trials import (
    TrialTask,
    begin_worlds,
    draw_trial,
    quadratic_score,
    reveal_trial,
    signed,
)
from ouenvs.buckle.update import CAUSE, EFFECT
from ouenvs.core.settings import Array
from ouenvs.core.task_kernel import task_kernel


@inline
def _begin(task: Any, beginning: Mask) -> None:
    begin_worlds(task, beginning)
    draw_trial(task, beginning)


@inline
def _advance(task: Any) -> Vec:
    reveal_trial(task, task.stepped[0])
    draw_trial(task, task.stepped[0])
    return quadratic_score(task.action[0], task.numbers[EFFECT])


@inline
def _show(task: Any) -> None:
    task.seen[0], task.seen[1] = signed(task.numbers[CAUSE]), signed(task.numbers[EFFECT])
    task.seen[2] = signed(task.coming[CAUSE])


KERNEL = task_kernel(_begin, _advance, _show)


class Predict(TrialTask):
    """A light has two buttons, and only one can be seen. Learn, trial by trial, to say when the light comes on.

    The light is the effect, the visible button its observed cause, and the other button its hidden cause.

    Observation:
        The last trial's cause and effect and this trial's cause, each 1 for present, −1 for absent and 0 where
        there is none; then the share of the stream that is left.

    Action:
        The probability p of this trial's effect, as 2p − 1.

    Reward:
        1 − 4 (p − effect)²: 1 for a sure hit, 0 for p = ½, and −3 for a sure miss.

    Ending:
        Terminated at the end of the stream.

    Info:
        `machine`, `cause`, `effect` and `hidden` of the trial just predicted, each −1 where there was nothing
        to see. The true observed and hidden strengths are `env.unwrapped.world`.
    """

    goal = "Say how likely the light is to come on."
    scoring = "Each trial pays 1 if you were sure and right, 0 for a 5, and −3 if you were sure and wrong."
    picture = "ouenvs.buckle.picture.scene:PredictScene"
    policy_set = "predict"
    _kernel = KERNEL

    def action_sizes(self) -> dict[str, int]:
        return {"p_effect": 1}

    def series(self) -> dict[str, Array]:
        return {"next_cause": self.coming.read()[:, CAUSE].astype("int64")}

    def ceiling(self) -> float:
        return self.horizon

    def _built_in_parts(self) -> dict[str, list[float]]:
        return {"cause": [-1], "effect": [-1], "next_cause": [-1]}
