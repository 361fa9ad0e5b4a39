"""Every phrase that the OU picture and its controls can show to a study's participants."""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from ouenvs.ou.picture.graph import FEW
from ouenvs.ou.tasks.settings import SliderSettings

if TYPE_CHECKING:
    from ouenvs.ou.picture.scene import SliderScene

_LINK, _SIGNS, _GRID = "{cause} → {effect}", ("regular", "inverted"), ("row → column", "+ regular", "− inverted")
_RULES = {
    "lags": ("Links lag by {lags} steps.", "{these} or {that}"),
    "shapes": ("Links are {shapes}.", "A link acts only while its cause is above {values}.", "{these} or {that}"),
    "omega": ("Each ω is {values}.", "{these} or {that}"),
    "sigma": ("Each σ is {values}.", "{these} or {that}"),
    "switch_prob": ("A variable's causes change with a chance of {n}% a step.",),
    "hidden": ("One more variable is hidden.",),
}
_DETAILS = {
    "lags": ("lag {lag}", "number: lag"),
    "shapes": ("shape ?", "{letter}: {shape}"),
    "omega": ("ω {value}",),
    "sigma": ("σ {value}",),
    "switch_prob": ("True at the last step",),
    "hidden": ("hidden", "?: hidden", "{n} of {m} links right, and {h} of {k} hidden"),
}
_COSTS = {"step_cost": "{n} a step", "hold_cost": "{n} a held step", "move_cost": "{n} × (move ÷ {m})²"}


def slider_phrases(kind: "type[SliderScene]", settings: SliderSettings, shown: Collection[str]) -> Iterator[str]:
    """Those that can appear with these arguments, where these things are shown."""
    has_graph = "truth" in shown or "belief" in shown
    yield from ("Start", "Enter", "start", "choose", "move", "Space", "hold/free", "held")
    if kind.has_answers:
        yield from (_LINK, *_SIGNS, "none", "Tab", "link", "A S D", "inverted/none/regular", "Answer for every link.")
        yield from ("Time is up. Links still to answer: {n}.", "All links are answered.", "Done", "go on")
        yield from ("Row → column", "inverted | none | regular") * (settings.n > FEW)
        yield from ("lower/none/higher",) * (len(settings.strengths) != 3 or settings.strengths[1] != 0)
    yield from ("goal",) * kind.has_band
    if kind.has_band and "goal" in shown:
        yield (
            "Drag {cause} to keep {effect} in the band."
            if kind.steers
            else "Drag any of the other sliders to keep {effect} in the band."
        )
    yield from ("Each step that ends with {effect} in the band pays 1.",) * (kind.has_band and "score" in shown)
    yield from ("Steps of holding left: {n} of {m}",) * (settings.hold_budget is not None)
    yield from ("{n} s left", "{n} s") * ("clock" in shown)
    yield from ("Values", "last {n} s") * ("traces" in shown)
    if "rules" in shown:
        yield from (phrase for name in settings.features for phrase in _RULES[name])
        yield from (
            phrase for name, each in _COSTS.items() if getattr(settings, name) for phrase in ("Costs {costs}", each)
        )
    if "shapes" in settings.features and (has_graph or "rules" in shown):
        yield from ("linear", "saturating", "abs", "above {n}", "near {n}")
    if has_graph:
        yield from (_LINK, *_SIGNS, *_GRID * (settings.n > FEW))
        yield from (phrase for name in settings.features for phrase in _DETAILS[name])
    if "truth" in shown:
        yield from ("True network", *["Answer"] * kind.has_answers)
        yield from ("{n} of {m} links right",) * (kind.has_answers or "belief" in shown)
        yield from ("Score {n} of {m}",) * kind.has_band
    if "belief" in shown:
        yield from ("Observer's guess", "chance of each arrow", "links over 50%")
