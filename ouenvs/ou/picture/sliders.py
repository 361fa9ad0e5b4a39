"""The OU tasks: sliders, their traces, and the answer for each link."""

from functools import partial

import numpy as np
from pygame import FRect

from ouenvs.drawing.canvas import HEIGHT, Canvas, columns, stack
from ouenvs.drawing.charts import axes, draw_entropy, plot, spread
from ouenvs.drawing.colours import GREY, INK, PAPER, RULE, SOFT, WHITE, YELLOW, mix
from ouenvs.ou.picture.details import draw_belief, draw_truth
from ouenvs.ou.picture.diagram import link_names, strength_names, variable_names
from ouenvs.ou.picture.graph import FEW, link_cells, sign_colour, variable_colour
from ouenvs.ou.picture.knobs import BAND_COLOUR, draw_knobs
from ouenvs.ou.picture.scene import SliderScene
from ouenvs.ou.tasks.band import BAND_HALF_WIDTH, Y

_TRACE_STEPS, _ENTROPY_STEPS = 150, 50
_BELIEF_HEIGHT = 215  # in less, the labels of its arrows would overlap
_GROOVE = mix(RULE, 0.7)


def draw_sliders(canvas: Canvas, body: FRect, scene: SliderScene) -> None:
    """Sliders and answers on the left; traces, and the belief or the truth, on the right."""
    left, right = columns(body, 2)
    has_traces = scene.shows("traces")
    if is_alone := scene.truth is None and scene.belief is None and not has_traces:
        left = body.inflate(-300, 0)
    left = canvas.steady("rules", (left, scene.holds_left), partial(_rules, canvas, left, scene))
    if scene.has_answers:
        few = scene.settings.n <= 3
        left, below = stack(left, 0, 122 if few else min(54 + 28 * scene.settings.n, 0.56 * left.h))
        state = below, scene.link_answers.tobytes(), scene.focus, scene.step == scene.limit
        canvas.steady("answers", state, partial(_answer_rows if few else _answer_grid, canvas, below, scene))
    draw_knobs(canvas, left, scene)
    if is_alone:
        return
    has_details = len(scene.revealed) > 1 and not all(diagram.is_plain for diagram in scene.revealed.values())
    if scene.truth is not None and (has_details or not has_traces):
        draw_truth(canvas, right, scene)
        return
    if scene.truth is not None:
        right, below = stack(right, 0, 0.58 * right.h)
        draw_truth(canvas, below, scene)
    elif scene.belief and (belief := scene.believed):
        share = 0.46 if belief.is_plain or belief.n <= FEW else 0.54
        height = max(share * right.h, _BELIEF_HEIGHT + 13 * bool(scene.belief.assumed))
        if right.h > 2 * _BELIEF_HEIGHT:  # dials may have taken the room
            right, below = stack(right, 0, 78)
            draw_entropy(canvas, below, scene, _ENTROPY_STEPS)
        right, middle = stack(right, 0, height) if has_traces else (right, right)
        draw_belief(canvas, middle, scene)
    elif scene.belief:
        right, below = stack(right, 0, 0.3 * right.h)
        draw_entropy(canvas, below, scene, _ENTROPY_STEPS)
    if has_traces and right.h > 80:
        _traces(canvas, canvas.panel(right, "Values", f"last {_TRACE_STEPS / (scene.pace or scene.rate):.0f} s"), scene)


def _rules(canvas: Canvas, box: FRect, scene: SliderScene) -> FRect:
    """A card with the kind of world and the budget, where there is anything to say. Returns the room below it."""
    words, has_budget = " ".join(map(canvas.say, scene.world)) * scene.shows("rules"), bool(scene.budget)
    if not (words or has_budget):
        return box
    size = min(13, 4.4 * 13 * box.w / max(canvas.width_of(words or " ", 13), 1))  # in at most five lines
    written = canvas.text(words, (box.x, HEIGHT * 2), size, anchor="topleft", wrap=box.w - 24)  # to measure it
    card, rest = stack(box, 16 + written.h + (18 + 4 * bool(words)) * has_budget, 0)
    inner = canvas.panel(card)
    canvas.text(words, inner.topleft, size, INK, "topleft", wrap=inner.w)
    if has_budget:
        canvas.fitted_text(scene.budget, (inner.x, inner.bottom - 9), 13, 0.58 * inner.w, bold=True)
        bar = FRect(inner.x + 0.6 * inner.w, inner.bottom - 14, 0.4 * inner.w, 10)
        canvas.box(bar, RULE, 4)
        if scene.holds_left:
            canvas.box(FRect(bar.topleft, (bar.w * scene.holds_left / scene.settings.hold_budget, bar.h)), INK, 4)
    return rest


def _traces(canvas: Canvas, box: FRect, scene: SliderScene) -> None:
    n, bound = scene.settings.n, scene.settings.bound
    values, held = (scene.steps[series][-_TRACE_STEPS - 1 :] for series in ("values", "held"))
    names = variable_names(n)
    margin = min(max(canvas.width_of(name, 12, bold=True) for name in names), 60)
    if n <= 3:
        strips = [axes(canvas, FRect(box.topleft, (box.w - margin - 5, box.h)), (-bound, 0, bound))] * n
    else:  # more lines than that could not be told apart, so each gets a strip of its own
        strips = [FRect(box.x, box.y + i * box.h / n, box.w - margin - 9, box.h / n * 0.88) for i in range(n)]
        for strip in strips:
            canvas.box(strip, mix(PAPER, 0.6))
    if scene.has_band:
        strip = strips[Y]
        top = strip.centery - (float(scene.latest("band")) / bound + BAND_HALF_WIDTH) * strip.h / 2
        canvas.box(FRect(strip.x, top, strip.w, BAND_HALF_WIDTH * strip.h), BAND_COLOUR)
    ends = []
    for index, strip in enumerate(strips):
        edges = np.flatnonzero(np.diff(held[:, index], prepend=False, append=False)).reshape(-1, 2)
        for start, stop in ((edges - 1).clip(0) * strip.w / _TRACE_STEPS).tolist():  # mark each hold
            if n <= 3:
                canvas.box(FRect(strip.x + start, strip.bottom + 4, stop - start, 3), variable_colour(index))
            else:
                canvas.box(FRect(strip.x + start, strip.y, stop - start, strip.h), RULE)
        ends.append(plot(canvas, strip, values[:, index], _TRACE_STEPS, -bound, bound, variable_colour(index)))
    heights = spread(ends, strips[0]) if n <= 3 else [strip.centery for strip in strips]
    newest = strips[0].x + strips[0].w * ((len(values) - 1) / _TRACE_STEPS if n <= 3 else 1)
    if box.h / n > 8:
        for name, y in zip(names, heights, strict=True):
            canvas.text(name, (newest + 6, y), min(12, box.h / n), INK, "midleft", bold=True, room=margin)


def _answer_rows(canvas: Canvas, box: FRect, scene: SliderScene) -> None:
    """Two links to a row, in the order in which they are read."""
    n, names = scene.settings.n, strength_names(scene.settings.strengths)
    halves = columns(canvas.panel(box), 2, 16)
    links = link_names(n)
    widest = max([canvas.width_of(name, 15, bold=True) for name in links])
    margin = min(max(widest + 8, 56), 0.5 * halves[0].w)
    size = min(15, max(int(15 * (margin - 6) / widest), 7))
    for link, name in enumerate(links):
        half = halves[link % 2]
        cell = FRect(half.x + margin, half.y + 20 + 29 * (link // 2), half.w - margin, 26)
        canvas.text(name, (half.x, cell.centery), size, INK, "midleft", bold=True)
        _answer(canvas, cell, scene, link)
        if link < 2:
            for place, word in zip(columns(cell, len(names), 0), names, strict=True):
                canvas.text(word * (len(names) < 8), (place.centerx, half.y + 8), 12, SOFT, room=place.w + 2)


def _answer_grid(canvas: Canvas, box: FRect, scene: SliderScene) -> None:
    n, names = scene.settings.n, strength_names(scene.settings.strengths)
    inner = canvas.panel(box, "Row → column", " | ".join(names if len(names) < 8 else (names[0], "…", names[-1])))
    for link, cell in enumerate(link_cells(canvas, inner, n)):
        _answer(canvas, cell.scale_by(0.86), scene, link)


def _answer(canvas: Canvas, cell: FRect, scene: SliderScene, link: int) -> None:
    """A slider with a stop for each strength. It has no knob until it is answered."""
    strengths, answer = scene.settings.strengths, float(scene.link_answers[link])
    width, radius = cell.w / len(strengths), cell.h / 5
    overdue = answer != answer and scene.step == scene.limit
    canvas.box(cell, mix(YELLOW, 0.7) if overdue else _GROOVE, radius)
    for level, strength in enumerate(strengths):
        stop = FRect(cell.x + level * width, cell.y, width, cell.h)
        if abs(answer - strength) < 1e-5:
            canvas.box(stop, sign_colour(strength) if strength else GREY, radius)
            sign = "0+−"[(strength > 0) - (strength < 0)] * (cell.h > 10)
            canvas.text(sign, stop.center, min(15, width * 0.85), WHITE, bold=True)
        elif cell.w > 45 or answer != answer:
            canvas.box(FRect(stop.centerx - 1.5, stop.centery - 1.5, 3, 3), GREY)
    if ("link", link) in scene.focus:
        canvas.box(cell.inflate(3, 3), INK, radius, edge=2)
    canvas.offer(("link", link), cell)
