"""Simple policies for the control tasks."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

import ouenvs
from ouagents.environments import AnyEnv
from ouagents.ou.beliefs import Beliefs
from ouagents.ou.menu import Menu
from ouagents.ou.sliders import JUMP, SliderReader, typical
from ouagents.ou.tuned import Tunable
from ouagents.policies.policy import Array, Memory
from ouagents.policies.scripted import Scripted, needed_lanes

Y = 1
_WORLDS = 6  # that greedy imagines


class PID(SliderReader, Scripted):
    """Has no model. It sets a variable from Y's error, its sum and its change.

    It holds the variable that Y's steps have gone with most, for better or worse, and learns its sign in the same way.
    """

    def remember(self, lanes: int) -> dict[str, Any]:
        levers = {name: np.zeros((lanes, len(self.holdable))) for name in ("x", "agreement")}
        return levers | {name: np.zeros(lanes) for name in ("y", "summed")}

    def act(self, obs: Array, memory: Memory) -> Array:
        going, band, values = ~memory.start, self.column(obs, "band"), obs[:, self.parts["values"]]
        y, holdable = values[:, Y], self.holdable
        error, change = band - y, (y - memory.y) * going
        pushed = (y - ouenvs.expected_value(memory.y, 0, typical(self.settings.omega))) * going
        memory.summed = np.clip(memory.summed * going + error, -20, 20)
        memory.agreement = memory.agreement * going[:, None] + memory.x * pushed[:, None]
        memory.x, memory.y = values[:, holdable], y
        lever = abs(memory.agreement).argmax(1)[:, None]
        wanted = (0.7 * band + 1.5 * error + 0.02 * memory.summed - 2 * change).clip(-1, 1)[:, None]
        sign = np.where(np.take_along_axis(memory.agreement, lever, 1) >= 0, 1, -1)
        return self.playable(self.heading(holdable[lever], sign * wanted, JUMP, obs))


@dataclass(frozen=True, kw_only=True)
class SteeringPace(Tunable):
    """How greedy's moves are paced in control. The defaults are greedy's own.

    Attributes:
        keep: The steps for which a move is kept, and over which it is judged.
        rest: The steps of watching after those.
        curiosity: The worth of a nat of doubt, against Y's being a whole bound from the band's centre for a step.
    """

    policy = "paced-greedy"
    tried: ClassVar[dict[str, tuple[Any, ...]]] = {
        "keep": (1, 2, 3, 4, 6, 9, 13),
        "curiosity": (0, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3),
        "rest": (0, 1, 2),
    }

    keep: int = 1
    rest: int = 0
    curiosity: float = 0.03


class SteeringGreedy(SliderReader, Scripted):
    """The move that brings Y nearest to the band's centre in the first step that it reaches, at each lag.

    It averages over worlds from its posterior, weighs costs, and gives a little for what the move would teach.
    """

    pace = SteeringPace()

    def __init__(self, env: AnyEnv, seed: int | None = 0) -> None:
        super().__init__(env, seed)
        self.menu = Menu(self)

    def remember(self, lanes: int) -> dict[str, Any]:
        beliefs, steps = Beliefs(self, lanes), min(self.pace.keep + self.settings.forms.longest_lag, 64)
        forecaster = ouenvs.Forecaster(beliefs.learner, steps)
        return {"beliefs": beliefs, "forecaster": forecaster, "steps": steps, "move": np.zeros(lanes, np.intp)}

    def act(self, obs: Array, memory: Memory) -> Array:
        memory.beliefs.watch(obs, memory.start)
        phase = memory.step % (self.pace.keep + self.pace.rest)
        if (choosing := memory.needed & (phase == 0)).any():
            lanes = needed_lanes(choosing)
            memory.beliefs.start(memory.forecaster, obs[lanes], lanes)
            worlds = memory.beliefs.drawn(lanes, _WORLDS, self.rng)
            forecast = memory.forecaster.run(worlds, self.menu.kept, [memory.steps])
            memory.move[lanes] = (forecast.miss + forecast.cost + self.pace.curiosity * forecast.doubt)[:, 0].argmin(1)
        variables, positions, strides = self.menu.moves[:, memory.move * (phase < self.pace.keep), None]
        return self.playable(self.heading(variables, positions, strides, obs))


class PacedSteeringGreedy(SteeringGreedy):
    """The same, keeping each move for some steps. Its `SteeringPace` is tuned for each id."""

    def __init__(self, env: AnyEnv, seed: int | None = 0, **pace: Any) -> None:
        super().__init__(env, seed)
        self.pace = SteeringPace.of(self.env.name, **pace)
