"""From an observer and an observation to the worth of each move, in any world."""

from types import SimpleNamespace
from typing import Any

import numpy as np

import ouenvs
from ouagents.ou.expected_gain import ExpectedGain, Outlook
from ouagents.ou.rich_gain import RichGain
from ouagents.ou.sliders import recent_columns
from ouagents.policies.policy import Array
from ouagents.policies.scripted import Lanes, Reader, of_lanes


class Lookahead:
    """Weighs moves in the world as an observer takes it to be.

    Attributes:
        assumed: What that observer believes of the world's arguments, where that differs.
        gain: The expected gain that suits its hypotheses.
        seeks_hidden: Whether the env's observer must grow sure of hidden links too, which that observer ignores.
    """

    def __init__(self, reader: Reader, observer: ouenvs.SliderObserver) -> None:
        self.reader, space = reader, observer.hypotheses
        self.assumed = {name: getattr(observer.model, name) for name in observer.settings.assumed or ()}
        is_plain = observer.model.forms.is_plain and space.pairs == 1
        self.gain: Any = ExpectedGain(space) if is_plain else RichGain(space, reader.env.choices is not None)
        self.seeks_hidden = reader.outer and reader.outer.model.hidden and "answers" not in reader.env.action_parts
        self.columns = recent_columns(reader, observer)

    def outlook(self, log_weights: Array, obs: Array, lanes: Lanes, stride: float = 2, limit: float = 1) -> Outlook:
        """For some `lanes` of an observer like the first, from their log weights and their observations."""
        settings = self.reader.settings
        if self.assumed:
            settings = SimpleNamespace(**vars(settings) | self.assumed, can_hold=settings.can_hold)
        recent = np.ascontiguousarray(obs.T[self.columns])
        outlook: Outlook = self.gain.outlook(log_weights, recent, settings, lanes, stride, limit)
        if self.seeks_hidden:
            # A hold forgoes a step's news of a hidden link, whose pull has the variance σ² / (ω (2 − ω)) at rest.
            omega = np.minimum(of_lanes(settings.omega, lanes), 1)
            outlook.scores[-1] += 0.5 * np.log1p(omega / (2 - omega))
        return outlook
