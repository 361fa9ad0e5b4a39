"""The BUCKLE tasks, played a trial at a time."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import pygame

from ouenvs import checks
from ouenvs.buckle.picture.machines import NEXT, RATINGS
from ouenvs.buckle.picture.scene import CHANCE, HIDDEN, OBSERVED
from ouenvs.core.task import Task
from ouenvs.drawing.scene import Keys, Part
from ouenvs.play.activity import digit, direction
from ouenvs.play.game import Game

BLANK_SECONDS = 0.35
"""In a study, the gap before each trial. Keys do nothing in it, so that a double press skips no trial."""
_LOWEST = {OBSERVED: -1.0, HIDDEN: 0.0}


class StreamGame(Game):
    """Rate each trial from 1 to 9. In the judging task, both strengths follow the last trial.

    Attributes:
        answers: The three scales, or NaN.
        rated: Whether each trial of a judged stream is rated.
    """

    own_parts = ("p_effect", "p_hidden", "q_observed", "q_hidden")
    options: ClassVar[Mapping[str, Any]] = {"rated": True}

    def prepare(self) -> None:
        self.answers, self._judges = np.full(3, np.nan), "q_observed" in self.task.action_parts
        self._scale, self._at_strengths, self._shown_from = OBSERVED, False, 0.0
        self.rated = checks.flag("rated", self.chosen["rated"])
        if not (self.rated or self._judges):
            raise ValueError("rated must be true where each effect is to be predicted")

    @classmethod
    def unasked(cls, controls: Mapping[str, Any]) -> tuple[str, ...]:
        return () if controls.get("rated", True) else ("p_hidden",)

    @classmethod
    def has_score(cls, task: Task) -> bool:
        """Judgments of a fixed table are paid against a world that was made up."""
        return task.settings.stream == "random" or "q_observed" not in task.action_parts

    def scoring(self) -> list[str]:
        if not self.has_score(self.task):
            return ["These trials are a fixed table, so there is no score."]
        return super().scoring()

    def advance(self, now: float) -> float | None:
        super().advance(now)
        return self._shown_from if now < self._shown_from else None

    def go(self) -> None:
        if self.is_kept:
            super().go()
        elif not self._at_strengths:
            if not self.rated:
                self._rate(np.nan)
        elif np.isnan(self.answers[OBSERVED:]).any():
            self._scale = OBSERVED + int(np.isnan(self.answers[OBSERVED:]).argmax())
        else:
            self._submit()

    def key_down(self, key: int, shift: bool) -> None:
        super().key_down(key, shift)
        if self._at_strengths:
            if step := direction(key, pygame.K_LEFT, pygame.K_RIGHT):
                now = self.answers[self._scale]
                self._set(self._scale, 0 if np.isnan(now) else now + step * (0.01 if shift else 0.05))
            elif key in (pygame.K_TAB, pygame.K_UP, pygame.K_DOWN):
                self._scale = OBSERVED + HIDDEN - self._scale
        elif self.rated and (rating := digit(key)):
            self._rate((rating - 1) / (RATINGS - 1))
        elif key == pygame.K_SPACE and not self.is_kept:
            self.go()

    def click(self, part: Part, share: float) -> None:
        if part[0] == "rating":
            self._rate(part[1] / (RATINGS - 1))
        elif part == NEXT and not self.is_kept:
            self.go()
        self.drag(part, share)

    def drag(self, part: Part, share: float) -> None:
        super().drag(part, share)
        if part[0] == "scale":
            self._set(part[1], _LOWEST[part[1]] + share * (1 - _LOWEST[part[1]]))

    def controls(self) -> dict[str, Any]:
        prompt, button, answers = self.aim, "", self.answers.copy()
        keys: Keys = (("1 to 9", "rate"),)
        asking: tuple[int, ...] = () if self.is_kept or not self.rated else (CHANCE,)
        if self._at_strengths:
            asking, keys = (OBSERVED, HIDDEN), (("← →", "move"), ("Shift", "finely"), ("Tab", "other scale"))
            if np.isnan(answers[OBSERVED:]).any():
                prompt = "That was the last trial. Set both scales."
            else:
                prompt, button, keys = "", "Done", (*keys, ("Enter", "done"))
        elif not self.rated:
            button, keys = "Next trial", (("Space", "next trial"),)
        return {
            "asking": asking,
            "answers": answers,
            "focus": (("scale", self._scale),),
            "blank": self.now < self._shown_from or self._at_strengths,
            "model": self.shows_belief and not self.setup.strict,
            "tint": self.setup.number,
            "prompt": prompt,
            "button": button,
            "keys": keys,
        }

    def conclude(self) -> None:
        strengths = {"q_observed": self.answers[OBSERVED], "q_hidden": self.answers[HIDDEN]}
        self.finish(**{"judged": strengths} if self._at_strengths else {})

    def _rate(self, chance: float) -> None:
        if self.is_over or self._at_strengths or self.now < self._shown_from:
            return
        self.answers[CHANCE] = chance
        if self._judges and self.log.step == self.limit - 1:
            self._at_strengths, self.answered_at = True, self.now  # the last action carries them
        else:
            self._submit()

    def _set(self, scale: int, value: float) -> None:
        if self._at_strengths and not self.is_kept:
            self.answers[scale], self._scale = round(min(max(value, _LOWEST[scale]), 1.0), 2), scale

    def _submit(self) -> None:
        action = np.where(np.arange(3) == OBSERVED, self.answers, 2 * self.answers - 1)
        self.take(**dict(zip(self.own_parts[1:] if self._judges else self.own_parts[:1], action, strict=False)))
        self.answers[CHANCE], self._shown_from = np.nan, self.now + BLANK_SECONDS * self.setup.strict


class MachinesGame(Game):
    """Choose a machine, and press its button or just watch."""

    own_parts = ("machine", "peek", "press")

    def prepare(self) -> None:
        self._machine, self._peeking = 0, False

    def go(self) -> None:
        if self.is_kept:
            super().go()
        else:
            self._peeking = not self._peeking

    def key_down(self, key: int, shift: bool) -> None:
        super().key_down(key, shift)
        self._machine = (self._machine + direction(key, pygame.K_LEFT, pygame.K_RIGHT)) % self.settings.machines
        if key in (pygame.K_UP, pygame.K_DOWN):
            self._try(press=key == pygame.K_UP)

    def click(self, part: Part, share: float) -> None:
        super().click(part, share)
        if part[0] in ("press", "watch"):
            self._machine = part[1]
            self._try(press=part[0] == "press")

    def controls(self) -> dict[str, Any]:
        peek = f"Peeking at the hidden button costs {self.settings.peek_cost:g} a trial."
        return {
            "asking": (),
            "focus": (("machine", self._machine),),
            "prompt": f"{self.aim} {self.words.say(peek)}".strip(),
            "button": "Stop peeking" if self._peeking else "Peek",
            "keys": (("← →", "choose"), ("↑", "press"), ("↓", "watch"), ("Enter", "peek or not")),
        }

    def _try(self, press: bool) -> None:
        self.take(machine=np.arange(self.settings.machines) == self._machine, peek=self._peeking, press=press)
