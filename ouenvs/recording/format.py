"""Write and read recordings. docs/recording-format.md describes the files.

The tables only ever grow. An episode counts once `recording.json`, which is replaced in one move,
counts its rows; so whenever a writer stops, every episode that it had finished can be read.
"""

import csv
import io
import json
import os
import re
import unicodedata
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any

from ouenvs.recording import tables
from ouenvs.recording.episode import Episode, Recording, as_json, plain_text

FORMAT = "ouenvs-recording"
VERSION = 1
DESCRIPTION = "recording.json"
_DRAFT = "recording.json.new"


class Recorder:
    """Adds finished episodes to a recording.

    The folder must be new or empty, unless `resume` is set and it holds this participant's
    recording: then `finished` says how many episodes it has, and `details` are the stored ones.
    `durable=False` does not wait for the disk: that is faster, and safe against a kill but not a
    power cut.
    """

    def __init__(
        self,
        folder: str | Path,
        participant: str = "",
        details: Mapping[str, Any] | None = None,
        resume: bool = False,
        durable: bool = True,
    ) -> None:
        self.folder = Path(folder)
        self.participant = _participant(participant)
        self._durable = durable
        if resume and (self.folder / DESCRIPTION).exists():
            stored = read_recording(self.folder).participant
            if stored != self.participant:
                raise ValueError(f"{self.folder} is the recording of {stored!r}, not of {participant!r}")
            self._description = _read_description(self.folder)
            self._drop_unfinished()
        else:
            self._begin(as_json("details", details or {}))

    @property
    def finished(self) -> int:
        """How many episodes the recording holds."""
        return self._description["rows"]["episodes"]

    @property
    def details(self) -> dict[str, Any]:
        """The details given when the recording began."""
        return self._description["details"]

    def add(self, *episodes: Episode) -> None:
        """Store episodes, all or none. Every episode of a recording has the same series."""
        if not episodes:
            return
        layout = self._description["series"] or tables.layout_of(episodes[0])
        new: dict[str, list] = {table: [] for table in tables.TABLES}
        for index, episode in enumerate(episodes, self.finished):
            if tables.layout_of(episode) != layout:
                raise ValueError(
                    f"this recording's series are {layout}, not {tables.layout_of(episode)}: begin another"
                )
            for table, rows in tables.rows_of(episode, index, self.participant, layout).items():
                new[table] += rows
        if _read_description(self.folder) != self._description:
            raise OSError(f"another program has written to {self.folder}: record to a folder of its own")
        counts = {table: count + len(new[table]) for table, count in self._description["rows"].items()}
        try:
            for table, header in tables.headers(layout).items():
                text = io.StringIO()
                csv.writer(text, lineterminator="\n").writerows([header] * (not self.finished) + new[table])
                self._write(f"{table}.csv", "a", text.getvalue())
            self._commit(self._description | {"series": layout, "rows": counts})
        except BaseException:
            self._description = _read_description(self.folder)
            self._drop_unfinished()
            raise

    def _begin(self, details: dict[str, Any]) -> None:
        if self.folder.exists() and any(path.name != _DRAFT for path in self.folder.iterdir()):
            raise FileExistsError(f"{self.folder} is not empty, and is never overwritten: choose a new folder")
        self.folder.mkdir(parents=True, exist_ok=True)
        self._commit(
            {
                "format": FORMAT,
                "version": VERSION,
                "ouenvs": version("ouenvs"),
                "created": datetime.now(UTC).isoformat(timespec="seconds"),
                "participant": self.participant,
                "details": details,
                "series": {},
                "rows": dict.fromkeys(tables.TABLES, 0),
            }
        )

    def _commit(self, description: dict[str, Any]) -> None:
        self._write(_DRAFT, "w", json.dumps(description, indent=2, ensure_ascii=False) + "\n")
        (self.folder / _DRAFT).replace(self.folder / DESCRIPTION)
        self._description = description

    def _write(self, name: str, mode: str, text: str) -> None:
        with (self.folder / name).open(mode, encoding="utf-8", newline="") as file:
            file.write(text)
            if self._durable:
                file.flush()
                os.fsync(file.fileno())

    def _drop_unfinished(self) -> None:
        """Cut each table back to its header and its counted rows."""
        for table, count in self._description["rows"].items():
            with (self.folder / f"{table}.csv").open("a+b") as file:
                file.seek(0)
                size, last = 0, b"\n"
                for last in islice(file, count + 1 if self.finished else 0):
                    size += len(last)
                file.truncate(size)
                if not last.endswith(b"\n"):  # an editor took the final line break
                    file.write(b"\n")


def write_recording(folder: str | Path, recording: Recording) -> None:
    """Store a whole recording in a new folder."""
    Recorder(folder, recording.participant, recording.details).add(*recording.episodes)


def read_recording(folder: str | Path) -> Recording:
    """The finished episodes of the recording in `folder`."""
    folder = Path(folder)
    description = _read_description(folder)
    try:
        episodes = tables.read_episodes(folder, description["series"], description["rows"])
        return Recording(description["participant"], episodes, description["details"])
    except (KeyError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ValueError(f"the recording in {folder} is damaged: {cause}") from None


def read_recordings(root: str | Path) -> list[Recording]:
    """Every recording in `root` or below it, in the order of their paths."""
    return [read_recording(folder) for folder in recording_folders(root)]


def recording_folders(root: str | Path) -> list[Path]:
    """The folders of the recordings in `root` or below it, sorted. There is at least one."""
    if not Path(root).is_dir():
        raise NotADirectoryError(f"{root} is not a folder: name a recording, or a folder of recordings")
    folders = sorted(path.parent for path in Path(root).rglob(DESCRIPTION))
    if not folders:
        raise FileNotFoundError(f"there is no recording in or below {root}: none has a {DESCRIPTION}")
    return folders


def participant_folder(root: str | Path, participant: str) -> Path:
    """A folder directly in `root` for this name alone. Letters and digits stay; the rest is %-escaped."""
    name = re.sub(
        r"[^\w-]",
        lambda sign: "".join(f"%{byte:02X}" for byte in sign[0].encode()),
        _participant(participant),
    )
    if not 0 < len(name.encode()) <= 200:
        raise ValueError(f"the participant's name {participant!r} is empty or too long to name a folder")
    return Path(root) / f"participant-{name}"


def _participant(name: str) -> str:
    """One spelling of each accent, so that a name typed again finds its recording."""
    return unicodedata.normalize("NFC", plain_text("participant", name))


def _read_description(folder: Path) -> dict[str, Any]:
    path = folder / DESCRIPTION
    if not path.is_file():
        raise FileNotFoundError(f"{folder} is not a recording: it has no {DESCRIPTION}")
    try:
        description = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    if not isinstance(description, dict) or description.get("format") != FORMAT:
        raise ValueError(f"{path} does not describe an ouenvs recording")
    if description.get("version") != VERSION:
        raise ValueError(
            f"{path} has format version {description.get('version')!r}, and this ouenvs reads "
            f"version {VERSION}: upgrade ouenvs"
        )
    return description
