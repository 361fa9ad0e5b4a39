"""Run a script in the window, and keep what is finished even on a full disk."""

from contextlib import suppress
from typing import Self

from ouenvs.drawing.words import UNCHANGED, Words
from ouenvs.play.forms import Form, notice
from ouenvs.play.front import NOT_SAVED, Script
from ouenvs.play.loop import Closed, EventLoop
from ouenvs.play.page import Page
from ouenvs.play.reserve import Reserve
from ouenvs.recording.format import Entry, Recorder
from ouenvs.recording.journal import Cell

_CAUSE = "The last part could not be written to the recording: {cause}."
_MEND = "Free some room on the disk, or close the program that has the recording open. Then try again."
PHRASES = (_CAUSE, _MEND, "Try again")


class WindowFront:
    """A `Front` for a `with` block, during which it holds some room on the disk in reserve.

    When the disk is full it gives up that room. If an entry still cannot be stored, it is held in memory while a
    page asks for help. With no recorder, nothing is kept.
    """

    name = "window"

    def __init__(self, loop: EventLoop, recorder: Recorder | None, words: Words = UNCHANGED) -> None:
        self._loop, self._recorder, self._words = loop, recorder, words

    def __enter__(self) -> Self:
        if self._recorder is not None:
            self._reserve = Reserve(self._recorder.folder)
        return self

    def __exit__(self, *_: object) -> None:
        if self._recorder is not None:
            self._reserve.release()
            with suppress(OSError):  # rows that still wait are safe in the description
                self._recorder.add()

    def run(self, script: Script) -> None:
        """Show each screen until the script ends or the window is closed."""
        for screen in script:
            self._loop.run(Page(screen) if isinstance(screen, Form) else screen)

    def take_notes(self) -> dict[str, Cell]:
        """The devices that were used."""
        return {"device": self._loop.hands.take_devices()}

    def keep(self, *entries: Entry, wait: bool = True) -> None:
        """With `wait`, return only once the entries are on the disk."""
        error = self._attempt(entries)
        if error:
            self._reserve.release()
        while error and (error := self._attempt(entries)) and wait:
            text = notice(self._words, *NOT_SAVED, _CAUSE.format(cause=error.strerror or error), _MEND)
            try:
                self._loop.run(Page(Form(text=text, button="Try again", words=self._words)))
            except Closed:
                if self._recorder and (error := self._attempt(entries)):
                    raise OSError(
                        f"the last part is not in {self._recorder.folder}, though all before it are: {error}"
                    ) from None
                raise

    def _attempt(self, entries: tuple[Entry, ...]) -> OSError | None:
        try:
            if self._recorder is not None:
                self._recorder.add_any(*entries)
        except OSError as error:
            return error
        return None
