"""Which variables predict which: an average over regressions, for each effect.

    change[t] = level of the run − ω v[t − 1] + background + Σ weight × cause[t − delay] + σ ε

The background may hold the effect's earlier values, a curved pull to rest, a trend and a season. Each other variable
is absent, or a cause at one of `DELAYS` delays.
"""

import itertools
import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import log_ndtr, softmax

from ouenvs.series.design import DELAYS, Design
from ouenvs.series.evidence import Evidence
from ouenvs.series.limits import Flags, Floats, Indices, fewest_steps

# The sum is over the backgrounds within `_WINDOW` nats of the best, and over as many of each cause's best delays
# as fit in the budget. Every set of causes is always weighed.
_WINDOW, _MOST_BACKGROUNDS, _BUDGET = 7, 6, 1500
# Log odds that settle a matter: 20 to 1.
_STRONG = 3.0
# One more term refutes a plainer model at these log odds, as there are many to try.
_REFUTED = 6.0
_AKAIKE = 1.0  # nats for a weight


@dataclass(frozen=True)
class Prediction:
    """What predicts one effect. Arrays over causes have the effect's own place too.

    Attributes:
        sets: (sets, most) every set of causes, in rising order and filled up with n.
        log_factors: (sets,) their log Bayes factors, without the prior over sets.
        log_signs: (2, sets, most) the log probabilities that each weight is negative, and positive.
        delays: (n, DELAYS) the probability of each delay, if there is a link.
        weights: (n,) the change in a step for each unit of the cause, if there is a link at its likeliest delay.
        terms: The probability of each of `design.TERMS`.
        omega: The share of its distance from rest that the effect loses in a step, in the best regression.
        sigma: The standard deviation of that regression's noise.
        residuals: That noise, in the steps into `evidence.rows`.
    """

    evidence: Evidence
    sets: Indices
    log_factors: Floats
    log_signs: Floats
    delays: Floats
    weights: Floats
    terms: Floats
    omega: float
    sigma: float
    residuals: Floats

    def lead(self, causes: Indices, sure: Indices) -> tuple[float, float]:
        """How well these causes do alone: each a step late and of known weight, with one level and no background.

        Returns:
            Their lead in nats over the same causes with free weights, or −∞ if the series asks for any one thing
            more; and their lead over a trend or a season in place of one of the `sure` causes.
        """
        evidence, links = self.evidence, (causes * DELAYS).tolist()
        _, log_priors, has = evidence.design.backgrounds(evidence.effect)
        factors = evidence.weigh_backgrounds(links) + log_priors
        more = max(factors.max() - factors[0], evidence.gains(links).max())
        if more > _REFUTED or evidence.levels_differ(links) < 1e-3:
            return -math.inf, -math.inf
        timed = has[:, 2:].any(axis=1) & ~has[:, :2].any(axis=1)
        rivals = [
            (evidence.weigh_backgrounds([each for each in links if each != dropped]) + log_priors)[timed].max()
            for dropped in sure * DELAYS
        ]
        return evidence.price * len(sure), factors[0] + evidence.price - max(rivals, default=-math.inf)


def predict(design: Design, effect: int, usable: Flags, link_prob: float, most: int) -> Prediction | None:
    """Weigh the causes of one variable; None if it has too few steps.

    Args:
        design: The series.
        effect: The variable.
        usable: (T,) whether the step into each of its values counts.
        link_prob: The prior chance of each link.
        most: The most causes that it may have.
    """
    rows, chance = np.flatnonzero(usable), min(max(link_prob, 1e-9), 1 - 1e-9)
    rows = rows[design.labels[rows] == design.labels[rows - 1]]  # a shift is no step
    log_odds = math.log(chance / (1 - chance))

    def enough(rows: Indices) -> bool:
        pieces = int(np.count_nonzero(np.diff(design.labels[rows]))) + 1
        return len(rows) - pieces * (1 + len(design.shapes)) + 1 >= fewest_steps(design.n)

    if not enough(rows):
        return None
    evidence = Evidence(design, effect, rows)
    columns, log_priors, has = design.backgrounds(effect)
    log_priors = log_priors + _refunds(evidence, columns, log_priors)

    def listed(index: np.intp) -> list[int]:
        return columns[index][columns[index] >= 0].tolist()

    links, scores = _search(evidence, columns, log_priors, log_odds, most)
    # Where a value that matters was filled in, another variable could stand in for it. So those steps go.
    needed = np.array(links + [each for each in listed(scores.argmax()) if each < design.n * DELAYS], np.intp)
    whole = rows[design.known(rows, needed).all(axis=0)]
    if len(rows) - len(whole) > DELAYS and enough(whole):
        evidence = Evidence(design, effect, whole)
        links, scores = _search(evidence, columns, log_priors, log_odds, most)
    background = listed(scores.argmax())
    further = _further_delays(evidence, background, links)

    gains = evidence.gains(background + links + further).reshape(-1, DELAYS)
    for link in links:
        others = [each for each in links + further if each // DELAYS != link // DELAYS]
        gains[link // DELAYS] = evidence.gains(background + others).reshape(-1, DELAYS)[link // DELAYS]
    before = evidence.log_priors.copy()
    residuals, best, spiky = evidence.residuals(background + links + further)
    for column in np.flatnonzero(gains > 0) if spiky else ():
        others = [each for each in links + further if each // DELAYS != column // DELAYS]
        evidence.discount(int(column), background + others)
    gains += (evidence.log_priors - before).reshape(-1, DELAYS)
    gains[effect] = 0
    gains.ravel()[further] = -np.inf

    kept = np.argsort(-scores)[:_MOST_BACKGROUNDS]
    kept = kept[scores[kept] > scores.max() - _WINDOW]
    sets, set_of, options, log_options = _options(evidence, gains, most)
    for extra in further:  # a cause takes its further delays with it, and so their evidence
        rest = background + [each for each in links + further if each != extra]
        log_options += evidence.gains(rest)[extra] * (options // DELAYS == extra // DELAYS).any(axis=1)
    factors, weights, t = evidence.weigh([listed(each) + further for each in kept], options)
    factors += log_priors[kept, None] + log_options

    # Each set's options lie together, so sums over them are sums over slices.
    edges = np.flatnonzero(np.diff(set_of, prepend=-1))
    log_factors = np.logaddexp.reduceat(np.logaddexp.reduce(factors), edges)
    within = (factors - log_factors[set_of])[..., None] + log_ndtr(np.stack([-t, t]))
    log_signs = np.logaddexp.reduceat(np.logaddexp.reduce(within, axis=1), edges, axis=1)

    shares = softmax(factors + log_odds * (options >= 0).sum(axis=1))[..., None] + 1e-300
    places, count = np.broadcast_to(options + 1, weights.shape).ravel(), design.n * DELAYS + 1
    mass, moment = (np.bincount(places, (shares * each).ravel(), count)[1:] for each in (weights * 0 + 1, weights))
    delays = softmax(gains, axis=1)
    if len(options) == _count(design.n, most, DELAYS):
        delays = mass.reshape(-1, DELAYS) / mass.reshape(-1, DELAYS).sum(axis=1, keepdims=True).clip(1e-300)
    likeliest = np.arange(design.n) * DELAYS + delays.argmax(axis=1)
    sizes = (moment / mass.clip(1e-300))[likeliest] * design.scales[effect] / design.scales

    residuals *= design.scales[effect]
    sigma = math.sqrt(residuals @ residuals / max(len(residuals) - evidence.pieces.size - len(best), 1))
    terms = shares.sum(axis=(1, 2)) @ has[kept]
    return Prediction(evidence, sets, log_factors, log_signs, delays, sizes, terms, -float(best[0]), sigma, residuals)


def _refunds(evidence: Evidence, backgrounds: Indices, log_priors: Floats) -> Floats:
    """What each background gets back for the season that the effect shows before any link is tried.

    At their full price its waves would lose to a link that mimics them with one weight. So they cost what Akaike asks.
    """
    best = backgrounds[(evidence.weigh_backgrounds([]) + log_priors).argmax()]
    shown = np.zeros(evidence.design.size, bool)
    shown[best[best >= evidence.design.first_wave]] = True
    return shown[backgrounds].sum(axis=1) * max(evidence.price - _AKAIKE, 0)


def _search(
    evidence: Evidence, backgrounds: Indices, log_priors: Floats, log_odds: float, most: int
) -> tuple[list[int], Floats]:
    """The best causes, as columns, and the best score that each background reaches with them or their rivals.

    A trend and a link can explain the same thing, so one climb starts with no background and one with no links.
    """
    tried: dict[tuple[int, ...], Floats] = {}

    def weigh(links: list[int]) -> Floats:
        if tuple(links) not in tried:
            cost = (evidence.log_priors[links] + log_odds).sum()
            tried[tuple(links)] = evidence.weigh_backgrounds(links) + log_priors + cost
        return tried[tuple(links)]

    waiting, climbed = {0, int(weigh([]).argmax())}, set[int]()
    while waiting := waiting - climbed:
        climbed.add(start := waiting.pop())
        links = evidence.climb(backgrounds[start][backgrounds[start] >= 0].tolist(), log_odds, most)
        waiting.add(int(weigh(links).argmax()))
        for dropped in links:
            weigh([each for each in links if each != dropped])
    return list(max(tried, key=lambda links: tried[links].max())), np.array(list(tried.values())).max(0)


def _further_delays(evidence: Evidence, background: list[int], links: list[int]) -> list[int]:
    """Other delays at which these causes surely act too. Left out, they would show as links from their relatives."""
    further: list[int] = []
    theirs = [link // DELAYS * DELAYS + delay for link in links for delay in range(DELAYS)]
    while theirs and (gains := evidence.gains(background + links + further)[theirs]).max() > _STRONG:
        further.append(theirs[gains.argmax()])
    return further


def _options(evidence: Evidence, gains: Floats, most: int) -> tuple[Indices, Indices, Indices, Floats]:
    """The sets of causes; and for each choice of their delays, its set, its columns and its log prior.

    A cause's delays that do not fit in the budget pass their weight, judged by the (n, DELAYS) `gains`, to the others.
    """
    n = evidence.design.n
    each = max((count for count in range(2, DELAYS + 1) if _count(n, most, count) <= _BUDGET), default=1)
    slots, set_of, ranks = _choices(n - 1, most, each)
    sets, best = slots + (slots >= evidence.effect), np.argsort(-gains, axis=1, kind="stable")[:, :each]
    passed = np.logaddexp.reduce(gains, axis=1) - np.logaddexp.reduce(np.take_along_axis(gains, best, 1), axis=1)
    log_priors = evidence.log_priors + np.repeat(passed, DELAYS)
    log_priors[np.isinf(gains).ravel()] = -1e30
    columns = np.vstack([best + DELAYS * np.arange(n)[:, None], np.full(each, -1)])[sets[set_of], ranks]
    return sets, set_of, columns, np.append(log_priors, 0)[columns].sum(axis=1)


def _count(n: int, most: int, delays: int) -> int:
    return sum(math.comb(n - 1, size) * delays**size for size in range(most + 1))


@lru_cache(maxsize=4)
def _choices(slots: int, most: int, each: int) -> tuple[Indices, Indices, Indices]:
    """The sorted sets of up to `most` slots, filled up with `slots`; and each way to give them one of `each` ranks."""
    sets = sorted(
        (*chosen, *[slots] * (most - size))
        for size in range(most + 1)
        for chosen in itertools.combinations(range(slots), size)
    )
    ways = np.array(
        [
            (index, *ranks)
            for index, chosen in enumerate(sets)
            for ranks in itertools.product(*(range(each if slot < slots else 1) for slot in chosen))
        ]
    )
    return np.array(sets), ways[:, 0], ways[:, 1:]
