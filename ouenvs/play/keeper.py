"""Keep a person's finished episodes, even on a full disk."""

import os
from contextlib import suppress
from typing import Self

from ouenvs.play.loop import Closed, EventLoop
from ouenvs.play.pages import Page
from ouenvs.recording.episode import Episode
from ouenvs.recording.format import Recorder

_RESERVE_BYTES = 2**21  # the rows of about twenty episodes of 450 steps


class Keeper:
    """Stores episodes during a `with` block, for which it holds some room on the disk in reserve.

    When the disk is full it gives up that room. If an episode still cannot be stored, it is held in memory while a
    page asks for help.
    """

    def __init__(self, loop: EventLoop, recorder: Recorder) -> None:
        self._loop, self._recorder, self._reserve = loop, recorder, recorder.folder / ".ouenvs-reserve"

    def __enter__(self) -> Self:
        with suppress(OSError):  # as much as there is room for
            self._reserve.write_bytes(os.urandom(_RESERVE_BYTES))  # zeros would take no room on some disks
        return self

    def __exit__(self, *_: object) -> None:
        self._release()
        with suppress(OSError):  # rows that still wait are safe in the description
            self._recorder.add()

    def keep(self, episode: Episode) -> None:
        """Return only once the episode is on the disk."""
        error = self._attempt(episode)
        if error:
            self._release()
        while error and (error := self._attempt(episode)):
            page = Page(
                "Not saved yet",
                "Please leave this window open, and call the experimenter if there is one.",
                f"The last part could not be written to the recording: {error.strerror or error}.",
                "Free some room on the disk, or close the program that has the recording open. Then try again.",
                button="Try again",
            )
            try:
                self._loop.run(page)
            except Closed:
                if error := self._attempt(episode):
                    raise OSError(
                        f"the last episode is not in {self._recorder.folder}, though all before it are: {error}"
                    ) from None
                raise

    def _attempt(self, episode: Episode) -> OSError | None:
        try:
            self._recorder.add(episode)
        except OSError as error:
            return error
        return None

    def _release(self) -> None:
        with suppress(OSError):
            self._reserve.unlink()
