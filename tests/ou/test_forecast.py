"""Forecasts against the env itself, and against the real observer over many noisy episodes."""

import gymnasium as gym
import numpy as np
import pytest

import ouenvs

LINKS = {"lags": [1, [2, 3]], "shapes": ["linear", "above:10"], "omega": [0.05, 0.2]}


def actions_for(step, values, n):
    """(lanes, 2n) from one step of a plan: a variable, a position and a stride."""
    variable, position, stride = step
    actions = np.zeros((len(values), 2 * n), np.float32)
    if variable >= 0:
        now = values[:, int(variable)] / 100
        actions[:, int(variable)], actions[:, n + int(variable)] = 1, np.clip(position, now - stride, now + stride)
    return actions


def as_plans(*plans):
    return np.array(plans, np.float32).transpose(2, 1, 0)[:, None, :, None]


@pytest.mark.parametrize("shapes", [["linear"], ["abs", lambda x: x**3 / 1e4]], ids=["plain", "own"])
def test_costs_and_the_band_are_those_of_a_quiet_env(shapes):
    world = {"n": 3, "hand_speed": 30, "hold_cost": 0.2, "move_cost": 1.5, "hold_budget": 9, "shapes": shapes}
    env = gym.make_vec("OUControlWide-v0", 1, sigma=0.01, lags=[2], gain="truth", **world).unwrapped
    rng = np.random.default_rng(0)
    for seed in range(10):
        plan = np.column_stack([rng.choice([-1, 0, 0, 2], 14), rng.uniform(-1, 1, 14), rng.choice([0.1, 2], 14)])
        obs, info = env.reset(seed=seed, options={"values": (start := rng.uniform(-90, 90, 3))})
        band, cost, miss = obs[0, env.observation_parts["band"].start], 0, 0
        for step in plan:
            _, reward, *_, info = env.step(actions_for(step, info["values"], 3))
            cost += (abs(info["values"][0, 1] - 100 * band) <= 20) - reward[0]
            miss += abs(info["values"][0, 1] / 100 - band)
        forecaster = ouenvs.Forecaster(env.observer, 14)
        forecaster.start(slice(None), np.tile(start, (1, 2)) / 100, holds_left=9, band=band)
        # With so little noise the observer has found all that bears on these steps.
        forecast = forecaster.run(env.observer.log_weights.argmax(-1)[:, None], as_plans(plan), [14])
        assert (forecast.cost.item(), forecast.miss.item()) == pytest.approx((cost, miss), abs=0.02)


@pytest.mark.parametrize("world", [{}, {"observer": "local"}, {"sigma": [3, 8]}, LINKS], ids=str)
def test_doubt_is_the_mean_root_of_the_real_odds(world):
    lanes, start, plan = 4000, np.array([30.0, -25, 0]), [(0, 0.5, 2), (1, -0.6, 2), (-1, 0, 0)]
    env = gym.make_vec("OUIntervene-v0", lanes, **{"observer": "normative"} | world).unwrapped
    env.reset(seed=0)
    truth = {name: part[0] for name, part in env.truth_parts.items()}
    truth |= {"network": ouenvs.from_links([1, -1, 0, 1, 0, 1])}
    truth |= dict.fromkeys(truth.keys() & {"lag_index", "shape_index"}, (truth["network"] != 0) - 1)
    _, info = env.reset(seed=1, options=truth | {"values": start})
    forecaster = ouenvs.Forecaster(env.observer, 3, rivals=400)
    forecaster.start(np.array([0]), np.tile(start, (1, env.settings.forms.longest_lag)) / 100)
    for step in plan:
        info = env.step(actions_for(step, info["values"], 3))[-1]
    space, logs = env.observer.hypotheses, env.observer.log_weights.astype(float)
    # The first option with these strengths has the first lag and shape.
    matches = space.strengths(np.arange(space.size)) == truth["network"][
        space.causes, space.effects[:, None], None
    ].swapaxes(1, 2)
    pairs = sum(truth[name] for name in truth.keys() & {"omega_index", "sigma_index"})
    true = matches.all(-1).argmax(1) + pairs * (space.size // space.pairs)
    roots = np.exp((logs - logs[:, np.arange(len(true)), true, None]) / 2).sum(-1).mean(0)
    forecast = forecaster.run(true[None, None], as_plans(plan), [0, 3])
    before, after = forecast.doubt.ravel()
    assert before == pytest.approx(len(true) * np.log(space.size), rel=0.2)
    assert before - after == pytest.approx(before - np.log(roots).sum(), rel=0.12)


def test_a_sample_of_rivals_stands_for_all():
    env = gym.make_vec("OUDiscover-v0", 40, n=5).unwrapped
    env.reset(seed=0)
    for actions in np.random.default_rng(0).uniform(-1, 1, (6, 40, 10)):
        obs = env.step(actions)[0]
    doubts, plans = [], as_plans(*([(i, side, 2)] for i in range(5) for side in (-1, 1)))
    for rivals in (16, 81):
        forecaster = ouenvs.Forecaster(env.observer, 3, rivals=rivals)
        forecaster.start(slice(None), obs[:, :5])
        doubts.append(forecaster.run(env.observer.log_weights.argmax(-1)[:, None], plans, [3]).doubt)
    assert np.abs(doubts[0] / doubts[1] - 1).mean() < 0.04


@pytest.mark.parametrize(
    ("worlds", "plans", "checkpoints", "cause"),
    [
        (np.full((1, 1, 3), 9), np.zeros((3, 1, 1, 1, 2)), [2], "from 0 to 8"),
        (np.zeros((2, 1, 3)), np.zeros((3, 1, 1, 1, 2)), [2], "worlds must have shape"),
        (np.zeros((1, 1, 3)), np.zeros((3, 1, 1, 2, 2)), [2], "plans must have shape"),
        (np.zeros((1, 1, 3)), np.zeros((3, 1, 1, 1, 2)), [5], "at most 4"),
        (np.zeros((1, 1, 3)), np.zeros((3, 1, 1, 1, 2)), [3, 2], "must rise"),
    ],
)
def test_what_would_read_out_of_bounds_is_refused(worlds, plans, checkpoints, cause):
    env = gym.make("OUDiscover-v0").unwrapped
    env.reset(seed=0)
    forecaster = ouenvs.Forecaster(env.observer, 4)
    forecaster.start(slice(None), np.zeros((1, 3)))
    with pytest.raises(ValueError, match=cause):
        forecaster.run(worlds, plans, checkpoints)
