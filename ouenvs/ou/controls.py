"""The OU tasks, played in real time."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import pygame

from ouenvs import checks
from ouenvs.drawing.scene import Keys, Part, spell
from ouenvs.ou.networks import from_links, to_links
from ouenvs.ou.picture.diagram import strength_names
from ouenvs.ou.picture.scene import SliderScene, holds_left
from ouenvs.ou.tasks.band import X
from ouenvs.play.activity import Metronome, direction
from ouenvs.play.game import Game

_KEY_SPEED = 2.5  # bounds a second: 25 a step, the median speed of the paper's participants while they dragged
_KEY_SECONDS = 1 / 30  # between two moves of a hand that a key pushes
_ANSWER_KEYS = {pygame.K_a: -1, pygame.K_s: 0, pygame.K_d: 1}


class SliderGame(Game):
    """The mouse holds a slider while it is pressed. The keyboard holds one until Space lets go.

    Attributes:
        hands: The position of each held slider's hand, the oldest first.
        answers: A strength for each link, or NaN.
    """

    picture: type[SliderScene]
    options: ClassVar[Mapping[str, Any]] = {"rate": SliderScene.rate}

    def prepare(self) -> None:
        self._asks, self._steers = self.picture.has_answers, self.picture.steers
        self.own_parts = ("grip", "move") if self._steers else ("grips", "positions", *["answers"] * self._asks)
        self.hands: dict[int, float] = {}
        self.answers = np.full(self.settings.n * (self.settings.n - 1) * self._asks, np.nan)
        self._taps: dict[int, float] = {}  # holds that no step has seen yet; even the briefest counts for one
        self._overruled: set[int] = set()  # sliders that the task did not put where the hand was
        self._in_mouse: int | None = None
        self._holdable = [i for i in np.flatnonzero(self.settings.can_hold).tolist() if i == X or not self._steers]
        self._hand_count = min(self.settings.hands, 1) if self.settings.actions == "discrete" else self.settings.hands
        self._slider, self._link = next(iter(self._holdable), 0), 0
        self._by_keys = False  # a mouse needs no focus, which would draw the eye to one slider
        self._arrows: set[int] = set()
        self._metronome: Metronome | None = None
        self._open = np.ones(len(self.answers), bool)
        self._strength_names = strength_names(self.settings.strengths)
        self._rate = checks.number("rate", self.setup.controls.get("rate", self.picture.rate), 0.1, 60)

    def scoring(self) -> list[str]:
        settings = self.settings
        costs = {
            "Each step costs {}.": settings.step_cost,
            "Holding a slider costs {} a step.": settings.hold_cost,
            f"A move of {settings.bound:g} in one step costs {{}}; one half as far, a quarter.": settings.move_cost,
        }
        said = super().scoring() + [sentence.format(spell(cost, 6)) for sentence, cost in costs.items() if cost]
        return said or ["There are no points to win: just explore."] * (self.task.ceiling() == 0)

    def points(self) -> float:
        """Answers that came after the last step count too."""
        if not self._asks:
            return super().points()
        truth, last = to_links(self.task.truth()[0]), np.ravel(self.task.series()["answers"])
        paid, final = (np.isclose(each, truth).mean() for each in (last, self.answers))
        return super().points() + float(final - paid)

    def advance(self, now: float) -> float | None:
        elapsed, self.now = min(now - self.now, 0.1), now
        if self._metronome is None:
            return None
        push = (pygame.K_UP in self._arrows) - (pygame.K_DOWN in self._arrows)
        if push and self._can_hold:
            self._hold(self._slider, self._position(self._slider) + push * _KEY_SPEED * self.settings.bound * elapsed)
        metronome = self._metronome
        while not self.is_over and metronome.beat(now):
            self._step()
        return None if self.is_over else min(metronome.due, now + _KEY_SECONDS) if push else metronome.due

    def conclude(self) -> None:
        self._metronome, self.hands = None, {}
        if not np.isnan(self.answers).any():
            self.finish()
        else:
            self._link = int(np.isnan(self.answers).argmax())
            self._open = np.isnan(self.answers) | (not self.setup.strict)

    def go(self) -> None:
        if self.is_kept:
            super().go()
        elif not self.is_over:
            self._run()
        elif not (self.setup.strict and np.isnan(self.answers).any()):
            self.answers = np.nan_to_num(self.answers)
            self.finish(judged={"network": from_links(self.answers)})

    def key_down(self, key: int, shift: bool) -> None:
        super().key_down(key, shift)
        self._by_keys = True
        if key == pygame.K_p and not self.setup.strict and not self.is_over:
            self._run() if self._metronome is None else self._pause()
        elif key in (pygame.K_LEFT, pygame.K_RIGHT) and not self._steers:
            self._slider = self._neighbour(direction(key, pygame.K_LEFT, pygame.K_RIGHT))
        elif key == pygame.K_SPACE and self._slider in self.hands:
            del self.hands[self._slider]
        elif key in (pygame.K_SPACE, pygame.K_UP, pygame.K_DOWN) and self._may_hold():
            self._arrows.add(key)
            self._hold(self._slider, self._position(self._slider))
        elif self._asks and key == pygame.K_TAB:
            onward = (self._link + (-1 if shift else 1) * np.arange(1, len(self.answers) + 1)) % len(self.answers)
            self._link = int(onward[self._open[onward].argmax()])
        elif self._asks and key in _ANSWER_KEYS:
            self._answer_by_sign(_ANSWER_KEYS[key])

    def key_up(self, key: int) -> None:
        self._arrows.discard(key)

    def click(self, part: Part, share: float) -> None:
        (name, index), self._by_keys = part, False
        if name == "slider" and index in self._holdable and self._may_hold():
            self._slider = self._in_mouse = index
        self.drag(part, share)

    def drag(self, part: Part, share: float) -> None:
        super().drag(part, share)
        name, index = part
        if name == "link":
            strengths = self.settings.strengths
            self._answer(index, strengths[min(int(share * len(strengths)), len(strengths) - 1)])
        elif name == "slider" and index == self._in_mouse and self._metronome is not None:
            self._hold(index, (2 * share - 1) * self.settings.bound)

    def release(self) -> None:
        if self._in_mouse is not None:
            self.hands.pop(self._in_mouse, None)
        self._in_mouse = None

    def controls(self) -> dict[str, Any]:
        prompt, button = self.aim or "Answer for every link." * self._asks, ""
        keys: Keys = (("← →", "choose"),) * (not self._steers) + (("↑ ↓", "move"), ("Space", "hold/free"))
        keys *= self._can_hold
        if self.is_over:
            missing, keys = int(np.isnan(self.answers).sum()), ()
            prompt = f"Time is up. Links still to answer: {missing}." if missing else "All links are answered."
            button = "Done" if not missing else "" if self.setup.strict else "The rest are none"
        elif self._metronome is None:
            prompt, button = (prompt, "Start") if self.began is None else ("Paused.", "Go on")
        if self._asks:
            words = self._strength_names
            keys += (("Tab", "link"), ("A S D", "/".join(words) if words[0].isalpha() else "lower/none/higher"))
        if button:
            keys = (("Enter", "start" if self.began is None else "go on"), *keys)
        elif not self.setup.strict:
            keys += (("P", "pause"),)
        is_live = self._metronome is not None or not (self.setup.strict or self.is_over)
        return {
            "pace": self._rate,
            "within_reach": [i for i in self._holdable if i not in self._overruled] * (is_live and self._can_hold),
            "hands": {i: self._snapped(i, hand) for i, hand in self.hands.items() if i not in self._overruled},
            "answers": self.answers.copy(),
            "focus": (*[("slider", self._slider)] * self._can_hold, ("link", self._link)) * self._by_keys,
            "prompt": prompt,
            "button": button,
            "keys": keys,
        }

    def _run(self) -> None:
        if self._metronome is None:
            self._metronome = Metronome(self.now, self._rate)
        if self.began is None:
            self.began = self.now

    def _pause(self) -> None:
        self._metronome = None

    @property
    def _can_hold(self) -> bool:
        return bool(self._holdable and self._hand_count and holds_left(self.settings, self.series))

    def _may_hold(self) -> bool:
        """In free play, taking hold of a slider starts the clock."""
        if not self._can_hold:
            return False
        if not (self.setup.strict or self.is_over):
            self._run()
        return self._metronome is not None

    def _neighbour(self, step: int) -> int:
        """The next slider to the left or the right that can be held. In the triangle they stand as Y, X, Z."""
        order = [1, 0, 2] if self.settings.n == 3 else list(range(self.settings.n))
        order = [slider for slider in order if slider in self._holdable or slider == self._slider]
        return order[(order.index(self._slider) + step) % len(order)]

    def _position(self, slider: int) -> float:
        return self.hands.get(slider, float(self.series["values"][-1, slider]))

    def _snapped(self, slider: int, hand: float) -> float:
        """Where a hand puts its slider: with discrete actions, at the nearest stop."""
        if self._steers or self.settings.actions != "discrete":
            return hand
        grips = np.eye(self.settings.n)[slider]
        action = self.allowed(grips=grips, positions=grips * hand / self.settings.bound)
        return float(action[self.task.action_parts["positions"]][slider] * self.settings.bound)

    def _hold(self, slider: int, position: float) -> None:
        self.hands[slider] = self._taps[slider] = min(max(position, -self.settings.bound), self.settings.bound)
        while len(self.hands) > self._hand_count:
            del self.hands[next(iter(self.hands))]

    def _answer(self, link: int, strength: float) -> None:
        if self._open[link] and not self.is_kept and (self.began is not None or not self.setup.strict):
            self.answers[link], self._link = strength, link

    def _answer_by_sign(self, sign: int) -> None:
        """The weakest strength of this sign, or the next stronger one if the answer has that sign already."""
        options = sorted((each for each in self.settings.strengths if np.sign(each) == sign), key=abs)
        if options:
            now = self.answers[self._link]
            self._answer(self._link, options[(options.index(now) + 1) % len(options) if now in options else 0])

    def _step(self) -> None:
        settings = self.settings
        holding = {i: self._snapped(i, hand) for i, hand in list((self.hands | self._taps).items())[: self._hand_count]}
        self._taps.clear()
        if self._steers:
            move = (holding[X] - self.series["values"][-1, X]) / settings.hand_speed if holding else 0
            self.take(grip=len(holding), move=np.clip(move, -1, 1))
        else:
            grips = [i in holding for i in range(settings.n)]
            positions = [holding.get(i, 0) / settings.bound for i in range(settings.n)]
            answers = {"answers": self.answers / max(map(abs, settings.strengths))} if self._asks else {}
            self.take(grips=grips, positions=positions, **answers)
        values, held = self.series["values"][-1], self.series["held"][-1]
        for slider, hand in holding.items():
            is_there = settings.hand_speed is not None or abs(values.item(slider) - hand) < 1e-4 * settings.bound
            (self._overruled.discard if held[slider] and is_there else self._overruled.add)(slider)
        if not self._can_hold:  # the budget is spent
            self.hands, self._in_mouse = {}, None
