"""A scene as text."""

import numpy as np

from ouenvs.buckle.observer import split_belief
from ouenvs.drawing.scene import (
    CHANCE,
    HIDDEN,
    OBSERVED,
    STRUCTURE_NAMES,
    Array,
    Scene,
    link_names,
    spell,
    spell_value,
    strength_names,
    variable_names,
)
from ouenvs.ou.networks import to_links
from ouenvs.ou.tasks.control import BAND_HALF_WIDTH, Y

_CELLS = 41


def describe(scene: Scene) -> str:
    """A few lines that say what a picture would show."""
    heading = [scene.title, scene.clock]
    if scene.score is not None:
        heading.append(f"score {spell(scene.score)}")
    if scene.belief is not None:
        heading.append(f"{scene.belief.observer} observer: {scene.belief.entropy[-1]:.2f} bits left")
    return "\n".join([" | ".join(heading), *(_sliders(scene) if scene.has_sliders else _trials(scene))]) + "\n"


def _sliders(scene: Scene) -> list[str]:
    n, bound, lines = scene.settings.n, scene.settings.bound, []
    places = np.linspace(-bound, bound, _CELLS)
    for i, (name, value, held) in enumerate(
        zip(variable_names(n), scene.latest("values"), scene.latest("held"), strict=True)
    ):
        track = np.full(_CELLS, "-")
        if scene.kind == "control" and i == Y:
            track[abs(places - scene.latest("band")) <= 1.001 * BAND_HALF_WIDTH * bound] = "="
        track[abs(places - value).argmin()] = "#" if held else "o"
        lines.append(f"{name} [{''.join(track)}] {spell_value(value, bound):>4}" + " held" * bool(held))
    if scene.kind == "identify":
        lines.append(f"answers: {_links(n, scene.scales())}")
    if scene.belief is not None:
        names = strength_names(scene.settings.strengths)
        beliefs = zip(link_names(n), scene.link_beliefs(), strict=True)
        likeliest = [f"{link} {names[row.argmax()]:<8} {row.max():.2f}" for link, row in beliefs]
        lines += ["   ".join(likeliest[start : start + n - 1]) for start in range(0, len(likeliest), n - 1)]
    if scene.truth is not None:
        lines.append(f"truth: {_links(n, to_links(scene.truth))}")
    return lines


def _links(n: int, strengths: Array) -> str:
    pairs = zip(link_names(n), strengths, strict=True)
    return ", ".join(f"{link} {spell(strength)}" for link, strength in pairs if strength) or "no links"


def _trials(scene: Scene) -> list[str]:
    lines, machines = [], getattr(scene.settings, "machines", 1)
    pressed, lit = ("not pressed", "pressed", "?"), ("off", "on")
    if scene.latest("machine") >= 0:
        button, hidden = pressed[scene.latest("cause")], pressed[scene.latest("hidden")]
        place = f"machine {scene.latest('machine') + 1}: " * (machines > 1)
        lines.append(f"{place}button {button}, hidden button {hidden}, light {lit[scene.latest('effect')]}")
    if scene.kind == "predict" and scene.latest("next_cause") >= 0:
        lines.append(f"next: button {pressed[scene.latest('next_cause')]}, light ?")
    if scene.kind != "experiment" and scene.step:
        names = {CHANCE: "probability", OBSERVED: "observed strength", HIDDEN: "hidden strength"}
        given = [f"{names[i]} {spell(value)}" for i, value in enumerate(scene.scales()) if not np.isnan(value)]
        lines.append(f"last answer: {', '.join(given)}")
    for machine in range(machines):
        parts = scene.tally(machine)
        if scene.belief is not None:
            structure = split_belief(scene.belief.numbers[None])[0][0, machine]
            parts += [f"{name} {chance:.2f}" for name, chance in zip(STRUCTURE_NAMES, structure, strict=True)]
        if scene.truth is not None:
            parts.append("truth: observed {}, hidden {}".format(*map(spell, scene.truth.reshape(-1, 2)[machine])))
        lines.append(f"machine {machine + 1}: " * (machines > 1) + ", ".join(parts))
    if scene.model and len((trace := scene.buckle()).q_hidden):
        lines.append(f"BUCKLE: observed {spell(trace.q_observed[-1])}, hidden {spell(trace.q_hidden[-1])}")
    return lines
