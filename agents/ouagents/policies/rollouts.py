"""A planner for discovery that allows for what it will learn."""

import math
from typing import Any

import numpy as np

import ouenvs
from ouagents.policies.discovery import Greedy
from ouagents.policies.foresight import Outlook
from ouagents.policies.policy import Array, Memory, choose

_IMAGINED_CONFIGURATIONS = 400_000  # in one batch of futures: enough to be quick, few enough to stay in cache
_DEPTH = 5  # steps in a future, with a hand that jumps
_STEPS_PER_NAT = 0.4  # of doubt about an effect, at the end of a future


class DiscoveryPlanner(Greedy):
    """Tries greedy's best few moves in imagined futures, and takes the one that ends soonest.

    A future draws a network from the posterior, makes the move, and goes on greedily for a few steps with an observer
    that keeps learning. It costs the steps until that observer is sure, plus a guess at the rest from the doubt that
    is left. All moves meet the same networks and the same noise.
    """

    def __init__(self, env: Any, seed: int | None = 0, candidates: int = 3, futures: int = 128) -> None:
        super().__init__(env, seed)
        self.candidates, self.futures = candidates, futures
        self.depth = min(round(_DEPTH * math.sqrt(2 / self.foresight.reach)), 30)  # a slow hand's moves pay off later
        arguments, self.hypotheses = self.env.arguments, self.foresight.hypotheses
        stop_at = min(arguments.get("stop_at") or 0.99, 1 - 1e-5)
        self.sure = math.log(1 / stop_at - 1)
        each = candidates * futures * self.hypotheses.size * len(self.hypotheses.effects)
        self.group = max(1, _IMAGINED_CONFIGURATIONS // each)
        kept = ("n", "omega", "sigma", "bound", "strengths", "link_prob", "hands", "hand_speed")
        imagined = {key: arguments[key] for key in kept} | {"observer": self.hypotheses.observer}
        if self.hypotheses.observer == "normative":
            imagined["max_parents"] = arguments["max_parents"]
        self.imagined = ouenvs.TaskVectorEnv("OUIntervene-v0", self.group * candidates * futures, **imagined)
        seeds = self.rng.integers(2**62, size=(self.group, 1, futures))
        self.imagined.reset(seed=np.repeat(seeds, candidates, 1).ravel().tolist())

    def hold(self, values: Array, memory: Memory) -> Array:
        log_weights = memory.observer.log_weights.transpose(1, 2, 0)
        outlook = self.foresight.outlook(log_weights, values)
        options = np.argsort(-outlook.scores, 0, kind="stable")[: self.candidates]
        chosen, needed = options[0].copy(), np.flatnonzero(memory.needed & self._unsure(outlook))
        for first in range(0, len(needed), self.group):
            lanes = np.resize(needed[first : first + self.group], self.group)
            costs = self._costs(log_weights[..., lanes], values[:, lanes], options[:, lanes].T)
            chosen[lanes] = options[costs.mean(-1).argmin(1), lanes]
        return self.moves[chosen]

    def _unsure(self, outlook: Outlook) -> Array:
        return np.log(np.exp(outlook.doubt).sum(0)) > self.sure

    def _costs(self, log_weights: Array, values: Array, options: Array) -> Array:
        """(group, candidates, futures) costs. The imagined lanes are laid out in the same way."""
        env, copies = self.imagined, self.candidates * self.futures
        drawn = choose(log_weights, self.rng.random((len(log_weights), self.futures, self.group), np.float32))
        networks = np.repeat(self.hypotheses.networks(drawn.T), self.candidates, 0).reshape(-1, self.n, self.n)
        observer: Any = env.observer
        env.reset(
            options={"network": networks, "values": np.repeat(values.T.astype(float) * self.settings.bound, copies, 0)}
        )
        observer.log_weights = np.repeat(log_weights, copies, -1).transpose(2, 0, 1)
        moves, cost = np.repeat(options.ravel(), self.futures), np.zeros(env.num_envs)
        running = np.ones(env.num_envs, bool)
        for _ in range(self.depth):
            seen = env.advance(self.moves[moves])[-1]["values"]
            outlook = self.foresight.outlook(
                observer.log_weights.transpose(1, 2, 0), seen.T / np.float32(self.settings.bound)
            )
            running = running & self._unsure(outlook)
            cost += running
            moves = outlook.scores.argmax(0)
        cost += running * np.maximum(outlook.doubt - self.sure + 1, 0).sum(0) * _STEPS_PER_NAT
        return cost.reshape(self.group, self.candidates, -1)
