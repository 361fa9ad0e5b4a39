"""A window that can be resized. Each has its own surface, so that several can be open."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from weakref import WeakSet

import pygame

from ouenvs.drawing.canvas import HEIGHT, WIDTH, Canvas
from ouenvs.drawing.colours import PAPER
from ouenvs.drawing.frame import draw
from ouenvs.drawing.scene import Scene


def open_window(title: str) -> pygame.Window:
    """As large as the page, or half as large again on a desktop with room for that."""
    pygame.display.init()
    width, height = pygame.display.get_desktop_sizes()[0]
    zoom = min(0.85 * width / WIDTH, 0.85 * height / HEIGHT, 1.5)
    window = pygame.Window(title, (round(WIDTH * zoom), round(HEIGHT * zoom)), resizable=True)
    window.minimum_size = (WIDTH // 2, HEIGHT // 2)
    Canvas(window.get_surface()).text("Loading…", (WIDTH / 2, HEIGHT / 2), 18)
    window.flip()
    return window


class LastingWindow:
    """A window that opens again after pygame was shut down, as other environments do when they close.

    Args:
        opener: Opens the window.
    """

    def __init__(self, opener: Callable[[], pygame.Window]) -> None:
        self._opener = opener
        self.opened: pygame.Window | None = None
        self.get()

    def get(self) -> pygame.Window:
        """The window, ready to be drawn in and to give events."""
        if not pygame.display.get_init():
            _close_windows()
        with suppress(pygame.error):  # the display was shut down and started again
            if self.opened is not None and self.opened.id:
                return self.opened
        self.close()
        if not _WINDOWS:
            pygame.register_quit(_close_windows)
        self.opened = self._opener()
        _WINDOWS.add(self)
        return self.opened

    def close(self) -> None:
        """Close this window, and leave pygame running for others."""
        if self.opened is not None:
            self.opened.destroy()
        self.opened = None
        _WINDOWS.discard(self)


def _close_windows() -> None:
    """Let go of every window now: once pygame starts again, an old handle may point at somebody else's."""
    for window in list(_WINDOWS):
        window.close()


class Monitor:
    """The window of `render_mode="human"`. Once the user closes it, it shows nothing and never waits."""

    def __init__(self, title: str) -> None:
        self._window: LastingWindow | None = LastingWindow(lambda: open_window(title))
        self._due = 0.0
        _MONITORS.add(self)

    def show(self, scenes: Sequence[Scene], rate: float) -> None:
        """Draw scenes in a grid, at most `rate` times a second."""
        if self._window is None:
            return
        window = self._window.get()
        for event in pygame.event.get():
            if event.type == pygame.WINDOWCLOSE:  # all windows share one queue
                for monitor in list(_MONITORS):
                    if monitor._window and monitor._window.opened is event.window:
                        monitor.close()
        if self._window is None:
            return
        surface, across = window.get_surface(), math.ceil(math.sqrt(len(scenes)))
        width, height = surface.get_width() // across, surface.get_height() // math.ceil(len(scenes) / across)
        surface.fill(PAPER)
        for index, scene in enumerate(scenes):
            draw(Canvas(surface.subsurface(index % across * width, index // across * height, width, height)), scene)
        now = time.monotonic()
        time.sleep(max(self._due - now, 0))
        self._due = max(self._due, now) + 1 / rate
        window.flip()

    def close(self) -> None:
        """Close this window, and leave pygame running for others."""
        if self._window is not None:
            self._window.close()
        self._window = None


_WINDOWS: WeakSet[LastingWindow] = WeakSet()
_MONITORS: WeakSet[Monitor] = WeakSet()
