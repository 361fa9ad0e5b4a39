"""How much a hold at any position is expected to teach, beside the greedy policy's own choice."""

import numpy as np

from ouagents.environments import AnyEnv
from ouagents.language.wording import share_of_best
from ouagents.ou.lookahead import Lookahead
from ouagents.ou.sliders import SliderReader, watch_sliders
from ouagents.policies.policy import Array


class MoveRating(SliderReader):
    """Follows one episode at a time.

    A lookahead weighs holds that go as far toward a bound as a hand can. So a hold elsewhere is weighed as that of a
    hand which can go just so far.

    Attributes:
        is_new: Set it when an episode begins.
    """

    def __init__(self, env: AnyEnv) -> None:
        super().__init__(env)
        self.is_new = True
        self._observer = self.own_observer(1, by_effect=True)
        self._best = Lookahead(self, self._observer)
        self._given = Lookahead(self, self._observer, extents=[1])  # it must not stop short of its reach

    def share(self, obs: Array, action: Array) -> float | None:
        """Take in an observation, and rate the action that follows it. None if it holds several, or may not."""
        settings, parts = self.settings, self.env.action_parts
        watch_sliders(self, self._observer, obs[None], np.array([self.is_new]))
        self.is_new, held = False, np.flatnonzero(action[parts["grips"]] > 0)
        if len(held) > 1 or not settings.hands or ("budget" in self.parts and obs[self.parts["budget"]] <= 0):
            return None
        scores = self._best.outlook().scores[:, 0]
        if not len(held):
            return share_of_best(scores[-1], scores.max())
        distance = (action[parts["positions"]] - obs[self.parts["values"]])[held[0]]
        given = self._given.outlook(stride=abs(distance)).scores[:, 0]
        return share_of_best(given[2 * held[0] + (distance < 0)], scores.max())
