"""The planner for every OU task and world."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

import ouenvs
from ouagents.environments import AnyEnv
from ouagents.ou.beliefs import Beliefs, TrueBeliefs
from ouagents.ou.discovery import Explorer
from ouagents.ou.menu import Menu
from ouagents.ou.rollouts import RolloutPlanner
from ouagents.ou.sliders import JUMP, SliderReader
from ouagents.policies.policy import Array, Memory
from ouagents.policies.scripted import needed_lanes


@dataclass(frozen=True, kw_only=True)
class Search:
    """How hard the planner searches, and for what.

    Attributes:
        steps: The length of a plan.
        worlds: How many it imagines.
        rounds: Of 15 edits each, in every step.
        rivals: As in `ouenvs.Forecaster`.
        price: Of a nat of doubt, in reward.
        discount: Of a step's reward.
        strides: The longest moves that an edit gives a hold, as shares of the bound.
        at_bounds: The share of edits that head for a bound.
    """

    steps: int
    worlds: int = 8
    rounds: int = 4
    rivals: int = 16
    price: float = 1.0
    discount: float = 1.0
    strides: tuple[float, ...] = (JUMP,)
    at_bounds: float = 0.85

    @classmethod
    def suiting(cls, reader: SliderReader) -> Self:
        """Longer plans where holds are slow or dear, and more worlds where plans are short."""
        settings, steps = reader.env.task.lane_settings.made, Menu(reader).steps
        if "band" in reader.parts and len(reader.holdable) > 1:
            return cls(steps=20, worlds=6, rivals=4, price=0.15, discount=0.96, at_bounds=0.4)
        if "band" in reader.parts:  # one slow hand: steering it teaches enough, and a price on doubt gains nothing
            return cls(steps=48, worlds=12, rounds=6, rivals=0, discount=0.975, at_bounds=0.4)
        found = cls(steps=steps - 2, worlds=32, rounds=6) if steps < 12 else cls(steps=steps + 4)
        if settings.step_cost > 0:  # a nat takes about three steps, or a third of a hold
            found = replace(found, price=3 * settings.step_cost + 0.35 * max(settings.hold_cost, 0))
        if settings.move_cost > 0 and settings.actions != "discrete":
            found = replace(found, strides=(0.1, 0.15, 0.2, 0.3, 0.45))
        return replace(found, at_bounds=0.3) if settings.shapes != ("linear",) or settings.hidden else found


class Planner(Explorer):
    """Improves a plan of holds by random edits, takes its first step, and goes on improving the rest in the next.

    A plan is judged by `ouenvs.Forecaster` in worlds from its posterior: by its costs, the doubt that it leaves the
    env's observer along the way, and in control its time in the band. Like an agent that was trained on the task, it
    knows which networks are listed, but not which of them it faces.
    """

    def __init__(self, env: AnyEnv, seed: int | None = 0, **search: Any) -> None:
        super().__init__(env, seed)
        self.search = replace(Search.suiting(self), **search)
        self.checkpoints = np.unique(np.linspace(0, self.search.steps, 6 + 3 * ("band" in self.parts))[1:].round())
        self.prices = self._prices()

    def beliefs(self, lanes: int) -> Beliefs:
        """Where its worlds come from."""
        return Beliefs(self, lanes)

    def remember(self, lanes: int) -> dict[str, Any]:
        beliefs, search, hands = self.beliefs(lanes), self.search, self.hand_count
        searcher = ouenvs.PlanSearch(
            beliefs.learner, search.steps, self.holdable, hands, search.rivals, search.strides, search.at_bounds
        )
        plans = np.zeros((lanes, search.steps, hands, 3), np.float32)
        return super().remember(lanes) | {"beliefs": beliefs, "searcher": searcher, "plans": plans}

    def hold(self, obs: Array, memory: Memory) -> Array:
        memory.beliefs.watch(obs, memory.start)
        memory.plans[:, :-1] = memory.plans[:, 1:]
        memory.plans[memory.start] = -1
        lanes = needed_lanes(memory.needed)
        memory.beliefs.start(memory.searcher, obs[lanes], lanes)
        worlds = memory.beliefs.drawn(lanes, self.search.worlds, self.rng)
        memory.plans[lanes] = memory.searcher.improve(
            worlds, memory.plans[lanes], self.checkpoints, self.prices, self.search.rounds, self.rng
        )
        variables, positions, strides = memory.plans[:, 0].transpose(2, 0, 1)
        return self.heading(variables, positions, strides, obs)

    def _prices(self) -> ouenvs.Forecast:
        """Of each figure at each checkpoint.

        Near the end of a race `doubt` is too small to be worth any cost. So where holds cost, `fine_doubt` counts.
        """
        settings = self.env.task.lane_settings.made
        prices = ouenvs.Forecast(*np.zeros((len(ouenvs.Forecast._fields), len(self.checkpoints)), np.float32))
        must_finish = settings.step_cost > 0 and (settings.hold_cost or settings.move_cost)
        (prices.fine_doubt if must_finish else prices.doubt)[:] = self.search.price / len(self.checkpoints)
        prices.cost[-1] = 1
        if "band" in self.parts:
            prices.hits[:] = np.diff(self.search.discount**self.checkpoints, append=0)
        return prices


def best_planner(env: AnyEnv, seed: int | None = 0) -> Explorer:
    """The policy `planner`. In the paper's own race greedy leaves little to gain, and only rollouts gain it."""
    return (RolloutPlanner if RolloutPlanner.suits(SliderReader(env)) else Planner)(env, seed)


class LocalPlanner(Planner):
    """The planner, with the local observer's belief."""

    def beliefs(self, lanes: int) -> Beliefs:
        return Beliefs(self, lanes, observer="local")


class Oracle(Planner):
    """The planner, told the true network."""

    def __init__(self, env: AnyEnv, seed: int | None = 0, **search: Any) -> None:
        super().__init__(env, seed, **{"worlds": 1, "rivals": 0} | search)

    def beliefs(self, lanes: int) -> Beliefs:
        return TrueBeliefs(self, lanes)
