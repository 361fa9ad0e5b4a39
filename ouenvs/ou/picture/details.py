"""The belief and the truth. Lags, shapes, ω, σ and hidden links go in a table, or past three variables in a grid."""

from string import ascii_letters

import numpy as np
from pygame import FRect

from ouenvs.drawing.canvas import Canvas, columns, stack
from ouenvs.drawing.colours import GREY, INK, PAPER, SOFT, WHITE, mix
from ouenvs.ou.picture.diagram import OF_LINKS, OF_VARIABLES, WORDS, Diagram, variable_names
from ouenvs.ou.picture.graph import (
    FEW,
    MANY,
    draw_graph,
    draw_legend,
    draw_network,
    link_cells,
    margin_for_names,
    sign_colour,
)
from ouenvs.ou.picture.scene import SliderScene

_KEY_WIDTH, _MOST_IN_KEY = 92, 7
_WIDTHS = {"lags": 88, "shapes": 112}  # of the table's columns


def draw_belief(canvas: Canvas, box: FRect, scene: SliderScene) -> None:
    """An arrow for each link's likelier sign, as bold as it is probable."""
    belief = scene.believed
    assert scene.belief is not None and belief is not None
    n, title = belief.n, f"Belief of the {scene.belief.observer} observer"
    is_thinned, is_labelled = FEW < n <= MANY and belief.is_plain, n <= FEW and belief.is_plain
    inner = canvas.panel(box, title, "links over 50%" if is_thinned else "chance of each arrow" * is_labelled)
    if scene.belief.assumptions:
        canvas.fitted_text(scene.belief.assumptions, (inner.x, inner.y + 3), 12, inner.w)
        inner = FRect(inner.x, inner.y + 13, inner.w, inner.h - 13)
    if not belief.is_plain:
        _detailed(canvas, inner, belief, [belief])
        return
    pairs = zip(belief.signs, belief.weights, strict=True)
    labels = [(f"{chance:.0%}" if sign else "?") for sign, chance in pairs if is_labelled]
    shown = belief.weights * (belief.weights > (0.5 if is_thinned else 0.03))
    draw_legend(canvas, inner, n)
    draw_graph(canvas, inner.inflate(-90, 0).move(45, 0), n, belief.signs, shown, labels)


def draw_truth(canvas: Canvas, box: FRect, scene: SliderScene) -> None:
    """The true network, with the answer if there is one: beside it, or below it where they have details."""
    inner, shown = canvas.panel(box), scene.revealed
    if all(diagram.is_plain for diagram in shown.values()):
        room = FRect(inner.x, inner.y + 24, inner.w, inner.h - 68)
        for column, (caption, diagram) in zip(columns(room, len(shown)), shown.items(), strict=True):
            canvas.text(caption, (column.centerx, inner.y + 9), 13, SOFT, bold=True)
            draw_network(canvas, column, diagram)
        draw_legend(canvas, inner, scene.settings.n)
        canvas.text(scene.verdict, (inner.centerx + 20, inner.bottom - 14), 18, bold=True)
        return
    room = FRect(inner.topleft, (inner.w, inner.h - 32 * bool(scene.verdict)))
    for row, (caption, diagram) in zip(
        stack(room, 0, *[room.h / 2 - 5] * (len(shown) - 1)), shown.items(), strict=True
    ):
        canvas.text(caption, (row.x, row.y + 9), 13, SOFT, "midleft", bold=True)
        _detailed(canvas, FRect(row.x, row.y + 22, row.w, row.h - 22), diagram, list(shown.values()))
    canvas.text(scene.verdict, (inner.centerx, inner.bottom - 14), 18, bold=True)


def _detailed(canvas: Canvas, box: FRect, diagram: Diagram, together: list[Diagram]) -> None:
    """Laid out alike with those that are shown `together`."""
    if diagram.n > FEW:
        _grid(canvas, box, diagram)
        return
    details = {name for each in together for name in each.details}
    names = max(canvas.width_of(name, 12, bold=True) for each in together for name in each.names)
    widths = [min(max(round(names) + 8, 48), 130), 66]
    width = max(sum(widths) + sum(_WIDTHS.get(name, 0) for name in details), 230 * bool(details & {*OF_VARIABLES}))
    widths += [_WIDTHS[name] for name in OF_LINKS if name in diagram.details]
    weights = diagram.weights * (diagram.weights > 0.03)
    draw_graph(canvas, FRect(box.topleft, (box.w - width - 14, box.h)), diagram.n, diagram.signs, weights, [])
    _table(canvas, FRect(box.right - width, box.y, width, box.h), diagram, widths)


def _table(canvas: Canvas, box: FRect, diagram: Diagram, widths: list[int]) -> None:
    """A row for each link, and then for each variable. Probabilities stand in grey."""
    rows = []
    for link, name in enumerate(diagram.names):
        strength, chance = diagram.strengths[link], diagram.chances[link]
        cells = [(diagram.strength_name(link), np.nan if np.isnan(strength) else chance), *diagram.said(OF_LINKS, link)]
        rows.append((name, cells, widths[1:], INK if abs(strength) > 0 else GREY))
    for index, name in enumerate(variable_names(diagram.n)):
        if cells := diagram.said(OF_VARIABLES, index):
            rows.append((name, cells, [96, 86], INK))
    height = min(22, box.h / len(rows))
    for row, (name, cells, rooms, colour) in enumerate(rows):
        x, y = box.x + widths[0], box.centery + (row + 0.5 - len(rows) / 2) * height
        if row == len(diagram.strengths) or row == diagram.seen:
            canvas.line((box.x, y - height / 2), (box.right, y - height / 2), PAPER, 2)
        canvas.text(name, (box.x, y), 12, colour, "midleft", bold=True, room=widths[0] - 3)
        for (words, chance), room in zip(cells, rooms, strict=False):
            end = canvas.fitted_text(words, (x, y), 12, room - (6 if np.isnan(chance) else 36)).right
            canvas.text("" if np.isnan(chance) else f"{chance:.0%}", (end + 4, y), 10, SOFT, "midleft")
            x += room


def _key(canvas: Canvas, box: FRect, diagram: Diagram, is_roomy: bool) -> None:
    lines = ["row → column", "+ regular", "− inverted"] + ["number: lag"] * ("lags" in diagram.details and not is_roomy)
    if "shapes" in diagram.details and not is_roomy:
        shapes = [f"{letter}: {name}" for letter, name in zip(ascii_letters, diagram.options["shapes"], strict=False)]
        lines += shapes if len(shapes) <= _MOST_IN_KEY else [*shapes[: _MOST_IN_KEY - 1], "…"]
    for row, line in enumerate(reversed(lines + ["?: hidden"] * diagram.has_hidden)):
        canvas.fitted_text(line, (box.x, box.bottom - 7 - 14 * row), 11, _KEY_WIDTH - 6)


def _grid(canvas: Canvas, box: FRect, diagram: Diagram) -> None:
    """A cell for each link, and below them a row for the hidden variable, or for each variable's ω and σ."""
    n, own = diagram.n, [name for name in OF_VARIABLES if name in diagram.details]
    extra = ["?"] * diagram.has_hidden + [WORDS[name].strip() for name in own]
    left = margin_for_names(canvas, n)
    height, width = (box.h - 16) / (n + len(extra)), (box.w - _KEY_WIDTH - left) / n
    is_roomy = width > (75 if "shapes" in diagram.details else 50)  # for words in the cells
    _key(canvas, box, diagram, is_roomy)
    box = FRect(box.x + _KEY_WIDTH, box.y, box.w - _KEY_WIDTH, box.h)
    cells = link_cells(canvas, FRect(box.topleft, (box.w, 16 + n * height)), n)
    for row, label in enumerate(extra, n):
        canvas.text(label * (height > 10), (box.x + 5, box.y + 16 + (row + 0.5) * height), 12, bold=True)
        cells += [FRect(box.x + left + i * width, box.y + 16 + row * height, width, height) for i in range(n)]
    words = [_in_cell(canvas, diagram, link, is_roomy) for link in range(len(diagram.signs))]
    words += [
        diagram.options[name][claim.option] * (claim.option >= 0) for name in own for claim in diagram.details[name]
    ]
    for index, (cell, text) in enumerate(zip(cells, words, strict=True)):
        sign, weight = (diagram.signs[index], diagram.weights[index]) if index < len(diagram.signs) else (0, 0)
        canvas.box(cell.inflate(-2, -2), mix(sign_colour(sign) if sign else GREY, round(float(weight), 1), PAPER))
        size = min(
            13,
            (height - 2) / (1 + 1.3 * ("\n" in text)),
            12 * (width - 4) / max(canvas.width_of(text, 12, bold=True), 1) if text else 13,
        )
        canvas.text(text * bool(size >= 6), cell.center, size, WHITE if sign and weight > 0.6 else INK, bold=True)


def _in_cell(canvas: Canvas, diagram: Diagram, link: int, is_roomy: bool) -> str:
    """The sign of a link that is likelier than not, with its lag and its shape: in words, or a number and a letter."""
    if diagram.weights[link] <= 0.5:
        return ""
    if is_roomy:
        text = "\n".join(canvas.say(words) for words, _ in diagram.said(OF_LINKS, link))
    else:
        claims = {name: diagram.details[name] for name in OF_LINKS if name in diagram.details and link < diagram.seen}
        names = {"lags": diagram.options["lags"], "shapes": ascii_letters}
        text = "".join(names[name][each[link].option] for name, each in claims.items() if each[link].option >= 0)
    return f"{'±+−'[int(diagram.signs[link])]}\N{THIN SPACE}{text}".rstrip()
