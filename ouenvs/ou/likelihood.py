"""The likelihood of one step, under every parent configuration of a factor.

A step is Gaussian around `keep * before + Σ weight * cause`. A value on the bound is censored: its likelihood
is the Gaussian's mass beyond the bound. The linear models average it over draws of their parameters within each
step, and known parameters are the case of a single draw. The OU observers' uncertain ones are in `uncertain.py`.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba.extending import overload
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ouenvs import checks
from ouenvs._simd.compiler import inline
from ouenvs._simd.functions import IMPOSSIBLE, exp, log, tail_distance
from ouenvs._simd.memory import Numbers, Rows
from ouenvs._simd.state import Field, Scratch, Table
from ouenvs._simd.vectors import Mask, Vec, any_lane, floats, where
from ouenvs.core.observer import PARAMETERS
from ouenvs.ou.dynamics import expected_value
from ouenvs.ou.hypotheses import Hypotheses
from ouenvs.ou.uncertain import uncertain_fields, weigh_uncertain

_LOG_SHARE, _LOG_DENSITY, _KEEP, _PRECISION, _WEIGHTS = range(5)  # the columns of the kernel's table


@dataclass(frozen=True)
class Draws:
    """Settings of a linear Gaussian step, to be averaged over.

    Attributes:
        share: (draws,) their probabilities.
        keep: (draws,) the weight of the effect's own last value: 1 − ω in an OU network.
        weights: (draws, slots, levels) the weight of each candidate cause at each strength: ω θ.
        sigma: (draws,) the noise's standard deviation.
    """

    share: NDArray[np.float64]
    keep: NDArray[np.float64]
    weights: NDArray[np.float64]
    sigma: NDArray[np.float64]

    @property
    def uncertain(self) -> bool:
        """Whether there are no draws, which stands for the OU paper's priors: these are integrated without any."""
        return not len(self.share)


def ou_draws(space: Hypotheses, parameters: str) -> Draws:
    """The draws of an OU observer whose parameters are known, or uncertain as in the paper."""
    count = int(checks.choice("parameters", parameters, PARAMETERS) == "known")
    return _known(space, np.full(count, space.model.omega), np.full(count, space.model.sigma))


def _known(space: Hypotheses, omega: NDArray[np.float64], sigma: NDArray[np.float64]) -> Draws:
    """The OU mean is linear, so its values at 1 are its weights."""
    weights = expected_value(0, np.tile(space.model.levels, (space.slots, 1)), omega[:, None, None])
    return Draws(np.ones(len(omega)), expected_value(1, 0, omega), weights, sigma)


def ou_parameters(space: Hypotheses, draws: Draws, omega: ArrayLike, sigma: ArrayLike) -> NDArray[np.float64]:
    """The field `parameters` of an OU observer: a row of it for each of several values of ω and σ."""
    omega, sigma = np.broadcast_arrays(np.ravel(omega), np.ravel(sigma))
    return np.column_stack([omega, 1 / sigma]) if draws.uncertain else _table(_known(space, omega, sigma))


def _table(draws: Draws) -> NDArray[np.float64]:
    log_share, precision = np.log(draws.share), 1 / draws.sigma
    log_density = log_share + np.log(precision / math.sqrt(2 * math.pi))
    weights = draws.weights.reshape(len(precision), -1) * precision[:, None]
    return np.column_stack([log_share, log_density, draws.keep, precision, weights])


def likelihood_fields(space: Hypotheses, draws: Draws, dtype: DTypeLike) -> dict[str, Field]:
    """What `weigh_step` needs. Where ω and σ differ by lane, `parameters` may be rows in place of this table."""
    model, count = space.model, len(draws.share)
    shared: dict[str, Field] = {
        "slots": space.slots,
        "level_count": len(model.levels),
        "size": space.size,
        "depth": Table(space.depth, np.uint8),
        "link": Table(space.link, np.int16),
        "log_likelihood": Scratch(space.size, dtype),
        "parameters": Table(_table(draws) if count else ou_parameters(space, draws, model.omega, model.sigma), dtype),
    }
    if draws.uncertain:
        return shared | uncertain_fields(space)
    return shared | {
        "draw_count": count,
        "pushes": Scratch(space.no_link + 1, dtype),
        "path": Scratch(space.deepest + 2, dtype),
        "mixture": Scratch(space.size if count > 1 else 0),
        "terms": Scratch(space.size if count > 1 else 0, dtype),
    }


def step_cost(space: Hypotheses, draws: Draws) -> float:
    """Rough nanoseconds for one `weigh_step`."""
    return space.size * (1000.0 if draws.uncertain else 4.0 * len(draws.share))


def weigh_step(m: Any, causes: Rows, before: Vec, after: Vec, censored: Mask) -> None:
    """Fill `m.log_likelihood` for an effect that went from `before` to `after`.

    `causes[slot]` are the candidate causes' values before the step. For compiled code only.
    """
    raise TypeError("weigh_step can be called only from a kernel")


@overload(weigh_step, jit_options={"forceinline": True, "_nrt": False, "error_model": "numpy"}, strict=False)
def _choose_method(m: Any, causes: Rows, before: Vec, after: Vec, censored: Mask) -> Any:
    """Chosen when a kernel is compiled, so that it holds, and waits for the compiling of, only the one it uses."""
    return _weigh_draws if "draw_count" in m.fields else weigh_uncertain


def _weigh_draws(m: Any, causes: Rows, before: Vec, after: Vec, censored: Mask) -> None:
    out, mixture = m.log_likelihood, m.mixture
    terms = out if m.draw_count == 1 else m.terms
    for index in range(m.draw_count):
        _weigh_draw(
            m, m.parameters + index * (_WEIGHTS + m.slots * m.level_count), causes, before, after, censored, terms
        )
        if m.draw_count > 1:
            for k in range(m.size):  # a running sum of exp(term), kept as `mixture` times exp(the largest term)
                largest = where(index == 0, IMPOSSIBLE, out[k])
                ratio = exp(floats(-abs(terms[k] - largest)))
                mixture[k] = where(terms[k] > largest, mixture[k] * ratio + 1, mixture[k] + ratio)
                out[k] = max(terms[k], largest)
    if m.draw_count > 1:
        for k in range(m.size):
            out[k] += log(mixture[k])


@inline
def _weigh_draw(m: Any, draw: Numbers, causes: Rows, before: Vec, after: Vec, censored: Mask, out: Rows) -> None:
    path, pushes, log_density, log_share = m.path, m.pushes, draw[_LOG_DENSITY], draw[_LOG_SHARE]
    for slot in range(m.slots):
        for level in range(m.level_count):
            link = slot * m.level_count + level
            pushes[link] = draw[_WEIGHTS + link] * causes[slot]
    # z is the residual in units of σ. A configuration's is that of its parent in the tree, less one more link's push.
    path[0] = (after - draw[_KEEP] * before) * draw[_PRECISION]
    if not any_lane(censored):
        for k in range(m.size):
            z = path[m.depth[k] + 1] = path[m.depth[k]] - pushes[m.link[k]]
            out[k] = log_density - 0.5 * z * z
        return
    outward, offset = where(after > 0, 1.0, -1.0), where(censored, log_share + 0 * after, log_density)
    for k in range(m.size):
        z = path[m.depth[k] + 1] = path[m.depth[k]] - pushes[m.link[k]]
        z = where(censored, tail_distance(floats(outward * z)), z)
        out[k] = offset - 0.5 * z * z
