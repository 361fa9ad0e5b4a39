"""The arguments that the OU tasks share."""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ouenvs import checks, loading
from ouenvs.ou.model import MAX_RATIO, OUModel
from ouenvs.ou.networks import checked_networks, listed_networks
from ouenvs.ou.world import SliderWorld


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
        world: Your own dynamics or sensors: a subclass of `SliderWorld`, "module:Class" or "file.py:Class".
    """

    counts: ClassVar[tuple[str, ...]] = ("horizon", "hands")

    n: int = None  # type: ignore[assignment]
    networks: Any = "uniform"
    hands: int = 1
    hand_speed: float | None = None
    step_cost: float = 0.0
    hold_cost: float = 0.0
    world: str | type[SliderWorld] | None = None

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
            "world": None if self.world is None else loading.subclass_name("world", self.world, SliderWorld),
        }
        if listed is not None:
            self._checked_networks("networks", listed)
            if not isinstance(self.networks, str):
                clean["networks"] = listed.tolist()
        checks.settle(self, clean)

    def _checked_networks(self, name: str, value: Any) -> NDArray[np.float64]:
        """Networks that this task can run."""
        networks = checked_networks(name, value, self.n)
        if self.max_parents and (networks != 0).sum(-2).max() > self.max_parents:
            raise ValueError(f"a variable in {name} has more causes than max_parents={self.max_parents}")
        return networks

    def _check_possible(self, networks: NDArray[np.float64], link_prob: NDArray[np.float64]) -> None:
        """Refuse (..., n, n) networks that an observer's prior rules out, at any of these values of `link_prob`."""
        for chance in {float(link_prob.min()), float(np.fmin.reduce(link_prob)), float(np.fmax.reduce(link_prob))}:
            model = replace(self.model, link_prob=None if math.isnan(chance) else chance)
            if not model.allows(networks):
                raise ValueError(
                    "the observer would be sure and wrong, since a network is not one that it holds possible: widen "
                    f"strengths={list(self.strengths)} or link_prob={model.link_prob} to cover it"
                )

    @property
    def listed(self) -> NDArray[np.float64] | None:
        """The (count, n, n) networks that episodes are drawn from, or None where they are drawn from the prior."""
        return listed_networks(self.networks)

    @property
    def model(self) -> OUModel:
        """The part that an observer knows."""
        return OUModel.from_arguments(vars(self))
