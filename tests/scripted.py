"""Drives the real loop with posted events, on a clock that only moves when the loop sleeps."""

import sys

import pytest

from ouenvs.cli.main import main
from ouenvs.drawing import window
from ouenvs.play import loop

import pygame  # isort: skip


class Person:
    """A script is a generator. It is resumed once a frame, and may yield a number of seconds to wait."""

    def __init__(self, monkeypatch):
        self.time, self.loop, self.lateness = 100.0, None, 0.0
        self._monkeypatch = monkeypatch
        monkeypatch.setattr(loop.EventLoop, "now", lambda _: self.time)
        monkeypatch.setattr(loop.EventLoop, "sleep", lambda on, seconds: self._sleep(on, seconds))

    def run(self, script, *arguments):
        """Run `ouenvs` with these arguments. The window is closed when the script ends."""
        self._script, self._wake, self._ended = script, 0.0, False
        self._monkeypatch.setattr(sys, "argv", ["ouenvs", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        assert stop.value.code or self._ended or next(script, "end") == "end", "the program ended before the script"
        return stop.value.code

    @property
    def activity(self):
        return self.loop.hands.activity

    @property
    def canvas(self):
        return self.loop.hands.canvas

    def write(self, text):
        pygame.event.post(pygame.Event(pygame.TEXTINPUT, text=text))

    def key(self, *keys, up=True, mod=0):
        for key in keys:
            pygame.event.post(pygame.Event(pygame.KEYDOWN, key=key, mod=mod))
            if up:
                self.key_up(key)

    def key_up(self, key):
        pygame.event.post(pygame.Event(pygame.KEYUP, key=key, mod=0))

    def press(self, part, share=0.5):
        pygame.event.post(pygame.Event(pygame.MOUSEBUTTONDOWN, pos=self._pixel(part, share), button=1))

    def move(self, part, share):
        pygame.event.post(pygame.Event(pygame.MOUSEMOTION, pos=self._pixel(part, share)))

    def release(self):
        pygame.event.post(pygame.Event(pygame.MOUSEBUTTONUP, pos=(0, 0), button=1))

    def click(self, part, share=0.5):
        self.press(part, share)
        self.release()

    def _pixel(self, part, share):
        span = self.canvas.parts[part][1]
        across = (span.x + share * span.w, span.centery)
        return self.canvas.to_pixels(across if span.w > span.h else (span.centerx, span.bottom - share * span.h))

    def _sleep(self, on, seconds):
        self.loop = on
        self.time += seconds + self.lateness + 1e-9
        if self.time < self._wake:
            self.time += min(self._wake - self.time, 0.4)  # fewer frames while nothing is done
            return
        try:
            self._wake = self.time + (next(self._script) or 0)
        except StopIteration:
            self._ended = True
            pygame.event.post(pygame.Event(pygame.QUIT))


@pytest.fixture
def person(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(loop, "open_window", lambda title: _small(window.open_window(title)))
    pygame.display.init()
    pygame.event.clear()
    return Person(monkeypatch)


def _small(opened):
    opened.size = (480, 360)  # quick to draw, and not the page's own shape
    return opened
