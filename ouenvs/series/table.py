"""A delimited text file, as people and spreadsheets save it, read into named columns."""

import csv
import io
import re
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from statistics import mode

import clevercsv
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ouenvs import checks

LARGEST_FILE = 1e9
MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "missing", ".", "-", "–", "—", "?"})

_YES_NO = dict.fromkeys(("yes", "true", "present", "on"), 1.0) | dict.fromkeys(("no", "false", "absent", "off"), 0.0)
_INITIALS = {"y": 1.0, "t": 1.0, "n": 0.0, "f": 0.0}
_SAMPLE_LINES = 2000
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(\d+(\{mark}\d*)?|\{mark}\d+|[1-9]\d{{0,2}}([{other}'’\s]\d{{3}})+(\{mark}\d*)?)(e[-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


@dataclass(frozen=True)
class Table:
    """A file's cells. The frame's index is the row number that a spreadsheet or an editor shows."""

    name: str
    frame: pd.DataFrame
    decimal: str
    notes: tuple[str, ...]

    def numbers(self, column: str, mend: str = "mend or empty it") -> NDArray[np.float64]:
        """A column as numbers, with NaN where one is missing. Yes and no are 1 and 0; other text is refused."""
        cells = self.frame[column]
        if cells.dtype.kind in "biuf":
            numbers = cells.to_numpy(dtype=np.float64)
        else:
            codes, words = self.words(column)
            meanings = _YES_NO | _INITIALS if set(words) <= {"0", "1", *MISSING, *_YES_NO, *_INITIALS} else {}
            numbers = np.array([meanings.get(word, _number(word, self.decimal)) for word in words])[codes]
        self.refuse(column, np.isinf(numbers), f"is not a number: {mend}")
        return numbers

    def words(self, column: str) -> tuple[NDArray[np.intp], list[str]]:
        """A column's distinct cells as plain lower-case text, and each row's index into them."""
        codes, cells = pd.factorize(self.frame[column])
        words = [_plain(f"{cell:.15g}" if isinstance(cell, float) else str(cell)) for cell in cells.tolist()]
        merged, distinct = pd.factorize(np.array([*words, ""], dtype=object))  # an empty cell has code −1
        return merged[codes], distinct.tolist()

    def refuse(self, column: str, bad: NDArray[np.bool_] | NDArray[np.intp], reason: str) -> None:
        """Raise an error for the first bad cell of a column, if there is one. `bad` holds flags or positions."""
        for row in self.frame.index[bad].sort_values()[:1]:
            cell = self.frame.at[row, column]
            shown = "an empty cell" if pd.isna(cell) else repr(str(cell)[:60])
            raise ValueError(f"{self.name}, row {row}, column {column!r}: {shown} {reason}")


def read_table(path: str | Path, decimal: str | None = None, encoding: str = "utf-8-sig") -> Table:
    """Read a file; `decimal` is by default the mark that its numbers show. A column of row names is named ""."""
    path = Path(path)
    text = _read_text(path, encoding)
    lines = [line[: csv.field_size_limit()].strip(" \n") for line in islice(io.StringIO(text[: 2**22]), _SAMPLE_LINES)]
    if not any(lines) or "\0" in text:
        raise ValueError(f"{path.name} {'has a NUL character: save it as CSV in UTF-8' if any(lines) else 'is empty'}")
    dialect = clevercsv.Detector().detect("\n".join(filter(None, lines[:100]))[:20_000], delimiters="\t;|, ")
    if not (dialect and (delimiter := dialect.delimiter)):
        raise ValueError(f"{path.name} needs at least two columns, set apart by commas, semicolons or tabs")
    rows = [[*map(str.strip, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))] for line in lines]
    names, skip, named = _header(path.name, rows)
    decimal = checks.choice("decimal mark", decimal or _decimal_mark(path.name, rows[skip:], delimiter), _NUMBER)
    frame = _parse(path.name, text, delimiter, decimal, skip, len(names))
    if frame.empty:
        raise ValueError(f"{path.name} has no rows of numbers")
    # Spreadsheets pad rows with empty cells: keep a column with no name only if it holds something.
    kept = [index for index, name in enumerate(names) if name or frame[index].notna().any()]
    names = [names[index] or ("" if index == kept[0] else f"column {index + 1}") for index in kept]
    keys = [name.casefold() for name in names]
    if (count := keys.count(name := mode(keys or [""]))) > 1:
        raise ValueError(f"{path.name} has {count} columns named {name!r}: give each its own name")
    notes = () if named else ("The file has no header, so its columns are named by their places.",)
    return Table(path.name, frame[kept].set_axis(names, axis=1), decimal, notes)


def _read_text(path: Path, encoding: str) -> str:
    if not path.exists() or path.is_dir():
        raise FileNotFoundError(f"there is no file {path}: name a CSV file")
    if (size := path.stat().st_size) > LARGEST_FILE:
        raise ValueError(f"{path.name} is {checks.size_text(size)}, and the limit is 1 GB: pass a part of it")
    checks.fits_in_memory(f"reading {path.name}", 12 * size, "pass a part of it")
    try:
        return path.read_text(encoding=encoding)
    except UnicodeError, LookupError:
        raise ValueError(
            f"{path.name} is not {encoding.removesuffix('-sig')} text: save it as CSV in UTF-8, "
            "or name its encoding, such as --encoding cp1252"
        ) from None


def _header(name: str, rows: list[list[str]]) -> tuple[list[str], int, bool]:
    """The column names, how many lines come before the data, and whether the file gave the names."""
    kinds = [[_kind(cell) for cell in row] for row in rows[:200]]
    usual = [mode([*filter(None, column[::-1])] or [""]) for column in zip_longest(*kinds)]
    width = mode([len(row) for row in rows[::-1] if any(row)] or [0])
    # A title, a header or a row of units has a word where its column has numbers.
    fits = [all(kind in ("", "number", common) for kind, common in zip(row, usual, strict=False)) for row in kinds]
    valued = [bool({"number", "flag"} & {*row}) or {*row} - {""} == {"initial"} for row in kinds]
    data = [sum(map(bool, row)) > 1 and fits[index] and valued[index] for index, row in enumerate(kinds)]
    if not any(data):
        raise ValueError(f"{name} has no rows with two or more numbers")
    start = data.index(True)
    above = [index for index in range(start) if sum(map(bool, rows[index])) >= max(2, width / 2 - 1)]
    if not above:
        if len(rows[start]) < 3 or [*filter(None, rows[start])] != [*map(str, range(width - (not rows[start][0])))]:
            return [f"column {index + 1}" for index in range(width)], start, False
        above = [start]  # the 0, 1, 2 that pandas gives to columns without names
    # The header has the most distinct words: a title has fewer cells, and a row of units repeats itself.
    words = {index: {cell for cell in rows[index] if cell and _kind(cell) != "number"} for index in above}
    line = max(above, key=lambda index: (len(rows[index]) >= width - 1, len(words[index]), index))
    header = rows[line]
    if len(header) == width - 1 and any(len(row) == width and row[-1] for row in rows[line + 1 :]):
        header = ["", *header]  # R's write.table gives its row names no heading
    units = line + 1 < start and not valued[line + 1]
    return [*header, *[""] * (width - len(header))], line + 1 + units, True


def _kind(cell: str) -> str:
    word = _plain(cell)
    if word in MISSING:
        return ""
    if re.fullmatch(r"\W*\d[\W\detz]*", word):  # dates too
        return "number"
    return "flag" if word in _YES_NO else "initial" if word in _INITIALS else "text"


def _decimal_mark(name: str, rows: list[list[str]], delimiter: str) -> str:
    marked = [word for row in rows for word in map(_plain, row) if "." in word or "," in word]
    readings = [(word, [mark for mark in _NUMBER if _NUMBER[mark].fullmatch(word)]) for word in marked]
    if votes := [marks[0] for _, marks in readings if len(marks) == 1]:
        return mode(votes)
    for word, marks in readings:
        if marks and ("," in word or delimiter == ";"):
            raise ValueError(
                f"{name}: in {word!r} the mark may set off decimals or thousands: pass --decimal . or --decimal ,"
            )
    return "."


def _parse(name: str, text: str, delimiter: str, decimal: str, skip: int, width: int) -> pd.DataFrame:
    body = text.split("\n", skip)[-1]
    # A first row of full width sets the number of columns; the last one catches cells that overflow.
    ruler = delimiter.join("0" * (width + 1))
    try:
        frame = pd.read_csv(
            io.BytesIO(f"{ruler}\n{body}".encode()),
            sep=r"\s+" if delimiter == " " else delimiter,
            decimal="." if decimal == delimiter else decimal,
            header=0,
            names=range(width + 1),
            skipinitialspace=True,
            skip_blank_lines=False,
            keep_default_na=False,
            na_values=["", "NA", "NaN", "nan", "N/A", "#N/A", "NULL", "null"],  # the rest are found more slowly
            low_memory=False,
        )
        wide = frame.index[frame[width].notna()] + 1 if frame.index.equals(pd.RangeIndex(len(frame))) else [1]
    except pd.errors.ParserError as error:
        if not (wide := [int(line) - 1 for line in re.findall(r"in line (\d+)", str(error))]):
            raise ValueError(f"{name} has a quotation mark that is never closed") from None
    for row in wide:
        raise ValueError(f"{name}, row {row + skip}: there are more cells than columns; is there a stray delimiter?")
    frame.index += skip + 1
    # A row of NAs is a gap in the series, but a blank row is no row at all.
    empty = frame.index[frame.isna().all(axis=1)]
    lines = text.split("\n") if len(empty) else []
    return frame.drop(index=[row for row in empty if not re.search(r"\w", lines[row - 1])], columns=width)


def _plain(cell: str) -> str:
    return cell.strip().casefold().replace("−", "-")


def _number(word: str, decimal: str) -> float:
    """NaN for a missing value, and infinity for text."""
    if word in MISSING:
        return np.nan
    if not _NUMBER[decimal].fullmatch(word):
        return np.inf
    return float(re.sub(rf"[^-+\de\{decimal}]", "", word).replace(",", "."))
