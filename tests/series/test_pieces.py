"""What each piece of a series fits for itself, against least squares."""

import numpy as np

from ouenvs.series.pieces import Pieces, find_pieces


def test_pieces_leave_what_least_squares_leaves():
    rng, labels = np.random.default_rng(0), np.repeat([0, 2, 3, 7], [9, 1, 2, 12])
    shapes, columns = rng.normal(size=(2, 2, len(labels)))
    known = np.hstack([(np.vstack([np.ones(len(labels)), shapes]) * (labels == each)).T for each in (0, 2, 3, 7)])
    weights, _, rank, _ = np.linalg.lstsq(known, columns.T)
    pieces, fitted, parts = Pieces(labels, shapes), known @ weights, np.zeros((2, 3, 4))
    np.testing.assert_allclose(pieces.remove(columns), columns - fitted.T, atol=1e-10)
    assert pieces.size == rank
    for part in (slice(0, 5), slice(5, 15), slice(15, 30)):
        pieces.add_weights(parts, columns[:, part], part)
    np.testing.assert_allclose(np.square(parts).sum(axis=(1, 2)), np.square(fitted).sum(axis=0))


def test_shifts_are_found_in_a_long_series():
    clock = np.arange(40_000)
    values = np.random.default_rng(0).normal(size=(3, len(clock))) + 4.0 * (clock >= 30_001) - 3 * (clock >= 35_002)
    labels, shapes = find_pieces(values, np.tile(clock > 0, (3, 1)), clock, np.empty((0, len(clock))))
    assert {30_001, 35_002} <= {*(np.flatnonzero(np.diff(labels)) + 1)}
    assert (labels[-1] < 20, len(shapes)) == (True, 0)
