"""The BUCKLE tasks: machines with a button, a hidden button and a light, and the scales that judge them."""

import numpy as np
from pygame import FRect, Vector2

from ouenvs.buckle.picture.scene import CHANCE, HIDDEN, OBSERVED, STRUCTURE_NAMES, TrialScene
from ouenvs.drawing.canvas import Canvas, columns, stack
from ouenvs.drawing.charts import axes, draw_bar, draw_entropy, plot, spread
from ouenvs.drawing.colours import BLUE, GREY, INK, ORANGE, PAPER, RED, RULE, SOFT, TINTS, WHITE, YELLOW, Colour, mix
from ouenvs.drawing.scene import Array, Part, spell

RATINGS = 9
Trial = tuple[int, int, int]
"""The cause, the effect and the hidden cause: each 1, 0, or −1 for unseen."""
NEXT: Part = ("next", 0)
"""The machine, where a click on it brings the next trial."""
_UNSEEN = (-1, -1, -1)
_SIDE_BY_SIDE = 4
_STRENGTH_SCALES = {
    OBSERVED: ("How strongly does the visible button cause the light?", -1, "always prevents it", "always causes it"),
    HIDDEN: ("How strongly does the hidden button cause the light?", 0, "no effect", "always causes it"),
}


def draw_stream(canvas: Canvas, body: FRect, scene: TrialScene) -> None:
    """This trial beside the last, and the scales; on the right, what has been learned."""
    left, right = FRect(body.topleft, (560, body.h)), FRect(body.x + 570, body.y, body.w - 570, body.h)
    has_right = scene.shows("traces") or scene.belief is not None
    if not has_right:
        left.centerx = body.centerx
    scales = scene.asking
    if scales is None:
        scales = (CHANCE,) if scene.predicts else (CHANCE, OBSERVED, HIDDEN)
    is_over, top = scene.step == scene.limit, left
    if scales or scene.truth is not None or (is_over and not scene.plain):
        top, below = stack(left, 0, 16 + 88 * max(len(scales), 1))
        inner = canvas.panel(below)
    _trials(canvas, top, scene, is_running=CHANCE in scales or not scales)
    if not (scales or is_over):
        canvas.offer(NEXT, top)
    for row, scale in enumerate(scales):
        place = FRect(inner.x, inner.y + 88 * row, inner.w, 88)
        if scale == CHANCE:
            _rating(canvas, place, scene)
        else:
            _strength(canvas, place, scene, scale)
    if not scales and scene.truth is not None:
        canvas.text(_true_strengths(scene.truth), inner.center, 16, bold=True, room=inner.w)
    elif not scales and is_over and not scene.plain:
        canvas.text("These trials were a fixed table, so there are no true strengths.", inner.center, 14, SOFT)
    if has_right:
        _learned(canvas, right, scene)


def draw_experiment(canvas: Canvas, body: FRect, scene: TrialScene) -> None:
    """The machines side by side, each with its last trial. Of more than four, those around the one in use."""
    count, last = scene.settings.machines, int(scene.latest("machine"))
    if scene.belief is not None:
        body, below = stack(body, 0, 78)
        draw_entropy(canvas, below, scene, scene.limit)
    first = max(scene.focus[0][1] if scene.focus else last, 0) // _SIDE_BY_SIDE * _SIDE_BY_SIDE
    for machine, card in zip(range(first, count), columns(body, min(count, _SIDE_BY_SIDE)), strict=False):
        inner = canvas.panel(card, f"Machine {machine + 1}", "just tried" * (machine == last))
        if ("machine", machine) in scene.focus:
            canvas.box(card, INK, 8, edge=2)
        picture, tally, bars, foot = stack(inner, 0, 34, 68 if scene.family_belief else 1, 34)
        cause, effect, hidden = scene.trials(machine)
        trial = (cause[-1], effect[-1], hidden[-1]) if len(cause) else _UNSEEN
        _machine(canvas, picture, trial, TINTS[machine % len(TINTS)])
        if scene.shows("traces"):
            canvas.text("\n".join(scene.tally(machine)), tally.midleft, 13, INK, "midleft", room=tally.w)
        if scene.family_belief:
            _structure(canvas, bars, scene, machine)
        if scene.truth is not None:
            strength = scene.truth.reshape(-1, 2)[machine, 0]
            verdict = STRUCTURE_NAMES[int(np.sign(strength))] + f" ({spell(100 * strength, 0)})" * bool(strength)
            canvas.text(f"Truth: {verdict}", foot.center, 14, bold=True, room=foot.w)
        elif scene.asking is not None:
            for place, name in zip(columns(foot, 2), ("press", "watch"), strict=True):
                canvas.button((name, machine), place, name.title(), ("machine", machine) in scene.focus)


def _trials(canvas: Canvas, box: FRect, scene: TrialScene, is_running: bool) -> None:
    seen = list(zip(*(series[-2:].tolist() for series in scene.trials()), strict=True))
    if scene.predicts:
        now = (int(scene.latest("next_cause")), -1, -1)
    else:
        now = seen.pop() if scene.latest("cause") >= 0 else _UNSEEN
    if not is_running and now != _UNSEEN:
        now, seen = _UNSEEN, [now]
    tint = TINTS[scene.tint % len(TINTS)]
    if scene.plain and not scene.predicts:  # a prediction's outcome is seen only as the last trial
        _machine(canvas, canvas.panel(box), _UNSEEN if scene.blank else now, tint)
        return
    before, after = columns(box, 2)
    shown = _UNSEEN if scene.blank and scene.plain else now
    said = scene.steps["action"][-1, 0] if is_running else np.nan
    note = "" if np.isnan(said) else f"said {(np.clip(said, -1, 1) + 1) / 2:.0%}"
    _machine(canvas, canvas.panel(before, "Last trial", note), seen[-1] if seen else _UNSEEN, tint)
    _machine(canvas, canvas.panel(after, "This trial" if now != _UNSEEN else "No more trials"), shown, tint)


def _machine(canvas: Canvas, box: FRect, trial: Trial, tint: Colour) -> None:
    cause, effect, hidden = trial
    unit = min(box.w / 200, box.h / 200, 1.5)
    centre, size = Vector2(box.center), max(12 * unit, 11)
    light = centre + Vector2(0, -48) * unit
    buttons = [centre + Vector2(side * 54, 42) * unit for side in (-1, 1)]
    for button in buttons:
        canvas.line(button, light, RULE, 3 * unit)
    if effect == 1:
        for angle in range(-120, 121, 30):
            ray = Vector2(0, -unit).rotate(angle)
            canvas.line(light + ray * 37, light + ray * 48, ORANGE, 3 * unit)
    fill, rim = {1: (YELLOW, ORANGE), 0: (SOFT, INK), -1: (WHITE, RULE)}[effect]
    canvas.disc(light, 31 * unit, fill, rim)
    word = ("off", "ON", "?" * (trial != _UNSEEN))[effect]
    canvas.text(word, light, 17 * unit, WHITE if effect == 0 else INK, bold=True, room=56 * unit)
    for button, state, is_hidden in zip(buttons, (cause, hidden), (False, True), strict=True):
        if state < 0:
            canvas.disc(button, 30 * unit, mix(tint, 0.15), mix(tint, 0.6))
        else:
            canvas.disc(button, 30 * unit, WHITE, tint)
            canvas.disc(button, 23 * unit, tint if state else WHITE, INK if state else RULE)
        canvas.text("?" * is_hidden, button, (38 if state < 0 else 18) * unit, bold=True)
        word = ("not pressed", "PRESSED", "hidden" if is_hidden else "button")[state]
        canvas.text(
            word, button + Vector2(0, 44) * unit, size, INK if state == 1 else SOFT, bold=state == 1, room=104 * unit
        )


def _rating(canvas: Canvas, box: FRect, scene: TrialScene) -> None:
    """From 1 to 9 for a person; for a policy, a mark at the probability that it last gave."""
    if scene.asking is None:
        event = "the light would come on" if scene.predicts else "the hidden button was pressed"
        question = f"Last trial: how likely was it that {event}?"
        _scale(canvas, box, scene, CHANCE, question, 0, "not at all likely", "certain")
        return
    event = "the light will come on" if scene.predicts else "the hidden button was pressed"
    canvas.text(f"How likely is it that {event}?", (box.centerx, box.y + 12), 15, bold=True, room=box.w)
    row = FRect(box.x + 14, box.y + 30, box.w - 28, 34)
    for index, place in enumerate(columns(row, RATINGS, 6)):
        chosen = abs(scene.scales()[CHANCE] * (RATINGS - 1) - index) < 0.5
        canvas.button(("rating", index), place, str(index + 1), chosen, 16)
    canvas.text("Not at all likely", (row.x, row.bottom + 12), 12, SOFT, "midleft")
    canvas.text("Definitely likely", (row.right, row.bottom + 12), 12, SOFT, "midright")


def _strength(canvas: Canvas, box: FRect, scene: TrialScene, scale: int) -> None:
    question, low, *ends = _STRENGTH_SCALES[scale]
    truth = None if scene.truth is None else float(scene.truth[scale - OBSERVED])
    _scale(canvas, box, scene, scale, str(question), low, ends[0], ends[1], truth)


def _scale(
    canvas: Canvas,
    box: FRect,
    scene: TrialScene,
    scale: int,
    question: str,
    low: float,
    least: str,
    most: str,
    truth: float | None = None,
) -> None:
    """A scale from 100 × `low` to 100. It has no knob until it is answered. The two strengths share their zero."""
    track = FRect(box.x + 34, box.y + 43, box.w - 68, 6)
    if scale == HIDDEN:
        track = FRect(track.centerx, track.y, track.w / 2, track.h)

    def place(value: float) -> float:
        return track.x + (value - low) / (1 - low) * track.w

    if ("scale", scale) in scene.focus:
        canvas.box(box.inflate(8, -2), PAPER, 8)
    canvas.text(question, (box.centerx, box.y + 14), 14, bold=True, room=box.w)
    canvas.box(track, RULE, 3)
    for mark in (low, 0, 1):
        canvas.line((place(mark), track.y - 5), (place(mark), track.bottom + 5), GREY)
    y, room = track.y + 31, box.w / 3
    if scale != HIDDEN:
        canvas.text(f"{spell(100 * low)} {least}", (box.x + 4, y), 12, SOFT, "midleft", room=room)
    canvas.text(f"{most} 100", (box.right - 4, y), 12, SOFT, "midright", room=room)
    if truth is not None:
        canvas.text(f"truth: {spell(100 * truth, 0)}", (box.centerx, y), 12, BLUE, bold=True)
    elif scale != CHANCE:
        canvas.text("0 no effect", (place(0), y), 12, SOFT, room=0.9 * room)
    canvas.offer(("scale", scale), track.inflate(56, 36), track)
    value = float(scene.scales()[scale])
    if not np.isnan(value):
        knob = FRect(place(value) - 23, track.centery - 11, 46, 22)
        with canvas.handle(("scale", scale), (value - low) / (1 - low), (100 * low, 100, 0)):
            canvas.box(knob, INK, 6)
            canvas.text(spell(100 * value, 0), knob.center, 13, WHITE, bold=True)
    if truth is not None:
        x, y = place(truth), track.bottom + 5
        canvas.polygon([(x, y), (x - 6, y + 10), (x + 6, y + 10)], BLUE)


def _learned(canvas: Canvas, box: FRect, scene: TrialScene) -> None:
    if scene.belief is not None:
        box, below = stack(box, 0, 78)
        if scene.family_belief:
            box, middle = stack(box, 0, 106)
            _structure(canvas, canvas.panel(middle, f"Belief of the {scene.belief.observer} observer"), scene, 0)
        draw_entropy(canvas, below, scene, scene.limit)
    if scene.model:
        box, below = stack(box, 132 if scene.belief else 224, 0)
        _buckle(canvas, canvas.panel(below, "BUCKLE's strengths"), scene)
    if scene.shows("traces"):
        _history(canvas, canvas.panel(box, "Trials so far"), scene)


def _history(canvas: Canvas, box: FRect, scene: TrialScene) -> None:
    """The tally, then a column for each of the latest trials: its light above its button."""
    canvas.text("\n".join(scene.tally()), box.topleft, 13, INK, "topleft")
    across, down = 18, max(int((box.h - 40) // 46), 1)
    cause, effect, _ = (series[-across * down :].tolist() for series in scene.trials())
    for index, (pressed, lit) in enumerate(zip(cause, effect, strict=True)):
        x, y = box.x + 56 + index % across * (box.w - 62) / (across - 1), box.y + 54 + index // across * 46
        canvas.disc((x, y), 6, YELLOW if lit else SOFT, ORANGE if lit else None)
        canvas.box(FRect(x - 6, y + 11, 12, 12), TINTS[scene.tint % len(TINTS)] if pressed else RULE, 2, 1 - pressed)
        if index % across == 0:
            canvas.text("light", (box.x, y), 11, SOFT, "midleft")
            canvas.text("button", (box.x, y + 17), 11, SOFT, "midleft")


def _buckle(canvas: Canvas, box: FRect, scene: TrialScene) -> None:
    inner, trace = axes(canvas, FRect(box.topleft, (box.w - 84, box.h)), (-100, 0, 100)), scene.buckle()
    lines = {"visible": (trace.q_observed, BLUE), "hidden": (trace.q_hidden, RED)}
    strengths = {name: 100 * np.append(0, series) for name, (series, _) in lines.items()}
    ends = [plot(canvas, inner, strengths[name], scene.limit, -100, 100, lines[name][1]) for name in lines]
    for name, y in zip(lines, spread(ends, inner), strict=True):
        canvas.text(
            f"{name} {spell(strengths[name][-1], 0)}", (inner.right + 8, y), 12, lines[name][1], "midleft", True
        )


def _structure(canvas: Canvas, box: FRect, scene: TrialScene, machine: int) -> None:
    chances = scene.structure(machine)
    for row, (name, chance, colour) in enumerate(zip(STRUCTURE_NAMES, chances, (SOFT, BLUE, RED), strict=True)):
        draw_bar(canvas, FRect(box.x, box.y + 23 * row, box.w, 20), chance, colour, name)


def _true_strengths(world: Array) -> str:
    visible, hidden = (spell(100 * strength, 0) for strength in world)
    return f"True strengths: visible button {visible}, hidden button {hidden}"
