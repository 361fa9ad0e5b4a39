"""What a procedure needs of the window or of a browser. A procedure is written once, as a script for either."""

from collections.abc import Generator
from dataclasses import replace
from typing import Protocol

from ouenvs.play.activity import Activity
from ouenvs.play.forms import Form
from ouenvs.recording.episode import Episode
from ouenvs.recording.format import Entry
from ouenvs.recording.journal import Cell

Script = Generator[Activity | Form]
"""Gives each screen, and goes on once that has ended."""
NOT_SAVED = ("Not saved yet", "Please leave this window open, and call the experimenter if there is one.")
"""What a person reads while an entry cannot be stored."""
IDLE = ("Paused", "Nothing has happened here for a long time. Reload this page to go on.")
RECONNECTING = "Connecting…"


class Front(Protocol):
    """Where a person sits.

    Attributes:
        name: "window" or "browser".
    """

    name: str

    def keep(self, *entries: Entry, wait: bool = True) -> None:
        """Add to their recording, in order. With `wait`, they see nothing further until it is on the disk."""

    def take_notes(self) -> dict[str, Cell]:
        """How their input has come since the last call."""


def noted(front: Front, episode: Episode) -> Episode:
    """An episode that has just ended, with what the front knows of it."""
    return replace(episode, notes={**episode.notes, "front": front.name, **front.take_notes()})
