"""How a neural network sees the OU tasks."""

from typing import Any

import gymnasium as gym
import numpy as np

from ouagents.environments import AnyEnv
from ouagents.ou.beliefs import Shortlist
from ouagents.ou.control import Y
from ouagents.ou.lookahead import Lookahead
from ouagents.ou.sliders import SliderReader, watch_sliders
from ouagents.policies.policy import Array
from ouagents.policies.views import BeliefView


class SliderBeliefView(SliderReader, BeliefView):
    """The observation, and all parts of the belief."""

    def watch(self, obs: Array, began: Array, stepped: Array | None) -> None:
        self.belief = watch_sliders(self, self.observer, obs, began, stepped)


class MovesView(SliderBeliefView):
    """For discovery: the network picks one of the 2n + 1 moves, given the belief's `Outlook`.

    Variables are sorted by the gain that holding them promises, and each one's sign is turned so that the more
    promising direction is up. So move 0 is greedy's, unless that is to hold nothing.
    """

    action_parts = ("grips", "positions")

    def __init__(self, env: AnyEnv, lanes: int) -> None:
        super().__init__(env, lanes)
        n = self.settings.n
        self.lookahead = Lookahead(self, self.observer)
        self.action_space = gym.spaces.Discrete(2 * n + 1)
        self.effects, self.causes = np.nonzero(~np.eye(n, dtype=bool))

    def own_observer(self, lanes: int, by_effect: bool = True, **changes: Any) -> Any:
        return super().own_observer(lanes, by_effect, **changes)

    def features(self, obs: Array) -> Array:
        n, lanes, values = self.settings.n, len(obs), np.ascontiguousarray(obs[:, self.parts["values"]].T)
        outlook = self.outlook = self.lookahead.outlook(self.lanes)
        rows = self.rows = np.arange(lanes)
        best = outlook.scores.max(0)
        up, down = outlook.scores[0:-1:2], outlook.scores[1::2]
        better, worse, sign = np.maximum(up, down), np.minimum(up, down), np.where(up >= down, 1, -1).astype(np.float32)
        self.order = np.argsort(-better, 0, kind="stable")
        places = self.order * lanes + rows
        self.sign = sign.take(places)
        scale = 1 / (best + 0.02)
        variables = np.stack(
            [
                values * sign,
                (better - best) * scale * 4,
                (worse - best) * scale * 4,
                outlook.now * scale,
                outlook.following * scale,
                outlook.doubt / 5 + 0.5,
            ]
        )
        effect, cause = self.order[self.effects], self.order[self.causes]
        links = np.stack([outlook.mean, np.log(outlook.variance + 1e-4) / 4 + 1, outlook.alignment]).reshape(3, -1)
        links = links.take((effect * (n - 1) + cause - (cause > effect)) * lanes + rows, 1)
        links[0] *= self.sign[self.effects] * self.sign[self.causes]
        links[2] *= self.sign[self.causes]
        whole = [(outlook.scores[-1] - best) * scale * 4, np.log(best + 1e-3) / 2]
        parts = (
            variables.reshape(len(variables), -1).take(places, 1).reshape(-1, lanes),
            links.reshape(-1, lanes),
            whole,
            *(part.T for part in self.other_parts(obs, ("values", "held", "recent"))),
        )
        return np.concatenate(parts).T

    def act(self, output: Array) -> Array:
        rank, down = np.divmod(output, 2)
        rank = np.minimum(rank, self.settings.n - 1)
        move = 2 * self.order[rank, self.rows] + (down ^ (self.sign[rank, self.rows] < 0))
        holds = (output < 2 * self.settings.n) & self.settings.can_hold[move // 2]
        positions = self.outlook.positions[move, self.rows % self.outlook.positions.shape[1]]
        return self.playable(self.holding(np.where(holds, move // 2, -1)[:, None], positions[:, None]))


class SteeringView(SliderBeliefView):
    """For control: the network moves X up or down, fast or slowly, holds it, or lets go.

    Signs are turned so that the band is up. Where the task lists a few networks, it sees the probability of each.
    """

    action_parts = ("grip", "move")

    def __init__(self, env: AnyEnv, lanes: int) -> None:
        super().__init__(env, lanes)
        self.ways = np.array([[1, 1], [1, -1], [1, 0], [-1, 0], [1, 0.4], [1, -0.4]], np.float32)  # grips and moves
        self.action_space, self.links = gym.spaces.Discrete(len(self.ways)), ~np.eye(self.settings.n, dtype=bool)
        self.shortlist = Shortlist(self.observer, self.settings)
        self.link_entries = self.observer.belief_parts["links"].stop

    def features(self, obs: Array) -> Array:
        n, strengths = self.settings.n, np.array(self.settings.strengths, np.float32)
        belief, rest = np.split(self.belief[self.lanes], [self.link_entries], 1)
        belief = belief.reshape(-1, len(strengths))
        band, left = obs[:, self.parts["band"]], obs[:, self.parts["time_left"]]
        self.side = np.sign(band)
        if self.shortlist.applies:
            weights = np.exp(self.shortlist.log_weights()[:, self.lanes]).T
            weights /= weights.sum(1, keepdims=True)
            mean, unsure = weights @ self.shortlist.networks[:, self.links].astype(np.float32), 2 * weights
        else:
            mean = (belief @ strengths).reshape(len(obs), -1)
            unsure = 2 * ((belief @ strengths**2).reshape(len(obs), -1) - mean**2)
        values, network = obs[:, self.parts["values"]] * self.side, np.zeros((len(obs), n, n), np.float32)
        network[:, self.links] = mean
        drift = np.einsum("lj,lji->li", values, network) - values
        miss = np.tanh(5 * (values[:, Y, None] - abs(band)))
        others = self.other_parts(obs, ("values", "held", "band", "time_left"))
        return np.hstack([2 * values, 2 * drift, miss, mean, unsure, np.minimum(5 * left, 1), *others, rest])

    def act(self, output: Array) -> Array:
        return self.playable(self.actions(grip=self.ways[output, :1], move=self.ways[output, 1:] * self.side))
