"""The OU equation, and trajectories without an environment."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ouenvs import checks
from ouenvs._simd.compiler import inline
from ouenvs._simd.functions import clip
from ouenvs._simd.memory import Numbers, as_numbers
from ouenvs._simd.noise import STEPPING, fill_normal, keys, padded
from ouenvs._simd.program import Program, at
from ouenvs._simd.state import Field, Lanes, Scratch
from ouenvs._simd.vectors import WIDTH, where
from ouenvs.ou.networks import checked_networks

Quantity = float | NDArray[np.floating]


@inline
def expected_value(value: Quantity, attractor: Quantity, omega: Quantity) -> Any:
    """The mean of an OU step: v + ω (attractor − v). Stepping, the likelihood and planning all use it.

    Args:
        value: The variable before the step. Each argument is a number or an array, and they broadcast.
        attractor: Where it is pulled to: Σ θ v_cause, over its causes.
        omega: The share of the way that it moves in a step.

    Returns:
        Its expected value after the step, before noise and the bound.
    """
    return value + omega * (attractor - value)


@inline
def step_values(ou: Any) -> None:
    """Eq. 4: v' = clip(v + ω (rest + Σ θ v_cause − v) + σ ε), or the hand's position where a variable is held."""
    n, values, network, noise, moved = ou.n, ou.values, ou.network, ou.noise, ou.moved
    fill_normal(ou, STEPPING, 0, noise, n)
    for effect in range(n):
        attractor = ou.rest[effect]
        for cause in range(n):
            attractor += network[cause * n + effect] * values[cause]
        mean = ou.own_mean[effect] if ou.has_own_mean else expected_value(values[effect], attractor, ou.omega[0])
        free = mean + ou.sigma[0] * noise[effect]
        moved[effect] = clip(where(ou.held[effect], ou.hand[effect], free), -ou.bound[0], ou.bound[0])
    for effect in range(n):
        values[effect] = moved[effect]


def dynamics_fields(n: int, dtype: DTypeLike, own_mean: Lanes | None = None) -> dict[str, Field]:
    """What `step_values` needs, beside the rows `values`, `held`, `network`, `omega`, `sigma`, `bound` and noise.

    `own_mean` are rows that stand in for the expected values, which a user's world fills before each step.
    """
    scratch = {name: Scratch(padded(n), dtype) for name in ("noise", "moved", "hand", "rest")}
    return {"n": n, "has_own_mean": own_mean is not None, "own_mean": own_mean or Lanes(1, 0, dtype), **scratch}


class Trajectory(NamedTuple):
    """What `simulate` gives.

    Attributes:
        values: (steps + 1, n), or (runs, steps + 1, n). Row 0 is the start.
        held: Of the same shape: whether a hand set each value.
    """

    values: NDArray[np.float64]
    held: NDArray[np.bool_]


def _simulate(header: Any, steps: int, means: Numbers, hands: Numbers, out: Numbers) -> None:
    for tile in range(at(header, 0).first, at(header, 0).last):
        ou = at(header, tile)
        for step in range(steps):
            ou.step[0] = step + 1
            for i in range(ou.n):
                position = hands[step * ou.n + i]
                ou.rest[i], ou.hand[i], ou.held[i] = means[step * ou.n + i], position, not math.isnan(position)
            step_values(ou)
            for lane in range(min(WIDTH, ou.lanes - tile * WIDTH)):
                row = out + ((tile * WIDTH + lane) * (steps + 1) + step + 1) * ou.n
                for i in range(ou.n):
                    row[i] = as_numbers(ou.values + i)[lane]


def simulate(
    theta: ArrayLike,
    steps: int = 450,
    *,
    omega: float = 0.1,
    sigma: float = 5.0,
    bound: float | None = 100.0,
    start: ArrayLike = 0.0,
    means: ArrayLike = 0.0,
    interventions: ArrayLike = math.nan,
    runs: int | None = None,
    seed: int | None = None,
) -> Trajectory:
    """Run an OU network.

    Args:
        theta: Any real (n, n) matrix with a zero diagonal, `theta[j, i]` being j → i; or one for each run.
        steps: The steps after the start.
        omega: The share of the way to its attractor that a variable moves in a step.
        sigma: The standard deviation of a step's noise; may be 0.
        bound: Values are kept within ±bound; None for no bound.
        start: The first values: a number, (n,), or (runs, n).
        means: Where each variable rests when its causes are 0: a number, (n,), or (steps, n).
        interventions: Where hands hold the variables, with NaN for a free one: (n,) or (steps, n).
        runs: How many independent runs to make. Given, it adds a first axis.
        seed: Run i has the noise of an environment's first episode with seed + i.

    Returns:
        `values` and `held`, each (steps + 1, n), or (runs, steps + 1, n).
    """
    networks = checked_networks("theta", theta, limit=math.inf)
    n, steps = networks.shape[-1], checks.integer("steps", steps, 0, 2**32 - 1)
    if runs is None and networks.ndim == 3:
        runs = len(networks)
    lanes = 1 if runs is None else checks.integer("runs", runs, 1)
    limit = math.inf if bound is None or bound == math.inf else checks.positive("bound", bound)
    numbers = {"omega": checks.positive("omega", omega), "sigma": checks.number("sigma", sigma, 0), "bound": limit}
    size = ((steps + 1) * n * (9 * lanes + 16)) + 16 * max(lanes, WIDTH) * n * n
    checks.fits_in_memory("this simulation", size, "ask for fewer steps or runs")
    first = _spread("start", start, (lanes, n))
    if np.abs(first).max() > limit:
        raise ValueError(f"start must be within the bound, ±{limit:g}")
    hands = _spread("interventions", interventions, (steps, n), gaps=True)
    seed = np.random.default_rng().integers(2**63).item() if seed is None else checks.integer("seed", seed)

    state = {
        "values": Lanes(lanes, n, np.float64),
        "held": Lanes(lanes, n, bool),
        "network": Lanes(lanes, n * n, np.float64),
        "key": Lanes(lanes, 2, np.uint32),
        "episode": Lanes(lanes, 1, np.uint32),
        "step": Lanes(lanes, 1, np.uint32),
    }
    state["values"].write(first)
    state["network"].write(_spread("theta", networks, (lanes, n, n)).reshape(lanes, -1))
    state["key"].write(keys([seed + lane for lane in range(lanes)]))
    values, held = np.empty((lanes, steps + 1, n)), np.zeros((lanes, steps + 1, n), bool)
    values[:, 0], held[:, 1:] = first, ~np.isnan(hands)
    constants = {name: Lanes.holding([number], np.float64) for name, number in numbers.items()}
    fields = (dynamics_fields(n, np.float64), constants, state)
    program = Program(_simulate, (int, float, float, float), lanes, fields, steps * n * (40 + n))
    program.run(steps, _spread("means", means, (steps, n)), hands, values)
    if limit == math.inf and not np.isfinite(values).all():
        raise ValueError("the network is unstable and its values overflowed: give a bound, or fewer steps")
    return Trajectory(values[0], held[0]) if runs is None else Trajectory(values, held)


def _spread(name: str, value: ArrayLike, shape: tuple[int, ...], gaps: bool = False) -> NDArray[np.float64]:
    array = checks.array(name, value, gaps)
    try:
        return np.ascontiguousarray(np.broadcast_to(array, shape))
    except ValueError:
        raise ValueError(f"{name} has shape {array.shape}, which does not fit {shape}") from None
