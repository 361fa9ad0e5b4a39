"""The likelihood of one step, under every parent configuration of a factor.

A step is Gaussian around `keep * before + Σ weight * cause`. A value on the bound is censored: its likelihood
is the Gaussian's mass beyond the bound. Here the parameters are known. The OU observers' uncertain ones are in
`uncertain.py`, and the linear models' in `mixture.py`.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import DTypeLike, NDArray

from ouenvs import checks
from ouenvs._simd.compiler import inline, only_with
from ouenvs._simd.functions import tail_distance
from ouenvs._simd.memory import Numbers, Rows, as_numbers, lookup
from ouenvs._simd.state import Field, Scratch, Table, baked_if
from ouenvs._simd.vectors import WIDTH, Mask, Vec, floats, lane_bits, lane_count, lane_numbers, where
from ouenvs.core.observer import PARAMETERS
from ouenvs.ou.dynamics import expected_value
from ouenvs.ou.hypotheses import Hypotheses
from ouenvs.ou.uncertain import uncertain_fields, weigh_uncertain

_LOG_DENSITY, _KEEP, _PRECISION, _WEIGHTS = range(4)  # the columns of the kernel's table


@dataclass(frozen=True, eq=False)
class Draws:
    """Settings of a linear Gaussian step: one for each pair of ω and σ, or many to be averaged over.

    Attributes:
        keep: (draws,) the weight of the effect's own last value: 1 − ω in an OU network.
        weights: (draws, slots, levels) the weight of each candidate cause at each strength: ω θ.
        sigma: (draws,) the noise's standard deviation.
    """

    keep: NDArray[np.float64]
    weights: NDArray[np.float64]
    sigma: NDArray[np.float64]

    @property
    def uncertain(self) -> bool:
        """Whether there are no draws, which stands for the OU paper's priors: these are integrated without any."""
        return not len(self.sigma)


@lru_cache(maxsize=4)
def ou_draws(space: Hypotheses, parameters: str) -> Draws:
    """The draws of an OU observer: one for each pair of ω and σ that it holds possible, or none if uncertain."""
    model, count = space.model, int(checks.choice("parameters", parameters, PARAMETERS) == "known")
    if not count and (space.pairs > 1 or model.hidden):
        raise ValueError("parameters='uncertain' has priors of its own: it needs one omega, one sigma and hidden=0")
    return _known(space, np.array([model.omegas])[:count], np.array([model.sigmas])[:count])


def _known(space: Hypotheses, omega: NDArray[np.float64], sigma: NDArray[np.float64]) -> Draws:
    """From (lanes, options) values. The OU mean is linear, so its values at 1 are its weights."""
    omega, sigma = (each.ravel() for each in np.broadcast_arrays(omega[:, :, None], sigma[:, None]))
    weights = expected_value(0, np.tile(space.model.levels, (space.slots, 1)), omega[:, None, None])
    return Draws(expected_value(1, 0, omega), weights, sigma)


def ou_parameters(space: Hypotheses, draws: Draws, omega: NDArray[Any], sigma: NDArray[Any]) -> NDArray[np.float64]:
    """The field `parameters` of an OU observer, a row for each lane, from (lanes or 1, options) values of ω and σ."""
    if draws.uncertain:
        return np.hstack(np.broadcast_arrays(omega, 1 / sigma))
    return _table(_known(space, omega, sigma)).reshape(max(len(omega), len(sigma)), -1)


def _table(draws: Draws) -> NDArray[np.float64]:
    precision = 1 / draws.sigma
    log_density = np.log(precision / math.sqrt(2 * math.pi))
    weights = draws.weights.reshape(len(precision), -1) * precision[:, None]
    return np.column_stack([log_density, draws.keep, precision, weights])


def likelihood_fields(space: Hypotheses, draws: Draws, dtype: DTypeLike) -> dict[str, Field]:
    """What `weigh_step` needs. Where ω and σ differ by lane, `parameters` may be rows in place of this table."""
    model = space.model
    table = ou_parameters(space, draws, np.array([model.omegas]), np.array([model.sigmas]))
    shared: dict[str, Field] = {
        "slots": space.slots,
        "level_count": len(model.levels),
        **baked_if(not model.features, form_count=model.forms.count, pairs=space.pairs),
        "tree_size": space.size // space.pairs,
        "size": space.size,
        "depth": Table(space.depth, np.uint8),
        "link": Table(space.link, np.int16),
        "log_likelihood": Scratch(space.size, dtype),
        "parameters": Table(table, dtype),
    }
    if draws.uncertain:
        return shared | uncertain_fields(space)
    return shared | {
        "pushes": Scratch(space.no_link + 1, dtype),
        "path": Scratch(space.deepest + 2, dtype),
        "residuals": Scratch(min(space.size // space.pairs, WIDTH), dtype),
        "spare": Scratch(2, dtype),
    }


def step_cost(space: Hypotheses, draws: Draws) -> float:
    """Rough nanoseconds for one `weigh_step`."""
    return space.size * (1000.0 if draws.uncertain else 4.0 * len(draws.sigma) / space.pairs)


@only_with("path", weigh_uncertain)
def weigh_step(m: Any, causes: Rows, before: Vec, after: Vec, censored: Mask) -> None:
    """Fill `m.log_likelihood` for an effect that went from `before` to `after`.

    `causes[slot * form_count + form]` are the candidate causes' inputs.
    """
    for pair in range(m.pairs):
        draw = m.parameters + pair * (_WEIGHTS + m.slots * m.level_count)
        _weigh_draw(m, draw, causes, before, after, censored, m.log_likelihood + pair * m.tree_size)


@inline
def _weigh_draw(m: Any, draw: Numbers, causes: Rows, before: Vec, after: Vec, censored: Mask, out: Rows) -> None:
    path, pushes, log_density = m.path, m.pushes, draw[_LOG_DENSITY]
    for slot in range(m.slots):
        for level in range(m.level_count):
            link = slot * m.level_count + level
            for form in range(m.form_count):
                pushes[link * m.form_count + form] = draw[_WEIGHTS + link] * causes[slot * m.form_count + form]
    # z is the residual in units of σ. A configuration's is that of its parent in the tree, less one more link's push.
    path[0] = (after - draw[_KEEP] * before) * draw[_PRECISION]
    is_short = m.tree_size <= WIDTH
    if lane_count(censored) <= is_short * m.tree_size // 2:
        for k in range(m.tree_size):
            z = path[m.depth[k] + 1] = path[m.depth[k]] - pushes[m.link[k]]
            out[k] = log_density - 0.5 * z * z
            if is_short:
                m.residuals[k] = z
        if is_short:
            _censor_few(m, lane_bits(censored), after, out)
        return
    offset = where(censored, 0 * after, log_density)
    for k in range(m.tree_size):
        z = path[m.depth[k] + 1] = path[m.depth[k]] - pushes[m.link[k]]
        z = where(censored, _beyond(z, after), z)
        out[k] = offset - 0.5 * z * z


@inline
def _beyond(z: Vec, after: Vec) -> Vec:
    """The d for which exp(−d² / 2) is the mass beyond the bound at which `after` is."""
    return tail_distance(floats(where(after > 0, z, -z)))


@inline
def _censor_few(m: Any, lanes: int, after: Vec, out: Rows) -> None:
    """Mend `out` in the lanes whose bits are set. Here a vector holds the configurations of one lane.

    Each result is that of the loop over all lanes to the last bit, so a lane does not depend on its neighbours.
    """
    column, ends, found = min(lane_numbers(), m.tree_size - 1) * WIDTH, m.spare, m.spare + 1
    ends[0] = after
    while lanes:
        lane, lanes = trailing_zeros(lanes), lanes & (lanes - 1)
        found[0] = _beyond(lookup(as_numbers(m.residuals) + lane, column), as_numbers(ends)[lane])
        found[0] = -0.5 * found[0] * found[0]
        for k in range(m.tree_size):  # whole rows, since a row is slow to read just after one of its lanes was written
            out[k] = where(lane_numbers() == lane, as_numbers(found)[k], out[k])
