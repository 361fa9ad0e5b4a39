"""Scripted policies that intervene on an OU network to learn it."""

from typing import Any

import numpy as np

from ouagents.environments import AnyEnv
from ouagents.ou.expected_gain import ExpectedGain, move_actions
from ouagents.ou.sliders import lanes_last, watch_sliders
from ouagents.policies.policy import Array, Memory
from ouagents.policies.scripted import Scripted, fewest_lanes, needed_lanes, spread


class Explorer(Scripted):
    """Chooses holds. Where the task asks for answers, it gives each link its own observer's most probable strength."""

    believes = False  # whether it needs an observer to choose its holds

    def __init__(self, env: AnyEnv, seed: int | None = 0) -> None:
        super().__init__(env, seed)
        self.n, self.moves = self.settings.n, move_actions(self)
        self.answers = self.env.action_parts.get("answers")

    def remember(self, lanes: int) -> dict[str, Any]:
        return {"observer": self.own_observer(lanes)} if self.believes or self.answers else {}

    def hold(self, values: Array, memory: Memory) -> Array:
        """(lanes, action) actions, from (n, lanes) values as shares of the bound."""
        raise NotImplementedError

    def act(self, obs: Array, memory: Memory) -> Array:
        if self.believes or self.answers:
            belief = watch_sliders(self, memory.observer, obs, memory.start)
        actions = self.hold(np.ascontiguousarray(obs[:, self.parts["values"]].T), memory)
        if self.answers:
            likeliest = belief.reshape(len(obs), -1, len(self.settings.strengths)).argmax(-1)
            actions[:, self.answers] = self.settings.answer_positions[likeliest]
        return actions


class Passive(Explorer):
    """Only watches."""

    def hold(self, values: Array, memory: Memory) -> Array:
        return np.zeros((values.shape[1], self.action_size), np.float32)


class RandomHolds(Explorer):
    """Uniformly random in all but its answers."""

    def hold(self, values: Array, memory: Memory) -> Array:
        answered = self.answers.stop - self.answers.start if self.answers else 0
        drawn = 2 * self.rng.random((values.shape[1], self.action_size - answered), np.float32) - 1
        return np.insert(drawn, [self.answers.start] * answered, 0, 1) if answered else drawn


class HoldAndSwing(Explorer):
    """As people do: each variable in turn is held at the top and then at the bottom, for 3.6 seconds in all."""

    def hold(self, values: Array, memory: Memory) -> Array:
        return self.moves[memory.step // 18 % (2 * self.n)]


class RoundRobin(Explorer):
    """Each step throws the next variable to a random bound."""

    def hold(self, values: Array, memory: Memory) -> Array:
        return self.moves[2 * (memory.step % self.n) + self.rng.integers(2, size=values.shape[1])]


class Greedy(Explorer):
    """The move with the largest expected gain in this step and the next, which is the first that a hold informs."""

    believes = True

    def __init__(self, env: AnyEnv, seed: int | None = 0) -> None:
        super().__init__(env, seed)
        self.gain = ExpectedGain(self.own_observer(fewest_lanes(env)).hypotheses)

    def hold(self, values: Array, memory: Memory) -> Array:
        lanes = needed_lanes(memory.needed)
        shares = np.ascontiguousarray(values[:, lanes])
        outlook = self.gain.outlook(lanes_last(memory.observer, lanes), shares, self.settings, lanes)
        return self.moves[spread(outlook.scores.argmax(0), lanes, values.shape[1])]
