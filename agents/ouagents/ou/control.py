"""Scripted policies for the control task."""

from itertools import product
from typing import Any

import numpy as np

import ouenvs
from ouagents.environments import AnyEnv
from ouagents.ou.sliders import check_imaginable, choose, imagine, lanes_last, typical, watch_sliders
from ouagents.policies.policy import Array, Memory
from ouagents.policies.scripted import Reader, Scripted, of_lanes, spread

X, Y = 0, 1
UP, DOWN, STILL, LET_GO = range(4)
STEERING = np.array([[1, 1], [1, -1], [1, 0], [-1, 0]], np.float32)  # the grip and the move of each


def steer(reader: Reader, ways: Array, side: Array) -> Array:
    """Actions from (lanes, 2) grips and moves chosen as if the band were up. `side` is (lanes, 1) its sign."""
    return reader.playable(reader.actions(grip=ways[:, :1], move=ways[:, 1:] * side))


class PID(Scripted):
    """Has no model. It sets X from Y's error, its sum and its change, and learns which way X pushes by correlation."""

    def remember(self, lanes: int) -> dict[str, Any]:
        return {name: np.zeros(lanes) for name in ("x", "y", "summed", "agreement")}

    def act(self, obs: Array, memory: Memory) -> Array:
        going, band, values = ~memory.start, self.column(obs, "band"), obs[:, self.parts["values"]]
        x, y = values[:, X], values[:, Y]
        error, change = band - y, (y - memory.y) * going
        pushed = (y - ouenvs.expected_value(memory.y, 0, typical(self.settings.omega))) * going
        memory.summed = np.clip(memory.summed * going + error, -20, 20)
        memory.agreement = memory.agreement * going + memory.x * pushed
        memory.x, memory.y = x, y
        wanted = np.where(memory.agreement >= 0, 1, -1) * (0.7 * band + 1.5 * error + 0.02 * memory.summed - 2 * change)
        move = (np.clip(wanted, -1, 1) - x) * self.settings.bound / self.settings.hand_speed
        return self.playable(self.actions(move=np.clip(move, -1, 1)[:, None], grip=1))


class Shortlist:
    """A belief narrowed to the networks that the task is known to draw from, where it lists a few that are possible.

    It applies in the paper's world alone, where a network is one hypothesis and stays as it was drawn.
    """

    MOST = 64

    def __init__(self, observer: ouenvs.SliderObserver, settings: ouenvs.SliderSettings) -> None:
        self.observer, listed = observer, None if settings.features else settings.listed
        self.applies = listed is not None and len(listed) <= self.MOST and observer.model.allows(listed)
        self._prior_of: object = None
        if listed is not None and self.applies:
            self.networks = listed
            self.places = np.array([observer.hypotheses.configurations(network) for network in listed]).T[..., None]

    def log_weights(self) -> Array:
        """(networks, lanes), the largest in each lane being 0."""
        if self._prior_of is not self.observer.current:
            self._prior_of = self.observer.current
            self._log_prior = np.take_along_axis(self.observer.prior().transpose(1, 2, 0), self.places, 1).sum(0)
        logs = np.take_along_axis(lanes_last(self.observer), self.places, 1).sum(0) - self._log_prior
        return np.maximum(logs - logs.max(0), -40).astype(np.float32)


def _plans(horizon: int) -> Array:
    """(plans, horizon) ways to steer: one way for a while and then another, perhaps with a short way back between."""
    steps, lengths = np.arange(horizon), (1, 2, 4, 7, 11, 16, 22, 29)
    turns = [*product((UP, DOWN), (STILL, LET_GO)), (UP, DOWN), (DOWN, UP), (STILL, STILL), (LET_GO, LET_GO)]
    plans = [np.where(steps < length, *turn) for turn, length in product(turns, lengths)]
    for (out, back), length, way_back in product([(UP, DOWN), (DOWN, UP)], lengths[:5], (2, 4, 8)):
        plans.append(np.where(steps < length, out, np.where(steps < length + way_back, back, STILL)))
    return np.unique(plans, axis=0)


class ControlPlanner(Scripted):
    """Tries some 80 plans on networks drawn from its own posterior, takes the best one's first step, and replans.

    A plan is run without noise, and scored by a bump that stands for the chance of Y being in the band. Like an agent
    that was trained on the task, it knows which networks are listed, but not which of them it faces.
    """

    observer, samples, knows_list = "normative", 6, True
    horizon, discount, sharpness = 44, 0.96, 6.0

    def __init__(self, env: AnyEnv, seed: int | None = 0) -> None:
        super().__init__(env, seed)
        check_imaginable(self.settings, ["switch_prob"], "pid")
        self.plans = _plans(self.horizon)
        self.group = min(self.env.task.lanes, 48)  # networks imagined at once
        self.steering = np.ascontiguousarray(np.tile(STEERING[self.plans.T], (1, self.group, 1)))
        bound = float(np.min(self.settings.bound))
        quiet: dict[str, Any] = {
            "bound": bound,
            "sigma": bound * 1e-9,
            "networks": "uniform",
            "horizon": self.horizon + 1,
        }
        self.imagined = ouenvs.TaskVectorEnv("OUControl-v0", self.steering.shape[1], n=self.settings.n, **quiet)

    def remember(self, lanes: int) -> dict[str, Any]:
        observer = self.env.new_observer(lanes, observer=self.observer)
        return {"observer": observer, "shortlist": Shortlist(observer, self.settings)}

    def networks(self, obs: Array, memory: Memory) -> Array:
        """(lanes, samples, n, n) networks to plan on."""
        watch_sliders(self, memory.observer, obs, memory.start)
        if self.knows_list and memory.shortlist.applies:
            evenly = (np.arange(self.samples)[:, None] + self.rng.random(len(obs))) / self.samples
            return memory.shortlist.networks[choose(memory.shortlist.log_weights()[None], evenly[None])[0].T]
        log_weights = lanes_last(memory.observer)
        chances = self.rng.random((len(log_weights), self.samples, len(obs)), np.float32)
        return memory.observer.hypotheses.networks(choose(log_weights, chances).T)

    def act(self, obs: Array, memory: Memory) -> Array:
        needed = np.flatnonzero(memory.needed)
        networks, band = self.networks(obs, memory)[needed], obs[needed, self.parts["band"]]
        # The network is linear and the bounds are even, so a low band is a high one with all signs turned.
        side, centre = np.sign(band), abs(band[0, 0])
        starts = side * obs[needed, self.parts["values"]]
        left = np.rint(self.column(obs, "time_left") * self.settings.horizon)[needed]
        # Samples soon agree, so each different one is imagined once, and counted as often as it was drawn.
        alike = (networks[:, :, None] == networks[:, None]).all((-2, -1))
        lanes, samples = np.nonzero(alike.argmax(-1) == np.arange(networks.shape[1]))
        scores = np.empty((len(lanes), len(self.plans)))
        for first in range(0, len(lanes), self.group):
            part = np.resize(np.arange(first, min(first + self.group, len(lanes))), self.group)
            rows = lanes[part]
            scores[part] = self._scores(needed[rows], networks[rows, samples[part]], starts[rows], centre, left[rows])
        totals = np.add.reduceat(scores * alike.sum(-1)[lanes, samples, None], np.flatnonzero(samples == 0))
        return spread(steer(self, STEERING[self.plans[totals.argmax(1), 0]], side), needed, len(obs))

    def _scores(self, lanes: Array, networks: Array, starts: Array, centre: float, left: Array) -> Array:
        """(group, plans) scores, over no more than the steps that are `left`."""
        plans, steps = len(self.plans), np.arange(int(np.clip(left.max(), 1, self.horizon)))
        imagine(
            self.imagined, self.settings, ("omega", "bound", "hand_speed"), lanes, networks.repeat(plans, 0), starts
        )
        bound = of_lanes(self.settings.bound, lanes.repeat(plans))
        miss = np.empty((len(steps), self.imagined.num_envs), np.float32)
        for step in steps:
            miss[step] = self.imagined.advance(self.steering[step])[-1]["values"][:, Y]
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
        return self.env.truth.reshape(len(obs), 1, self.settings.n, -1)
