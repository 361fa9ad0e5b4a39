"""A plain snapshot of what is shown. Environments, play and replay all make one, and it draws itself."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from pygame import FRect

    from ouenvs.drawing.canvas import Canvas

Array = NDArray[Any]
Part = tuple[str, int]
"""Something that can be clicked or have the focus, such as `("dial", 2)`."""
Keys = tuple[tuple[str, str], ...]
"""Keys, each with what it does."""

SHOWABLE = ("goal", "rules", "clock", "score", "traces", "belief", "truth")
"""What a study may show or hide."""
_OF_EVERY_TASK = ("action", "reward", "seconds")
_MOST_SPELLED = 12


@dataclass(frozen=True)
class Belief:
    """What an observer believes at one step.

    Attributes:
        observer: Its name.
        numbers: (size,) its part of the observation.
        entropy: (rows,) its doubt in bits, after each of the latest steps.
        has_family_layout: Whether `numbers` mean what those of the family's own observers do.
        model: The world's arguments as the observer takes them to be.
        assumed: Those among them that it was told to assume, by name.
    """

    observer: str
    numbers: Array
    entropy: Array
    has_family_layout: bool
    model: Any = None
    assumed: Mapping[str, Any] = field(default_factory=dict)

    @property
    def assumptions(self) -> str:
        """`assumed` in words, with a user's function by its own name."""
        spelled = [
            f"{name}={','.join(map(str, each)) if isinstance(each, list) else each}"
            for name, each in self.assumed.items()
        ]
        return "assumes " + re.sub(r"(?<=[=,])[^,=]+:(?=[^\W\d])|\.0\b", "", ", ".join(spelled)) if spelled else ""


@dataclass(frozen=True, kw_only=True)
class Scene:
    """One moment of one episode. For a picture of your own, subclass it, and write `draw` and `lines`.

    As it stands it shows a trace of each series, the belief's numbers, the entropy, and at the end the truth.

    Attributes:
        rate: Steps a second, as people watch them.
        drawn: The series that `draw` and `lines` know; any others are written out below them. None is all.
        title: The heading.
        settings: The arguments in force in this episode; None in the replay of a family that is not loaded.
        steps: The latest rows of each series, by name: the evidence, `action`, `reward` and the task's `series`.
        step: The steps taken.
        limit: The step at which the episode will end, or 0 if that is unknown.
        belief: The observer's, if it is to be shown.
        truth: The hidden structure, once it may be seen.
        truth_parts: With it, all that was hidden, by name.
        answers: Where a person's answers stand, with NaN for those not given.
        dials: The name and the value of each entry of the action that a person sets on a dial, by its index.
        focus: The parts that the keyboard is on.
        prompt: A line of advice.
        button: The label of the button beside it.
        keys: Each key that works now, and what it does.
        plain: Show only what a study's participants may see: the task, and what is `shown`.
        shown: Those of `SHOWABLE` that they may see.
        scoring: Sentences that say how the score comes about.
        points: The score by a person's final answers, once these are given.
    """

    rate: ClassVar[int] = 5
    drawn: ClassVar[tuple[str, ...] | None] = None

    title: str
    settings: Any
    steps: Mapping[str, Array]
    step: int
    limit: int = 0
    belief: Belief | None = None
    truth: Array | None = None
    truth_parts: Mapping[str, Array] = field(default_factory=dict)
    answers: Array | None = None
    dials: Mapping[int, tuple[str, float]] = field(default_factory=dict)
    focus: tuple[Part, ...] = ()
    prompt: str = ""
    button: str = ""
    keys: Keys = ()
    plain: bool = False
    shown: Collection[str] = ("rules", "clock")
    scoring: tuple[str, ...] = ()
    points: float | None = None

    def shows(self, what: str) -> bool:
        """Whether something may be seen.

        Args:
            what: "goal", "rules", "clock", "score", "traces", "belief" or "truth".

        Returns:
            True, unless a study hides it.
        """
        return not self.plain or what in self.shown

    @classmethod
    def variables(cls, settings: Any) -> list[str]:
        """What a study's `names` stand in for.

        Args:
            settings: The task's arguments.

        Returns:
            The words by which this picture calls the variables.
        """
        return []

    @classmethod
    def phrases(cls, settings: Any, shown: Collection[str]) -> Iterable[str]:
        """What a study's `words` can replace in this picture and its controls. A blank is written as `{n}`.

        Args:
            settings: The task's arguments.
            shown: What the study shows.

        Returns:
            The phrases.
        """
        return ["Step {n} of {m}", "Step {n}", "Step", "Enter", "step", "choose", "turn", "Shift", "finely", "Truth"]

    def draw(self, canvas: "Canvas", body: "FRect") -> None:
        """Draw what lies between the heading and the prompt.

        Args:
            canvas: The page, 960 × 600 units.
            body: The room on it.
        """
        from ouenvs.drawing.traces import draw_traces

        draw_traces(canvas, body, self)

    def lines(self) -> list[str]:
        """The same in words, for `render_mode="ansi"`.

        Returns:
            The lines below the heading.
        """
        rows = {name: self.latest(name) for name in self.steps if name not in _OF_EVERY_TASK}
        rows |= {"belief": self.belief and self.belief.numbers, "truth": self.truth}
        return [f"{name}: {spell_all(row)}" for name, row in rows.items() if row is not None]

    def latest(self, series: str) -> Any:
        """The last row of a series.

        Args:
            series: Its name in `steps`.

        Returns:
            A number, or (k,) numbers.
        """
        return self.steps[series][-1]

    @property
    def clock(self) -> str:
        """How far the episode has come."""
        return f"Step {self.step}" + f" of {self.limit}" * bool(self.limit)

    @property
    def score(self) -> float | None:
        """The return so far, if the rewards of the whole episode are at hand."""
        if self.points is not None:
            return self.points
        rewards = self.steps.get("reward")
        return None if rewards is None or len(rewards) <= self.step else float(np.nansum(rewards))

    @property
    def costs(self) -> str:
        """What is charged, in a few words for the heading."""
        return ""

    @property
    def shows_score(self) -> bool:
        """Whether the picture's heading has the score."""
        return bool(self.score or self.scoring)

    @property
    def family_belief(self) -> Belief | None:
        """The belief, if it is laid out as those of the family's observers. Of any other, draw only the entropy."""
        return self.belief if self.belief and self.belief.has_family_layout else None

    @property
    def further(self) -> str:
        """The last row of each series that is not `drawn`."""
        known = self.steps if self.drawn is None or self.plain else (*self.drawn, *_OF_EVERY_TASK)
        return "    ".join(f"{name}: {spell_all(self.latest(name))}" for name in self.steps if name not in known)


def describe(scene: Scene) -> str:
    """A few lines that say what a picture would show."""
    heading = [scene.title, scene.clock]
    if scene.score is not None:
        heading.append(f"score {spell(scene.score)}")
    if scene.belief is not None:
        heading.append(f"{scene.belief.observer} observer: {scene.belief.entropy[-1]:.2f} bits left")
        heading.append(scene.belief.assumptions)
    return (
        "\n".join([" | ".join(filter(None, [*heading, scene.costs])), *scene.lines(), *filter(None, [scene.further])])
        + "\n"
    )


def spell(number: float, digits: int = 2) -> str:
    """Rounded, without trailing zeros, and with a real minus sign."""
    return f"{round(float(number), digits) + 0.0:g}".replace("-", "−")


def spell_all(numbers: ArrayLike) -> str:
    """The first dozen entries of an array."""
    flat = np.ravel(numbers)
    return " ".join(map(spell, flat[:_MOST_SPELLED])) + " …" * (len(flat) > _MOST_SPELLED)
