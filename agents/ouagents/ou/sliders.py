"""What the policies of all OU tasks share: reading the sliders, and imagining networks."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

import ouenvs
from ouagents.policies.policy import Array
from ouagents.policies.scripted import ALL, Lanes, Reader, of_lanes


class SliderReader(Reader):
    """Keeps an observer that suits its aim."""

    def own_observer(self, lanes: int, by_effect: bool = False, **changes: Any) -> Any:
        """Where the task has only holds, the aim is to make the env's observer sure, so it assumes what that one does.

        Where it has answers or steering, it knows the kind of world. `by_effect` asks for a posterior that is a product
        over effects, and so for one that ignores a hidden variable.
        """
        parts, assumed = self.env.action_parts, {}
        if self.outer is not None and self.outer.settings.assumed and "grips" in parts and "answers" not in parts:
            assumed, changes = (
                dict(self.outer.settings.assumed),
                {"parameters": self.outer.settings.parameters} | changes,
            )
        if by_effect and assumed.get("hidden", self.settings.hidden):
            assumed["hidden"] = 0
        return super().own_observer(lanes, assumed=assumed or None, **changes)


def check_imaginable(settings: Any, allowed: Collection[str], instead: str) -> None:
    """Refuse a planner in a world with a budget, or one beyond the paper's by more than the `allowed` arguments."""
    beyond = [name for name in settings.features if name not in allowed]
    if beyond := beyond + ["hold_budget"] * (settings.hold_budget is not None):
        raise ValueError(f"this planner cannot imagine a world with this {beyond[0]}: use {instead}, or train a policy")


def watch_sliders(
    reader: Reader, observer: ouenvs.Observer, obs: Array, began: Array, stepped: Array | None = None
) -> Array:
    """Feed an observer with the values and holds in observations, and return its belief."""
    values = obs[:, reader.parts["values"]] * np.float32(of_lanes(reader.settings.bound, axes=1))
    return observer.update({"values": values, "held": obs[:, reader.parts["held"]] > 0.5}, began, stepped).belief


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
    targets = chances * below[:, -1:]
    return np.stack([(below[:, :-1] < target[:, None]).sum(1) for target in targets.swapaxes(0, 1)], 1)


def imagine(
    env: ouenvs.TaskVectorEnv, real: Any, names: Iterable[str], lanes: Array, networks: Array, shares: Array
) -> None:
    """Begin imagined episodes, equally many for each of some real lanes.

    Args:
        env: The imagined env.
        real: The settings of the real one.
        names: The arguments that are to be as in the real lanes.
        lanes: The numbers of those lanes.
        networks: (env.num_envs, n, n).
        shares: (len(lanes), n) the values to start from, as shares of the bound.
    """
    copies, options = env.num_envs // len(lanes), {}
    for name in names:
        if isinstance(value := of_lanes(getattr(real, name), lanes), np.ndarray):
            options[name] = np.where(np.isnan(value), None, value).repeat(copies)  # type: ignore[call-overload]
        elif isinstance(now := getattr(env.settings, name), np.ndarray) or value != now:
            options[name] = value
    values = shares.astype(float).clip(-1, 1) * of_lanes(real.bound, lanes, 1)
    env.reset(options=options | {"network": networks, "values": values.repeat(copies, 0)})
