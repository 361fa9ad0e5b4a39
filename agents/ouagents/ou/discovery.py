"""Scripted policies that intervene on an OU network to learn it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ouagents.environments import AnyEnv
from ouagents.ou.sliders import JUMP, SliderReader, watch_sliders
from ouagents.ou.tuned import Tunable
from ouagents.policies.policy import Array, Memory, uniform_actions
from ouagents.policies.scripted import Scripted

# What tuning tries, as shares of the bound.
REACHES, STRIDES = (0.3, 0.45, 0.6, 0.7, 0.8, 0.9, 1), (0.1, 0.15, 0.2, 0.25, 0.35, 0.5, 0.7, 1, JUMP)
CALMS = (None, 0, 0.2, 0.4, 0.6, 0.75, 0.9, 0.99)


class Explorer(SliderReader, Scripted):
    """Chooses holds. Where the task asks for answers, it gives each link its own observer's most probable strength."""

    def __init__(self, env: AnyEnv, seed: int | None = 0) -> None:
        super().__init__(env, seed)
        self.n, self.answers = self.settings.n, self.env.action_parts.get("answers")

    @cached_property
    def hand_count(self) -> int:
        """The most hands that it uses in any lane. A held variable tells nothing, so half are left free."""
        return 1 if self.env.choices is not None else max(min(int(np.max(self.settings.hands)), self.n // 2), 1)

    def remember(self, lanes: int) -> dict[str, Any]:
        return {"judge": self.own_observer(lanes)} if self.answers else {}

    def hold(self, obs: Array, memory: Memory) -> Array:
        """(lanes, action) continuous actions."""
        raise NotImplementedError

    def act(self, obs: Array, memory: Memory) -> Array:
        if self.answers:
            belief = self.link_belief(watch_sliders(self, memory.judge, obs, memory.start))
        actions = self.hold(obs, memory)
        if self.answers:
            actions[:, self.answers] = self.settings.answer_positions[belief.argmax(-1)]
        return self.playable(actions)

    def in_turn(self, turns: Array) -> Array:
        """(lanes, hands) the holdable variables whose turn it is."""
        holdable, hands = self.holdable, max(min(self.hand_count, self.n // 3), 1)  # blindly, more would slow it
        places = turns[:, None] * hands + np.arange(hands)
        return (holdable if len(holdable) else np.array([-1])).take(places, mode="wrap")

    def gently(self, variables: Array, positions: Array, obs: Array, stride: float, calm: float | None) -> Array:
        """Actions for (lanes, hands) holds, in moves of at most `stride`.

        Where nothing is to be held, the holdable variable that is farthest beyond `calm` is put back at 0.
        """
        values, positions = obs[:, self.parts["values"]], np.broadcast_to(positions, variables.shape)
        if calm is not None:
            sizes = np.where(self.settings.can_hold, abs(values), -1)
            is_calmed = ((variables < 0).all(1) & (sizes.max(1) > calm))[:, None]
            variables, positions = np.where(is_calmed, sizes.argmax(1)[:, None], variables), positions * ~is_calmed
        return self.heading(variables, positions, stride, obs)


class Passive(Explorer):
    """Only watches."""

    def hold(self, obs: Array, memory: Memory) -> Array:
        return np.zeros((len(obs), self.env.task.action_size), np.float32)


class RandomHolds(Explorer):
    """Uniformly random in all but its answers."""

    def hold(self, obs: Array, memory: Memory) -> Array:
        if self.env.choices is not None:
            chosen = uniform_actions(self.rng, self.action_space, len(obs))
            return self.env.choices.read(chosen, (len(obs), self.env.task.action_size))
        answered = self.answers.stop - self.answers.start if self.answers else 0
        drawn = 2 * self.rng.random((len(obs), self.action_size - answered), np.float32) - 1
        return np.insert(drawn, [self.answers.start] * answered, 0, 1) if answered else drawn


class HoldAndSwing(Explorer):
    """As people do: each holdable variable in turn is held at the top and then the bottom, for 3.6 seconds in all."""

    def hold(self, obs: Array, memory: Memory) -> Array:
        return self.holding(self.in_turn(memory.step // 36), 1 - 2 * (memory.step[:, None] // 18 % 2))


class RoundRobin(Explorer):
    """Each step throws the next holdable variable to a random bound."""

    def hold(self, obs: Array, memory: Memory) -> Array:
        variables = self.in_turn(memory.step)
        return self.holding(variables, 1 - 2 * self.rng.integers(2, size=variables.shape))


@dataclass(frozen=True, kw_only=True)
class Timetable(Tunable):
    """The turns of a `Schedule`. The defaults are round robin's.

    Attributes:
        swings: The positions at which a variable is held in its turn.
        keep: The steps at each.
        sides: How a position is chosen: a "random" side, sides that "alternate", the side "opposite" to where the
            variable is or the "same" one, or "anywhere" between the two.
        parks: Whether a turn ends with one more step that puts the variable at 0.
        rest: The steps of watching after a turn.
        reach: The farthest position, as a share of the bound.
        stride: The longest move in a step, likewise.
        calm: While it rests, it puts a variable that is beyond this share of the bound back at 0.
    """

    policy = "schedule"
    tried: ClassVar[dict[str, tuple[Any, ...]]] = {
        "rest": (0, 1, 2, 3, 5, 8, 12, 20, 50, 500),
        "keep": (1, 2, 3, 4, 6, 9, 13, 20),
        "stride": STRIDES,
        "calm": CALMS,
        "sides": ("random", "alternate", "opposite", "same", "anywhere"),
        "swings": (1, 2, 3, 4, 6, 10),
        "parks": (False, True),
        "reach": REACHES,
    }

    swings: int = 1
    keep: int = 1
    sides: str = "random"
    parks: bool = False
    rest: int = 0
    reach: float = 1
    stride: float = JUMP
    calm: float | None = None


class Schedule(Explorer):
    """The best script for an id: the variables are held in turn, by a tuned `Timetable`. It ignores the belief."""

    def __init__(self, env: AnyEnv, seed: int | None = 0, **timetable: Any) -> None:
        super().__init__(env, seed)
        self.timetable = Timetable.of(self.env.name, **timetable)

    def remember(self, lanes: int) -> dict[str, Any]:
        return super().remember(lanes) | {"positions": np.zeros((lanes, 1))}

    def hold(self, obs: Array, memory: Memory) -> Array:
        table, swinging = self.timetable, self.timetable.swings * self.timetable.keep
        turn, phase = np.divmod(memory.step, swinging + table.parks + table.rest)
        variables, phase = self.in_turn(turn), phase[:, None]
        anywhere = self.rng.uniform(-1, 1, variables.shape)
        same = np.where(np.take_along_axis(obs[:, self.parts["values"]], variables, 1) < 0, -1, 1)
        alternate = 1 - 2 * ((phase // table.keep + turn[:, None] // max(len(self.holdable), 1)) % 2)
        sides = {"random": np.sign(anywhere), "alternate": alternate, "opposite": -same, "same": same}
        memory.positions = np.where(
            phase % table.keep, memory.positions, sides.get(table.sides, anywhere) * table.reach
        )
        variables = np.where(phase < swinging + table.parks, variables, -1)
        return self.gently(variables, memory.positions * (phase < swinging), obs, table.stride, table.calm)
