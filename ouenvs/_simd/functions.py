"""Elementary functions on float32 vectors, since numba has no vector `exp` or `log`.

Each is good to about float32's precision; the tests hold them to SciPy's.
"""

import math
from typing import Any

import numpy as np
from numba.extending import overload

from ouenvs._simd.compiler import INLINED, inline
from ouenvs._simd.vectors import Vec, VectorType, bits_of, floats, from_bits, where

LN2 = math.log(2)
# Stands for the log of 0. It is finite, so that sums and differences of it give no NaN.
IMPOSSIBLE = -1e38

_ROUND = 1.5 * 2**23  # adding this to a float32 leaves the nearest integer in its low bits
_SQRT_HALF_BITS = int(np.float32(math.sqrt(0.5)).view(np.int32))


@inline
def clip(x: Vec, low: Vec, high: Vec) -> Vec:
    """`x`, kept from `low` to `high`."""
    return min(max(x, low), high)


@inline
def exp(x: Vec) -> Vec:
    """e^x for x up to 88. It is 0 below -80, which keeps slow subnormal numbers out of what follows."""
    kept = max(x, -80.0)
    shifted = kept * (1 / LN2) + _ROUND
    r = kept * (1 / LN2) - (shifted - _ROUND)
    t = r * r  # our minimax fit of 2^r for |r| ≤ 1/2. Its terms go in pairs, which the processor works out side by side
    series = 1 + r * 0.693146978 + t * (0.240222421 + r * 0.0555073374 + t * (0.00967151281 + r * 0.00132647272))
    return where(x > -80.0, from_bits(bits_of(series) + (bits_of(shifted) << 23)), 0.0)


@overload(np.tanh, jit_options=INLINED)
def _tanh(x: Vec) -> Any:
    def tanh(x: Vec) -> Vec:
        fall = exp(floats(-2 * abs(x))) + 0 * x  # in x's own precision from here on
        return where(x < 0, fall - 1, 1 - fall) / (1 + fall)

    return tanh if isinstance(x, VectorType) else None


@inline
def log(x: Vec) -> Vec:
    """ln x for a positive, normal x."""
    above = (bits_of(x) - _SQRT_HALF_BITS) & -(1 << 23)
    mantissa = from_bits(bits_of(x) - above)  # from sqrt(1/2) to sqrt(2)
    s = (mantissa - 1) / (mantissa + 1)
    t = s * s
    atanh = s + s * t * (1 / 3 + t * (1 / 5 + t * (1 / 7 + t * (1 / 9))))
    return floats(above) * (LN2 / 2**23) + 2 * atanh


@inline
def tail_distance(v: Vec) -> Vec:
    """The d for which a standard normal's mass above v is exp(−d² / 2), however far out v is.

    Our own rational fit, with no `exp` or `log` to pay for. In d² / 2 its error is 1e-6 of that value, or of 1.
    """
    beyond = max(v - 1e4, 0.0)
    v = clip(v, -5.5, 1e4)
    top = 0.0190448431 + v * (0.00209322236 + v * (0.000137086648 + v * (4.30454434e-06 + v * 2.37811419e-08)))
    top = 1.17740999 + v * (1.69080889 + v * (1.11387463 + v * (0.438219481 + v * (0.112145118 + v * top))))
    bottom = 0.0185157185 + v * (0.00207138367 + v * (0.000136911119 + v * (4.30451523e-06 + v * 2.3781146e-08)))
    bottom = 1.0 + v * (0.860489212 + v * (0.386799643 + v * (0.105123768 + v * bottom)))
    return top / bottom + beyond


@inline
def quarter_turn(angle: Vec) -> tuple[Vec, Vec]:
    """The cosine and sine of an angle from −π/4 to π/4."""
    t = angle * angle
    cosine = 1 + t * (-1 / 2 + t * (1 / 24 + t * (-1 / 720 + t * (1 / 40320))))
    sine = angle + angle * t * (-1 / 6 + t * (1 / 120 + t * (-1 / 5040 + t * (1 / 362880))))
    return cosine, sine
