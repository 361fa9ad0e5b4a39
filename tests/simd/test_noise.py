import numpy as np
from scipy import stats

import ouenvs
from ouenvs._simd.noise import philox
from ouenvs._simd.program import Program, at
from ouenvs._simd.state import Lanes

# Counter, key and answer, from the known-answer tests that Philox's authors publish with Random123.
KNOWN = [
    [0, 0, 0, 0, 0, 0, 0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8],
    [*[0xFFFFFFFF] * 6, 0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD],
    [
        0x243F6A88,
        0x85A308D3,
        0x13198A2E,
        0x03707344,
        0xA4093822,
        0x299F31D0,
        0xD16CFE09,
        0x94FDCCEB,
        0x5001E420,
        0x24126EA1,
    ],
]


def run_philox(header):
    w = at(header, 0).words
    w[0], w[1], w[2], w[3] = philox((w[0], w[1], w[2], w[3]), w[4], w[5])


def test_known_answers():
    words, known = Lanes(3, 6, np.uint32), np.array(KNOWN)
    words.write(known[:, :6])
    Program(run_philox, (), 3, [{"words": words}], 1).run()
    np.testing.assert_array_equal(words.read()[:, :4], known[:, 6:])


def test_noise_is_standard_normal_and_independent():
    # With ω = 1 and no links, each value is that step's noise.
    noise = ouenvs.simulate(np.zeros((5, 5)), 2000, omega=1, sigma=1, bound=None, runs=400, seed=0).values[:, 1:]
    assert stats.kstest(noise.ravel(), "norm").pvalue > 0.01
    for edge in (3, 4):
        assert stats.binomtest(int((abs(noise) > edge).sum()), noise.size, 2 * stats.norm.sf(edge)).pvalue > 0.01
    neighbours = [
        noise[1:, 1:, :],
        noise[:-1, 1:, :1],
        noise[1:, :-1, :1],
    ]  # other variables, the next seed, the last step
    columns = np.concatenate(neighbours, -1).reshape(-1, 7)
    for power in (1, 2):
        assert abs(np.corrcoef(columns.T**power) - np.eye(7)).max() < 4 / np.sqrt(len(columns))
