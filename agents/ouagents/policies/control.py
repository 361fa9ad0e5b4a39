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


class Shortlist:
    """A belief narrowed to the networks that the task is known to draw from, where it lists a few that are possible."""

    MOST = 64

    def __init__(self, settings: Any, hypotheses: Any) -> None:
        self.networks = settings.listed
        self.applies = self.networks is not None and len(self.networks) <= self.MOST and settings.allows(self.networks)
        if self.applies:
            self.places = np.transpose([hypotheses.configurations(network) for network in self.networks])
            self.log_prior = hypotheses.log_prior[hypotheses.depth[self.places]].sum(0)[:, None]

    def log_weights(self, observer: Any) -> Array:
        """(networks, lanes), the largest in each lane being 0."""
        logs = (
            np.take_along_axis(observer.log_weights.transpose(1, 2, 0), self.places[..., None], 1).sum(0)
            - self.log_prior
        )
        return np.maximum(logs - logs.max(0), -40).astype(np.float32)


def _plans(horizon: int) -> Array:
    """(plans, horizon) ways to steer: one way for a while and then another, perhaps with a short way back between."""
    steps, lengths = np.arange(horizon), (1, 2, 4, 7, 11, 16, 22, 29)
    turns = [*product((UP, DOWN), (STILL, LET_GO)), (UP, DOWN), (DOWN, UP), (STILL, STILL), (LET_GO, LET_GO)]
    plans = [np.where(steps < length, *turn) for turn, length in product(turns, lengths)]
    for (out, back), length, way_back in product([(UP, DOWN), (DOWN, UP)], lengths[:5], (2, 4, 8)):
        plans.append(np.where(steps < length, out, np.where(steps < length + way_back, back, STILL)))
    return np.unique(plans, axis=0)


class ControlPlanner(BatchPolicy):
    """Tries some 80 plans on networks drawn from its own posterior, takes the best one's first step, and replans.

    A plan is run without noise, and scored by a bump that stands for the chance of Y being in the band. Like an agent
    that was trained on the task, it knows which networks are listed, but not which of them it faces.
    """

    observer, samples, knows_list = "normative", 6, True
    horizon, discount, sharpness = 44, 0.96, 6.0

    def __init__(self, env: Any, seed: int | None = 0) -> None:
        super().__init__(env, seed)
        self.plans = _plans(self.horizon)
        self.group = min(env.unwrapped.task.lanes, 48)  # networks imagined at once
        self.actions = np.ascontiguousarray(np.tile(STEERING[self.plans.T], (1, self.group, 1)))
        kept = {key: self.env.arguments[key] for key in ("n", "omega", "bound", "hand_speed")}
        quiet = {"sigma": self.settings.bound * 1e-9, "networks": "uniform", "horizon": self.horizon + 1}
        self.imagined = ouenvs.TaskVectorEnv("OUControl-v0", self.actions.shape[1], **kept, **quiet)

    def remember(self, lanes: int) -> dict[str, Any]:
        observer = self.env.new_observer(lanes, observer=self.observer)
        return {"observer": observer, "shortlist": Shortlist(self.settings, observer.hypotheses)}

    def networks(self, obs: Array, memory: Memory) -> Array:
        """(lanes, samples, n, n) networks to plan on."""
        watch_sliders(memory.observer, self.settings, obs, memory.start)
        if self.knows_list and memory.shortlist.applies:
            spread = (np.arange(self.samples)[:, None] + self.rng.random(len(obs))) / self.samples
            return memory.shortlist.networks[
                choose(memory.shortlist.log_weights(memory.observer)[None], spread[None])[0].T
            ]
        log_weights = memory.observer.log_weights.transpose(1, 2, 0)
        chances = self.rng.random((len(log_weights), self.samples, len(obs)), np.float32)
        return memory.observer.hypotheses.networks(choose(log_weights, chances).T)

    def act(self, obs: Array, memory: Memory) -> Array:
        n, networks = self.settings.n, self.networks(obs, memory)
        # The network is linear and the bounds are even, so a low band is a high one with all signs turned.
        side, centre = np.sign(obs[:, 2 * n, None]), abs(obs[0, 2 * n])
        starts = side * obs[:, :n].astype(float) * self.settings.bound
        left = np.rint(obs[:, 2 * n + 1] * self.settings.horizon)
        # Samples soon agree, so each different one is imagined once, and counted as often as it was drawn.
        alike = (networks[:, :, None] == networks[:, None]).all((-2, -1))
        lanes, samples = np.nonzero(alike.argmax(-1) == np.arange(networks.shape[1]))
        scores = np.empty((len(lanes), len(self.plans)))
        for first in range(0, len(lanes), self.group):
            part = np.resize(np.arange(first, min(first + self.group, len(lanes))), self.group)
            scores[part] = self._scores(
                networks[lanes[part], samples[part]], starts[lanes[part]], centre, left[lanes[part]]
            )
        totals = np.add.reduceat(scores * alike.sum(-1)[lanes, samples, None], np.flatnonzero(samples == 0))
        return STEERING[self.plans[totals.argmax(1), 0]] * np.hstack([np.ones_like(side), side])

    def _scores(self, networks: Array, starts: Array, centre: float, left: Array) -> Array:
        """(group, plans) scores, over no more than the steps that are `left`."""
        plans, bound, steps = len(self.plans), self.settings.bound, np.arange(int(min(left.max(), self.horizon)))
        self.imagined.reset(options={"network": networks.repeat(plans, 0), "values": starts.repeat(plans, 0)})
        miss = np.empty((len(steps), self.imagined.num_envs), np.float32)
        for step in steps:
            miss[step] = self.imagined.advance(self.actions[step])[-1]["values"][:, Y]
        miss = np.square(np.square((miss - centre * bound) * (self.sharpness / bound)))
        weights = (self.discount**steps * (steps < left[:, None])).astype(np.float32)
        return (weights[:, None] @ (1 / (1 + miss)).reshape(-1, self.group, plans).swapaxes(0, 1))[:, 0]


class LocalControlPlanner(ControlPlanner):
    """The planner, with the local observer."""

    observer = "local"


class ControlOracle(ControlPlanner):
    """The planner, told the true network."""

    def remember(self, lanes: int) -> dict[str, Any]:
        return {}

    def networks(self, obs: Array, memory: Memory) -> Array:
        return self.env.network.reshape(len(obs), 1, self.settings.n, -1)
