"""From an observer and an observation to the worth of each move, and from a move to its action, in any world."""

from types import SimpleNamespace
from typing import Any

import numpy as np

import ouenvs
from ouagents.ou.expected_gain import ExpectedGain, Outlook, move_actions
from ouagents.ou.rich_gain import RichGain
from ouagents.ou.sliders import lanes_last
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
        self.reader, self.moves, space = reader, move_actions(reader), observer.hypotheses
        self.assumed = {name: getattr(observer.model, name) for name in observer.settings.assumed or ()}
        is_plain = observer.model.forms.is_plain and space.pairs == 1
        self.gain: Any = ExpectedGain(space) if is_plain else RichGain(space, reader.env.choices is not None)
        self.seeks_hidden = reader.outer and reader.outer.model.hidden and "answers" not in reader.env.action_parts
        seen = np.r_[reader.parts["values"], reader.parts.get("recent", slice(0))].reshape(-1, reader.settings.n)
        # An observer may assume longer lags than the observation shows. The oldest values then stand for the earlier.
        self.columns = seen.take(np.arange(observer.model.forms.longest_lag), 0, mode="clip").ravel()

    def outlook(self, observer: ouenvs.Observer, obs: Array, lanes: Lanes) -> Outlook:
        """For some `lanes` of an observer like the first, with their observations."""
        settings = self.reader.settings
        if self.assumed:
            settings = SimpleNamespace(**vars(settings) | self.assumed, can_hold=settings.can_hold)
        recent = np.ascontiguousarray(obs.T[self.columns])
        outlook: Outlook = self.gain.outlook(lanes_last(observer, lanes), recent, settings, lanes)
        if self.seeks_hidden:
            # A hold forgoes a step's news of a hidden link, whose pull has the variance σ² / (ω (2 − ω)) at rest.
            omega = np.minimum(of_lanes(settings.omega, lanes), 1)
            outlook.scores[-1] += 0.5 * np.log1p(omega / (2 - omega))
        return outlook

    def actions(self, outlook: Outlook, moves: Array) -> Array:
        """(lanes, action) continuous actions, from a move for each of the outlook's lanes."""
        actions = self.moves[moves]
        if outlook.extents is not None:
            actions[:, self.reader.env.action_parts["positions"]] *= outlook.extents[moves, np.arange(len(moves)), None]
        return actions
