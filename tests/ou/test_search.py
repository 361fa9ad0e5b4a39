"""The search for plans, against forecasts of what it returns."""

import gymnasium as gym
import numpy as np
import pytest

import ouenvs

STEPS, CHECKPOINTS = 8, [3, 8]
PRICES = ouenvs.Forecast(doubt=[0.5, 1], fine_doubt=0, cost=[0, 1], hits=0, miss=0)


def started(lanes=5, hands=2, **search):
    env = gym.make_vec("OUDiscover-v0", lanes, n=4, hold_cost=0.05, hands=2).unwrapped
    env.reset(seed=0, options={"hands": np.resize([1, 2], lanes)})
    for _ in range(3):
        obs = env.step(np.zeros((lanes, 8)))[0]
    searcher = ouenvs.PlanSearch(env.observer, STEPS, **{"variables": [0, 2], "hands": hands} | search)
    searcher.start(slice(None), obs[:, :4])
    return searcher, env.observer.log_weights.argmax(-1)[:, None], np.full((lanes, STEPS, hands, 3), -1)


def losses(searcher, worlds, plans):
    forecast = searcher.run(worlds, np.moveaxis(plans, -1, 0)[..., None], CHECKPOINTS)
    return forecast.doubt[..., 0] @ PRICES.doubt + forecast.cost[:, 1, 0]


def test_no_round_makes_a_plan_worse_and_many_make_it_better():
    (searcher, worlds, plans), rng = started(), np.random.default_rng(0)
    found = [losses(searcher, worlds, plans)]
    for _ in range(12):
        plans = searcher.improve(worlds, plans, CHECKPOINTS, PRICES, 1, rng)
        found.append(losses(searcher, worlds, plans))
    assert np.diff(found, axis=0).max() < 1e-4
    assert (found[-1] < 0.8 * found[0]).all()
    assert set(plans[..., 0].ravel()) == {-1, 0, 2}
    assert (plans[::2, :, 1, 0] == -1).all()  # these lanes have one hand


def test_threads_change_no_plan(monkeypatch):
    found = []
    for threads in "1", "3":
        monkeypatch.setenv("OUENVS_THREADS", threads)
        searcher, worlds, plans = started(lanes=200)
        found.append(searcher.improve(worlds, plans, CHECKPOINTS, PRICES, 3, np.random.default_rng(0)))
    np.testing.assert_array_equal(*found)
    assert (found[0][..., 0] >= 0).any((1, 2)).all()


@pytest.mark.parametrize(
    ("search", "cause"),
    [({"variables": [4]}, "a variable"), ({"strides": []}, "strides"), ({"at_bounds": 2}, "at_bounds")],
)
def test_bad_settings_are_refused(search, cause):
    with pytest.raises(ValueError, match=cause):
        started(**search)


def test_plans_of_another_shape_are_refused():
    searcher, worlds, plans = started()
    with pytest.raises(ValueError, match=r"plans must have shape \(5, 8, 2, 3\)"):
        searcher.improve(worlds, plans[:, 1:], CHECKPOINTS, PRICES, 1, np.random.default_rng(0))
