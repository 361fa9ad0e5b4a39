"""`recording.json`, which says what a recording holds."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ouenvs.recording import tables
from ouenvs.recording.episode import Episode, Recording
from ouenvs.recording.journal import Event, Response

FORMAT = "ouenvs-recording"
VERSION = 2
DESCRIPTION = "recording.json"
FURTHER = "series-"
"""How the names begin of the folders in a recording that hold its episodes with other series."""


def new_description(participant: str, details: dict[str, Any]) -> dict[str, Any]:
    """That of a recording with nothing in it."""
    return {
        "format": FORMAT,
        "version": VERSION,
        "ouenvs": version("ouenvs"),
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "participant": participant,
        "details": details,
        "series": {},
        "rows": dict.fromkeys(tables.TABLES, 0),
    }


def read_description(folder: Path) -> dict[str, Any]:
    """The description in a folder, if it is of a version that can be read."""
    path = folder / DESCRIPTION
    if not path.is_file():
        raise FileNotFoundError(f"{folder} is not a recording: it has no {DESCRIPTION}")
    try:
        description = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    if not isinstance(description, dict) or description.get("format") != FORMAT:
        raise ValueError(f"{path} does not describe an ouenvs recording")
    if description.get("version") not in range(1, VERSION + 1):
        raise ValueError(
            f"{path} has format version {description.get('version')!r}, and this ouenvs reads "
            f"versions 1 to {VERSION}: upgrade ouenvs"
        )
    return description


def finished_in(description: Mapping[str, Any]) -> int:
    """How many episodes it counts or holds."""
    return description["rows"]["episodes"] + len(description.get("waiting", {}).get("episodes", ()))


def further_folders(folder: Path) -> list[Path]:
    """Those that hold a recording's episodes with other series."""
    return sorted(path.parent for path in folder.glob(f"{FURTHER}*/{DESCRIPTION}"))


def recording_of(description: Mapping[str, Any], episodes: tuple[Episode, ...]) -> Recording:
    """The recording that it describes, with these episodes."""
    responses = tuple(Response(**each) for each in description.get("responses", ()))
    events = tuple(Event(**each) for each in description.get("events", ()))
    return Recording(description["participant"], episodes, description["details"], responses, events)


@contextmanager
def naming_damage(folder: Path) -> Iterator[None]:
    """Turn what goes wrong in reading a recording into one line."""
    try:
        yield
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ValueError(f"the recording in {folder} is damaged: {cause}") from None
