"""What the built-in policies and views share: a task's named parts, its arguments, and an observer of their own."""

import math
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np

import ouenvs
from ouagents.environments import AnyEnv, native, outer_observer
from ouagents.policies.policy import Array, BatchPolicy

Lanes = Array | slice
ALL = slice(None)
_MOST_LANES, _MOST_WEIGHTS, _MOST_SINGLE_ENVS = 4096, 2**23, 128  # in one batch


class Reader:
    """Reads a native env, which may be under wrappers.

    Attributes:
        env: The env, without its wrappers.
        parts: The slice of an observation that each of the task's parts takes.
        outer: The observer whose gain is paid, if any.
    """

    def __init__(self, env: AnyEnv) -> None:
        base: Any = env.unwrapped
        self.env = base
        self.parts, self.outer = base.task.observation_parts, outer_observer(env)

    @property
    def settings(self) -> Any:
        """The task's arguments as they are now. A number that differs by lane is a (lanes,) array there."""
        return self.env.settings

    def own_observer(self, lanes: int, **changes: Any) -> Any:
        """A built-in observer to feed with what is seen: of the env's kind, but without what that one `assumed`."""
        like: dict[str, Any] = {"observer": next(iter(self.env.task.family.observers))}
        if self.outer is not None and self.outer.settings.observer in self.env.task.family.observers:
            theirs = self.outer.settings
            like = {"observer": theirs.observer, "parameters": "known" if theirs.assumed else theirs.parameters}
        return self.env.new_observer(lanes, **like | changes)

    def actions(self, **parts: Any) -> Array:
        """(rows, action) actions from (rows, size) parts. Any other part is 0."""
        actions = np.zeros((len(next(iter(parts.values()))), self.env.task.action_size), np.float32)
        for name, values in parts.items():
            actions[:, self.env.action_parts[name]] = values
        return actions

    def playable(self, actions: Array) -> Array:
        """Continuous actions as the env takes them: where its own are discrete, the nearest of those."""
        return actions if self.env.choices is None else self.env.choices.nearest(actions)

    def column(self, obs: Array, part: str) -> Array:
        """(lanes,) a part of length 1."""
        return obs[:, self.parts[part].start]

    def other_parts(self, obs: Array, known: Collection[str]) -> list[Array]:
        """The parts that are not `known`, such as those that a subclass of the task has added."""
        return [obs[:, place] for name, place in self.parts.items() if name not in known]


class Scripted(Reader, BatchPolicy):
    """A built-in policy. It keeps the whole batch, so that its observer and its draws stay with their lanes."""

    whole_batch = True

    def __init__(self, env: AnyEnv, seed: int | None = 0) -> None:
        Reader.__init__(self, env)
        BatchPolicy.__init__(self, env, seed)


def fewest_lanes(env: AnyEnv) -> int:
    """The smallest batch that an observer of this env can follow: one, unless its lanes differ in their arguments."""
    base = env.unwrapped
    differ = isinstance(base, ouenvs.TaskVectorEnv) and any(map(_is_array, vars(base.settings).values()))
    return base.num_envs if differ else 1  # type: ignore[union-attr]


def largest_batch(env: AnyEnv) -> int:
    """How many episodes of an env to play at once, so that their observers and a policy's stay small."""
    if (base := native(env)) is None:
        return _MOST_SINGLE_ENVS
    observers = [each for each in (outer_observer(env), base.observer) if each is not None]
    named = base.task.family.observers
    if named and not any(each.settings.observer in named and not each.settings.assumed for each in observers):
        with suppress(ValueError):  # a policy may keep one of its own, unless it would be too large
            observers.append(Reader(env).own_observer(1))
    weights = [math.prod(np.shape(each.prior())[-2:]) for each in observers]
    largest = max([*weights, 3 * base.task.truth()[0].size])
    return int(np.clip(_MOST_WEIGHTS // largest, 1 if base.observer else 16, _MOST_LANES))


def of_lanes(argument: Any, lanes: Lanes = ALL, axes: int = 0) -> Any:
    """An argument for some lanes, with so many `axes` after theirs. One that is alike in all stays a plain number."""
    return argument[lanes].reshape(-1, *[1] * axes) if _is_array(argument) else argument


def needed_lanes(needed: Array) -> Lanes:
    """An index of the lanes whose actions matter."""
    return ALL if np.count_nonzero(needed) == len(needed) else np.flatnonzero(needed)


def spread(rows: Array, lanes: Lanes, count: int) -> Array:
    """Rows for some lanes, as rows for all. The others are 0."""
    if lanes is ALL:
        return rows
    whole = np.zeros((count, *rows.shape[1:]), rows.dtype)
    whole[lanes] = rows
    return whole


def _is_array(argument: Any) -> bool:
    return isinstance(argument, np.ndarray)
