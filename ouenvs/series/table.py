"""A delimited text file, as people and spreadsheets save it, read into named columns."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ouenvs import checks

LARGEST_FILE = 1e9
MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "missing", ".", "-", "–", "—", "?"})

_YES_NO = dict.fromkeys(("yes", "true", "present", "on"), 1.0) | dict.fromkeys(("no", "false", "absent", "off"), 0.0)
_INITIALS = {"y": 1.0, "t": 1.0, "n": 0.0, "f": 0.0}
# A comma comes late because it may be a decimal mark, and a space last because it may follow any other.
_DELIMITERS = "\t;|, "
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

    def numbers(self, column: str) -> NDArray[np.float64]:
        """A column as numbers, with NaN where one is missing. Yes and no are 1 and 0; other text is refused."""
        cells = self.frame[column]
        if cells.dtype.kind in "biuf":
            numbers = cells.to_numpy(dtype=np.float64)
        else:
            codes, words = self.words(column)
            meanings = _YES_NO | _INITIALS if set(words) <= {"0", "1", *MISSING, *_YES_NO, *_INITIALS} else {}
            numbers = np.array([meanings.get(word, _number(word, self.decimal)) for word in words])[codes]
        self.refuse(column, np.isinf(numbers), "is not a number: mend or empty it, or choose --columns")
        return numbers

    def words(self, column: str) -> tuple[NDArray[np.intp], list[str]]:
        """A column's distinct cells as plain lower-case text, and each row's index into them."""
        codes, cells = pd.factorize(self.frame[column])
        words = [_plain(f"{cell:.15g}" if isinstance(cell, float) else str(cell)) for cell in cells.tolist()]
        merged, distinct = pd.factorize(np.array([*words, ""], dtype=object))  # an empty cell has code −1
        return merged[codes], distinct.tolist()

    def has_numbers(self, column: str) -> bool:
        """Whether a column holds anything but remarks."""
        cells = self.frame[column].dropna()
        if cells.dtype.kind in "biuf":
            return len(cells) > 0
        return any(_is_value(str(cell)) or re.match(r"\W*\d", str(cell)) for cell in cells.unique())

    def refuse(self, column: str, bad: NDArray[np.bool_], reason: str) -> None:
        """Raise an error for the first bad cell of a column, if there is one."""
        if bad.any():
            row = self.frame.index[bad.argmax()]
            cell = self.frame.at[row, column]
            shown = "an empty cell" if pd.isna(cell) else repr(str(cell)[:60])
            raise ValueError(f"{self.name}, row {row}, column {column!r}: {shown} {reason}")


def read_table(path: str | Path, decimal: str | None = None, encoding: str = "utf-8-sig") -> Table:
    """Find the delimiter, the header and the decimal mark, and read the rows. A column of row names is named ""."""
    path = Path(path)
    text = _read_text(path, encoding)
    lines = [line.strip("\n") for line in islice(io.StringIO(text[: 2**22]), _SAMPLE_LINES)]
    delimiter, rows, width = _split(path.name, lines)
    names, skip, named = _header(path.name, rows, width)
    if decimal is None:
        decimal = _decimal_mark(path.name, rows[skip:], delimiter)
    checks.choice("decimal mark", decimal, _NUMBER)
    frame = _parse(path.name, text, delimiter, decimal, skip, len(names))
    # Spreadsheets pad rows with empty cells: keep a column with no name only if it holds something.
    kept = [index for index, name in enumerate(names) if name or frame[index].notna().any()]
    names = [names[index] or ("" if index == kept[0] else f"column {index + 1}") for index in kept]
    for name, count in Counter(name.casefold() for name in names).items():
        if count > 1:
            raise ValueError(f"{path.name} has {count} columns named {name!r}: give each its own name")
    notes = () if named else ("The file has no header, so its columns are named by their places.",)
    return Table(path.name, frame[kept].set_axis(names, axis=1), decimal, notes)


def _read_text(path: Path, encoding: str) -> str:
    if not path.exists() or path.is_dir():
        raise FileNotFoundError(f"there is no file {path}: name a CSV file")
    size = path.stat().st_size
    if size > LARGEST_FILE:
        raise ValueError(f"{path.name} is {checks.size_text(size)}, and the limit is 1 GB: pass a part of it")
    checks.fits_in_memory(f"reading {path.name}", 12 * size, "pass a part of it")
    try:
        return path.read_text(encoding=encoding)
    except (UnicodeError, LookupError):
        raise ValueError(
            f"{path.name} is not {encoding.removesuffix('-sig')} text: save it as CSV in UTF-8, "
            "or name its encoding, such as --encoding cp1252"
        ) from None


def _split(name: str, lines: list[str]) -> tuple[str, list[list[str]], int]:
    """The delimiter that splits most lines, each line's cells, and the usual number of them."""
    for delimiter in _DELIMITERS:
        rows = [_cells(line, delimiter) for line in lines]
        widths = [len(row) for row in rows if any(row)]
        if not widths:
            raise ValueError(f"{name} is empty")
        if sum(width > 1 for width in widths) > len(widths) / 2:
            return delimiter, rows, Counter(reversed(widths)).most_common(1)[0][0]
    raise ValueError(f"{name} needs at least two columns, set apart by commas, semicolons or tabs")


def _cells(line: str, delimiter: str) -> list[str]:
    line = line[: csv.field_size_limit()].strip(" ")
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def _header(name: str, rows: list[list[str]], width: int) -> tuple[list[str], int, bool]:
    """The column names, how many lines come before the data, and whether the file gave the names."""
    filled = [[cell for cell in row if cell] for row in rows]
    usual = Counter(len(cells) for cells in filled if cells).most_common(1)[0][0]
    wide = [index for index, cells in enumerate(filled) if len(cells) >= max(2, usual - 1)]
    # A title or a header may hold numbers too, but then it has text where the next row has a value.
    pairs = zip(wide, [*wide[1:], *wide[-1:]], strict=True)
    start = next((index for index, after in pairs if _begins_data(rows[index], rows[after])), None)
    if start is None:
        raise ValueError(f"{name} has no rows with two or more numbers")
    above = [index for index in wide if index < start]
    if not above:
        if len(filled[start]) < 3 or filled[start] != [str(index) for index in range(len(filled[start]))]:
            return [f"column {index + 1}" for index in range(width)], start, False
        above = [start]  # the 0, 1, 2 that pandas gives to columns without names
    # The header has the most distinct words: a title has fewer cells, and a row of units repeats itself.
    words = {index: {cell for cell in filled[index] if not re.fullmatch(r"[-+\d.,]+", cell)} for index in above}
    line = max(above, key=lambda index: (len(rows[index]) >= width - 1, len(words[index]), index))
    header = rows[line]
    if len(header) == width - 1 and any(len(row) == width and row[-1] for row in rows[line + 1 :]):
        header = ["", *header]  # R's write.table gives its row names no heading
    below = set(map(_plain, filled[line + 1])) if line + 1 < start else set()
    units = bool(below - MISSING) and not any(map(_is_value, below))
    return [*header, *[""] * (width - len(header))], line + 1 + units, True


def _begins_data(row: list[str], following: list[str]) -> bool:
    pairs = [(_plain(cell), _plain(below)) for cell, below in zip(row, following, strict=False) if _is_value(below)]
    # A lone letter such as t or y is a yes or a no only above another one.
    alike = (
        cell in MISSING or (_is_value(cell) and (cell in _INITIALS) == (below in _INITIALS)) for cell, below in pairs
    )
    letters_alone = all(cell in _INITIALS for cell, _ in pairs) and not all(map(_is_value, filter(None, row)))
    return bool(pairs) and all(alike) and any(map(_is_value, row)) and not letters_alone


def _is_value(cell: str) -> bool:
    word = _plain(cell)
    return word in _YES_NO or word in _INITIALS or any(form.fullmatch(word) for form in _NUMBER.values())


def _decimal_mark(name: str, rows: list[list[str]], delimiter: str) -> str:
    marked = [word for row in rows for word in map(_plain, row) if "." in word or "," in word]
    readings = [(word, [mark for mark in _NUMBER if _NUMBER[mark].fullmatch(word)]) for word in marked]
    votes = Counter(marks[0] for _, marks in readings if len(marks) == 1)
    if votes:
        return votes.most_common(1)[0][0]
    for word, marks in readings:
        if marks and ("," in word or delimiter == ";"):
            raise ValueError(
                f"{name}: in {word!r} the mark may set off decimals or thousands: pass --decimal . or --decimal ,"
            )
    return "."


def _parse(name: str, text: str, delimiter: str, decimal: str, skip: int, width: int) -> pd.DataFrame:
    body = text.split("\n", skip)[-1] if text.count("\n") >= skip else ""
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
    except pd.errors.ParserError as error:
        found = re.search(r"in line (\d+)", str(error))
        raise (
            _too_wide(name, int(found[1]) + skip - 1)
            if found
            else ValueError(f"{name} has a quotation mark that is never closed")
        ) from None
    if not isinstance(frame.index, pd.RangeIndex) or frame.index.start:
        raise _too_wide(name, skip + 1)
    frame.index += skip + 1
    if frame[width].notna().any():
        raise _too_wide(name, frame[width].first_valid_index())
    # A row of NAs is a gap in the series, but a blank row is no row at all.
    empty = frame.index[frame.isna().all(axis=1)]
    lines = text.split("\n") if len(empty) else []
    frame = frame.drop(index=[row for row in empty if not re.search(r"\w", lines[row - 1])], columns=width)
    if frame.empty:
        raise ValueError(f"{name} has no rows of numbers")
    return frame


def _too_wide(name: str, row: int) -> ValueError:
    return ValueError(f"{name}, row {row}: there are more cells than columns; is there a stray delimiter?")


def _plain(cell: str) -> str:
    return cell.strip().casefold().replace("−", "-")


def _number(word: str, decimal: str) -> float:
    """NaN for a missing value, and infinity for text."""
    if word in MISSING:
        return np.nan
    if not _NUMBER[decimal].fullmatch(word):
        return np.inf
    return float(re.sub(rf"[^-+\de\{decimal}]", "", word).replace(",", "."))
