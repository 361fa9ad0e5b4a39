"""The OU tasks in words."""

import math
from contextlib import suppress
from itertools import permutations
from typing import Any

import numpy as np

from ouagents.environments import AnyEnv
from ouagents.language.replies import LINKING, NUMBER, Phrase, ReplyError
from ouagents.language.wording import Wording, listed, spell, table
from ouagents.ou.move_rating import MoveRating
from ouagents.policies.policy import Array

_SHAPES = {
    "linear": "x",
    "abs": "|x|",
    "saturating": "{bound:g} * tanh(3x / {bound:g})",
    "above": "{bound:g} if x > {place} and else 0",
    "near": "{bound:g} if x is within {fifth:g} of {place} and else 0",
}
_SIGNS = {"regular": 1, "positive": 1, "inverted": -1, "negative": -1, "none": 0, "absent": 0}
_OPTIONS = {"links": "strength", "hidden_links": "strength", "lags": "lag", "shapes": "shape"}
_BAND_HALF_WIDTH = 0.2  # as a share of the bound


class SliderWording(Wording):
    """Variables by letter, in the units of the world."""

    told = ("values", "held", "recent", "budget", "band", "time_left")
    spoken = ("grips", "positions", "grip", "move", "answers")

    def __init__(self, env: AnyEnv) -> None:
        super().__init__(env)
        n = self.settings.n
        self.names = list("XYZABCDEFGHIJKLMNOPQRSTUVW"[:n]) if n <= 26 else [f"V{i}" for i in range(n)]
        self.links = [f"{cause}->{effect}" for cause, effect in permutations(self.names, 2)]
        self.rating: MoveRating | None = None
        if "grips" in self.action_parts and "band" not in self.parts:
            with suppress(ValueError):  # too large a world to look ahead in
                self.rating = MoveRating(env)

    def world(self) -> list[str]:
        s = self.settings
        said = [
            f"There are {s.n} variables, {listed(self.names)}, each between {-s.bound:g} and {s.bound:g}.",
            "A hidden network of links makes some of them pull on others.",
            f"Each ordered pair of variables has a strength of {listed(s.strengths, 'or')}, where 0 is no link.",
            self._prior(),
        ]
        if s.world:
            return [" ".join(said)]
        one_of = " Each variable has its own, which you are not told."
        said += [
            "In each step, every variable that is not held changes by rate * (pull - its value) + noise.",
            "Its pull is the sum, over its causes, of the link's strength times the cause's value x before the step.",
            f"The rate is {listed(s.omegas, 'or')}." + one_of * (len(s.omegas) > 1),
            f"The noise has a standard deviation of {listed(s.sigmas, 'or')}." + one_of * (len(s.sigmas) > 1),
        ]
        lags = [lag if isinstance(lag, int) else f"the mean over {list(lag)}" for lag in s.lags]
        richer = {
            "lags": f"Each link has a hidden lag of {listed(lags, 'or')} steps. Lag 1 is the latest value.",
            "shapes": f"In place of x, a link passes on one shape of these: {'; '.join(map(self._shape, s.shapes))}.",
            "switch_prob": f"Each step, each variable's causes are redrawn with a chance of {s.switch_prob:g}.",
            "hidden": "One more variable, H, is hidden. It has no causes, and may have a link to any other.",
        }
        return [" ".join(said + [richer[name] for name in s.features if name in richer])]

    def _prior(self) -> str:
        s = self.settings
        if s.listed is not None:
            return "The network is drawn from a list that you are not shown."
        said = (
            "All are equally likely" if s.link_prob is None else f"A link is present with a chance of {s.link_prob:g}"
        )
        said += f", but no variable has more than {s.max_parents} causes" * bool(s.max_parents)
        return said + (". Links that would close a loop are then dropped." if s.is_acyclic else ". There may be loops.")

    def _shape(self, shape: str) -> str:
        kind, _, place = shape.partition(":")
        bound = self.settings.bound
        return _SHAPES.get(kind, "a function that you are not told").format(bound=bound, fifth=bound / 5, place=place)

    def rewards(self) -> list[str]:
        s, said = self.settings, super().rewards()
        if said and self.outer and self.outer.settings.observer == "local":
            said.append("It judges each link as if that were its effect's only one, so it can be sure and wrong.")
        sentences = {
            "At the end you get the share of the pairs for which your answer is right.": "answers" in self.action_parts,
            "You get 1 for each step that ends with Y in its band.": "band" in self.parts,
            f"Each step costs {s.step_cost:g}.": s.step_cost,
            f"Holding a variable costs {s.hold_cost:g} a step.": s.hold_cost,
            f"Moving a variable by d in a step costs {s.move_cost:g} * (d / {s.bound:g})^2.": s.move_cost,
        }
        return said + [sentence for sentence, holds in sentences.items() if holds]

    def phrases(self) -> list[Phrase]:
        s, found = self.settings, []
        name = r"(?:variable |slider )?([a-z]|v\d+)\b"
        if "answers" in self.action_parts:
            meaning = "sets your answer for one pair. It takes no step, and stands until you change it. All begin at 0"
            pattern = rf"(?:answers?\b:? ?)?{name} ?(?:-+>|=>|to ) ?{name}{LINKING}({NUMBER}|{'|'.join(_SIGNS)})"
            found.append(Phrase("answer <cause>-><effect> <strength>", meaning, pattern, self._answer, lasts=True))
        if "grips" in self.action_parts:
            meaning = f"sets {listed(np.array(self.names)[s.can_hold], 'or')} to that value, whatever pulls on it"
            meaning += f", but moves it by at most {spell(s.hand_speed or 0)} a step" * bool(s.hand_speed)
            meaning += ", rounded to a half of the bound" * (s.actions == "discrete")
            meaning += f". Its effects feel that from the next step on. You can hold {s.hands} at a time"
            value = rf"({NUMBER}|(?:the )?(?:max|min)(?:imum)?|(?:the )?(?:top|bottom))"
            pattern = rf"(?:(?:hold|set|keep|put|clamp|fix|move|push|do)\b\(? ?)?{name},?{LINKING}{value}"
            found.append(Phrase("hold <variable> at <value>", meaning, pattern, self._hold))
        else:
            meaning = f"holds X, and moves it by that much in each step: from {-s.hand_speed:g} to {s.hand_speed:g}"
            pattern = rf"move(?: x)?(?: (up|down))?(?: by)?:? ?({NUMBER})"
            found.append(Phrase("move <amount>", meaning, pattern, self._move))
        return found + super().phrases()

    def _variable(self, name: str) -> int:
        if name.upper() not in self.names:
            raise ReplyError(f"there is no variable {name.upper()}")
        return self.names.index(name.upper())

    def _hold(self, action: Array, name: str, value: str) -> None:
        s, variable, grips = self.settings, self._variable(name), action[self.action_parts["grips"]]
        if not s.can_hold[variable]:
            raise ReplyError(f"{name.upper()} cannot be held")
        grips[variable] = 1
        if grips.sum() > s.hands:
            raise ReplyError(f"you can hold only {s.hands} at a time")
        share = float(value) / s.bound if value[-1].isdigit() else 1 if "max" in value or "top" in value else -1
        action[self.action_parts["positions"]][variable] = np.clip(share, -1, 1)

    def _move(self, action: Array, direction: str | None, amount: str) -> None:
        share = (-abs(float(amount)) if direction == "down" else float(amount)) / self.settings.hand_speed
        action[self.action_parts["grip"]], action[self.action_parts["move"]] = 1, np.clip(share, -1, 1)

    def _answer(self, action: Array, cause: str, effect: str, said: str) -> None:
        strengths = np.array(self.settings.strengths)
        if self._variable(cause) == self._variable(effect):
            raise ReplyError("no variable has a link to itself")
        fits = np.sign(strengths) == _SIGNS[said] if said in _SIGNS else np.isclose(strengths, float(said))
        if fits.sum() != 1:
            raise ReplyError(f"a strength is {listed(self.settings.strengths, 'or')}")
        link = self.links.index(f"{cause}->{effect}".upper())
        action[self.action_parts["answers"]][link] = self.settings.answer_positions[fits.argmax()]

    def row(self, obs: Array) -> dict[str, str]:
        s = self.settings
        digits = max(0, math.ceil(-math.log10(min(s.sigmas) / 5)))  # rounding stays well below the noise
        values = (f"{share * s.bound:z.{digits}f}" for share in obs[self.parts["values"]])
        held = " ".join(np.array(self.names)[obs[self.parts["held"]] > 0.5])
        return dict(zip(self.names, values, strict=True)) | {"held": held or "-"} | super().row(obs)

    def status(self, obs: Array, standing: Array) -> list[str]:
        s, lines = self.settings, []
        if "band" in self.parts:
            low, high = (obs[self.parts["band"]] + [-_BAND_HALF_WIDTH, _BAND_HALF_WIDTH]) * s.bound
            lines.append(f"Y's band is from {low:.4g} to {high:.4g}.")
        if "budget" in self.parts:
            lines.append(f"You can hold in {obs[self.parts['budget']][0] * s.hold_budget:.0f} more steps.")
        if "answers" in self.action_parts:
            strengths = standing[self.action_parts["answers"]] * max(map(abs, s.strengths))
            given = [f"{link} {spell(each, 4)}" for link, each in zip(self.links, strengths, strict=True) if each]
            lines.append(f"Your answers that are not 0: {', '.join(given) or 'none'}.")
        return lines

    def belief(self, numbers: Array) -> list[str]:
        outer: Any = self.outer
        if not outer.has_family_layout:
            return super().belief(numbers)
        lines, model = [], outer.model
        parts = getattr(outer, "belief_parts", {"links": slice(len(self.links) * len(model.strengths))})
        owners = {"hidden_links": [f"H->{name}" for name in self.names], "omegas": self.names, "sigmas": self.names}
        for part, place in parts.items():
            kind = _OPTIONS.get(part, "rate" if part == "omegas" else "noise")
            options = getattr(model, "strengths" if kind == "strength" else part)
            headings = [f"P({kind} {listed([each]).rpartition('.py:')[2]})" for each in options]
            rows = zip(owners.get(part, self.links), numbers[place].reshape(-1, len(options)), strict=True)
            lines += table(
                [{"": owner, **dict(zip(headings, map("{:.2f}".format, row), strict=True))} for owner, row in rows]
            )
        return lines

    @property
    def asks_at_end(self) -> bool:
        return "answers" in self.action_parts

    def begin(self) -> None:
        if self.rating is not None:
            self.rating.is_new = True

    def gain_share(self, obs: Array, action: Array) -> float | None:
        return None if self.rating is None else self.rating.share(obs, action)
