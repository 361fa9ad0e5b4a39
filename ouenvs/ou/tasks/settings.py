"""The arguments that the OU tasks share."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ouenvs import checks, loading
from ouenvs.core.task import MAX_STEPS
from ouenvs.ou.model import MAX_RATIO, OUModel
from ouenvs.ou.networks import checked_networks, listed_networks
from ouenvs.ou.world import SliderWorld


@dataclass(frozen=True, kw_only=True)
class SliderSettings(OUModel):
    """The arguments of the OU tasks.

    Attributes:
        n: The number of variables: by default that of the listed networks, or else 3.
        networks: "uniform" draws from the prior, and "acyclic" then drops the links that run against a random order
            of the variables; "paper" and "control" are the 23 and the 12 published networks; or give
            a list of matrices, where `theta[j][i]` is the strength of j → i.
        hands: How many variables may be held at once.
        hand_speed: The farthest that a hand moves a variable in a step. By default it jumps anywhere.
        step_cost: Charged for every step.
        hold_cost: Charged for every variable that is held in a step.
        holdable: The numbers of the variables that can be held. By default, all.
        move_cost: Charged times (the distance that a hand moved a variable ÷ `bound`)², in each step.
        hold_budget: The most steps of holding in an episode. The share that is left is in the observation.
        actions: "continuous", or "discrete" for a choice: watch, or hold one variable at one of five positions.
        world: Your own dynamics or sensors: a subclass of `SliderWorld`, "module:Class" or "file.py:Class".
    """

    counts: ClassVar[tuple[str, ...]] = ("horizon", "hands", "hold_budget")

    n: int = None  # type: ignore[assignment]
    networks: Any = "uniform"
    hands: int = 1
    hand_speed: float | None = None
    step_cost: float = 0.0
    hold_cost: float = 0.0
    holdable: tuple[int, ...] | None = None
    move_cost: float = 0.0
    hold_budget: int | None = None
    actions: str = "continuous"
    world: str | type[SliderWorld] | None = None

    def __post_init__(self) -> None:
        listed = self.listed
        if self.n is None:
            checks.settle(self, {"n": 3 if listed is None else listed.shape[-1]})
        checks.number("bound", checks.positive("bound", self.bound), 1 / MAX_RATIO, MAX_RATIO)
        super().__post_init__()
        for sigma in self.sigmas:
            checks.number("sigma", sigma, self.bound / MAX_RATIO, self.bound * MAX_RATIO)
        checks.choice("actions", self.actions, ("continuous", "discrete"))
        if self.world is not None and self.features:
            raise ValueError(f"a world of your own has its own dynamics, and so does not go with {self.features[0]}")
        if self.is_acyclic and (self.switch_prob or self.link_chance == 1):
            raise ValueError("networks='acyclic' needs links that can be absent, and no switch_prob, which makes loops")
        clean: dict[str, Any] = {
            "hands": checks.integer("hands", self.hands, 0, self.n),
            "hand_speed": None if self.hand_speed is None else checks.positive("hand_speed", self.hand_speed),
            "step_cost": checks.number("step_cost", self.step_cost, -MAX_RATIO, MAX_RATIO),
            "hold_cost": checks.number("hold_cost", self.hold_cost, -MAX_RATIO, MAX_RATIO),
            "move_cost": checks.number("move_cost", self.move_cost, -MAX_RATIO, MAX_RATIO),
            "hold_budget": None
            if self.hold_budget is None
            else checks.integer("hold_budget", self.hold_budget, 0, 2**24),
            "holdable": None if self.holdable is None else self._checked_holdable(),
            "world": None if self.world is None else loading.subclass_name("world", self.world, SliderWorld),
        }
        if listed is not None:
            self._checked_networks("networks", listed)
            if not isinstance(self.networks, str):
                clean["networks"] = listed.tolist()
        checks.settle(self, clean)

    def _checked_holdable(self) -> tuple[int, ...]:
        listed = np.array(self.holdable).ravel().tolist()
        return tuple(sorted({checks.integer("an entry of holdable", i, 0, self.n - 1) for i in listed}))

    @property
    def is_acyclic(self) -> bool:
        """Whether drawn networks have no loops."""
        return isinstance(self.networks, str) and self.networks == "acyclic"

    @property
    def can_hold(self) -> NDArray[np.bool_]:
        """(n,) which variables can be held."""
        return np.array([self.holdable is None or i in self.holdable for i in range(self.n)])

    def _checked_networks(self, name: str, value: Any) -> NDArray[np.float64]:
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
        return OUModel.from_arguments(vars(self))


@dataclass(frozen=True, kw_only=True)
class TimedSettings(SliderSettings):
    """The arguments of an OU task whose episodes have a fixed length.

    Attributes:
        horizon: The length of an episode in steps.
    """

    horizon: int = 200

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.settle(self, {"horizon": checks.integer("horizon", self.horizon, 1, MAX_STEPS)})
