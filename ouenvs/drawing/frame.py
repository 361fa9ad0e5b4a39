"""A whole picture: the heading, the task, and a person's prompt and keys."""

from collections.abc import Sequence

import numpy as np
import pygame
from numpy.typing import NDArray
from pygame import FRect

from ouenvs.drawing.canvas import GAP, HEIGHT, WIDTH, Canvas, columns, stack
from ouenvs.drawing.colours import INK, PAPER, RULE, SOFT, WHITE
from ouenvs.drawing.scene import Part, Scene, spell

GO: Part = ("go", 0)
"""The button beside the prompt."""
_MARGIN, _HEADER, _FOOTER = 12, 50, 72
MOST_DIALS, _DIALS_ACROSS, _DIAL_HEIGHT = 24, 8, 42


def draw(canvas: Canvas, scene: Scene) -> None:
    """Draw a scene."""
    canvas.text(scene.title, (_MARGIN + 2, 24), 16, INK, "midleft", bold=True, room=WIDTH / 2 - 130)
    if scene.shows("clock"):
        canvas.text(scene.clock, (WIDTH / 2, 19), 17, bold=True, room=220)
    if scene.limit and scene.shows("clock"):
        canvas.box(FRect(WIDTH / 2 - 100, 34, 200, 5), RULE, 2)
        canvas.box(FRect(WIDTH / 2 - 100, 34, 200 * min(scene.step / scene.limit, 1), 5), INK, 2)
    if scene.shows("score") and scene.shows_score and scene.score is not None:
        canvas.text(f"Score {spell(scene.score)}", (WIDTH - _MARGIN - 2, 24), 16, INK, "midright", bold=True)
    if scene.shows("rules"):
        canvas.text(scene.costs, (WIDTH - _MARGIN - 2, 41), 12, SOFT, "midright", room=WIDTH / 2 - 120)
    bottom: float = HEIGHT - (_FOOTER if scene.keys else _MARGIN)
    if scene.scoring:
        words = " ".join(map(canvas.say, scene.scoring))
        bottom = canvas.steady("scoring", (bottom, words), lambda: _scoring(canvas, bottom + 3, words)) - 4
    body = FRect(_MARGIN, _HEADER, WIDTH - 2 * _MARGIN, bottom - _HEADER)
    if scene.dials:
        body, below = stack(body, 0, 12 + _DIAL_HEIGHT * -(-len(scene.dials) // _DIALS_ACROSS))
        _dials(canvas, canvas.panel(below), scene)
    if further := scene.further:
        body, below = stack(body, 0, 30)
        canvas.fitted_text(further, canvas.panel(below).midleft, 14, below.w - 24)
    scene.draw(canvas, body)
    footer = scene.prompt, scene.button, scene.keys
    canvas.steady("footer", footer, lambda: draw_footer(canvas, *footer))


def _scoring(canvas: Canvas, bottom: float, text: str) -> float:
    """In about two lines at most. Returns their top."""
    room = WIDTH - 2 * _MARGIN - 4
    size = min(12, int(1.85 * 12 * room / max(canvas.width_of(text, 12), 1)))
    return canvas.text(text, (WIDTH / 2, bottom), size, SOFT, "midbottom", wrap=room).top


def _dials(canvas: Canvas, box: FRect, scene: Scene) -> None:
    """A scale from −1 to 1 for each entry of the action that has no other control."""
    places = columns(FRect(box.topleft, (box.w, _DIAL_HEIGHT - 4)), min(max(len(scene.dials), 3), _DIALS_ACROSS))
    for number, (index, (name, value)) in enumerate(scene.dials.items()):
        place = places[number % _DIALS_ACROSS].move(0, number // _DIALS_ACROSS * _DIAL_HEIGHT)
        if ("dial", index) in scene.focus:
            canvas.box(place.inflate(4, 2), PAPER, 6)
        track = FRect(place.x + 10, place.y + 25, place.w - 20, 6)
        canvas.fitted_text(f"{name}: {spell(value)}", (place.x + 4, place.y + 9), 13, place.w - 8, bold=True)
        canvas.box(track, RULE, 3)
        canvas.disc((track.centerx + value * track.w / 2, track.centery), 8, INK)
        canvas.offer(("dial", index), place, track)


def draw_footer(canvas: Canvas, prompt: str, button: str, keys: Sequence[tuple[str, str]]) -> None:
    """The prompt with its button, and below them the keys."""
    y = HEIGHT - _FOOTER + 22
    width = canvas.width_of(button, 14, bold=True) + 36 if button else 0
    room = WIDTH - 2 * (_MARGIN + GAP) - width
    words = min(canvas.width_of(prompt, 15), room) + 2 * GAP if prompt else 0
    left = (WIDTH - words - width) / 2
    canvas.fitted_text(prompt, (left, y), 15, room)
    if button:
        canvas.button(GO, FRect(left + words, y - 15, width, 30), button)
    for size in range(11, 6, -1):
        widths = [(canvas.width_of(key, size, True) + 10, canvas.width_of(meaning, size) + 16) for key, meaning in keys]
        if sum(map(sum, widths)) <= WIDTH:
            break
    x, y = (WIDTH - sum(map(sum, widths)) + 12) / 2, HEIGHT - 17
    for (key, meaning), (cap, rest) in zip(keys, widths, strict=True):
        canvas.box(FRect(x, y - 10, cap, 20), WHITE, 4)
        canvas.text(key, (x + cap / 2, y), size, bold=True)
        canvas.text(meaning, (x + cap + 4, y), size, SOFT, "midleft")
        x += cap + rest


def picture(scene: Scene, width: int = WIDTH) -> NDArray[np.uint8]:
    """A scene as (height, width, 3) pixels. The height is even, as video needs."""
    height = round(width * HEIGHT / WIDTH / 2) * 2
    pixels = np.empty((height, width, 3), np.uint8)
    draw(Canvas(pygame.image.frombuffer(pixels.data, (width, height), "RGB")), scene)
    return pixels
