"""What the single and the vector environment share: their arguments, their spaces and their checks."""

import importlib
import secrets
from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any, NoReturn

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ouenvs import checks
from ouenvs.core.observer import Observer, ObserverSettings
from ouenvs.core.registry import ENTRIES, checked_id
from ouenvs.core.task import MAX_STEPS, Task

RENDER_MODES = ["human", "rgb_array", "ansi"]
INTERRUPTED = "the last call was interrupted, and may have left the episode half stepped"
_OBSERVER_DEFAULTS = asdict(ObserverSettings())


class ResetNeeded(gym.error.ResetNeeded, RuntimeError):
    """A step was asked for where no episode is running."""


def task_class(name: str) -> Any:
    """The task behind an id."""
    module, _, task = ENTRIES[name].task.partition(":")
    return getattr(importlib.import_module(f"ouenvs.{module}"), task)


def default_arguments(name: str) -> dict[str, Any]:
    """Every argument of an id, with its default."""
    own = {field.name: field.default for field in fields(task_class(name).Settings)}
    return own | _OBSERVER_DEFAULTS | {"observer": None} | dict(ENTRIES[name].arguments)


def checked_limit(max_episode_steps: Any) -> int:
    """Gymnasium's time limit as a task takes it: 0 where there is none."""
    if max_episode_steps in (None, -1):
        return 0
    return checks.integer("max_episode_steps", max_episode_steps, 1, MAX_STEPS)


def checked_arguments(env_id: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Arguments that a user typed, with their names checked before `gym.make` can take one for its own."""
    checks.known("argument", arguments, [*default_arguments(checked_id(env_id)), "max_episode_steps"])
    checked_limit(arguments.get("max_episode_steps"))
    return dict(arguments)


def unit_box(low: NDArray[np.float32]) -> Any:
    """From `low` to 1."""
    return gym.spaces.Box(low, np.ones_like(low), dtype=np.float32)


class Face:
    """A task, and its observer if it has one.

    Attributes:
        name: The id.
        task: The batch of episodes.
        observer: The observer that the arguments asked for, or None.
        guests: The observers of wrappers above, while a call from them is under way.
        screen: What renders it, or None if it has no render mode.
    """

    metadata: dict[str, Any]
    _obstacle = "no episode has begun"  # why a step would be refused, or nothing
    _np_random: np.random.Generator | None
    _np_random_seed: int | None
    _seeded_with: np.random.Generator | None = None

    def _build(self, name: str, lanes: int, limit: int, render_mode: str | None, given: Mapping[str, Any]) -> None:
        self.name = checked_id(name)
        self.render_mode = None if render_mode is None else checks.choice("render_mode", render_mode, RENDER_MODES)
        defaults = default_arguments(self.name)
        checks.known("argument", given, defaults)
        own = defaults | dict(given)
        watching = {key: own.pop(key) for key in _OBSERVER_DEFAULTS}
        kind = task_class(self.name)
        self.task: Task = kind(kind.Settings(**own), lanes, limit)
        self.observer: Observer | None = None
        low = self.task.low
        if watching["observer"] is not None:
            self.observer = self.task.new_observer(ObserverSettings(**watching), self.task.evidence, len(low))
            low = np.concatenate([low, self.observer.low])
        elif idle := [key for key, value in watching.items() if value not in (None, defaults[key])]:
            raise ValueError(f"{idle[0]} has no effect without an observer: add observer='normative'")
        self._observation_box = unit_box(low)
        self._action_box = unit_box(np.full(self.task.action_size, -1, np.float32))
        self._obs_size = len(low)
        self._number_count, self._flag_count = self.task.evidence.numbers.rows, self.task.evidence.flags.rows
        self.guests: list[Any] = []
        self.screen: Any = None
        if self.render_mode is not None:
            from ouenvs.core.renderer import Screen

            self.screen = Screen(self.name, self.task, limit, self.render_mode)
            self.metadata = self.metadata | {"render_fps": self.screen.rate}

    @property
    def settings(self) -> Any:
        """The task's checked arguments."""
        return self.task.settings

    @property
    def arguments(self) -> dict[str, Any]:
        """Every argument as it is in force, as JSON values that `gym.make` takes."""
        watching = {"observer": None} if self.observer is None else asdict(self.observer.settings)
        return {k: list(v) if isinstance(v, tuple) else v for k, v in (vars(self.settings) | watching).items()}

    def new_observer(self, lanes: int = 1, **settings: Any) -> Observer:
        """An observer of this kind of task that is fed by hand, with `update`. It takes the observer's arguments."""
        checks.known("argument", settings, _OBSERVER_DEFAULTS)
        evidence = self.task.evidence.blank(checks.integer("lanes", lanes, 1))
        return self.task.new_observer(ObserverSettings(**settings), evidence)

    @property
    def observers(self) -> list[Observer]:
        """All that are watching, the outermost first."""
        return [guest.observer for guest in self.guests] + [self.observer] * (self.observer is not None)

    def refuse_step(self, reason: str) -> NoReturn:
        """Say that `reset` must come first."""
        raise ResetNeeded(f"{reason}: call reset() first")

    def _next_seed(self, given: int | None) -> int | None:
        """The seed that a reset starts from, or None to go on to the next episode of the last one."""
        if given is None and self._np_random is None:
            given = secrets.randbits(62)
        if given is not None:
            self._np_random, self._np_random_seed = gym.utils.seeding.np_random(given)
        assert self._np_random is not None
        if self._np_random_seed == -1:  # Gymnasium's mark of a generator that the user put in
            return int(self._np_random.integers(2**62))
        is_new, self._seeded_with = self._np_random is not self._seeded_with, self._np_random
        return self._np_random_seed if is_new else None

    def _frames(self) -> tuple[Any, ...] | None:
        if self.screen is None:
            gym.logger.warn(f"there is nothing to render: make {self.name} with a render_mode, one of {RENDER_MODES}")
            return None
        if self.screen.is_blank:
            self.refuse_step("no episode has begun")
        return self.screen.render()

    def _close_screen(self) -> None:
        if self.screen is not None:
            self.screen.close()

    def _prepare(self, options: Mapping[str, Any], chosen: NDArray[np.bool_] | None) -> None:
        self.task.prepare(options, chosen, bool(self.observers))

    def _truth(self, name: str) -> NDArray[np.float64]:
        if (name == "network") != self.name.startswith("OU"):
            raise AttributeError(
                f"{self.name} has no {name}: the truth of an OU task is `network`, of a stream `world`"
            )
        return self.task.truth()

    def _own_observer(self) -> Observer:
        if self.observer is None:
            raise AttributeError(f"this {self.name} has no posterior: make it with observer='normative'")
        return self.observer


def checked_actions(actions: Any, shape: tuple[int, ...]) -> NDArray[np.float32]:
    """Actions as the kernels take them. The kernels look for NaN themselves."""
    try:
        array = np.asarray(actions, np.float32, "C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"an action must be an array of numbers with shape {shape}: {error}") from None
    if array.shape != shape:
        raise ValueError(f"the action must have shape {shape}, but has shape {array.shape}")
    return array


def nan_error(actions: NDArray[np.float32]) -> ValueError:
    """The error for actions that a kernel refused."""
    return ValueError(
        f"the action holds NaN at index {np.argwhere(np.isnan(actions))[0].tolist()}; nothing was stepped"
    )
