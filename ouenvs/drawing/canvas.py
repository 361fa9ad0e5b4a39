"""Shapes and text on a page of 960 × 600 units, drawn at the full resolution of any surface."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pygame
from pygame import FRect, Vector2

from ouenvs.drawing.colours import INK, PAPER, RULE, SOFT, WHITE, Colour
from ouenvs.drawing.fonts import lettering
from ouenvs.drawing.scene import Array, Part
from ouenvs.drawing.words import UNCHANGED, Words

WIDTH, HEIGHT, GAP = 960, 600, 10
Point = Sequence[float] | Vector2


def stack(box: FRect, *heights: float) -> list[FRect]:
    """Cut a box into rows of these heights; the one given as 0 takes what is left."""
    rest, top, rows = box.h - sum(heights) - GAP * (len(heights) - 1), box.y, []
    for height in heights:
        rows.append(FRect(box.x, top, box.w, height or rest))
        top = rows[-1].bottom + GAP
    return rows


def columns(box: FRect, count: int, gap: float = GAP) -> list[FRect]:
    """Cut a box into equal columns."""
    width = (box.w - gap * (count - 1)) / count
    return [FRect(box.x + i * (width + gap), box.y, width, box.h) for i in range(count)]


class Canvas:
    """The page, as large as fits in the middle of a surface.

    Lengths are in the page's units, from its top left. A point is (x, y), a box is a `pygame.FRect`, and a colour is
    (red, green, blue) from 0 to 255.

    Attributes:
        parts: For each part that was drawn, the area that answers to a click and the one that its values span.
        say: Gives a text in a study's own words. All that is written goes through it.

    Args:
        surface: What it draws on. It is cleared.
        words: What replaces our words.
    """

    def __init__(self, surface: pygame.Surface, words: Words = UNCHANGED) -> None:
        width, height = surface.get_size()
        self.surface, self.zoom = surface, max(min(width / WIDTH, height / HEIGHT), 1e-3)
        self._left, self._top = (width - WIDTH * self.zoom) / 2, (height - HEIGHT * self.zoom) / 2
        self.parts: dict[Part, tuple[FRect, FRect]] = {}
        self.say = words.say
        surface.fill(PAPER)

    def to_pixels(self, point: Point) -> tuple[float, float]:
        """Where a point of the page lies on the surface.

        Args:
            point: On the page.

        Returns:
            (x, y) in pixels.
        """
        return self._left + float(point[0]) * self.zoom, self._top + float(point[1]) * self.zoom

    def offer(self, part: Part, area: FRect, span: FRect | None = None) -> None:
        """Make an area answer to the mouse.

        Args:
            part: What the game's `click` and `drag` are told.
            area: Where a press counts.
            span: What their `share` runs along; by default the area.
        """
        self.parts[part] = area, span or area

    @contextmanager
    def handle(self, part: Part, share: float, values: tuple[float, float, int], stops: int = 0) -> Iterator[None]:
        """Mark what is drawn within it as the knob of a part, which a browser moves with the hand before we answer.

        There a line keeps its start, and a text becomes the value at the hand.

        Args:
            part: One that was offered.
            share: How far along it the knob is drawn.
            values: Those at the part's two ends, and their decimal places.
            stops: How many evenly spaced places the knob can take, or 0 for any.

        Yields:
            Nothing.
        """
        yield

    def steady[Result](self, name: Hashable, state: object, draw: Callable[[], Result]) -> Result:
        """Draw something that seldom changes. A server with many participants then need not lay it out in each frame.

        Args:
            name: Tells it from all else on the page.
            state: All that it depends on and that can change within an episode, to be compared by `==`.
            draw: Draws it on this canvas.

        Returns:
            What `draw` does, which must not be changed.
        """
        return draw()

    def part_at(self, pixel: Point) -> Part | None:
        """What is under the mouse.

        Args:
            pixel: The mouse's place on the surface.

        Returns:
            The part, or None.
        """
        point = self._to_page(pixel)
        return next((part for part, (area, _) in self.parts.items() if area.collidepoint(point)), None)

    def share_at(self, part: Part, pixel: Point) -> float:
        """How far along a part the mouse is.

        Args:
            part: One that was offered.
            pixel: The mouse's place on the surface.

        Returns:
            From 0 at the part's left or bottom, to 1.
        """
        (x, y), span = self._to_page(pixel), self.parts[part][1]
        return min(max((x - span.x) / span.w if span.w > span.h else (span.bottom - y) / span.h, 0.0), 1.0)

    def box(self, box: FRect, colour: Colour, radius: float = 0, edge: float = 0) -> None:
        """A rectangle.

        Args:
            box: Its place.
            colour: Its colour.
            radius: Of its corners.
            edge: The width of its outline, or 0 to fill it.
        """
        (left, top), (right, bottom) = (map(round, self.to_pixels(corner)) for corner in (box.topleft, box.bottomright))
        rect = (left, top, max(right - left, 1), max(bottom - top, 1))
        pygame.draw.rect(self.surface, colour, rect, self._width(edge), round(radius * self.zoom))

    def panel(self, box: FRect, title: str = "", note: str = "") -> FRect:
        """A white card.

        Args:
            box: Its place.
            title: At its top left.
            note: At its top right.

        Returns:
            The room inside it.
        """
        self.box(box, WHITE, 8)
        end = self.text(title, (box.x + 12, box.y + 16), 13, SOFT, "midleft", bold=True, room=box.w - 24).right
        self.text(note, (box.right - 12, box.y + 16), 12, SOFT, "midright", room=box.right - end - 18)
        top = 30 if title else 8
        return FRect(box.x + 12, box.y + top, box.w - 24, box.h - top - 8)

    def disc(self, centre: Point, radius: float, colour: Colour, rim: Colour | None = None) -> None:
        """A filled circle.

        Args:
            centre: Its place.
            radius: Its size.
            colour: Inside it.
            rim: The colour of its edge, if that differs.
        """
        if rim is not None:
            self._circle(centre, radius, rim)
            radius -= min(2, radius / 4)
        self._circle(centre, radius, colour)

    def polygon(self, points: Sequence[Point], colour: Colour) -> None:
        """Filled, with smooth edges.

        Args:
            points: Its corners.
            colour: Inside it.
        """
        pixels = [(round(x), round(y)) for x, y in map(self.to_pixels, points)]
        pygame.draw.polygon(self.surface, colour, pixels)
        pygame.draw.aalines(self.surface, colour, True, pixels)

    def line(self, start: Point, end: Point, colour: Colour, width: float = 1) -> None:
        """A straight line, at any angle.

        Args:
            start: One end.
            end: The other.
            colour: Its colour.
            width: Its thickness.
        """
        ends = self.to_pixels(start), self.to_pixels(end)
        if start[0] == end[0] or start[1] == end[1]:
            pygame.draw.line(self.surface, colour, *ends, self._width(width))
        else:
            pygame.draw.aaline(self.surface, colour, *ends, self._width(width))

    def curve(self, x: Array, y: Array, colour: Colour, width: float = 2) -> None:
        """A line through many points.

        Args:
            x: (points,) from the left.
            y: (points,) from the top.
            colour: Its colour.
            width: Its thickness.
        """
        if len(x) < 2:
            return
        pixels, count = np.column_stack([x, y]) * self.zoom + (self._left, self._top), self._width(width)
        if len(pixels) == 2:  # pygame draws the ends of a single segment differently from run to run
            pixels = np.insert(pixels, 1, pixels.mean(0), 0)
        for shift in np.arange(count) - (count - 1) / 2:
            pygame.draw.aalines(self.surface, colour, False, (pixels + shift * np.array([0.5, 1])).tolist())

    def text(
        self,
        text: str,
        point: Point,
        size: float = 14,
        colour: Colour = INK,
        anchor: str = "center",
        bold: bool = False,
        wrap: float = 0,
        room: float = 0,
    ) -> FRect:
        """Write.

        Args:
            text: One line or several.
            point: Where its anchor goes.
            size: The height of the letters.
            colour: Their colour.
            anchor: A point of a `pygame.FRect`, such as "topleft".
            bold: Whether they are bold.
            wrap: The width at which lines break, or 0 for none.
            room: The width past which the letters shrink, or 0 for none.

        Returns:
            The text's box.
        """
        if not (text and (text := self.say(text))):
            return FRect(point, (0, 0))
        while room and size > 6 and self._measure(text, size, bold) > room:
            size -= 1
        return self._write(text, point, size, colour, anchor, bold, wrap)

    def fitted_text(self, text: str, point: Point, size: float, width: float, bold: bool = False) -> FRect:
        """Write one line, in smaller letters if it would be too wide.

        Args:
            text: The line.
            point: The middle of its left edge.
            size: The height of the letters, if they fit.
            width: The room that there is.
            bold: Whether they are bold.

        Returns:
            The text's box.
        """
        return self.text(text, point, size, INK, "midleft", bold, room=width)

    def width_of(self, text: str, size: float, bold: bool = False) -> float:
        """How wide a line of text would be.

        Args:
            text: The line.
            size: The height of the letters.
            bold: Whether they are bold.

        Returns:
            The width.
        """
        return self._measure(self.say(text), size, bold)

    def button(self, part: Part, box: FRect, label: str, chosen: bool = True, size: float = 14) -> None:
        """Something to click.

        Args:
            part: What the game's `click` is told.
            box: Its place.
            label: The words on it.
            chosen: Whether it is dark.
            size: The height of the letters.
        """
        self.box(box, INK if chosen else RULE, 6)
        self.text(label, box.center, size, WHITE if chosen else INK, bold=True, room=box.w - 6)
        self.offer(part, box)

    def _circle(self, centre: Point, radius: float, colour: Colour) -> None:
        pygame.draw.aacircle(self.surface, colour, self.to_pixels(centre), max(radius * self.zoom, 1))

    def _write(
        self, text: str, point: Point, size: float, colour: Colour, anchor: str, bold: bool, wrap: float
    ) -> FRect:
        image = lettering(text, max(round(size * self.zoom), 4), bold, colour, round(wrap * self.zoom))
        box = FRect(point, Vector2(image.get_size()) / self.zoom)
        setattr(box, anchor, point)
        self.surface.blit(image, [round(each) for each in self.to_pixels(box.topleft)])
        return box

    def _measure(self, text: str, size: float, bold: bool) -> float:
        return lettering(text, max(round(size * self.zoom), 4), bold, INK, 0).get_width() / self.zoom

    def _width(self, width: float) -> int:
        return max(round(width * self.zoom), 1) if width else 0

    def _to_page(self, pixel: Point) -> tuple[float, float]:
        return (pixel[0] - self._left) / self.zoom, (pixel[1] - self._top) / self.zoom
