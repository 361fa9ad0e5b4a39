"""A canvas that describes its shapes, for a browser to paint. `play/web/static/paint.js` reads them."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np
from pygame import FRect

from ouenvs.drawing.canvas import Canvas, Point
from ouenvs.drawing.colours import Colour
from ouenvs.drawing.fonts import measured
from ouenvs.drawing.scene import Array, Part
from ouenvs.drawing.words import UNCHANGED, Words

Shape = tuple[Any, ...]
"""A kind of shape, and then its numbers and texts."""
_MEASURED_AT, _LINE_HEIGHT = 100, 1.17
_WIDE = "\u2e80-\ud7ff\uf900-\ufaff\uff00-\uffef"
_UNBREAKABLE = re.compile(rf"[{_WIDE}][、。，！？：；）」]*\s*|[^\s{_WIDE}]+\s*")


class Sketch(Canvas):
    """The page as a list of shapes. Its pixels are the page's own units.

    Attributes:
        shapes: All that was drawn, in order.

    Args:
        before: The last frame of the same activity, whose `steady` shapes may be used again.
    """

    def __init__(self, words: Words = UNCHANGED, before: Sketch | None = None) -> None:
        self.zoom, self._left, self._top, self.say = 1, 0, 0, words.say
        self.parts = {}
        self.shapes: list[Shape] = []
        self._steady: dict[Hashable, tuple[Any, ...]] = {} if before is None else before._steady

    def steady[Result](self, name: Hashable, state: object, draw: Callable[[], Result]) -> Result:
        if (known := self._steady.get(name)) is not None and known[0] == state:
            self.shapes += known[1]
            self.parts |= known[2]
            return known[3]
        first, others, self.parts = len(self.shapes), self.parts, {}
        result = draw()
        self._steady[name] = state, self.shapes[first:], self.parts, result
        self.parts = others | self.parts
        return result

    def box(self, box: FRect, colour: Colour, radius: float = 0, edge: float = 0) -> None:
        self.shapes.append(("box", colour, box.x, box.y, box.w, box.h, radius, edge))

    def polygon(self, points: Sequence[Point], colour: Colour) -> None:
        self.shapes.append(("polygon", colour, *(each for point in points for each in point)))

    def line(self, start: Point, end: Point, colour: Colour, width: float = 1) -> None:
        self.shapes.append(("line", colour, width, *start, *end))

    def curve(self, x: Array, y: Array, colour: Colour, width: float = 2) -> None:
        self.shapes.append(("curve", colour, width, (np.column_stack([x, y]) * 10).astype(int).ravel().tolist()))

    @contextmanager
    def handle(self, part: Part, share: float, values: tuple[float, float, int], stops: int = 0) -> Iterator[None]:
        area, span = self.parts[part]
        self.shapes.append(("handle", f"{part[0]} {part[1]}", [*area], [*span], share, [*values], stops))
        yield
        self.shapes.append(("end",))

    def _circle(self, centre: Point, radius: float, colour: Colour) -> None:
        self.shapes.append(("circle", colour, *centre, radius))

    def _write(
        self, text: str, point: Point, size: float, colour: Colour, anchor: str, bold: bool, wrap: float
    ) -> FRect:
        lines, room = _laid_out(text, size, bold, wrap)
        box = FRect(point, room)
        setattr(box, anchor, point)
        side = "left" if "left" in anchor else "right" if "right" in anchor else "center"
        self.shapes.append(("text", colour, lines, box.x, box.y, *room, size, bold, side))
        return box

    def _measure(self, text: str, size: float, bold: bool) -> float:
        return _laid_out(text, size, bold, 0)[1][0]


def changes(before: Sequence[Shape], after: Sequence[Shape]) -> list[Shape]:
    """Each shape that differs, after its place in the list."""
    known = len(before)
    return [
        (place, *shape)
        for place, shape in enumerate(after)
        if place >= known or (shape is not before[place] and shape != before[place])
    ]


@lru_cache(8192)
def _laid_out(text: str, size: float, bold: bool, wrap: float) -> tuple[tuple[str, ...], tuple[float, float]]:
    """A text's lines, and their width and height together."""
    lines = []
    for paragraph in text.split("\n"):
        lines.append("" if wrap else paragraph)
        for word in _UNBREAKABLE.findall(paragraph) if wrap else ():
            if lines[-1] and size * _ems(lines[-1] + word.rstrip(), bold) > wrap:
                lines.append("")
            lines[-1] += word
    lines = [line.rstrip() for line in lines]
    return tuple(lines), (size * max(_ems(line, bold) for line in lines), size * _LINE_HEIGHT * len(lines))


def _ems(line: str, bold: bool) -> float:
    """Our font lacks Chinese, Japanese and Korean, whose signs are square in any font that a browser has."""
    seen = [sign for sign in line if unicodedata.category(sign) != "Cf"]
    narrow = "".join(sign for sign in seen if unicodedata.east_asian_width(sign) not in "WF")
    return len(seen) - len(narrow) + measured(narrow, _MEASURED_AT, bold) / _MEASURED_AT
