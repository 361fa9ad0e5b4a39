"""The base of the OU tasks, ours and users' own."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache, partial
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouenvs import checks, loading
from ouenvs._simd.state import Field, Lanes, tile_count
from ouenvs._simd.vectors import WIDTH
from ouenvs.core.noise import SENSING, WORLD_BEGINNING
from ouenvs.core.numpy_rules import given_by
from ouenvs.core.rows import SharedRows
from ouenvs.core.settings import Array, Mask, compact, for_each_lane
from ouenvs.core.task import Task
from ouenvs.ou.dynamics import dynamics_fields
from ouenvs.ou.family import OU
from ouenvs.ou.model import OUModel
from ouenvs.ou.networks import sampler_fields
from ouenvs.ou.tasks import rules
from ouenvs.ou.tasks.settings import SliderSettings
from ouenvs.ou.world import SliderWorld

# With the usual three variables the loops are too short to pay for themselves, so their lengths are compiled in.
_SHAPE = ("n", "action_size", "seen_size", "number_count", "flag_count", "level_count", "most_parents", "has_own_mean")
_MOST_CONFIGURATIONS = 300_000  # what the normative observer weighs within a frame: ten variables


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
    reset_options = ("network", "values")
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
        return self.shared.truth.read().astype(float, "C").reshape(self.lanes, self.settings.n, -1)

    def default_observer(self) -> str:
        configurations = self.settings.n * len(self.settings.strengths) ** (self.settings.n - 1)
        return "normative" if configurations <= _MOST_CONFIGURATIONS else "local"

    def _ceiling_with_costs(self, ceiling: float) -> float:
        return ceiling if min(self.current.step_cost.min(), self.current.hold_cost.min()) >= 0 else math.inf

    def _shared_rows(self) -> SharedRows:
        n = self.settings.n
        size = tile_count(self.lanes) * WIDTH * 4 * (n * n + 10 * n + 4 * sum(self.action_sizes().values()) + 30)
        checks.fits_in_memory(f"{self.lanes:,} networks of {n} variables", size, "use fewer environments")
        return SharedRows(self.lanes, n, n, n * n)

    def _built_in_parts(self) -> dict[str, list[float]]:
        return {"values": [-1] * self.settings.n, "held": [0] * self.settings.n}

    def _fields(self) -> list[Mapping[str, Field]]:
        settings, n, lanes = self.settings, self.settings.n, self.lanes
        self._tile_cost, self._baked, self._is_redrawn = 40 * n + 2 * n * n, _SHAPE * (n == 3), False
        self.world: SliderWorld | None = loading.load(settings.world)(self) if settings.world else None
        self._values, self._own_mean = self.shared.numbers, None
        if self.world is not None:
            self._values = Lanes(lanes, n)  # the shared rows hold what is sensed
            self._own_mean = None if type(self.world).expected is SliderWorld.expected else Lanes(lanes, n)
            self.world.setup()
        self._network_given, self._values_given = Lanes(lanes, 1, bool), Lanes(lanes, 1, bool)
        own = {
            "values": self._values,
            "held": self.shared.flags,
            "network": self.shared.truth,
            "network_given": self._network_given,
            "values_given": self._values_given,
        }
        return [dynamics_fields(n, np.float32, self._own_mean), sampler_fields(settings, settings.listed), own]

    def _adjustable_fields(self) -> dict[str, Field]:
        current, model = compact(self.current), self.lane_settings.made.model
        rows = {name: getattr(current, name) for name in ("omega", "sigma", "bound", "hands", "step_cost", "hold_cost")}
        rows["reach"] = np.fmin(current.hand_speed, 4 * current.bound)
        rows["parents_below"] = for_each_lane(current.link_prob, partial(_parents_below, model))
        return super()._adjustable_fields() | {name: Lanes.holding(values) for name, values in rows.items()}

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
        if network is not None:
            network = settings._checked_networks("network", network)
            if network.ndim == 3 and len(network) != self.lanes:
                raise ValueError(
                    f"network must be one matrix, or one for each of {self.lanes} envs, not {len(network)}"
                )
            if is_watched:
                settings._check_possible(network, coming.link_prob)
            self.shared.truth.write(network.reshape(-1, n * n), chosen)
            self._network_given.flat[lanes] = True
        if values is not None:
            self._values.write(values, chosen)
            self._values_given.flat[lanes] = True

    def _needs_numpy(self) -> bool:
        return self.world is not None or super()._needs_numpy()

    def _before_kernel(self) -> None:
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


@lru_cache(maxsize=2**14)
def _parents_below(model: OUModel, link_prob: float | None) -> NDArray[np.float64]:
    return replace(model, link_prob=link_prob).parent_counts().cumsum()


def _read_only(array: Array) -> Array:
    """A copy that was changed in place would change nothing."""
    array.flags.writeable = False
    return array
