"""Write and read recordings. docs/recording-format.md describes the files.

An episode counts once `recording.json`, which is replaced in one move, counts its rows or holds them itself; so
whenever a writer stops, every episode that it had finished can be read.
"""

import json
import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ouenvs import storage
from ouenvs.recording import tables
from ouenvs.recording.appending import appended
from ouenvs.recording.episode import Episode, Recording, as_json, plain_text
from ouenvs.recording.reading import read_episodes

FORMAT = "ouenvs-recording"
VERSION = 1
DESCRIPTION = "recording.json"
_LEFTOVERS = (".ouenvs-", "recording.json.new")  # how the names of locks and drafts begin
_PATIENCE = 60  # seconds to wait for another writer's turn to end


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
        self.folder, self.participant, self.hindrance = Path(folder), _participant(participant), ""
        self._durable, details = durable, as_json("details", details or {})
        taken = FileExistsError(f"{self.folder} is not empty, and is never overwritten: choose a new folder")
        names = [path.name for path in self.folder.iterdir()] if self.folder.exists() else []
        if DESCRIPTION not in names and not all(name.startswith(_LEFTOVERS) for name in names):
            raise taken
        with storage.locked(self.folder, _PATIENCE):
            if not (self.folder / DESCRIPTION).exists():
                self._commit(_new_description(self.participant, details))
            self._description = _read_description(self.folder)
            if not resume:
                if self.finished or (self._description["participant"], self.details) != (self.participant, details):
                    raise taken
            elif (stored := read_recording(self.folder).participant) != self.participant:
                raise ValueError(f"{self.folder} is the recording of {stored!r}, not of {participant!r}")
        self.add()

    @property
    def finished(self) -> int:
        """How many episodes the recording held when this recorder last wrote to it."""
        return self._description["rows"]["episodes"] + len(self._description.get("waiting", {}).get("episodes", ()))

    @property
    def details(self) -> dict[str, Any]:
        """The details given when the recording began."""
        return self._description["details"]

    def add(self, *episodes: Episode) -> None:
        """Store episodes, all or none. Every episode of a recording has the same series.

        If a table cannot take them, as when a spreadsheet has locked it, they wait in the description, where readers
        find them. Any later call, even one without episodes, moves them on.

        Args:
            *episodes: Finished ones.

        Raises:
            OSError: Nothing could be written, as on a full disk. The same episodes may be added again.
        """
        if not episodes and "waiting" not in self._description:
            return
        with storage.locked(self.folder, _PATIENCE):
            self._description, self.hindrance = _read_description(self.folder), ""
            if not episodes and "waiting" not in self._description:  # another recorder has moved them
                return
            description = self._with_waiting(episodes)
            try:
                with appended(self.folder, description, self._durable) as counted:
                    self._commit(counted)
            except (OSError, ValueError) as error:
                self.hindrance = str(error)
                if episodes:
                    self._commit(description)

    def _with_waiting(self, episodes: tuple[Episode, ...]) -> dict[str, Any]:
        """The description, with these episodes' rows after any that wait in it already."""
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
    if "waiting" in (description := _read_description(folder)):
        with suppress(OSError):
            Recorder(folder, description["participant"], resume=True)


def write_recording(folder: str | Path, recording: Recording) -> None:
    """Store a whole recording in a new folder.

    Args:
        folder: A new or empty one.
        recording: What to store.
    """
    Recorder(folder, recording.participant, recording.details).add(*recording.episodes)


def read_recording(folder: str | Path) -> Recording:
    """The finished episodes of the recording in `folder`.

    Args:
        folder: It holds a `recording.json`.

    Returns:
        The recording.
    """
    folder = Path(folder)
    description = _read_description(folder)
    try:
        episodes = read_episodes(folder, description)
        return Recording(description["participant"], episodes, description["details"])
    except (KeyError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ValueError(f"the recording in {folder} is damaged: {cause}") from None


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
    folders = sorted(
        path.parent for path in Path(root).rglob(DESCRIPTION) if not path.parent.name.startswith(_LEFTOVERS)
    )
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


def _new_description(participant: str, details: dict[str, Any]) -> dict[str, Any]:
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
