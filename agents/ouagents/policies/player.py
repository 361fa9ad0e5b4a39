"""Asking a policy only about the lanes whose episodes are still running."""

import copy
from collections.abc import Mapping
from dataclasses import is_dataclass
from numbers import Number
from types import SimpleNamespace
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv
from gymnasium.vector.utils import create_empty_array

from ouagents.policies.policy import Array, Batch, BatchPolicy, Memory, Policy, each_array

_SHARED = (type(None), Number, str, bytes, np.generic, np.random.Generator, np.random.RandomState)


class _IndivisibleError(Exception):
    """A state holds something whose lanes cannot be told apart."""


class Player:
    """A policy through one episode in each lane. Lanes that finish are dropped from its observations and its state.

    A state may be arrays or tensors, in tuples, lists, dicts, namespaces and dataclasses. A policy whose state holds
    any other object keeps the whole batch.
    """

    def __init__(self, policy: Policy, env: VectorEnv, deterministic: bool) -> None:
        self.policy, self.deterministic, self.size = policy, deterministic, env.num_envs
        self.lanes, self.is_divisible = np.arange(self.size), True
        self.state: Any = None
        self.actions: Batch = create_empty_array(env.single_action_space, self.size)
        self._axes: dict[tuple[Any, ...], int | None] = {}  # by place in the state

    def act(self, obs: Batch, start: Array, running: Array) -> Batch:
        """Actions for all lanes. One that was dropped repeats its last."""
        if self.is_divisible and np.count_nonzero(running) < len(self.lanes):
            kept = np.flatnonzero(running[self.lanes])
            try:
                self.state, self.lanes = self._cut(self.state, kept, ()), self.lanes[kept]
            except _IndivisibleError:
                self.is_divisible = False
        if len(self.lanes) < self.size:
            obs, start, running = each_array(lambda array: array[self.lanes], (obs, start, running))
        hint = {"needed": running} if isinstance(self.policy, BatchPolicy) else {}
        actions, self.state = self.policy.predict(obs, self.state, start, self.deterministic, **hint)
        self.actions = each_array(self._merged, self.actions, actions)
        return self.actions

    def _merged(self, last: Array, given: Any) -> Array:
        new = np.asarray(given)
        if new.dtype.kind == "f" and last.dtype.kind != "f" and (new % 1).any():
            raise ValueError("this env's actions are whole numbers, but the policy gave fractions")
        if new.shape == last.shape:
            return new.astype(last.dtype, copy=False)
        if new.shape != (shape := (len(self.lanes), *last.shape[1:])):
            raise ValueError(f"the actions must have shape {shape}, a row for each observation, not {new.shape}")
        merged = last.copy()
        merged[self.lanes] = new
        return merged

    def _cut(self, part: Any, kept: Array, place: tuple[Any, ...]) -> Any:
        """A part of the state, for the `kept` ones of its lanes."""
        if isinstance(part, _SHARED):
            return part
        if isinstance(part, Memory) and part.whole_batch:
            raise _IndivisibleError
        if hasattr(part, "shape") and hasattr(part, "__getitem__"):
            axis = self._axes.setdefault(place, self._lane_axis(part.shape, place))
            return part if axis is None else part[(*[slice(None)] * axis, kept)]
        if isinstance(part, list):
            holds_batches = all(len(self.lanes) in getattr(each, "shape", ()) for each in part)
            if self._axes.setdefault(place, 0 if len(part) == len(self.lanes) and not holds_batches else None) == 0:
                return [part[lane] for lane in kept]
        if isinstance(part, list | tuple):
            items = [self._cut(each, kept, (*place, i)) for i, each in enumerate(part)]
            return getattr(part, "_make", type(part))(items)
        if isinstance(part, Mapping):
            return {key: self._cut(each, kept, (*place, key)) for key, each in part.items()}
        if isinstance(part, SimpleNamespace) or (is_dataclass(part) and hasattr(part, "__dict__")):
            smaller = copy.copy(part)
            vars(smaller).update(self._cut(vars(part), kept, place))
            return smaller
        raise _IndivisibleError

    def _lane_axis(self, shape: tuple[int, ...], place: tuple[Any, ...]) -> int | None:
        """The first axis that is as long as the batch. A recurrent model's pair is (layers, lanes, units)."""
        axes = [axis for axis, length in enumerate(shape) if length == len(self.lanes)]
        is_recurrent = len(shape) == 3 and place[-1:] in ((0,), (1,)) and 1 in axes
        return 1 if is_recurrent else next(iter(axes), None)
