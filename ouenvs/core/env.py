"""What the single and the vector environment share: their arguments, their spaces and their checks."""

import secrets
from collections.abc import Mapping
from dataclasses import fields
from functools import partial
from typing import Any, NoReturn

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ouenvs import checks, loading
from ouenvs.core.choices import Choices
from ouenvs.core.observer import Observer, ObserverSettings, new_observer
from ouenvs.core.registry import ENTRIES, checked_id
from ouenvs.core.settings import Array, LaneSettings, Mask, as_arguments
from ouenvs.core.task import MAX_STEPS, Task

RENDER_MODES = ["human", "rgb_array", "ansi"]
INTERRUPTED = "the last call was interrupted, and may have left the episode half stepped"
_OBSERVER_DEFAULTS = as_arguments(ObserverSettings())


class ResetNeeded(gym.error.ResetNeeded, RuntimeError):
    """A step was asked for where no episode is running."""


def task_class(name: str) -> type[Task]:
    """The task behind an id."""
    kind = loading.load(ENTRIES[name].task)
    if not (isinstance(kind, type) and issubclass(kind, Task) and hasattr(kind, "family")):
        raise ValueError(f"the task of {name} must be a subclass of ouenvs.Task with a family, not {kind!r}")
    return kind


def default_arguments(env_id: str) -> dict[str, Any]:
    """Every argument that an id takes.

    Args:
        env_id: As `checked_id` takes it.

    Returns:
        Each one's default, by name.
    """
    name = checked_id(env_id)
    declared = fields(task_class(name).Settings)
    own = {each.name: each.default_factory() if callable(each.default_factory) else each.default for each in declared}
    if taken := own.keys() & {*_OBSERVER_DEFAULTS, "name", "render_mode", "num_envs", "max_episode_steps"}:
        raise ValueError(f"every env takes {taken.pop()!r}, so the settings of {name} need another name for theirs")
    checks.known(f"argument of {name}:", ENTRIES[name].arguments, own | _OBSERVER_DEFAULTS)
    return own | _OBSERVER_DEFAULTS | {"observer": None} | dict(ENTRIES[name].arguments)


def checked_limit(max_episode_steps: int | None) -> int:
    """Gymnasium's time limit as a task takes it: 0 where there is none."""
    if max_episode_steps in (None, -1):
        return 0
    return checks.integer("max_episode_steps", max_episode_steps, 1, MAX_STEPS)


def checked_arguments(env_id: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Check the names of arguments that a user typed, before `gym.make` can take one for its own.

    Args:
        env_id: As `checked_id` takes it.
        arguments: The id's arguments, and perhaps `max_episode_steps`.

    Returns:
        A copy of them.
    """
    checks.known("argument", arguments, [*default_arguments(env_id), "max_episode_steps"])
    checked_limit(arguments.get("max_episode_steps"))
    return dict(arguments)


def unit_box(low: NDArray[np.float32]) -> gym.Space[Any]:
    """From `low` to 1."""
    return gym.spaces.Box(low, np.ones_like(low), dtype=np.float32)


class BaseEnv:
    """A task, and its observer if it has one.

    Attributes:
        name: The id.
        task: The batch of episodes.
        observer: The observer that the arguments asked for, or None.
        choices: With discrete actions, what turns them into continuous ones and back; or else None.
        guests: The observers of wrappers above, while a call from them is under way.
        renderer: What renders it, or None if it has no render mode.
    """

    metadata: dict[str, Any]
    _np_random: np.random.Generator | None
    _np_random_seed: int | None

    def _build(self, name: str, lanes: int, limit: int, render_mode: str | None, given: Mapping[str, Any]) -> None:
        self.name = checked_id(name)
        self.render_mode = None if render_mode is None else checks.choice("render_mode", render_mode, RENDER_MODES)
        defaults = default_arguments(self.name)
        checks.known("argument", given, defaults)
        own = defaults | dict(given)
        watching = {key: own.pop(key) for key in _OBSERVER_DEFAULTS}
        kind = task_class(self.name)
        self.task = task = kind(kind.Settings(**own), lanes, limit)
        if not hasattr(BaseEnv, kind.family.truth):  # a property, since `__getattr__` would slow every step
            setattr(BaseEnv, kind.family.truth, property(partial(_named_truth, kind.family.truth)))
        self.observer: Observer | None = None
        low = task.low
        if watching["observer"] is not None:
            self.observer = new_observer(task, ObserverSettings(**watching), offset=len(low))
            low = np.concatenate([low, self.observer.low])
        elif idle := [key for key, value in watching.items() if value not in (None, defaults[key])]:
            raise ValueError(f"{idle[0]} has no effect without an observer: add observer='normative'")
        self._observation_box = unit_box(low)
        choices = task.choices()
        self.choices = Choices(choices) if choices else None
        self._action_box = self.choices.space if self.choices else unit_box(np.full(task.action_size, -1, np.float32))
        self._read_actions = self.choices.read if self.choices else checked_actions
        self._obs_size, self._runner = len(low), task.numpy_rules or task.program
        self._number_count, self._flag_count = task.shared.numbers.rows, task.shared.flags.rows
        self._obstacle = "no episode has begun"  # why a step would be refused, or nothing
        self._seeded_with: np.random.Generator | None = None
        self._changes_wait = False
        self.guests: list[Any] = []
        self.renderer: Any = None
        if self.render_mode is not None:
            from ouenvs.core.renderer import Renderer

            self.renderer = Renderer(self.name, task, limit, self.render_mode)
            self.metadata = self.metadata | {"render_fps": self.renderer.rate}

    @property
    def truth(self) -> Array:
        """The hidden structure. In a vector env it has a first axis for the envs."""
        return self.task.truth()

    @property
    def truth_parts(self) -> dict[str, Array]:
        """All that is hidden, by name, where that is more than `truth`."""
        return self.task.truth_parts()

    @property
    def settings(self) -> Any:
        """The task's checked arguments. A number that differs among the envs of a batch is an array there."""
        return self.task.settings

    @property
    def arguments(self) -> dict[str, Any]:
        """Every argument in force, as JSON values that `gym.make` takes; but a list, where envs differ in a number."""
        watching = {"observer": None} if self.observer is None else as_arguments(self.observer.settings)
        return as_arguments(self.settings) | watching

    @property
    def adjustable(self) -> list[str]:
        """The arguments that reset options and `set_attr` can change."""
        return [name for each in self._lane_settings() for name in each.adjustable]

    @property
    def observation_parts(self) -> dict[str, slice]:
        """The slice of an observation that each named part takes. An observer's is `belief`."""
        belief = {} if self.observer is None else {"belief": slice(self.observer.offset, self._obs_size)}
        return self.task.observation_parts | belief

    @property
    def action_parts(self) -> dict[str, slice]:
        """The slice of an action that each named part takes."""
        return self.task.action_parts

    @property
    def ceiling(self) -> float:
        """The most that an episode can pay, with its observer's gain; infinity if that is unknown."""
        return self.task.ceiling() + (0 if self.observer is None else self.observer.ceiling())

    @property
    def observers(self) -> list[Observer]:
        """All that are watching, the outermost first."""
        return [guest.observer for guest in self.guests] + ([] if self.observer is None else [self.observer])

    def new_observer(self, lanes: int = 1, **settings: Any) -> Observer:
        """Make an observer of this task that is fed by hand, with `update`. It follows changes of the env's arguments.

        Args:
            lanes: How many episodes it follows side by side.
            **settings: `observer`, `gain`, `info_weight`, `stop_at`, `parameters` and `assumed`, as for an id.

        Returns:
            The observer.
        """
        checks.known("argument", settings, _OBSERVER_DEFAULTS)
        return new_observer(self.task, ObserverSettings(**settings), checks.integer("lanes", lanes, 1))

    def set_attr(self, name: str, values: Any) -> None:
        """Change an adjustable argument, from each env's next episode on.

        Args:
            name: One of `adjustable`.
            values: A number for all envs, or one for each.
        """
        self._prepare({self._checked_name("argument", name, self.adjustable): values}, None)

    def refuse_step(self, reason: str) -> NoReturn:
        """Say that `reset` must come first.

        Args:
            reason: Why.
        """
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

    def _lane_settings(self) -> list[LaneSettings[Any]]:
        return [each.lane_settings for each in (self.task, self.observer) if each is not None]

    def _checked_name(self, kind: str, name: str, options: list[str]) -> str:
        if name not in options and name in self.arguments:
            raise ValueError(f"{name} is fixed once this env is made; only {', '.join(self.adjustable)} can change")
        return checks.choice(kind, name, options)

    def _prepare(self, options: Mapping[str, Any], chosen: Mask | None) -> None:
        """Check all of a reset's options, and only then take them."""
        known = [*self.task.reset_options, *self.adjustable]
        for name in options.keys() - {"reset_mask", "minari_autoseed"}:
            self._checked_name("reset option", name, known)
        asked = [each.checked(options, chosen) for each in self._lane_settings()]
        for observer in self.observers:
            observer._check(observer._for_own_lanes(asked[0]))
        self.task._prepare(options, chosen, asked[0], any(each._trusts_prior for each in self.observers))
        for settings, values in zip(self._lane_settings(), asked, strict=True):
            settings.ask(values)
            self._changes_wait |= settings.waiting is not None

    def _adjust(self, beginning: Mask) -> None:
        self.task._adjust(beginning)
        if self.observer is not None:
            self.observer._follow(self.observer.lane_settings.begin(beginning))
        self._changes_wait = any(each.waiting is not None for each in self._lane_settings())

    def _frames(self) -> tuple[Any, ...] | None:
        if self.renderer is None:
            gym.logger.warn(f"there is nothing to render: make {self.name} with a render_mode, one of {RENDER_MODES}")
            return None
        if self.renderer.is_blank:
            self.refuse_step("no episode has begun")
        return self.renderer.render()

    def _close_renderer(self) -> None:
        if self.renderer is not None:
            self.renderer.close()

    def _own_observer(self) -> Observer:
        if self.observer is None:
            raise AttributeError(f"this {self.name} has no posterior: make it with observer='normative'")
        return self.observer


def _named_truth(name: str, env: BaseEnv) -> Array:
    if name != env.task.family.truth:
        raise AttributeError(f"{env.name} has no {name}: its truth is `{env.task.family.truth}`")
    return env.truth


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
