"""Improving plans by random edits. It is compiled: a vector holds a plan and 15 edits of it."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouenvs import checks
from ouenvs._simd.compiler import inline
from ouenvs._simd.functions import exp
from ouenvs._simd.memory import Numbers, Rows, as_numbers, as_rows, lookup
from ouenvs._simd.program import at
from ouenvs._simd.state import Field, Scratch, Table
from ouenvs._simd.vectors import WIDTH, floats, ints, where
from ouenvs.ou.gain.outlook import JUMP
from ouenvs.ou.observer import SliderObserver
from ouenvs.ou.planning.forecast import Forecast, Forecaster
from ouenvs.ou.planning.forecast_kernel import MEASURES, begin_episode, forecast_plans, own_episodes

# What becomes of the plan in each place of a vector. An edit is to some steps of one hand.
_KEPT, _REPLACED, _DELAYED, _HASTENED, _TURNED, _SHIFTED, _SCALED = range(7)
_EDITS = [_KEPT, *[_REPLACED] * 10, _DELAYED, _HASTENED, _TURNED, _SHIFTED, _SCALED]
_FIRST, _LENGTH, _HAND, _POSITION, _VARIABLE, _AT_BOUND, _STRIDE, _DRAWS = range(8)  # an edit's random numbers
_ARGUMENTS = (int, int, int, int, *[np.float32] * 2, np.int32, np.int32, *[np.float32] * 4)


def _kernel(
    header: Any,
    episodes: int,
    world_count: int,
    check_count: int,
    rounds: int,
    numbers: Numbers,  # these four are as in a forecast
    roots: Numbers,
    worlds: Numbers,
    checks: Numbers,
    prices: Numbers,  # (check_count, MEASURES)
    hands: Numbers,  # (episodes,) how many an edit may use
    draws: Numbers,  # (episodes, rounds, _DRAWS, WIDTH)
    plans: Numbers,  # (episodes, steps, hands, 3), which are improved in place
) -> None:
    f = at(header, 0)
    tried, size = as_numbers(f.tried), f.steps * f.hands * 3
    for episode in own_episodes(f, episodes):
        given, root = numbers + episode * f.number_count, roots + episode * f.factors * f.size
        plan, own_worlds = plans + episode * size, worlds + episode * world_count * f.factors
        begin_episode(f, given, root, checks, check_count)
        for each in range(rounds):
            _edit(f, plan, as_rows(draws) + (episode * rounds + each) * _DRAWS, hands[episode])
            forecast_plans(f, given, root, own_worlds, world_count, tried, f.steps, WIDTH, check_count)
            f.losses[0] = 0
            for row in range(check_count * MEASURES):
                f.losses[0] += prices[row] * f.sums[row]
            losses, best = as_numbers(f.losses), 0
            for place in range(1, WIDTH):
                best = place if losses[place] < losses[best] else best
            for row in range(size):
                plan[row] = tried[row * WIDTH + best]


@inline
def _edit(f: Any, plan: Numbers, draws: Rows, hands: float) -> None:
    """Fill `tried` with the plan and its edits. Most begin soon, and their lengths are log-uniform."""
    edit, signed, stride = as_rows(f.edits)[0], 2 * draws[_POSITION] - 1, f.hands * 3
    first = np.floor(draws[_FIRST] * draws[_FIRST] * f.steps)
    end, own_hand = first + np.floor(exp(draws[_LENGTH] * math.log(f.steps)) + 0.5), np.floor(draws[_HAND] * hands)
    new = (
        lookup(f.variables, ints(draws[_VARIABLE] * f.variable_count)),
        where(draws[_AT_BOUND] < f.at_bounds, where(signed < 0, -1.0, 1.0), signed),
        lookup(f.strides, ints(draws[_STRIDE] * f.stride_count)),
    )
    for part in range(3):
        # Inside its steps, an edit makes this part of a hold `scale` × what it was + `offset`.
        scale = where((edit == _SCALED) & (part == f.scaled_part), 1 + 0.5 * signed, 1.0)
        scale = where(edit == _REPLACED, 0.0, where((edit == _TURNED) & (part == 1), -1.0, scale))
        offset = where(edit == _REPLACED, new[part], where((edit == _SHIFTED) & (part == 1), 0.3 * signed, 0.0))
        delayed, hastened = (where(edit == _DELAYED, first, np.inf), where(edit == _HASTENED, first, np.inf))
        for hand in range(f.hands):
            start = where(own_hand == hand, first, np.inf)
            for step in range(f.steps):
                row, now = step * stride + hand * 3 + part, floats(np.float32(step))
                value = where((now >= start) & (now < end), scale * plan[row] + offset, plan[row])
                value = where(now > delayed, plan[row - stride * (step > 0)], value)
                f.tried[row] = where(now >= hastened, plan[row + stride * (step + 1 < f.steps)], value)


class PlanSearch(Forecaster):
    """A `Forecaster` that improves plans. Call `start`, and then `improve`.

    In each round it makes 15 edits of a plan, and keeps whichever of the 16 is forecast to lose least. Ten replace
    some steps by one hold. The others delay or hasten the rest of the plan, or turn, shift or scale some steps.

    Args:
        observer: As for a `Forecaster`.
        steps: The length of a plan.
        variables: Those that an edit may hold.
        hands: How many variables a plan holds at once, at most.
        rivals: As for a `Forecaster`.
        strides: The longest moves that an edit may give a hold, as shares of the bound. A stride of 2 is a jump.
        at_bounds: The share of new holds that head for a bound. The others head anywhere.
    """

    def __init__(
        self,
        observer: SliderObserver,
        steps: int,
        variables: ArrayLike,
        hands: int = 1,
        rivals: int = 16,
        strides: ArrayLike = (JUMP,),
        at_bounds: float = 0.85,
    ) -> None:
        super().__init__(observer, steps, hands, rivals)
        last = observer.model.n - 1
        choices = [*(checks.integer("a variable", each, 0, last) for each in np.ravel(variables)), -1]
        if not (moves := [checks.positive("a stride", each) for each in np.ravel(strides)]):
            raise ValueError("strides must list at least one")
        own: dict[str, Field] = {
            "steps": self._steps,
            "edits": Table(_EDITS),
            "variables": Table(choices),
            "variable_count": len(choices),
            "strides": Table(moves),
            "stride_count": len(moves),
            "scaled_part": 2 if max(moves) < JUMP else 1,
            "at_bounds": checks.number("at_bounds", at_bounds, 0, 1),
            "tried": Scratch(self._steps * self._hands * 3),
            "losses": Scratch(1),
        }
        self._search = self._bound(_kernel, _ARGUMENTS, own, is_baked=True)

    def improve(
        self,
        worlds: ArrayLike,
        plans: ArrayLike,
        checkpoints: ArrayLike,
        prices: Forecast,
        rounds: int,
        rng: np.random.Generator,
    ) -> NDArray[np.float32]:
        """Search from one plan for each episode.

        Args:
            worlds: As in `run`.
            plans: (episodes, steps, hands, 3) each hold's variable, position and stride, as in `run`.
            checkpoints: As in `run`.
            prices: For each figure of a forecast, (checkpoints,) what a unit of it there adds to a plan's loss.
            rounds: How many times to edit.
            rng: For the edits.

        Returns:
            The best plans found, in the same shape. None is forecast to lose more than the one that it began as.
        """
        worlds, ends = self._checked(worlds, checkpoints)
        found, shape = np.array(plans, np.float32, order="C"), (len(worlds), self._steps, self._hands, 3)
        if found.shape != shape:
            raise ValueError(f"plans must have shape {shape}, not {found.shape}")
        table = np.empty((len(ends), MEASURES), np.float32)
        for column, each in zip(table.T, prices, strict=True):
            column[:] = each
        draws = rng.random((len(worlds), checks.integer("rounds", rounds, 1, 10_000), _DRAWS, WIDTH), np.float32)
        sizes, hands = (*worlds.shape[:2], len(ends), rounds), np.minimum(self._lane_hands, self._hands, dtype="f4")
        self._search.run(*sizes, self._numbers, self._roots, worlds, ends, table, hands, draws, found)
        return found
