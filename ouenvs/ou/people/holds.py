"""How people hold the sliders: finding their holds in an episode, and a model that holds as they do."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouenvs import checks
from ouenvs._simd.compiler import jit
from ouenvs.fitting.parameters import Floats
from ouenvs.recording.episode import Episode

SECONDS_PER_STEP = 0.1
_FAR = 0.5  # a swing goes from beyond this share of the bound to beyond it on the other side
_TIME_TO_SPARE = 100  # steps: only a release this long before the end shows whether a person had chosen to stop


class Hold(NamedTuple):
    """One press and release: a hand set the rows from `start` up to `stop`."""

    start: int
    stop: int
    variable: int


def holds_of(episode: Episode) -> list[Hold]:
    """An episode's holds, in the order in which they began."""
    edges = np.diff(episode.steps.get("pressed", episode.steps["held"]).T.astype(int), prepend=0, append=0)
    variables, rows = np.nonzero(edges)
    return sorted(map(Hold, rows[::2].tolist(), rows[1::2].tolist(), variables[::2].tolist(), strict=True))


@dataclass(frozen=True, kw_only=True)
class HoldHabits:
    """How someone holds the sliders. The defaults are `fitted` to the test trials of Davis, Bramley & Rehder (2020).

    They wait, and take the first variable. They drag it to one end, keep it there, and now and then swing it to the
    other. After a pause they take another. Once they have held them all, they may stop. Times are gamma distributed.

    Attributes:
        idle: The chance of an episode without any hold.
        wait: The mean steps before the first hold.
        wait_sd: Their standard deviation.
        first: The mean steps of a variable's first hold.
        first_sd: Their standard deviation.
        again: The mean steps of its later holds.
        again_sd: Their standard deviation.
        pause: The mean steps between holds.
        pause_sd: Their standard deviation.
        onward: The chance of taking the next variable, while some have not been held. Otherwise it is the same one.
        stop: The chance of stopping after a hold, once all have been held. Otherwise any is taken.
        speed: The share of the bound that the hand covers in a step.
        swing: The chance of a swing, in each step at rest.
    """

    idle: float = 0.0333
    wait: float = 15.3
    wait_sd: float = 13.6
    first: float = 42.3
    first_sd: float = 31.1
    again: float = 23.0
    again_sd: float = 23.9
    pause: float = 33.3
    pause_sd: float = 25.7
    onward: float = 0.766
    stop: float = 0.339
    speed: float = 0.374
    swing: float = 0.0313

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name in ("idle", "onward", "stop", "swing"):
                checks.number(name, value, 0, 1)
            else:
                checks.positive(name, value)

    @classmethod
    def fitted(cls, episodes: Iterable[Episode]) -> Self:
        """The habits of some people, by matching means, spreads and rates.

        Args:
            episodes: OU episodes. Where they show nothing of a habit, it keeps its default.

        Returns:
            The habits.
        """
        seen: dict[str, list[float]] = {name: [] for name in vars(cls()) if not name.endswith("_sd")}
        for episode in episodes:
            shares, holds = episode.steps["values"] / episode.arguments.get("bound", 100), holds_of(episode)
            count, visited = len(episode.arguments.get("holdable") or shares.T), set[int]()
            seen["idle"].append(not holds)
            seen["wait"] += [hold.start for hold in holds[:1]]
            for hold, following in zip(holds, [*holds[1:], None], strict=False):
                seen["again" if hold.variable in visited else "first"].append(hold.stop - hold.start)
                visited.add(hold.variable)
                if following:
                    seen["pause"].append(max(following.start - hold.stop, 1))
                    seen["onward"] += [following.variable not in visited] * (len(visited) < count)
                if len(visited) >= count and hold.stop < len(episode) - _TIME_TO_SPARE:
                    seen["stop"].append(following is None)
                path = shares[hold.start : hold.stop, hold.variable]
                moves, swings = np.abs(np.diff(path)), np.count_nonzero(np.diff(np.sign(path[np.abs(path) > _FAR])))
                seen["speed"] += moves[moves > 0].tolist()
                seen["swing"] += [1] * swings + [0] * int((moves == 0).sum() - swings)
        found = {name: float(np.mean(each)) for name, each in seen.items() if each}
        spreads = {f"{name}_sd": float(np.std(seen[name])) for name in found if hasattr(cls, f"{name}_sd")}
        return cls(**found | {name: spread for name, spread in spreads.items() if spread})


_VARIABLE, _IS_HOLDING, _LEFT, _HAND, _TARGET, _VISITED = range(6)  # a lane's state; `_VARIABLE` counts the holdable


class HumanHolds:
    """Holds like a person's, for a batch of episodes. They do not depend on what the network does.

    Args:
        lanes: The size of the batch.
        holdable: (n,) which variables can be held.
        habits: By default, those of the OU paper's participants.
    """

    def __init__(self, lanes: int, holdable: Sequence[bool] | ArrayLike, habits: HoldHabits | None = None) -> None:
        self._holdable, self._habits = np.flatnonzero(holdable), tuple(map(float, astuple(habits or HoldHabits())))
        self._state = np.zeros((lanes, 6))

    def step(self, shares: ArrayLike, began: ArrayLike, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Choose the holds of one step.

        Args:
            shares: (lanes, n) the values now, as shares of the bound.
            began: (lanes,) where this is the start of an episode.
            rng: The source of the draws.

        Returns:
            The `grips` and the `positions` of the actions, each (lanes, n).
        """
        values, starts = np.array(shares, float, order="C"), np.full(len(self._state), began, bool)
        if values.ndim != 2 or len(values) != len(starts) or values.shape[1] <= self._holdable.max(initial=0):
            raise ValueError(f"shares must have the shape ({len(starts)}, n), not {values.shape}")
        grips, positions = _move(self._state, values, starts, self._holdable, self._habits, rng)
        return grips, positions


@jit
def _duration(mean: float, deviation: float, rng: np.random.Generator) -> float:
    return max(np.rint(rng.gamma((mean / deviation) ** 2, deviation**2 / mean)), 1.0)


@jit
def _move(
    state: Floats,
    shares: Floats,
    began: NDArray[np.bool_],
    holdable: NDArray[np.intp],
    habits: tuple[float, ...],
    rng: np.random.Generator,
) -> Floats:
    idle, wait, wait_sd, first, first_sd, again, again_sd, pause, pause_sd, onward, stop, speed, swing = habits
    actions = np.zeros((2, *shares.shape))
    for lane in range(len(state) if len(holdable) else 0):
        own = state[lane]
        if began[lane]:
            own[:] = 0
            own[_LEFT] = np.inf if rng.random() < idle else _duration(wait, wait_sd, rng) - 1
        if own[_LEFT] <= 0 and own[_IS_HOLDING]:
            is_done = own[_VISITED] == len(holdable) and rng.random() < stop
            own[_IS_HOLDING], own[_LEFT] = 0, np.inf if is_done else _duration(pause, pause_sd, rng)
        elif own[_LEFT] <= 0:
            if own[_VISITED] < len(holdable) and (not own[_VISITED] or rng.random() < onward):
                own[_VARIABLE], own[_LEFT] = own[_VISITED], _duration(first, first_sd, rng)
                own[_VISITED] += 1
            else:
                own[_LEFT] = _duration(again, again_sd, rng)
                if own[_VISITED] == len(holdable):
                    own[_VARIABLE] = int(rng.random() * len(holdable))
            own[_IS_HOLDING], own[_HAND] = 1, shares[lane, holdable[int(own[_VARIABLE])]]
            own[_TARGET] = 1 if rng.random() < 0.5 else -1
        elif own[_IS_HOLDING]:
            if own[_HAND] == own[_TARGET] and rng.random() < swing:
                own[_TARGET] *= -1
            own[_HAND] = min(max(own[_TARGET], own[_HAND] - speed), own[_HAND] + speed)
        own[_LEFT] -= 1
        if own[_IS_HOLDING]:
            variable = holdable[int(own[_VARIABLE])]
            actions[0, lane, variable], actions[1, lane, variable] = 1, own[_HAND]
    return actions
