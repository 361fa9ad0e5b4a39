"""What a link passes on: its cause, delayed and shaped.

A link's *form* is a lag and a shape, numbered `lag * len(shapes) + shape`. Its *input* is the mean, over the steps of
its lag, of the shape of its cause as it was then. Lag 1 is the paper's: the cause as it is just before the step.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ouenvs import checks, loading
from ouenvs._simd.compiler import inline, only_with
from ouenvs._simd.memory import Rows
from ouenvs._simd.state import Field, Lanes, Scratch, Table, baked_if
from ouenvs._simd.vectors import Mask, where

Lag = int | tuple[int, ...]
Shape = str | Callable[[NDArray[Any]], NDArray[Any]]
PLAIN_LAGS, PLAIN_SHAPES = (1,), ("linear",)
LONGEST_LAG, MOST_OPTIONS = 1000, 32

_SHAPES = ("linear", "abs", "saturating", "above", "near")
_LINEAR, _ABS, _SATURATING, _ABOVE, _NEAR, _OWN = range(6)


@inline
def shaped(kind: int, place: float, x: Any, bound: Any) -> Any:
    """A built-in shape of x, for arrays in Python and for vectors in compiled code. `place` is its c."""
    if kind == _ABS:
        return abs(x)
    if kind == _SATURATING:
        return bound * np.tanh(3 * x / bound)
    if kind == _ABOVE:
        return where(x > place, bound, 0 * x)
    if kind == _NEAR:
        return where(5 * abs(x - place) <= bound, bound, 0 * x)
    return x


@only_with("inputs")
def fill_inputs(m: Any, bound: Any) -> None:
    """Fill `m.inputs[cause * form_count + form]` from `m.recent`, whose row `k * n + i` is variable i, k steps ago."""
    for lag in range(m.lag_count):
        first, last = m.lag_starts[lag], m.lag_starts[lag + 1]
        for shape in range(m.shape_count):
            kind, place = m.shape_kinds[shape], m.shape_places[shape]
            source = m.own_shapes + (kind - _OWN) * m.longest_lag * m.n if kind >= _OWN else m.recent
            for cause in range(m.n):
                total = shaped(kind, place, source[m.lag_ages[first] * m.n + cause], bound)
                for step in range(first + 1, last):
                    total += shaped(kind, place, source[m.lag_ages[step] * m.n + cause], bound)
                m.inputs[(cause * m.lag_count + lag) * m.shape_count + shape] = total * (1 / (last - first))


@only_with("inputs")
def remember(m: Any, values: Rows, began: Mask, stepped: Mask) -> None:
    """Put new values at the head of `m.recent`. Before an episode's start, each variable stood at its first value."""
    for age in range(m.longest_lag - 1, 0, -1):
        for i in range(m.n):
            older = where(stepped, m.recent[(age - 1) * m.n + i], m.recent[age * m.n + i])
            m.recent[age * m.n + i] = where(began, values[i], older)
    for i in range(m.n):
        m.recent[i] = where(began | stepped, values[i], m.recent[i])


class Forms:
    """The lags and shapes that links may have.

    Attributes:
        count: How many forms there are.
        longest_lag: In steps.
        is_plain: Whether the paper's is the only one.
        own: The shapes that are a user's functions.
    """

    def __init__(self, lags: Sequence[Lag] = PLAIN_LAGS, shapes: Sequence[str] = PLAIN_SHAPES) -> None:
        self.lags, self.shapes = tuple(lags), tuple(shapes)
        self._ages = [np.atleast_1d(lag) - 1 for lag in lags]
        self.count, self.longest_lag = len(lags) * len(shapes), max(int(ages.max()) for ages in self._ages) + 1
        self.is_plain = (self.lags, self.shapes) == (PLAIN_LAGS, PLAIN_SHAPES)
        self.own = [shape for shape in shapes if shape.partition(":")[0] not in _SHAPES]
        self._kinds = [
            _OWN + self.own.index(s) if s in self.own else _SHAPES.index(s.partition(":")[0]) for s in shapes
        ]
        self._places = [0.0 if s in self.own else float(s.partition(":")[2] or 0) for s in shapes]

    @property
    def need_bound(self) -> bool:
        """Whether a shape is defined by the bound."""
        return bool({_SATURATING, _ABOVE, _NEAR} & set(self._kinds))

    def fields(self, n: int, lanes: int, dtype: DTypeLike, is_paper: bool) -> dict[str, Field]:
        """What `fill_inputs` and `remember` need, beside `n`. The paper's world is compiled without them."""
        sizes = {"lag_count": len(self.lags), "shape_count": len(self.shapes), "longest_lag": self.longest_lag}
        always: dict[str, Field] = {
            **baked_if(is_paper, has_forms=not self.is_plain, **sizes),
            "recent": Lanes(lanes, self.longest_lag * n, dtype),
        }
        if is_paper:
            return always
        return always | {
            "lag_starts": Table(np.cumsum([0, *map(len, self._ages)]), np.int64),
            "lag_ages": Table(np.concatenate(self._ages), np.int64),
            "shape_kinds": Table(self._kinds, np.int64),
            "shape_places": Table(self._places, dtype),
            "own_shapes": Lanes(lanes, len(self.own) * self.longest_lag * n, dtype),
            "inputs": Scratch(n * self.count * (not self.is_plain), dtype),
        }

    def apply_own(self, fields: dict[str, Any]) -> None:
        """Run the user's shapes on the recent values in these `fields`, for the kernel's next step."""
        fields["own_shapes"].write(np.hstack(self.own_shapes(fields["recent"].read())))

    def own_shapes(self, values: NDArray[Any]) -> list[NDArray[Any]]:
        """What each of the user's shapes makes of these values."""
        return [_own_shape(name, values) for name in self.own]

    def inputs(self, values: NDArray[np.float64], bound: float | NDArray[np.floating]) -> NDArray[np.float64]:
        """(T, n, forms) the inputs of the step after each row of a (T, n) series. One that needs a gap is NaN."""
        inputs, rows = np.empty((*values.shape, len(self.lags), len(self.shapes))), np.arange(len(values))
        gaps, filled = np.isnan(values), np.nan_to_num(values)
        for shape, (name, kind, place) in enumerate(zip(self.shapes, self._kinds, self._places, strict=True)):
            series = _own_shape(name, filled) if kind >= _OWN else shaped(kind, place, filled, bound)
            series = np.where(gaps, np.nan, series)
            for lag, ages in enumerate(self._ages):
                inputs[..., lag, shape] = sum(series[np.maximum(rows - age, 0)] for age in ages) / len(ages)
        return inputs.reshape(*values.shape, -1)


def _own_shape(name: str, values: NDArray[Any]) -> NDArray[Any]:
    result = np.asarray(loading.load(name)(values.copy()))
    if result.shape != values.shape or result.dtype.kind not in "biuf" or not (np.abs(result) < 1e15).all():
        raise ValueError(f"the shape {name} must give a finite number for each value in an array")
    return result


def checked_lags(lags: Any) -> tuple[Lag, ...]:
    """Lags as a model keeps them."""

    def checked(lag: Any) -> Lag:
        steps = [checks.integer("a lag", step, 1, LONGEST_LAG) for step in (lag if np.ndim(lag) == 1 else [lag])]
        if not 0 < len(set(steps)) == len(steps):
            raise ValueError(f"a spread lag must list different steps, such as [2, 3, 4], not {lag!r}")
        return steps[0] if len(steps) == 1 else tuple(sorted(steps))

    return distinct_options("lags", lags, checked)


def checked_shapes(shapes: Any) -> tuple[str, ...]:
    """Shapes as a model keeps them: a built-in one in one spelling, and a user's function by its name."""

    def checked(shape: Any) -> str:
        name, colon, place = str(shape).strip().partition(":")
        if not isinstance(shape, str) or (colon and name.lower() not in _SHAPES):
            if not callable(loading.load(shape)):
                raise ValueError(f"a shape must be a name, such as 'above:30', or a function, not {shape!r}")
            return loading.name_of(shape)
        name = checks.choice("shape", name.lower(), _SHAPES)
        has_place = name in ("above", "near")
        with suppress(ValueError):
            if has_place and math.isfinite(float(place)):
                return f"{name}:{float(place) + 0:.15g}"
        if has_place or colon:
            raise ValueError(f"write the shape {shape!r} as {name + ':30' * has_place!r}")
        return name

    return distinct_options("shapes", shapes, checked)


def distinct_options(name: str, given: Any, check: Callable[[Any], Any]) -> tuple[Any, ...]:
    """A list of different options, each checked. One option may stand for the list."""
    options = tuple(map(check, given if isinstance(given, list | tuple | np.ndarray | range) else [given]))
    if not 0 < len(set(options)) == len(options) <= MOST_OPTIONS:
        raise ValueError(f"{name} must list from 1 to {MOST_OPTIONS} different options, not {given!r:.80}")
    return options
