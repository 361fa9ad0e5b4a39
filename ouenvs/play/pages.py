"""The screens of an experiment that are not trials: text, questions and demonstrations."""

from collections.abc import Sequence
from dataclasses import replace

from pygame import FRect

from ouenvs.drawing.canvas import INK, WIDTH, Canvas
from ouenvs.drawing.frame import draw, draw_footer
from ouenvs.drawing.scene import Part
from ouenvs.play.loop import Activity, Metronome, digit
from ouenvs.recording.replay import Replay

_CARD = FRect(110, 30, WIDTH - 220, 486)
_LEAST_SECONDS = 0.4  # so that a double press skips no page


class Page(Activity):
    """A heading and paragraphs. With `options`, it ends when one of them is `chosen`."""

    def __init__(self, heading: str, *paragraphs: str, button: str = "Continue", options: Sequence[str] = ()) -> None:
        self.heading, self.options, self._paragraphs, self._button = heading, options, paragraphs, button
        self.chosen: str | None = None
        self._opened: float | None = None
        self._listens = False

    def advance(self, now: float) -> None:
        self._opened = now if self._opened is None else self._opened
        self._listens = now - self._opened >= _LEAST_SECONDS

    def go(self) -> None:
        self.done = self._listens and not self.options

    def key_down(self, key: int, shift: bool) -> None:
        if number := digit(key):
            self.click(("option", number - 1), 0)

    def click(self, part: Part, share: float) -> None:
        if self._listens and part[1] < len(self.options):
            self.chosen, self.done = self.options[part[1]], True

    def draw(self, canvas: Canvas) -> None:
        inner = canvas.panel(_CARD).inflate(-48, -36)
        y = canvas.text(self.heading, inner.topleft, 24, INK, "topleft", bold=True).bottom + 18
        for paragraph in self._paragraphs:
            y = canvas.text(paragraph, (inner.x, y), 19, INK, "topleft", wrap=inner.w).bottom + 16
        for index, option in enumerate(self.options):
            place = FRect(inner.x, y + 10 + 56 * index, inner.w, 44)
            canvas.button(("option", index), place, f"{index + 1}.  {option}", chosen=False, size=15)
        if self.options:
            draw_footer(canvas, "", "", [(f"1 to {len(self.options)}", "choose")])
        else:
            draw_footer(canvas, "", self._button, [("Enter", self._button.lower())])


class Demonstration(Activity):
    """A recorded episode beside its truth. It must be watched to its end."""

    def __init__(self, replay: Replay, caption: str) -> None:
        self._replay, self._caption, self._row = replay, caption, 0
        self._metronome: Metronome | None = None

    def advance(self, now: float) -> None:
        self._metronome = self._metronome or Metronome(now, self._replay.rate)
        while self._metronome.beat(now):
            self._row = min(self._row + 1, len(self._replay) - 1)

    def go(self) -> None:
        self.done = self._row == len(self._replay) - 1

    def draw(self, canvas: Canvas) -> None:
        scene = replace(
            self._replay.scene(self._row),
            truth=self._replay.scene(-1).truth,
            limit=len(self._replay) - 1,
            plain=True,
            prompt=self._caption,
            button="Continue" * (self._row == len(self._replay) - 1),
            keys=(("Enter", "continue, once it has ended"),),
        )
        draw(canvas, scene)
