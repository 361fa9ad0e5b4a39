"""A moment of an OU task, and its text."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import permutations
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from ouenvs.drawing.scene import Array, Scene, spell
from ouenvs.ou.networks import from_links, to_links
from ouenvs.ou.tasks.control import BAND_HALF_WIDTH, Y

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
        hands: Where a person's hand is, for each slider that it holds.
    """

    rate = 10
    drawn: ClassVar[tuple[str, ...]] = ("values", "held", "pressed")
    has_answers: ClassVar[bool] = False
    has_band: ClassVar[bool] = False

    hands: Mapping[int, float] = field(default_factory=dict)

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
            lines.append(f"{name} [{''.join(track)}] {spell_value(value, bound):>4}" + " held" * bool(held))
        if self.has_answers:
            lines.append(f"answers: {_links(n, self.link_answers)}")
        if self.family_belief:
            names = strength_names(self.settings.strengths)
            beliefs = zip(link_names(n), self.link_beliefs, strict=True)
            likeliest = [f"{link} {names[row.argmax()]:<8} {row.max():.2f}" for link, row in beliefs]
            lines += ["   ".join(likeliest[start : start + n - 1]) for start in range(0, len(likeliest), n - 1)]
        if self.truth is not None:
            lines.append(f"truth: {_links(n, to_links(self.truth))}")
        return lines

    @property
    def clock(self) -> str:
        if self.limit and self.truth is None:
            return f"{(self.limit - self.step) / self.rate:.1f} s left"
        return f"{self.step / self.rate:.1f} s"

    @property
    def link_answers(self) -> Array:
        """(links,) the strength that is answered for each, or NaN."""
        return self.latest("answers") if self.answers is None else self.answers

    @property
    def link_beliefs(self) -> Array:
        """(links, strengths) probabilities."""
        assert self.family_belief is not None
        return self.family_belief.numbers.reshape(-1, len(self.settings.strengths))

    @property
    def guess(self) -> tuple[str, Array] | None:
        """The network to set beside the truth, with its caption: the answer, or else the observer's likeliest links."""
        if self.has_answers:
            return "Answer", from_links(self.link_answers)
        if self.family_belief is None:
            return None
        return "Observer's guess", from_links(np.array(self.settings.strengths)[self.link_beliefs.argmax(1)])

    @property
    def verdict(self) -> str:
        """How the episode went, once the truth is known."""
        if self.has_band and self.score is not None:
            return f"Score {spell(self.score)} of {self.limit}"
        if self.truth is None or (guess := self.guess) is None:
            return ""
        right = np.isclose(to_links(guess[1]), to_links(self.truth))
        return f"{right.sum()} of {right.size} links right"


class IdentifyScene(SliderScene):
    """The sliders, with an answer for each link."""

    drawn, has_answers = (*SliderScene.drawn, "answers"), True

    @property
    def shows_score(self) -> bool:
        """What was paid for a person's unfinished answer would give the rest of it away."""
        return self.answers is None and super().shows_score


class ControlScene(SliderScene):
    """The sliders, with the band."""

    drawn, has_band = (*SliderScene.drawn, "band"), True

    @property
    def shows_score(self) -> bool:
        return True


def variable_names(n: int) -> list[str]:
    """X, Y and Z as in the paper; a larger network goes on with A, B, C."""
    return list("XYZABCDEFGHIJKLMNOPQRSTUVW"[:n]) if n <= 26 else [str(i) for i in range(n)]


def link_names(n: int) -> list[str]:
    """In the order of `to_links`."""
    return [f"{cause} → {effect}" for cause, effect in permutations(variable_names(n), 2)]


def strength_names(strengths: tuple[float, ...]) -> list[str]:
    """The paper's three words where they fit, and otherwise numbers."""
    return ["inverted", "none", "regular"] if np.sign(strengths).tolist() == [-1, 0, 1] else [*map(spell, strengths)]


def spell_value(value: float, bound: float) -> str:
    """A slider's value: a whole number, unless the bound is too small for that."""
    return spell(value, 2 - int(np.floor(np.log10(bound))))


def _links(n: int, strengths: Array) -> str:
    pairs = zip(link_names(n), strengths, strict=True)
    return ", ".join(f"{link} {spell(strength)}" for link, strength in pairs if strength) or "no links"
