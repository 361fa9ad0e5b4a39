"""The secrets of a served study. An id is none: a participant is known by a key that only their browser has."""

import hashlib
import secrets
from collections.abc import Mapping
from pathlib import Path

from ouenvs import storage
from ouenvs.recording.format import DESCRIPTION
from ouenvs.study.design import Study
from ouenvs.study.roster import Place, enrol

_KEY, _TOKEN = ".ouenvs-key", ".ouenvs-token"


def has_key(folder: Path, key: str) -> bool:
    """Whether this is the key of the participant in a folder. One who began in the window has none."""
    return (folder / _KEY).exists() and secrets.compare_digest((folder / _KEY).read_bytes(), _digest(key))


def set_key(folder: Path, key: str) -> None:
    """From now on only this key opens the folder. Only its hash is stored."""
    _write(folder / _KEY, _digest(key))


def admitted(study: Study, folder: Path, participant: str, key: str, link: Mapping[str, str]) -> Place:
    """As `enrol`. A newcomer's key is on the disk before their recording, so that a kill cannot lock them out."""
    if not (folder / DESCRIPTION).exists():
        set_key(folder, key)
    return enrol(study, folder, participant, link=link)


def stored_token(root: Path) -> str:
    """The experimenter's, which outlasts a restart. To change it, delete its file."""
    if not (root / _TOKEN).exists():
        _write(root / _TOKEN, secrets.token_urlsafe(24).encode())
    return (root / _TOKEN).read_text("ascii").strip()


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).hexdigest().encode()


def _write(path: Path, secret: bytes) -> None:
    with storage.staged(path) as draft:
        draft.touch(0o600)
        draft.write_bytes(secret)
