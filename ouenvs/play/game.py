"""One episode played by a person: what is the same for every task, and the controls of a task that has none."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, cast

import gymnasium as gym
import numpy as np
import pygame
from numpy.typing import ArrayLike

from ouenvs.core.renderer import picture_of, shown_truth
from ouenvs.core.single import TaskEnv
from ouenvs.drawing.canvas import Canvas
from ouenvs.drawing.frame import MOST_DIALS, draw
from ouenvs.drawing.scene import Array, Part, Scene
from ouenvs.play.loop import Activity, direction
from ouenvs.recording.episode import BELIEF_SHOWN, Episode
from ouenvs.recording.log import EpisodeLog
from ouenvs.recording.replay import BeliefHistory


@dataclass(frozen=True, kw_only=True)
class Round:
    """How an episode is set up.

    Attributes:
        strict: As in an experiment: no traces, belief, feedback, pause or restart.
        belief: Whether the belief is shown from the start.
    """

    title: str
    seed: int
    options: dict[str, Any] = field(default_factory=dict)
    strict: bool = False
    belief: bool = False
    practice: bool = False
    condition: str = ""


class Game(Activity):
    """A person's controls. For your own, subclass it, and call `take` from `key_down`, `click` or `advance`.

    Each part of the action that is not among `own_parts` gets dials below the picture, which the mouse sets.

    Attributes:
        own_parts: The parts of the action that the subclass's controls set.
        task: The env's task, a batch of one lane.
        settings: Its arguments.
        picture: The kind of scene that shows it.
        series: The episode's rows so far, by name.
        dials: (action_size,) where each entry's dial stands.
        is_over: Whether the environment has ended the episode.
        is_kept: Whether the episode is finished, answers and all.

    Args:
        env: A single env, which this resets.
        setup: The seed, and what the person may see.
        keep: Is handed the episode the moment that it is finished.
    """

    own_parts: tuple[str, ...] = ()

    def __init__(self, env: gym.Env[Array, Array], setup: Round, keep: Callable[[Episode], None]) -> None:
        self.env, self.setup, self._keep = env, setup, keep
        base = cast(TaskEnv, env.unwrapped)
        _, info = env.reset(seed=setup.seed, options=setup.options)
        self.task, self.settings, self.picture = base.task, base.settings, picture_of(base.task)
        self._choices = base.choices
        self.log = EpisodeLog(base, info, setup.seed, seconds=0.0)
        self.series, self.dials = self.log.series(), np.zeros(self.task.action_size)
        self.limit = self.task.horizon or getattr(env.spec, "max_episode_steps", None) or 0
        self.shows_belief, self._saw_belief = setup.belief, False
        self.is_over = self.is_kept = False
        self._history: BeliefHistory | None = None
        with suppress(ValueError):  # no observer can watch this task, so there is no belief to show
            self._history = None if setup.strict else BeliefHistory(base, self.log.arguments)
        self.now = 0.0
        self.began: float | None = None
        self._believe()
        self.prepare()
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
        given = self._choices.nearest(action) if self._choices else np.nan_to_num(action).astype(np.float32)
        _, reward, terminated, truncated, info = self.env.step(given)
        seconds = round(self.now - (self.now if self.began is None else self.began), 3)
        self.log.add(action, float(reward), info, seconds=seconds)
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
        """Keep the episode. In an experiment that ends the game; otherwise the truth is shown.

        Args:
            **changes: Fields of the `Episode`, such as `judged`.
        """
        condition = BELIEF_SHOWN if self._saw_belief else self.setup.condition
        self._keep(self.log.episode(practice=self.setup.practice, condition=condition, **changes))
        self.is_kept, self.done = True, self.setup.strict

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
        controls: dict[str, Any] = {"prompt": self.task.goal, "keys": ()} | self.controls()
        if self.is_kept:
            controls |= {"prompt": "", "button": "Play again", "keys": (("Enter", "play again"),), "focus": ()}
        if not self.setup.strict:
            controls["keys"] = (*controls["keys"], *[("B", "belief")] * bool(self._history))
            controls["keys"] += (("R", "restart"), ("Esc", "quit"))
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
            **shown_truth(self.task, [0] * (self.is_kept and not self.setup.strict)).get(0, {}),
            **controls,
        )

    def draw(self, canvas: Canvas) -> None:
        draw(canvas, self.scene())

    def _believe(self) -> None:
        """Keep the belief up to date even while it is hidden, so that showing it never stalls the clock."""
        if self._history is not None:
            self._history.belief(self.series, self.log.step)


class DialGame(Game):
    """For a task without controls of its own: set each entry of the action on its dial, and then take a step."""

    def prepare(self) -> None:
        self._dial = 0

    def go(self) -> None:
        super().go()
        self.take()

    def key_down(self, key: int, shift: bool) -> None:
        super().key_down(key, shift)
        self._dial = (self._dial + direction(key, pygame.K_LEFT, pygame.K_RIGHT)) % len(self.dials)
        turn = direction(key, pygame.K_DOWN, pygame.K_UP) * (0.1 if shift else 1)
        self.dials[self._dial] = np.clip(round(self.dials[self._dial] + turn, 1), -1, 1)

    def controls(self) -> dict[str, Any]:
        keys = (("Enter", "step"), ("← →", "choose"), ("↑ ↓", "turn"), ("Shift", "finely"))
        return {"button": "Step", "keys": keys, "focus": (("dial", self._dial),)}
