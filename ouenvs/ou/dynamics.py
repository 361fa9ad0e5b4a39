"""The OU equation."""

from dataclasses import replace
from functools import lru_cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ouenvs._simd.compiler import inline, only_with
from ouenvs._simd.functions import clip
from ouenvs._simd.memory import Rows
from ouenvs._simd.noise import STEPPING, fill_normal, padded
from ouenvs._simd.state import Field, Lanes, Scratch, baked_if
from ouenvs._simd.vectors import Mask, Vec, masks, where
from ouenvs.core.settings import for_each_lane
from ouenvs.ou.links import fill_inputs, remember
from ouenvs.ou.model import OUModel
from ouenvs.ou.truth import HIDDEN, HIDDEN_NOISE, LAG, OMEGA, SHAPE, SIGMA, draw_truth, part, switch_causes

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
    n, values, noise, moved, bound = ou.n, ou.values, ou.noise, ou.moved, ou.bound[0]
    if ou.switches:
        switch_causes(ou)
    if ou.has_forms:
        fill_inputs(ou, bound)
    fill_normal(ou, STEPPING, 0, noise, n)
    for effect in range(n):
        attractor, omega, sigma = _terms(ou, effect)
        mean = ou.own_mean[effect] if ou.has_own_mean else expected_value(values[effect], attractor, omega)
        moved[effect] = clip(where(ou.held[effect], ou.hand[effect], mean + sigma * noise[effect]), -bound, bound)
    for effect in range(n):
        values[effect] = moved[effect]
    _move_the_rest(ou)


@inline
def begin_values(ou: Any, beginning: Mask) -> None:
    """Draw a world for lanes whose `values` stand at their start."""
    draw_truth(ou, beginning)
    _begin_the_rest(ou, beginning)


def _paper_terms(ou: Any, effect: int) -> tuple[Vec, Vec, Vec]:
    """A variable's attractor, its ω and its σ."""
    attractor = ou.rest[effect]
    for cause in range(ou.n):
        attractor += ou.network[cause * ou.n + effect] * ou.values[cause]
    return attractor, ou.omega[0], ou.sigma[0]


@only_with("inputs", _paper_terms)
def _terms(ou: Any, effect: int) -> tuple[Vec, Vec, Vec]:
    """The same in a richer world, where each link has its own lag and shape, and each variable its own ω and σ."""
    n, truth, forms, attractor = ou.n, ou.network, ou.lag_count * ou.shape_count, ou.rest[effect]
    for cause in range(n):
        link, inputs = cause * n + effect, ou.inputs + cause * forms if ou.has_forms else ou.values + cause
        passed = inputs[0]
        if forms > 1:
            passed = _chosen(inputs, forms, part(truth, n, LAG)[link] * ou.shape_count + part(truth, n, SHAPE)[link])
        attractor += truth[link] * passed
    if not ou.has_parts:
        return attractor, ou.omega[0], ou.sigma[0]
    if ou.has_hidden:
        attractor += part(truth, n, HIDDEN)[effect] * ou.hidden[0]
    omega = _chosen(ou.omega, ou.omega_count, part(truth, n, OMEGA)[effect])
    return attractor, omega, _chosen(ou.sigma, ou.sigma_count, part(truth, n, SIGMA)[effect])


@inline
def _chosen(options: Rows, count: int, index: Vec) -> Vec:
    chosen = options[0]
    for each in range(1, count):
        chosen = where(index == each, options[each], chosen)
    return chosen


@only_with("inputs")
def _move_the_rest(ou: Any) -> None:
    if ou.has_hidden:
        fill_normal(ou, HIDDEN_NOISE, 0, ou.noise, 1)
        moved = expected_value(ou.hidden[0], 0.0, ou.omega[0]) + ou.sigma[0] * ou.noise[0]
        ou.hidden[0] = clip(moved, -ou.bound[0], ou.bound[0])
    if ou.has_forms:
        remember(ou, ou.values, masks(False), masks(True))


@only_with("inputs")
def _begin_the_rest(ou: Any, beginning: Mask) -> None:
    if ou.has_hidden:
        ou.hidden[0] = where(beginning, 0.0, ou.hidden[0])
    if ou.has_forms:
        remember(ou, ou.values, beginning, masks(False))


def dynamics_fields(
    model: OUModel, n: int, lanes: int, dtype: DTypeLike, own_mean: Lanes | None = None
) -> dict[str, Field]:
    """What the rules here need, beside `values`, `held`, noise, the truth's fields and `dynamics_rows`.

    `own_mean` are rows that stand in for the expected values, which a user's world fills before each step.
    """
    counts = {"omega_count": len(model.omegas), "sigma_count": len(model.sigmas)}
    return {
        "n": n,
        **baked_if(not model.features, switches=model.switch_prob > 0, has_hidden=model.hidden, **counts),
        "hidden": Lanes(lanes, model.hidden, dtype),
        "has_own_mean": own_mean is not None,
        "own_mean": own_mean or Lanes(1, 0, dtype),
        **{name: Scratch(padded(n), dtype) for name in ("noise", "moved", "hand", "rest")},
        **model.forms.fields(n, lanes, dtype, not model.features),
    }


def dynamics_rows(model: OUModel, current: SimpleNamespace) -> dict[str, ArrayLike]:
    """The numbers that the rules here read as rows, each for one lane or for all, from a task's `current`."""
    prior = for_each_lane(current.link_prob, partial(_prior, model))
    return {
        "omega": options_of(model, current, "omega"),
        "sigma": options_of(model, current, "sigma"),
        "bound": current.bound,
        "switch_prob": current.switch_prob,
        "link_chance": prior[:, 0],
        "parents_below": prior[:, 1:],
    }


def options_of(model: OUModel, current: SimpleNamespace, name: str) -> NDArray[np.float64]:
    """(lanes or 1, options) the values that a variable's `omega` or `sigma` may have."""
    return getattr(current, name)[:, None] if hasattr(current, name) else np.array([getattr(model, name)])


@lru_cache(maxsize=2**14)
def _prior(model: OUModel, link_prob: float | None) -> NDArray[np.float64]:
    model = replace(model, link_prob=link_prob)
    return np.append(model.link_chance, model.parent_counts().cumsum())
