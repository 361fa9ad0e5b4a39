"""The paper's trial: intervene for 45 seconds, and answer for every link."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouenvs import checks
from ouenvs._simd.compiler import inline
from ouenvs._simd.state import Field, Lanes, Table
from ouenvs._simd.vectors import Mask, Vec, floats, where
from ouenvs.core.observer import Observer
from ouenvs.core.task_kernel import task_kernel
from ouenvs.ou.networks import to_links
from ouenvs.ou.tasks.rules import begin_sliders, grip_sliders, move_sliders, show_sliders
from ouenvs.ou.tasks.settings import TimedSettings
from ouenvs.ou.tasks.sliders import SliderTask


@dataclass(frozen=True, kw_only=True)
class IdentifySettings(TimedSettings):
    """The arguments of the identification trial.

    Attributes:
        horizon: The length of the trial in steps.
        dense: Pay each change in the share of links right as it happens. That tells the agent which answers
            are right, so it is for debugging and shaping, not for scoring.
    """

    horizon: int = 450
    dense: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.settle(self, {"dense": checks.flag("dense", self.dense)})

    def _checked_networks(self, name: str, value: Any) -> NDArray[np.float64]:
        networks = super()._checked_networks(name, value)
        if not np.isin(to_links(networks).astype(np.float32), np.array(self.strengths, np.float32)).all():
            raise ValueError(
                f"{name} has a strength that cannot be answered: add it to strengths={list(self.strengths)}"
            )
        return networks

    @property
    def answer_positions(self) -> NDArray[np.float64]:
        """Where an answer slider stands for each strength."""
        return np.array(self.strengths) / np.abs(self.strengths).max()


@inline
def _begin(task: Any, beginning: Mask) -> None:
    begin_sliders(task, beginning)
    task.score[0] = where(beginning, 0.0, task.score[0])
    for link in range(task.n * (task.n - 1)):
        task.answers[link] = where(beginning, 0.0, task.answers[link])


@inline
def _advance(task: Any) -> Vec:
    grip_sliders(task)
    reward, n, link, right = move_sliders(task), task.n, 0, floats(0)
    for cause in range(n):
        for effect in range(n):
            if cause != effect:
                answer = floats(task.choices[0])
                for level in range(1, task.choice_count):
                    answer = where(task.action[2 * n + link] > task.borders[level - 1], task.choices[level], answer)
                task.answers[link] = answer
                right += answer == task.network[cause * n + effect]
                link += 1
    score = right / link
    if task.dense:
        reward += score - task.score[0]
        task.score[0] = score
    else:
        task.due[0] = score
    return reward


KERNEL = task_kernel(_begin, _advance, show_sliders)


class Identify(SliderTask):
    """The trial of Davis, Bramley & Rehder (2020): explore a hidden network, and say what each link is.

    Observation:
        The n values as shares of `bound`, n flags for the variables that are held, and the share of the trial
        that is left.

    Action:
        n grips and n positions, as in `OUIntervene-v0`, then an answer for each of the n(n−1) links, in
        the order xy, xz, yx, yz, zx, zy. Each answer is rounded to the nearest of the `strengths`, scaled so that the
        largest in size is ±1. By default −1 means an inverted (negative) link, 0 none and 1 a regular (positive) one.

    Reward:
        The share of links that the last action has right, paid at the end. With `dense=True`, each step pays the
        change in that share instead. Any costs are charged as they arise.

    Ending:
        Terminated after `horizon` steps.

    Info:
        `values` and `held`, each of length n. The truth is `env.unwrapped.network`. The reset options `network` and
        `values` fix one episode's network and its start.
    """

    Settings = IdentifySettings
    settings: IdentifySettings
    goal = "Drag a slider and hold it, to see which others follow. Answer for every link."
    scoring = "Your score is the share of links that you answer rightly."
    picture = "ouenvs.ou.picture.scene:IdentifyScene"
    policy_set = "identify"
    _kernel = KERNEL

    def action_sizes(self) -> dict[str, int]:
        return super().action_sizes() | {"answers": self.settings.n * (self.settings.n - 1)}

    def series(self) -> dict[str, NDArray[Any]]:
        return super().series() | {"answers": self.answers.read()}

    def choices(self) -> list[NDArray[Any]]:
        holds, answers = super().choices(), np.eye(self.action_size)[self.action_parts["answers"]]
        return holds and [*holds, *(np.outer(self.settings.answer_positions, link) for link in answers)]

    def ceiling(self) -> float:
        return self._ceiling_with_costs(1)

    def correct(self, observer: Observer | None, lanes: NDArray[np.intp]) -> NDArray[np.bool_]:
        n = self.settings.n
        return self.answers.take(lanes) == to_links(self.shared.truth.take(lanes)[:, : n * n].reshape(-1, n, n))

    def _fields(self) -> list[Mapping[str, Field]]:
        settings = self.settings
        self.answers = Lanes(self.lanes, settings.n * (settings.n - 1))
        own: dict[str, Field] = {
            "choices": Table(settings.strengths),
            "choice_count": len(settings.strengths),
            "borders": Table([(a + b) / 2 for a, b in pairwise(settings.answer_positions)]),
            "dense": settings.dense,
            "score": Lanes(self.lanes),
            "answers": self.answers,
        }
        return [*super()._fields(), own]
