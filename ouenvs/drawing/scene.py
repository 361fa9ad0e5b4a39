"""A plain snapshot of what is shown. Environments, play and replay all make one, and all drawing reads one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouenvs import checks
from ouenvs.buckle.learner import Trace
from ouenvs.buckle.model import Buckle
from ouenvs.buckle.observer import CAUSE
from ouenvs.buckle.tasks.predict import Predict
from ouenvs.core.task import Task
from ouenvs.ou.networks import from_links, to_links
from ouenvs.ou.tasks.control import Control
from ouenvs.ou.tasks.identify import Identify
from ouenvs.ou.tasks.settings import SliderSettings

Array = NDArray[Any]
Part = tuple[str, int]
"""Something that can be clicked or have the focus, such as `("slider", 2)`."""

SLIDER_RATE, TRIAL_RATE = 10, 2
"""Steps a second, as people watch them."""
CHANCE, OBSERVED, HIDDEN = range(3)
"""The scales of a stream: a trial's probability, and the two strengths."""
STRUCTURE_NAMES = ("no effect", "generates", "prevents")


@dataclass(frozen=True)
class Belief:
    """An observer's name, its part of the observation, and its entropy in bits after each of the latest steps."""

    observer: str
    numbers: Array
    entropy: Array


@dataclass(frozen=True, kw_only=True)
class Scene:
    """One moment of one episode.

    Attributes:
        title: The heading.
        kind: The task: "intervene", "identify", "control", "predict", "judge" or "experiment".
        settings: The task's checked arguments.
        steps: The latest rows of the episode, as the series of docs/recording-format.md.
        step: The steps taken.
        limit: The step at which the episode will end, or 0 if that is unknown.
        truth: The network or the world, once it may be seen. Never that of a fixed table, which has none.
        answers: Where each answer scale stands, or NaN. By default, where the latest row has it.
        model: Whether to show BUCKLE's strengths beside a stream.
        hands: Where a person's hand is, for each slider that it holds.
        asking: The scales of a stream that a person is to answer now. None for a policy.
        prompt: A line of advice, beside which stands `button`.
        keys: Each key that works now, and what it does.
        plain: Show only what the papers' participants saw.
        blank: Hide the trial, so that two like trials in a row can be told apart.
        tint: The colour of a machine's buttons.
    """

    title: str
    kind: str
    settings: Any
    steps: Mapping[str, Array]
    step: int
    limit: int = 0
    belief: Belief | None = None
    truth: Array | None = None
    answers: Array | None = None
    model: bool = False
    hands: Mapping[int, float] = field(default_factory=dict)
    focus: tuple[Part, ...] = ()
    asking: tuple[int, ...] | None = None
    prompt: str = ""
    button: str = ""
    keys: tuple[tuple[str, str], ...] = ()
    plain: bool = False
    blank: bool = False
    tint: int = 0

    def __post_init__(self) -> None:
        if is_fixed_table(self.settings):
            checks.settle(self, {"truth": None})

    @property
    def has_sliders(self) -> bool:
        """Whether this is an OU task."""
        return isinstance(self.settings, SliderSettings)

    @property
    def score(self) -> float | None:
        """The return so far, if the rewards of the whole episode are at hand."""
        rewards = self.steps.get("reward")
        return None if rewards is None or len(rewards) <= self.step else float(np.nansum(rewards))

    @property
    def clock(self) -> str:
        """How far the episode has come."""
        if self.kind == "experiment":
            return f"Trials used: {self.step} of {self.limit}"
        if not self.has_sliders:
            return f"Trial {min(self.step + 1, self.limit)} of {self.limit}"
        if self.limit and self.truth is None:
            return f"{(self.limit - self.step) / SLIDER_RATE:.1f} s left"
        return f"{self.step / SLIDER_RATE:.1f} s"

    def latest(self, series: str) -> Any:
        """The last row of a series."""
        return self.steps[series][-1]

    def scales(self) -> Array:
        """The answers: a strength for each link, or a stream's `CHANCE`, `OBSERVED` and `HIDDEN`."""
        if self.answers is not None:
            return self.answers
        return self.latest("answers") if self.has_sliders else stream_answers(self.latest("action"))

    def link_beliefs(self) -> Array:
        """(links, strengths) probabilities."""
        assert self.belief is not None
        return self.belief.numbers.reshape(-1, len(self.settings.strengths))

    def guess(self) -> tuple[str, Array] | None:
        """The network to set beside the truth, with its caption: the answer, or else the observer's likeliest links."""
        if self.kind == "identify":
            return "Answer", from_links(self.scales())
        if self.belief is None:
            return None
        return "Observer's guess", from_links(np.array(self.settings.strengths)[self.link_beliefs().argmax(1)])

    def verdict(self) -> str:
        """How an OU episode went, once the truth is known."""
        guess = self.guess()
        if self.kind == "control" and self.score is not None:
            return f"Score {spell(self.score)} of {self.limit}"
        if guess is None or self.truth is None:
            return ""
        right = np.isclose(to_links(guess[1]), to_links(self.truth))
        return f"{right.sum()} of {right.size} links right"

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


def is_fixed_table(settings: Any) -> bool:
    """Whether a task shows a given list of trials. No world made those: the one that it draws is only for scoring."""
    return getattr(settings, "stream", "random") != "random"


def kind_of(task: Task) -> str:
    """A task's `Scene.kind`."""
    return type(task).__name__.lower()


def task_series(task: Task, lane: int) -> dict[str, Array]:
    """The newest row of the series that a task shows but its info leaves out."""
    if isinstance(task, Identify):
        return {"answers": task.answers.take(lane)}
    if isinstance(task, Control):
        return {"band": task.band.take(lane)[0] * np.float32(task.settings.bound)}
    if isinstance(task, Predict):
        return {"next_cause": task.coming.take(lane)[CAUSE].astype(np.int64)}
    return {}


def stream_answers(actions: Array) -> Array:
    """A stream's actions as (..., 3) `CHANCE`, `OBSERVED` and `HIDDEN`; NaN for those that the task does not take."""
    answers = np.full((*actions.shape[:-1], 3), np.nan)
    answers[..., : actions.shape[-1]] = actions.clip(-1, 1)
    answers[..., [CHANCE, HIDDEN]] = (answers[..., [CHANCE, HIDDEN]] + 1) / 2
    return answers


def variable_names(n: int) -> list[str]:
    """X, Y and Z as in the paper; a larger network goes on with A, B, C."""
    return list("XYZABCDEFGHIJKLMNOPQRSTUVW"[:n]) if n <= 26 else [str(i) for i in range(n)]


def link_names(n: int) -> list[str]:
    """In the order of `to_links`."""
    return [f"{cause} → {effect}" for cause, effect in permutations(variable_names(n), 2)]


def strength_names(strengths: tuple[float, ...]) -> list[str]:
    """The paper's three words where they fit, and otherwise numbers."""
    return ["inverted", "none", "regular"] if np.sign(strengths).tolist() == [-1, 0, 1] else [*map(spell, strengths)]


def spell(number: float, digits: int = 2) -> str:
    """Rounded, without trailing zeros, and with a real minus sign."""
    return f"{round(float(number), digits) + 0.0:g}".replace("-", "−")


def spell_value(value: float, bound: float) -> str:
    """A slider's value: a whole number, unless the bound is too small for that."""
    return spell(value, 2 - int(np.floor(np.log10(bound))))
