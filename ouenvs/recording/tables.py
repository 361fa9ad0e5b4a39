"""Episodes as the rows of three tidy tables."""

import csv
import io
import json
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouenvs.recording.episode import Episode
from ouenvs.terminal.output import as_cell

TABLES = ("episodes", "steps", "answers")
Layout = dict[str, dict[str, Any]]
"""For each series in the steps table, its `dtype` and its `width` (None for a single column)."""


def layout_of(episode: Episode) -> Layout:
    """The columns that this episode's steps need."""
    return {
        name: {"dtype": series.dtype.name, "width": series.shape[1] if series.ndim == 2 else None}
        for name, series in episode.steps.items()
    }


def headers(layout: Layout) -> dict[str, list[str]]:
    """Each table's column names."""
    return {
        "episodes": ["episode", "participant", "env_id", "condition", "practice", "seed", "rows", "arguments"],
        "steps": ["episode", "step", *(column for name in layout for column in columns_of(name, layout))],
        "answers": ["episode", "quantity", "row", "column", "truth", "judged"],
    }


def rows_of(episode: Episode, index: int, participant: str, layout: Layout) -> dict[str, list[str]]:
    """The lines of CSV that an episode adds to each table."""
    texts = map(as_cell, (participant, episode.env_id, episode.condition))
    summary = [index, *texts, int(episode.practice), episode.seed, len(episode), json.dumps(episode.arguments)]
    columns = [_cells(each) for name in layout for each in episode.steps[name].reshape(len(episode), -1).T]
    return {
        "episodes": _lines([summary]),
        "steps": _lines([(index, step, *cells) for step, cells in enumerate(zip(*columns, strict=True))]),
        "answers": _lines([(index, *cells) for cells in _answer_rows(episode)]),
    }


def columns_of(name: str, layout: Layout) -> list[str]:
    """The columns of one series."""
    width = layout[name]["width"]
    return [name] if width is None else [f"{name}_{index}" for index in range(width)]


def _lines(rows: list) -> list[str]:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue().splitlines()


def _cells(column: NDArray) -> list:
    """Numbers with enough digits to come back exactly; NaN is an empty cell."""
    if column.dtype.kind != "f":
        return column.astype(np.int64).tolist()
    spell = repr if column.dtype == np.float64 else "{:.9g}".format
    return ["" if number != number else spell(number) for number in column.tolist()]


def _answer_rows(episode: Episode) -> Iterator[tuple]:
    for name, array in {**episode.truth, **episode.judged}.items():
        absent = np.full(array.shape, np.nan)
        truth, judged = (_cells(side.get(name, absent).ravel()) for side in (episode.truth, episode.judged))
        for place, *cells in zip(np.ndindex(array.shape), truth, judged, strict=True):
            yield name, *(*place, "", "")[:2], *cells
