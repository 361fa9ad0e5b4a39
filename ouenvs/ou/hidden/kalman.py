"""The Kalman filter of the hidden variable, given a whole graph.

In units of σ the hidden variable goes x' = (1 − ω) x + ε, and what a seen step leaves unexplained by its seen causes
is residual = link × x + ε, where `link` is ω times the strength. The filter holds x ~ N(mean, variance). A bound
makes x other than Gaussian, and then the Gaussian with the same mean and variance takes its place.
"""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic, overload
from numpy.typing import ArrayLike

from ouenvs._simd.compiler import INLINED, inline
from ouenvs._simd.functions import clip, exp, log, tail_distance
from ouenvs._simd.vectors import Vec, any_lane, call_llvm, floats, llvm_suffix, where

_DENSITY_AT_0 = 1 / math.sqrt(2 * math.pi)
_FAR = 4.5  # in standard deviations: a bound so far off moves the mean by less than 1e-6 of one
_LEAST_ROOM = 3  # likewise: with less room, matched moments can miss a link's probability by more than .02


def check_room(omega: ArrayLike, sigma: ArrayLike, bound: ArrayLike) -> None:
    """Refuse a bound that the hidden variable would meet too often to stay near Gaussian. The numbers broadcast."""
    omega, sigma, bound = np.broadcast_arrays(*np.atleast_1d(omega, sigma, bound))
    with np.errstate(divide="ignore"):
        least = _LEAST_ROOM * sigma / np.sqrt(np.maximum(omega * (2 - omega), 0))
    if (tight := bound < least).any():
        mend = (
            f"raise bound above {least[tight][0]:.4g} or lower sigma" if omega[tight][0] < 2 else "keep omega below 2"
        )
        raise ValueError(
            f"with omega={omega[tight][0]:g} and sigma={sigma[tight][0]:g} the hidden variable is often on the bound "
            f"of {bound[tight][0]:g}, where the observer's Gaussian filters would be wrong: {mend}"
        )


@inline
def see(mean: Vec, variance: Vec, link: float, residual: Vec) -> tuple[Vec, Vec, Vec, Vec]:
    """Take in a residual. Returns the new mean and variance, and a and b of its density, exp(a) / √(2π b)."""
    error, spread = residual - link * mean, 1 + link * link * variance
    precision = 1 / spread
    variance = variance * precision
    return mean + link * variance * error, variance, -0.5 * error * error * precision, spread


@inline
def see_beyond(mean: Vec, variance: Vec, link: float, residual: Vec, side: float) -> tuple[Vec, Vec, Vec]:
    """Take in that the residual was at least this (`side` 1) or at most (−1). The third result is its log chance."""
    scale = side / np.sqrt(1 + link * link * variance)
    log_mass, shift, shrink = _tail(floats((residual - link * mean) * scale))
    gain = link * variance * scale
    return mean + gain * shift, max(variance - gain * gain * shrink, 0.0), 0 * gain + log_mass


@inline
def predict(mean: Vec, variance: Vec, keep: float, bound: float) -> tuple[Vec, Vec]:
    """The mean and variance of clip(keep × x + ε, ±bound)."""
    mean, variance = keep * mean, keep * keep * variance + 1
    room = bound - abs(mean)
    if not any_lane(room * abs(room) < _FAR**2 * variance):
        return mean, variance
    deviation = np.sqrt(variance)
    size = min(abs(mean), bound + _FAR * deviation)  # any further out, all of it is on the bound just the same
    shift, loss = _overshoot(floats((bound - size) / deviation))
    if any_lane(bound + size < _FAR * deviation):
        other_shift, other_loss = _overshoot(floats((bound + size) / deviation))
        shift, loss = shift - other_shift, loss + other_loss
    size -= deviation * shift
    return where(mean < 0, -size, size), clip(variance * (1 - loss - shift * shift), 0.0, bound * bound)


@inline
def _tail(v: Vec) -> tuple[Vec, Vec, Vec]:
    """For a standard normal above v: the log of its mass, its mean, and 1 less its variance."""
    distance, far = tail_distance(v), clip(v, 4.0, 1e4)
    near = exp(min(0.5 * (distance - v) * (distance + v), 10.0)) * _DENSITY_AT_0 - v
    square = far * far  # far out the difference above is lost in rounding, and Laplace's continued fraction is not
    excess = where(v < 4, near, far * (square + 7) / (square * (square + 9) + 8))
    return -0.5 * distance * distance, v + excess, clip((min(v, 1e4) + excess) * excess, 0.0, 1.0)


@inline
def _overshoot(v: Vec) -> tuple[Vec, Vec]:
    """What a standard normal loses of its mean, and of its mean square, when it is clipped from above at v."""
    distance = tail_distance(v)
    mass = where(v < _FAR, exp(-0.5 * distance * distance), 0.0)
    shift = where(v < _FAR, exp(-0.5 * v * v) * _DENSITY_AT_0 - v * mass, 0.0)
    return shift, mass + v * shift


def precise_log(x: Vec) -> Vec:
    """ln x, to the precision of x's own type. For compiled code only."""
    raise TypeError("precise_log can be called only from a kernel")


@overload(precise_log, jit_options=INLINED, strict=False)
def _choose_log(x: Vec) -> Any:
    return (lambda x: log(x)) if x.dtype == types.float32 else (lambda x: _library_log(x))


@intrinsic
def _library_log(_: Any, x: Any) -> Any:
    return x(x), lambda c, builder, s, args: call_llvm(builder, f"log.{llvm_suffix(args[0].type)}", args[0].type, *args)
