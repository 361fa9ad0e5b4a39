"""Which steps an observer learns from, and for how long it remembers them.

The focused observer is that of Btesh, Bramley, Speekenbrink & Lagnado (2025).
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ouenvs import checks
from ouenvs._simd.compiler import inline, jit
from ouenvs._simd.vectors import where
from ouenvs.ou.hypotheses import Hypotheses
from ouenvs.ou.model import OUModel

NAMED = {
    "normative": ("forgetting",),
    "local": ("forgetting",),
    "focused": ("decay", "weight", "forgetting"),
    "event": ("threshold", "guess"),
}
"""The observers, each with the values that its name may carry, as in "focused(decay=0.4)"."""


@dataclass(frozen=True)
class Attention:
    """An observer's name, taken apart. Every value is from 0 to 1.

    Attributes:
        name: One of `NAMED`.
        forgetting: The share of its log weights' distance from the prior that it loses before each step.
        decay: A released variable's links go on learning, at this to the power of the steps since.
        weight: What each step's log likelihood is multiplied by.
        threshold: The share of the bound that a variable must pass for an event.
        guess: The share of the prior in the event observer's belief.
    """

    name: str
    forgetting: float = 0.0
    decay: float = 0.0
    weight: float = 1.0
    threshold: float = 0.5
    guess: float = 0.1

    @classmethod
    def of(cls, observer: str) -> Self:
        """From a name such as "local" or "focused(decay=0.4)"."""
        name, values = checks.with_values(observer)
        checks.known(f"value of the {name} observer", values, NAMED[checks.choice("observer", name, NAMED)])
        return cls(name, **{key: checks.number(key, value, 0, 1) for key, value in values.items()})

    @property
    def judges(self) -> str:
        """The layout of its hypotheses: a factor for each effect, or for each link."""
        return "normative" if self.name == "normative" else "local"

    @property
    def is_limited(self) -> bool:
        """Whether any step counts for less than Bayes' rule would have it."""
        return self.name not in ("normative", "local") or self.forgetting > 0

    def check(self, model: OUModel) -> None:
        """Refuse a world that it has no rule for."""
        if self.is_limited and (model.hidden or model.switch_prob):
            raise ValueError(
                f"the {self.name} observer{' with forgetting' * (self.forgetting > 0)} cannot allow for "
                f"{'a hidden variable' if model.hidden else 'switch_prob'}: set that to 0, for an env with assumed="
            )

    def step_weights(self, space: Hypotheses, held: NDArray[np.bool_]) -> NDArray[np.float64]:
        """(factors, steps) what each step's log likelihood counts for at the end of (steps + 1, n) flags."""
        weights = self.weight * (1 - self.forgetting) ** np.arange(len(held) - 1)[::-1]
        if self.name == "focused":
            return weights * _focus(np.ascontiguousarray(held[:-1]), self.decay).T[space.causes[:, 0]]
        return np.broadcast_to(weights, (len(space.effects), len(weights)))


@inline
def next_focus(focus: Any, held: Any, decay: Any) -> Any:
    """How closely a variable's effects are watched in the step after this row."""
    return where(held, 1.0, focus * decay)


@jit
def _focus(held: NDArray[np.bool_], decay: float) -> NDArray[np.float64]:
    focus = np.zeros(held.shape)
    for row in range(len(held)):
        for i in range(held.shape[1]):
            focus[row, i] = next_focus(focus[max(row - 1, 0), i], held[row, i], decay)
    return focus
