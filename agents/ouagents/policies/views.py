"""How a neural network sees a task, and how its output becomes an action.

A view uses observations alone. A family's views keep an observer of their own, and spare the network the task's
symmetries by putting each situation in a standard form.
"""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete, MultiDiscrete

from ouagents.environments import AnyEnv, single_spaces
from ouagents.policies.policy import Array, choice_counts
from ouagents.policies.scripted import ALL, Lanes, Reader, fewest_lanes


class View:
    """The plain view: observations flattened, or one-hot if discrete; and actions scaled from ±1 to their bounds.

    Attributes:
        action_parts: The parts of an action that it can set, if not all.
        action_space: What the network gives.
        lanes: Those that it last gave features for.
        expected_gain: The bits that the last actions were expected to bring, in a view that knows.
    """

    action_parts: tuple[str, ...] | None = None
    expected_gain: Array | float = 0.0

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

    @classmethod
    def sizes(cls, env: AnyEnv) -> tuple[int, gym.Space[Any]]:
        """How many numbers a network sees through it, and what the network gives."""
        view = cls(env, lanes := fewest_lanes(env))
        blank = np.zeros((lanes, *view.seen.shape), view.seen.dtype)
        return view.see(blank, np.ones(lanes, bool)).shape[1], view.action_space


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
