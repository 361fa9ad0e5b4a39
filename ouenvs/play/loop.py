"""The window, its clock, and the one loop that runs everything in it."""

import os
import signal
import sys
import threading
import time
from typing import Any, Self

import pygame

from ouenvs.drawing.canvas import Canvas
from ouenvs.drawing.frame import GO
from ouenvs.drawing.scene import Part
from ouenvs.drawing.window import LastingWindow, open_window

FRAME_SECONDS = 1 / 60
ENTER = (pygame.K_RETURN, pygame.K_KP_ENTER)
_LONGEST_STALL = 0.5
_PLACES = tuple(b"abcdefghijklmnopqrstuvwxyz1234567890")  # key codes, in the order of SDL's scancodes


class Closed(Exception):
    """The person closed the window, or pressed Ctrl-C."""


class Metronome:
    """Beats that are counted from a fixed start, so that late frames never add up to a drift.

    Attributes:
        due: The time of the next beat.
    """

    def __init__(self, now: float, rate: float) -> None:
        self._period = 1 / rate
        self.due = now + self._period

    def beat(self, now: float) -> bool:
        """Take one beat, if one is due. After a stall it starts afresh: nobody could have seen the missed beats."""
        if now < self.due:
            return False
        self.due = (now if now - self.due > _LONGEST_STALL else self.due) + self._period
        return True


class Activity:
    """Something that fills the window until it is `done`."""

    done = False

    def draw(self, canvas: Canvas) -> None:
        """Draw it as it is now.

        Args:
            canvas: The page.
        """
        raise NotImplementedError

    def advance(self, now: float) -> float | None:
        """Let time pass.

        Args:
            now: The time, in seconds.

        Returns:
            The time at which it must be called again, or None if the next frame will do.
        """

    def go(self) -> None:
        """The button beside the prompt, or Enter, was pressed."""

    def key_down(self, key: int, shift: bool) -> None:
        """A key was pressed.

        Args:
            key: Its code, such as `pygame.K_LEFT` or `ord("a")`.
            shift: Whether Shift is down.
        """

    def key_up(self, key: int) -> None:
        """A key was let go.

        Args:
            key: Its code.
        """

    def click(self, part: Part, share: float) -> None:
        """The mouse was pressed on a part.

        Args:
            part: As it was given to `Canvas.offer` or `Canvas.button`.
            share: How far along the part, from 0 to 1.
        """

    def drag(self, part: Part, share: float) -> None:
        """The mouse moved, still pressed since it was on this part.

        Args:
            part: The one that was clicked.
            share: How far along it the mouse is now, from 0 to 1.
        """

    def release(self) -> None:
        """The mouse was let go."""


class EventLoop:
    """A window for a `with` block. Closing it or pressing Ctrl-C ends the block quietly, between two frames.

    With `guarded`, Escape does not close it, so that a participant cannot leave by a slip.
    """

    now, sleep = staticmethod(time.monotonic), staticmethod(time.sleep)

    def __init__(self, title: str, guarded: bool = False, fullscreen: bool = False) -> None:
        if not _has_display():
            raise OSError("there is no display to open a window on: run this on a desktop")

        def opener() -> pygame.Window:
            window = open_window(title)
            if fullscreen:
                window.set_fullscreen(desktop=True)
            return window

        self._window, self._guarded, self._interrupted = LastingWindow(opener), guarded, False
        self._dragged: Part | None = None
        self._handler: Any = None

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            # An interrupt at any other moment could fall into the saving of a finished trial.
            self._handler = signal.signal(signal.SIGINT, lambda *_: setattr(self, "_interrupted", True))
        return self

    def __exit__(self, kind: Any, *_: Any) -> bool:
        if self._handler is not None:
            signal.signal(signal.SIGINT, self._handler)
        self._window.close()
        return kind is Closed

    def run(self, activity: Activity) -> None:
        """Run an activity until it is done. It may run another in between."""
        self._dragged = None
        self._window.get()
        pygame.event.clear((pygame.KEYDOWN, pygame.MOUSEBUTTONDOWN))  # they were not meant for this screen
        while not activity.done:
            self.activity, start = activity, self.now()
            due = activity.advance(start)
            if activity.done:
                break
            window = self._window.get()
            self.canvas = Canvas(window.get_surface())
            activity.draw(self.canvas)
            window.flip()
            self.sleep(max(min(start + FRAME_SECONDS, due or float("inf")) - self.now(), 0))
            self._window.get()
            for event in pygame.event.get():
                self._handle(event, activity)
            if self._interrupted and not activity.done:
                raise Closed

    def _handle(self, event: pygame.Event, activity: Activity) -> None:
        if event.type in (pygame.QUIT, pygame.WINDOWCLOSE) or (event.type == pygame.KEYDOWN and self._quits(event)):
            self._interrupted = True
        elif activity.done:
            return
        elif event.type == pygame.KEYDOWN and event.key in ENTER:
            activity.go()
        elif event.type == pygame.KEYDOWN:
            activity.key_down(_latin_key(event), bool(event.mod & pygame.KMOD_SHIFT))
        elif event.type == pygame.KEYUP:
            activity.key_up(_latin_key(event))
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            self._dragged = part = self.canvas.part_at(event.pos)
            if part == GO:
                activity.go()
            elif part is not None:
                activity.click(part, self.canvas.share_at(part, event.pos))
        elif event.type == pygame.MOUSEMOTION and self._dragged in self.canvas.parts:
            activity.drag(self._dragged, self.canvas.share_at(self._dragged, event.pos))
        elif event.type == pygame.WINDOWFOCUSLOST or (
            event.type == pygame.MOUSEBUTTONUP and event.button == pygame.BUTTON_LEFT
        ):
            self._dragged = None
            activity.release()

    def _quits(self, event: pygame.Event) -> bool:
        if event.key == pygame.K_ESCAPE:
            return not self._guarded
        return _latin_key(event) == pygame.K_q and bool(event.mod & pygame.KMOD_CTRL)


def _has_display() -> bool:
    """Without one, SDL draws into memory and says nothing. That is taken as meant only if a driver was named."""
    is_named = bool(os.environ.get("SDL_VIDEODRIVER"))
    if sys.platform == "linux" and not (is_named or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}):
        return False
    try:
        pygame.display.init()
    except pygame.error:
        return False
    return is_named or pygame.display.get_driver() not in ("offscreen", "dummy")


def _latin_key(event: pygame.Event) -> int:
    """The key's own Latin letter or digit; or where the layout gives it none, that of its place on a US keyboard."""
    place = getattr(event, "scancode", 0) - pygame.KSCAN_A
    if 0 <= place < len(_PLACES) and event.key not in _PLACES:
        return _PLACES[place]
    return event.key


def digit(key: int) -> int | None:
    """The number from 1 to 9 on a key of the top row or the keypad."""
    return next((key - one + 1 for one in (pygame.K_1, pygame.K_KP1) if 0 <= key - one < 9), None)


def direction(key: int, back: int, forth: int) -> int:
    """−1 for one key, 1 for the other, and 0 for all the rest."""
    return (key == forth) - (key == back)
