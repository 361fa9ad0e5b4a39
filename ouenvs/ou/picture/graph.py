"""Networks and beliefs as graphs. As in the paper, a regular link's head is filled and an inverted one's hollow."""

from itertools import permutations

import numpy as np
from pygame import FRect, Vector2

from ouenvs.drawing.canvas import Canvas
from ouenvs.drawing.colours import BLUE, GREY, INK, PAPER, RED, SOFT, TINTS, WHITE, Colour, mix
from ouenvs.drawing.scene import Array, spell
from ouenvs.ou.picture.diagram import Diagram, variable_names

FEW = 3  # up to this many variables, each arrow is labelled
MANY = 6  # past this many, arrows would be a tangle, so links are the cells of a grid


def variable_colour(index: int) -> Colour:
    """Blue and red are kept for the signs of links."""
    return TINTS[index % 4]


def sign_colour(strength: float) -> Colour:
    """Blue for regular, red for inverted."""
    return BLUE if strength > 0 else RED if strength < 0 else SOFT


def draw_network(canvas: Canvas, box: FRect, diagram: Diagram) -> None:
    """One network. Strengths other than ±1 are written out where there is room."""
    links = diagram.strengths.tolist() if diagram.n <= FEW else []
    labels = ["?" if np.isnan(each) else "" if abs(each) == 1 else spell(each) for each in links]
    draw_graph(canvas, box, diagram.n, diagram.signs, diagram.weights, labels)


def draw_legend(canvas: Canvas, box: FRect, n: int) -> None:
    """What the arrows or the cells mean, at the bottom left."""
    if n > MANY:
        canvas.text("row → column\n+ regular\n− inverted", box.bottomleft, 11, SOFT, "bottomleft")
        return
    for row, (sign, name) in enumerate([(1, "regular"), (-1, "inverted")]):
        start = Vector2(box.x, box.bottom - 24 + 17 * row)
        _arrow(canvas, start, start + Vector2(24, 0), sign, sign_colour(sign), 2, 10)
        canvas.text(name, start + Vector2(29, 0), 11, SOFT, "midleft")


def draw_graph(canvas: Canvas, box: FRect, n: int, signs: Array, weights: Array, labels: list[str]) -> None:
    """Links in the order of a `Diagram`, each as bold as its weight."""
    if n > MANY:
        _grid(canvas, box, n, signs, weights)
        return
    few = n <= FEW
    radius = 16 if few else 12
    # Anticlockwise from the top, so that three variables stand as their sliders do.
    angles = 2 * np.pi * (np.arange(n) + 0.5 * (n == 2)) / n
    heights = -np.cos(angles)
    heights = 0 * heights if n == 2 else np.interp(heights, (heights.min(), heights.max()), (-1, 1))
    half_height = min(box.h / 2 - radius - 6 * few, 0.48 * box.w)
    half_width = min(box.w / 2 - radius, 1.7 * half_height)
    nodes = [
        Vector2(box.centerx - half_width * x, box.centery + half_height * y)
        for x, y in zip(np.sin(angles).tolist(), heights.tolist(), strict=True)
    ]
    pairs = list(permutations(range(n), 2))
    if len(signs) > len(pairs):  # the hidden variable stands above two, and amid more
        if n == 2:
            nodes = [node + Vector2(0, 0.6 * half_height) for node in nodes]
        nodes.append(Vector2(box.centerx, box.centery + half_height * (-0.6 if n == 2 else 0.3)))
        pairs += [(n, effect) for effect in range(n)]
        canvas.disc(nodes[n], radius - 2, WHITE, SOFT)
        canvas.text("?", nodes[n], radius, SOFT, bold=True)
    for link in weights.argsort()[np.count_nonzero(weights == 0) :].tolist():
        start, end = (nodes[node] for node in pairs[link])
        along, weight = (end - start).normalize(), float(weights[link])
        aside = along.rotate(90) * (0 if n in pairs[link] else 7 if few else 3)
        colour = mix(sign_colour(signs[link]) if signs[link] else GREY, 0.2 + 0.8 * weight)
        ends = start + aside + along * (radius + 2), end + aside - along * (radius + 2)
        _arrow(canvas, *ends, signs[link], colour, 1 + weight * (3 if few else 0.8), 10 + 6 * weight if few else 10)
        if labels:
            place = start.lerp(end, 0.5) + aside * (2.7 + 2.2 * abs(along.y))
            canvas.text(labels[link], place, 12, INK if weight > 0.5 else SOFT)
    for index, (node, name) in enumerate(zip(nodes[:n], variable_names(n), strict=True)):
        canvas.disc(node, radius, mix(variable_colour(index), 0.6))
        canvas.text(name, node, radius if len(canvas.say(name)) < 3 else 11, bold=True, room=4.5 * radius)


def margin_for_names(canvas: Canvas, n: int) -> float:
    """The room at the left of a grid, which a study's own names widen."""
    named = [canvas.width_of(name, 12, bold=True) + 8 for name in variable_names(n) if canvas.say(name) != name]
    return min(max([16, *named]), 70)


def link_cells(canvas: Canvas, box: FRect, n: int) -> list[FRect]:
    """Label a grid with a row for each cause and a column for each effect, and return each link's cell."""
    left = margin_for_names(canvas, n)
    width, height = (box.w - left) / n, (box.h - 16) / n
    for index, name in enumerate(variable_names(n) if height > 10 else []):
        canvas.text(name, (box.x + left + (index + 0.5) * width, box.y + 6), 12, bold=True, room=width - 2)
        canvas.text(name, (box.x + left / 2 - 3, box.y + 16 + (index + 0.5) * height), 12, bold=True, room=left)
    pairs = permutations(range(n), 2)
    return [FRect(box.x + left + effect * width, box.y + 16 + cause * height, width, height) for cause, effect in pairs]


def _grid(canvas: Canvas, box: FRect, n: int, signs: Array, weights: Array) -> None:
    for cell, sign, weight in zip(link_cells(canvas, box, n), signs.tolist(), weights.tolist(), strict=True):
        canvas.box(cell.scale_by(0.92), mix(sign_colour(sign) if sign else GREY, round(weight, 1), PAPER))
        if sign and weight and cell.h > 10:
            canvas.text("+" if sign > 0 else "−", cell.center, 12, WHITE if weight > 0.6 else INK, bold=True)


def _arrow(
    canvas: Canvas, start: Vector2, end: Vector2, sign: float, colour: Colour, width: float, head: float
) -> None:
    if start == end:
        return
    back = (start - end).normalize() * head
    wing = back.rotate(90) * 0.45
    corners = [end, end + back + wing, end + back - wing]
    canvas.line(start, end + back, colour, width)
    canvas.polygon(corners, colour)
    if sign < 0:
        canvas.polygon([corner.lerp(end + back * 0.66, 0.5) for corner in corners], WHITE)
