"""What the policies of all OU tasks share: reading the sliders, and imagining networks."""

from collections.abc import Iterable
from typing import Any

import numpy as np

import ouenvs
from ouagents.policies.policy import Array
from ouagents.policies.scripted import ALL, Lanes, Reader, of_lanes


def watch_sliders(
    reader: Reader, observer: ouenvs.Observer, obs: Array, began: Array, stepped: Array | None = None
) -> Array:
    """Feed an observer with the values and holds in observations, and return its belief."""
    values = obs[:, reader.parts["values"]] * np.float32(of_lanes(reader.settings.bound, axes=1))
    return observer.update({"values": values, "held": obs[:, reader.parts["held"]] > 0.5}, began, stepped).belief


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
