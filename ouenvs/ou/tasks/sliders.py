"""What the OU tasks share: a hidden network, its sliders, and the hands that hold them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouenvs import checks
from ouenvs._simd.compiler import inline
from ouenvs._simd.functions import clip
from ouenvs._simd.state import Field, Lanes, tile_count
from ouenvs._simd.vectors import WIDTH, Mask, Vec, floats, where
from ouenvs.core.observer import Evidence, ObserverSettings
from ouenvs.core.task import Task
from ouenvs.ou.dynamics import dynamics_fields, step_values
from ouenvs.ou.model import MAX_RATIO, OUModel
from ouenvs.ou.networks import checked_networks, draw_network, listed_networks, sampler_fields
from ouenvs.ou.observer import NetworkObserver

# With the usual three variables the loops are too short to pay for themselves, so their lengths are compiled in.
_SHAPE = ("n", "action_size", "seen_size", "number_count", "flag_count", "level_count", "most_parents")


@dataclass(frozen=True, kw_only=True)
class SliderSettings(OUModel):
    """The arguments of the OU tasks.

    Attributes:
        n: The number of variables: by default that of the listed networks, or else 3.
        networks: "uniform" draws from the prior; "paper" and "control" are the 23 and the 12 published
            networks; or give a list of matrices, where `theta[j][i]` is the strength of j → i.
        hands: How many variables may be held at once.
        hand_speed: The farthest that a hand moves a variable in a step. By default it jumps anywhere.
        step_cost: Charged for every step.
        hold_cost: Charged for every variable that is held in a step.
    """

    n: int = None  # type: ignore[assignment]
    networks: Any = "uniform"
    hands: int = 1
    hand_speed: float | None = None
    step_cost: float = 0.0
    hold_cost: float = 0.0

    def __post_init__(self) -> None:
        listed = self.listed
        if self.n is None:
            checks.settle(self, {"n": 3 if listed is None else listed.shape[-1]})
        checks.number("bound", checks.positive("bound", self.bound), 1 / MAX_RATIO, MAX_RATIO)
        super().__post_init__()
        checks.number("sigma", self.sigma, self.bound / MAX_RATIO, self.bound * MAX_RATIO)
        clean: dict[str, Any] = {
            "hands": checks.integer("hands", self.hands, 0, self.n),
            "hand_speed": None if self.hand_speed is None else checks.positive("hand_speed", self.hand_speed),
            "step_cost": checks.number("step_cost", self.step_cost, -MAX_RATIO, MAX_RATIO),
            "hold_cost": checks.number("hold_cost", self.hold_cost, -MAX_RATIO, MAX_RATIO),
        }
        if listed is not None:
            self.check_networks("networks", listed)
            if not isinstance(self.networks, str):
                clean["networks"] = listed.tolist()
        checks.settle(self, clean)

    def check_networks(self, name: str, value: Any) -> NDArray[np.float64]:
        """Networks that this task can run."""
        networks = checked_networks(name, value, self.n)
        if self.max_parents and (networks != 0).sum(-2).max() > self.max_parents:
            raise ValueError(f"a variable in {name} has more causes than max_parents={self.max_parents}")
        return networks

    @property
    def listed(self) -> NDArray[np.float64] | None:
        """The (count, n, n) networks that episodes are drawn from, or None where they are drawn from the prior."""
        return listed_networks(self.networks)

    @property
    def model(self) -> OUModel:
        """The part that an observer knows."""
        return OUModel(**{field.name: getattr(self, field.name) for field in fields(OUModel)})


@inline
def begin_sliders(task: Any, beginning: Mask) -> None:
    """A new network, and all values at 0, but for what the reset's options gave."""
    draw_network(task, beginning & ~task.network_given[0])
    for i in range(task.n):
        task.values[i] = where(beginning & ~task.values_given[0], 0.0, task.values[i])
        task.held[i] &= ~beginning
    task.network_given[0] &= ~beginning
    task.values_given[0] &= ~beginning


@inline
def grip_sliders(task: Any) -> None:
    """Read n grips and n positions. The `hands` largest positive grips hold; the earlier variable wins a tie."""
    n, action = task.n, task.action
    for i in range(n):
        stronger = floats(0)
        for j in range(n):
            stronger += action[j] >= action[i] if j < i else action[j] > action[i]
        task.held[i] = (action[i] > 0) & (stronger < task.hands)
        task.hand[i] = clip(action[n + i] * task.bound, task.values[i] - task.reach, task.values[i] + task.reach)


@inline
def move_sliders(task: Any) -> Vec:
    """Step the network under the hands, and return minus the costs."""
    step_values(task)
    reward = floats(0) - task.step_cost
    for i in range(task.n):
        reward -= where(task.held[i], task.hold_cost, 0.0)
    return reward


@inline
def show_sliders(task: Any) -> None:
    """The values as shares of the bound, then which are held."""
    for i in range(task.n):
        task.seen[i], task.seen[task.n + i] = task.values[i] / task.bound, task.held[i]


class SliderTask(Task):
    """A task on an OU network. Its info holds `values` and `held`."""

    options = ("network", "values")
    settings: SliderSettings

    def __init__(
        self,
        settings: SliderSettings,
        lanes: int,
        limit: int,
        kernel: Callable[..., Any],
        *,
        action_size: int,
        own: Mapping[str, Field] | None = None,
        also_seen: tuple[float, ...] = (),
        horizon: int = 0,
    ) -> None:
        self.settings, n = settings, settings.n
        size = tile_count(lanes) * WIDTH * 4 * (n * n + 10 * n + 2 * action_size + 30)
        checks.fits_in_memory(f"{lanes:,} networks of {n} variables", size, "use fewer environments")
        evidence = Evidence(lanes, n, n, n * n)
        self._network_given, self._values_given = Lanes(lanes, 1, bool), Lanes(lanes, 1, bool)
        self._listed = settings.listed
        shared: dict[str, Field] = {
            **dynamics_fields(n, settings.omega, settings.sigma, settings.bound, np.float32),
            **sampler_fields(settings, self._listed),
            "values": evidence.numbers,
            "held": evidence.flags,
            "network": evidence.truth,
            "network_given": self._network_given,
            "values_given": self._values_given,
            "hands": settings.hands,
            "reach": min(settings.hand_speed or np.inf, 4 * settings.bound),
            "step_cost": settings.step_cost,
            "hold_cost": settings.hold_cost,
        }
        super().__init__(
            kernel,
            evidence,
            shared | dict(own or {}),
            action_size=action_size,
            low=[-1] * n + [0] * n + list(also_seen),
            horizon=horizon,
            limit=limit,
            tile_cost=40 * n + 2 * n * n + 3 * action_size,
            baked=_SHAPE if n == 3 else (),
        )

    def prepare(self, options: Mapping[str, Any], chosen: NDArray[np.bool_] | None, needs_prior: bool) -> None:
        super().prepare(options, chosen, needs_prior)
        network, values, n = options.get("network"), options.get("values"), self.settings.n
        if values is not None:
            values = checks.array("values", values)
            if values.shape not in ((n,), (self.lanes, n)) or np.abs(values).max() > self.settings.bound:
                raise ValueError(f"values must be {n} numbers within ±{self.settings.bound:g}, or {n} for each env")
        if network is not None:
            network = self.settings.check_networks("network", network)
            if network.ndim == 3 and len(network) != self.lanes:
                raise ValueError(
                    f"network must be one matrix, or one for each of {self.lanes} envs, not {len(network)}"
                )
            if needs_prior:
                self._check_possible(network)
            self.evidence.truth.write(network.reshape(-1, n * n), chosen)
            self._network_given.write(True, chosen)
        if values is not None:
            self.evidence.numbers.write(values, chosen)
            self._values_given.write(True, chosen)

    def info(self, numbers: NDArray[np.float32], flags: NDArray[np.bool_]) -> dict[str, Any]:
        return {"values": numbers.T, "held": flags.T}

    def truth(self) -> NDArray[np.float64]:
        """(lanes, n, n) networks."""
        return self.evidence.truth.read().astype(float).reshape(self.lanes, self.settings.n, -1)

    def new_observer(self, settings: ObserverSettings, evidence: Evidence, offset: int = 0) -> NetworkObserver:
        self.settings.check_resolution()
        if self._listed is not None:
            self._check_possible(self._listed)
        return NetworkObserver(self.settings.model, settings, evidence, offset)

    def _check_possible(self, networks: NDArray[np.float64]) -> None:
        if not self.settings.allows(networks):
            raise ValueError(
                "the observer would be sure and wrong, since a network is not one that it holds possible: widen "
                f"strengths={list(self.settings.strengths)} or link_prob={self.settings.link_prob} to cover it"
            )
