"""Episodes from the three tables. A row is known by its keys, not its place, so a sorted table reads the same."""

import codecs
import csv
import json
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ouenvs.recording.episode import Episode
from ouenvs.recording.tables import TABLES, Layout, columns_of, headers

Rows = dict[tuple[str, ...], list[str]]
"""The cells that follow each key."""


class Lines(NamedTuple):
    """The lines of a table, without its header and blank rows.

    Attributes:
        counted: Those of the episodes that the description counts.
        others: Those of later episodes.
        torn: A last line without a line break, which may stop anywhere, even inside a character.
    """

    counted: list[bytes]
    others: list[bytes]
    torn: bytes


def read_lines(folder: Path, table: str, description: Mapping[str, Any]) -> Lines:
    """Divide a table's lines by whether they belong to the recording."""
    header, finished = headers(description["series"])[table], description["rows"]["episodes"]
    data = (folder / f"{table}.csv").read_bytes()
    lines = [line for line in data.removeprefix(codecs.BOM_UTF8).splitlines() if line.strip(b", \t")]
    if not lines or lines[0].replace(b'"', b"").rstrip(b", ") != ",".join(header).encode():
        found = lines[0][:40].decode(errors="replace") if lines else ""
        raise ValueError(
            f"{table}.csv begins with {found!r}, and should have the columns {', '.join(header)}: save it as UTF-8 "
            "CSV with that first row, bare commas between cells (not semicolons or tabs), and decimal points"
        )
    # If only the final line break is missing, the last row is whole.
    is_whole = data.rstrip(b", \t").endswith((b"\n", b"\r")) or len(data) + 1 == description.get("bytes", {}).get(table)
    divided = Lines([], [], b"" if is_whole else lines.pop())
    for line in lines[1:]:
        episode = line.partition(b",")[0].strip(b'" ')
        if episode.isdigit():
            (divided.counted if int(episode) < finished else divided.others).append(line)
        elif line != lines[0]:
            raise ValueError(f"{table}.csv has a row without an episode's number in plain digits: mend {line[:40]!r}")
    return divided


def read_episodes(folder: Path, description: Mapping[str, Any]) -> tuple[Episode, ...]:
    """The episodes that the description counts in the tables, then those that wait in it."""
    layout, counts, waiting = description["series"], description["rows"], description.get("waiting", {})
    found: dict[str, Any] = {}
    for table in TABLES:
        lines = read_lines(folder, table, description) if counts["episodes"] else Lines([], [], b"")
        extra = [line.encode() for line in waiting.get(table, ())]
        if table == "steps":
            found[table] = _step_rows(lines.counted + extra, headers(layout)[table])
        else:
            found[table] = _text_rows(lines.counted + extra, table, headers(layout)[table])
        if (count := len(found[table]) - len(extra)) != counts[table]:
            mend = "restore it from a copy"
            if lines.torn:
                mend = f"it stops inside a row, so {mend}; or if its last row is whole, add a line break after it"
            raise ValueError(f"{table}.csv has {count} different rows, and should have {counts[table]}: {mend}")
    if not found["episodes"]:
        return ()
    summaries = [found["episodes"][(str(index),)] for index in range(len(found["episodes"]))]
    lengths = np.array([_whole("episodes", "rows", cells[5]) for cells in summaries])
    series, answers = _series(found["steps"], lengths, layout), _answers(found["answers"])
    return tuple(
        Episode(
            env_id=env_id.removeprefix("'"),
            steps={name: parts[index] for name, parts in series.items()},
            truth=answers[str(index), "truth"],
            judged=answers[str(index), "judged"],
            arguments=_arguments(arguments, index),
            seed=_whole("episodes", "seed", seed) if seed else None,
            practice=bool(_whole("episodes", "practice", practice)),
            condition=condition.removeprefix("'"),
            factors=description.get("factors", {}).get(str(index), {}),
            notes=description.get("notes", {}).get(str(index), {}),
        )
        for index, (_, env_id, condition, practice, seed, _, arguments) in enumerate(summaries)
    )


def _cells(line: bytes, table: str, header: list[str]) -> list[str]:
    try:
        cells = [cell for row in csv.reader([line.decode()]) for cell in row]
    except UnicodeDecodeError, csv.Error:
        raise ValueError(f"{table}.csv is not UTF-8 text at {line[:40]!r}: save it as CSV UTF-8") from None
    if len(cells) < len(header) or any(cells[len(header) :]):
        raise ValueError(f"{table}.csv has a row of {len(cells)} cells, not {len(header)}: mend {line[:40]!r}")
    return cells[: len(header)]


def _text_rows(lines: list[bytes], table: str, header: list[str]) -> Rows:
    """A row that is there twice counts once."""
    rows: Rows = {}
    keys = 1 if table == "episodes" else 4
    for line in lines:
        cells = _cells(line, table, header)
        if rows.setdefault(key := tuple(cell.strip() for cell in cells[:keys]), cells[keys:]) != cells[keys:]:
            raise ValueError(f"{table}.csv has two different rows for episode {', '.join(key)}: remove the wrong one")
    return rows


def _step_rows(lines: list[bytes], header: list[str]) -> NDArray[np.float64]:
    """(rows, columns) numbers, by episode and then step. A row that is there twice counts once."""
    if not lines:
        return np.empty((0, len(header)))
    try:
        rows = np.loadtxt(lines, delimiter=",", comments=None, converters=lambda cell: float(cell or "nan"), ndmin=2)
    except ValueError:
        rows = np.empty((0, 0))
    if rows.shape[1] != len(header):  # slower, but it takes quotes, and names what it cannot read
        cells = (zip(header, _cells(line, "steps", header), strict=True) for line in lines)
        rows = np.array([[_number("steps", *cell) for cell in row] for row in cells])
    rows = rows[np.lexsort((rows[:, 1], rows[:, 0]))]
    doubled = np.flatnonzero((rows[1:, :2] == rows[:-1, :2]).all(1))
    for first, second in zip(rows[doubled], rows[doubled + 1], strict=True):
        if not np.array_equal(first, second, equal_nan=True):
            raise ValueError(
                f"steps.csv has two different rows for episode {first[0]:.0f}, step {first[1]:g}: remove the wrong one"
            )
    return np.delete(rows, doubled, 0)


def _series(rows: NDArray[np.float64], lengths: NDArray[np.int64], layout: Layout) -> dict[str, list[NDArray]]:
    """Each series, cut into episodes."""
    ends, header, series = lengths.cumsum(), headers(layout)["steps"], {}
    if ends[-1] != len(rows):
        raise ValueError(f"episodes.csv counts {ends[-1]} rows, and steps.csv has {len(rows)}: mend the column rows")
    episodes = np.repeat(np.arange(len(lengths)), lengths)
    keys = np.column_stack([episodes, np.arange(len(rows)) - (ends - lengths)[episodes]])
    for episode, step in keys[(rows[:, :2] != keys).any(1)][:1]:
        raise ValueError(f"steps.csv is misnumbered at episode {episode}, step {step}: restore it from a copy")
    for name, kind in layout.items():
        numbers = rows[:, [header.index(column) for column in columns_of(name, layout)]]
        with np.errstate(invalid="ignore"):
            typed = numbers.astype(kind["dtype"])
        for episode, step in keys[(typed != numbers).any(1)][:1] if typed.dtype.kind != "f" else ():
            raise ValueError(f"steps.csv has an empty or impossible {name} at episode {episode}, step {step}")
        series[name] = np.split(typed if kind["width"] else typed[:, 0], ends[:-1])
    return series


def _answers(rows: Rows) -> dict[tuple[str, str], dict[str, NDArray]]:
    """Arrays by (episode, "truth" or "judged"), then by quantity."""
    cells: dict[tuple[str, str, str], dict[tuple[int, ...], float]] = defaultdict(dict)
    for (episode, quantity, *indices), sides in rows.items():
        place = tuple(_whole("answers", "row or column", index) for index in indices if index)
        for side, cell in zip(("truth", "judged"), sides, strict=True):
            cells[episode, side, quantity][place] = _number("answers", side, cell)
    answers: dict[tuple[str, str], dict[str, NDArray]] = defaultdict(dict)
    for (episode, side, quantity), numbers in cells.items():
        shape = [last + 1 for last in max(numbers)]
        if sorted(numbers) != list(np.ndindex(*shape)):
            raise ValueError(f"answers.csv lacks part of the {quantity} of episode {episode}: restore it from a copy")
        answers[episode, side][quantity] = np.reshape([numbers[each] for each in np.ndindex(*shape)], shape)
    return answers


def _number(table: str, column: str, cell: str) -> float:
    try:
        return float(cell.strip() or "nan")
    except ValueError:
        raise ValueError(f"{table}.csv has {cell!r} in {column}, which needs a number such as -1.5") from None


def _whole(table: str, column: str, cell: str) -> int:
    if not cell.strip().isdecimal():
        raise ValueError(f"{table}.csv has {cell!r} in {column}, which needs a whole number with all its digits")
    return int(cell)


def _arguments(cell: str, episode: int) -> dict[str, Any]:
    try:
        return json.loads(cell)
    except ValueError as error:
        raise ValueError(f"the arguments of episode {episode} in episodes.csv are not JSON: {error}") from None
