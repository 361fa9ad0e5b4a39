"""BUCKLE's miss on preventive tables, as docs/replication.md states it."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ouenvs import Buckle

ROOT = Path(__file__).parents[2]
TABLES = ROOT.parent / "shared" / "data" / "contingency_ratings.csv"
READINGS = runpy.run_path(str(ROOT / "docs" / "buckle_readings.py"))


def test_the_first_reading_is_ours():
    stream = READINGS["shuffled"]([3, 27, 10, 20], 50)
    np.testing.assert_allclose(READINGS["Reading"]().run(*stream), Buckle().run(*stream), atol=1e-12)


@pytest.mark.skipif(not TABLES.exists(), reason="the published tables are not here")
def test_the_signs_on_published_tables():
    tables = pd.read_csv(TABLES)
    signs = np.sign(tables.a * tables.d - tables.b * tables.c).to_numpy()
    strengths, never_negative = np.empty((2, len(tables)))
    for index, counts in enumerate(tables[list("abcd")].to_numpy()):
        trace = Buckle().run(*READINGS["shuffled"](counts))
        strengths[index] = trace.q_observed[:, -1].mean()
        never_negative[index] = (np.minimum(trace.q_observed, trace.q_hidden).min(1) >= 0).mean()
    assert [len(tables), (signs > 0).sum(), (signs < 0).sum()] == [72, 35, 15]
    assert [(strengths[signs > 0] < 0).sum(), (strengths[signs < 0] > 0).sum()] == [0, 7]
    assert (tables.rating[signs < 0] > 0).sum() == 1
    assert (never_negative[signs < 0] > 0.6).sum() == 4
    assert np.corrcoef(strengths, tables.rating)[0, 1] == pytest.approx(0.935, abs=0.002)
