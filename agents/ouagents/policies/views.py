"""How a neural network sees a task, and how its output becomes an action.

A view uses observations alone. A family's views keep an observer of their own, and spare the network the task's
symmetries by putting each situation in a standard form.
"""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete, MultiDiscrete

from ouagents.environments import AnyEnv, single_spaces
from ouagents.policies.graph import GraphLayout, move_states
from ouagents.policies.policy import Array, choice_counts
from ouagents.policies.scripted import ALL, Lanes, Reader, fewest_lanes, largest_batch

Layers = Sequence[tuple[Array, Array]]
_SMALL_BATCH = 16


class View:
    """The plain view: observations flattened, or one-hot if discrete; and actions scaled from ±1 to their bounds.

    Attributes:
        action_parts: The parts of an action that it can set, if not all.
        action_space: What the network gives.
        lanes: Those that it last gave features for.
        expected_gain: The bits that the last actions were expected to bring, in a view that knows.
        expected_reward: Likewise what they were expected to pay, but for a constant; or None.
    """

    action_parts: tuple[str, ...] | None = None
    expected_gain: Array | float = 0.0
    expected_reward: Array | None = None

    def __init__(self, env: AnyEnv, lanes: int) -> None:
        self.seen, self.done = seen, done = single_spaces(env)
        if not isinstance(seen, Box | Discrete):
            raise ValueError(
                f"a network needs Box or Discrete observations, not {type(seen).__name__}: "
                "add the wrapper gymnasium.wrappers.vector:FlattenObservation"
            )
        if not (
            (counts := choice_counts(done)) or (isinstance(done, Box) and done.is_bounded() and done.dtype.kind == "f")
        ):
            raise ValueError(
                f"a network needs Discrete or MultiDiscrete actions, or a bounded Box of floats, not {done}: "
                "add a wrapper that changes them, or train a model of your own on make_sb3_env"
            )
        self.lanes: Lanes = ALL
        self.action_space: gym.Space[Any]
        if counts:
            self.action_space = MultiDiscrete(counts) if done.shape else Discrete(done.n)
        else:
            self.action_space = Box(-1, 1, (done.low.size,), np.float32)
        self._is_scaled = done != self.action_space

    def see(self, obs: Array, began: Array, stepped: Array | None = None, lanes: Lanes = ALL) -> Array:
        """Take in all lanes' observations, and give (lanes, features) for some.

        Lanes that neither `began` nor `stepped` are left as they were.
        """
        self.lanes = lanes
        self.watch(obs, began, stepped)
        return self.features(obs[lanes])

    def watch(self, obs: Array, began: Array, stepped: Array | None) -> None:
        """Bring what it remembers up to date."""

    def features(self, obs: Array) -> Array:
        """The network's inputs, from the observations of `self.lanes`."""
        if isinstance(self.seen, Discrete):
            return (obs[:, None] == self.seen.start + np.arange(self.seen.n)).astype(np.float32)
        return obs.reshape(len(obs), -1).astype(np.float32, copy=False)

    def act(self, output: Array) -> Array:
        """The actions for a network's output on the last features."""
        if not self._is_scaled:
            return output
        if isinstance(self.done, Discrete | MultiDiscrete):
            return output + self.done.start
        low, high = self.done.low, self.done.high
        return np.clip(low + (output.reshape(-1, *low.shape) + 1) / 2 * (high - low), low, high).astype(low.dtype)

    def run(self, layers: Layers, activation: Callable[[Array], Array], features: Array) -> Array:
        """A network's output."""
        for layer in layers[:-1]:
            features = activation(_linear(layer, features))
        return _linear(layers[-1], features)

    def misfit(self, layers: Layers, has_choices: bool, inputs: int) -> tuple[str, str] | None:
        """What a network has and what it would need, in words, if it cannot take so many features or give actions."""
        has = _shape(layers[0][0].shape[1], len(layers[-1][1]) // (2 - has_choices), has_choices)
        needs = _shape(inputs, gym.spaces.flatdim(self.action_space), bool(choice_counts(self.action_space)))
        return None if has == needs else (has, needs)

    @classmethod
    def can_set(cls, action_parts: Collection[str]) -> bool:
        """Whether it can give an action with these parts."""
        return cls.action_parts is None or set(cls.action_parts) == set(action_parts)

    @classmethod
    def tried(cls, env: AnyEnv) -> tuple[View, int]:
        """A view that has seen a blank observation, and how many numbers a network sees through it."""
        lanes = fewest_lanes(env)
        if lanes == 1 and isinstance(env, gym.vector.VectorEnv):  # a small batch would need compiled code of its own
            lanes = min(_SMALL_BATCH, largest_batch(env))
        view = cls(env, lanes)
        blank = np.zeros((lanes, *view.seen.shape), view.seen.dtype)
        return view, view.see(blank, np.ones(lanes, bool)).shape[1]


class GraphView(View):
    """A view for the graph network. A family's subclass writes `features`, which sets `layout`."""

    layout: GraphLayout

    def run(self, layers: Layers, activation: Callable[[Array], Array], features: Array) -> Array:
        *hidden, last = (partial(_linear, layer) for layer in layers)
        return last(move_states(self.layout, self.layout.split(features), hidden, np, activation)[0])[..., 0]

    def misfit(self, layers: Layers, has_choices: bool, inputs: int) -> tuple[str, str] | None:
        has = [weight.shape[::-1] for weight, _ in layers]
        needs = self.layout.layer_sizes(max(outputs for _, outputs in has))
        return None if has == needs and has_choices else (f"layers of {has}", f"layers of {needs}")


def _linear(layer: tuple[Array, Array], x: Array) -> Array:
    weight, bias = layer
    return (x.reshape(-1, x.shape[-1]) @ weight.T + bias).reshape(*x.shape[:-1], len(bias))


def _shape(inputs: int, outputs: int, is_choice: bool) -> str:
    return f"{inputs} inputs and {outputs} {'choices' if is_choice else 'continuous outputs'}"


class BeliefView(Reader, View):
    """The task's own observation and a belief, with the log of each probability's distance from 1.

    A network cannot tell .99 from .9999 without that. A family's subclass writes `watch`, which sets `belief`.
    """

    belief: Array

    def __init__(self, env: AnyEnv, lanes: int) -> None:
        Reader.__init__(self, env)
        View.__init__(self, env, lanes)
        self.observer = self.own_observer(lanes)

    def features(self, obs: Array) -> Array:
        belief = self.belief[self.lanes]
        return np.hstack([obs[:, : len(self.env.task.low)], belief, np.log(1.0001 - belief) / 5])
