"""A study, as its file describes it. docs/study-file.md has the meaning of each key."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from ouenvs.play.forms import Question

Levels = Mapping[str, str]
"""The level of each of some factors."""


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What a trial is and how it looks. The study, a part, an item of a list and a level may each set any of it."""

    id: str | None = None
    arguments: Mapping[str, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    controls: Mapping[str, Any] = field(default_factory=dict)
    show: tuple[str, ...] | None = None
    names: tuple[str, ...] | None = None
    words: Mapping[str, str] = field(default_factory=dict)

    def __or__(self, other: Self) -> Self:
        """With all that the other sets. Tables are joined key by key."""
        pairs = {each.name: (getattr(self, each.name), getattr(other, each.name)) for each in fields(self)}
        joined = {
            name: own | new if isinstance(new, dict) else own if new is None else new
            for name, (own, new) in pairs.items()
        }
        return type(self)(**joined)


@dataclass(frozen=True, kw_only=True)
class Part:
    """One stretch of a study.

    Attributes:
        where: Its key in the file.
        only: For each factor between people that it depends on, the levels that get it.
    """

    name: str
    where: str
    only: Mapping[str, tuple[str, ...]]

    def is_for(self, levels: Levels) -> bool:
        """Whether a person with these levels gets it."""
        return all(levels[factor] in allowed for factor, allowed in self.only.items())


@dataclass(frozen=True, kw_only=True)
class Text(Part):
    """Instructions, or with questions a questionnaire."""

    text: str
    button: str
    questions: "tuple[Question, ...]" = ()


@dataclass(frozen=True, kw_only=True)
class Consent(Text):
    """A text that must be agreed to."""


@dataclass(frozen=True, kw_only=True)
class Quiz(Text):
    """Questions that must all be answered rightly. After a mistake, the parts named in `review` are shown again."""

    answers: Mapping[str, str]
    review: tuple[str, ...]
    attempts: int


@dataclass(frozen=True, kw_only=True)
class Played(Part):
    """A part that runs a task. The factors that it is to `ignore` set nothing in it."""

    setup: Setup
    title: str
    ignore: tuple[str, ...]


@dataclass(frozen=True)
class Move:
    """Steps of a demonstration, in which parts of the action go evenly from `start` to `end`."""

    steps: int
    start: Mapping[str, Any]
    end: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Demo(Played):
    """An episode to watch."""

    caption: str
    seed: int
    moves: tuple[Move, ...]


@dataclass(frozen=True)
class Item:
    """An entry of a list of trials."""

    where: str
    setup: Setup
    condition: str
    seed: int | None


@dataclass(frozen=True, kw_only=True)
class Trials(Played):
    """Episodes to play.

    Attributes:
        source: The key of its list. Parts that draw from one list never give a person the same entry twice.
        draw: How many entries each block draws, or 0 for the whole list.
    """

    items: tuple[Item, ...]
    source: str
    draw: int
    repeat: int
    order: str
    within: tuple[str, ...]
    mixed: bool
    practice: bool
    before: str
    ratings: "tuple[Question, ...]"


@dataclass(frozen=True, kw_only=True)
class Bonus:
    """Money for points."""

    per_point: float
    least: float
    most: float

    def of(self, points: float) -> float:
        """What these points earn."""
        return round(min(max(self.per_point * points, self.least), self.most), 2)


@dataclass(frozen=True, kw_only=True)
class Online:
    """How people come to a served study, and how they leave it."""

    id_parameter: str
    require_id: bool
    allowed_ids: frozenset[str] | None
    keep_parameters: tuple[str, ...]
    completion_code: str
    completion_url: str
    stopped_code: str
    stopped_url: str
    at_once: int
    places: int


@dataclass(frozen=True, kw_only=True)
class Study:
    """All of it.

    Attributes:
        file: Its TOML file.
        files: All that it is made of: that file, its texts and its images.
        digest: A hash of them.
        images: The file of each image, by its address in the texts.
    """

    name: str
    file: Path
    files: tuple[Path, ...]
    digest: str
    images: Mapping[str, Path]
    title: str
    language: str
    setup: Setup
    between: Mapping[str, Mapping[str, Setup]]
    within: Mapping[str, Mapping[str, Setup]]
    parts: tuple[Part, ...]
    end: str
    stopped: str
    bonus: Bonus | None
    dropout_minutes: float
    online: Online

    def setup_at(self, levels: Levels, base: Setup | None = None, ignore: tuple[str, ...] = ()) -> Setup:
        """The study's own setup, then `base`, then that of each level."""
        setup = self.setup if base is None else self.setup | base
        for factor, level in levels.items():
            if factor not in ignore:
                setup |= (self.between.get(factor) or self.within[factor])[level]
        return setup
