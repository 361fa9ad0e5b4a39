"""The one way that files reach the disk: under a lock, written aside, checked, and only then moved in."""

import hashlib
import json
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

LOCK = ".ouenvs-lock"
"""The empty file that `locked` leaves in a folder. Whether it exists says nothing of whether the lock is held."""
_LEDGER = ".ouenvs-results.json"
_RECORDING = ("recording.json", "episodes.csv", "steps.csv", "answers.csv", "responses.csv", "notes.csv")

# Release 0.1.0 kept no ledger. Its results are told by how each command's tables begin, and its plots by standing
# beside such a table with the resolution (110 or 130 dots an inch) at which they were saved.
_OLD_TABLES = {
    "compare": {
        "episodes.csv": rb"policy,episode,.*\breturn\b",
        "summary.json": rb'\[\s+{\s+"policy": [\s\S]*"return_ci"',
    },
    "infer": {
        "links.csv": rb"cause,effect,inverted,none,regular,(any_size,)?weight\r?\n",
        "trace.csv": rb"trial,cause,effect,p_hidden,q_observed,q_hidden\r?\n",
    },
    "replicate": {"*.json": rb'{"orders": \d+, "seed": \d+, "results": |{"trials": \d+, "'},
}
_OLD_PLOT = rb"(?s)\x89PNG.*Software\0Matplotlib.*pHYs\0\0(\x10\xeb|\x13\xfe)"


@contextmanager
def locked(folder: Path, wait: float = 0, name: str = LOCK) -> Iterator[None]:
    """Be the only writer of a folder, which is made if need be. The system frees the lock of a killed process.

    Args:
        folder: The folder.
        wait: For how many seconds to wait for another writer.
        name: The lock's file, for a folder that needs a second lock.

    Raises:
        BlockingIOError: Another writer, in this process or any other, holds the folder.
    """
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / name, thread_local=False)
    try:
        lock.acquire(timeout=wait, poll_interval=0.005)
    except Timeout:
        raise BlockingIOError(f"another run is writing to {folder}: let it finish, or choose another folder") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def staged(path: Path, check: Callable[[Path], object] | None = None, durable: bool = True) -> Iterator[Path]:
    """Write one file aside, and move it to `path` in one step. If anything fails, `path` stays as it was.

    Args:
        path: Where the file belongs. Whatever is there is replaced: the caller decides whether it may be.
        check: Reads the draft, and raises if it is not whole. An empty draft is always refused.
        durable: Wait for the disk before the move, so that a power cut leaves the old file or the new.

    Yields:
        The path to write to, which has the same name as `path`.
    """
    with _aside(path.parent) as aside:
        draft = aside / path.name
        yield draft
        _finish(draft, path, durable)
        if check:
            check(draft)
        draft.replace(path)


@dataclass
class Results:
    """The files that one command may write in a folder. Making this checks, before any work, that it may.

    A hidden ledger in the folder holds a digest of each file written. `overwrite` replaces a file only if the same
    command wrote it and it has not changed since.

    Attributes:
        folder: Where the files go.
        command: Whose they are, such as "compare".
        names: Every file that the command may write.
        overwrite: Whether to replace the command's earlier result.
        inputs: Files that the command reads, which are never replaced.
        written: The names that `writing` has moved in.
    """

    folder: Path
    command: str
    names: Sequence[str]
    overwrite: bool = False
    inputs: Sequence[Path] = ()
    written: list[str] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        self._earlier()
        with _aside(self.folder):  # fails now if the folder cannot be written to
            pass

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield an empty folder to write any of `names` in, then move them all in and remove the stale others."""
        with _aside(self.folder) as aside:
            yield aside
            drafts = {name: aside / name for name in self.names if (aside / name).exists()}
            if unclaimed := {path.name for path in aside.iterdir()} - set(drafts):
                raise RuntimeError(f"{self.command} wrote {sorted(unclaimed)} without naming them beforehand")
            for name, draft in drafts.items():
                _finish(draft, self.folder / name, durable=True)
            with locked(self.folder, wait=10):
                earlier = self._earlier()
                for name in earlier:  # a file that a spreadsheet holds open fails here, before any has moved
                    (self.folder / name).open("r+b").close()
                # The ledger goes first and knows both versions, so that after a kill every file is still ours.
                ledger = self._ledger()
                for name in self.names:
                    versions = [path for path in (self.folder / name, aside / name) if path.exists()]
                    ledger[name] = [self._entry(path) for path in versions]
                with staged(self.folder / _LEDGER) as draft:
                    draft.write_text(json.dumps(ledger, indent=2) + "\n", encoding="utf-8")
                for name, draft in drafts.items():
                    draft.replace(self.folder / name)
                for name in set(earlier) - set(drafts):
                    (self.folder / name).unlink()
        self.written = list(drafts)

    def _earlier(self) -> list[str]:
        """The names that hold an earlier result which may be replaced. Anything else in the way is refused."""
        if (self.folder / _RECORDING[0]).exists() and set(self.names) & set(_RECORDING):
            raise FileExistsError(f"{self.folder} is a recording, which is never overwritten: choose another folder")
        paths = [self.folder / name for name in self.names if os.path.lexists(self.folder / name)]
        for path in paths:
            if path.exists() and any(path.samefile(source) for source in self.inputs):
                raise FileExistsError(f"{path} is the input, which is never overwritten: choose another folder")
            if not self._is_ours(path):
                raise FileExistsError(
                    f"{path} was not written by {self.command}, or has changed since, so it is never overwritten: "
                    "move it, or choose another folder"
                )
        if paths and not self.overwrite:
            raise FileExistsError(f"{paths[0]} already exists: choose another place, or pass --overwrite")
        return [path.name for path in paths]

    def _is_ours(self, path: Path) -> bool:
        if path.is_symlink() or not path.is_file():
            return False
        if (entries := self._ledger().get(path.name)) is not None:
            return self._entry(path) in entries
        tables = _OLD_TABLES.get(self.command, {})
        found = [each.name for name, start in tables.items() for each in self.folder.glob(name) if _begins(each, start)]
        return path.name in found or (bool(found) and _begins(path, _OLD_PLOT))

    def _entry(self, path: Path) -> str:
        with path.open("rb") as file:
            return f"{self.command} {hashlib.file_digest(file, 'sha256').hexdigest()}"

    def _ledger(self) -> dict[str, list[str]]:
        try:
            return dict(json.loads((self.folder / _LEDGER).read_bytes()))
        except FileNotFoundError, TypeError, ValueError:
            return {}


@contextmanager
def _aside(folder: Path) -> Iterator[Path]:
    """A scratch folder on the same disk, so that a move out of it is one step."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".ouenvs-draft-", dir=folder, ignore_cleanup_errors=True) as aside:
        yield Path(aside).absolute()


def _finish(draft: Path, path: Path, durable: bool) -> None:
    if not (draft.is_file() and draft.stat().st_size):
        raise OSError(f"{path} came out empty and was not saved: see whether the disk is full")
    if durable:
        with draft.open("r+b") as file:
            os.fsync(file.fileno())


def _begins(path: Path, pattern: bytes) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return re.match(pattern, file.read(4096)) is not None
