"""The likelihood of one step when ω, σ and the strengths have the paper's gamma priors (Eqs. 5 and 6).

In units of the given σ, a variable moves by

    move = w (Σ_j push_j g_j − pull) + s ε,    push_j = ω θ_j cause_j / σ,    pull = ω before / σ,

where w, s and each g_j are gammas with mean 1. Given w and s this is a sum of gammas and a Gaussian, whose
saddlepoint approximation is good at any ratio of the two. Then w is integrated out by a Gauss–Hermite rule that
each step centres and scales on its own integrand, so that no peak can fall between the nodes. The prior of s is so
narrow that at each node a second-order expansion about that peak integrates it out.
"""

import math
from collections import namedtuple
from typing import Any

import numpy as np

from ouenvs._simd.compiler import inline, only_with
from ouenvs._simd.functions import clip, exp, tail_distance
from ouenvs._simd.memory import Rows
from ouenvs._simd.state import Field, Scratch, Table
from ouenvs._simd.vectors import Mask, Vec, any_lane, doubles, floats, like, masks, where
from ouenvs.ou.hypotheses import Hypotheses
from ouenvs.ou.saddlepoint import (
    LOG_ROOT_2PI,
    MOST_ITERATIONS,
    STRENGTH_SHAPE,
    TINY,
    Shape,
    deviance,
    divergence,
    gammas_of,
    normal_score,
    saddlepoint,
    shape_at,
    skewness_term,
    tilted,
    wide_log,
)

# The shapes of the paper's gamma priors. Their means are the given values.
OMEGA_SHAPE, SIGMA_SHAPE = 10.0, 500.0

_NODES = 5
_FAR = 10.0  # nats: a step that is less likely than this may have a second explanation
_MODERATE = 200.0  # in σ: a move, pull and pushes within this need only float32, which is much quicker
_OMEGA_TOP = OMEGA_SHAPE * (math.log(OMEGA_SHAPE) - 1) - math.lgamma(OMEGA_SHAPE)  # log w's log density at its peak

# One step under one configuration.
Step = namedtuple("Step", "move pull gammas censored")
# A peak of the integrand: its log height, its place, the tilt there, and its width in log w.
Peak = namedtuple("Peak", "height w s tilt width")
# Where these begin among the rows to work in: four numbers for each node, and then the pushes.
_EXPONENTS, _FACTORS, _W_SCORES, _MOVE_SCORES, _PUSHES = range(0, 5 * _NODES, _NODES)


def uncertain_fields(space: Hypotheses) -> dict[str, Field]:
    """What `weigh_uncertain` needs, beside the tree of configurations."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(_NODES)
    return {
        "mean_strengths": Table(space.model.levels, np.float64),
        "nodes": Table(nodes, np.float64),
        "node_weights": Table(weights * np.exp(nodes**2 / 2), np.float64),
        "pushes": Scratch(space.deepest + 1, np.float64),
        "float_rows": Scratch(_PUSHES + space.deepest + 1),
        "double_rows": Scratch(_PUSHES + space.deepest + 1, np.float64),
    }


@only_with("free", lambda m: masks(True))
def _counts(m: Any) -> Mask:
    return m.free[0] > 0


@inline
def weigh_uncertain(m: Any, causes: Rows, before: Vec, after: Vec, censored: Mask) -> None:
    """Fill `m.log_likelihood`, as `likelihood.weigh_step` describes."""
    omega, precision = doubles(m.parameters[0]), doubles(m.parameters[1])
    unit = where(after < 0, -precision, precision)  # mirrored, so that a censored step is at the upper bound
    unit = where(_counts(m), unit, 0.0)  # a hand's jump is ignored, but would keep the other lanes' searches waiting
    move, pull = unit * (doubles(after) - doubles(before)), unit * omega * doubles(before)
    for k in range(m.size):
        count: Any = np.int64(m.depth[k])
        if count:  # the pushes before this one are those of its parent in the tree
            slot, kind = divmod(m.link[k], m.level_count * m.form_count)
            level, form = divmod(kind, m.form_count)
            m.pushes[count - 1] = unit * omega * m.mean_strengths[level] * doubles(causes[slot * m.form_count + form])
        largest, log_likelihood = max(abs(move), abs(pull)), doubles(0)
        for j in range(count):
            largest = max(largest, abs(m.pushes[j]))
        moderate = largest < _MODERATE
        if any_lane(moderate):
            log_likelihood = doubles(_weigh(m, m.float_rows, moderate, move, pull, count, censored))
        if any_lane(~moderate):
            log_likelihood = where(
                moderate, log_likelihood, _weigh(m, m.double_rows, ~moderate, move, pull, count, censored)
            )
        m.log_likelihood[k] = where(censored, min(log_likelihood, 0.0), log_likelihood + wide_log(precision))


@inline
def _weigh(m: Any, rows: Rows, lanes: Mask, move: Vec, pull: Vec, count: int, censored: Mask) -> Vec:
    """The log likelihood in some lanes, worked out in these rows and in their precision. The others stand still."""
    for j in range(count):
        rows[_PUSHES + j] = where(lanes, m.pushes[j], 0.0)
    move, pull = like(rows[0], where(lanes, move, 0.0)), like(rows[0], where(lanes, pull, 0.0))
    step = Step(move, pull, gammas_of(rows + _PUSHES, count), censored & lanes)
    return _integrate(m, rows, step, _highest_peak(step))


@inline
def _integrate(m: Any, rows: Rows, step: Step, peak: Peak) -> Vec:
    """The log of the move's density, or of the mass beyond it where censored, averaged over w and s."""
    exponents, factors = rows + _EXPONENTS, rows + _FACTORS
    start, scored, s = tilted(step.gammas, peak.tilt), any_lane(step.censored), peak.s
    s_nats = SIGMA_SHAPE * deviance(s)
    s_score = _gamma_score(s, s_nats, SIGMA_SHAPE) if scored else floats(0)
    for i in range(_NODES):
        w, slope = _stretch(peak.w, peak.width, m.nodes[i])
        inverse_w, w_nats = 1 / w, OMEGA_SHAPE * deviance(w)
        noise, target = _divided(step, inverse_w, s)
        found = shape_at(step.gammas, noise, target, start)
        gain, narrowing = _density_over_s(found, floats(s))
        exponents[i] = skewness_term(found) + gain - found.nats - w_nats
        factors[i] = m.node_weights[i] * slope * inverse_w * found.inverse_sd * narrowing
        if scored:
            rows[_W_SCORES + i] = _gamma_score(w, w_nats, OMEGA_SHAPE)
            rows[_MOVE_SCORES + i] = _score_over_s(found, floats(s), s_score)
    log_density = _log_sum(factors, exponents) - s_nats + (_OMEGA_TOP - LOG_ROOT_2PI)
    return where(step.censored, _mass_above(m, rows), log_density) if scored else log_density


@inline
def _density_over_s(found: Shape, s: Vec) -> tuple[Vec, Vec]:
    """Laplace's method in log s: how far the log integrand rises beyond `s`, and its width as a share of the prior's.

    A wider noise changes a density as diffusion does, so these slopes follow from those in the move.
    """
    share, square = found.noise_share, found.tilt * found.tilt
    gradient = SIGMA_SHAPE * (1 - s) + share * (square + found.tilt * found.skew - 1)
    curvature = max(SIGMA_SHAPE * s + share * (square * (4 * share - 2) + 2 * (1 - share)), SIGMA_SHAPE / 2)
    inverse = 1 / curvature
    shift = clip(gradient * inverse, -0.2, 0.2)  # farther than that, the node hardly counts
    # The last term is the prior's skew: its curvature grows as s does.
    return shift * (gradient - 0.5 * curvature * shift - 0.5), np.sqrt(SIGMA_SHAPE * inverse)


@inline
def _score_over_s(found: Shape, s: Vec, s_score: Vec) -> Vec:
    """The move's normal score with s integrated out. Given s, it is nearly linear in the normal score of s."""
    step = 1 / np.sqrt(SIGMA_SHAPE / 3 * (1 + 2 * s))  # of log s, for each unit of its score
    fall = step * found.noise_share * (found.tilt + 0.5 * found.skew)
    bend = step * fall * (3 * found.noise_share - 5 / 3)
    score = normal_score(found.nats, found.tilt, found.skew)
    return (score + fall * s_score + 0.5 * bend) / np.sqrt(1 + fall * fall)


@inline
def _gamma_score(x: Vec, nats: Vec, shape: float) -> Vec:
    """The normal score of a gamma with mean 1."""
    return normal_score(nats, floats(x - 1) * math.sqrt(shape), floats(2 / math.sqrt(shape)))


@inline
def _mass_above(m: Any, rows: Rows) -> Vec:
    """The log of a standard bivariate normal's mass above the curve through the nodes' points (x, y).

    Here x is the normal score of w, and y that of the move given w. Where w's spread dominates, the curve is too
    steep to integrate over x, so the axes are turned until it is level in the middle.
    """
    x, y, exponents, factors = rows + _W_SCORES, rows + _MOVE_SCORES, rows + _EXPONENTS, rows + _FACTORS
    middle = _NODES // 2
    dx, dy = x[middle + 1] - x[middle - 1], y[middle + 1] - y[middle - 1]
    inverse = 1 / np.sqrt(dx * dx + dy * dy + TINY)
    cos, sin = dx * inverse, dy * inverse
    for i in range(_NODES):
        # A harmonic mean of the chords' slopes, since the curve shoots off where only noise can make up the move.
        run = like(dx, 0)
        for j in (max(i - 1, 0), min(i, _NODES - 2)):
            run += (m.nodes[j + 1] - m.nodes[j]) / max(cos * (x[j + 1] - x[j]) + sin * (y[j + 1] - y[j]), 1e-9)
        along = cos * x[i] + sin * y[i]
        factors[i], exponents[i] = m.node_weights[i] / run, -0.5 * along * along
    whole = _log_sum(factors, exponents)
    for i in range(_NODES):
        above = like(dx, tail_distance(floats(cos * y[i] - sin * x[i])))
        exponents[i] -= 0.5 * above * above
    return _log_sum(factors, exponents) - whole


@inline
def _highest_peak(step: Step) -> Peak:
    """A very unlikely move may be put down to large strengths, or to noise. Having found one, try the other."""
    peak, gammas = _climb(step, like(step.move, 1), masks(True)), step.gammas
    far = peak.height < -_FAR
    if not any_lane(far):
        return peak
    by_strength = (peak.tilt > 0.5 * gammas.high) | (peak.tilt < 0.5 * gammas.low)  # some g is above 2
    small_w = 0.1 / (1 + abs(step.pull) + STRENGTH_SHAPE * (1 / gammas.high - 1 / gammas.low))
    large_w = np.sqrt(step.move * where(step.move > 0, gammas.high, gammas.low) * (1 / OMEGA_SHAPE))
    far &= by_strength | ((large_w > 2) & (OMEGA_SHAPE * large_w < 0.5 * step.move * step.move))
    if not any_lane(far):
        return peak
    other = _climb(step, where(by_strength | ~far, small_w, large_w), far)
    better = far & (other.height > peak.height)
    return Peak(
        where(better, other.height, peak.height),
        where(better, other.w, peak.w),
        where(better, other.s, peak.s),
        where(better, other.tilt, peak.tilt),
        where(better, other.width, peak.width),
    )


@inline
def _climb(step: Step, w: Vec, moving: Mask) -> Peak:
    """Newton's method from `w`, on the log of prior times likelihood. A lane that has arrived stays where it is."""
    s, at, reach, last = like(w, 1), tilted(step.gammas, like(w, 0)), like(w, 0.75), like(w, 0)
    for iteration in range(MOST_ITERATIONS):
        noise, target = _divided(step, 1 / w, s)
        at = saddlepoint(step.gammas, noise, target, at, moving)
        residual, precision = noise * at.tilt, 1 / (at.variance + noise)
        drift = target - step.pull - residual
        w_gradient = OMEGA_SHAPE * (1 - w) + at.tilt * drift - at.variance * precision
        w_curvature = OMEGA_SHAPE * w + (drift - residual) * (drift + at.variance * at.tilt) * precision
        # A bound that the move is expected to pass says next to nothing about s.
        squared_noise = where(step.censored & (at.tilt < 0), 0.0, residual * at.tilt)
        s_gradient, s_curvature = SIGMA_SHAPE * (1 - s) + squared_noise, SIGMA_SHAPE * s + 2 * squared_noise
        moving &= (w_gradient * w_gradient > 0.02 * w_curvature) | (s_gradient * s_gradient > 0.02 * s_curvature)
        if not any_lane(moving) or iteration == MOST_ITERATIONS - 1:
            break
        change = w_gradient / max(w_curvature + w_gradient, 1.0)
        reach = where(change * last < 0, 0.7 * reach, reach)  # shrinks at each turn, so that no cycle lasts
        last = clip(change, -reach, 2 * reach)
        w, s = where(moving, w + w * last, w), where(moving, s + s * s_gradient / s_curvature, s)
    height = -divergence(step.gammas, noise, at.tilt) - OMEGA_SHAPE * deviance(w) - SIGMA_SHAPE * deviance(s)
    return Peak(height, w, s, at.tilt, 1 / np.sqrt(max(w_curvature, 2.0)))


@inline
def _divided(step: Step, inverse_w: Vec, s: Vec) -> tuple[Vec, Vec]:
    """Divided by w, the step is Σ push g + s ε / w = move / w + pull: the noise's variance, and the right side."""
    return (s * inverse_w) * (s * inverse_w), step.move * inverse_w + step.pull


@inline
def _stretch(centre: Vec, width: Vec, node: float) -> tuple[Vec, Vec]:
    """A node's place, and the slope of its log. A gamma's fourth root is more nearly normal than its log."""
    root = 1 + width * (node / 4)
    return centre * (root * root) * (root * root), width / root


@inline
def _log_sum(factors: Rows, exponents: Rows) -> Vec:
    """ln Σ factor × exp(exponent), over the nodes."""
    top, total = exponents[0], like(exponents[0], 0)
    for i in range(1, _NODES):
        top = max(top, exponents[i])
    for i in range(_NODES):
        total += factors[i] * exp(floats(exponents[i] - top))
    return top + wide_log(total)
