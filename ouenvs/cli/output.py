"""Where an analysis goes: tables or JSON on standard output, and files in a folder."""

import json
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ouenvs.cli.shell import claim_files


@dataclass(frozen=True)
class Output:
    """The `--json`, `--out` and `--overwrite` of a command."""

    as_json: bool
    folder: Path | None = None
    overwrite: bool = False

    def claim(self, *names: str) -> list[Path]:
        """The paths of these files, checked before the work starts; none without a folder."""
        paths = [self.folder / name for name in names] if self.folder else []
        claim_files(paths, self.overwrite)
        return paths

    def show(self, result: dict[str, Any], print_tables: Callable[[dict[str, Any]], None]) -> None:
        """Print a result as JSON, or as tables."""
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


def announce(paths: list[Path]) -> None:
    """Say on standard error which files were written."""
    if paths:
        print(f"Wrote {', '.join(path.name for path in paths)} in {paths[0].parent}", file=sys.stderr)
