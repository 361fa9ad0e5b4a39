"""The planner for every OU task and world."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

import ouenvs
from ouagents.environments import AnyEnv
from ouagents.ou.beliefs import Beliefs, TrueBeliefs
from ouagents.ou.discovery import Explorer
from ouagents.ou.menu import JUMP, Menu
from ouagents.ou.rollouts import RolloutPlanner
from ouagents.ou.sliders import SliderReader
from ouagents.policies.policy import Array, Memory
from ouagents.policies.scripted import Lanes, needed_lanes, of_lanes

# What becomes of each of a round's 16 plans. The first stays as it is.
_REPLACED, _DELAYED, _HASTENED, _TURNED, _SHIFTED, _SCALED, _PLANS = slice(1, 11), 11, 12, 13, 14, 15, 16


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
        if "band" in reader.parts:
            wide = len(reader.holdable) > 1
            return cls(steps=20 if wide else 40, worlds=6, rounds=4, rivals=4, price=0.15, discount=0.96, at_bounds=0.4)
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
        self.choices = np.append(self.holdable, -1).astype(np.float32)
        settings = self.env.task.lane_settings.made
        self.must_finish = settings.step_cost > 0 and bool(settings.hold_cost or settings.move_cost)

    def beliefs(self, lanes: int) -> Beliefs:
        """Where its worlds come from."""
        return Beliefs(self, lanes)

    def remember(self, lanes: int) -> dict[str, Any]:
        beliefs, steps = self.beliefs(lanes), self.search.steps
        forecaster = ouenvs.Forecaster(beliefs.learner, steps, self.hand_count, self.search.rivals)
        plans = np.zeros((3, lanes, steps, self.hand_count), np.float32)
        return super().remember(lanes) | {"beliefs": beliefs, "forecaster": forecaster, "plans": plans}

    def hold(self, obs: Array, memory: Memory) -> Array:
        memory.beliefs.watch(obs, memory.start)
        memory.plans[:, :, :-1] = memory.plans[:, :, 1:]
        memory.plans[:, memory.start] = -1
        lanes = needed_lanes(memory.needed)
        memory.beliefs.start(memory.forecaster, obs[lanes], lanes)
        worlds, plans = memory.beliefs.drawn(lanes, self.search.worlds, self.rng), memory.plans[:, lanes]
        for _ in range(self.search.rounds):
            tried = self._edited(plans, lanes)
            best = self._losses(memory.forecaster.run(worlds, tried, self.checkpoints)).argmin(1)
            plans = tried[:, np.arange(len(best)), :, :, best].swapaxes(0, 1)
        memory.plans[:, lanes] = plans
        variables, positions, strides = memory.plans[:, :, 0]
        return self.heading(variables, positions, strides, obs)

    def _losses(self, forecast: ouenvs.Forecast) -> Array:
        """(lanes, plans). Near the end of a race, `doubt` is too small to be worth any cost, so `fine_doubt` counts."""
        doubt = forecast.fine_doubt if self.must_finish else forecast.doubt
        losses = forecast.cost[:, -1] + self.search.price * doubt.mean(1)
        if "band" in self.parts:
            weights = np.float32(self.search.discount) ** self.checkpoints.astype(np.float32)
            losses -= -np.diff(weights, append=np.float32(0)) @ forecast.hits
        return losses

    def _edited(self, plans: Array, lanes: Lanes) -> Array:
        """From (3, lanes, steps, hands) plans, 16 of each on a last axis. An edit is to some steps of one hand."""
        steps, search = np.arange(self.search.steps)[:, None, None], self.search
        draws = self.rng.random((7, plans.shape[1], 1, 1, _PLANS), np.float32)
        first, length = np.floor(draws[0] ** 2 * search.steps), np.rint(search.steps ** draws[1])
        hand = np.floor(draws[2] * np.minimum(of_lanes(self.settings.hands, lanes, 3), self.hand_count))
        inside = (steps >= first) & (steps < first + length) & (np.arange(self.hand_count)[:, None] == hand)
        signed = 2 * draws[3] - 1
        holds = (
            self.choices[(draws[4] * len(self.choices)).astype(int)],
            np.where(draws[5] < search.at_bounds, np.sign(signed), signed),
            np.take(search.strides, (draws[6] * len(search.strides)).astype(int)),
        )
        new = np.repeat(plans[..., None], _PLANS, -1)
        np.copyto(new[..., _REPLACED], np.stack(holds, dtype=np.float32)[..., _REPLACED], where=inside[..., _REPLACED])
        np.copyto(new[:, :, 1:, :, _DELAYED], plans[:, :, :-1], where=(steps[1:] > first)[..., _DELAYED])
        np.copyto(new[:, :, :-1, :, _HASTENED], plans[:, :, 1:], where=(steps[:-1] >= first)[..., _HASTENED])
        new[1, ..., _TURNED] *= 1 - 2 * inside[..., _TURNED]
        new[1, ..., _SHIFTED] += 0.3 * signed[..., _SHIFTED] * inside[..., _SHIFTED]
        new[1 + (max(search.strides) < JUMP), ..., _SCALED] *= 1 + 0.5 * signed[..., _SCALED] * inside[..., _SCALED]
        return new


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
