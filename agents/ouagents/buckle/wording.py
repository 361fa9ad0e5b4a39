"""The BUCKLE tasks in words."""

from functools import partial

import numpy as np

import ouenvs
from ouagents.buckle.experiment import expected_gains
from ouagents.buckle.streams import last_trial
from ouagents.environments import AnyEnv
from ouagents.language.replies import LINKING, NUMBER, Phrase, ReplyError
from ouagents.language.wording import Wording, share_of_best, table
from ouagents.policies.policy import Array

_STRUCTURES = ("P(no effect)", "P(generates)", "P(prevents)")
_COLUMNS = {
    "cause": ("button", "no", "pressed"),
    "hidden": ("hidden", "no", "pressed"),
    "effect": ("light", "off", "on"),
}
# By part of the action: its word, the least that it can be, what it means, and whether it lasts.
_JUDGMENTS = {
    "p_effect": ("predict", 0, "is your probability that the light comes on in the coming trial", False),
    "p_hidden": ("chance", 0, "is your probability that the hidden button was pressed in the table's last row", False),
    "q_observed": ("visible", -1, "is your estimate of the visible button's strength", True),
    "q_hidden": ("hidden", 0, "is your estimate of the hidden button's strength", True),
}
_REWARDS = {
    "p_effect": "Each trial pays 1 - 4 * (p - light)^2, for your probability p, where light is 1 or 0.",
    "p_hidden": "At the end you get the mean of three scores: the mean over trials of 1 - 4 * (chance - pressed)^2, "
    "where pressed is 1 or 0 for the hidden button; 1 - 4.5 * error^2 for the visible strength; and "
    "1 - 12 * error^2 for the hidden strength.",
}
_MACHINE = r"(?:(?:try|test|run|use|on) (?:machine ?|m)?|machine ?|m)#?(\d{1,3})\b"
_PRESS = r"(?:with )?press(?:ed|ing)?\b(?: (?:the |its )?(?:visible )?button)?(?: (\d{1,3})\b)?"
_PEEK = r"(?:with )?(?:a )?peek(?:ing)?\b(?: (\d{1,3})\b)?"
_DECLINED = r"(?:no|not|without|dont|do not) (?:a )?(?:press|peek)(?:ing)?(?: or (?:press|peek)(?:ing)?)?\b"


class TrialWording(Wording):
    """Machines with two buttons and a light."""

    told = ("machine", "cause", "effect", "hidden", "next_cause", "time_left")
    spoken = ("machine", "peek", "press", *_JUDGMENTS)

    def __init__(self, env: AnyEnv) -> None:
        super().__init__(env)
        self.chooses, self._is_new = "machine" in self.action_parts, True
        self.idle_meaning = "is the same as try 1" if self.chooses else "gives a probability of 0.5"
        self._observer = self.own_observer(1) if self.chooses else None

    def world(self) -> list[str]:
        s = self.settings
        said = [
            (f"There are {s.machines} machines. Each" if self.chooses else "A machine")
            + " has a visible button, a hidden button and a light. Each step is one trial.",
            f"The hidden button is pressed with a chance of {s.hidden_rate:g} in each trial.",
            "Each button has a strength, which you are not told. When pressed, a button of positive strength turns the "
            "light on with that chance, and one of negative strength keeps it off with that chance.",
            "The hidden button's strength is from 0 to 1.",
            "The visible one has no effect, generates the light or prevents it.",
        ]
        said += ["These three structures are equally likely, and so are all strengths."] * (s.stream == "random")
        if s.switch_prob:
            said.append(f"Before each trial, the strengths are drawn anew with a chance of {s.switch_prob:g}.")
        return [" ".join(said)]

    def rewards(self) -> list[str]:
        said = super().rewards() + [sentence for part, sentence in _REWARDS.items() if part in self.action_parts]
        return said + ([f"A peek costs {self.settings.peek_cost:g}."] if self.chooses else [])

    def phrases(self) -> list[Phrase]:
        found = []
        for part, (word, least, meaning, lasts) in _JUDGMENTS.items():
            if part in self.action_parts:
                meaning += f", from {least} to 1" + ". It takes no step, and stands until you change it" * lasts
                others = "" if lasts else "|probability|p"
                verb = rf"(?:{word}|{part}{others})(?: strength)?{LINKING}" + ("" if lasts else "|")
                pattern = rf"(?:{verb})({NUMBER}) ?(%)?"
                found.append(Phrase(f"{word} <number>", meaning, pattern, partial(self._judge, part), lasts))
        if self.chooses:
            press, peek, count = partial(self._also, "press"), partial(self._also, "peek"), self.settings.machines
            found += [
                Phrase("try <machine>", f"runs a trial on that machine, from 1 to {count}", _MACHINE, self._try),
                Phrase("press", "joined to a try, presses that machine's visible button", _PRESS, press),
                Phrase("peek", "joined to a try, shows whether the hidden button was pressed", _PEEK, peek),
                Phrase("no press", "leaves the button alone, as saying nothing does", _DECLINED, lambda action: None),
            ]
        return found + super().phrases()

    def _judge(self, part: str, action: Array, number: str, percent: str | None) -> None:
        value, (word, least, *_) = float(number) / (100 if percent else 1), _JUDGMENTS[part]
        if not least <= value <= 1:
            raise ReplyError(f"{word} takes a number from {least} to 1")
        action[self.action_parts[part]] = value if least else 2 * value - 1

    def _try(self, action: Array, number: str) -> None:
        scores = action[self.action_parts["machine"]]
        if not 1 <= int(number) <= len(scores):
            raise ReplyError(f"there is no machine {number}")
        scores[int(number) - 1] = 1
        if scores.sum() > 1:
            raise ReplyError("a trial is on one machine: put a semicolon between trials")

    def _also(self, part: str, action: Array, machine: str | None) -> None:
        action[self.action_parts[part]] = 1
        if machine:
            self._try(action, machine)

    def check(self, action: Array) -> None:
        parts = self.action_parts
        if self.chooses and not action[parts["machine"]].any() and (action[parts["press"]] or action[parts["peek"]]):
            raise ReplyError('a press or a peek needs its machine in the same command: "try <machine> and press"')

    def row(self, obs: Array) -> dict[str, str]:
        trial = {name: int(each[0]) for name, each in last_trial(self, obs[None]).items()}
        cells = {"machine": str(trial["machine"] + 1)} if self.chooses else {}
        cells |= {name: (*words, "?")[trial[part]] for part, (name, *words) in _COLUMNS.items() if part in self.parts}
        return (cells if trial["machine"] >= 0 else dict.fromkeys(cells, "-")) | super().row(obs)

    def status(self, obs: Array, standing: Array) -> list[str]:
        if "next_cause" in self.parts:
            return [f"In the coming trial the button is {'not ' * bool(obs[self.parts['next_cause']] < 0)}pressed."]
        if "q_hidden" in self.action_parts:
            visible, hidden = (standing[self.action_parts[part]][0] for part in ("q_observed", "q_hidden"))
            return [f"Your estimates stand at: visible {visible:.2f}, hidden {(hidden + 1) / 2:.2f}."]
        return []

    def belief(self, numbers: Array) -> list[str]:
        if not (self.outer and self.outer.has_family_layout):
            return super().belief(numbers)
        structures, strengths, _ = (part[0] for part in ouenvs.split_belief(numbers[None]))
        headings = (*_STRUCTURES, "mean visible strength", "mean hidden strength")
        rows = enumerate(np.hstack([structures, strengths]), 1)
        return table(
            [{"machine": str(i), **dict(zip(headings, map("{:z.2f}".format, row), strict=True))} for i, row in rows]
        )

    @property
    def asks_at_end(self) -> bool:
        return "q_hidden" in self.action_parts

    def begin(self) -> None:
        self._is_new = True

    def gain_share(self, obs: Array, action: Array) -> float | None:
        if self._observer is None:
            return None
        belief = self._observer.update(last_trial(self, obs[None]), [self._is_new]).belief
        self._is_new, gains = False, expected_gains(belief, self.settings.hidden_rate)[0]
        machine, peek, press = (action[self.action_parts[part]] for part in ("machine", "peek", "press"))
        return share_of_best(gains[machine.argmax(), 2 * (peek[0] > 0) + (press[0] > 0)], gains.max())
