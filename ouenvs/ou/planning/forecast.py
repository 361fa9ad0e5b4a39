"""What plans of holds would teach an observer, and what they would cost."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouenvs import checks
from ouenvs._simd.program import Program
from ouenvs._simd.state import Field, Notes, Scratch, Table, tile_count
from ouenvs._simd.vectors import WIDTH
from ouenvs.core.settings import Array
from ouenvs.ou.dynamics import options_of
from ouenvs.ou.observer import SliderObserver
from ouenvs.ou.planning import forecast_kernel as compiled

MOST_STEPS = 256
_SHAPE = ("n", "hands", "factors", "factors_each", "form_count", "own_count", "has_forms", "longest_lag", "deepest")


class Forecast(NamedTuple):
    """What plans come to. Each is (episodes, checkpoints, plans): the mean over the imagined worlds, up to that step.

    Attributes:
        doubt: The sum over factors of ln(1 + R). R is the sum over a factor's other options of the expected square
            root of their odds against the imagined one, so it falls as evidence tells them apart.
        fine_doubt: The same with R twenty times as large. It goes on falling until a race is over.
        cost: What `hold_cost` and `move_cost` have charged.
        hits: About how many steps have ended with Y in the band.
        miss: The sum over steps of Y's distance from the band's centre, as a share of the bound.
    """

    doubt: NDArray[np.float32]
    fine_doubt: NDArray[np.float32]
    cost: NDArray[np.float32]
    hits: NDArray[np.float32]
    miss: NDArray[np.float32]


class Forecaster:
    """Rolls plans out, without noise, in worlds that an observer holds possible. Call `start`, and then `run`.

    Args:
        observer: A normative or local observer of the sliders, which takes there to be no hidden variable.
        steps: The longest forecast.
        hands: How many variables a plan holds at once, at most.
        rivals: About how many of each factor's options are followed: the likeliest, and a sample of the rest. With 0,
            no doubt is worked out.
    """

    def __init__(self, observer: SliderObserver, steps: int, hands: int = 1, rivals: int = 16) -> None:
        self._observer, space = observer, observer.hypotheses
        model, forms, n = space.model, space.model.forms, space.model.n
        self._steps, self._hands = checks.integer("steps", steps, 1, MOST_STEPS), checks.integer("hands", hands, 1, n)
        factors, room = len(space.effects), checks.integer("rivals", rivals, 0, 1000) + 3
        self._options, self._factors = space.size, factors
        self._number_count = compiled.OMEGAS + len(model.omegas) + len(model.sigmas) + n + forms.longest_lag * n
        slots, levels, link_forms = np.unravel_index(
            range(space.no_link), (space.slots, len(model.levels), forms.count)
        )
        omegas, sigmas = np.divmod(range(space.pairs), len(model.sigmas))
        bound = float(observer.current.bound.max())
        points = ((np.arange(compiled.SHAPE_POINTS) + 0.5) * 2 / compiled.SHAPE_POINTS - 1) * bound
        integers: dict[str, ArrayLike] = {
            "causes": space.causes,
            "depth": space.depth,
            "members": space.members,
            "pair": space.pair,
            "pair_omegas": omegas,
            "pair_sigmas": sigmas,
            "link_slots": slots,
            "link_forms": link_forms,
        }
        terms = (factors + 1) * space.deepest  # those of a world's factors, and then those of a rival
        lists = {"rivals": factors * room, "rival_counts": factors, "term_rows": terms, "ends": steps + 1}
        lists |= {"term_counts": factors + 1}
        number_lists = {"rival_roots": factors * room, "term_strengths": terms, "world_omegas": n}
        fields: dict[str, Field] = {
            "n": n,
            "hands": hands,
            "size": space.size,
            "slots": space.slots,
            "factors": factors,
            "factors_each": factors // n,
            "form_count": forms.count,
            "omega_count": len(model.omegas),
            "sigma_count": len(model.sigmas),
            "number_count": self._number_count,
            "most_rivals": rivals,
            "rival_room": room,
            "own_count": len(forms.own),
            "table_bound": bound,
            "shape_table": Table(forms.own_shapes(points)),
            "link_strengths": Table(np.take(model.levels, levels)),
            "deepest": space.deepest,
            **{name: Notes(size, np.int32) for name, size in lists.items()},
            **{name: Notes(size) for name, size in number_lists.items()},
            **{name: Table(values, np.int32) for name, values in integers.items()},
            "input_trace": Scratch(steps * n * forms.count),
            **{name: Scratch(steps * n) for name in ("value_trace", "mean_trace", "free_trace")},
            **{name: Scratch(steps + 1) for name in ("expected", "bias", "seen", "odds")},
            "sums": Scratch((steps + 1) * compiled.MEASURES),
            "moved": Scratch(n),
            "share": Scratch(1),
        }
        past = {"recent": Scratch(forms.longest_lag * n), "own_shapes": Scratch(len(forms.own) * forms.longest_lag * n)}
        self._fields = fields | forms.fields(n, WIDTH, np.float32, is_paper=False) | past
        self._program = self._bound(compiled.kernel, compiled.ARGUMENTS, {})
        self._lane_hands = np.zeros(0)
        self._numbers, self._roots = np.zeros((0, self._number_count), np.float32), np.zeros((0, 0, 0), np.float32)

    def _bound(
        self, kernel: Callable[..., Any], arguments: tuple[Any, ...], own: dict[str, Field], is_baked: bool = False
    ) -> Program:
        """A kernel with a tile for each of the observer's lanes. If it `is_baked`, plain n = 3 has its own build."""
        model, cost = self._observer.model, 30 * self._steps * self._factors
        is_usual = is_baked and model.n == 3 and model.forms.is_plain and self._hands == 1
        return Program(kernel, arguments, WIDTH * self._observer.lanes, [self._fields, own], cost, _SHAPE * is_usual)

    def start(
        self,
        lanes: NDArray[np.intp] | slice,
        recent: ArrayLike,
        steps_left: ArrayLike = np.inf,
        holds_left: ArrayLike = np.inf,
        band: ArrayLike = 0.0,
        hidden_odds: ArrayLike = 0.0,
    ) -> None:
        """Say where the plans begin. The belief is the observer's as it is now.

        Args:
            lanes: Those of the observer's that are the episodes.
            recent: (episodes, longest lag × n) the values as shares of the bound, the newest first.
            steps_left: (episodes,) the steps that still count.
            holds_left: (episodes,) the steps of holding that the budget still allows.
            band: (episodes,) the centre of Y's band, as a share of the bound.
            hidden_odds: (episodes, n) a term of R, in `Forecast`, for a hidden link to each variable. It shrinks
                with each step in which that variable is free and inside its bounds.
        """
        model, current = self._observer.model, self._observer.current
        logs = self._observer.log_weights[lanes]
        self._roots = np.ascontiguousarray(np.exp(np.maximum(logs - logs.max(-1, keepdims=True), -40) / 2), np.float32)
        omegas, sigmas = (
            np.broadcast_to(each := options_of(model, current, name), (self._observer.lanes, each.shape[1]))[lanes]
            for name in ("omega", "sigma")
        )
        self._lane_hands = current.hands[lanes]
        bound, omega = current.bound[lanes], np.minimum(omegas[:, 0], 1)
        self._numbers = numbers = np.empty((len(logs), self._number_count), np.float32)
        single = {
            compiled.BOUND: bound,
            compiled.REACH: np.fmin(current.hand_speed[lanes], 2 * bound),
            compiled.HOLD_COST: current.hold_cost[lanes],
            compiled.MOVE_COST: current.move_cost[lanes],
            compiled.HOLDS_LEFT: holds_left,
            compiled.STEPS_LEFT: steps_left,
            compiled.BAND: band,
            compiled.INFLOW: np.sqrt(current.switch_prob[lanes] / self._options) / 2,
            # A hidden link adds θ² ω / (2 − ω) of the noise's variance to a step.
            compiled.HIDDEN_RATE: np.log1p(max(map(abs, model.levels)) ** 2 * omega / (2 - omega)) / 12,
        }
        for column, values in single.items():
            numbers[:, column] = values
        hidden = np.broadcast_to(hidden_odds, (len(logs), model.n))
        numbers[:, compiled.OMEGAS :] = np.hstack([omegas, sigmas, hidden, np.multiply(recent, bound[:, None])])
        if np.isnan(numbers).any():
            raise ValueError("a forecast cannot start from NaN")

    def run(self, worlds: ArrayLike, plans: Array, checkpoints: ArrayLike) -> Forecast:
        """Forecast plans. The last step that a plan gives is repeated to the end.

        Args:
            worlds: (episodes, worlds, factors) imagined worlds, as numbers of the observer's options.
            plans: (3, episodes or 1, steps, hands, plans) the variable in each hand, or −1 for none; the position that
                it heads for; and the most that it moves in that step. The last two are shares of the bound.
            checkpoints: The rising numbers of steps after which to report.

        Returns:
            The doubt, the costs and the time in the band, for each episode, checkpoint and plan.
        """
        episodes, shape = len(self._numbers), np.shape(plans)
        if len(shape) != 5 or shape[::3] != (3, self._hands) or shape[1] not in (1, episodes) or not shape[2]:
            raise ValueError(f"plans must have shape (3, {episodes} or 1, steps, {self._hands}, plans), not {shape}")
        worlds, ends = self._checked(worlds, checkpoints)
        _, sets, length, hands, count = shape
        holds = np.zeros((sets, length, hands, 3, padded := tile_count(count) * WIDTH), np.float32)
        holds[..., :count] = np.moveaxis(plans, 0, -2)
        out = np.empty((compiled.MEASURES, episodes, len(ends), padded), np.float32)
        sizes = episodes, worlds.shape[1], length, padded, sets, len(ends)
        self._program.run(*sizes, self._numbers, self._roots, worlds, holds, ends, out)
        return Forecast(*out[..., :count])

    def _checked(self, worlds: ArrayLike, checkpoints: ArrayLike) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        episodes = len(self._numbers)
        worlds, ends = np.ascontiguousarray(worlds, np.int32), np.array(checkpoints, np.int32)
        if worlds.ndim != 3 or worlds.shape[::2] != (episodes, self._factors) or not worlds.shape[1]:
            raise ValueError(f"worlds must have shape ({episodes}, worlds, {self._factors}), not {worlds.shape}")
        if worlds.size and not 0 <= worlds.min() <= worlds.max() < self._options:
            raise ValueError(f"worlds must hold the numbers of options, from 0 to {self._options - 1}")
        if not 0 < len(ends) <= self._steps + 1 or (np.diff([0, *ends, self._steps]) < 0).any():
            raise ValueError(f"checkpoints must rise from 0 to at most {self._steps}, not {ends.tolist()}")
        return worlds, ends
