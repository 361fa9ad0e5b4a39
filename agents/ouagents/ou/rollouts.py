"""Planning that allows for what will be learned, for the race in the paper's world."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

import ouenvs
from ouagents.environments import AnyEnv
from ouagents.ou.greedy import Greedy
from ouagents.ou.sliders import JUMP, SliderReader, choose, lanes_last, reach
from ouagents.policies.policy import Array, Memory
from ouagents.policies.scripted import ALL, Lanes, of_lanes

_IMAGINED_CONFIGURATIONS = 170_000  # in one batch of futures: enough for two threads, few enough to stay in cache
_DEPTH = 5  # steps in a future, with a hand that jumps
_STEPS_PER_NAT = 0.4  # of doubt about an effect, at the end of a future


class RolloutPlanner(Greedy):
    """Tries greedy's best few moves in imagined futures, and takes the one that ends soonest.

    A future draws a network from the posterior, makes the move, and goes on greedily for a few steps with an observer
    that keeps learning. It costs the steps until that observer is sure, plus a guess at the rest from the doubt that
    is left. All moves meet the same networks and the same noise.
    """

    def __init__(self, env: AnyEnv, seed: int | None = 0, candidates: int = 3, futures: int = 176) -> None:
        super().__init__(env, seed)
        self.candidates, self.futures = candidates, futures
        each = candidates * futures * self.hypotheses.size * len(self.hypotheses.effects)
        self.group = max(1, min(_IMAGINED_CONFIGURATIONS // each, getattr(self.env, "num_envs", 1)))
        model = vars(self.hypotheses.model) | {"observer": self.hypotheses.observer}
        if self.hypotheses.observer == "local":  # its draws may have any number of causes
            model["max_parents"] = None
        self.imagined = ouenvs.TaskVectorEnv("OUIntervene-v0", self.group * candidates * futures, **model)
        assert self.imagined.observer is not None
        self.imagined_gain = ouenvs.ExpectedGain(self.imagined.observer)
        self.followed = [name for name in self.imagined.adjustable if name in (*model, "hands", "hand_speed")]
        self.imagined_moves = SliderReader(self.imagined).holding(*self.holds_at_bounds)
        seeds = self.rng.integers(2**62, size=(self.group, 1, futures))
        self.imagined.reset(seed=np.repeat(seeds, candidates, 1).ravel().tolist())

    @staticmethod
    def suits(reader: SliderReader) -> bool:
        """Whether this is a race in the paper's world, in which one hand can hold anything for free."""
        settings, watching = reader.settings, reader.outer and reader.outer.settings
        is_limited = settings.features or settings.hold_budget is not None
        is_race = watching and watching.stop_at is not None and watching.gain != "truth" and not watching.assumed
        return bool(reader.teaches and is_race and reader.holds_freely and not is_limited)

    def hold(self, obs: Array, memory: Memory) -> Array:
        log_weights, values = lanes_last(memory.observer), np.ascontiguousarray(obs[:, self.parts["values"]].T)
        outlook = memory.lookahead.outlook()
        options = np.argsort(-outlook.scores, 0, kind="stable")[: self.candidates]
        chosen, needed = options[0].copy(), np.flatnonzero(memory.needed & _unsure(outlook, self._sure(ALL)))
        for first in range(0, len(needed), self.group):
            lanes = np.resize(needed[first : first + self.group], self.group)
            costs = self._costs(lanes, log_weights[..., lanes], values[:, lanes], options[:, lanes].T)
            chosen[lanes] = options[costs.mean(-1).argmin(1), lanes]
        return self.moves[chosen]

    def _sure(self, lanes: Lanes) -> Any:
        """The log odds against the best structure at which a race ends."""
        stop_at = np.asarray(of_lanes(self.outer.settings.stop_at, lanes) if self.outer else None, float)
        return np.float32(np.log(1 / np.minimum(np.nan_to_num(stop_at, nan=0.99), 1 - 1e-5) - 1))

    def _costs(self, lanes: Array, log_weights: Array, values: Array, options: Array) -> Array:
        """(group, candidates, futures) costs. The imagined lanes are laid out in the same way."""
        env, copies = self.imagined, self.candidates * self.futures
        drawn = choose(log_weights, self.rng.random((len(log_weights), self.futures, self.group), np.float32))
        networks = np.repeat(self.hypotheses.networks(drawn.T), self.candidates, 0).reshape(-1, self.n, self.n)
        _imagine(env, self.settings, self.followed, lanes, networks, values.T)
        assert env.observer is not None
        repeated = np.broadcast_to(log_weights[..., None], (*log_weights.shape, copies))  # no copy, in a group of one
        env.observer.log_weights = repeated.reshape(*log_weights.shape[:2], -1).transpose(2, 0, 1)
        moves, cost = np.repeat(options.ravel(), self.futures), np.zeros(env.num_envs)
        running, sure = np.ones(env.num_envs, bool), self._sure(lanes.repeat(copies))
        slowness = math.sqrt(JUMP / reach(self.settings, lanes).min())  # a slow hand's moves pay off later
        for _ in range(min(round(_DEPTH * slowness), 30)):
            env.advance(self.imagined_moves.take(moves, 0))
            outlook = self.imagined_gain.outlook()
            running = running & _unsure(outlook, sure)
            cost += running
            moves = outlook.best
        cost += running * np.maximum(outlook.doubt - sure + 1, 0).sum(0) * _STEPS_PER_NAT
        return cost.reshape(self.group, self.candidates, -1)


def _unsure(outlook: ouenvs.Outlook, sure: Any) -> Array:
    return np.log(np.exp(outlook.doubt).sum(0)) > sure


def _imagine(
    env: ouenvs.TaskVectorEnv, real: Any, names: Iterable[str], lanes: Array, networks: Array, shares: Array
) -> None:
    """Begin imagined episodes, equally many for each of some real lanes.

    Args:
        env: The imagined env.
        real: The settings of the real one.
        names: The arguments that are to be as in the real lanes.
        lanes: The numbers of those lanes.
        networks: (env.num_envs, n, n).
        shares: (len(lanes), n) the values to start from, as shares of the bound.
    """
    copies, options = env.num_envs // len(lanes), {}
    for name in names:
        if isinstance(value := of_lanes(getattr(real, name), lanes), np.ndarray):
            options[name] = np.where(np.isnan(value), None, value).repeat(copies)  # type: ignore[call-overload]
        elif isinstance(now := getattr(env.settings, name), np.ndarray) or value != now:
            options[name] = value
    values = shares.astype(float).clip(-1, 1) * of_lanes(real.bound, lanes, 1)
    env.reset(options=options | {"network": networks, "values": values.repeat(copies, 0)})
