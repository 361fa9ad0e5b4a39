"""Markdown in the window."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import pygame
from markdown_it.token import Token
from pygame import FRect

from ouenvs.drawing.canvas import HEIGHT, Canvas
from ouenvs.drawing.colours import INK
from ouenvs.play.forms import MARKDOWN

SIZE = 17
_HEADINGS = {"h1": 24, "h2": 20}
_INDENT, _LEADING, _TALLEST_IMAGE = 26, 1.35, 400


class _Block(NamedTuple):
    """A paragraph, or a cell of a table: its words, each with whether it is stressed; or else an image."""

    words: list[tuple[str, bool]]
    size: int
    depth: int
    marker: str
    image: str = ""
    cell: tuple[int, int] = (0, 1)


def draw_prose(canvas: Canvas, text: str, box: FRect, images: Mapping[str, Path]) -> float:
    """Write from the top of a box downwards, however far that is. Returns where it ends."""
    top = bottom = box.y
    was_close = False
    for block in _blocks(text):
        column, count = block.cell
        is_close = bool(block.depth) or count > 1  # the items of a list, and the rows of a table
        top = top if column else bottom + 8 * (was_close and not is_close)
        width = (box.w - _INDENT * block.depth) / count
        place = FRect(box.x + _INDENT * block.depth + column * width, top, width - 10 * (count > 1), 0)
        canvas.text(block.marker, (place.x - 6, top), block.size, INK, "topright")
        end = _image(canvas, images[block.image], place) if block.image else _paragraph(canvas, block, place)
        bottom, was_close = max(bottom, end + (6 if is_close else 13)), is_close
    return bottom


def _paragraph(canvas: Canvas, block: _Block, place: FRect) -> float:
    x, y = place.topleft
    for word, is_stressed in block.words:
        width = canvas.width_of(word.rstrip() or " ", block.size, is_stressed)
        if word == "\n" or (x > place.x and x + width > place.right):
            x, y = place.x, y + _LEADING * block.size
        if word.strip() and -2 * block.size < y < HEIGHT:
            canvas.text(word.rstrip(), (x, y), block.size, INK, "topleft", is_stressed, room=place.w)
        x += width * bool(word.strip()) + 0.32 * block.size * word.endswith(" ")
    return y + _LEADING * block.size


def _image(canvas: Canvas, file: Path, place: FRect) -> float:
    width, height = _loaded(file).get_size()
    scale = min(1, place.w / width, _TALLEST_IMAGE / height)
    canvas.surface.blit(_scaled(file, scale * canvas.zoom), canvas.to_pixels(place.topleft))
    return place.y + scale * height


@lru_cache(16)
def _loaded(file: Path) -> pygame.Surface:
    image = pygame.image.load(file)
    (full_colour := pygame.Surface(image.get_size(), pygame.SRCALPHA)).blit(image)
    return full_colour


@lru_cache(16)
def _scaled(file: Path, scale: float) -> pygame.Surface:
    return pygame.transform.smoothscale_by(_loaded(file), scale)


@lru_cache(256)
def _blocks(text: str) -> list[_Block]:
    blocks: list[_Block] = []
    depth, marker, row, opened = 0, "", 0, ""
    for token in MARKDOWN.parse(text):
        if token.type.startswith(("bullet_list", "ordered_list", "blockquote")):
            depth += token.nesting
        elif token.type == "list_item_open":
            marker = f"{token.info}." if token.info else "•"
        elif token.type == "tr_open":
            row = len(blocks)
        elif token.type == "tr_close":
            blocks[row:] = [each._replace(cell=(i, len(blocks) - row)) for i, each in enumerate(blocks[row:])]
        elif token.type in ("fence", "code_block"):
            blocks.append(_Block([(word, False) for word in re.findall(r"\S+ ?|\n", token.content)], SIZE, depth, ""))
        elif token.type == "inline":
            children, is_heading = token.children or [], opened[:1] == "h" or opened == "th"
            images = [str(child.attrs["src"]) for child in children if child.type == "image"]
            if (words := list(_words(children, is_heading))) or not images:
                blocks.append(_Block(words, _HEADINGS.get(opened, SIZE), depth, marker))
            blocks += [_Block([], SIZE, depth, "", image) for image in images]
            marker = ""
        opened = token.tag
    return blocks


def _words(tokens: list[Token], is_stressed: bool) -> Iterator[tuple[str, bool]]:
    stress = int(is_stressed)
    for token in tokens:
        stress += token.nesting * (token.tag in ("em", "strong"))
        if token.type in ("text", "code_inline"):
            yield from ((word, stress > 0) for word in re.findall(r"[^ ]+ ?| ", token.content))
        elif token.type in ("softbreak", "hardbreak"):
            yield " " if token.type == "softbreak" else "\n", False
