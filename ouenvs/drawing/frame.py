"""A whole picture: the heading, the task, and a person's prompt and keys."""

from collections.abc import Sequence

import numpy as np
import pygame
from numpy.typing import NDArray
from pygame import FRect

from ouenvs.drawing.canvas import GAP, HEIGHT, INK, RULE, SOFT, WHITE, WIDTH, Canvas
from ouenvs.drawing.machines import draw_experiment, draw_stream
from ouenvs.drawing.scene import Part, Scene, is_fixed_table, spell
from ouenvs.drawing.sliders import draw_sliders

GO: Part = ("go", 0)
"""The button beside the prompt."""
_MARGIN, _HEADER, _FOOTER = 12, 50, 72


def draw(canvas: Canvas, scene: Scene) -> None:
    """Draw a scene."""
    canvas.text(scene.title, (_MARGIN + 2, 24), 16, INK, "midleft", bold=True)
    canvas.text(scene.clock, (WIDTH / 2, 19), 17, bold=True)
    if scene.limit:
        canvas.box(FRect(WIDTH / 2 - 100, 34, 200, 5), RULE, 2)
        canvas.box(FRect(WIDTH / 2 - 100, 34, 200 * min(scene.step / scene.limit, 1), 5), INK, 2)
    # What was paid for an unfinished answer would give the rest of it away.
    is_secret = scene.plain or (scene.kind == "identify" and scene.answers is not None)
    is_secret |= scene.kind == "judge" and is_fixed_table(scene.settings)  # scored against a world that was made up
    if scene.score is not None and not is_secret and (scene.score or scene.kind in ("control", "predict")):
        canvas.text(f"Score {spell(scene.score)}", (WIDTH - _MARGIN - 2, 24), 16, INK, "midright", bold=True)
    bottom = HEIGHT - (_FOOTER if scene.keys else _MARGIN)
    body = FRect(_MARGIN, _HEADER, WIDTH - 2 * _MARGIN, bottom - _HEADER)
    if scene.has_sliders:
        draw_sliders(canvas, body, scene)
    else:
        (draw_experiment if scene.kind == "experiment" else draw_stream)(canvas, body, scene)
    draw_footer(canvas, scene.prompt, scene.button, scene.keys)


def draw_footer(canvas: Canvas, prompt: str, button: str, keys: Sequence[tuple[str, str]]) -> None:
    """The prompt with its button, and below them the keys."""
    y = HEIGHT - _FOOTER + 22
    words = canvas.width_of(prompt, 15) + 2 * GAP if prompt else 0
    width = canvas.width_of(button, 14, bold=True) + 36 if button else 0
    left = (WIDTH - words - width) / 2
    canvas.text(prompt, (left, y), 15, INK, "midleft")
    if button:
        canvas.button(GO, FRect(left + words, y - 15, width, 30), button)
    widths = [(canvas.width_of(key, 11, bold=True) + 10, canvas.width_of(meaning, 11) + 16) for key, meaning in keys]
    x, y = (WIDTH - sum(map(sum, widths)) + 12) / 2, HEIGHT - 17
    for (key, meaning), (cap, rest) in zip(keys, widths, strict=True):
        canvas.box(FRect(x, y - 10, cap, 20), WHITE, 4)
        canvas.text(key, (x + cap / 2, y), 11, bold=True)
        canvas.text(meaning, (x + cap + 4, y), 11, SOFT, "midleft")
        x += cap + rest


def picture(scene: Scene, width: int = WIDTH) -> NDArray[np.uint8]:
    """A scene as (height, width, 3) pixels. The height is even, as video needs."""
    height = round(width * HEIGHT / WIDTH / 2) * 2
    pixels = np.empty((height, width, 3), np.uint8)
    draw(Canvas(pygame.image.frombuffer(pixels.data, (width, height), "RGB")), scene)
    return pixels
