"""The base of the OU tasks, ours and users' own."""

import math
from collections.abc import Mapping
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouenvs import checks, loading
from ouenvs._simd.state import Field, Lanes, Table, tile_count
from ouenvs._simd.vectors import WIDTH
from ouenvs.core.noise import SENSING, WORLD_BEGINNING
from ouenvs.core.numpy_rules import given_by
from ouenvs.core.rows import SharedRows
from ouenvs.core.settings import Array, Mask, compact
from ouenvs.core.task import Task
from ouenvs.ou.dynamics import dynamics_fields, dynamics_rows
from ouenvs.ou.family import OU
from ouenvs.ou.networks import from_links
from ouenvs.ou.tasks import rules
from ouenvs.ou.tasks.settings import SliderSettings
from ouenvs.ou.truth import PARTS, Truth
from ouenvs.ou.world import SliderWorld

# With the usual three variables the loops are too short to pay for themselves, so their lengths are compiled in.
_SHAPE = ("n", "action_size", "seen_size", "number_count", "flag_count", "level_count", "most_parents")
POSITIONS = (-1, -0.5, 0, 0.5, 1)
"""Where a discrete action can hold a variable, as shares of the bound."""
_MOST_CONFIGURATIONS = 300_000  # what an observer weighs within a frame: the normative one's of ten plain variables


class SliderTask(Task):
    """A hidden OU network whose variables can be held. Subclass it to give it a reward and an ending of your own.

    An action has the parts `grips` and `positions`, and an observation `values`, as shares of the bound, and `held`.
    By itself it pays only its costs, and never ends. Your methods, which are those of `Task`, read `self.values`,
    `self.held` and `self.truth()`.

    Args:
        settings: The checked arguments.
        lanes: The size of the batch.
        limit: The step at which episodes are truncated, or 0 for none.
    """

    family = OU
    Settings: ClassVar[type[SliderSettings]] = SliderSettings
    settings: SliderSettings
    policy_set = "sliders"
    reset_options = ("values", *PARTS)
    _kernel = rules.KERNEL
    _values: Lanes

    @property
    def values(self) -> NDArray[np.float32]:
        """(lanes, n) the variables as they truly are. To start elsewhere than at 0, assign to it in `begin`."""
        return _read_only(self._values.read())

    @values.setter
    def values(self, values: ArrayLike) -> None:
        bound = self.current.bound[:, None]
        self._values.write(checks.array("values", values).clip(-bound, bound))
        self._is_redrawn = True

    @property
    def held(self) -> Mask:
        """(lanes, n) the variables that a hand set in the last step."""
        return _read_only(self.shared.flags.read())

    def action_sizes(self) -> dict[str, int]:
        return {"grips": self.settings.n, "positions": self.settings.n}

    def truth(self) -> NDArray[np.float64]:
        """The hidden networks.

        Returns:
            (lanes, cause, effect) strengths.
        """
        return self._truth.read()["network"]

    def truth_parts(self) -> dict[str, Array]:
        """All that is hidden. As the options of a reset, it brings the same world back.

        Returns:
            `network`, and those that this world has of `lag_index`, `shape_index`, `omega_index`, `sigma_index` and
            `hidden_links`, each with the lanes first. An index is a place in the argument's list, or −1 for no link.
        """
        return self._truth.read()

    def choices(self) -> list[Array]:
        if self.settings.actions != "discrete":
            return []
        holds = [(i, position) for i in np.flatnonzero(self.settings.can_hold) for position in POSITIONS]
        actions = np.zeros((1 + len(holds), self.action_size))
        for action, (i, position) in zip(actions[1:], holds, strict=True):
            action[[i, self.settings.n + i]] = 1, position
        return [actions]

    def series(self) -> dict[str, Array]:
        if self.settings.hold_budget is None:
            return {}
        spent: Any = self.program.fields["spent"]
        return {"holds_left": self.current.hold_budget - spent.flat.astype(int)}

    def default_observer(self) -> str | None:
        model, n = self.lane_settings.made.model, self.settings.n
        kinds, pairs = len(model.levels) * model.forms.count, len(model.omegas) * len(model.sigmas)
        whole = n * pairs * sum(math.comb(n - 1, count) * kinds**count for count in range(model.most_parents + 1))
        if model.hidden:  # whole graphs, of which each has a filter
            whole = 2 * len(model.strengths) ** (n * n)
        sizes = {"normative": whole, "local": n * (n - 1) * pairs * (1 + kinds)}
        return next((name for name, size in sizes.items() if size <= _MOST_CONFIGURATIONS), None)

    def _ceiling_with_costs(self, ceiling: float) -> float:
        costs = self.current.step_cost, self.current.hold_cost, self.current.move_cost
        return ceiling if np.min(costs) >= 0 else math.inf

    def _shared_rows(self) -> SharedRows:
        n, forms, truth = self.settings.n, self.settings.forms, Truth.row_count(self.settings, self.settings.n)
        rows = truth + (7 + (4 + len(forms.own)) * forms.longest_lag) * n + 4 * sum(self.action_sizes().values()) + 30
        size = tile_count(self.lanes) * WIDTH * 4 * rows
        checks.fits_in_memory(f"{self.lanes:,} networks of {n} variables", size, "use fewer environments")
        return SharedRows(self.lanes, n, n, truth)

    def _built_in_parts(self) -> dict[str, list[float]]:
        n, earlier, has_budget = (
            self.settings.n,
            self.settings.forms.longest_lag - 1,
            self.settings.hold_budget is not None,
        )
        parts = {"values": [-1.0] * n, "held": [0.0] * n, "recent": [-1.0] * n * earlier, "budget": [0.0] * has_budget}
        return {name: low for name, low in parts.items() if low}

    def _fields(self) -> list[Mapping[str, Field]]:
        settings, n, lanes = self.settings, self.settings.n, self.lanes
        self._tile_cost, self._baked, self._is_redrawn = (
            40 * n + 2 * n * n,
            _SHAPE * (n == 3 and not settings.features),
            False,
        )
        self.world: SliderWorld | None = loading.load(settings.world)(self) if settings.world else None
        self._values, self._own_mean = self.shared.numbers, None
        if self.world is not None:
            self._values = Lanes(lanes, n)  # the shared rows hold what is sensed
            self._own_mean = None if type(self.world).expected is SliderWorld.expected else Lanes(lanes, n)
            self.world.setup()
        self._truth, self._values_given = Truth(settings, n, self.shared.truth), Lanes(lanes, 1, bool)
        has_budget = settings.hold_budget is not None
        own: dict[str, Field] = {
            "values": self._values,
            "held": self.shared.flags,
            "values_given": self._values_given,
            "limits_holds": has_budget or settings.holdable is not None,
            "can_hold": Table(settings.can_hold, bool),
            "has_budget": has_budget,
            "spent": Lanes(lanes, int(has_budget)),
        }
        dynamics = dynamics_fields(settings, n, lanes, np.float32, self._own_mean)
        return [dynamics, self._truth.fields(settings.listed, settings.is_acyclic), own]

    def _adjustable_fields(self) -> dict[str, Field]:
        current, model = compact(self.current), self.lane_settings.made.model
        rows = dynamics_rows(model, current)
        rows |= {
            name: getattr(current, name, [0])
            for name in ("hands", "step_cost", "hold_cost", "move_cost", "hold_budget")
        }
        rows["reach"] = np.fmin(current.hand_speed, 4 * current.bound)
        own: dict[str, Field] = {name: Lanes.holding(values) for name, values in rows.items()}
        return super()._adjustable_fields() | own | {"charges_moves": int(current.move_cost.any())}

    def _info(self, numbers: Array, flags: Array) -> dict[str, Any]:
        return {"values": numbers.T, "held": flags.T}

    def _prepare(
        self, options: Mapping[str, Any], chosen: Mask | None, coming: SimpleNamespace, is_watched: bool
    ) -> None:
        network, values, settings = options.get("network"), options.get("values"), self.lane_settings.made
        n, lanes = settings.n, slice(None) if chosen is None else chosen
        if values is not None:
            values = checks.array("values", values)
            if values.shape not in ((n,), (self.lanes, n)) or (np.abs(values) > coming.bound[:, None])[lanes].any():
                raise ValueError(f"values must be {n} numbers within ±{coming.bound.min():g}, or {n} for each env")
        parts = self._truth.checked(options)
        if is_watched and "hidden_links" in parts:
            for links in parts["hidden_links"].reshape(-1, n).T:  # each as the links of a network of two
                replace(settings.model, n=2)._check_possible(from_links(np.stack([links] * 2, -1)), coming.link_prob)
        if network is not None:
            network = parts["network"] = settings._checked_networks("network", network)
            if network.ndim == 3 and len(network) != self.lanes:
                raise ValueError(
                    f"network must be one matrix, or one for each of {self.lanes} envs, not {len(network)}"
                )
            if is_watched:
                settings.model._check_possible(network, coming.link_prob)
        self._truth.fix(parts, chosen)
        if values is not None:
            self._values.write(values, chosen)
            self._values_given.flat[lanes] = True

    def _needs_numpy(self) -> bool:
        return self.world is not None or bool(self.settings.forms.own) or super()._needs_numpy()

    def _before_kernel(self) -> None:
        if self.settings.forms.own:
            self.settings.forms.apply_own(self.program.fields)
        if self.world is not None and self._own_mean is not None:
            values, networks = self.values, self.shared.truth.read().reshape(self.lanes, self.settings.n, -1)
            self._own_mean.write(given_by(self.world.expected, self.world.expected(values, networks), values.shape))

    def _after_rules(self, obs: Array, numbers: Array) -> None:
        if self.world is None and not self._is_redrawn:
            return
        seen, bound, self._is_redrawn = self.values, self.current.bound.astype(np.float32)[:, None], False
        if self.world is not None:
            if self.shared.began.flat.any():
                self.random._use(WORLD_BEGINNING)
                self.world.begin(self.shared.began.flat.copy())
            self.random._use(SENSING)
            sensed = given_by(self.world.sense, self.world.sense(seen), seen.shape).astype(np.float32)
            seen = np.minimum(np.maximum(sensed, -bound), bound)
            self.shared.numbers.write(seen)
        obs[:, self.observation_parts["values"]], numbers[...] = seen / bound, seen.T
        if not self.settings.forms.is_plain:  # only `begin` has set values
            recent: Any = self.program.fields["recent"]
            recent.write(np.tile(seen, self.settings.forms.longest_lag), self.shared.began.flat)
            obs[:, self.observation_parts.get("recent", slice(0))] = recent.read()[:, self.settings.n :] / bound


def _read_only(array: Array) -> Array:
    """A copy that was changed in place would change nothing."""
    array.flags.writeable = False
    return array
