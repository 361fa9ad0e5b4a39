"""Trajectories without an environment, in float64."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouenvs import checks
from ouenvs._simd.compiler import only_with
from ouenvs._simd.memory import Numbers, as_numbers
from ouenvs._simd.noise import keys
from ouenvs._simd.program import Program, at
from ouenvs._simd.state import Lanes
from ouenvs._simd.vectors import WIDTH, masks
from ouenvs.core.settings import LaneSettings
from ouenvs.ou.dynamics import begin_values, dynamics_fields, dynamics_rows, step_values
from ouenvs.ou.links import PLAIN_LAGS, PLAIN_SHAPES, Shape
from ouenvs.ou.model import OUModel
from ouenvs.ou.networks import checked_networks
from ouenvs.ou.truth import PARTS, Truth


class _Series(NamedTuple):
    values: NDArray[np.float64]
    held: NDArray[np.bool_]


class Trajectory(_Series):
    """What `simulate` gives. It unpacks as `values, held`. With `runs`, every array has a first axis for them.

    Attributes:
        values: (steps + 1, n). Row 0 is the start.
        held: (steps + 1, n). `held[t]` says that a hand set row t.
        truth: The `network` of the last step, and the other parts of the truth that this world has, by name.
    """

    truth: dict[str, NDArray[Any]]


@only_with("has_parts")
def _begin(ou: Any) -> None:
    begin_values(ou, masks(True))


def _simulate(header: Any, first: int, last: int, steps: int, means: Numbers, hands: Numbers, out: Numbers) -> None:
    for tile in range(at(header, 0).first, at(header, 0).last):
        ou = at(header, tile)
        if last == 0:
            _begin(ou)
        for step in range(first, last):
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
    omega: float | Sequence[float] = 0.1,
    sigma: float | Sequence[float] = 5.0,
    bound: float | None = 100.0,
    start: ArrayLike = 0.0,
    means: ArrayLike = 0.0,
    interventions: ArrayLike = math.nan,
    runs: int | None = None,
    seed: int | None = None,
    lags: Sequence[int | Sequence[int]] = PLAIN_LAGS,
    shapes: Sequence[Shape] = PLAIN_SHAPES,
    switch_prob: float = 0.0,
    hidden: int = 0,
    strengths: Sequence[float] = (-1, 0, 1),
    link_prob: float | None = None,
    max_parents: int | None = None,
    truth: Mapping[str, ArrayLike] | None = None,
) -> Trajectory:
    """Run an OU network.

    Args:
        theta: Any real (n, n) matrix with a zero diagonal, `theta[j, i]` being j → i; or one for each run.
        steps: The steps after the start.
        omega: The share of the way to its attractor that a variable moves in a step; or a list, from which each
            variable draws its own.
        sigma: The standard deviation of a step's noise; may be 0. Or likewise a list.
        bound: Values are kept within ±bound; None for no bound.
        start: The first values: a number, (n,), or (runs, n).
        means: Where each variable rests when its causes are 0: a number, (n,), or (steps, n).
        interventions: Where hands hold the variables, with NaN for a free one: (n,) or (steps, n).
        runs: How many independent runs to make. Given, it adds a first axis.
        seed: Run i has the noise of an environment's first episode with seed + i.
        lags: The delays from which each link draws its own. An inner list is one delay, spread over those steps.
        shapes: The shapes from which each link draws its own.
        switch_prob: The chance, before each step, that a variable's causes are drawn anew.
        hidden: 1 adds a variable that is not in `theta` or in the result.
        strengths: The strengths from which new causes, and the hidden variable's links, are drawn.
        link_prob: The chance that such a link is not 0.
        max_parents: The most new causes that a variable may draw.
        truth: Parts to fix and not draw: `lag_index` and `shape_index` (n, n) and `omega_index` and `sigma_index`
            (n,), which are places in those lists; and `hidden_links` (n,).

    Returns:
        `values` and `held`, each (steps + 1, n), or (runs, steps + 1, n); and what was drawn, as `truth`.
    """
    networks = checked_networks("theta", theta, limit=math.inf)
    n, steps = networks.shape[-1], checks.integer("steps", steps, 0, 2**32 - 1)
    if runs is None and networks.ndim == 3:
        runs = len(networks)
    lanes = 1 if runs is None else checks.integer("runs", runs, 1)
    limit = math.inf if bound is None or bound == math.inf else checks.positive("bound", bound)
    numbers = {"omega": omega, "sigma": sigma}
    listed = {name: numbers.pop(name) for name in ("omega", "sigma") if np.size(numbers[name]) != 1}
    prior = {"strengths": strengths, "link_prob": link_prob, "max_parents": max_parents, "switch_prob": switch_prob}
    world = {"n": max(n, 2), "bound": limit, "lags": lags, "shapes": shapes, "hidden": hidden}
    model = OUModel.from_arguments(world | prior | listed)
    checks.integer("the number of variables that can switch their causes", n, 2 if switch_prob else 1)
    # One number may be outside what an observer allows: σ may be 0, and ω as large as you like.
    for name, number in numbers.items():
        number = np.ravel(number)[0] if np.ndim(number) else number
        numbers[name] = checks.positive(name, number) if name == "omega" else checks.number(name, number, 0)
    size = ((steps + 1) * n * (9 * lanes + 16)) + 48 * max(lanes, WIDTH) * n * (n + model.forms.longest_lag)
    checks.fits_in_memory("this simulation", size, "ask for fewer steps or runs")
    first = _spread("start", start, (lanes, n))
    if np.abs(first).max() > limit:
        raise ValueError(f"start must be within the bound, ±{limit:g}")
    hands = _spread("interventions", interventions, (steps, n), gaps=True)
    seed = np.random.default_rng().integers(2**63).item() if seed is None else checks.integer("seed", seed)

    state = {
        "values": Lanes(lanes, n, np.float64),
        "held": Lanes(lanes, n, bool),
        "key": Lanes(lanes, 2, np.uint32),
        "episode": Lanes(lanes, 1, np.uint32),
        "step": Lanes(lanes, 1, np.uint32),
    }
    state["values"].write(first)
    hidden_truth = Truth(model, n, Lanes(lanes, Truth.row_count(model, n), np.float64))
    checks.known("part of the truth", truth or {}, PARTS[1:])
    hidden_truth.fix(hidden_truth.checked(truth or {}) | {"network": _spread("theta", networks, (lanes, n, n))})
    state["key"].write(keys([seed + lane for lane in range(lanes)]))
    values, held = np.empty((lanes, steps + 1, n)), np.zeros((lanes, steps + 1, n), bool)
    values[:, 0], held[:, 1:] = first, ~np.isnan(hands)
    fields = (dynamics_fields(model, n, lanes, np.float64), hidden_truth.fields(), _constants(model, **numbers), state)
    program = Program(_simulate, (int, int, int, float, float, float), lanes, fields, steps * n * (40 + n))
    arguments = steps, _spread("means", means, (steps, n)), hands, values
    if model.features:
        program.run(0, 0, *arguments)
    for step in range(steps if model.forms.own else min(steps, 1)):
        if model.forms.own:  # a user's function needs Python between the steps
            model.forms.apply_own(program.fields)
        program.run(step, step + 1 if model.forms.own else steps, *arguments)
    if limit == math.inf and not np.isfinite(values).all():
        raise ValueError("the network is unstable and its values overflowed: give a bound, or fewer steps")
    which = 0 if runs is None else slice(None)
    trajectory = Trajectory(values[which], held[which])
    trajectory.truth = {name: each[which] for name, each in hidden_truth.read().items()}
    return trajectory


@lru_cache(maxsize=16)
def _constants(model: OUModel, **numbers: Any) -> dict[str, Lanes]:
    """The rows that all runs share, with these `numbers` in place of the model's."""
    rows = dynamics_rows(model, LaneSettings(model, 1).current) | {name: [each] for name, each in numbers.items()}
    return {name: Lanes.holding(each, np.float64) for name, each in rows.items()}


def _spread(name: str, value: ArrayLike, shape: tuple[int, ...], gaps: bool = False) -> NDArray[np.float64]:
    array = checks.array(name, value, gaps)
    try:
        return np.ascontiguousarray(np.broadcast_to(array, shape)) if array.ndim else np.full(shape, array)
    except ValueError:
        raise ValueError(f"{name} has shape {array.shape}, which does not fit {shape}") from None
