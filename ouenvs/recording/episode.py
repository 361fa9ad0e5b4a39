"""An episode and a recording, as they stand in memory."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouenvs import checks, loading
from ouenvs.core.family import FAMILIES
from ouenvs.core.registry import ENTRIES
from ouenvs.recording.journal import Cell, Event, Response

LONGEST_TEXT = 200
BELIEF_SHOWN, CUT_SHORT = "belief shown", "cut short"
AIDED_OR_CUT_SHORT = (BELIEF_SHOWN, CUT_SHORT)
"""The conditions of episodes that say nothing of what their player can do alone."""


@dataclass(frozen=True, eq=False)
class Episode:
    """One finished episode. docs/recording-format.md lists the names in use. NaN is not asked, or not answered.

    Args:
        env_id: The task's id.
        steps: Named series of one length, each (rows,) or (rows, k). Among them is its family's evidence.
        truth: Named numbers, vectors or matrices that were true.
        judged: The final answers, by the same names.
        arguments: The env's arguments in this episode.
        seed: What `reset` was given.
        practice: Whether it was only practice.
        condition: An experiment's condition, or one of `AIDED_OR_CUT_SHORT`.
        factors: In a study, the level of each factor, whether it varies between people or within them.
        notes: How a person played it, such as when and by which device: a number, a flag or text for each name.
    """

    env_id: str
    steps: Mapping[str, NDArray]
    truth: Mapping[str, Any] = field(default_factory=dict)
    judged: Mapping[str, Any] = field(default_factory=dict)
    arguments: Mapping[str, Any] = field(default_factory=dict)
    seed: int | None = None
    practice: bool = False
    condition: str = ""
    factors: Mapping[str, str] = field(default_factory=dict)
    notes: Mapping[str, Cell] = field(default_factory=dict)

    def __post_init__(self) -> None:
        steps = {_name(name): _series(name, series) for name, series in self.steps.items()}
        needs = [family.evidence for family in FAMILIES.values()]
        # The family of an id that is not registered may be a user's, whose file is not imported.
        if not steps or (self.env_id in ENTRIES and not any(steps.keys() >= set(names) for names in needs)):
            raise ValueError(f"an episode's steps need {', or '.join(' and '.join(names) for names in needs)}")
        lengths = {name: len(series) for name, series in steps.items()}
        if len(set(lengths.values())) > 1:
            raise ValueError(f"an episode's series must have one length, not {lengths}")
        truth, judged = _quantities(self.truth), _quantities(self.judged)
        for name in truth.keys() & judged.keys():
            if truth[name].shape != judged[name].shape:
                raise ValueError(f"the true and the judged {name} must have the same shape")
        checks.settle(
            self,
            {
                "env_id": plain_text("env_id", self.env_id),
                "steps": steps,
                "truth": truth,
                "judged": judged,
                "arguments": as_json("arguments", self.arguments),
                "seed": None if self.seed is None else checks.integer("seed", self.seed),
                "practice": checks.flag("practice", self.practice),
                "condition": plain_text("condition", self.condition),
                "factors": {_name(name): plain_text(name, level) for name, level in self.factors.items()},
                "notes": _notes(self.notes),
            },
        )

    def __len__(self) -> int:
        """The number of rows in each series."""
        return len(next(iter(self.steps.values())))

    @property
    def family(self) -> str:
        """The name of the family whose evidence it has; or "" if no family that is imported has such evidence."""
        fitting = [name for name, family in FAMILIES.items() if self.steps.keys() >= set(family.evidence)]
        if len(fitting) > 1 and self.env_id in ENTRIES:
            return loading.load(ENTRIES[self.env_id].task).family.name
        return fitting[0] if fitting else ""


@dataclass(frozen=True, eq=False)
class Recording:
    """What one person or policy did.

    Args:
        participant: Their name.
        episodes: In the order in which they were finished.
        details: Any JSON object, such as an experiment's plan.
        responses: Their answers to a study's questions, in the order in which they were given.
        events: What happened in the study, in order.
    """

    participant: str
    episodes: tuple[Episode, ...]
    details: Mapping[str, Any] = field(default_factory=dict)
    responses: tuple[Response, ...] = ()
    events: tuple[Event, ...] = ()


def plain_text(name: str, text: Any) -> str:
    """One short line of text."""
    if not isinstance(text, str) or not text.isprintable() or len(text) > LONGEST_TEXT:
        raise ValueError(f"{name} must be one line of at most {LONGEST_TEXT} characters, not {text!r}")
    return text


def as_json(name: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """A copy as JSON would give it back: arrays and tuples become lists."""
    try:
        return json.loads(json.dumps(dict(values), default=lambda array: array.tolist(), allow_nan=False))
    except (AttributeError, TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold only JSON values: {error}") from None


def _name(name: str) -> str:
    if not (isinstance(name, str) and name.isidentifier()) or name in ("episode", "step"):
        raise ValueError(f"{name!r} cannot name a column: use a word other than episode and step")
    return name


def _notes(given: Mapping[str, Cell]) -> dict[str, Cell]:
    notes = as_json("notes", given)
    for name, note in notes.items():
        if isinstance(note, list | dict):
            raise ValueError(f"the note {name} must be one number, flag or text, not {note!r}")
    return {_name(name): note for name, note in notes.items()}


def _series(name: str, given: Any) -> NDArray:
    series = np.array(given)
    if series.dtype.kind not in "biuf" or series.ndim not in (1, 2) or not series.size:
        raise ValueError(f"{name} must be numbers of shape (rows,) or (rows, k), and not empty")
    return series


def _quantities(given: Mapping[str, Any]) -> dict[str, NDArray[np.float64]]:
    """Arrays by name. One that is wholly NaN is the same as one left out."""
    arrays = {_name(name): checks.array(name, value, gaps=True).copy() for name, value in given.items()}
    for name, array in arrays.items():
        if array.ndim > 2:
            raise ValueError(f"{name} must be a number, a vector or a matrix, not of shape {array.shape}")
    return {name: array for name, array in arrays.items() if not np.isnan(array).all()}
