"""The picture of a family that has none of its own: its series over time, the belief and the truth."""

import numpy as np
from pygame import FRect

from ouenvs.drawing.canvas import Canvas, columns, stack
from ouenvs.drawing.charts import axes, draw_bar, draw_entropy, plot
from ouenvs.drawing.colours import BLUE, INK, PAPER, SOFT, TINTS, mix
from ouenvs.drawing.scene import Array, Scene, spell_all

_TRACE_STEPS = 150
_LEAST_HEIGHT = 52  # of a series' strip


def draw_traces(canvas: Canvas, body: FRect, scene: Scene) -> None:
    """A strip for each series on the left; the belief, its entropy and the truth on the right."""
    left, right = FRect(body.topleft, (590, body.h)), FRect(body.x + 600, body.y, body.w - 600, body.h)
    inner = canvas.panel(body if scene.belief is None and scene.truth is None else left)
    unseen = ("action", "seconds", *["reward"] * (not scene.shows("score")))
    names = [name for name in scene.steps if name not in unseen][: int(inner.h // _LEAST_HEIGHT) or 1]
    span, height = min(scene.limit or _TRACE_STEPS, _TRACE_STEPS), inner.h / max(len(names), 1)
    for row, name in enumerate(names):
        _strip(canvas, FRect(inner.x, inner.y + row * height, inner.w, height - 6), name, scene.steps[name], span)
    if scene.truth is not None:
        rows = np.atleast_2d(scene.truth)[:6]
        right, below = stack(right, 0, 46 + 18 * len(rows))
        room = canvas.panel(below, "Truth")
        for row, numbers in enumerate(rows):
            canvas.fitted_text(spell_all(numbers), (room.x, room.y + 10 + 18 * row), 15, room.w, bold=True)
    if scene.belief is not None:
        right, below = stack(right, 0, 78)
        _bars(canvas, canvas.panel(right, f"Belief of the {scene.belief.observer} observer"), scene.belief.numbers)
        draw_entropy(canvas, below, scene, span)


def _strip(canvas: Canvas, box: FRect, name: str, series: Array, span: int) -> None:
    series = np.nan_to_num(series[-span - 1 :].astype(float)).reshape(min(len(series), span + 1), -1)
    canvas.text(name, (box.x, box.y + 7), 13, SOFT, "midleft", bold=True)
    canvas.text(spell_all(series[-1]), (box.right, box.y + 7), 12, INK, "midright")
    low = min(series.min(), 0)
    high = series.max() if series.max() > low else low + 1
    inner = axes(canvas, FRect(box.x + 8, box.y + 18, box.w - 8, box.h - 18), (low, high))
    for column, tint in zip(series.T, TINTS, strict=False):
        plot(canvas, inner, column, span, low, high, tint)


def _bars(canvas: Canvas, box: FRect, numbers: Array) -> None:
    """A labelled bar for each number where they fit; or else columns, each as high as the largest in its share."""
    if 23 * len(numbers) <= box.h:
        for row, chance in enumerate(numbers.tolist()):
            draw_bar(canvas, FRect(box.x, box.y + 23 * row, box.w, 20), max(chance, 0), BLUE, str(row))
        return
    canvas.box(box, PAPER)
    heights = [box.h * max(float(each.max()), 0) for each in np.array_split(numbers, min(len(numbers), 100))]
    for place, height in zip(columns(box, len(heights), 1), heights, strict=True):
        canvas.box(FRect(place.x, place.bottom - height, place.w, height), mix(BLUE, 0.6))
