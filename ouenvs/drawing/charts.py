"""Series over time."""

from collections.abc import Sequence

import numpy as np
from pygame import FRect

from ouenvs.drawing.canvas import Canvas
from ouenvs.drawing.colours import INK, PAPER, RULE, SOFT, Colour, mix
from ouenvs.drawing.scene import Array, Scene, spell


def plot(canvas: Canvas, box: FRect, series: Array, span: int, low: float, high: float, colour: Colour) -> float:
    """Draw a series from the left of a box that is `span` steps wide, and return the height at which it ends."""
    rows = np.arange(len(series))[:: -max(len(series) // 250, 1)]
    y = box.bottom - (series[rows].clip(low, high) - low) / (high - low) * box.h
    canvas.curve(box.x + rows / span * box.w, y, colour, 2 if box.h > 30 else 1)
    canvas.disc((box.x + rows[0] / span * box.w, y[0]), 3 if box.h > 30 else 2, colour)
    return float(y[0])


def axes(canvas: Canvas, box: FRect, marks: Sequence[float]) -> FRect:
    """Labelled rules from the first mark, at the bottom, to the last. Returns the room for the plot."""
    inner = FRect(box.x + 32, box.y + 5, box.w - 36, box.h - 10)
    for mark in marks:
        y = inner.bottom - (mark - marks[0]) / (marks[-1] - marks[0]) * inner.h
        canvas.line((inner.x, y), (inner.right, y), RULE)
        canvas.text(spell(mark), (inner.x - 5, y), 11, SOFT, "midright")
    return inner


def spread(heights: Sequence[float], box: FRect, apart: float = 13) -> list[float]:
    """Heights for labels, as near to these as they can be without touching."""
    order, placed = np.argsort(heights), np.sort(heights)
    steps = apart * np.arange(len(placed))
    placed = np.minimum(np.maximum.accumulate(placed - steps), box.bottom - steps[-1]) + steps
    return placed[order.argsort()].tolist()


def draw_entropy(canvas: Canvas, box: FRect, scene: Scene, least_span: int) -> None:
    """The observer's doubt since the episode began, in a plot at least `least_span` steps wide."""
    assert scene.belief is not None
    entropy = scene.belief.entropy
    inner = canvas.panel(box, "Entropy", f"{entropy[-1]:.2f} bits left")
    top = max(round(float(entropy.max()), 1), 0.1)
    inner = axes(canvas, inner, (0, top))
    plot(canvas, inner, entropy, max(len(entropy) - 1, least_span), 0, top, INK)


def draw_bar(canvas: Canvas, box: FRect, share: float, colour: Colour, label: str) -> None:
    """A labelled probability."""
    canvas.box(box, PAPER, 3)
    canvas.box(FRect(box.topleft, (box.w * share, box.h)), mix(colour, 0.45), 3)
    canvas.text(label, (box.x + 6, box.centery), 12, INK, "midleft")
    canvas.text(f"{share:.0%}", (box.right - 6, box.centery), 12, INK, "midright")
