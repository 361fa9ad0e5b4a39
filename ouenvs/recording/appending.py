"""Add rows to the three tables, whatever a killed writer or a spreadsheet has left in them."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ouenvs import storage
from ouenvs.recording.reading import read_episodes, read_lines
from ouenvs.recording.tables import TABLES, headers

UNCOUNTED = "uncounted"
"""The folder in a recording that takes the rows which its description does not count."""


@contextmanager
def appended(folder: Path, description: Mapping[str, Any], durable: bool) -> Iterator[dict[str, Any]]:
    """Append the description's waiting rows, and yield the description that counts them, for the caller to store.

    If that or a write fails with an `OSError`, the rows are taken out again. The caller holds the folder's lock.
    """
    waiting, paths = description["waiting"], {table: folder / f"{table}.csv" for table in TABLES}
    starts = {table: ",".join(names).encode() + b"\n" for table, names in headers(description["series"]).items()}
    for path in paths.values():  # a table that a spreadsheet holds open fails here, before any has changed
        path.open("ab").close()
    sizes = description.get("bytes", {})
    if changed := [table for table in TABLES if not _is_as_left(paths[table], starts[table], sizes.get(table))]:
        read_episodes(folder, description)  # nothing is done to a damaged recording
        for table in changed:
            _tidy(folder, table, starts[table], description, durable)
    before = {table: path.stat().st_size for table, path in paths.items()}
    try:
        for table, path in paths.items():
            with path.open("ab") as file:
                file.write(starts[table] * (not before[table]) + _joined([row.encode() for row in waiting[table]]))
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
        yield {key: value for key, value in description.items() if key != "waiting"} | {
            "rows": {table: description["rows"][table] + len(waiting[table]) for table in TABLES},
            "bytes": {table: path.stat().st_size for table, path in paths.items()},
        }
    except OSError:
        for table, path in paths.items():
            os.truncate(path, before[table])
        raise


def _is_as_left(path: Path, header: bytes, size: int | None) -> bool:
    with path.open("rb") as file:
        return path.stat().st_size == size and file.readline() == header


def _tidy(folder: Path, table: str, header: bytes, description: Mapping[str, Any], durable: bool) -> None:
    """Leave only the counted rows in a table. The others would clash with the next episode's, so they move out."""
    path = folder / f"{table}.csv"
    kept, rest = b"", (data := path.read_bytes())
    if description["rows"]["episodes"]:
        lines = read_lines(folder, table, description)
        others = _joined(lines.others) + lines.torn
        kept, rest = header + _joined(lines.counted), others and header + others
    if rest:
        name = f"{datetime.now(UTC):%Y-%m-%d-%H%M%S-%f}-{path.name}"
        with storage.staged(folder / UNCOUNTED / name, durable=durable) as draft:
            draft.write_bytes(rest)
    if not kept:
        os.truncate(path, 0)
    elif kept != data:
        with storage.staged(path, durable=durable) as draft:
            draft.write_bytes(kept)


def _joined(lines: list[bytes]) -> bytes:
    return b"".join(line + b"\n" for line in lines)
