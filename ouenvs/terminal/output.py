"""Where an analysis goes: tables or JSON on standard output, and files in a folder."""

import json
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ouenvs.storage import Results

_FORMULA_STARTS = ("=", "+", "-", "@", "'")


@dataclass(frozen=True)
class Output:
    """The `--json`, `--out` and `--overwrite` of a command, and the files that it reads."""

    as_json: bool
    folder: Path | None = None
    overwrite: bool = False
    inputs: tuple[Path, ...] = ()

    def claim(self, command: str, *names: str) -> Results | None:
        """Check, before the work starts, that `command` may write these files; None without a folder."""
        return Results(self.folder, command, names, self.overwrite, self.inputs) if self.folder else None

    def show(self, result: dict[str, Any], print_tables: Callable[[dict[str, Any]], None]) -> None:
        """Print a result as JSON, or as tables. Save it first, since printing can fail."""
        if self.as_json:
            print(to_json(result))
        else:
            print_tables(result)


def to_json(result: Any) -> str:
    """Strict JSON, in which NaN and infinity are null."""
    try:
        return json.dumps(result, allow_nan=False)
    except ValueError:
        return json.dumps(json.loads(json.dumps(result), parse_constant=lambda _: None))


def cell(number: float | None, form: str) -> str:
    """A number for a table, or a dash where there is none."""
    return "-" if number is None or not math.isfinite(number) else format(number, form)


def as_cell(text: str) -> str:
    """Text that a spreadsheet will not run as a formula: a leading apostrophe guards it."""
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def announce(files: Results | None) -> None:
    """Say on standard error which files were written."""
    if files:
        print(f"Wrote {', '.join(files.written)} in {files.folder}", file=sys.stderr)
