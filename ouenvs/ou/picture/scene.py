"""A moment of an OU task, and its text."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from ouenvs.drawing.scene import Array, Scene, spell
from ouenvs.ou.networks import from_links
from ouenvs.ou.picture.diagram import (
    OF_LINKS,
    OF_VARIABLES,
    Diagram,
    link_names,
    option_names,
    strength_names,
    variable_names,
)
from ouenvs.ou.tasks.band import BAND_HALF_WIDTH, X, Y
from ouenvs.ou.tasks.settings import SliderSettings

if TYPE_CHECKING:
    from pygame import FRect

    from ouenvs.drawing.canvas import Canvas

_CELLS = 41


@dataclass(frozen=True, kw_only=True)
class SliderScene(Scene):
    """The sliders, their traces, and the belief or the true network.

    Attributes:
        has_answers: Whether each link has an answer.
        has_band: Whether Y is to be kept in a band.
        steers: Whether an action moves X by an amount, and does not place a slider.
        hands: Where a person's hand is, for each slider that it holds.
        within_reach: The sliders that would go with a hand at once.
        pace: Steps a second, where a study sets other than `rate`.
    """

    rate = 10
    drawn: ClassVar[tuple[str, ...]] = ("values", "held", "pressed", "holds_left")
    has_answers: ClassVar[bool] = False
    has_band: ClassVar[bool] = False
    steers: ClassVar[bool] = False

    hands: Mapping[int, float] = field(default_factory=dict)
    within_reach: Collection[int] = ()
    pace: float = 0

    @classmethod
    def variables(cls, settings: SliderSettings) -> list[str]:
        return variable_names(settings.n)

    @classmethod
    def phrases(cls, settings: SliderSettings, shown: Collection[str]) -> Iterable[str]:
        from ouenvs.ou.picture.phrases import slider_phrases

        return slider_phrases(cls, settings, shown)

    def draw(self, canvas: "Canvas", body: "FRect") -> None:
        from ouenvs.ou.picture.sliders import draw_sliders

        draw_sliders(canvas, body, self)

    def lines(self) -> list[str]:
        n, bound, lines = self.settings.n, self.settings.bound, []
        places = np.linspace(-bound, bound, _CELLS)
        for i, (name, value, held) in enumerate(
            zip(variable_names(n), self.latest("values"), self.latest("held"), strict=True)
        ):
            track = np.full(_CELLS, "-")
            if self.has_band and i == Y:
                track[abs(places - self.latest("band")) <= 1.001 * BAND_HALF_WIDTH * bound] = "="
            track[abs(places - value).argmin()] = "#" if held else "o"
            state = " held" if held else "" if self.can_hold[i] else " locked"
            lines.append(f"{name} [{''.join(track)}] {spell_value(value, bound):>4}{state}")
        lines += filter(None, [self.budget, *self.world])
        if self.has_answers:
            answers = zip(link_names(n), self.link_answers, strict=True)
            given = [f"{link} {'?' if np.isnan(each) else spell(each)}" for link, each in answers if each]
            lines.append(f"answers: {', '.join(given) or 'no links'}")
        if self.belief and self.believed:
            lines += _belief_lines(self.believed, self.belief.model.strengths)
        if self.truth is not None:
            lines += _truth_lines(self.revealed[self._truth_caption], "truth" + " at the last step" * self._changes)
        return lines

    @property
    def costs(self) -> str:
        settings = self.settings
        units = {"step_cost": "a step", "hold_cost": "a held step", "move_cost": f"× (move ÷ {settings.bound:g})²"}
        costs = [f"{cost:g} {unit}" for name, unit in units.items() if (cost := getattr(settings, name))]
        return "Costs " + ", ".join(costs).replace("-", "−") if costs else ""

    @property
    def holds_left(self) -> float:
        """The steps of holding that the budget still allows."""
        return holds_left(self.settings, self.steps)

    @property
    def budget(self) -> str:
        """The same in words, if there is a budget."""
        budget = self.settings.hold_budget
        return "" if budget is None else f"Steps of holding left: {self.holds_left:.0f} of {budget}"

    @cached_property
    def can_hold(self) -> Array:
        """(n,) the sliders that the arguments, and what is left of the budget, let a hand take."""
        settings = self.settings
        steered = np.arange(settings.n) == X if self.steers and settings.holdable else True
        return settings.can_hold & steered & bool(settings.hands and self.holds_left)

    @property
    def world(self) -> list[str]:
        """A sentence for each way in which this kind of world goes beyond the paper's."""
        if not self.settings.features:
            return []
        options = {
            name: " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
            for name, names in option_names(self.settings).items()
        }
        sentences = {
            "lags": f"Links lag by {options['lags']} steps.",
            "shapes": f"Links are {options['shapes']}.",
            "omega": f"Each ω is {options['omegas']}.",
            "sigma": f"Each σ is {options['sigmas']}.",
            "switch_prob": f"A variable's causes change with a chance of {100 * self.settings.switch_prob:g}% a step.",
            "hidden": "One more variable is hidden.",
        }
        if all(str(shape).startswith("above:") for shape in self.settings.shapes):
            sentences["shapes"] = (
                f"A link acts only while its cause is above {options['shapes'].replace('above ', '')}."
            )
        return [sentences[name] for name in self.settings.features]

    @property
    def clock(self) -> str:
        if self.limit and self.truth is None:
            return f"{(self.limit - self.step) / (self.pace or self.rate):.1f} s left"
        return f"{self.step / (self.pace or self.rate):.1f} s"

    @property
    def link_answers(self) -> Array:
        """(links,) the strength that is answered for each, or NaN."""
        return self.latest("answers") if self.answers is None else self.answers

    @cached_property
    def believed(self) -> Diagram | None:
        """The belief, if there is one to draw."""
        return None if self.family_belief is None else Diagram.believed(self.family_belief)

    @cached_property
    def revealed(self) -> dict[str, Diagram]:
        """By caption: the truth once it may be seen, and then any answer, or else the observer's likeliest links."""
        if self.truth is None:
            return {}
        shown = {self._truth_caption: (truth := Diagram.known(self.truth, self.truth_parts, self.settings))}
        if self.has_answers:
            answer = Diagram.known(from_links(self.link_answers), {}, self.settings)
            unanswered = np.isnan(self.link_answers)
            shown["Answer"] = replace(answer, strengths=np.where(unanswered, np.nan, answer.strengths))
        elif self.believed:
            shown["Observer's guess"] = self.believed.guess(truth)
        return shown

    @property
    def verdict(self) -> str:
        """How the episode went, once the truth is known."""
        if self.has_band and self.score is not None:
            return f"Score {spell(self.score)} of {self.limit}"
        if len(self.revealed) < 2:
            return ""
        truth, guess = self.revealed.values()
        seen, hidden = guess.agrees(truth)
        of_hidden = f", and {hidden.sum()} of {hidden.size} hidden" if hidden.size else ""
        return f"{seen.sum()} of {seen.size} links right{of_hidden}"

    @property
    def _changes(self) -> bool:
        return bool(self.settings.switch_prob)

    @property
    def _truth_caption(self) -> str:
        return "True at the last step" if self._changes else "True network"


class IdentifyScene(SliderScene):
    """The sliders, with an answer for each link."""

    drawn, has_answers = (*SliderScene.drawn, "answers"), True

    @property
    def shows_score(self) -> bool:
        """What was paid for a person's unfinished answer would give the rest of it away."""
        return (self.answers is None or self.points is not None) and super().shows_score


class WideControlScene(SliderScene):
    """The sliders, with the band."""

    drawn, has_band = (*SliderScene.drawn, "band"), True

    @property
    def shows_score(self) -> bool:
        return True


class ControlScene(WideControlScene):
    """The same, where only X is moved."""

    steers = True


def holds_left(settings: SliderSettings, series: Mapping[str, Array]) -> float:
    """The steps of holding that are left after these rows. A subclass's own `series` may lack the task's count."""
    if settings.hold_budget is None:
        return np.inf
    if "holds_left" in series:
        return float(series["holds_left"][-1])
    return max(settings.hold_budget - int(series["held"].any(1).sum()), 0)


def spell_value(value: float, bound: float) -> str:
    """A slider's value: a whole number, unless the bound is too small for that."""
    return spell(value, value_digits(bound))


def value_digits(bound: float) -> int:
    """The decimal places of a slider's value."""
    return 2 - math.floor(math.log10(bound))


def _belief_lines(belief: Diagram, strengths: tuple[float, ...]) -> list[str]:
    """Each link's likeliest strength, a line for each cause; and then the details."""
    words, cells = dict(zip(strengths, strength_names(strengths), strict=True)), []
    for link, (name, strength) in enumerate(zip(belief.names, belief.strengths.tolist(), strict=True)):
        word = belief.strength_name(link) if link >= belief.seen and strength else words.get(strength)
        cells.append(
            f"{name} " + (f"{'unsure':<13}" if np.isnan(strength) else f"{word:<8} {belief.chances[link]:.2f}")
        )
    starts = [*range(0, belief.seen + belief.has_hidden, belief.n - 1), None]
    lines = ["   ".join(cells[start:stop]).rstrip() for start, stop in pairwise(starts)]
    for kinds, names in (OF_LINKS, belief.names), (OF_VARIABLES, variable_names(belief.n)):
        lines += [f"{name}: {said}" for owner, name in enumerate(names) if (said := _said(belief, kinds, owner))]
    return lines


def _truth_lines(truth: Diagram, caption: str) -> list[str]:
    def entry(words: str, kinds: tuple[str, ...], owner: int) -> str:
        return f"{words} ({said})" if (said := _said(truth, kinds, owner)) else words

    pairs = enumerate(zip(truth.names, truth.strengths, strict=True))
    links = [entry(f"{name} {spell(strength)}", OF_LINKS, link) for link, (name, strength) in pairs if strength]
    own = [entry(name, OF_VARIABLES, index) for index, name in enumerate(variable_names(truth.n))]
    lines = [f"{caption}: {', '.join(links) or 'no links'}"]
    return lines + [f"true variables: {', '.join(own)}"] * bool(truth.said(OF_VARIABLES, 0))


def _said(diagram: Diagram, kinds: tuple[str, ...], owner: int) -> str:
    return ", ".join(
        words + f" ({chance:.2f})" * (not np.isnan(chance)) for words, chance in diagram.said(kinds, owner)
    )
