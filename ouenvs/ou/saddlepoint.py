"""The saddlepoint approximation to a sum of gammas and a Gaussian: Σ_j push_j g_j + noise.

Each g_j has mean 1 and the shape of the paper's prior on a strength. Tilting the sum's density by exp(t · sum)
turns the mean of g_j into 1 / (1 − t push_j / shape). The saddlepoint is the t that moves the sum's mean to a
target. Around there the tilted sum is nearly normal, however far out the target is and however small the noise.

All of it works in the precision of its arguments, float32 or float64.
"""

import math
from collections import namedtuple

import numpy as np

from ouenvs._simd.compiler import inline
from ouenvs._simd.functions import clip, log
from ouenvs._simd.memory import Rows
from ouenvs._simd.vectors import Mask, Vec, any_lane, floats, like, masks, where

STRENGTH_SHAPE = 5.0
MOST_ITERATIONS = 100
LOG_ROOT_2PI = math.log(2 * math.pi) / 2
_SCALE = 1 / STRENGTH_SHAPE
TINY = 1e-30  # in place of a 0 that would be divided by

# `count` rows of pushes, and the tilts between which their cumulants exist.
Gammas = namedtuple("Gammas", "pushes count low high")
# A tilt, and the first four cumulants of Σ push g under it.
Tilted = namedtuple("Tilted", "tilt mean variance third fourth")
# The whole sum at a target: the nats by which that is out of the way, and 1 / the tilted standard deviation. Then, in
# float32 and in units of that deviation, the tilt, the third and fourth cumulants, and the noise's variance.
Shape = namedtuple("Shape", "nats inverse_sd tilt skew kurtosis noise_share")


@inline
def gammas_of(pushes: Rows, count: int) -> Gammas:
    """The sum with the first `count` of these pushes."""
    least, most = like(pushes[0], -TINY), like(pushes[0], TINY)
    for j in range(count):
        least, most = min(least, pushes[j]), max(most, pushes[j])
    return Gammas(pushes, count, STRENGTH_SHAPE / least, STRENGTH_SHAPE / most)


@inline
def tilted(gammas: Gammas, tilt: Vec) -> Tilted:
    """The cumulants of Σ push g under a tilt."""
    first = second = third = fourth = like(tilt, 0)
    for j in range(gammas.count):
        push = gammas.pushes[j] / _inverse_mean(gammas.pushes[j], tilt)
        square = push * push
        first, second, third, fourth = first + push, second + square, third + square * push, fourth + square * square
    return Tilted(tilt, first, _SCALE * second, 2 * _SCALE**2 * third, 6 * _SCALE**3 * fourth)


@inline
def saddlepoint(gammas: Gammas, noise: Vec, target: Vec, start: Tilted, moving: Mask) -> Tilted:
    """The tilt under which the sum's mean is `target`, where `noise` is the Gaussian's variance.

    Each iteration takes the gammas for a single one with the same three cumulants, which leaves a quadratic.
    Lanes that have arrived, or are not `moving`, stay where they are.
    """
    at, miss = start, target - start.mean - noise * start.tilt
    for _ in range(MOST_ITERATIONS):
        bend = at.third / (2 * at.variance + TINY)  # miss = variance δ / (1 − bend δ) + noise δ
        b, c = at.variance + noise + miss * bend, at.variance - noise + miss * bend
        root = np.sqrt(c * c + 4 * at.variance * noise)
        change = where(b > 0, 2 * miss, b - root) / where(b > 0, b + root, 2 * noise * bend)
        change = clip(change, 0.99 * (gammas.low - at.tilt), 0.99 * (gammas.high - at.tilt))
        at = tilted(gammas, where(moving, at.tilt + change, at.tilt))
        miss = target - at.mean - noise * at.tilt
        moving &= miss * miss > 1e-5 * (at.variance + noise)
        if not any_lane(moving):
            break
    return at


@inline
def divergence(gammas: Gammas, noise: Vec, tilt: Vec) -> Vec:
    """t K′(t) − K(t), where K is the cumulant function: the nats by which the tilted mean is out of the way."""
    total = 0.5 * noise * tilt * tilt
    for j in range(gammas.count):
        total += STRENGTH_SHAPE * deviance(1 / floats(_inverse_mean(gammas.pushes[j], tilt)))
    return total


@inline
def shape_at(gammas: Gammas, noise: Vec, target: Vec, start: Tilted) -> Shape:
    """The sum at `target`. Its density there is inverse_sd × exp(`skewness_term` − nats) / √2π."""
    at = saddlepoint(gammas, noise, target, start, masks(True))
    variance = at.variance + noise
    inverse = 1 / np.sqrt(variance)
    square = inverse * inverse
    miss = target - at.mean - noise * at.tilt  # what the iteration left, which one step of Newton's makes up
    nats = divergence(gammas, noise, at.tilt) + miss * (at.tilt + 0.5 * miss * square)
    tilt = clip(floats((at.tilt * variance + miss) * inverse), -1e18, 1e18)
    skew, kurtosis = floats(at.third * square * inverse), floats(at.fourth * square * square)
    return Shape(nats, inverse, tilt, skew, kurtosis, floats(noise * square))


@inline
def skewness_term(found: Shape) -> Vec:
    """Daniels's second-order term of the log density."""
    return 0.125 * found.kurtosis - 5 / 24 * found.skew * found.skew


@inline
def normal_score(nats: Vec, tilt: Vec, skew: Vec) -> Vec:
    """Barndorff-Nielsen's r*: the normal deviate with the same tail as a saddlepoint. Near 0 it takes its limit."""
    size = np.sqrt(floats(min(2 * nats, 1e36)))
    r = where(tilt < 0, -size, size)
    return where(abs(tilt) > 0.03, r + log(tilt / r) / r, tilt + skew * (1 / 6))


@inline
def deviance(x: Vec) -> Vec:
    """x − 1 − ln x: how far the log density of a gamma's log is below its peak, for each unit of shape."""
    rounded = clip(floats(x), 1e-37, 1e37)
    return like(x, max(rounded - 1 - log(rounded), 0.0))


@inline
def wide_log(x: Vec) -> Vec:
    """ln x in x's own type, but to float32's precision and within its range."""
    return like(x, log(clip(floats(x), 1e-37, 1e37)))


@inline
def _inverse_mean(push: Vec, tilt: Vec) -> Vec:
    return max(1 - _SCALE * push * tilt, 1e-15)
