"""All that is hidden in an episode: how it is laid out, drawn, and drawn again when it changes.

The truth is the network, and in a richer world these parts too:

- `lag_index`, `shape_index`: (n, n) the place of each link's lag in `lags`, and of its shape in `shapes`;
- `omega_index`, `sigma_index`: (n,) the place of each variable's own in those lists;
- `hidden_links`: (n,) the strength with which the hidden variable pulls on each of the others.

A lane's rows hold them in that order, after the network.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouenvs import checks
from ouenvs._simd.compiler import inline, only_with
from ouenvs._simd.memory import Rows, lookup
from ouenvs._simd.noise import BEGINNING, fill_uniform, padded
from ouenvs._simd.state import Field, Lanes, Scratch, Table
from ouenvs._simd.vectors import Mask, Vec, any_lane, floats, ints, where
from ouenvs.ou.model import MAX_STRENGTH, OUModel

PARTS = ("network", "lag_index", "shape_index", "omega_index", "sigma_index", "hidden_links")
NETWORK, LAG, SHAPE, OMEGA, SIGMA, HIDDEN = range(6)
# Purposes of random draws, apart from those of the paper's world, so that its episodes stay as they are.
_ORDER, _VARIABLES, _FORMS, _SWITCH, _NEW_CAUSES, _NEW_FORMS, HIDDEN_NOISE = range(16, 23)


@inline
def part(rows: Rows, n: int, which: int) -> Rows:
    """One part of the truth's rows."""
    return rows + min(which, OMEGA) * n * n + max(which - OMEGA, 0) * n


@inline
def draw_truth(task: Any, beginning: Mask) -> None:
    """Draw each part that was not `given`: the network from the list or from the prior, and the rest from the prior."""
    n, chances, drawing = task.n, task.chances, beginning & ~task.given[NETWORK]
    if task.listed_count:
        fill_uniform(task, BEGINNING, 1, chances, 1)
        start = min(ints(chances[0] * task.listed_count), task.listed_count - 1) * (n * n)
        for link in range(n * n):
            task.network[link] = where(drawing, lookup(task.listed + link, start), task.network[link])
    else:
        for effect in range(n):
            _draw_causes(task, effect, drawing, BEGINNING)
    _drop_loops(task, drawing)
    _draw_the_rest(task, beginning)
    task.given[NETWORK] &= ~beginning


@only_with("is_acyclic")
def _drop_loops(task: Any, drawing: Mask) -> None:
    """Drop the links that run against a random order of the variables."""
    n, ranks = task.n, task.chances
    fill_uniform(task, _ORDER, 0, ranks, n)
    for cause in range(n):
        for effect in range(n):
            against = drawing & (ranks[cause] >= ranks[effect])
            task.network[cause * n + effect] = where(against, 0.0, task.network[cause * n + effect])


@only_with("has_parts")
def _draw_the_rest(task: Any, beginning: Mask) -> None:
    if task.has_parts:
        for effect in range(task.n):
            _draw_forms(task, effect, beginning, _FORMS)
            fill_uniform(task, _VARIABLES, effect, task.chances, 4)
            strength = _strength(task, task.chances[2], task.link_chance[0]) * task.has_hidden
            _put(task, OMEGA, effect, beginning, _option(task.chances[0], task.omega_count))
            _put(task, SIGMA, effect, beginning, _option(task.chances[1], task.sigma_count))
            _put(task, HIDDEN, effect, beginning, strength)
        for which in range(LAG, HIDDEN + 1):
            task.given[which] &= ~beginning


@only_with("has_parts")
def switch_causes(task: Any) -> None:
    """Before a step, draw each variable's causes anew with chance `switch_prob`."""
    for effect in range(task.n):
        if effect % 4 == 0:
            fill_uniform(task, _SWITCH, effect // 4, task.switch_chances, 4)
        switching = task.switch_chances[effect % 4] < task.switch_prob[0]
        if any_lane(switching):
            _draw_causes(task, effect, switching, _NEW_CAUSES)
            if task.has_parts:
                _draw_forms(task, effect, switching, _NEW_FORMS)


@inline
def _draw_causes(task: Any, effect: int, drawing: Mask, purpose: int) -> None:
    """First how many causes it has, then which: each is taken with chance (still wanted) / (still left)."""
    n, network, chances = task.n, task.network, task.chances
    fill_uniform(task, purpose, 1 + effect * n, chances, n)
    wanted = floats(0)
    for count in range(task.most_parents):
        wanted += chances[effect] > task.parents_below[count]
    left = n - 1
    for cause in range(n):
        if cause != effect:
            share, link = wanted / left, cause * n + effect
            network[link] = where(drawing, _strength(task, chances[cause], share), network[link])
            wanted -= chances[cause] < share
            left -= 1


@inline
def _strength(task: Any, chance: Vec, share: Vec) -> Vec:
    """A link that is present in this share of cases, and then has any level alike."""
    strength, count = floats(0), task.level_count
    for level in range(count):
        strength = where(chance < share * ((count - level) / count), task.levels[level], strength)
    return strength


@inline
def _draw_forms(task: Any, effect: int, drawing: Mask, purpose: int) -> None:
    for cause in range(task.n):
        fill_uniform(task, purpose, cause * task.n + effect, task.chances, 2)
        _put(task, LAG, cause * task.n + effect, drawing, _option(task.chances[0], task.lag_count))
        _put(task, SHAPE, cause * task.n + effect, drawing, _option(task.chances[1], task.shape_count))


@inline
def _option(chance: Vec, count: int) -> Vec:
    return min(np.floor(chance * count), count - 1)


@inline
def _put(task: Any, which: int, row: int, lanes: Mask, value: Vec) -> None:
    rows = part(task.network, task.n, which)
    rows[row] = where(lanes & ~task.given[which], value, rows[row])


class Truth:
    """The truth of each lane.

    Attributes:
        rows: Its rows.
        counts: The parts beside the network that can vary in this world, each with its number of options.
    """

    def __init__(self, model: OUModel, n: int, rows: Lanes) -> None:
        self._model, self._n, self.rows, self.counts = model, n, rows, self.counts_of(model)
        self._given = Lanes(rows.lanes, len(PARTS) if self.counts else 1, bool)

    @staticmethod
    def counts_of(model: OUModel) -> dict[str, int]:
        """`counts`, for a model."""
        sizes = (len(model.lags), len(model.shapes), len(model.omegas), len(model.sigmas), 2 * model.hidden)
        return {name: size for name, size in zip(PARTS[1:], sizes, strict=True) if size > 1}

    @classmethod
    def row_count(cls, model: OUModel, n: int) -> int:
        """How many rows a lane needs."""
        return 3 * n * (n + 1) if cls.counts_of(model) else n * n

    def fields(self, listed: NDArray[np.float64] | None = None, is_acyclic: bool = False) -> dict[str, Field]:
        """What the kernels here need, beside the dynamics' fields, noise and `dynamics_rows`."""
        model = self._model
        return {
            "network": self.rows,
            "given": self._given,
            **({"has_parts": bool(self.counts), "switch_chances": Scratch(4)} if model.features else {}),
            **({"is_acyclic": True} if is_acyclic else {}),
            "listed": Table([] if listed is None else listed),
            "listed_count": 0 if listed is None else len(listed),
            "levels": Table(model.levels),
            "level_count": len(model.levels),
            "most_parents": model.most_parents,
            "chances": Scratch(padded(self._n)),
        }

    def read(self) -> dict[str, NDArray[Any]]:
        """The network and each part that can vary, with the lanes first. An absent link's indices are −1."""
        rows = self.rows.read()
        parts = {name: rows[:, self._place(name)].reshape(-1, *self._shape(name)) for name in ("network", *self.counts)}
        for name in parts.keys() & PARTS[LAG:OMEGA]:
            parts[name] = np.where(parts["network"] == 0, -1, parts[name])
        return {name: each.astype(int if name.endswith("index") else float, "C") for name, each in parts.items()}

    def checked(self, given: Mapping[str, Any]) -> dict[str, NDArray[np.float64]]:
        """The parts beside the network that are in `given`, each for all lanes or for every one."""
        parts = {name: checks.array(name, given[name]) for name in PARTS[1:] if given.get(name) is not None}
        for name, values in parts.items():
            if name not in self.counts:
                raise ValueError(f"{name} has no use here: this world has no {name.partition('_')[0]}s to choose from")
            if values.shape not in (self._shape(name), (self.rows.lanes, *self._shape(name))):
                raise ValueError(f"{name} must have shape {self._shape(name)}, or one such for each env")
            if name == "hidden_links":
                checks.number("a hidden link", float(np.abs(values).max()), 0, MAX_STRENGTH)
            elif not np.isin(values, range(-(name in PARTS[LAG:OMEGA]), self.counts[name])).all():
                raise ValueError(f"{name} must hold places in its list, from 0 to {self.counts[name] - 1}")
            else:
                parts[name] = values.clip(0)
        return parts

    def fix(self, parts: Mapping[str, NDArray[np.float64]], chosen: NDArray[np.bool_] | None = None) -> None:
        """Set checked parts, for the next episode of the chosen lanes."""
        if parts:
            rows, given, lanes = self.rows.read(), self._given.read(), slice(None) if chosen is None else chosen
            for name, values in parts.items():
                rows[:, self._place(name)] = values.reshape(-1, math.prod(self._shape(name)))
                given[lanes, PARTS.index(name)] = True
            self.rows.write(rows, chosen)
            self._given.write(given)

    def _shape(self, name: str) -> tuple[int, ...]:
        return (self._n,) * (2 if name in PARTS[:OMEGA] else 1)

    def _place(self, name: str) -> slice:
        return slice(part(0, self._n, PARTS.index(name)), part(0, self._n, PARTS.index(name) + 1))
