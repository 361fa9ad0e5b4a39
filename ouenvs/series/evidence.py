"""The Bayes factors of one effect's regressions, and a search for the best of them."""

import itertools
import math

import numpy as np
from scipy.special import fdtrc

from ouenvs.series.design import DELAYS, Design
from ouenvs.series.limits import Floats, Indices

# A link acts on the next step with a chance of ½, and the longer delays share the rest.
LOG_DELAY_PRIOR = np.log([0.5] + [0.5 / (DELAYS - 1)] * (DELAYS - 1))
_RIDGE = 1e-11
# A link with this much evidence (in nats) after the correction for uneven noise needs none.
_DECISIVE = 15
_WANDERING = 6  # a ratio of variances: of the values to their changes
# A link is expected to be modest, and so is priced as if its g were this share of the background's.
_MODEST = 0.25
# Chance links grow common in a series shorter than this, so there a link costs as much as it would at this length.
_SHORT = 300
_KURTOSIS = 4  # a Gaussian has 3


class Evidence:
    """Regressions of an effect's change on its last value, what is each piece's own, and some other columns.

    Each is weighed against the one without other columns, under Zellner's g-prior with g the degrees of freedom.
    So no variable's offset or unit matters.

    Attributes:
        rows: The rows into which its steps lead.
        pieces: The pieces that they lie in.
        freedom: Their number, less the levels and the last value, and less still for many short runs.
        price: What one more column costs, in nats.
        log_priors: (n × DELAYS,) what it costs to add each delayed value, beyond its share of the g-prior.
    """

    def __init__(self, design: Design, effect: int, rows: Indices) -> None:
        self.design, self.effect, self.rows, self.own = design, effect, rows, effect * DELAYS
        self.pieces = design.pieces(rows)
        within, self._pooled, inflation = design.products(effect, rows, self.pieces)
        self.freedom, self._change = (len(rows) - self.pieces.size - 1) / inflation, design.size - 1
        self.scales = np.sqrt(np.where(np.diag(within) > 0, np.diag(within), 1))
        self._within = within / np.outer(self.scales, self.scales) + _RIDGE * np.eye(design.size)
        self._total = self._within[-1, -1] - self._within[-1, self.own] ** 2 / self._within[self.own, self.own]
        self._gains: dict[tuple[int, ...], Floats] = {}
        self._swept: tuple[list[int], Floats] = [], np.empty(0)
        self._sizes = (design.backgrounds(effect)[0] >= 0).sum(axis=1)
        self.price = math.log1p(max(self.freedom, 1)) / 2
        # A column says only as much as its observed values do, and nothing if it never changes within a run.
        observed = np.repeat(design.seen[rows - 1].mean(axis=0), DELAYS) * (np.diag(within)[: design.n * DELAYS] > 0)
        refund = self.price - np.log1p(max(self.freedom, 1) * observed * _MODEST * max(1, _SHORT / len(rows))) / 2
        self.log_priors = np.tile(LOG_DELAY_PRIOR, design.n) + refund
        # Variables that wander correlate by chance far more often than their number of steps suggests. So a cause
        # costs more the wider it ranges, in units of its own steps, unless it was a hand that moved it.
        lasts = np.arange(design.n) * DELAYS
        ranges = 1 / (2 - 2 * self._within[lasts, lasts + 1]).clip(1 / len(rows))
        self.log_priors -= np.repeat(design.free * np.log1p(ranges / _WANDERING) / 2, DELAYS)

    def partial(self, given: list[int], columns: list[int] | Indices) -> Floats:
        """Sums of products of what is left of `columns` after regression on the last value and `given`."""
        rows, columns = self._within[[self.own, *given]], np.asarray(columns)
        across = rows.take(columns, 1)
        explained = across.T @ np.linalg.solve(rows[:, [self.own, *given]], across)
        return self._within.take(columns, 0).take(columns, 1) - explained

    def log_factor(self, error: Floats, size: Indices | int) -> Floats:
        """The log Bayes factor of a regression on `size` other columns that leaves this squared error."""
        misfit = np.log1p(self.freedom * np.maximum(error, 0) / self._total)
        factor = (self.freedom - size) * self.price - self.freedom / 2 * misfit
        return np.where(2 * np.asarray(size) < self.freedom, factor, -1e30)

    def weigh_backgrounds(self, links: list[int]) -> Floats:
        """The log Bayes factors of these columns with each of `Design.backgrounds`."""
        if not self._swept[0] or not {*links} <= {*self._swept[0]}:
            columns = [*sorted({*self._swept[0][:-1], *links, *range(0, self.design.n * DELAYS, DELAYS)}), self._change]
            self._swept = columns, self._sweep(columns)
        columns, products = self._swept
        places = [*map(columns.index, links), -1]
        products = products[:, places][:, :, places]
        for _ in links:
            pivot = products[:, :1, :1].clip(_RIDGE)
            products = products[:, 1:, 1:] - products[:, 1:, :1] * products[:, :1, 1:] / pivot
        return self.log_factor(products[:, 0, 0].clip(_RIDGE), self._sizes + len(links))

    def _sweep(self, columns: list[int]) -> Floats:
        """`partial` for every background, taking out one term at a time so that backgrounds share the work."""
        terms = [forms for forms in self.design.forms(self.effect)[::-1] if forms]
        spans = [range(min(form.start for form in forms), max(form.stop for form in forms)) for forms in terms]
        products = self.partial([], [*itertools.chain(*spans), *columns])[None]
        for forms, span in zip(terms, spans, strict=True):
            rest = slice(len(span), None)
            left = [products[:, rest, rest]]
            for taken in (slice(form.start - span.start, form.stop - span.start) for form in forms):
                across = products[:, taken, rest]
                left.append(left[0] - across.swapaxes(1, 2) @ np.linalg.solve(products[:, taken, taken], across))
            products = np.concatenate(left)
        return products

    def weigh(self, givens: list[list[int]], sets: Indices) -> tuple[Floats, Floats, Floats]:
        """Regressions on each of `givens` with each of the (sets, width) delayed values, which are filled up with −1.

        Returns:
            Their (givens, sets) log Bayes factors; the (givens, sets, width) weights; and their t statistics.
        """
        columns = [*range(self.design.n * DELAYS), self._change, self._change]
        products = np.array([self.partial(given, columns) for given in givens])
        products[:, -1], products[:, :, -1] = 0, 0  # the filler
        among = products[:, sets[..., None], sets[:, None]] + np.eye(sets.shape[1]) * (_RIDGE + (sets < 0))[..., None]
        with_change, sizes = products[:, sets, -2], np.add.outer([*map(len, givens)], (sets >= 0).sum(axis=1))
        inverse = np.linalg.inv(among)
        weights = np.einsum("gsij,gsj->gsi", inverse, with_change)
        error = (products[:, -2, -2, None] - (weights * with_change).sum(axis=-1)).clip(_RIDGE)
        scores = weights / np.sqrt(np.abs(np.einsum("gsii,gs->gsi", inverse, error / (self.freedom - sizes).clip(1))))
        return self.log_factor(error, sizes), weights * self.scales[-1] / self.scales[sets], scores

    def gains(self, given: list[int]) -> Floats:
        """(n × DELAYS,) the log odds for adding each delayed value of another variable to `given`."""
        if (key := tuple(sorted(given))) not in self._gains:
            chosen, count = [self.own, *given], self.design.n * DELAYS
            rows = self._within[chosen]
            solved = np.linalg.solve(rows[:, chosen], rows)
            squares = np.maximum(self._within.diagonal() - (rows * solved).sum(axis=0), _RIDGE)
            with_change = self._within[-1, :count] - solved[:, -1] @ rows[:, :count]
            errors = squares[-1] - with_change**2 / squares[:count]
            gains = self.log_factor(errors, len(given) + 1) - self.log_factor(squares[-1], len(given))
            gains[self.own : self.own + DELAYS] = gains[[each for each in given if each < count]] = -np.inf
            self._gains[key] = gains
        return self._gains[key] + self.log_priors

    def climb(self, background: list[int], log_odds: float, most: int) -> list[int]:
        """At most `most` causes, as columns, such that no one more, one less or other delay does better."""
        links: list[int] = []
        for _ in range(2 * most + 2):
            before = sorted(links)
            for dropped in [*links, None]:
                others = [each for each in links if each != dropped]
                gains = self.gains(background + others) + log_odds
                gains.reshape(-1, DELAYS)[[each // DELAYS for each in others]] = -np.inf
                links = others + [int(gains.argmax())] * bool(gains.max() > 0 and len(others) < most)
            if sorted(links) == before:
                break
        return sorted(links)

    def residuals(self, chosen: list[int]) -> tuple[Floats, Floats, bool]:
        """A regression on the last value and `chosen`.

        Returns:
            Its (rows,) residuals; its weights, in that order; and whether residuals or changes have heavy tails.
        """
        given = [self.own, *chosen]
        weights = np.linalg.solve(self._within[np.ix_(given, given)], self._within[given, -1])
        weights *= self.scales[-1] / self.scales[given]
        columns = self._columns(given)
        residuals = columns[-1] - weights @ columns[:-1]
        squares = np.square([residuals, columns[-1]])
        return residuals, weights, bool((np.square(squares).mean(axis=1) > _KURTOSIS * squares.mean(axis=1) ** 2).any())

    def discount(self, column: int, given: list[int]) -> None:
        """Take from a link the evidence that it owes to a few large values, as when rare counts happen to coincide.

        The sandwich estimate of its score's variance is set against what even, Gaussian noise would give.
        """
        gain = self.gains(given)[column] - self.log_priors[column] + self.price
        columns = self._columns([self.own, *given, column])
        known, pair = columns[:-2], columns[-2:]
        cause, change = pair - np.linalg.lstsq(known @ known.T, known @ pair.T)[0].T @ known
        expected = ((cause @ cause) * (change @ change) + 2 * (cause @ change) ** 2) / len(cause)
        inflation = cause**2 @ change**2 / expected if expected > 0 else 1
        if inflation > 1 and gain < _DECISIVE * inflation:
            self.log_priors[column] -= max(gain, 0) * (1 - 1 / inflation)

    def _columns(self, chosen: list[int]) -> Floats:
        """(chosen + 1, rows) what the pieces leave of these columns, and of the change."""
        return self.pieces.remove(self.design.columns(self.effect, self.rows, [*chosen, self._change]))

    def levels_differ(self, chosen: list[int]) -> float:
        """The p-value of the F test that the pieces have nothing of their own, in a regression on `chosen`."""
        levels = self.pieces.size
        freedom, given = len(self.rows) - levels - 1 - len(chosen), [self.own, *chosen]
        if levels == 1 or freedom < 1:
            return 1.0
        across = self._pooled[given, -1]
        pooled = self._pooled[-1, -1] - across @ np.linalg.lstsq(self._pooled[np.ix_(given, given)], across)[0]
        columns = self._columns(given)
        within = np.square(columns[-1] - np.linalg.lstsq(columns[:-1].T, columns[-1])[0] @ columns[:-1]).sum()
        return float(fdtrc(levels - 1, freedom, max(pooled / within - 1, 0) * freedom / (levels - 1)))
