"""The window, its clock, and the one loop that runs everything in it."""

import os
import signal
import sys
import threading
import time
from typing import Any, Self

import pygame

from ouenvs.drawing.canvas import Canvas
from ouenvs.drawing.window import LastingWindow, open_window
from ouenvs.play.activity import PLACES, Activity, Hands, latin_key

FRAME_SECONDS = 1 / 60
_WHEEL_STEP = 50


class Closed(Exception):
    """The person closed the window, or pressed Ctrl-C."""


class EventLoop:
    """A window for a `with` block. Closing it or pressing Ctrl-C ends the block quietly, between two frames.

    With `guarded`, Escape does not close it, so that a participant cannot leave by a slip.
    """

    now, sleep = staticmethod(time.monotonic), staticmethod(time.sleep)

    def __init__(self, title: str, guarded: bool = False, fullscreen: bool = False) -> None:
        if not _has_display():
            raise OSError("there is no display to open a window on: use a desktop, or `play --web` or `study serve`")

        def opener() -> pygame.Window:
            window = open_window(title)
            if fullscreen:
                window.set_fullscreen(desktop=True)
            return window

        self._window, self._guarded, self._interrupted = LastingWindow(opener), guarded, False
        self.hands = Hands()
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
        self.hands.turn_to(activity, self.now())
        self._window.get()
        pygame.event.clear((pygame.KEYDOWN, pygame.MOUSEBUTTONDOWN))  # they were not meant for this screen
        while not activity.done:
            self.hands.activity, start = activity, self.now()
            due = self.hands.advance(start)
            self.hands.activity = activity
            if activity.done:
                break
            window = self._window.get()
            self.hands.canvas = Canvas(window.get_surface(), activity.words)
            activity.draw(self.hands.canvas)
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
        elif event.type == pygame.KEYDOWN:
            self.hands.key_down(event.key, _place(event), bool(event.mod & pygame.KMOD_SHIFT))
        elif event.type == pygame.KEYUP:
            self.hands.key_up(event.key, _place(event))
        elif event.type == pygame.TEXTINPUT:
            activity.write(event.text)
        elif event.type == pygame.MOUSEWHEEL:
            activity.scroll(-_WHEEL_STEP * event.y)
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            self.hands.press(event.pos, "touch" if getattr(event, "touch", False) else "mouse")
        elif event.type == pygame.MOUSEMOTION:
            self.hands.move(event.pos)
        elif event.type == pygame.WINDOWFOCUSLOST or (
            event.type == pygame.MOUSEBUTTONUP and event.button == pygame.BUTTON_LEFT
        ):
            self.hands.release()

    def _quits(self, event: pygame.Event) -> bool:
        if event.key == pygame.K_ESCAPE:
            return not self._guarded
        return latin_key(event.key, _place(event)) == pygame.K_q and bool(event.mod & pygame.KMOD_CTRL)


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


def _place(event: pygame.Event) -> int | None:
    place = getattr(event, "scancode", 0) - pygame.KSCAN_A
    return PLACES[place] if 0 <= place < len(PLACES) else None
