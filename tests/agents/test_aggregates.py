import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import stats

from ouagents.benchmarking import aggregates
from ouagents.benchmarking.scores import Benchmark
from ouagents.benchmarking.suite import Entry, Suite


def scored(returns):
    """The summary of (tasks, runs, episodes) returns, on tasks whose score is 1 ÷ (2 − return)."""
    entries = [Entry(id=f"T{i}", capability="any", episodes=2, ceiling=2, reference=1) for i in range(len(returns))]
    runs = {
        entry.name: [{"return": run.mean(), "episodes": len(run), "groups": aggregates.grouped(run)} for run in task]
        for entry, task in zip(entries, returns, strict=True)
    }
    return Benchmark(Suite("test", tuple(entries)), 0, {"mine": runs})


@given(st.integers(1, 13), st.integers(1, 6), st.integers(0, 100))
def test_the_interquartile_mean_is_scipys(tasks, runs, seed):
    scores = np.random.default_rng(seed).integers(8, size=(tasks, runs)) / 4  # with ties
    assert aggregates.interquartile_mean(list(scores)) == pytest.approx(stats.trim_mean(scores, 0.25, axis=None))


def test_a_task_with_fewer_runs_weighs_the_same():
    scores = [np.array(runs) for runs in ([0.1, 0.9, 0.5, 0.3], [0.7], [0.2, 1.5], [0.6])]
    repeated = np.concatenate([each.repeat(4 // len(each)) for each in scores])
    assert aggregates.interquartile_mean(scores) == pytest.approx(stats.trim_mean(repeated, 0.25))
    assert aggregates.profile(scores, np.array([0.55])) == pytest.approx((repeated > 0.55).mean())


def scipy_interval(strata, statistic):
    found = stats.bootstrap(strata, statistic, n_resamples=8000, method="percentile", rng=1, vectorized=True)
    return np.array(found.confidence_interval)


def test_the_interval_over_runs_is_scipys_stratified_bootstrap():
    rng = np.random.default_rng(0)
    means = rng.normal(np.linspace(-1, 1, 8)[:, None], 0.3, (8, 5))
    (row,) = scored(means[..., None].repeat(2, -1)).summary()

    def middle(*strata, axis):
        return stats.trim_mean(np.concatenate(strata, axis), 0.25, axis=axis)

    theirs = scipy_interval(tuple(1 / (2 - means)), middle)
    assert row["score_ci"] == pytest.approx(theirs, abs=0.05 * np.ptp(theirs))


def test_the_interval_of_one_run_is_scipys_over_episodes():
    returns = 2 - np.random.default_rng(1).exponential(np.linspace(1, 3, 8)[:, None, None], (8, 1, 400))
    (row,) = scored(returns).summary()

    def middle(*strata, axis):
        return stats.trim_mean([1 / (2 - each.mean(axis)) for each in strata], 0.25, axis=0)

    theirs = scipy_interval(tuple(returns[:, 0]), middle)
    assert row["score_ci"] == pytest.approx(theirs, abs=0.08 * np.ptp(theirs))


def test_runs_that_share_their_episodes_do_not_narrow_the_interval():
    returns = np.random.default_rng(2).normal(0, 2, (4, 1, 100))
    alone, copies = (scored(each).summary()[0]["score_ci"] for each in (returns, returns.repeat(5, 1)))
    assert copies == pytest.approx(alone)


def test_a_profile_counts_runs_above_each_score():
    result = scored(np.array([[[0.0, 0.0]], [[1.0, 1.0]], [[1.5, 1.5]], [[2.5, 2.5]]]))
    assert result.runs["score"].tolist() == [0.5, 1, 2, 100]  # the last has passed the ceiling
    assert result.profile("mine", np.array([0, 0.5, 1.5, 3]))[0].tolist() == [1, 0.75, 0.5, 0.25]
