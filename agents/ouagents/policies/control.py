"""Scripted policies for the control task."""

from itertools import product
from typing import Any

import numpy as np

import ouenvs
from ouagents.policies.foresight import watch_sliders
from ouagents.policies.policy import Array, BatchPolicy, Memory, choose

X, Y = 0, 1
UP, DOWN, STILL, LET_GO = range(4)
STEERING = np.array([[1, 1], [1, -1], [1, 0], [-1, 0]], np.float32)  # the grip and the move of each


class PID(BatchPolicy):
    """Has no model. It sets X from Y's error, its sum and its change, and learns which way X pushes by correlation."""

    def remember(self, lanes: int) -> dict[str, Any]:
        return {name: np.zeros(lanes) for name in ("x", "y", "summed", "agreement")}

    def act(self, obs: Array, memory: Memory) -> Array:
        going, band = ~memory.start, obs[:, 2 * self.settings.n]
        error, change = band - obs[:, Y], (obs[:, Y] - memory.y) * going
        memory.summed = np.clip(memory.summed * going + error, -20, 20)
        memory.agreement = memory.agreement * going + memory.x * (change + self.settings.omega * memory.y) * going
        memory.x, memory.y = obs[:, X], obs[:, Y]
        wanted = np.where(memory.agreement >= 0, 1, -1) * (0.7 * band + 1.5 * error + 0.02 * memory.summed - 2 * change)
        move = (np.clip(wanted, -1, 1) - obs[:, X]) * self.settings.bound / self.settings.hand_speed
        return np.column_stack([np.ones(len(obs)), np.clip(move, -1, 1)])


class ControlPlanner(BatchPolicy):
    """Tries a few dozen plans on networks drawn from its own posterior, takes the best one's first step, and replans.

    A plan steers one way for a while and then another way. It is run without noise, and scored by how near Y stays to
    the middle of the band. The observer's prior covers all graphs: it is not told the list of networks.
    """

    observer, samples = "normative", 3
    group, horizon, lengths = 32, 24, (1, 3, 6, 11)

    def __init__(self, env: Any, seed: int | None = 0) -> None:
        super().__init__(env, seed)
        steps = np.arange(self.horizon)
        plans = [
            np.where(steps < length, first, then) for first, then, length in product(range(4), range(4), self.lengths)
        ]
        self.plans = np.unique(plans, axis=0)
        copies = (1, self.group * self.samples, 1)
        self.actions = np.ascontiguousarray(np.tile(STEERING[self.plans.T], copies))
        kept = {key: self.env.arguments[key] for key in ("n", "omega", "bound", "hand_speed")}
        quiet = {"sigma": self.settings.bound * 1e-9, "networks": "uniform", "horizon": self.horizon + 1}
        self.imagined = ouenvs.TaskVectorEnv("OUControl-v0", self.actions.shape[1], **kept, **quiet)

    def remember(self, lanes: int) -> dict[str, Any]:
        return {"observer": self.env.new_observer(lanes, observer=self.observer)}

    def networks(self, obs: Array, memory: Memory) -> Array:
        """(lanes, samples, n, n) networks to plan on."""
        watch_sliders(memory.observer, self.settings, obs, memory.start)
        log_weights = memory.observer.log_weights
        chances = self.rng.random((len(log_weights), self.samples, len(obs)), np.float32)
        return memory.observer.hypotheses.networks(choose(log_weights, chances).T)

    def act(self, obs: Array, memory: Memory) -> Array:
        n, networks = self.settings.n, self.networks(obs, memory)
        # The network is linear and the bounds are even, so a low band is a high one with all signs turned.
        side = np.sign(obs[:, 2 * n, None])
        left = round(float(obs[:, 2 * n + 1].max()) * self.settings.horizon)
        starts, centre = side * obs[:, :n].astype(float) * self.settings.bound, abs(obs[0, 2 * n])
        first = np.empty(len(obs), int)
        for start in range(0, len(obs), self.group):
            lanes = np.resize(np.arange(start, min(start + self.group, len(obs))), self.group)
            scores = self._scores(networks[lanes], starts[lanes], centre, min(left, self.horizon))
            first[lanes] = self.plans[scores.argmax(1), 0]
        return STEERING[first] * np.hstack([np.ones_like(side), side])

    def _scores(self, networks: Array, starts: Array, centre: float, steps: int) -> Array:
        """(group, plans) scores. The imagined lanes are laid out as (group, samples, plans)."""
        plans, n, bound = len(self.plans), self.settings.n, self.settings.bound
        options = {
            "network": networks.reshape(-1, n, n).repeat(plans, 0),
            "values": starts.repeat(self.samples * plans, 0),
        }
        self.imagined.reset(options=options)
        total = np.zeros(self.imagined.num_envs, np.float32)
        for step in range(steps):
            miss = (self.imagined.advance(self.actions[step])[-1]["values"][:, Y] - centre * bound) * (
                _SHARPNESS / bound
            )
            miss *= miss
            total += _DISCOUNT**step / (1 + miss)
        return total.reshape(self.group, self.samples, plans).sum(1)


_SHARPNESS, _DISCOUNT = 5.0, 0.95


class LocalControlPlanner(ControlPlanner):
    """The planner, with the local observer."""

    observer = "local"


class ControlOracle(ControlPlanner):
    """The planner, told the true network."""

    samples, group = 1, 96

    def remember(self, lanes: int) -> dict[str, Any]:
        return {}

    def networks(self, obs: Array, memory: Memory) -> Array:
        return self.env.network.reshape(len(obs), 1, self.settings.n, -1)
