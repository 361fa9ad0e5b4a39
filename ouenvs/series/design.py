"""Every column that may explain a variable's next change, and their sums of products.

An effect's columns are, in order: each variable at each delay (`variable * DELAYS + delay - 1`), the signed square and
the powers of the effect's last value, trends, seasonal waves, and last the change itself.
"""

import itertools
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from ouenvs.series.limits import Flags, Floats, Indices
from ouenvs.series.patterns import calendar_frequencies, find_frequencies, shared_shift, shared_trend, waves
from ouenvs.series.pieces import Pieces, find_pieces

DELAYS = 5
TERMS = ("memory", "curved pull", "trend", "season")
_POWERS, _DEGREE = 5, 8
_LONGEST_QUICK = 32  # a slower line may be made of shifts
_CHUNK = 2**18  # numbers in one block of columns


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
        shape = shared_trend(self.values, usable.T, clock, polynomials)
        shift = shared_shift(self.values, usable.T, clock)
        self.free = usable.mean(axis=0)
        # A wave times time lets a season grow, and takes up what is left of an error in its frequency.
        calendar = waves(self.calendar, steps)
        parts = [polynomials, shape, shift, lines, lines[:4] * time, calendar, calendar * time]
        self._timed = np.concatenate(parts)
        self._edges = np.cumsum([self.n * DELAYS + _POWERS, *map(len, parts)]).tolist()
        self.first_wave, self.size = self._edges[3], self._edges[-1] + 1
        quick = waves([each for each in self.frequencies if each * _LONGEST_QUICK > 1], steps)
        shared = np.concatenate([polynomials[:2], quick, quick * time])
        self.labels, self.shapes = find_pieces(self.values, usable.T, clock, shared)
        self.shifted = bool(np.diff(self.labels)[clock[1:] > 0].any())

    def forms(self, effect: int) -> tuple[tuple[range, ...], ...]:
        """For each of `TERMS`, the columns of each form that it may take."""
        own, powers = effect * DELAYS, self.n * DELAYS
        trend, shape, shift, season, growing, calendar, wider, end = self._edges
        trends = [range(trend, trend + count) for count in (1, 3, _DEGREE)] + [range(shape, shift)]
        trends += [range(shift, season), range(trend, season)] * (shift < season)
        ends = sorted({season + 2, growing, growing + 2, calendar}) if season < growing else []
        seasons = [range(season, last) for last in ends]
        return (
            tuple(range(own + 1, own + count) for count in (2, DELAYS)),
            tuple(range(powers, powers + count) for count in (1, 3, _POWERS)),
            tuple(filter(None, trends)),
            tuple(filter(None, [*seasons, range(calendar, wider), range(calendar, end)])),
        )

    def backgrounds(self, effect: int) -> tuple[Indices, Floats, Flags]:
        """All the ways to explain an effect without causes, the plainest first and the last term changing fastest.

        Returns:
            (backgrounds, width) their columns, filled up with −1; their log priors; and which `TERMS` each has.
        """
        return _combinations(self.forms(effect))

    def pieces(self, rows: Indices) -> Pieces:
        """The pieces that these rows lie in."""
        return Pieces(self.labels[rows], self.shapes[:, self.clock[rows]])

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

    def columns(self, effect: int, rows: Indices, chosen: list[int]) -> Floats:
        """(chosen, rows) some of the columns of `blocks`."""
        columns, powers, last = np.empty((len(chosen), len(rows))), self.n * DELAYS, self.values[effect, rows - 1]
        starts = self.starts[rows]
        for column, index in zip(columns, chosen, strict=True):
            if index < powers:
                column[:] = self.values[index // DELAYS, np.maximum(rows - 1 - index % DELAYS, starts)]
            elif index < powers + _POWERS:
                column[:] = last ** (index - powers + 1) if index > powers else last * np.abs(last)
            elif index < self.size - 1:
                column[:] = self._timed[index - powers - _POWERS, self.clock[rows]]
            else:
                column[:] = self.values[effect, rows] - last
        return columns

    def products(self, effect: int, rows: Indices, pieces: Pieces) -> tuple[Floats, Floats, float]:
        """The sums of products of all columns, over the steps into `rows`, which lie in these `pieces`.

        Returns:
            (size, size) those of what the pieces leave; those about the overall means; and how many times the
            variance of a weight exceeds what the first would have one think.
        """
        splits = [pieces]
        if pieces.size**2 > len(rows):
            # A piece's level holds its later values, which biases the weights by about 1 / its length (Nickell's
            # bias). With many short pieces, that outweighs the noise. The half-panel jackknife takes it out: what
            # the halves would remove beyond the whole stands in for what was removed.
            late = np.arange(len(rows)) >= (pieces.first + pieces.counts // 2)[pieces.index]
            splits.append(Pieces(2 * pieces.index + late, pieces.basis))
        raw = np.zeros((self.size, self.size))
        weights = [np.zeros((self.size, 1 + len(each.basis), len(each.first))) for each in splits]
        for part, block in self.blocks(effect, rows):
            raw += block @ block.T
            for split, each in zip(splits, weights, strict=True):
                split.add_weights(each, block, part)
        removed = [flat @ flat.T for flat in (each.reshape(self.size, -1) for each in weights)]
        totals, contrasts = weights[0][:, 0] @ np.sqrt(pieces.counts), removed[-1] - removed[0]
        constant = np.diag(raw - removed[0]) <= 1e-13 * np.diag(raw)
        within = raw - removed[0] + contrasts
        twice = np.diag(contrasts) / np.where(constant, np.inf, np.diag(within))
        within[constant], within[:, constant] = 0, 0
        return within, raw - np.outer(totals, totals) / len(rows), 1 + 2 * twice[: self.n * DELAYS : DELAYS].max()


@lru_cache(maxsize=64)
def _combinations(terms: tuple[tuple[range, ...], ...]) -> tuple[Indices, Floats, Flags]:
    ways = list(itertools.product(*([range(0), *forms] for forms in terms)))
    columns = np.full((len(ways), max(sum(map(len, way)) for way in ways)), -1)
    for row, way in zip(columns, ways, strict=True):
        row[: sum(map(len, way))] = [*itertools.chain(*way)]
    has = np.array([[bool(form) for form in way] for way in ways])
    # Each term has a chance of ½, which its forms share.
    return columns, -(has @ np.log([len(forms) or 1 for forms in terms])), has
