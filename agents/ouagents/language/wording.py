"""How any task reads in words, from the named parts of its observation and action. A family can say more."""

import inspect
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import ClassVar

import numpy as np

from ouagents.environments import AnyEnv
from ouagents.language.replies import LINKING, NUMBER, Phrase, ReplyError
from ouagents.policies.policy import Array
from ouagents.policies.scripted import Reader

_MOST_BELIEFS = 400  # numbers of an observer whose layout is unknown
_GAINS = {
    "entropy": "each bit by which its doubt (its entropy) falls",
    "surprise": "each bit by which a step changes its belief (the KL divergence)",
    "truth": "each bit by which its log probability of the truth rises, and lose as much when that falls",
    "confidence": "each step, times the probability that it gives to its likeliest structure",
}


class Wording(Reader):
    """Nothing that it says depends on the hidden truth: it reads only the task's arguments and observations.

    Attributes:
        told: The parts of the observation that a subclass shows in its own way, or that the history makes needless.
        spoken: The parts of the action that a subclass has phrases for.
        idle_meaning: What an action of all zeros does.
    """

    told: ClassVar[tuple[str, ...]] = ("time_left",)
    spoken: ClassVar[tuple[str, ...]] = ()
    idle_meaning = "does nothing"

    def __init__(self, env: AnyEnv) -> None:
        super().__init__(env)
        self.action_parts: Mapping[str, slice] = self.env.action_parts
        self.plain_parts = [name for name in self.parts if name not in self.told]

    def world(self) -> list[str]:
        """Paragraphs on what is hidden, and how it behaves."""
        return []

    def own_rules(self) -> list[str]:
        """What a task of the user's says of itself: its docstring, goal and scoring, and its own settings' numbers."""
        task = self.env.task
        if not (classes := _users_classes(task)):
            return []
        names = [name for cls in _users_classes(self.settings) for name in inspect.get_annotations(cls)]
        numbers = [f"{name} = {each}" for name in names if isinstance(each := getattr(self.settings, name, None), Real)]
        said = [inspect.cleandoc(cls.__doc__) for cls in reversed(classes) if cls.__doc__]
        said += [f"Goal: {task.goal}"] * bool(task.goal)
        said += [vars(cls)["scoring"] for cls in classes if vars(cls).get("scoring")]
        said += [f"Settings: {', '.join(numbers)}."] * bool(numbers)
        return said + [f"The columns {listed(self.plain_parts)} are on a scale of -1 to 1."] * bool(self.plain_parts)

    def rewards(self) -> list[str]:
        """Sentences on what is paid and charged."""
        if self.outer is None or not (settings := self.outer.settings).info_weight:
            return []
        return [f"An observer sees all that you see. You get {settings.info_weight:g} for {_GAINS[settings.gain]}."]

    def phrases(self) -> list[Phrase]:
        """What commands can say. Where two match, the earlier is taken."""
        found = []
        for name, part in self.action_parts.items():
            if name not in self.spoken:
                size, spelled = part.stop - part.start, "[ _-]".join(map(re.escape, name.lower().split("_")))
                usage = f"{name} <{'a number' if size == 1 else f'{size} numbers'}>"
                pattern = rf"{spelled}{LINKING}\[?\s?({NUMBER}(?:,? ?{NUMBER})*)"
                found.append(
                    Phrase(usage, "sets this part of the action, from -1 to 1", pattern, partial(self._set, name))
                )
        idle = r"(?:watch|wait|observe|pass|release|do nothing|no-?op|nothing)\b"
        return [*found, Phrase("watch", self.idle_meaning, idle, lambda action: None)]

    def _set(self, name: str, action: Array, numbers: str) -> None:
        values, part = [float(each) for each in re.findall(NUMBER, numbers)], action[self.action_parts[name]]
        if len(values) != len(part):
            raise ReplyError(f"{name} takes {len(part)} numbers, not {len(values)}")
        part[:] = np.clip(values, -1, 1)

    def check(self, action: Array) -> None:
        """Raise `ReplyError` if a command's phrases do not make a whole action."""

    def row(self, obs: Array) -> dict[str, str]:
        """One step of the history, by heading."""
        return {name: " ".join(spell(each, 3) for each in obs[self.parts[name]]) for name in self.plain_parts}

    def status(self, obs: Array, standing: Array) -> list[str]:
        """Lines on how things are now. `standing` is an action that holds what lasting phrases have said."""
        return []

    def belief(self, numbers: Array) -> list[str]:
        """The observer's part of the observation. It gives every option, so that a flat belief suggests none."""
        return [" ".join(f"{each:.2f}" for each in numbers)] if len(numbers) <= _MOST_BELIEFS else []

    @property
    def asks_at_end(self) -> bool:
        """Whether the last step's action holds answers, so that a turn should stop before it."""
        return False

    def begin(self) -> None:
        """Start an episode."""

    def gain_share(self, obs: Array, action: Array) -> float | None:
        """A move's expected gain as a share of the best move's, or None where that is unknown or nothing is to gain.

        It is called before every step.
        """
        return None


def _users_classes(thing: object) -> list[type]:
    return [cls for cls in type(thing).__mro__[:-1] if cls.__module__.partition(".")[0] != "ouenvs"]


def share_of_best(gain: float, best: float) -> float | None:
    """None where even the best move is expected to bring less than a thousandth of a bit or nat."""
    return None if max(gain, best) < 1e-3 else float(np.clip(gain / max(gain, best), 0, 1))


def spell(number: float, digits: int = 6) -> str:
    """Rounded, without trailing zeros."""
    return f"{round(float(number), digits) + 0.0:g}"


def listed(things: Iterable[object], joint: str = "and") -> str:
    """As in "a, b and c"."""
    *rest, last = [spell(each) if isinstance(each, float) else str(each) for each in things] or [""]
    return f"{', '.join(rest)} {joint} {last}" if rest else last


def table(rows: Sequence[Mapping[str, str]]) -> list[str]:
    """Rows with the same headings, as lines with aligned columns."""
    cells = [list(rows[0]), *(list(row.values()) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [" | ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in cells]
