"""One episode played by a person: what is the same for every task."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, ClassVar, cast

import gymnasium as gym
import numpy as np
import pygame
from numpy.typing import ArrayLike

from ouenvs import loading
from ouenvs.core.renderer import picture_of, shown_truth
from ouenvs.core.single import TaskEnv
from ouenvs.core.task import Task
from ouenvs.drawing.canvas import Canvas
from ouenvs.drawing.frame import MOST_DIALS, draw
from ouenvs.drawing.scene import Array, Part, Scene
from ouenvs.drawing.words import UNCHANGED, Words
from ouenvs.play.activity import DOUBLE_PRESS_SECONDS, Activity
from ouenvs.play.briefing import observer_scoring, race_goal
from ouenvs.recording.episode import BELIEF_SHOWN, Episode
from ouenvs.recording.journal import timestamp
from ouenvs.recording.log import EpisodeLog
from ouenvs.recording.replay import BeliefHistory


@dataclass(frozen=True, kw_only=True)
class Round:
    """How an episode is set up.

    Attributes:
        strict: As in a study: no pause or restart, and only the task and what is `shown`.
        belief: Whether the belief is shown from the start.
        shown: What a study shows, from `SHOWABLE`.
        controls: Values for the game's `options`.
        number: The episode's place in a study, from 0.
        can_quit: Whether Escape ends free play.
        on_first_step: Is called once the first step is taken.
    """

    title: str
    seed: int
    options: dict[str, Any] = field(default_factory=dict)
    strict: bool = False
    belief: bool = False
    practice: bool = False
    condition: str = ""
    shown: Collection[str] = ("rules", "clock")
    words: Words = UNCHANGED
    controls: Mapping[str, Any] = field(default_factory=dict)
    number: int = 0
    can_quit: bool = True
    on_first_step: Callable[[], None] = lambda: None


class Game(Activity):
    """A person's controls. For your own, subclass it, and call `take` from `key_down`, `click` or `advance`.

    Each part of the action that is not among `own_parts` gets dials below the picture, which the mouse sets.

    Attributes:
        own_parts: The parts of the action that the subclass's controls set.
        options: What a study may set under `controls`, with the defaults. The values are in `chosen`.
        task: The env's task, a batch of one lane.
        settings: Its arguments.
        picture: The kind of scene that shows it.
        series: The episode's rows so far, by name.
        dials: (action_size,) where each entry's dial stands.
        aim: The goal as the person is told it, or "" if a study does not show it.
        is_over: Whether the environment has ended the episode.
        is_kept: Whether the episode is finished, answers and all.
        answered_at: The time of the coming step's answer, if that was given before `take` is called.

    Args:
        env: A single env, which this resets.
        setup: The seed, and what the person may see.
        keep: Is handed the episode the moment that it is finished.
    """

    own_parts: tuple[str, ...] = ()
    options: ClassVar[Mapping[str, Any]] = {}

    def __init__(self, env: gym.Env[Array, Array], setup: Round, keep: Callable[[Episode], None]) -> None:
        self.env, self.setup, self._keep = env, setup, keep
        self.words, self.chosen = setup.words, {**self.options, **setup.controls}
        self._base = base = cast(TaskEnv, env.unwrapped)
        _, info = env.reset(seed=setup.seed, options=setup.options)
        self.task, self.settings, self.picture = base.task, base.settings, picture_of(base.task)
        self._choices = base.choices
        self.log = EpisodeLog(base, info, setup.seed, seconds=0.0)
        self.series, self.dials = self.log.series(), np.zeros(self.task.action_size)
        self.limit = self.task.horizon or getattr(env.spec, "max_episode_steps", None) or 0
        self.shows_belief, self._saw_belief = setup.belief, False
        self.is_over = self.is_kept = False
        self._history: BeliefHistory | None = None
        if not setup.strict:
            with suppress(ValueError):  # no observer can watch this task, so there is no belief to show
                self._history = BeliefHistory(base, self.log.arguments)
        elif setup.belief:
            self._history = BeliefHistory(base, self.log.arguments)
        self.now = 0.0
        self.began: float | None = None
        self.answered_at: float | None = None
        self._points: float | None = None
        self._believe()
        self.prepare()
        self.aim = " ".join(map(self.words.say, self.goal())) if self._shows("goal") else ""
        self._scoring = tuple(self.scoring()) if self._shows("score") else ()
        self._dial_names = {
            index: name + f" {index - part.start}" * (part.stop - part.start > 1)
            for name, part in self.task.action_parts.items()
            if name not in self.own_parts
            for index in range(part.start, part.stop)
        }
        if len(self._dial_names) > MOST_DIALS:
            raise ValueError(
                f"{base.name} would need {len(self._dial_names)} dials, and {MOST_DIALS} fit: "
                "give its task `controls`, a subclass of ouenvs.Game"
            )

    def prepare(self) -> None:
        """Set up the state of your controls, once the episode has begun."""

    @classmethod
    def unasked(cls, controls: Mapping[str, Any]) -> tuple[str, ...]:
        """What a person is not asked for, and so a simulated one neither.

        Args:
            controls: A study's values for `options`.

        Returns:
            Parts of the action.
        """
        return ()

    @classmethod
    def has_score(cls, task: Task) -> bool:
        """Whether a task's rewards are fit to be a person's score.

        Args:
            task: With the arguments in force.

        Returns:
            By default, true.
        """
        return True

    def goal(self) -> list[str]:
        """What the person is to do.

        Returns:
            Sentences: by default what would end a race, and the task's `goal`.
        """
        return list(filter(None, [race_goal(self._base), self.task.goal]))

    def scoring(self) -> list[str]:
        """How the score comes about.

        Returns:
            Sentences: by default the task's `scoring`, and what its observer pays.
        """
        return list(filter(None, [self.task.scoring, *observer_scoring(self._base)]))

    def points(self) -> float:
        """The score of the finished episode.

        Returns:
            By default the sum of its rewards, or 0 unless the task `has_score`.
        """
        return float(np.nansum(self.series["reward"])) if self.has_score(self.task) else 0.0

    def controls(self) -> dict[str, Any]:
        """What the person is told, and where their controls stand.

        Returns:
            Fields of the scene, such as `keys`, `button` and `prompt`, which is by default the task's goal.
        """
        return {}

    def advance(self, now: float) -> float | None:
        self.now, self.began = now, now if self.began is None else self.began
        return None

    def take(self, **parts: ArrayLike) -> None:
        """Take a step, unless the episode is over. If that ends it, `conclude` is called.

        Args:
            **parts: Parts of the action by name; the rest are as the dials stand. NaN is an answer that was not
                given, which the environment gets as 0.
        """
        if self.is_over:
            return
        action = self.allowed(**parts)
        given = (
            self._choices.nearest(action) if self._choices else np.where(action == action, action, 0).astype(np.float32)
        )
        _, reward, terminated, truncated, info = self.env.step(given)
        self.log.add(action, float(reward), info, seconds=self._seconds(self.answered_at or self.now))
        if self.log.step == 1:
            self.setup.on_first_step()
        self.series, self.is_over = self.log.series(), terminated or truncated
        self._believe()
        if self.is_over:
            self.conclude()

    def allowed(self, **parts: ArrayLike) -> Array:
        """The action that `take` would take: where actions are discrete, that of the nearest choice.

        Args:
            **parts: As for `take`.

        Returns:
            (action_size,) a continuous action.
        """
        action = self.dials.copy()
        for name, part in parts.items():
            action[self.task.action_parts[name]] = part
        if self._choices is None:
            return action
        return np.where(np.isnan(action), np.nan, self._choices.read(self._choices.nearest(action), action.shape))

    def conclude(self) -> None:
        """The environment has ended the episode. By default that finishes it; controls may first ask for answers."""
        self.finish()

    def finish(self, **changes: Any) -> None:
        """Keep the episode. That ends the game, unless the truth or the score is to be shown.

        Args:
            **changes: Fields of the `Episode`, such as `judged`.
        """
        condition = BELIEF_SHOWN if self._saw_belief else self.setup.condition
        seconds, self._points = self._seconds(self.now), round(self.points(), 6)
        notes = {"began": timestamp(seconds), "ended": timestamp(), "seconds": seconds, "points": self._points}
        self._keep(self.log.episode(practice=self.setup.practice, condition=condition, notes=notes, **changes))
        self.is_kept, self.done = True, not (self._shows("truth") or self._shows("score"))
        self.listens_from = self.now + DOUBLE_PRESS_SECONDS

    def key_down(self, key: int, shift: bool) -> None:
        if not self.setup.strict:
            self.shows_belief ^= key == pygame.K_b
            self.done = key == pygame.K_r

    def click(self, part: Part, share: float) -> None:
        self.drag(part, share)

    def drag(self, part: Part, share: float) -> None:
        if part[0] == "dial":
            self.dials[part[1]] = round(2 * share - 1, 1)

    def go(self) -> None:
        self.done = self.is_kept

    def scene(self) -> Scene:
        """What the person sees.

        Returns:
            The scene, with `controls` in it.
        """
        controls: dict[str, Any] = {"prompt": self.aim, "keys": ()} | self.controls()
        if self.is_kept:
            button, meaning = ("Continue", "go on") if self.setup.strict else ("Play again", "play again")
            controls |= {"prompt": "", "button": button, "keys": (("Enter", meaning),), "focus": ()}
        if not self.setup.strict:
            controls["keys"] = (*controls["keys"], *[("B", "belief")] * bool(self._history))
            controls["keys"] += (("R", "restart"), *[("Esc", "quit")] * self.setup.can_quit)
        belief = self._history.belief(self.series, self.log.step) if self._history and self.shows_belief else None
        self._saw_belief |= belief is not None and self.log.step > 0 and not self.is_kept
        return self.picture(
            title=self.setup.title,
            settings=self.settings,
            steps=self.series,
            step=self.log.step,
            limit=self.limit,
            belief=belief,
            dials={index: (name, float(self.dials[index])) for index, name in self._dial_names.items()},
            plain=self.setup.strict,
            shown=self.setup.shown,
            scoring=self._scoring,
            points=self._points,
            **shown_truth(self.task, [0]).get(0, {}) if self.is_kept and self._shows("truth") else {},
            **controls,
        )

    def draw(self, canvas: Canvas) -> None:
        draw(canvas, self.scene())

    def _shows(self, what: str) -> bool:
        return not self.setup.strict or what in self.setup.shown

    def _seconds(self, time: float) -> float:
        return 0.0 if self.began is None else round(time - self.began, 3)

    def _believe(self) -> None:
        """Keep the belief up to date even while it is hidden, so that showing it never stalls the clock."""
        if self._history is not None:
            self._history.belief(self.series, self.log.step)


def controls_of(task: Task) -> type[Game]:
    """The kind of game by which a task is played: its own, its family's, or else dials."""
    return loading.load(task.controls or task.family.controls or "ouenvs.play.dials:DialGame")
