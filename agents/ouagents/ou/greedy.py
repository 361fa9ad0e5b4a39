"""The greedy Bayesian, and the same at a tuned pace."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

import ouenvs
from ouagents.environments import AnyEnv
from ouagents.ou.discovery import CALMS, REACHES, STRIDES, Explorer
from ouagents.ou.lookahead import Lookahead
from ouagents.ou.sliders import JUMP, reach, watch_sliders
from ouagents.ou.tuned import Tunable
from ouagents.policies.policy import Array, Memory
from ouagents.policies.scripted import Lanes, fewest_lanes, needed_lanes, of_lanes, spread

_PRICED_STRIDES = (0.1, 0.2, 0.35, 0.6, 1, JUMP)  # among which it chooses, where moves cost


@dataclass(frozen=True, kw_only=True)
class Pace(Tunable):
    """How greedy's moves are paced. The defaults are greedy's own.

    Attributes:
        keep: The steps for which a move is kept.
        rest: The steps of watching after those.
        reach: The farthest position, as a share of the bound.
        stride: The longest move in a step, likewise.
        thrift: Multiplies the costs that it weighs.
        least_gain: In bits: a hold that promises less than this over watching is not made.
        calm: While it would watch, it puts a variable that is beyond this share of the bound back at 0.
    """

    policy = "paced-greedy"
    tried: ClassVar[dict[str, tuple[Any, ...]]] = {
        "keep": (1, 2, 3, 4, 6, 9, 13, 20),
        "rest": (0, 1, 2, 3, 5, 8, 12),
        "thrift": (0, 0.01, 0.03, 0.06, 0.1, 0.2, 0.35, 0.6, 1, 2),
        "stride": STRIDES,
        "reach": REACHES,
        "least_gain": (-1, -0.1, -0.01, 0, 0.01, 0.03, 0.1, 0.3, 1),
        "calm": CALMS,
    }

    keep: int = 1
    rest: int = 0
    reach: float = 1
    stride: float = JUMP
    thrift: float = 1
    least_gain: float = 0
    calm: float | None = None


class Greedy(Explorer):
    """The move with the most expected bits, less its costs, in this step and in the first that it informs at each lag.

    Further hands take the next best variables, given those that are held already.
    """

    pace = Pace()

    def __init__(self, env: AnyEnv, seed: int | None = 0) -> None:
        super().__init__(env, seed)
        observer = self.own_observer(fewest_lanes(env), by_effect=True)
        Lookahead(self, observer)  # refuses a world that is too large
        self.hypotheses = observer.hypotheses
        self.asks_judge = bool(self.answers) and not self.settings.hidden  # one observer then serves both ends
        settings, moves = self.settings, np.arange(2 * self.n + 1)[:, None]
        self.holds_at_bounds = np.where(moves < 2 * self.n, moves // 2, -1), 1 - 2 * (moves % 2)
        self.moves = self.holding(*self.holds_at_bounds)
        is_linear = settings.shapes == ("linear",) and "shapes" not in (observer.settings.assumed or ())
        self._free = settings if self.holds_freely and is_linear else None

    def remember(self, lanes: int) -> dict[str, Any]:
        kept = super().remember(lanes)
        observer = kept["judge"] if self.asks_judge else self.own_observer(lanes, by_effect=True)
        return kept | {"observer": observer, "lookahead": Lookahead(self, observer)}

    def act(self, obs: Array, memory: Memory) -> Array:
        if not self.asks_judge:
            watch_sliders(self, memory.observer, obs, memory.start)
        return super().act(obs, memory)

    def hold(self, obs: Array, memory: Memory) -> Array:
        lanes = needed_lanes(memory.needed)
        if self.settings is self._free:  # the same choice, without the weighing
            return spread(self.moves.take(memory.lookahead.outlook(lanes).best, 0), lanes, len(obs))
        return spread(self.holding(*self.best_holds(memory, obs[lanes], lanes)), lanes, len(obs))

    def best_holds(self, memory: Memory, obs: Array, lanes: Lanes) -> tuple[Array, Array]:
        """For some lanes and their observations: (lanes, hands) variables, or −1 for none, and positions."""
        settings, pace, rows = self.settings, self.pace, np.arange(len(obs))
        is_priced = pace.thrift and np.count_nonzero(settings.move_cost)
        strides = sorted({min(each, pace.stride) for each in _PRICED_STRIDES}) if is_priced else [pace.stride]
        held = np.full((len(memory.step), self.n), np.nan, np.float32) if self.hand_count > 1 else None
        owners = np.arange(2 * self.n * len(strides)) // 2 % self.n
        variables, positions = np.full((2, len(obs), self.hand_count), -1, np.float32)
        for hand in range(self.hand_count):
            outlooks = [memory.lookahead.outlook(lanes, each, pace.reach, held) for each in strides]
            weighed = [self._weigh(outlook, obs, lanes, each) for outlook, each in zip(outlooks, strides, strict=True)]
            worth, aims = weighed[0]
            if is_priced:
                worth, aims = map(np.concatenate, zip(*(np.broadcast_arrays(*each) for each in weighed), strict=True))
            if hand:
                worth = np.where((owners[:, None, None] == variables).any(-1), -1, worth)
            move = worth.argmax(0)
            is_idle = (worth[move, rows] < 0) | (hand >= of_lanes(settings.hands, lanes))
            variables[:, hand], positions[:, hand] = (
                np.where(is_idle, -1, owners[move]),
                aims[move, rows % aims.shape[1]],
            )
            if held is not None:  # for the next hand this variable is in its place, and teaches no more
                busy = np.flatnonzero(~is_idle)
                held[memory.lanes[lanes][busy], owners[move[busy]]] = positions[busy, hand]
        return variables, positions

    def _weigh(self, outlook: ouenvs.Outlook, obs: Array, lanes: Lanes, stride: float) -> tuple[Array, Array]:
        """(2n, lanes) the nats that each hold is worth over watching, less its costs; and its position."""
        settings, pace = self.settings, self.pace
        worth = outlook.scores[:-1] - outlook.scores[-1]
        aims = outlook.positions
        prices = [
            pace.thrift * math.log(2) * of_lanes(each, lanes) for each in (settings.hold_cost, settings.move_cost)
        ]
        if stride < JUMP or np.count_nonzero(prices[1]):
            values = obs[:, self.parts["values"]].T.repeat(2, 0)
            step = np.clip(aims - values, -stride, stride)
            worth -= prices[1] * np.minimum(abs(step), reach(settings, lanes)) ** 2
            aims = aims if stride == pace.stride and pace.keep > 1 else values + step  # one that is kept goes on
        worth -= prices[0] + pace.least_gain * math.log(2)
        if settings.holdable is not None:
            worth[~settings.can_hold.repeat(2)] = -np.inf
        return worth, aims


class PacedGreedy(Greedy):
    """Takes greedy's move, keeps it for some steps, and rests. Its `Pace` is tuned for each id."""

    def __init__(self, env: AnyEnv, seed: int | None = 0, **pace: Any) -> None:
        super().__init__(env, seed)
        self.pace = Pace.of(self.env.name, **pace)

    def remember(self, lanes: int) -> dict[str, Any]:
        variables, positions = np.zeros((2, lanes, self.hand_count), np.float32)
        return super().remember(lanes) | {"variables": variables, "positions": positions}

    def hold(self, obs: Array, memory: Memory) -> Array:
        phase = memory.step % (self.pace.keep + self.pace.rest)
        if (choosing := memory.needed & (phase == 0)).any():
            lanes = needed_lanes(choosing)
            memory.variables[lanes], memory.positions[lanes] = self.best_holds(memory, obs[lanes], lanes)
        variables = np.where(phase[:, None] < self.pace.keep, memory.variables, -1)
        return self.gently(variables, memory.positions, obs, self.pace.stride, self.pace.calm)
