"""An episode that a participant only watches."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from ouenvs.drawing.canvas import Canvas
from ouenvs.drawing.frame import draw
from ouenvs.drawing.words import Words
from ouenvs.play.activity import Activity, Metronome
from ouenvs.recording.replay import Replay

PHRASES = ("Enter", "continue, once it has ended", "Continue")


class Demonstration(Activity):
    """A replay that must be watched to its end. If the truth is `shown`, it stands beside it throughout."""

    def __init__(self, replay: Replay, title: str, caption: str, shown: Collection[str], words: Words) -> None:
        self._replay, self._row = replay, 0
        self._metronome: Metronome | None = None
        self.words, self._shown, ending = words, shown, replay.scene(-1, belief=False)
        self._fields: dict[str, Any] = {"title": title, "prompt": caption, "limit": len(replay) - 1, "plain": True}
        self._fields["shown"] = shown
        self._fields |= {"truth": ending.truth if "truth" in shown else None, "truth_parts": ending.truth_parts}

    def advance(self, now: float) -> float | None:
        self._metronome = self._metronome or Metronome(now, self._replay.rate)
        while self._metronome.beat(now):
            self._row = min(self._row + 1, len(self._replay) - 1)
        return self._metronome.due

    def go(self) -> None:
        self.done = self._row == len(self._replay) - 1

    def draw(self, canvas: Canvas) -> None:
        scene = self._replay.scene(self._row, belief="belief" in self._shown)
        button, keys = "Continue" * (self._row == len(self._replay) - 1), (("Enter", "continue, once it has ended"),)
        draw(canvas, replace(scene, **self._fields, button=button, keys=keys))
