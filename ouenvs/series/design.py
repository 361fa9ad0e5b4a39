"""Every column that may explain a variable's next change, and their sums of products.

An effect's columns are, in order: each variable at each delay (`variable * DELAYS + delay - 1`), the signed square and
the powers of the effect's last value, trends, seasonal waves, and last the change itself.
"""

import itertools
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ouenvs.series.limits import Flags, Floats
from ouenvs.series.patterns import calendar_frequencies, find_frequencies, shared_shift, shared_trend, waves

Indices = NDArray[np.intp]

DELAYS = 5
TERMS = ("memory", "curved pull", "trend", "season")
_POWERS, _DEGREE = 5, 8
_CHUNK = 2**20  # numbers in one block of columns


def run_starts(runs: Indices) -> Indices:
    """(T,) the first row of each row's run, from (T,) labels. A run ends where the label changes."""
    return np.maximum.accumulate(np.where(np.append(True, runs[1:] != runs[:-1]), np.arange(len(runs)), 0))


def fill_gaps(values: Floats, starts: Indices) -> Floats:
    """(T, n) values in which a gap holds a forecast: the last value, fading to the mean of its run."""
    filled, rows = values.copy(), np.arange(len(values))
    for column in (filled[:, index] for index in np.flatnonzero(np.isnan(values).any(axis=0))):
        seen = ~np.isnan(column)
        counts = np.bincount(starts, seen)[starts]
        totals = np.bincount(starts, np.where(seen, column, 0))[starts]
        level = np.where(counts > 0, totals / counts.clip(1), column[seen].mean())
        away = np.where(seen, column - level, 0)
        fading = np.clip(away[1:] @ away[:-1] / (away[:-1] ** 2 @ seen[1:] or 1), 0, 1)
        last = np.maximum(np.maximum.accumulate(np.where(seen, rows, 0)), starts)
        column[~seen] = (level + away[last] * fading ** (rows - last))[~seen]
    return filled


class Design:
    """A series laid out for regression, with each variable in units of its standard deviation.

    Args:
        filled: (T, n) from `fill_gaps`.
        seen: (T, n) where there was no gap.
        usable: (T, n) whether the step into this value counts.
        starts: (T,) from `run_starts`.
    """

    def __init__(self, filled: Floats, seen: Flags, usable: Flags, starts: Indices) -> None:
        self.n, self.seen, self.starts = filled.shape[1], seen, starts
        self.values = np.ascontiguousarray((filled - filled.mean(axis=0)).T)
        self.scales = np.sqrt(np.einsum("it,it->i", self.values, self.values) / seen.sum(axis=0))
        self.scales[self.scales == 0] = 1
        self.values /= self.scales[:, None]
        self.clock = clock = np.arange(len(starts)) - starts
        span = int(clock.max()) + 1
        self.frequencies = find_frequencies(self.values, usable.T, clock)
        self.calendar = calendar_frequencies(self.frequencies, span)
        steps, time = np.arange(span), np.linspace(-1, 1, span)
        lines = waves(self.frequencies, steps)
        polynomials = np.polynomial.legendre.legvander(time, _DEGREE).T[1:].astype(float)
        shape, shift = (
            shared_trend(self.values, usable.T, clock, polynomials),
            shared_shift(self.values, usable.T, clock),
        )
        self.free, self._shape, self._shift = usable.mean(axis=0), len(shape), len(shift)
        # A wave times time lets a season grow, and takes up what is left of an error in its frequency.
        self._timed = np.concatenate([polynomials, shape, shift, lines, lines[:2] * time, waves(self.calendar, steps)])
        self.size = self.n * DELAYS + _POWERS + len(self._timed) + 1

    def backgrounds(self, effect: int) -> tuple[Indices, Floats, Flags]:
        """All the ways to explain an effect without causes, the plainest first.

        Returns:
            (backgrounds, width) their columns, filled up with −1; their log priors; and which `TERMS` each has.
        """
        own, powers = effect * DELAYS, self.n * DELAYS
        trend, lines = powers + _POWERS, 2 * len(self.frequencies)
        shape = trend + _DEGREE
        season = shape + self._shape + self._shift
        shifts = [range(start, season) for start in (season - 2, trend)] if self._shift else []
        seasons = [range(season, season + count) for count in sorted({2, lines, lines + 2})] if lines else []
        terms = (
            [range(own + 1, own + count) for count in (2, DELAYS)],
            [range(powers, powers + count) for count in (1, 3, _POWERS)],
            [range(trend, trend + count) for count in (1, 3, _DEGREE)]
            + [range(shape, shape + 1)] * self._shape
            + shifts,
            seasons + [range(season + lines + 2, self.size - 1)] * bool(self.calendar),
        )
        return _combinations(tuple(map(tuple, terms)))

    def known(self, rows: Indices, columns: Indices) -> Flags:
        """(columns, rows) whether these delayed values were observed, and not filled in."""
        variable, earlier = columns[:, None] // DELAYS, rows - 1 - columns[:, None] % DELAYS
        return (earlier >= self.starts[rows]) & self.seen[earlier.clip(0), variable]

    def blocks(self, effect: int, rows: Indices) -> Iterator[tuple[slice, Floats]]:
        """All (size, part) columns of the steps into `rows`, part by part. Before a run, its first row stood."""
        length = max(_CHUNK // self.size, 256)
        for part in (slice(first, first + length) for first in range(0, len(rows), length)):
            now, powers = rows[part], self.n * DELAYS
            block = np.empty((self.size, len(now)))
            earlier = np.maximum(now - np.arange(1, DELAYS + 1)[:, None], self.starts[now])
            self.values.take(earlier, axis=1, out=block[:powers].reshape(self.n, DELAYS, -1), mode="clip")
            last = power = block[effect * DELAYS]
            block[powers] = last * np.abs(last)
            for row in block[powers + 1 : powers + _POWERS]:
                power = np.multiply(power, last, out=row)
            self._timed.take(self.clock[now], axis=1, out=block[powers + _POWERS : -1], mode="clip")
            block[-1] = self.values[effect, now] - last
            yield part, block

    def columns(self, effect: int, rows: Indices, chosen: Indices) -> Floats:
        """(chosen, rows) some of the columns, less their means in each run."""
        columns = np.concatenate([block[chosen] for _, block in self.blocks(effect, rows)], axis=1)
        _, first, counts = np.unique(self.starts[rows], return_index=True, return_counts=True)
        return columns - np.repeat(np.add.reduceat(columns, first, axis=1) / counts, counts, axis=1)

    def products(self, effect: int, rows: Indices) -> tuple[Floats, Floats, int, float]:
        """The sums of products of all columns, over the steps into `rows`.

        Returns:
            (size, size) those about each run's means; those about the overall means; the number of runs; and how
            many times the variance of a weight exceeds what the first would have one think.
        """
        _, first, run, counts = np.unique(self.starts[rows], return_index=True, return_inverse=True, return_counts=True)
        half = 2 * run + (np.arange(len(rows)) - first[run] >= counts[run] // 2)
        raw, sums = np.zeros((self.size, self.size)), np.zeros((self.size, 2 * len(counts)))
        for part, block in self.blocks(effect, rows):
            raw += block @ block.T
            halves, edges = np.unique(half[part], return_index=True)
            sums[:, halves] += np.add.reduceat(block, edges, axis=1)
        early, totals = sums[:, ::2], sums[:, ::2] + sums[:, 1::2]
        within = raw - (totals / counts) @ totals.T
        constant = np.diag(within) <= 1e-13 * np.diag(raw)
        pooled = raw - np.outer(totals.sum(axis=1), totals.sum(axis=1)) / len(rows)
        inflation = 1.0
        if len(counts) ** 2 > len(rows):
            # A run's mean holds its later values, which biases the weights by about 1 / its length (Nickell's bias).
            # With more runs than steps in each, that outweighs the noise. The half-panel jackknife takes it out:
            # the contrast between a run's halves stands in for the mean that was removed.
            share = counts // 2 / counts
            contrasts = (early - totals * share) / np.sqrt((counts * share * (1 - share)).clip(0.25))
            within += contrasts @ contrasts.T
            twice = np.square(contrasts).sum(axis=1) / np.where(constant, np.inf, np.diag(within))
            inflation += 2 * twice[: self.n * DELAYS : DELAYS].max()
        within[constant], within[:, constant] = 0, 0
        return within, pooled, len(counts), inflation


@lru_cache(maxsize=64)
def _combinations(terms: tuple[tuple[range, ...], ...]) -> tuple[Indices, Floats, Flags]:
    ways = list(itertools.product(*([range(0), *forms] for forms in terms)))
    columns = np.full((len(ways), max(sum(map(len, way)) for way in ways)), -1)
    for row, way in zip(columns, ways, strict=True):
        row[: sum(map(len, way))] = [*itertools.chain(*way)]
    has = np.array([[bool(form) for form in way] for way in ways])
    # Each term has a chance of ½, which its forms share.
    return columns, -(has @ np.log([len(forms) or 1 for forms in terms])), has
