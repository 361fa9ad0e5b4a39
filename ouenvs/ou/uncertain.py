"""The likelihood of one step when ω, σ and the strengths have the paper's gamma priors (Eqs. 5 and 6).

In units of the given σ, a variable moves by

    move = w (Σ_j push_j g_j − pull) + s ε,    push_j = ω θ_j cause_j / σ,    pull = ω before / σ,

where w, s and each g_j are gammas with mean 1. Given w and s this is a sum of gammas and a Gaussian, whose
saddlepoint approximation is good at any ratio of the two. Then w and s are integrated out by Gauss–Hermite rules
that each step centres and scales on its own integrand, so that no peak can fall between the nodes.
"""

import math
from collections import namedtuple
from typing import Any

import numpy as np

from ouenvs._simd.compiler import inline
from ouenvs._simd.functions import IMPOSSIBLE, clip, exp, log, tail_distance
from ouenvs._simd.memory import Rows
from ouenvs._simd.state import Field, Scratch, Table
from ouenvs._simd.vectors import Mask, Vec, any_lane, doubles, floats, masks, where
from ouenvs.ou.hypotheses import Hypotheses
from ouenvs.ou.saddlepoint import (
    LOG_ROOT_2PI,
    MOST_ITERATIONS,
    STRENGTH_SHAPE,
    density_and_score,
    deviance,
    divergence,
    gammas_of,
    normal_score,
    saddlepoint,
    tilted,
    wide_log,
)

# The shapes of the paper's gamma priors. Their means are the given values.
OMEGA_SHAPE, SIGMA_SHAPE = 10.0, 500.0

_NODES = 5  # for w; s is narrow, and gets two
_FAR = 10.0  # nats: a step that is less likely than this may have a second explanation
# The log densities of log w and log s at their peaks.
_OMEGA_TOP, _SIGMA_TOP = (k * math.log(k) - k - math.lgamma(k) for k in (OMEGA_SHAPE, SIGMA_SHAPE))
_SIDE_LOG_WEIGHT = LOG_ROOT_2PI + 0.5 - math.log(2)  # of the nodes ±1, with their normal density divided out

# One step under one configuration.
Step = namedtuple("Step", "move pull gammas censored")
# A peak of the integrand: its log height, its place, the tilt there, and its widths in log w and log s.
Peak = namedtuple("Peak", "height w s tilt w_width s_width")


def uncertain_fields(space: Hypotheses) -> dict[str, Field]:
    """What `weigh_uncertain` needs, beside the tree of configurations."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(_NODES)
    return {
        "mean_strengths": Table(space.model.levels, np.float64),
        "nodes": Table(nodes, np.float64),
        "node_log_weights": Table(np.log(weights) + nodes**2 / 2, np.float64),
        "pushes": Scratch(space.deepest + 1, np.float64),
        "inverses": Scratch(_NODES, np.float64),
        "log_shares": Scratch(_NODES, np.float64),
        "scores": Scratch(2 * _NODES, np.float64),
    }


@inline
def weigh_uncertain(m: Any, causes: Rows, before: Vec, after: Vec, censored: Mask) -> None:
    """Fill `m.log_likelihood`, as `likelihood.weigh_step` describes."""
    omega, precision = doubles(m.parameters[0]), doubles(m.parameters[1])
    unit = where(after < 0, -precision, precision)  # mirrored, so that a censored step is at the upper bound
    move, pull = unit * (doubles(after) - doubles(before)), unit * omega * doubles(before)
    for k in range(m.size):
        count: Any = np.int64(m.depth[k])
        if count:  # the pushes before this one are those of its parent in the tree
            slot, kind = divmod(m.link[k], m.level_count * m.form_count)
            level, form = divmod(kind, m.form_count)
            m.pushes[count - 1] = unit * omega * m.mean_strengths[level] * doubles(causes[slot * m.form_count + form])
        step = Step(move, pull, gammas_of(m.pushes, count), censored)
        log_likelihood = _integrate(m, step, _highest_peak(step))
        m.log_likelihood[k] = where(censored, min(log_likelihood, 0.0), log_likelihood + wide_log(precision))


@inline
def _integrate(m: Any, step: Step, peak: Peak) -> Vec:
    """The log of the move's density, or of the mass beyond it where censored, averaged over w and s."""
    total, start, scored = doubles(IMPOSSIBLE), tilted(step.gammas, peak.tilt), any_lane(step.censored)
    w_scores, move_scores = m.scores, m.scores + _NODES
    for i in range(_NODES):
        w, slope = _stretch(peak.w, peak.w_width, m.nodes[i])
        nats, m.inverses[i] = OMEGA_SHAPE * deviance(w), 1 / w
        m.log_shares[i] = m.node_log_weights[i] + _OMEGA_TOP - nats + wide_log(slope * m.inverses[i])
        if scored:
            w_scores[i] = normal_score(nats, (w - 1) * OMEGA_SHAPE**0.5, 2 / OMEGA_SHAPE**0.5)
    for side in range(-1, 2, 2):
        s, slope = _stretch(peak.s, peak.s_width, side)
        given_s = doubles(IMPOSSIBLE)
        for i in range(_NODES):
            noise, target = _divided(step, m.inverses[i], s)
            at = saddlepoint(step.gammas, noise, target, start, masks(True))
            log_density, move_scores[i] = density_and_score(step.gammas, noise, target, at, scored)
            given_s = _log_add(given_s, m.log_shares[i] + log_density)
        if scored:
            given_s = where(step.censored, _mass_above(m, w_scores, move_scores), given_s)
        log_share = _SIDE_LOG_WEIGHT + _SIGMA_TOP - SIGMA_SHAPE * deviance(s) + wide_log(slope)
        total = _log_add(total, log_share + given_s)
    return total


@inline
def _mass_above(m: Any, x: Rows, y: Rows) -> Vec:
    """The log of a standard bivariate normal's mass above the curve through the nodes' points (x, y).

    Here x is the normal score of w, and y that of the move given w. Where w's spread dominates, the curve is too
    steep to integrate over x, so the axes are turned until it is level in the middle.
    """
    middle = _NODES // 2
    dx, dy = x[middle + 1] - x[middle - 1], y[middle + 1] - y[middle - 1]
    inverse = 1 / np.sqrt(dx * dx + dy * dy + 1e-100)
    cos, sin, mass, whole = dx * inverse, dy * inverse, doubles(IMPOSSIBLE), doubles(IMPOSSIBLE)
    for i in range(_NODES):
        # A harmonic mean of the chords' slopes, since the curve shoots off where only noise can make up the move.
        run = doubles(0)
        for j in (max(i - 1, 0), min(i, _NODES - 2)):
            run += (m.nodes[j + 1] - m.nodes[j]) / max(cos * (x[j + 1] - x[j]) + sin * (y[j + 1] - y[j]), 1e-9)
        along, above = cos * x[i] + sin * y[i], doubles(tail_distance(floats(cos * y[i] - sin * x[i])))
        log_share = m.node_log_weights[i] - wide_log(run) - 0.5 * along * along
        mass, whole = _log_add(mass, log_share - 0.5 * above * above), _log_add(whole, log_share)
    return mass - whole


@inline
def _highest_peak(step: Step) -> Peak:
    """A very unlikely move may be put down to large strengths, or to noise. Having found one, try the other."""
    peak, gammas = _climb(step, doubles(1), masks(True)), step.gammas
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
        where(better, other.w_width, peak.w_width),
        where(better, other.s_width, peak.s_width),
    )


@inline
def _climb(step: Step, w: Vec, moving: Mask) -> Peak:
    """Newton's method from `w`, on the log of prior times likelihood. A lane that has arrived stays where it is."""
    s, at, reach, last = doubles(1), tilted(step.gammas, doubles(0)), doubles(0.75), doubles(0)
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
    return Peak(height, w, s, at.tilt, 1 / np.sqrt(max(w_curvature, 2.0)), 1 / np.sqrt(s_curvature))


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
def _log_add(a: Vec, b: Vec) -> Vec:
    return max(a, b) + doubles(log(1 + exp(floats(-abs(a - b)))))
