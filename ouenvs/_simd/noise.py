"""Random numbers that depend on a lane's seed, episode and step, and on nothing else.

The generator is Philox4x32-10 (Salmon, Moraes, Dror & Shaw 2011), which turns a key and a counter into four
32-bit words. The key is the seed. The counter is (step, episode, block, purpose).
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ouenvs._simd.compiler import inline
from ouenvs._simd.functions import log, quarter_turn
from ouenvs._simd.memory import Rows
from ouenvs._simd.vectors import Vec, floats, ints, long_words, where, words

# Purposes: what is drawn when an episode begins is apart from what is drawn in its steps.
BEGINNING, STEPPING = 0, 1


@inline
def philox(counter: tuple[Vec, Vec, Vec, Vec], key0: Vec, key1: Vec) -> tuple[Vec, Vec, Vec, Vec]:
    """Four random words for each lane."""
    a, b, c, d = counter
    for _ in range(10):
        a, b, c, d = _high(c, 0xCD9E8D57) ^ b ^ key0, c * 0xCD9E8D57, _high(a, 0xD2511F53) ^ d ^ key1, a * 0xD2511F53
        key0, key1 = key0 + 0x9E3779B9, key1 + 0xBB67AE85
    return a, b, c, d


@inline
def _high(word: Vec, factor: int) -> Vec:
    """The upper word of a product."""
    return words((long_words(word) * factor) >> 32)


@inline
def _block(lanes: Any, purpose: int, block: int) -> tuple[Vec, Vec, Vec, Vec]:
    return philox((lanes.step[0], lanes.episode[0], words(block), words(purpose)), lanes.key[0], lanes.key[1])


@inline
def _uniform(word: Vec) -> Vec:
    """Strictly between 0 and 1."""
    return (floats(ints(word >> 9)) + 0.5) * 2.0**-23


@inline
def _normal_pair(first: Vec, second: Vec) -> tuple[Vec, Vec]:
    """Box–Muller. Two low bits choose the quadrant of the angle."""
    radius = np.sqrt(abs(2 * log((floats(first) + 0.5) * 2.0**-32)))
    cosine, sine = quarter_turn((_uniform(second) - 0.5) * (math.pi / 2))
    radius = where((second & 1) == 0, radius, -radius)
    swap = (second & 2) == 0
    return radius * where(swap, sine, cosine), radius * where(swap, cosine, sine)


def padded(count: int) -> int:
    """The rows that `count` draws fill: they come in fours."""
    return -(-count // 4) * 4


@inline
def fill_uniform(lanes: Any, purpose: int, first_block: int, out: Rows, count: int) -> None:
    """Uniform draws into `padded(count)` rows. `lanes` has the rows `key`, `episode` and `step`."""
    for block in range((count + 3) >> 2):
        a, b, c, d = _block(lanes, purpose, first_block + block)
        rows = out + 4 * block
        rows[0], rows[1], rows[2], rows[3] = _uniform(a), _uniform(b), _uniform(c), _uniform(d)


@inline
def fill_normal(lanes: Any, purpose: int, first_block: int, out: Rows, count: int) -> None:
    """Standard normal draws into `padded(count)` rows."""
    for block in range((count + 3) >> 2):
        a, b, c, d = _block(lanes, purpose, first_block + block)
        rows = out + 4 * block
        rows[0], rows[1] = _normal_pair(a, b)
        rows[2], rows[3] = _normal_pair(c, d)


def keys(seeds: Sequence[int]) -> np.ndarray:
    """(lanes, 2) words. A seed of more than 64 bits is hashed down to them."""
    short = [s if s < 2**64 else int(np.random.SeedSequence(s).generate_state(1, np.uint64)[0]) for s in seeds]
    return np.array(short, "<u8").view("<u4").reshape(-1, 2)
