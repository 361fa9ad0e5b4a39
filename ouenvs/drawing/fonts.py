"""The one font: its file, and text measured and rendered in it."""

from collections.abc import Callable
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pygame

from ouenvs.drawing.colours import Colour


def font_file(bold: bool) -> Path:
    """DejaVu Sans, which comes with matplotlib, so that a picture is the same on every system."""
    package: Any = find_spec("matplotlib")
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    return Path(package.origin).parent / "mpl-data" / "fonts" / "ttf" / name


def measured(line: str, pixels: int, bold: bool) -> int:
    """The width of a line of text, in pixels."""
    return _with_font(pixels, bold, lambda font: font.size(line)[0])


@lru_cache(2048)
def lettering(text: str, pixels: int, bold: bool, colour: Colour, wrap: int) -> pygame.Surface:
    """A text as an image, which must not be changed. Its lines break at `wrap` pixels, unless that is 0."""
    return _with_font(pixels, bold, lambda font: font.render(text, True, colour, wraplength=wrap))


def _with_font[Result](pixels: int, bold: bool, use: Callable[[pygame.font.Font], Result]) -> Result:
    try:
        return use(_font(pixels, bold))
    except pygame.error:  # other environments shut pygame down when they close, and its fonts with it
        _font.cache_clear()
        return use(_font(pixels, bold))


@lru_cache(64)
def _font(pixels: int, bold: bool) -> pygame.font.Font:
    pygame.font.init()
    return pygame.font.Font(font_file(bold), pixels)
