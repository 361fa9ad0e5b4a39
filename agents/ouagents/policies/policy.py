"""What a policy is."""

import copy
from collections.abc import Callable
from os import PathLike
from types import SimpleNamespace
from typing import Any, ClassVar, Protocol

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array
from numpy.typing import ArrayLike, NDArray

from ouagents.environments import AnyEnv, native, single_spaces

Array = NDArray[Any]
Batch = Any  # an array with the lanes first; or, for a Dict or Tuple space, a dict or tuple of such
_NESTED = (dict, tuple)


class Memory(SimpleNamespace):
    """The state of a `BatchPolicy`."""


class Policy(Protocol):
    """Stable-Baselines3's interface, so that any of its models is a policy."""

    def predict(
        self, observation: Batch, state: Any = None, episode_start: Array | None = None, deterministic: bool = False
    ) -> tuple[Batch, Any]:
        """Choose actions.

        Args:
            observation: (lanes, size) observations.
            state: What the last call returned, or None at first.
            episode_start: (lanes,) where an episode begins.
            deterministic: Whether to take the likeliest action.

        Returns:
            (lanes, action) actions, and the state to pass back with the next observations.
        """


class Predicts(Protocol):
    """An object whose `predict` takes some of the parameters of `Policy.predict`."""

    @property
    def predict(self) -> Callable[..., tuple[Batch, Any]]: ...


PolicyLike = str | PathLike[str] | Predicts | Callable[..., Any]


class BatchPolicy:
    """A base for policies that remember. What they remember travels in `state`.

    A subclass writes `act`, and `remember` if it needs more than the lanes' step counts. In an evaluation, lanes that
    have finished are dropped from the observations and from the arrays in the memory.

    Attributes:
        whole_batch: Set it to keep every lane to the end. `memory.needed` then says which actions matter.
        env: The env, without its wrappers.
        rng: For random choices.
        action_size: The length of an action.

    Args:
        env: The single or vector env that it is to play.
        seed: For `rng`.
    """

    whole_batch: ClassVar[bool] = False

    def __init__(self, env: AnyEnv, seed: int | None = 0) -> None:
        self.env: Any = env.unwrapped
        self.rng = np.random.default_rng(seed)
        self.observation_space, self.action_space = single_spaces(env)
        self.action_size = int(np.prod(self.action_space.shape or ()))
        self._shape = first_array(create_empty_array(self.observation_space, 1)).shape[1:]
        self._obs_type, self._action_type = (
            space.dtype if isinstance(space, gym.spaces.Box) else None for space in single_spaces(env)
        )

    @property
    def settings(self) -> Any:
        """The task's arguments as they are now. A number that differs by lane is an array over the env's lanes."""
        return self.env.settings

    def remember(self, lanes: int) -> dict[str, Any]:
        """Make a fresh memory.

        Args:
            lanes: The size of the batch.

        Returns:
            What to keep, by name. Arrays have a row for each lane.
        """
        return {}

    def act(self, obs: Batch, memory: Memory) -> Batch:
        """Choose actions.

        Args:
            obs: (lanes, size) observations.
            memory: What `remember` gave, `deterministic`, and for each lane: `start`, whether its episode begins here;
                `step`, its steps so far; `lanes`, its number in the env; `needed`, whether its action will be used.

        Returns:
            (lanes, action) actions.
        """
        raise NotImplementedError

    def predict(
        self,
        observation: Batch,
        state: Memory | None = None,
        episode_start: ArrayLike | None = None,
        deterministic: bool = False,
        needed: Array | None = None,
    ) -> tuple[Batch, Memory]:
        """Choose actions, as in Stable-Baselines3.

        Args:
            observation: One observation, or (lanes, size) of them.
            state: What the last call returned. Without it, every episode starts here.
            episode_start: (lanes,) where an episode begins.
            deterministic: Whether a learned policy takes its likeliest action.
            needed: (lanes,) whose actions will be used; by default, all.

        Returns:
            An action for each observation, and the state to pass back with the next ones.
        """
        obs = _as_arrays(observation, self.observation_space, self._obs_type)
        shape = first_array(obs).shape
        if is_single := shape == self._shape:
            obs = each_array(lambda array: array[None], obs)
        elif shape[1:] != self._shape:
            raise ValueError(f"this policy takes observations of shape {self._shape}, not {shape}")
        lanes = 1 if is_single else shape[0]
        if state is None:
            own = {"step": np.zeros(lanes, np.int64), "lanes": np.arange(lanes), "whole_batch": self.whole_batch}
            state, episode_start = Memory(**own | self.remember(lanes)), True
        elif len(state.step) != lanes:
            raise ValueError(f"this state belongs to a batch of {len(state.step)}, not of {lanes}")
        state.start, state.step = np.zeros(lanes, bool), state.step + 1
        if episode_start is not None:
            state.start[:] = episode_start
            state.step[state.start] = 0
        state.needed, state.deterministic = state.step >= 0 if needed is None else needed, deterministic
        actions = _as_arrays(self.act(obs, state), self.action_space, self._action_type)
        return (each_array(lambda array: array[0], actions) if is_single else actions), state


class Random(BatchPolicy):
    """Uniformly random actions."""

    whole_batch = True

    def remember(self, lanes: int) -> dict[str, Any]:
        if native(self.env) and self.action_space == single_spaces(self.env)[1]:
            return {"spaces": None}
        spaces = [copy.deepcopy(self.action_space) for _ in range(lanes)]  # so that a lane's draws are its own
        for space in spaces:
            space.seed(int(self.rng.integers(2**31)))
        return {"spaces": spaces}

    def act(self, obs: Batch, memory: Memory) -> Batch:
        if memory.spaces is not None:
            drawn = [space.sample() for space in memory.spaces]
            actions: Batch = create_empty_array(self.action_space, len(drawn))
            return concatenate(self.action_space, drawn, actions)
        return uniform_actions(self.rng, self.action_space, len(memory.step))


def uniform_actions(rng: np.random.Generator, space: Any, lanes: int) -> Array:
    """A draw for each lane from a native env's action space."""
    if isinstance(space, gym.spaces.Box):
        return 2 * rng.random((lanes, *space.shape), np.float32) - 1
    return rng.integers(choice_counts(space), size=(lanes, *space.shape))


def choice_counts(space: gym.Space[Any]) -> list[int]:
    """How many options each entry of a discrete action has. Any other space has no such entries."""
    if isinstance(space, gym.spaces.MultiDiscrete) and space.nvec.ndim == 1:
        return space.nvec.tolist()
    return [int(space.n)] if isinstance(space, gym.spaces.Discrete) else []


def each_array(function: Callable[..., Any], batch: Batch, *others: Batch) -> Batch:
    """`function` of each array in a batch, and of the matching ones in `others`."""
    if isinstance(batch, dict):
        return {key: each_array(function, part, *(other[key] for other in others)) for key, part in batch.items()}
    if isinstance(batch, tuple):
        return tuple(each_array(function, *parts) for parts in zip(batch, *others, strict=True))
    return function(batch, *others)


def first_array(batch: Batch) -> Array:
    """The batch itself, or its first part."""
    while isinstance(batch, _NESTED):
        batch = next(iter(batch.values() if isinstance(batch, dict) else batch))
    return batch


def _as_arrays(batch: Batch, space: gym.Space[Any], dtype: Any) -> Batch:
    return each_array(np.asarray, batch) if dtype is None and space.shape is None else np.asarray(batch, dtype)
