"""Checked arguments, and their values in each lane of a batch."""

import annotationlib
import copy
import math
from collections.abc import Callable, Mapping
from dataclasses import Field, dataclass, fields, replace
from numbers import Real
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouenvs import checks

Array = NDArray[Any]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The base of a task's arguments: a frozen, keyword-only dataclass whose `__post_init__` checks them.

    A field named `horizon` ends each episode at that step. Fields of type `float`, and the whole numbers named in
    `counts`, are adjustable: they may differ from env to env, and change between episodes.
    """

    counts: ClassVar[tuple[str, ...]] = ("horizon",)

    def __post_init__(self) -> None:
        """Raise `ValueError` for a bad value."""

    def frozen(self) -> tuple[str, ...]:
        """The numbers that must not be adjusted after all, such as one that `Task.setup` builds on.

        Returns:
            Their names.
        """
        return ()


class LaneSettings[S: Settings]:
    """Settings whose numbers may differ by lane. A change waits for each lane's next episode.

    Attributes:
        made: The settings that the batch was made with.
        settings: Those in force. A number that differs by lane is a (lanes,) array there.
        current: Each number in force, always as a (lanes,) array, with NaN for None.
        waiting: (lanes,) where a change waits, or None if none does.
    """

    def __init__(self, settings: S, lanes: int) -> None:
        self.made = self.settings = settings
        self.lanes = lanes
        self.waiting: Mask | None = None
        numbers = [each.name for each in fields(settings) if _is_adjustable(each, settings)]
        self.adjustable = [name for name in numbers if name not in settings.frozen()]
        self._asked = {name: self._column(name, getattr(settings, name)) for name in numbers}
        self.current = SimpleNamespace(**self._asked)

    def checked(self, changes: Mapping[str, Any], chosen: Mask | None) -> SimpleNamespace:
        """What `current` would become if the chosen lanes took those `changes` that are its own. Nothing changes."""
        asked = dict(self._asked)
        for name in changes.keys() & asked.keys():
            column = self._column(name, changes[name])
            asked[name] = column if chosen is None else np.where(chosen, column, asked[name])
        # The values that an argument may take form a range, so its least and its greatest speak for all.
        columns = [
            np.where(np.isnan(asked[name]), gap, asked[name])
            for name in changes.keys() & asked.keys()
            for gap in (-9e99, 9e99)
        ]
        for lane in {int(pick(column)) for column in columns for pick in (np.argmin, np.argmax)}:
            replace(self.made, **_of_lane(asked, lane))
        return SimpleNamespace(**asked)

    def ask(self, asked: SimpleNamespace) -> None:
        """Take what `checked` gave."""
        self._asked = vars(asked)
        self._note_waiting()

    def begin(self, beginning: Mask) -> bool:
        """Put waiting changes in force where an episode is about to begin, and say whether there were any."""
        if self.waiting is None or not (self.waiting & beginning).any():
            return False
        values = {
            name: old if old is self._asked[name] else np.where(beginning, self._asked[name], old)
            for name, old in vars(self.current).items()
        }
        differing = {name: column for name, column in values.items() if _differs(column, column[0]).any()}
        self.current, self.settings = SimpleNamespace(**values), copy.copy(self.made)
        checks.settle(self.settings, _of_lane(values, 0) | differing)
        self._note_waiting()
        return True

    def of_lane(self, lane: int) -> S:
        """The settings in force in one lane."""
        is_as_made = self.settings is self.made
        return self.made if is_as_made else replace(self.made, **_of_lane(vars(self.current), lane))

    def _note_waiting(self) -> None:
        pairs = [(self._asked[name], old) for name, old in vars(self.current).items() if old is not self._asked[name]]
        waiting = np.any([_differs(*pair) for pair in pairs], 0)
        self.waiting = waiting if waiting.any() else None

    def _column(self, name: str, value: Any) -> Array:
        column, is_count = np.array(value), name in self.made.counts
        if column.dtype == object:
            column = np.array(np.where(np.equal(column, None), math.nan, column).tolist())  # type: ignore[call-overload]
        elif column.dtype.kind == "f" and np.isnan(column).any():
            raise ValueError(f"{name} must be a finite number, not {value!r:.60}")
        if column.dtype.kind not in ("iu" if is_count else "iuf") or column.shape not in ((), (self.lanes,)):
            each = f", or one for each of {self.lanes} envs" * (self.lanes > 1)
            raise ValueError(f"{name} must be a {'whole ' * is_count}number{each}, not {value!r:.60}")
        return np.broadcast_to(column.astype(int if is_count else float), self.lanes)


def _is_adjustable(field: Field[Any], settings: Settings) -> bool:
    # In a file with `from __future__ import annotations`, the type is text.
    value, kinds = getattr(settings, field.name), annotationlib.type_repr(field.type).strip("'").split(" | ")
    if field.name in settings.counts:
        return value is not None
    return "float" in kinds and (value is None or isinstance(value, Real))


def _of_lane(columns: Mapping[str, Array], lane: int) -> dict[str, float | None]:
    return {name: None if math.isnan(column[lane]) else column[lane].item() for name, column in columns.items()}


def _differs(a: Array, b: Array) -> Mask:
    return (a != b) & ((a == a) | (b == b))


def compact(current: SimpleNamespace) -> SimpleNamespace:
    """`current`, with a single entry for each number that has never differed by lane."""
    return SimpleNamespace(**{name: each if each.strides[0] else each[:1] for name, each in vars(current).items()})


def for_each_lane(column: Array, compute: Callable[[Any], ArrayLike]) -> Array:
    """`compute` of each lane's value in a column of `current`, stacked. It is called once for each distinct one."""
    distinct, places = np.unique(column, return_inverse=True)
    return np.array([compute(None if math.isnan(value) else value) for value in distinct.tolist()])[places]


def as_arguments(settings: Settings) -> dict[str, Any]:
    """Settings as JSON values."""
    values = {field.name: getattr(settings, field.name) for field in fields(settings)}
    for name, value in values.items():
        if isinstance(value, np.ndarray):
            values[name] = [None if each != each else each for each in value.tolist()]
    return {name: _as_lists(value) for name, value in values.items()}


def _as_lists(value: Any) -> Any:
    return [_as_lists(each) for each in value] if isinstance(value, tuple) else value
