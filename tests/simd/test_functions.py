from itertools import product

import numpy as np
from scipy import special

from ouenvs._simd import functions
from ouenvs._simd.layout import has_nan, read_matrix, write_matrix
from ouenvs._simd.program import Program, at
from ouenvs._simd.state import Lanes, Scratch


def apply_all(header):
    for tile in range(at(header, 0).first, at(header, 0).last):
        t = at(header, tile)
        t.out[0], t.out[1], t.out[2] = functions.exp(t.x[0]), functions.log(t.x[0]), functions.tail_distance(t.x[0])
        t.out[3], t.out[4] = functions.quarter_turn(t.x[0])


def computed(x, row):
    x = np.float32(x)
    fields = {"x": Lanes(len(x)), "out": Lanes(len(x), 5)}
    fields["x"].write(x[:, None])
    Program(apply_all, (), len(x), [fields], 1).run()
    return x.astype(float), fields["out"].read()[:, row].astype(float)


def test_exp():
    x, y = computed(np.linspace(-79.9, 88, 200_001), 0)
    assert (abs(y / np.exp(x) - 1) < 2.5e-7 + 2e-8 * abs(x)).all()  # the second term is less than x's own rounding
    assert computed([0, -80.1, -1e38], 0)[1].tolist() == [1, 0, 0]


def test_log():
    x, y = computed(np.concatenate([np.geomspace(1e-37, 1e38, 100_001), np.linspace(0.5, 2, 100_001)]), 1)
    np.testing.assert_allclose(y, np.log(x), rtol=3e-7)


def test_tail_mass_near_and_far():
    x, y = computed(np.concatenate([np.linspace(-12, 40, 200_001), np.geomspace(40, 1e18, 50_001), [-1e18]]), 2)
    np.testing.assert_allclose(-y * y / 2, special.log_ndtr(-x), rtol=1.5e-6, atol=1e-6)


def test_cosine_and_sine():
    angles = np.linspace(-np.pi / 4, np.pi / 4, 10_001)
    for row, function in ((3, np.cos), (4, np.sin)):
        x, y = computed(angles, row)
        np.testing.assert_allclose(y, function(x), atol=1.5e-7)


def through_rows(header, columns, source, target):
    t = at(header, 0)
    read_matrix(source, columns, t.lanes, t.rows)
    write_matrix(t.rows, columns, t.lanes, target, columns + 3)


def test_transposes_touch_nothing_beyond_their_block():
    for lanes in (1, 2, 4, 7, 15, 16):
        for columns in (1, 3, 4, 6, 16, 17, 40):
            source = np.random.default_rng(0).random((lanes, columns), np.float32)
            target = np.full((lanes + 1, columns + 3), -1, np.float32)
            Program(through_rows, (int, "f4", "f4"), lanes, [{"rows": Scratch(48)}], 1).run(columns, source, target)
            np.testing.assert_array_equal(target, np.pad(source, ((0, 1), (0, 3)), constant_values=-1))


def finds_nan(header, size, numbers):
    return has_nan(numbers, size)


def test_a_nan_is_found_anywhere_and_nothing_else_is():
    run, extremes = Program(finds_nan, (int, "f4"), 1, [], 1).run, [np.inf, -np.inf, -3e38, -0.0]
    for size in (1, 16, 37):
        for place, nan in product(range(size + 1), (np.nan, -np.nan)):
            numbers = np.resize(np.float32(extremes), size + 1)
            numbers[place] = nan
            assert run(size, numbers) == (place < size)
