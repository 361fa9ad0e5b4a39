"""The worth of each move to a policy."""

from typing import Any

import numpy as np

import ouenvs
from ouagents.ou.sliders import JUMP
from ouagents.policies.policy import Array
from ouagents.policies.scripted import ALL, Lanes, Reader

_DISCRETE_EXTENTS = (1, 0.5, 0)


class Lookahead(ouenvs.ExpectedGain):
    """`ExpectedGain` for a policy's own observer, and the positions that its env's actions have.

    Attributes:
        seeks_hidden: Whether the env's observer must grow sure of hidden links too, which the policy's ignores.
    """

    def __init__(self, reader: Reader, observer: ouenvs.SliderObserver, **changes: Any) -> None:
        super().__init__(observer, **({} if reader.env.choices is None else {"extents": _DISCRETE_EXTENTS}) | changes)
        self.observer = observer
        self.seeks_hidden = reader.outer and reader.outer.model.hidden and "answers" not in reader.env.action_parts

    def outlook(self, lanes: Lanes = ALL, stride: float = JUMP, limit: float = 1, held: Any = None) -> ouenvs.Outlook:
        outlook = super().outlook(lanes, stride, limit, held)
        if self.seeks_hidden:
            # A hold forgoes a step's news of a hidden link, whose pull has the variance σ² / (ω (2 − ω)) at rest.
            omega: Array = np.minimum(self.observer.current.omega[lanes], 1)
            outlook.scores[-1] += 0.5 * np.log1p(omega / (2 - omega))
            outlook.scores.argmax(0, out=outlook.best)
        return outlook
