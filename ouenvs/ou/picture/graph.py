"""Networks and beliefs as graphs. As in the paper, a regular link's head is filled and an inverted one's hollow."""

from itertools import permutations

import numpy as np
from pygame import FRect, Vector2

from ouenvs.drawing.canvas import BLUE, GREY, INK, PAPER, RED, SOFT, TINTS, WHITE, Canvas, Colour, columns, mix
from ouenvs.drawing.scene import Array, spell
from ouenvs.ou.networks import to_links
from ouenvs.ou.picture.scene import SliderScene, variable_names

_FEW = 3  # up to this many variables, each arrow is labelled
_MANY = 6  # past this many, arrows would be a tangle, so links are the cells of a grid


def variable_colour(index: int) -> Colour:
    """Blue and red are kept for the signs of links."""
    return TINTS[index % 4]


def sign_colour(strength: float) -> Colour:
    """Blue for regular, red for inverted."""
    return BLUE if strength > 0 else RED if strength < 0 else SOFT


def draw_belief(canvas: Canvas, box: FRect, scene: SliderScene) -> None:
    """An arrow for each link's likelier sign, as bold as it is probable."""
    assert scene.belief is not None
    n, strengths, beliefs = scene.settings.n, np.array(scene.settings.strengths), scene.link_beliefs
    inner = canvas.panel(box, f"Belief of the {scene.belief.observer} observer", "links over 50%" * (_FEW < n <= _MANY))
    regular, inverted = beliefs[:, strengths > 0].sum(1), beliefs[:, strengths < 0].sum(1)
    chances = np.maximum(regular, inverted)
    signs = np.where(abs(regular - inverted) < 0.02, 0, np.sign(regular - inverted))
    labels = [f"{'±+−'[int(sign)]}{chance:.0%}" for sign, chance in zip(signs, chances, strict=True) if n <= _FEW]
    shown = chances * (chances > (0.5 if _FEW < n <= _MANY else 0.03))
    _legend(canvas, inner, n)
    _graph(canvas, inner.inflate(-90, 0).move(45, 0), n, signs, shown, labels)


def draw_truth(canvas: Canvas, box: FRect, scene: SliderScene) -> None:
    """The true network, beside the answer if there is one."""
    assert scene.truth is not None
    inner, guess = canvas.panel(box), scene.guess
    networks = [("True network", scene.truth)] + ([] if guess is None else [guess])
    room = FRect(inner.x, inner.y + 24, inner.w, inner.h - 68)
    for column, (caption, network) in zip(columns(room, len(networks)), networks, strict=True):
        canvas.text(caption, (column.centerx, inner.y + 9), 13, SOFT, bold=True)
        draw_network(canvas, column, network)
    _legend(canvas, inner, len(scene.truth))
    canvas.text(scene.verdict, (inner.centerx + 20, inner.bottom - 14), 18, bold=True)


def draw_network(canvas: Canvas, box: FRect, network: Array) -> None:
    """One network. Strengths other than ±1 are written out where there is room."""
    links = np.nan_to_num(to_links(network))
    labels = ["" if abs(strength) == 1 else spell(strength) for strength in links if len(network) <= _FEW]
    _graph(canvas, box, len(network), np.sign(links), 1.0 * (links != 0), labels)


def _legend(canvas: Canvas, box: FRect, n: int) -> None:
    if n > _MANY:
        canvas.text("row → column\n+ regular\n− inverted", box.bottomleft, 11, SOFT, "bottomleft")
        return
    for row, (sign, name) in enumerate([(1, "regular"), (-1, "inverted")]):
        start = Vector2(box.x, box.bottom - 24 + 17 * row)
        _arrow(canvas, start, start + Vector2(24, 0), sign, sign_colour(sign), 2, 10)
        canvas.text(name, start + Vector2(29, 0), 11, SOFT, "midleft")


def _graph(canvas: Canvas, box: FRect, n: int, signs: Array, weights: Array, labels: list[str]) -> None:
    if n > _MANY:
        _grid(canvas, box, n, signs, weights)
        return
    few = n <= _FEW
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
    for link in weights.argsort()[np.count_nonzero(weights == 0) :].tolist():
        start, end = (nodes[node] for node in pairs[link])
        along, weight = (end - start).normalize(), float(weights[link])
        aside = along.rotate(90) * (7 if few else 3)
        colour = mix(sign_colour(signs[link]) if signs[link] else GREY, 0.2 + 0.8 * weight)
        ends = start + aside + along * (radius + 2), end + aside - along * (radius + 2)
        _arrow(canvas, *ends, signs[link], colour, 1 + weight * (3 if few else 0.8), 10 + 6 * weight if few else 10)
        if labels:
            place = start.lerp(end, 0.5) + aside * (2.7 + 2.2 * abs(along.y))
            canvas.text(labels[link], place, 12, INK if weight > 0.5 else SOFT)
    for index, (node, name) in enumerate(zip(nodes, variable_names(n), strict=True)):
        canvas.disc(node, radius, mix(variable_colour(index), 0.6))
        canvas.text(name, node, radius, bold=True)


def link_cells(canvas: Canvas, box: FRect, n: int) -> list[FRect]:
    """Label a grid with a row for each cause and a column for each effect, and return each link's cell."""
    width, height = (box.w - 16) / n, (box.h - 16) / n
    for index, name in enumerate(variable_names(n) if height > 10 else []):
        canvas.text(name, (box.x + 16 + (index + 0.5) * width, box.y + 6), 12, bold=True)
        canvas.text(name, (box.x + 5, box.y + 16 + (index + 0.5) * height), 12, bold=True)
    pairs = permutations(range(n), 2)
    return [FRect(box.x + 16 + effect * width, box.y + 16 + cause * height, width, height) for cause, effect in pairs]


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
