"""Episodes as the rows of three tidy tables, and back."""

import io
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouenvs.recording.episode import Episode

TABLES = ("episodes", "steps", "answers")
Layout = dict[str, dict[str, Any]]
"""For each series in the steps table, its `dtype` and its `width` (None for a single column)."""

_FORMULA_STARTS = ("=", "+", "-", "@", "'")


def as_cell(text: str) -> str:
    """Text that a spreadsheet will not run as a formula: a leading apostrophe guards it."""
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def layout_of(episode: Episode) -> Layout:
    """The columns that this episode's steps need."""
    return {
        name: {"dtype": series.dtype.name, "width": series.shape[1] if series.ndim == 2 else None}
        for name, series in episode.steps.items()
    }


def headers(layout: Layout) -> dict[str, list[str]]:
    """Each table's column names."""
    return {
        "episodes": [
            "episode",
            "participant",
            "env_id",
            "condition",
            "practice",
            "seed",
            "rows",
            "arguments",
        ],
        "steps": ["episode", "step", *(column for name in layout for column in _columns(name, layout))],
        "answers": ["episode", "quantity", "row", "column", "truth", "judged"],
    }


def rows_of(episode: Episode, index: int, participant: str, layout: Layout) -> dict[str, list]:
    """The rows that an episode adds to each table."""
    texts = map(as_cell, (participant, episode.env_id, episode.condition))
    summary = [
        index,
        *texts,
        int(episode.practice),
        episode.seed,
        len(episode),
        json.dumps(episode.arguments),
    ]
    columns = [_cells(each) for name in layout for each in episode.steps[name].reshape(len(episode), -1).T]
    return {
        "episodes": [summary],
        "steps": [(index, step, *cells) for step, cells in enumerate(zip(*columns, strict=True))],
        "answers": [(index, *cells) for cells in _answer_rows(episode)],
    }


def read_episodes(folder: Path, layout: Layout, counts: Mapping[str, int]) -> tuple[Episode, ...]:
    """The episodes in the first `counts[table]` rows of each table."""
    if not counts["episodes"]:
        return ()
    summaries, steps, answer_rows = (_read(folder, table, layout, counts[table]) for table in TABLES)
    if strays := set(answer_rows["episode"]) - set(summaries["episode"]):
        raise ValueError(f"answers.csv has an episode {strays.pop()!r}, which episodes.csv lacks")
    answers = _gather_answers(answer_rows)
    lengths = summaries["rows"].astype(int).to_numpy()
    if not np.array_equal(steps["episode"], np.repeat(summaries["episode"].astype(int), lengths)):
        raise ValueError("steps.csv does not hold the episodes of episodes.csv, in their order")
    series = {name: np.split(_series(steps, name, layout), lengths.cumsum()[:-1]) for name in layout}
    return tuple(
        Episode(
            env_id=row.env_id.removeprefix("'"),
            steps={name: parts[index] for name, parts in series.items()},
            truth=answers[row.episode, "truth"],
            judged=answers[row.episode, "judged"],
            arguments=json.loads(row.arguments),
            seed=int(row.seed) if row.seed else None,
            practice=bool(int(row.practice)),
            condition=row.condition.removeprefix("'"),
        )
        for index, row in enumerate(summaries.itertuples())
    )


def _columns(name: str, layout: Layout) -> list[str]:
    width = layout[name]["width"]
    return [name] if width is None else [f"{name}_{index}" for index in range(width)]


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


def _gather_answers(table: Any) -> dict[tuple[str, str], dict[str, NDArray]]:
    """Arrays by (episode, "truth" or "judged"), then by quantity."""
    cells: dict[tuple[str, str, str], dict[tuple[int, ...], float]] = defaultdict(dict)
    for row in table.itertuples():
        place = tuple(int(index) for index in (row.row, row.column) if index)
        for side in ("truth", "judged"):
            cells[row.episode, side, row.quantity][place] = float(getattr(row, side) or "nan")
    answers: dict[tuple[str, str], dict[str, NDArray]] = defaultdict(dict)
    for (episode, side, quantity), numbers in cells.items():
        shape = [last + 1 for last in max(numbers)]
        answers[episode, side][quantity] = np.reshape([numbers[each] for each in np.ndindex(*shape)], shape)
    return answers


def _read(folder: Path, table: str, layout: Layout, count: int) -> Any:
    """The first `count` rows, as a data frame: of floats for the steps, and otherwise of text."""
    import pandas as pd

    header = headers(layout)[table]
    # What lies past the counted rows may stop anywhere, even inside a character or a quotation.
    with (folder / f"{table}.csv").open("rb") as file:
        if file.readline().decode("utf-8-sig").rstrip().split(",") != header:
            raise ValueError(f"{table}.csv should have the columns {', '.join(header)}")
        lines = list(islice(file, count))
    if len(lines) != count:
        raise ValueError(f"{table}.csv has {len(lines)} rows, and should have {count}")
    # A blank row would take the place of a counted one, and so drop the last.
    if blank := next((number for number, line in enumerate(lines, 2) if not line.strip(b", \t\r\n")), None):
        raise ValueError(f"line {blank} of {table}.csv is blank: remove it")
    if table == "steps":
        numbers = np.loadtxt(lines, delimiter=",", converters=lambda cell: float(cell or "nan"), ndmin=2)
        return pd.DataFrame(numbers, columns=header)
    return pd.read_csv(io.BytesIO(b"".join(lines)), names=header, dtype=str, keep_default_na=False)


def _series(steps: Any, name: str, layout: Layout) -> NDArray:
    numbers, dtype = steps[_columns(name, layout)].to_numpy(), np.dtype(layout[name]["dtype"])
    if dtype.kind != "f" and np.isnan(numbers).any():
        raise ValueError(f"steps.csv has an empty cell in {name}")
    return (numbers if layout[name]["width"] else numbers[:, 0]).astype(dtype)
