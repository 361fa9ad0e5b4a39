"""`summarise`: anyone's recordings as tidy tables, with the participant and the condition in every row."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ouenvs import loading
from ouenvs.core.observer import Observer
from ouenvs.fitting.people import people_of, read_people
from ouenvs.fitting.sample import NO_CONDITION, by_name
from ouenvs.recording.episode import AIDED_OR_CUT_SHORT, Episode, Recording

Row = dict[str, Any]
ObserverLike = str | type[Observer] | None
TABLES = ("participants", "trials", "judgments", "interventions")
NO_OBSERVER = "none"
_PERSONAL = {"status", "trials", "counted_trials", "repeated_trials", "quiz_attempts", "bonus", "group"}
_KEYS = ("participant", "condition", "family", "trial", "counted")
_SEVERAL = "several"


class Tables:
    """A family's columns of a summary, and its plots. As it stands, it is that of a family which adds none.

    Attributes:
        measures: The columns of `trial` that are averaged for each participant, each with its heading.
        figures: The files that `draw` may write.
    """

    measures: ClassVar[dict[str, str]] = {}
    figures: ClassVar[tuple[str, ...]] = ()

    def trial(self, episode: Episode) -> Row:
        """An episode's own columns."""
        return {}

    def judgments(self, episode: Episode) -> list[Row]:
        """A row for each thing that was judged."""
        return [{"question": name, "judged": value} for name, each in episode.judged.items() for value in each.flat]

    def interventions(
        self, episodes: Sequence[Episode], observer: ObserverLike, advance: Callable[[float], None]
    ) -> list[list[Row]]:
        """For each episode, a row for each intervention. `advance` is told how many episodes get done."""
        advance(len(episodes))
        return [[] for _ in episodes]

    def findings(self, summary: Summary) -> list[str]:
        """Lines that say what the family's paper would ask of its counted rows."""
        return []

    def draw(self, folder: Path, summary: Summary) -> None:
        """Write those of `figures` that the family's counted rows have something for."""


@dataclass(frozen=True, eq=False)
class Summary:
    """What `summarise` gives. docs/summaries.md lists the columns.

    Attributes:
        participants: A row for each person.
        trials: A row for each episode.
        judgments: A row for each thing that was judged.
        interventions: A row for each intervention.
        factors: The columns that hold a study's factors.
    """

    participants: pd.DataFrame
    trials: pd.DataFrame
    judgments: pd.DataFrame
    interventions: pd.DataFrame
    factors: list[str] = field(default_factory=list)

    def _counted(self, family: str) -> Summary:
        """Only the rows of one family's episodes that count."""
        tables = [getattr(self, name) for name in TABLES[1:]]
        kept = [each[(each["family"] == family) & each["counted"].astype(bool)] for each in tables]
        return Summary(self.participants, *kept, factors=self.factors)  # type: ignore[misc]


def tables_of(family: str) -> Tables:
    """A family's part in a summary."""
    return loading.load(people_of(family).summary)()


def summarise(
    source: str | Path | Recording | Sequence[Recording],
    observer: ObserverLike = None,
    advance: Callable[[float], None] = lambda _: None,
) -> Summary:
    """Recordings as tidy tables.

    Args:
        source: Recordings, a folder of them, or a paper's file of data. Those of one participant are one person's.
        observer: The one by whose belief interventions are valued: any that `observer=` takes, or "none" to save
            the time. By default, the one that watches a replay of the task.
        advance: Is told each share of the work that gets done.

    Returns:
        The tables of participants, trials, judgments and interventions.
    """
    people: dict[str, list[Recording]] = {}
    for recording in by_name(read_people(source)):
        people.setdefault(recording.participant, []).append(recording)
    played = [row for name, recordings in people.items() for row in _played(name, recordings)]
    rows: dict[str, list[list[Row]]] = {name: [[] for _ in played] for name in TABLES[1:]}
    measures = ["points"]
    for family in dict.fromkeys(episode.family for episode, _, _ in played):
        tables, places = tables_of(family), [at for at, (each, _, _) in enumerate(played) if each.family == family]
        episodes, measures = [played[place][0] for place in places], measures + list(tables.measures)
        held = tables.interventions(episodes, observer, lambda count: advance(count / len(played)))
        for place, interventions in zip(places, held, strict=True):
            episode, _, extra = played[place]
            rows["trials"][place] = [_joined(_trial(episode) | tables.trial(episode), extra)]
            rows["judgments"][place], rows["interventions"][place] = tables.judgments(episode), interventions
    factors = {name: None for episode, _, _ in played for name in episode.factors}
    factors |= {name: None for each in people.values() for name in _between(each)}
    taken = {*_KEYS, *(name for table in rows.values() for each in table for row in each for name in row)}
    columns = {name: f"factor_{name}" if name in taken | _PERSONAL else name for name in factors}
    keys = [row | {columns[name]: level for name, level in episode.factors.items()} for episode, row, _ in played]
    found = [
        _frame(
            (key | row for key, own in zip(keys, rows[name], strict=True) for row in own), [*_KEYS, *columns.values()]
        )
        for name in TABLES[1:]
    ]
    by_person = dict(list(found[0].groupby("participant")))
    persons = (
        _person(name, each, by_person.get(name, found[0][:0]), measures, columns) for name, each in people.items()
    )
    return Summary(_frame(persons, _KEYS[:2]), *found, factors=list(columns.values()))  # type: ignore[misc]


def _played(participant: str, recordings: Sequence[Recording]) -> list[tuple[Episode, Row, Row]]:
    """Each of a person's episodes, the columns that name it, and the notes and ratings that go with it."""
    found, counts = [], dict[str, int]()
    for recording in recordings:
        for index, episode in enumerate(recording.episodes):
            counts[episode.family] = counts.get(episode.family, 0) + 1
            counted = not episode.practice and episode.condition not in AIDED_OR_CUT_SHORT
            key = participant, episode.condition or NO_CONDITION, episode.family, counts[episode.family], counted
            ratings = {each.question: each.answer for each in recording.responses if each.episode == index}
            notes = {f"note_{name}" if name in _KEYS else name: note for name, note in episode.notes.items()}
            found.append((episode, dict(zip(_KEYS, key, strict=True)), _joined(notes, ratings)))
    return found


def _trial(episode: Episode) -> Row:
    row: Row = {"env": episode.env_id, "practice": episode.practice, "steps": len(episode) - 1}
    if "points" in episode.notes or "reward" in episode.steps:
        row["points"] = episode.notes.get("points", np.nansum(episode.steps.get("reward", 0)))
    return row


def _person(
    name: str, recordings: Sequence[Recording], trials: pd.DataFrame, measures: Sequence[str], columns: dict[str, str]
) -> Row:
    between, counted = _between(recordings), trials[trials["counted"].astype(bool)]
    conditions = counted["condition"].unique().tolist() or [NO_CONDITION]
    row: Row = {"participant": name, "condition": "/".join(between.values()) or conditions[0]}
    if not between and len(conditions) > 1:
        row["condition"] = _SEVERAL
    row |= {columns[factor]: level for factor, level in between.items()}
    row |= {"trials": len(trials), "counted_trials": len(counted)}
    row |= {measure: counted[measure].mean() for measure in measures if measure in counted}
    if "repeated" in trials:
        row["repeated_trials"] = int((trials["repeated"] > 0).sum())
    for event in (event for recording in recordings for event in recording.events):
        row.setdefault("status", "unfinished")
        if event.name in ("finished", "stopped"):
            row["status"] = event.details.get("reason", event.name)
            row |= {"bonus": event.details["bonus"]} if "bonus" in event.details else {}
    responses = [each for recording in recordings for each in recording.responses if each.episode is None]
    if attempts := [each.attempt for each in responses if each.attempt]:
        row["quiz_attempts"] = max(attempts)
    answers = {each.question: each.answer for each in responses if each.attempt is None}
    return _joined(row, answers, {*_PERSONAL, *measures, *columns.values()})


def _between(recordings: Sequence[Recording]) -> dict[str, str]:
    """A person's levels of the factors that vary between people."""
    listed = (each.details.get("factors") for each in recordings)
    return {name: str(level) for each in listed if isinstance(each, dict) for name, level in each.items()}


def _joined(ours: Row, theirs: Row, reserved: Iterable[str] = ()) -> Row:
    """A row with a study's own columns added. One whose name is taken gets a prefix."""
    taken = {*ours, *_KEYS, *reserved}
    added = {name: value for name, value in theirs.items() if name not in ours or ours[name] != value}
    return ours | {f"answer_{name}" if name in taken else name: value for name, value in added.items()}


def _frame(rows: Iterable[Row], first: Sequence[str]) -> pd.DataFrame:
    table = pd.DataFrame(list(rows))
    return table.reindex(columns=list(dict.fromkeys([*first, *table.columns])))
