"""One episode played by a person: what is the same for every task."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, cast

import gymnasium as gym
import numpy as np
import pygame

from ouenvs.core.single import TaskEnv
from ouenvs.drawing.canvas import Canvas
from ouenvs.drawing.frame import draw
from ouenvs.drawing.scene import Array, Scene
from ouenvs.play.stage import Activity
from ouenvs.recording.episode import Episode
from ouenvs.recording.log import EpisodeLog
from ouenvs.recording.replay import Onlooker

Keys = tuple[tuple[str, str], ...]


@dataclass(frozen=True, kw_only=True)
class Round:
    """How an episode is set up.

    Attributes:
        strict: As in an experiment: no traces, belief, feedback, pause or restart.
        belief: Whether the belief is shown from the start.
        rated: Whether each trial of a judged stream is rated.
        tint: The colour of a machine's buttons.
    """

    title: str
    seed: int
    options: dict[str, Any] = field(default_factory=dict)
    strict: bool = False
    belief: bool = False
    practice: bool = False
    condition: str = ""
    rated: bool = True
    tint: int = 0


class Game(Activity):
    """It hands its episode to `keep` the moment that it is finished.

    Attributes:
        is_over: Whether the environment has ended the episode.
        is_kept: Whether the episode is finished, answers and all.
    """

    def __init__(self, env: gym.Env[Array, Array], setup: Round, keep: Callable[[Episode], None]) -> None:
        self.env, self.setup, self._keep = env, setup, keep
        self.face = cast(TaskEnv, env.unwrapped)
        _, info = env.reset(seed=setup.seed, options=setup.options)
        self.log = EpisodeLog(self.face, info, setup.seed, seconds=0.0)
        self.series = self.log.series()
        self.limit = self.face.task.horizon or getattr(env.spec, "max_episode_steps", None) or 0
        self.shows_belief, self._saw_belief = setup.belief, False
        self.is_over = self.is_kept = False
        self._onlooker = None if setup.strict else Onlooker(self.face)
        self.now = 0.0
        self.began: float | None = None
        self._believe()
        self.prepare()

    def prepare(self) -> None:
        """Set up what is particular to the task."""

    def controls(self) -> dict[str, Any]:
        """The fields of the scene that are the person's, `keys` and `prompt` among them."""
        raise NotImplementedError

    def advance(self, now: float) -> float | None:
        self.now, self.began = now, now if self.began is None else self.began
        return None

    def step(self, action: Array) -> None:
        """Take a step. NaN in the action is an answer that was not given, which the environment gets as 0."""
        _, reward, terminated, truncated, info = self.env.step(np.nan_to_num(action).astype(np.float32))
        seconds = round(self.now - (self.now if self.began is None else self.began), 3)
        self.log.add(action, float(reward), info, seconds=seconds)
        self.series, self.is_over = self.log.series(), terminated or truncated
        self._believe()

    def finish(self, **changes: Any) -> None:
        """Keep the episode. In an experiment that ends the game; otherwise the truth is shown."""
        condition = "belief shown" if self._saw_belief else self.setup.condition
        self._keep(self.log.episode(practice=self.setup.practice, condition=condition, **changes))
        self.is_kept, self.done = True, self.setup.strict

    def key_down(self, key: int, shift: bool) -> None:
        if not self.setup.strict:
            self.shows_belief ^= key == pygame.K_b
            self.done = key == pygame.K_r

    def go(self) -> None:
        self.done = self.is_kept

    def scene(self) -> Scene:
        """What the person sees."""
        controls = self.controls()
        if self.is_kept:
            controls |= {"prompt": "", "button": "Play again", "keys": (("Enter", "play again"),), "focus": ()}
        if not self.setup.strict:
            controls["keys"] += (("B", "belief"), ("R", "restart"), ("Esc", "quit"))
        belief = self._onlooker.belief(self.series, self.log.step) if self._onlooker and self.shows_belief else None
        self._saw_belief |= belief is not None and self.log.step > 0 and not self.is_kept
        return Scene(
            title=self.setup.title,
            kind=self.log.kind,
            settings=self.face.settings,
            steps=self.series,
            step=self.log.step,
            limit=self.limit,
            belief=belief,
            truth=self.face.task.truth()[0] if self.is_kept and not self.setup.strict else None,
            plain=self.setup.strict,
            tint=self.setup.tint,
            **controls,
        )

    def draw(self, canvas: Canvas) -> None:
        draw(canvas, self.scene())

    def _believe(self) -> None:
        """Keep the onlooker up to date even while it is hidden, so that showing it never stalls the clock."""
        if self._onlooker is not None:
            self._onlooker.belief(self.series, self.log.step)
