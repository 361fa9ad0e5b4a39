"""Floors and ceilings: where a variable's values pile up, and which of its steps stay clear of them."""

import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

# Steps predicted to end this many σ from a limit, or nearer, are left out. Choosing them by where they did
# end would bias the weights.
_MARGIN = 2.5


def fewest_steps(n: int) -> int:
    """How many usable steps one of `n` variables needs for a regression."""
    return 2 * n + 10


def find_limits(values: Floats, free: Flags) -> Floats:
    """(n, 2) each variable's least and greatest value where its `free` (T, n) values pile up on it, or infinity."""
    limits = np.tile([-np.inf, np.inf], (values.shape[1], 1))
    for index, column in enumerate(values.T):
        distinct, counts = np.unique(column[free[:, index]], return_counts=True)
        for side, inward in ((0, slice(1, 6)), (-1, slice(-6, -1))):
            # Rounded values tie by chance, but then so do their neighbours.
            if len(distinct) > 5 and counts[side] > 2 * counts[inward].max():
                limits[index, side] = distinct[side]
    return limits


def shared_bound(values: Floats, limits: Floats) -> float | None:
    """The one bound ±b that these limits amount to: infinity if there are none, and None if there is no such b."""
    found = np.abs(limits[np.isfinite(limits)])
    if not len(found):
        return math.inf
    return float(found[0]) if (found == np.nanmax(np.abs(values))).all() else None


def clear_of_limits(values: Floats, free: Flags, limits: Floats) -> Flags:
    """Those of the `free` steps that least squares on the row before expects to end well within the limits.

    Args:
        values: (T, n) without gaps.
        free: (T, n) whether the step into this value counts. The first row never does.
        limits: (n, 2) lower and upper.

    Returns:
        (T, n) flags; none for a variable that has too few steps away from its limits.
    """
    clear, bounded = free.copy(), np.flatnonzero(np.isfinite(limits).any(axis=1) & free[1:].any(axis=0))
    if len(bounded):
        before = np.column_stack([values[:-1] - values.mean(axis=0), np.ones(len(values) - 1)])
        before /= np.where(before.any(axis=0), np.abs(before).max(axis=0), 1)
    for effect in bounded:
        (low, high), after = limits[effect], values[1:, effect]
        chosen = free[1:, effect] & (after > low) & (after < high)
        for _ in range(2):
            if chosen.sum() < fewest_steps(values.shape[1]):
                chosen[:] = False
                break
            rows = before[chosen]
            expected = before @ np.linalg.lstsq(rows.T @ rows, after[chosen] @ rows)[0]
            noise = math.sqrt(np.square(after - expected)[chosen].sum() / (len(rows) - rows.shape[1]))
            chosen = free[1:, effect] & (np.minimum(expected - low, high - expected) > _MARGIN * noise)
        clear[1:, effect] = chosen
    return clear
