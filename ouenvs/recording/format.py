"""Write and read recordings. docs/recording-format.md describes the files.

An episode counts once `recording.json`, which is replaced in one move, counts its rows or holds them itself; so
whenever a writer stops, every episode that it had finished can be read.
"""

import json
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any, cast

from ouenvs import storage
from ouenvs.recording import tables
from ouenvs.recording.appending import appended
from ouenvs.recording.description import (
    DESCRIPTION,
    FURTHER,
    VERSION,
    finished_in,
    further_folders,
    naming_damage,
    new_description,
    read_description,
    recording_of,
)
from ouenvs.recording.episode import Episode, Recording, as_json, plain_text
from ouenvs.recording.journal import Event, Response, copies
from ouenvs.recording.reading import read_episodes

_LEFTOVERS = (".ouenvs-", "recording.json.new")  # how the names of locks and drafts begin
_PATIENCE = 60  # seconds to wait for another writer's turn to end
Entry = Episode | Response | Event
"""What a recorder stores."""


class Recorder:
    """Adds finished episodes to a recording. Several, in any processes, may add to one: they take turns.

    Args:
        folder: A new or empty folder, or this participant's recording while it has no episode.
        participant: Whose episodes they are.
        details: Any JSON object, such as an experiment's plan.
        resume: Also accept this participant's recording with episodes. Its stored `details` then hold.
        durable: Wait for the disk. Without it adding is faster, and safe against a kill but not a power cut.

    Attributes:
        hindrance: Why some episodes wait in the description instead of standing in the tables; or "" if none do.
    """

    def __init__(
        self,
        folder: str | Path,
        participant: str = "",
        details: Mapping[str, Any] | None = None,
        resume: bool = False,
        durable: bool = True,
    ) -> None:
        self.folder, self.participant, self.hindrance = Path(folder), participant_name(participant), ""
        self._durable, details = durable, as_json("details", details or {})
        taken = FileExistsError(f"{self.folder} is not empty, and is never overwritten: choose a new folder")
        names = [path.name for path in self.folder.iterdir()] if self.folder.exists() else []
        if DESCRIPTION not in names and not all(name.startswith(_LEFTOVERS) for name in names):
            raise taken
        with storage.locked(self.folder, _PATIENCE):
            if not (self.folder / DESCRIPTION).exists():
                self._commit(new_description(self.participant, details))
            self._description = read_description(self.folder)
            if not resume:
                if self.finished or (self._description["participant"], self.details) != (self.participant, details):
                    raise taken
            elif (stored := read_recording(self.folder).participant) != self.participant:
                raise ValueError(f"{self.folder} is the recording of {stored!r}, not of {participant!r}")
        self.add()

    @property
    def finished(self) -> int:
        """How many episodes the recording held when this recorder last wrote to it."""
        return finished_in(self._description)

    @property
    def details(self) -> dict[str, Any]:
        """The details given when the recording began."""
        return self._description["details"]

    def add(self, *episodes: Entry) -> None:
        """Store episodes, all or none. Every episode of a recording has the same series.

        If a table cannot take them, as when a spreadsheet has locked it, they wait in the description, where readers
        find them. Any later call, even one without episodes, moves them on.

        Args:
            *episodes: Finished ones; and in a study, responses and events.

        Raises:
            OSError: Nothing could be written, as on a full disk. The same episodes may be added again.
        """
        if not episodes and "waiting" not in self._description:
            return
        with storage.locked(self.folder, _PATIENCE):
            self._description, self.hindrance = read_description(self.folder), ""
            if not episodes and "waiting" not in self._description:  # another recorder has moved them
                return
            played = [each for each in episodes if not isinstance(each, Response | Event)]
            description = self._with_waiting(played) | self._journal(played, episodes)
            if "waiting" not in description:
                self._commit(description)
            else:
                try:
                    with appended(self.folder, description, self._durable) as counted:
                        self._commit(counted)
                except (OSError, ValueError) as error:
                    self.hindrance = str(error)
                    if episodes:
                        self._commit(description)
            self._copy_journal()

    def add_any(self, *entries: Entry) -> None:
        """As `add`, for the only writer of a recording; but episodes with other series go to a folder within it.

        Args:
            *entries: Finished episodes, responses and events. Each run with the same series is stored all or none.
        """
        for layout, run in groupby(entries, lambda each: isinstance(each, Episode) and tables.layout_of(each)):
            if not layout or self._description["series"] in ({}, layout):
                self.add(*run)
                continue
            stored = {folder: read_description(folder) for folder in further_folders(self.folder)}
            first = self.finished + sum(map(finished_in, stored.values()))
            fitting = (folder for folder, description in stored.items() if description["series"] in ({}, layout))
            folder = next(fitting, self.folder / f"{FURTHER}{len(stored) + 2}")
            further = Recorder(folder, self.participant, resume=True, durable=self._durable)
            episodes = enumerate(cast(Iterator[Episode], run), first)
            further.add(*(replace(each, notes={**each.notes, "trial": trial}) for trial, each in episodes))
            self.hindrance = further.hindrance

    def _journal(self, episodes: Sequence[Episode], entries: Sequence[Entry]) -> dict[str, Any]:
        """The keys of the description that hold what is not in the three tables, with these entries added."""
        before, added = self._description, dict[str, Any]()
        for key in "factors", "notes":
            if new := {str(i): own for i, each in enumerate(episodes, self.finished) if (own := getattr(each, key))}:
                added[key] = before.get(key, {}) | new
        for key, kind in ("responses", Response), ("events", Event):
            if rows := [as_json(key, vars(each)) for each in entries if isinstance(each, kind)]:
                added[key] = before.get(key, []) + rows
        return added and added | {"version": VERSION}

    def _copy_journal(self) -> None:
        """A copy that a spreadsheet has locked is left for the next call."""
        for name, text in copies(self._description).items():
            path, data = self.folder / name, text.encode()
            with suppress(OSError):
                if not path.exists() or path.read_bytes() != data:
                    with storage.staged(path, durable=False) as draft:
                        draft.write_bytes(data)

    def _with_waiting(self, episodes: Sequence[Episode]) -> dict[str, Any]:
        """The description, with these episodes' rows after any that wait in it already."""
        if not episodes:
            return self._description
        layout = self._description["series"] or tables.layout_of(episodes[0])
        waiting = {table: list(self._description.get("waiting", {}).get(table, ())) for table in tables.TABLES}
        for index, episode in enumerate(episodes, self.finished):
            if tables.layout_of(episode) != layout:
                raise ValueError(
                    f"this recording's series are {layout}, not {tables.layout_of(episode)}: begin another"
                )
            for table, rows in tables.rows_of(episode, index, self.participant, layout).items():
                waiting[table] += rows
        return self._description | {"series": layout, "waiting": waiting}

    def _commit(self, description: dict[str, Any]) -> None:
        with storage.staged(self.folder / DESCRIPTION, durable=self._durable) as draft:
            draft.write_bytes(json.dumps(description, indent=2, ensure_ascii=False).encode() + b"\n")
        self._description = description


def store_waiting(folder: Path) -> None:
    """Move the episodes that wait in a recording's description to its tables, if these can take them now."""
    for each in folder, *further_folders(folder):
        if "waiting" in (description := read_description(each)):
            with suppress(OSError):
                Recorder(each, description["participant"], resume=True)


def write_recording(folder: str | Path, recording: Recording) -> None:
    """Store a whole recording in a new folder.

    Args:
        folder: A new or empty one.
        recording: What to store.
    """
    recorder = Recorder(folder, recording.participant, recording.details)
    recorder.add_any(*recording.episodes, *recording.responses, *recording.events)


def read_recording(folder: str | Path) -> Recording:
    """The finished episodes of the recording in `folder`.

    Args:
        folder: It holds a `recording.json`.

    Returns:
        The recording.
    """
    folder = Path(folder)
    description = read_description(folder)
    with naming_damage(folder):
        episodes = list(read_episodes(folder, description))
    further = [each for own in further_folders(folder) for each in read_recording(own).episodes]
    with naming_damage(folder):
        for trial, episode in sorted({cast(int, each.notes["trial"]): each for each in further}.items()):
            episodes.insert(trial, episode)
        return recording_of(description, tuple(episodes))


def read_journal(folder: Path) -> tuple[Recording, list[dict[str, Any]]]:
    """A recording without its episodes, and the notes of each, in no fixed order. It opens no table."""
    description = read_description(folder)
    further = [each for own in further_folders(folder) for each in read_journal(own)[1]]
    with naming_damage(folder):
        notes = [description.get("notes", {}).get(str(index), {}) for index in range(finished_in(description))]
        return recording_of(description, ()), notes + further


def read_recordings(root: str | Path) -> list[Recording]:
    """Every recording in `root` or below it, in the order of their paths.

    Args:
        root: A recording, or a folder of them at any depth.

    Returns:
        At least one recording.
    """
    return [read_recording(folder) for folder in recording_folders(root)]


def recording_folders(root: str | Path) -> list[Path]:
    """The folders of the recordings in `root` or below it, sorted. There is at least one."""
    if not Path(root).is_dir():
        raise NotADirectoryError(f"{root} is not a folder: name a recording, or a folder of recordings")
    found = {path.parent for path in Path(root).rglob(DESCRIPTION) if not path.parent.name.startswith(_LEFTOVERS)}
    folders = sorted(each for each in found if not (each.name.startswith(FURTHER) and each.parent in found))
    if not folders:
        raise FileNotFoundError(f"there is no recording in or below {root}: none has a {DESCRIPTION}")
    return folders


def participant_folder(root: str | Path, participant: str) -> Path:
    """A folder directly in `root` for this name alone. Letters and digits stay; the rest is %-escaped.

    Args:
        root: The folder of an experiment.
        participant: Any name of one line.

    Returns:
        The path, which is not made.
    """
    name = re.sub(
        r"[^\w-]", lambda sign: "".join(f"%{byte:02X}" for byte in sign[0].encode()), participant_name(participant)
    )
    if not 0 < len(name.encode()) <= 200:
        raise ValueError(f"the participant's name {participant!r} is empty or too long to name a folder")
    return Path(root) / f"participant-{name}"


def participant_name(name: str) -> str:
    """One spelling of each accent, so that a name typed again finds its recording."""
    return unicodedata.normalize("NFC", plain_text("participant", name))
