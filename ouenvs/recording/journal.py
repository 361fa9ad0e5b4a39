"""What a recording holds beside the rows of its episodes: a person's answers to questions, and what happened when."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime, timedelta
from typing import Any

from ouenvs.terminal.output import as_cell

Cell = str | float | bool | None
"""What fits in one cell of a table."""


def timestamp(seconds_ago: float = 0) -> str:
    """A time in UTC, as ISO 8601."""
    return (datetime.now(UTC) - timedelta(seconds=seconds_ago)).isoformat(timespec="milliseconds")


@dataclass(frozen=True, kw_only=True)
class Response:
    """An answer to one question.

    Attributes:
        part: The name of the part of the study that asked.
        question: The question's name.
        answer: A number, the chosen option or free text; None if it was left open.
        episode: For a rating, the number of the episode that it follows.
        attempt: For a quiz, which try this was, from 1.
        correct: For a quiz, whether the answer was right.
        seconds: How long its page had been shown.
        time: When it was given.
    """

    part: str
    question: str
    answer: Cell
    episode: int | None = None
    attempt: int | None = None
    correct: bool | None = None
    seconds: float | None = None
    time: str = field(default_factory=timestamp)


@dataclass(frozen=True)
class Event:
    """Something that happened in a study. docs/recording-format.md lists the names.

    Attributes:
        name: Such as "opened" or "finished".
        details: What else is known of it.
        time: When it happened.
    """

    name: str
    details: Mapping[str, Cell] = field(default_factory=dict)
    time: str = field(default_factory=timestamp)


def copies(description: Mapping[str, Any]) -> dict[str, str]:
    """A description's responses and notes as the text of CSV files, by file name. Those without rows are left out."""
    factors, notes = description.get("factors", {}), description.get("notes", {})
    tables = {
        "responses.csv": [
            {each.name: row[each.name] for each in fields(Response)} for row in description.get("responses", ())
        ],
        "notes.csv": [
            {"episode": int(index), **factors.get(index, {}), **notes.get(index, {})}
            for index in sorted(factors | notes, key=int)
        ],
    }
    return {name: _table(rows) for name, rows in tables.items() if rows}


def _table(rows: list[dict[str, Cell]]) -> str:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines: list[Sequence[Cell]] = [columns, *([row.get(column) for column in columns] for row in rows)]
    csv.writer(text := io.StringIO()).writerows([map(_cell, line) for line in lines])
    return text.getvalue()


def _cell(value: Cell) -> Cell:
    return as_cell(value) if isinstance(value, str) else int(value) if isinstance(value, bool) else value
