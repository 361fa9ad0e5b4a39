"""A window that can be resized. Each has its own surface, so that several can be open."""

import math
import time
from collections.abc import Sequence
from weakref import WeakSet

import pygame

from ouenvs.drawing.canvas import HEIGHT, PAPER, WIDTH, Canvas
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


class Monitor:
    """The window of `render_mode="human"`. Once the user closes it, it shows nothing and never waits."""

    def __init__(self, title: str) -> None:
        self._window: pygame.Window | None = open_window(title)
        self._due = 0.0
        _MONITORS.add(self)

    def show(self, scenes: Sequence[Scene], rate: float) -> None:
        """Draw scenes in a grid, at most `rate` times a second."""
        for event in pygame.event.get():
            if event.type == pygame.WINDOWCLOSE:  # all windows share one queue
                for monitor in list(_MONITORS):
                    if monitor._window is event.window:
                        monitor.close()
        if self._window is None:
            return
        surface, across = self._window.get_surface(), math.ceil(math.sqrt(len(scenes)))
        width, height = surface.get_width() // across, surface.get_height() // math.ceil(len(scenes) / across)
        surface.fill(PAPER)
        for index, scene in enumerate(scenes):
            draw(Canvas(surface.subsurface(index % across * width, index // across * height, width, height)), scene)
        now = time.monotonic()
        time.sleep(max(self._due - now, 0))
        self._due = max(self._due, now) + 1 / rate
        self._window.flip()

    def close(self) -> None:
        """Close this window, and leave pygame running for others."""
        if self._window is not None:
            self._window.destroy()
        self._window = None


_MONITORS: WeakSet[Monitor] = WeakSet()
