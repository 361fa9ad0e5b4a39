"""Elementary functions on float32 vectors, since numba has no vector `exp` or `log`.

Each is good to a few units in float32's last place; the tests hold them to SciPy's.
"""

import math

import numpy as np

from ouenvs.kernels.compiler import inline
from ouenvs.kernels.vectors import Vec, bits_of, floats, from_bits, where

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
    power = shifted - _ROUND
    r = kept - power * 0.693359375 - power * (LN2 - 0.693359375)  # ln 2 in two parts: the first is exact
    tail = 0.499999886 + r * (0.166665185 + r * (0.0416695331 + r * (0.00836891634 + r * 0.00137514079)))
    series = 1 + r * (1 + r * tail)  # our least-squares fit of e^r for |r| ≤ ln(2) / 2
    return where(x > -80.0, from_bits(bits_of(series) + (bits_of(shifted) << 23)), 0.0)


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
def log_normal_mass(x: Vec) -> Vec:
    """ln Φ(x), the log of a standard normal's mass below x, however far out x is."""
    # Φ(−|x|) = t · exp(p(t) − x²/2), where p is our Chebyshev fit on 0 < t ≤ 1.
    t = 1 / (1 + 0.3 * abs(x))
    u = 2 * t - 1
    p = 0.00161187966 + u * (0.00443940865 + u * (1.48616119e-05 + u * (-0.000668140396 + u * -2.20449097e-05)))
    p = -1.50520993 + u * (0.741447183 + u * (0.115025508 + u * (-0.0281698107 + u * (-0.0216163753 + u * p))))
    exponent = p - 0.5 * x * x
    below = x < 0
    return log(where(below, t, 1 - t * exp(exponent))) + where(below, exponent, 0.0)


@inline
def quarter_turn(angle: Vec) -> tuple[Vec, Vec]:
    """The cosine and sine of an angle from −π/4 to π/4."""
    t = angle * angle
    cosine = 1 + t * (-1 / 2 + t * (1 / 24 + t * (-1 / 720 + t * (1 / 40320))))
    sine = angle + angle * t * (-1 / 6 + t * (1 / 120 + t * (-1 / 5040 + t * (1 / 362880))))
    return cosine, sine
