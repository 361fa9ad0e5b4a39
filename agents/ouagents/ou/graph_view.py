"""How the graph network sees an OU task."""

import math
from typing import Any

import gymnasium as gym
import numpy as np

import ouenvs
from ouagents.environments import AnyEnv
from ouagents.ou.beliefs import Beliefs
from ouagents.ou.lookahead import Lookahead
from ouagents.ou.menu import Menu
from ouagents.ou.sliders import SliderReader, reach
from ouagents.policies.graph import GraphLayout
from ouagents.policies.policy import Array
from ouagents.policies.scripted import of_lanes
from ouagents.policies.views import GraphView

_RIVALS = 12
_OWN_PARTS = ("values", "held", "recent", "time_left", "budget", "band")


class SliderGraphView(SliderReader, GraphView):
    """The network picks a move from a `Menu`. It sees forecasts of each, made once or kept up, in the likeliest world.

    No feature changes when a variable's sign is turned, or grows with the number of variables. Answers, where the task
    asks for them, are its own observer's most probable strengths.
    """

    def __init__(self, env: AnyEnv, lanes: int) -> None:
        SliderReader.__init__(self, env)
        GraphView.__init__(self, env, lanes)
        settings, self.beliefs, self.menu = self.settings, Beliefs(self, lanes), Menu(self)
        self.lookahead = Lookahead(self, self.beliefs.learner)
        self.checkpoints = [0, 2, math.isqrt(2 * self.menu.steps) + 1, self.menu.steps]
        self.forecaster = ouenvs.Forecaster(self.beliefs.learner, self.menu.steps, rivals=_RIVALS)
        self.action_space = gym.spaces.Discrete(len(self.menu.variables))
        self.off_diagonal = ~np.eye(settings.n, dtype=bool)

    @classmethod
    def can_set(cls, action_parts: Any) -> bool:
        return set(action_parts) - {"answers"} == {"grips", "positions"}

    def watch(self, obs: Array, began: Array, stepped: Array | None) -> None:
        self.beliefs.watch(obs, began, stepped)

    def features(self, obs: Array) -> Array:
        """The constants bring each feature to about ±1. Saved policies rely on them, and on the features' order.

        Until the end, arrays have the lanes last, which NumPy is quickest with.
        """
        self.obs, values = obs, np.ascontiguousarray(obs[:, self.parts["values"]].T)
        outlook = self.lookahead.outlook(self.lanes)
        self.beliefs.start(self.forecaster, obs, self.lanes)
        forecast = self.forecaster.run(self.beliefs.likeliest(self.lanes), self.menu.once_and_kept, self.checkpoints)
        of_variables, of_links = self._graph(obs, values, outlook)
        of_whole, of_moves = self._moves(values, outlook, forecast)
        for name, part in self.parts.items():
            if name not in _OWN_PARTS:
                of_whole += list(obs[:, part].T)
        of_whole += [self.column(obs, name) if name in self.parts else 1 for name in ("time_left", "budget")]
        groups = of_whole, of_variables, of_links, of_moves
        self.layout = GraphLayout(len(values), tuple(self.menu.variables), tuple(map(len, groups)))  # type: ignore[arg-type]
        rows = np.empty((self.layout.size, len(obs)), np.float32).T
        for part, group in zip(self.layout.split(rows), groups, strict=True):
            for column, feature in zip(np.moveaxis(part, (-1, 0), (0, -1)), group, strict=True):
                column[...] = feature
        return rows

    def _graph(self, obs: Array, values: Array, outlook: ouenvs.Outlook) -> tuple[list[Array], list[Array]]:
        """The (n, lanes) features of variables, and the (effect, cause, lanes) ones of links."""
        n, largest = len(values), max(map(abs, self.settings.strengths))
        mean, variance, alignment, lead, taught = square = np.zeros((5, n, *values.shape), np.float32)
        square[:3, self.off_diagonal] = np.reshape(
            [outlook.mean, outlook.variance, outlook.alignment], (3, -1, len(obs))
        )
        if self.beliefs.knower is not self.beliefs.learner:  # how well the learner is doing, as the knower sees it
            known, learned = (
                self.link_belief(each[self.lanes]) for each in (self.beliefs.belief, self.beliefs.learner_belief)
            )
            lead.swapaxes(0, 1)[self.off_diagonal] = np.log(1.001 - known.max(-1).T) / 4
            taught.swapaxes(0, 1)[self.off_diagonal] = np.log(1.001 - np.einsum("lks,lks->kl", known, learned)) / 4
        elif self.beliefs.hidden_part:  # its own observer is too sure, and the env's is not
            known = self.link_belief(obs[:, len(self.env.task.low) :])
            lead.swapaxes(0, 1)[self.off_diagonal] = np.log(1.001 - known.max(-1).clip(0, 1).T) / 4
        mean, effect, doubt = mean / largest, values[:, None], outlook.doubt / 5 + 0.5
        pull, best = (mean * values).sum(1), outlook.now.max(0) + 0.02
        of_variables = [
            abs(values) * 2 - 1,
            np.clip(pull * values, -2, 2),  # positive where its causes keep it on its side
            np.minimum(abs(pull), 2),
            doubt.clip(max=1.5),
            (is_worst := np.exp(outlook.doubt - outlook.doubt.max(0))),  # 1 for the one that a race waits for
            outlook.now / best,
            np.minimum(outlook.following / best, 3),
            np.log(self.beliefs.hidden_odds(obs).T + 0.02) / 3 + 1.3,
        ]
        unsure = np.log(variance / largest**2 * 1e4 + 1) / 6
        of_links = [
            abs(mean),
            mean * values * effect,  # whether it pushes its effect outward
            mean * mean.swapaxes(0, 1),  # the sign of a loop of two
            unsure,
            unsure * abs(values),
            unsure * abs(effect),
            unsure * is_worst[:, None],
            alignment * values,
            lead,
            taught,
        ]
        return of_variables, of_links

    def _moves(
        self, values: Array, outlook: ouenvs.Outlook, forecast: ouenvs.Forecast
    ) -> tuple[list[Any], list[Array]]:
        """The (lanes,) features of the whole, and the (moves, lanes) ones of moves. Move 0 watches."""
        n, owners, holds = len(values), self.menu.variables, (self.menu.variables >= 0)[:, None]
        positions, strides = self.menu.moves[1:, :, None]
        start, strides = values[owners] * holds, np.minimum(strides, reach(self.settings, self.lanes))
        step = np.clip(positions - start, -strides, strides)
        aim = start + step
        costs = [of_lanes(each, self.lanes) for each in (self.settings.hold_cost, self.settings.move_cost)]
        self.costs = (costs[0] + costs[1] * step * step) * holds
        # What greedy expects of a move to the same side.
        gain, best = outlook.scores[np.where(owners < 0, -1, 2 * owners + (positions[:, 0] < 0))], outlook.scores.max(0)
        gain = np.where(positions == 0, outlook.scores[-1], gain)
        of_whole = [np.log(best + 1e-3) / 2, *np.tanh(np.broadcast_arrays(*costs))]
        of_moves = [holds, abs(aim), aim * start, abs(step), np.tanh(2 * self.costs), (gain - best) / (best + 0.02) * 4]
        # At each checkpoint, how far a move falls short of the best one, as a share of what the best one achieves.
        for doubt in forecast.doubt, forecast.fine_doubt:
            now, *later = np.ascontiguousarray(doubt.transpose(1, 2, 0))
            of_whole.append(np.log(now[0] / n + 0.01) / 2)
            for each in later:
                least = each.min(0)
                scale = 3 / (abs(now[0] - least) + 0.02 + 0.02 * now[0])
                of_whole += [np.log(scale) / 3, np.log(least / n + 0.01) / 2]
                of_moves += list(np.tanh((least - each) * scale / 2).reshape(2, len(owners), -1) * 3 + 1)
        if "band" in self.parts:
            for summed, unit in (forecast.hits, 3), (-forecast.miss, 10):
                for each, steps in zip(summed.transpose(1, 2, 0)[1:], self.checkpoints[1:], strict=True):
                    most = each.max(0)
                    of_whole += [most / steps * 2, (most - each[0]) / steps * unit]
                    of_moves += list(
                        np.tanh((each - most) / (most - each.min(0) + 0.05) * 2).reshape(2, len(owners), -1) * 2 + 1
                    )
        return of_whole, of_moves

    def act(self, output: Array) -> Array:
        variables, positions, strides = self.menu.moves[:, output, None]
        actions = self.heading(variables, positions, strides, self.obs)
        if answers := self.env.action_parts.get("answers"):
            belief = self.link_belief(self.beliefs.belief[self.lanes])
            actions[:, answers] = self.settings.answer_positions[belief.argmax(-1)]
            if self.outer is None:
                is_last = self.column(self.obs, "time_left") * of_lanes(self.settings.horizon, self.lanes) < 1.5
                self.expected_reward = (
                    is_last * (belief.max(-1).mean(1) - 1) - self.costs[output, np.arange(len(output))]
                )
        return self.playable(actions)
