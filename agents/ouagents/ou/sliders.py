"""What the policies of all OU tasks share: reading the sliders, and imagining networks."""

from functools import cached_property
from typing import Any

import numpy as np

import ouenvs
from ouagents.policies.policy import Array
from ouagents.policies.scripted import ALL, Lanes, Reader, of_lanes

JUMP = 2  # a stride that reaches any position, as a share of the bound


class SliderReader(Reader):
    """Keeps an observer that suits its aim, and turns holds into actions."""

    @property
    def teaches(self) -> bool:
        """Whether the aim is to make the env's observer sure: the task has neither answers nor a band."""
        return "answers" not in self.env.action_parts and "band" not in self.parts

    @cached_property
    def holdable(self) -> Array:
        """The numbers of the variables that an action can hold."""
        return np.flatnonzero(self.settings.can_hold)[: None if "grips" in self.env.action_parts else 1]

    @property
    def holds_freely(self) -> bool:
        """Whether one hand can hold any variable at no cost, so that a move is worth just what it teaches."""
        settings = self.settings
        is_priced = np.any(settings.hold_cost) or np.any(settings.move_cost)
        return bool(settings.holdable is None and np.all(settings.hands == 1) and not is_priced)

    def link_belief(self, belief: Array) -> Array:
        """(lanes, links, strengths) a belief's first part."""
        links, strengths = self.settings.n * (self.settings.n - 1), len(self.settings.strengths)
        return belief[:, : links * strengths].reshape(len(belief), links, strengths)

    def holding(self, variables: Array, positions: Array) -> Array:
        """Continuous actions, from (lanes, hands) variables, or −1 for none, and shares of the bound."""
        grips, aims = np.zeros((2, len(variables), self.settings.n + 1), np.float32)
        place = np.arange(len(variables))[:, None], variables.astype(np.intp, copy=False)
        grips[place], aims[place] = 1, positions
        return self.actions(grips=grips[:, :-1], positions=aims[:, :-1])

    def heading(self, variables: Array, positions: Array, strides: Any, obs: Array) -> Array:
        """The same, with moves of at most `strides` from the values in `obs`; also where an action is a move of X."""
        now = np.take_along_axis(obs[:, self.parts["values"]], variables.astype(np.intp, copy=False), 1)
        if "grips" in self.env.action_parts:
            return self.holding(variables, np.clip(positions, now - strides, now + strides).clip(-1, 1))
        grip, moves = variables == 0, np.clip(positions - now, -strides, strides)
        longest = of_lanes(self.settings.hand_speed / self.settings.bound, axes=1)
        return self.actions(grip=grip, move=np.where(grip, np.clip(moves / longest, -1, 1), 0))

    def own_observer(self, lanes: int, by_effect: bool = False, **changes: Any) -> Any:
        """Where the task has only holds, the aim is to make the env's observer sure, so it assumes what that one does.

        Where it has answers or steering, it knows the kind of world. `by_effect` asks for a posterior that is a product
        over effects, and so for one that ignores a hidden variable.
        """
        assumed = {}
        if self.outer is not None and self.outer.settings.assumed and self.teaches:
            assumed, changes = (
                dict(self.outer.settings.assumed),
                {"parameters": self.outer.settings.parameters} | changes,
            )
        if by_effect and assumed.get("hidden", self.settings.hidden):
            assumed["hidden"] = 0
        return super().own_observer(lanes, assumed=assumed or None, **changes)


def watch_sliders(
    reader: Reader, observer: ouenvs.Observer, obs: Array, began: Array, stepped: Array | None = None
) -> Array:
    """Feed an observer with the values and holds in observations, and return its belief."""
    bound, columns = np.float32(reader.settings.bound), obs.T  # NumPy is quickest along the lanes
    values = np.multiply(columns[reader.parts["values"]], bound, order="C").T
    held = np.greater(columns[reader.parts["held"]], 0.5, order="C").T
    return observer.update({"values": values, "held": held}, began, stepped).belief


def recent_columns(reader: Reader, observer: ouenvs.SliderObserver) -> Array:
    """Where an observation has the values that an observer's links may act on, the newest first.

    An observer may assume longer lags than the observation shows. The oldest values then stand for the earlier.
    """
    seen = np.r_[reader.parts["values"], reader.parts.get("recent", slice(0))].reshape(-1, reader.settings.n)
    return seen.take(np.arange(observer.model.forms.longest_lag), 0, mode="clip").ravel()


def reach(settings: Any, lanes: Lanes = ALL) -> Any:
    """How far a hand moves in a step, as a share of the bound."""
    speed = np.asarray(of_lanes(settings.hand_speed, lanes), float)  # NaN for a hand that jumps
    return np.float32(np.fmin(speed / of_lanes(settings.bound, lanes), JUMP))


def typical(parameter: Any) -> Any:
    """ω or σ as it is, or the mean of its options."""
    return sum(parameter) / len(parameter) if isinstance(parameter, tuple) else parameter


def lanes_last(observer: ouenvs.Observer, lanes: Lanes = ALL) -> Array:
    """(factors, options, lanes) log weights."""
    weights = observer.log_weights.transpose(1, 2, 0)
    return weights if isinstance(lanes, slice) else weights.take(lanes, -1)


def choose(log_weights: Array, chances: Array) -> Array:
    """Draws from (factors, options, lanes) log weights, one for each of (factors, samples, lanes) uniform chances."""
    below = np.exp(log_weights).cumsum(1)
    targets, last, chosen = chances * below[:, -1:], below.shape[1] - 1, np.zeros(chances.shape, np.intp)
    for power in reversed(range(last.bit_length())):  # a binary search for each
        tried = np.minimum(chosen + (1 << power), last)
        chosen = np.where(np.take_along_axis(below, tried - 1, 1) < targets, tried, chosen)
    return chosen
