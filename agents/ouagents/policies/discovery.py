"""Scripted policies that intervene on an OU network to learn it."""

from typing import Any

import numpy as np

from ouagents.policies.foresight import Foresight, move_actions, watch_sliders
from ouagents.policies.policy import Array, BatchPolicy, Memory, own_observer


class Explorer(BatchPolicy):
    """Chooses holds. Where the task asks for answers, it gives each link its own observer's most probable strength."""

    believes = False  # whether it needs an observer to choose its holds

    def __init__(self, env: Any, seed: int | None = 0) -> None:
        super().__init__(env, seed)
        self.n, self.moves = self.settings.n, move_actions(self.settings.n)
        self.answers = self.action_size > 2 * self.n

    def remember(self, lanes: int) -> dict[str, Any]:
        return {"observer": own_observer(self.env, lanes)} if self.believes or self.answers else {}

    def hold(self, values: Array, memory: Memory) -> Array:
        """(lanes, 2n) grips and positions, from (n, lanes) values as shares of the bound."""
        raise NotImplementedError

    def act(self, obs: Array, memory: Memory) -> Array:
        if self.believes or self.answers:
            belief = watch_sliders(memory.observer, self.settings, obs, memory.start).belief
        holds = self.hold(np.ascontiguousarray(obs[:, : self.n].T), memory)
        if not self.answers:
            return holds
        likeliest = belief.reshape(len(obs), -1, len(self.settings.strengths)).argmax(-1)
        return np.hstack([holds, self.settings.answer_positions[likeliest]])


class Passive(Explorer):
    """Only watches."""

    def hold(self, values: Array, memory: Memory) -> Array:
        return np.zeros((values.shape[1], 2 * self.n), np.float32)


class RandomHolds(Explorer):
    """Uniformly random grips and positions."""

    def hold(self, values: Array, memory: Memory) -> Array:
        return 2 * self.rng.random((values.shape[1], 2 * self.n), np.float32) - 1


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

    def __init__(self, env: Any, seed: int | None = 0) -> None:
        super().__init__(env, seed)
        self.foresight = Foresight(self.settings, own_observer(self.env, 1).hypotheses)

    def hold(self, values: Array, memory: Memory) -> Array:
        return self.moves[
            self.foresight.outlook(memory.observer.log_weights.transpose(1, 2, 0), values).scores.argmax(0)
        ]
