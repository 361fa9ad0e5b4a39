"""Patterns in time that the variables of a series may share: seasons, a trend, and a sudden shift.

Each is found from all variables together, and is only a candidate: every variable's regression then weighs it.
"""

import math

import numpy as np
from scipy.fft import next_fast_len, rfft
from scipy.special import chdtrc, fdtri

from ouenvs.series.limits import Flags, Floats, Indices

_MOST_LINES, _LONGEST_CALENDAR = 6, 31
_FALSE_ALARMS = 0.05
_CLEAR_TREND = 18  # nats


def find_frequencies(values: Floats, usable: Flags, clock: Indices) -> list[float]:
    """The lines that stand out of some variable's spectrum, strongest first, in cycles a step.

    Args:
        values: (n, T) without gaps.
        usable: (n, T) whether the step into this value counts.
        clock: (T,) steps since the start of the run. Runs are taken to start in the same phase.
    """
    span, surprises = int(clock.max()) + 1, []
    if span < 12:
        return []
    for column, steps in zip(values, usable, strict=True):
        rows = np.flatnonzero(steps)
        if len(rows) >= 12:
            # Taking out the last value and a trend flattens the rest of the spectrum.
            known = np.stack([np.ones(len(rows)), column[rows - 1], clock[rows] / span])
            surprise = column[rows] - np.linalg.lstsq(known @ known.T, known @ column[rows])[0] @ known
            surprises.append(np.bincount(clock[rows], surprise, span))
    if not surprises:
        return []
    left, size = np.array(surprises), next_fast_len(span * (8 if span < 10**5 else 2), real=True)
    slowest, found = 2 * size // span, list[float]()  # anything slower than two cycles is a trend
    # The floor of a short spectrum is itself in doubt, so these are quantiles of F.
    alone, together = (k * fdtri(2 * k, k * span / 2, 1 - _FALSE_ALARMS * k / len(left) / span) for k in (1, len(left)))
    while len(found) < _MOST_LINES:
        strongest, total = np.zeros((2, size // 2 + 1))
        for each in left:
            spectrum = np.abs(rfft(each, size)) ** 2
            spectrum /= np.sort(spectrum[:: size // span])[span // 4] / math.log(2) + 1e-12 * span
            strongest, total = np.maximum(strongest, spectrum), total + spectrum
        # A line may stand out in one variable, or a little in all.
        power = np.maximum(strongest / alone, total / together)
        peak = slowest + int(power[slowest:].argmax())
        if power[peak] < 1:
            break
        below, top, above = power[[peak - 1, peak, peak + 1 if peak + 1 < len(power) else peak - 1]]
        shift = (above - below) / (2 * (2 * top - below - above)) if top > max(below, above) else 0
        found.append(float((peak + shift) / size))
        wave = waves(found[-1:], np.arange(span))
        left -= np.linalg.lstsq(wave @ wave.T, wave @ left.T)[0].T @ wave
    return found


def calendar_frequencies(found: list[float], span: int) -> list[float]:
    """All harmonics of the whole period that explains most of these lines, as 7 days or 12 months would.

    Together they make a season of any shape. The lines were found in a run of `span` steps.
    """
    periods = np.arange(3, min(_LONGEST_CALENDAR, span // 4) + 1)
    if not found or not len(periods):
        return []
    cycles = np.outer(periods, found)
    matches = (np.abs(cycles - cycles.round()) < periods[:, None] * 0.3 / span).sum(axis=1)
    period = int(periods[matches.argmax()])
    return [k / period for k in range(1, period // 2 + 1)] if matches.any() else []


def waves(frequencies: list[float], clock: Indices) -> Floats:
    """(2 × frequencies, T) a cosine and then a sine for each."""
    angles = 2 * np.pi * np.outer(frequencies, clock)
    return np.stack([np.cos(angles), np.sin(angles)], axis=1).reshape(-1, len(clock))


def shared_trend(values: Floats, usable: Flags, clock: Indices, basis: Floats) -> Floats:
    """(1, span) the curve, made of the (k, span) `basis`, that the values follow most; or (0, span) if there is none.

    A smoothed series foretells its own changes, so the curve must add much to all the last values together. The
    other arguments are those of `find_frequencies`.
    """
    means = np.array([np.bincount(clock, column) for column in values]) / np.bincount(clock)
    weights = np.linalg.lstsq(basis @ basis.T, basis @ means.T)[0]
    curve = weights @ np.linalg.eigh(weights.T @ (basis @ basis.T) @ weights)[1][:, -1] @ basis
    curve /= curve.std() or 1
    known, gain = np.vstack([np.ones(len(clock) - 1), values[:, :-1], curve[clock[1:]]]), 0.0
    whole = known @ known.T
    for column, steps in zip(values[:, 1:], usable[:, 1:], strict=True):
        if steps.sum() > 2 * len(known):
            left_out, after = known[:, ~steps], column * steps
            products, across = whole - left_out @ left_out.T + 1e-9 * len(clock) * np.eye(len(known)), known @ after
            errors = [after @ after - across[:k] @ np.linalg.solve(products[:k, :k], across[:k]) for k in (-1, None)]
            gain += steps.sum() / 2 * math.log(errors[0] / errors[1]) - 0.5 if min(errors) > 0 else 0
    return curve[None][: int(gain > _CLEAR_TREND)]


def shared_shift(values: Floats, usable: Flags, clock: Indices) -> Floats:
    """(2, span) a step and the same a row later, where the values jump to a new level; (0, span) if they never do.

    The arguments are those of `find_frequencies`.
    """
    counts = np.bincount(clock)
    before, lead = np.cumsum(counts)[:-1], np.zeros(len(counts) - 1)
    for column in values:
        lead += np.cumsum(np.bincount(clock, column))[:-1] ** 2 / (before * (len(clock) - before))
    start = int(lead.argmax()) + 1 if len(lead) else 0
    changes, there = np.diff(values) * usable[:, 1:], clock[1:] == start
    usual = np.einsum("it,it->i", changes, changes) / usable.sum(axis=1).clip(1)
    jumps = changes[:, there].sum(axis=1) ** 2 / (usual * there.sum() + 1e-300)
    sudden = chdtrc(len(values), jumps.sum()) < 1e-3
    return (np.arange(len(counts)) >= start + np.arange(2 * sudden)[:, None]).astype(float)
