"""A moment of a BUCKLE task, and its text."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from ouenvs import checks
from ouenvs.buckle.learner import Trace
from ouenvs.buckle.model import Buckle
from ouenvs.buckle.observer import TRIAL, split_belief
from ouenvs.buckle.picture.phrases import VARIABLES, trial_phrases
from ouenvs.drawing.scene import Array, Scene, spell

if TYPE_CHECKING:
    from pygame import FRect

    from ouenvs.drawing.canvas import Canvas

CHANCE, OBSERVED, HIDDEN = range(3)
"""The scales of a stream: a trial's probability, and the two strengths."""
STRUCTURE_NAMES = ("no effect", "generates", "prevents")
_PRESSED, _LIT = ("not pressed", "pressed", "?"), ("off", "on")


@dataclass(frozen=True, kw_only=True)
class TrialScene(Scene):
    """A stream of trials on one machine. A fixed table has no truth: the world that it draws is only for scoring.

    Attributes:
        scale_names: The scales that the task's action answers, from `CHANCE` on.
        predicts: Whether `CHANCE` is about the coming effect, and not about this trial's hidden cause.
        model: Whether to show BUCKLE's strengths beside a stream.
        asking: The scales that a person is to answer now. None for a policy.
        blank: Hide the trial, so that two like trials in a row can be told apart.
        tint: The colour of the buttons.
    """

    rate = 2
    drawn = (*TRIAL, "next_cause", "judged_hidden")
    scale_names: ClassVar[tuple[str, ...]] = ("probability", "observed strength", "hidden strength")
    predicts: ClassVar[bool] = False

    model: bool = True
    asking: tuple[int, ...] | None = None
    blank: bool = False
    tint: int = 0

    def __post_init__(self) -> None:
        if self.settings.stream != "random":
            checks.settle(self, {"truth": None})

    @classmethod
    def variables(cls, settings: Any) -> list[str]:
        return list(VARIABLES)

    @classmethod
    def phrases(cls, settings: Any, shown: Collection[str]) -> Iterable[str]:
        return trial_phrases(cls, shown)

    def draw(self, canvas: "Canvas", body: "FRect") -> None:
        from ouenvs.buckle.picture.machines import draw_stream

        draw_stream(canvas, body, self)

    def lines(self) -> list[str]:
        lines, machines = [], self.settings.machines
        if self.latest("machine") >= 0:
            button, hidden = _PRESSED[self.latest("cause")], _PRESSED[self.latest("hidden")]
            place = f"machine {self.latest('machine') + 1}: " * (machines > 1)
            lines.append(f"{place}button {button}, hidden button {hidden}, light {_LIT[self.latest('effect')]}")
        if self.predicts and self.latest("next_cause") >= 0:
            lines.append(f"next: button {_PRESSED[self.latest('next_cause')]}, light ?")
        if self.scale_names and self.step:
            pairs = zip(self.scale_names, self.scales(), strict=False)
            lines.append("last answer: " + ", ".join(f"{name} {spell(each)}" for name, each in pairs if each == each))
        for machine in range(machines):
            parts = self.tally(machine)
            if self.family_belief:
                chances = zip(STRUCTURE_NAMES, self.structure(machine), strict=True)
                parts += [f"{name} {chance:.2f}" for name, chance in chances]
            if self.truth is not None:
                parts.append("truth: observed {}, hidden {}".format(*map(spell, self.truth.reshape(-1, 2)[machine])))
            lines.append(f"machine {machine + 1}: " * (machines > 1) + ", ".join(parts))
        if self.scale_names and self.model and len((trace := self.buckle()).q_hidden):
            lines.append(f"BUCKLE: observed {spell(trace.q_observed[-1])}, hidden {spell(trace.q_hidden[-1])}")
        return lines

    @property
    def clock(self) -> str:
        return f"Trial {min(self.step + 1, self.limit)} of {self.limit}"

    @property
    def shows_score(self) -> bool:
        """Judgments of a fixed table are scored against a world that was made up."""
        return self.predicts or (self.settings.stream == "random" and super().shows_score)

    def scales(self) -> Array:
        """(3,) the answers `CHANCE`, `OBSERVED` and `HIDDEN`, or NaN."""
        return stream_answers(self.latest("action")[: len(self.scale_names)]) if self.answers is None else self.answers

    def structure(self, machine: int) -> list[float]:
        """The observer's probability of each of `STRUCTURE_NAMES`."""
        assert self.family_belief is not None
        return split_belief(self.family_belief.numbers[None])[0][0, machine].tolist()

    def trials(self, machine: int = 0) -> tuple[Array, Array, Array]:
        """The causes, effects and hidden causes that were seen on a machine."""
        rows = self.steps["machine"] == machine
        return self.steps["cause"][rows], self.steps["effect"][rows], self.steps["hidden"][rows]

    def tally(self, machine: int = 0) -> list[str]:
        """How often the light came on, with the button pressed and without."""
        cause, effect, _ = self.trials(machine)
        cases = {"pressed": cause == 1, "not pressed": cause == 0}
        return [f"{name}: lit {effect[rows].sum()} of {rows.sum()}" for name, rows in cases.items()]

    def buckle(self) -> Trace:
        """What BUCKLE makes of the stream so far."""
        return Buckle(hidden_rate=self.settings.hidden_rate).run(*self.trials()[:2])


class PredictScene(TrialScene):
    """A stream whose next effect is asked for."""

    scale_names, predicts = ("probability",), True


class MachinesScene(TrialScene):
    """Several machines, side by side."""

    scale_names = ()

    def draw(self, canvas: "Canvas", body: "FRect") -> None:
        from ouenvs.buckle.picture.machines import draw_experiment

        draw_experiment(canvas, body, self)

    @property
    def clock(self) -> str:
        return f"Trials used: {self.step} of {self.limit}"


def stream_answers(actions: Array) -> Array:
    """A stream's actions as (..., 3) `CHANCE`, `OBSERVED` and `HIDDEN`; NaN for those that the task does not take."""
    answers = np.full((*actions.shape[:-1], 3), np.nan)
    answers[..., : actions.shape[-1]] = actions[..., :3].clip(-1, 1)
    answers[..., [CHANCE, HIDDEN]] = (answers[..., [CHANCE, HIDDEN]] + 1) / 2
    return answers
