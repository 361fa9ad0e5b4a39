"""How a neural network sees a task, and how its output becomes an action.

A view uses observations alone. It keeps an observer of its own, and spares the network the task's symmetries by
putting each situation in a standard form.
"""

from typing import Any

import gymnasium as gym
import numpy as np

import ouenvs
from ouagents.policies.control import STEERING, Shortlist
from ouagents.policies.experiment import choice_actions, count_trials, expected_gains
from ouagents.policies.foresight import Foresight, move_actions, watch_sliders
from ouagents.policies.policy import Array, own_observer, task_name
from ouagents.policies.streams import watch_trials


class View:
    """The plain view: observations and actions as they are.

    Attributes:
        expected_gain: The bits that the last actions were expected to bring, in a view that knows.
    """

    tasks: tuple[str, ...] | None = None  # the tasks that it can show, if not all
    expected_gain: Array | float = 0.0

    def __init__(self, env: Any, lanes: int) -> None:
        if self.tasks and task_name(env) not in self.tasks:
            name = next(name for name, view in VIEWS.items() if view is type(self))
            raise ValueError(f"the view {name!r} cannot show {env.name}: use 'belief' or 'plain'")
        self.env, self.settings, self.lanes = env, env.settings, np.arange(lanes)
        self.action_space: gym.Space[Any] = gym.spaces.Box(-1, 1, (env.task.action_size,), np.float32)

    def see(self, obs: Array, began: Array, stepped: Array | None = None) -> Array:
        """(lanes, features). Lanes that neither `began` nor `stepped` are left as they were."""
        return obs

    def act(self, output: Array) -> Array:
        """The actions for a network's output on what was last seen."""
        return output


class BeliefView(View):
    """The task's own observation and a belief, with the log of each probability's distance from 1.

    A network cannot tell .99 from .9999 without that.
    """

    def __init__(self, env: Any, lanes: int) -> None:
        super().__init__(env, lanes)
        self.observer = own_observer(env, lanes)

    def belief(self, obs: Array, began: Array, stepped: Array | None) -> Array:
        if hasattr(self.settings, "n"):
            return watch_sliders(self.observer, self.settings, obs, began, stepped).belief
        return watch_trials(
            self.observer, obs, began, stepped, self.settings.machines * ("machine" in self.env.observation_parts)
        ).belief

    def see(self, obs: Array, began: Array, stepped: Array | None = None) -> Array:
        belief = self.belief(obs, began, stepped)
        return np.hstack([obs[:, : len(self.env.task.low)], belief, np.log(1.0001 - belief) / 5])


class MovesView(BeliefView):
    """For discovery: the network picks one of the 2n + 1 moves, given the belief's `Outlook`.

    Variables are sorted by the gain that holding them promises, and each one's sign is turned so that the more
    promising direction is up. So move 0 is greedy's, unless that is to hold nothing.
    """

    tasks = ("Intervene",)

    def __init__(self, env: Any, lanes: int) -> None:
        super().__init__(env, lanes)
        n = self.settings.n
        self.foresight, self.moves = Foresight(self.settings, self.observer.hypotheses), move_actions(n)
        self.action_space = gym.spaces.Discrete(2 * n + 1)
        self.effects, self.causes = np.nonzero(~np.eye(n, dtype=bool))

    def see(self, obs: Array, began: Array, stepped: Array | None = None) -> Array:
        self.belief(obs, began, stepped)
        n, lanes, values = self.settings.n, len(obs), np.ascontiguousarray(obs[:, : self.settings.n].T)
        outlook = self.foresight.outlook(self.observer.log_weights.transpose(1, 2, 0), values)
        best = outlook.scores.max(0)
        up, down = outlook.scores[0:-1:2], outlook.scores[1::2]
        better, worse, sign = np.maximum(up, down), np.minimum(up, down), np.where(up >= down, 1, -1).astype(np.float32)
        self.order = np.argsort(-better, 0, kind="stable")
        places = self.order * lanes + self.lanes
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
        links = links.take((effect * (n - 1) + cause - (cause > effect)) * lanes + self.lanes, 1)
        links[0] *= self.sign[self.effects] * self.sign[self.causes]
        links[2] *= self.sign[self.causes]
        whole = [(outlook.scores[-1] - best) * scale * 4, np.log(best + 1e-3) / 2]
        parts = (
            variables.reshape(len(variables), -1).take(places, 1).reshape(-1, lanes),
            links.reshape(-1, lanes),
            whole,
        )
        return np.concatenate(parts).T

    def act(self, output: Array) -> Array:
        rank, down = np.divmod(output, 2)
        rank = np.minimum(rank, self.settings.n - 1)
        move = 2 * self.order[rank, self.lanes] + (down ^ (self.sign[rank, self.lanes] < 0))
        return self.moves[np.where(output == len(self.moves) - 1, output, move)]


class SteeringView(BeliefView):
    """For control: the network moves X up or down, fast or slowly, holds it, or lets go.

    Signs are turned so that the band is up. Where the task lists a few networks, it sees the probability of each.
    """

    tasks = ("Control",)

    def __init__(self, env: Any, lanes: int) -> None:
        super().__init__(env, lanes)
        self.ways = np.concatenate([STEERING, np.array([[1, 0.4], [1, -0.4]], np.float32)])
        self.action_space, self.links = gym.spaces.Discrete(len(self.ways)), ~np.eye(self.settings.n, dtype=bool)
        self.shortlist = Shortlist(self.settings, self.observer.hypotheses)

    def see(self, obs: Array, began: Array, stepped: Array | None = None) -> Array:
        n, strengths = self.settings.n, np.array(self.settings.strengths, np.float32)
        belief = self.belief(obs, began, stepped).reshape(-1, len(strengths))
        self.side = np.sign(obs[:, 2 * n, None])
        if self.shortlist.applies:
            weights = np.exp(self.shortlist.log_weights(self.observer)).T
            weights /= weights.sum(1, keepdims=True)
            mean, unsure = weights @ self.shortlist.networks[:, self.links].astype(np.float32), 2 * weights
        else:
            mean = (belief @ strengths).reshape(len(obs), -1)
            unsure = 2 * ((belief @ strengths**2).reshape(len(obs), -1) - mean**2)
        values, network = obs[:, :n] * self.side, np.zeros((len(obs), n, n), np.float32)
        network[:, self.links] = mean
        drift = np.einsum("lj,lji->li", values, network) - values
        miss = np.tanh(5 * (values[:, 1:2] - abs(obs[:, 2 * n, None])))
        return np.hstack([2 * values, 2 * drift, miss, mean, unsure, np.minimum(5 * obs[:, 2 * n + 1, None], 1)])

    def act(self, output: Array) -> Array:
        return self.ways[output] * np.hstack([np.ones_like(self.side), self.side])


class MachinesView(BeliefView):
    """For the experiment: the network picks a machine and a design. Machines are sorted by the gain they promise."""

    tasks = ("Experiment",)

    def __init__(self, env: Any, lanes: int) -> None:
        super().__init__(env, lanes)
        self.choices = choice_actions(self.settings.machines)
        self.action_space = gym.spaces.Discrete(len(self.choices))
        self.counts = np.zeros((lanes, self.settings.machines, 12), np.float32)

    def see(self, obs: Array, began: Array, stepped: Array | None = None) -> Array:
        belief = self.belief(obs, began, stepped)
        gains = self.gains = expected_gains(belief, self.settings.hidden_rate)
        self.order = np.argsort(-np.maximum(gains[..., 1], gains[..., 0]), 1, kind="stable")
        count_trials(self.counts, obs, began, stepped)
        structure, strengths, _ = ouenvs.split_belief(belief)
        parts = [structure * 3 - 1, strengths * 2, np.sqrt(np.abs(gains)) * 8 - 1, np.sqrt(self.counts) - 0.5]
        ordered = np.concatenate(parts, -1)[self.lanes[:, None], self.order].reshape(len(obs), -1)
        return np.hstack([ordered, obs[:, self.settings.machines + 3, None] * 4 - 2])

    def act(self, output: Array) -> Array:
        rank, design = np.divmod(output, 4)
        machine = self.order[self.lanes, rank]
        self.expected_gain = self.gains[self.lanes, machine, design]
        return self.choices[4 * machine + design]


VIEWS = {"plain": View, "belief": BeliefView, "moves": MovesView, "steering": SteeringView, "machines": MachinesView}


def feature_count(view: str, env: Any) -> int:
    """How many numbers a network sees through a view."""
    space = getattr(env, "single_observation_space", env.observation_space)
    return VIEWS[view](env, 1).see(np.zeros((1, *space.shape), np.float32), np.ones(1, bool)).shape[1]
