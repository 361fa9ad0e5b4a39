"""Scripted policies that intervene on an OU network to learn it."""

from typing import Any

import numpy as np

from ouagents.environments import AnyEnv
from ouagents.ou.expected_gain import move_actions
from ouagents.ou.lookahead import Lookahead
from ouagents.ou.sliders import SliderReader, watch_sliders
from ouagents.policies.policy import Array, Memory, uniform_actions
from ouagents.policies.scripted import Scripted, fewest_lanes, needed_lanes, spread


class Explorer(SliderReader, Scripted):
    """Chooses holds. Where the task asks for answers, it gives each link its own observer's most probable strength."""

    def __init__(self, env: AnyEnv, seed: int | None = 0) -> None:
        super().__init__(env, seed)
        self.n, self.moves = self.settings.n, move_actions(self)
        self.allowed = np.flatnonzero([*self.settings.can_hold.repeat(2), True])  # the moves, with watching last
        self.holdable_count = max(len(self.allowed) // 2, 1)
        self.answers = self.env.action_parts.get("answers")
        self.link_entries = self.n * (self.n - 1) * len(self.settings.strengths)  # a belief's first part

    def remember(self, lanes: int) -> dict[str, Any]:
        return {"judge": self.own_observer(lanes)} if self.answers else {}

    def hold(self, obs: Array, memory: Memory) -> Array:
        """(lanes, action) continuous actions."""
        raise NotImplementedError

    def act(self, obs: Array, memory: Memory) -> Array:
        if self.answers:
            belief = watch_sliders(self, memory.judge, obs, memory.start)[:, : self.link_entries]
        actions = self.hold(obs, memory)
        if self.answers:
            likeliest = belief.reshape(len(obs), -1, len(self.settings.strengths)).argmax(-1)
            actions[:, self.answers] = self.settings.answer_positions[likeliest]
        return self.playable(actions)


class Passive(Explorer):
    """Only watches."""

    def hold(self, obs: Array, memory: Memory) -> Array:
        return np.zeros((len(obs), self.env.task.action_size), np.float32)


class RandomHolds(Explorer):
    """Uniformly random in all but its answers."""

    def hold(self, obs: Array, memory: Memory) -> Array:
        if self.env.choices is not None:
            chosen = uniform_actions(self.rng, self.action_space, len(obs))
            return self.env.choices.read(chosen, (len(obs), self.env.task.action_size))
        answered = self.answers.stop - self.answers.start if self.answers else 0
        drawn = 2 * self.rng.random((len(obs), self.action_size - answered), np.float32) - 1
        return np.insert(drawn, [self.answers.start] * answered, 0, 1) if answered else drawn


class HoldAndSwing(Explorer):
    """As people do: each holdable variable in turn is held at the top and then the bottom, for 3.6 seconds in all."""

    def hold(self, obs: Array, memory: Memory) -> Array:
        return self.moves[self.allowed.take(memory.step // 18 % (2 * self.holdable_count), mode="clip")]


class RoundRobin(Explorer):
    """Each step throws the next holdable variable to a random bound."""

    def hold(self, obs: Array, memory: Memory) -> Array:
        turn = 2 * (memory.step % self.holdable_count) + self.rng.integers(2, size=len(obs))
        return self.moves[self.allowed.take(turn, mode="clip")]


class Greedy(Explorer):
    """The move with the largest expected gain in this step and in the first that a hold informs, at each lag."""

    def __init__(self, env: AnyEnv, seed: int | None = 0) -> None:
        super().__init__(env, seed)
        self.lookahead = Lookahead(self, self.own_observer(fewest_lanes(env), by_effect=True))
        self.asks_judge = bool(self.answers) and not self.settings.hidden  # one observer then serves both ends

    def remember(self, lanes: int) -> dict[str, Any]:
        kept = super().remember(lanes)
        return kept | {"observer": kept["judge"] if self.asks_judge else self.own_observer(lanes, by_effect=True)}

    def act(self, obs: Array, memory: Memory) -> Array:
        if not self.asks_judge:
            watch_sliders(self, memory.observer, obs, memory.start)
        return super().act(obs, memory)

    def hold(self, obs: Array, memory: Memory) -> Array:
        lanes = needed_lanes(memory.needed)
        outlook = self.lookahead.outlook(memory.observer, obs[lanes], lanes)
        return spread(self.lookahead.actions(outlook, outlook.scores.argmax(0)), lanes, len(obs))
