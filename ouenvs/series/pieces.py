"""Stretches of a series with a level of their own, and perhaps their own trend and season too.

A piece is a run, or the part of one between sudden shifts. What is its own is taken out of every regression and not
weighed: having many weights, it would lose to one false link that mimics it.
"""

import math

import numpy as np
from scipy.fft import next_fast_len, rfft
from scipy.special import chdtri, fdtrc

from ouenvs.series.limits import Flags, Floats, Indices
from ouenvs.series.patterns import waves

_WINDOWS, _SHORTEST, _ROUNDS, _MOST_PLACES = (6, 24, 200), 4, 10, 2**14
# The false alarms allowed in a round of the search for shifts. They cost little.
_FIRST_SHIFT, _NEXT_SHIFT, _EAGER = 0.02, 0.5, 2
_SEVERAL, _ACCOUNTED = 2, 0.3
_TEST_LEVEL, _MOST_SHAPES = 0.005, 9


class Pieces:
    """Least squares within each piece, on a level and some shapes in time.

    Args:
        labels: (rows,) rising; each row's piece.
        shapes: (k, rows) the shapes.

    Attributes:
        index: (rows,) each row's piece, counted from 0.
        first: (pieces,) each piece's first row.
        counts: (pieces,) its number of rows.
        basis: (k, rows) the shapes, orthonormal within each piece and to its level.
        size: How many weights are fitted in all.
    """

    def __init__(self, labels: Indices, shapes: Floats) -> None:
        opens = np.append(True, labels[1:] != labels[:-1])
        self.index, self.first = np.cumsum(opens) - 1, np.flatnonzero(opens)
        self.counts = np.append(self.first[1:], len(labels)) - self.first
        self.basis, self.size = shapes[:0], len(self.first)
        for shape in shapes:
            left = self.remove(shape[None])
            squares = np.add.reduceat(left[0] ** 2, self.first)
            new = squares > 1e-12 * np.add.reduceat(shape**2, self.first)
            self.basis = np.vstack([self.basis, left / np.sqrt(np.where(new, squares, np.inf))[self.index]])
            self.size += int(new.sum())

    def remove(self, columns: Floats) -> Floats:
        """What is left of (m, rows) columns."""
        means = np.add.reduceat(columns, self.first, axis=1) / self.counts
        left = columns - (means.repeat(self.counts, axis=1) if len(self.first) > 1 else means)
        for shape in self.basis:
            left -= shape * np.repeat(np.add.reduceat(left * shape, self.first, axis=1), self.counts, axis=1)
        return left

    def add_weights(self, weights: Floats, block: Floats, part: slice) -> None:
        """Add to the (m, 1 + k, pieces) weights of the orthonormal level and shapes those of a (m, part) block."""
        low, high = self.index[part][[0, -1]]
        there = slice(low, high + 1)
        edges = (self.first[there] - part.start).clip(0)
        weights[:, 0, there] += np.add.reduceat(block, edges, axis=1) / np.sqrt(self.counts[there])
        for place, shape in enumerate(self.basis, 1):
            weights[:, place, there] += np.add.reduceat(block * shape[part], edges, axis=1)


def find_pieces(values: Floats, usable: Flags, clock: Indices, shared: Floats) -> tuple[Indices, Floats]:
    """Cut the runs where variables shift together, and find what else the pieces have of their own.

    Args:
        values: (n, T) without gaps.
        usable: (n, T) whether the step into this value counts.
        clock: (T,) steps since the start of the run.
        shared: (k, span) patterns that all runs may share.

    Returns:
        (T,) labels, which rise at each run and each shift; and (k, span) the shapes that each piece fits for itself.
    """
    span, opens = shared.shape[1], clock == 0
    moving = np.flatnonzero(usable.sum(axis=1) > 2 * (len(values) + len(shared)))
    rows = np.flatnonzero(usable[moving].any(axis=0))
    if len(moving) < 2:
        return np.cumsum(opens), shared[:0]
    steps = _Steps(values, usable, moving, rows, shared[:, clock[rows]])
    shapes = _own_shapes(steps, np.cumsum(opens)[rows], clock[rows], span)

    def look(opens: Flags) -> tuple[Floats, Floats, Pieces]:
        pieces = Pieces(np.cumsum(opens, dtype=np.intp)[rows], shapes[:, clock[rows]])
        return *steps.surprises(pieces), pieces

    def cut(
        opens: Flags, left: tuple[Floats, Floats, Pieces], eager: bool
    ) -> tuple[Flags, tuple[Floats, Floats, Pieces]]:
        opens = opens.copy()
        for round_ in range(_ROUNDS):
            found = _shifts(*left, _EAGER if eager else _NEXT_SHIFT if round_ else _FIRST_SHIFT, eager)
            if not len(found):
                break
            opens[rows[found]] = True
            left = look(opens)
        return opens, left

    opens, left = cut(opens, look(opens), False)
    # Several shifts suggest more, and so does shared noise. An eager search is kept if it accounts for that noise.
    sharing = _sharing(left[0])
    shares = sharing * len(rows) > chdtri(math.comb(len(moving), 2), _TEST_LEVEL)
    if shares or (opens & (clock > 0)).sum() >= _SEVERAL:
        more, left = cut(opens, left, True)
        opens = opens if shares and _sharing(left[0]) > _ACCOUNTED * sharing else more
    return np.cumsum(opens), shapes


class _Steps:
    """Regressions of the `moving` variables on all the last values, and on (k, rows) `shared` patterns."""

    def __init__(self, values: Floats, usable: Flags, moving: Indices, rows: Indices, shared: Floats) -> None:
        self.moving, self.usable = moving, usable[moving][:, rows]
        self.columns = np.vstack([values[moving].take(rows, axis=1), values.take(rows - 1, axis=1), shared])
        if not self.usable.all():  # a step that does not count is given the value that the others lead one to expect
            known = np.vstack([self.columns[len(moving) :], np.ones(len(rows))])
            whole = known @ known.T + 1e-9 * len(rows) * np.eye(len(known))
            for after, counted in zip(self.columns, self.usable, strict=False):
                out = known[:, ~counted]
                after[~counted] = np.linalg.solve(whole - out @ out.T, known @ (after * counted)) @ out

    def surprises(self, pieces: Pieces) -> tuple[Floats, Floats]:
        """The (moving, rows) residuals, and the (moving,) share of its last value that each variable keeps."""
        after, known = np.split(pieces.remove(self.columns), [len(self.moving)])
        inverse = np.linalg.inv(known @ known.T + 1e-9 * known.shape[1] * np.eye(len(known)))
        weights, own = inverse @ (known @ after.T), (self.moving, np.arange(len(self.moving)))
        # What the pieces take out makes a variable seem to keep less, by about this much (Nickell's bias).
        bias = (1 + weights[own].clip(-1, 1)) * pieces.size / max(known.shape[1] - pieces.size, 1)
        weights += bias * inverse[:, self.moving] / inverse[self.moving, self.moving]
        return (after - weights.T @ known) * self.usable, weights[own]


def _correlations(noise: Floats) -> tuple[Floats, Floats]:
    """The correlations of (n, rows) residuals, and their (n,) standard deviations."""
    products = noise @ noise.T / noise.shape[1] + 1e-12 * np.eye(len(noise))
    spread = np.sqrt(products.diagonal())
    return products / np.outer(spread, spread), spread


def _sharing(noise: Floats) -> float:
    """The sum of the squared correlations of all pairs."""
    return float(np.square(_correlations(noise)[0]).sum() - len(noise)) / 2


def _shifts(noise: Floats, kept: Floats, pieces: Pieces, alarms: float, eager: bool) -> Indices:
    """The rows at which two or more variables jump to new levels: one in a piece at most, and about `alarms` by chance.

    A shift of 1 shows in the residuals as 1 at once and 1 − `kept` from then on. That is sought in windows, in all
    variables; and if `eager`, also along the axis on which they move together.
    """
    (n, length), (correlations, spread) = noise.shape, _correlations(noise)
    sizes, axes = np.linalg.eigh(correlations)
    scores = ((axes / np.sqrt(sizes.clip(1)) @ axes.T / spread) @ noise).astype(np.float32)
    lasting = (1 - kept.clip(0, 1)[:, None]).astype(np.float32)
    sums, stride = np.zeros((n, length + 1), np.float32), 1 + length // _MOST_PLACES
    np.cumsum(scores, axis=1, out=sums[:, 1:])
    # A long series is tried only at the largest residual of every few.
    loudness = np.einsum("it,it->t", scores, scores)[: length // stride * stride].reshape(-1, stride)
    now = loudness.argmax(axis=1) + stride * np.arange(len(loudness))
    piece, best = pieces.index[now], np.zeros(len(now))
    start, end = pieces.first[piece], (pieces.first + pieces.counts)[piece]
    at_once, so_far = scores.take(now, axis=1), sums.take(now + 1, axis=1)
    for window in _WINDOWS:
        low, high = np.maximum(now - window, start), np.minimum(now + window, end)
        later, ahead = (high - now - 1).astype(np.float32), sums.take(high, axis=1)
        mean = (1 + lasting * later) / (high - low).astype(np.float32)
        match = at_once + lasting * (ahead - so_far) - mean * (ahead - sums.take(low, axis=1))
        match /= np.sqrt((1 + lasting**2 * later - mean * (1 + lasting * later)).clip(1e-3))
        # One variable's shift misleads nobody, so the largest counts for no more than twice all the others.
        total, top = np.square(match).sum(axis=0), np.square(match).max(axis=0)
        best = np.maximum(best, np.minimum(total, 3 * (total - top)) / chdtri(n, alarms / length))
        if eager:
            best = np.maximum(best, (axes[:, -1] @ match) ** 2 / chdtri(1, alarms / length))
    best[(now - start < _SHORTEST) | (end - now < _SHORTEST)] = 0
    peaks = np.zeros(len(pieces.first))
    np.maximum.at(peaks, piece, best)
    return now[(best == peaks[piece]) & (best > 1)]


def _own_shapes(steps: _Steps, labels: Indices, clock: Indices, span: int) -> Floats:
    """(k, span) powers of time and waves, added while the pieces differ in them by an F test on all variables."""
    time, shapes, degree = np.linspace(-1, 1, span), np.empty((0, span)), 0
    pieces = Pieces(labels, shapes[:, clock])
    room = min(len(labels) // len(pieces.first) // 6, _MOST_SHAPES)
    if len(pieces.first) == 1 or not room:
        return shapes
    noise = steps.surprises(pieces)[0]
    while True:
        # Each choice has its shapes, the degree that they reach, and the number of tries that it is the best of.
        choices = [(time ** np.arange(degree + 1, top + 1)[:, None], top, 1) for top in (degree + 1, degree + 2)]
        if span >= 12 and len(pieces.first) * span <= 8 * len(labels):
            choices.append((waves([_strongest_line(noise, pieces, clock, span)], np.arange(span)), degree, span))
        tests = []
        for more, top, tries in (choice for choice in choices if len(shapes) + len(choice[0]) <= room):
            wider = Pieces(labels, np.vstack([shapes, more])[:, clock])
            left = steps.surprises(wider)[0]
            added, freedom = wider.size - pieces.size, len(labels) - wider.size - len(steps.columns)
            if added > 0 and freedom > 0:
                ratios = np.square(noise).sum(axis=1) / (np.square(left).sum(axis=1) + 1e-300)
                ratio = max(math.exp(np.log(ratios.clip(1)).mean()) - 1, 0) * freedom / added
                tests.append((tries * fdtrc(len(left) * added, len(left) * freedom, ratio), -ratio, more, top, wider))
        if not tests or (best := min(tests, key=lambda test: test[:2]))[0] > _TEST_LEVEL:
            return shapes
        shapes, (degree, pieces) = np.vstack([shapes, best[2]]), best[3:]
        noise = steps.surprises(pieces)[0]


def _strongest_line(noise: Floats, pieces: Pieces, clock: Indices, span: int) -> float:
    """The frequency with the most power in the pieces' own spectra, whatever their phases."""
    size, apart = next_fast_len(8 * span, real=True), np.zeros((len(pieces.first), span), np.float32)
    power = np.zeros(size // 2 + 1)
    for each in noise:
        apart[pieces.index, clock] = each / (each.std() or 1)
        power += np.square(np.abs(rfft(apart, size))).sum(axis=0)
    slowest = 3 * size // (2 * span)
    return (slowest + int(power[slowest:].argmax())) / size
