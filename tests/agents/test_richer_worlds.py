"""Policies, views and training in worlds beyond the paper's. The tests share few worlds, since each is compiled."""

from dataclasses import replace
from itertools import product

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import ouagents
import ouenvs
from direct_worlds import link_input
from ouagents.ou.lookahead import Lookahead
from ouagents.policies.scripted import Reader
from rollouts import episode, random_actions

LINKS = {"lags": [1, [2, 3]], "shapes": ["linear", "above:10"], "omega": [0.05, 0.2]}
PAPER = {"lags": [1], "shapes": ["linear"], "omega": 0.1}


def means(env_id, policies, episodes, measure="return", **arguments):
    return {row["policy"]: row[measure] for row in ouagents.compare(env_id, policies, episodes, **arguments).summary()}


def actions_of(name, env, steps):
    policy, state, taken = ouagents.load_policy(name, env), None, []
    obs, _ = env.reset(seed=0)
    for _ in range(steps):
        action, state = policy.predict(obs, state)
        assert action in env.action_space
        obs = env.step(action)[0]
        taken.append(action)
    return np.array(taken)


def test_expected_gain_against_a_direct_enumeration():
    env = gym.make("OUIntervene-v0", observer="normative", hand_speed=25, **LINKS)
    _, _, infos = episode(env, 0.4 * random_actions(env, 7))
    values, held = infos["values"].astype(float), infos["held"]
    kinds = list(product([-1, 0, 1], LINKS["lags"], LINKS["shapes"]))  # 0 comes as often as each strength does
    options = list(product(LINKS["omega"], kinds, kinds))

    def steps(series, effect):
        """(options, rows) the mean step after each row."""
        causes = np.delete(series, effect, 1).T
        inputs = [{str(kind): kind[0] * link_input(each, *kind[1:], 100) for kind in kinds} for each in causes]
        return np.array([w * (inputs[0][str(a)] + inputs[1][str(b)] - series[:, effect]) for w, a, b in options])

    misses = [(steps(values, i)[:, :-1] - np.diff(values[:, i]))[:, ~held[1:, i]] for i in range(3)]
    weights = [softmax(-(miss**2).sum(1) / 50) for miss in misses]

    def nats(series, effect):
        return 0.5 * np.log1p(np.cov(steps(series, effect)[:, -1], aweights=weights[effect], ddof=0) / 25)

    drifted = values[-1] + [weights[i] @ steps(values, i)[:, -1] for i in range(3)]

    def gain(j, position):
        moved = np.where(np.arange(3) == j, np.clip(position, values[-1, j] - 25, values[-1, j] + 25), drifted)
        terms = [(1, i) for i in range(3)] + [(3, i) for i in range(3) if i != j]
        after, before = (sum(nats(np.vstack([values, *[row] * k]), i) for k, i in terms) for row in (moved, drifted))
        return after - before - nats(values, j)

    observer = env.unwrapped.observer
    outlook = Lookahead(Reader(env), observer).outlook()
    expected = [max(gain(j, sign * x) for x in range(0, 101, 20)) for j in range(3) for sign in (1, -1)]
    np.testing.assert_allclose(outlook.now[:, 0], [nats(values, i) for i in range(3)], atol=1e-3)
    np.testing.assert_allclose(outlook.scores[:-1, 0] - outlook.scores[-1], expected, atol=1e-3)


@pytest.mark.parametrize(
    "world",
    [LINKS, {"shapes": ["above:-45", "above:15", "near:60"]}, {"sigma": [3, 8], "observer": "local"}],
    ids=["links", "thresholds", "local"],
)
def test_greedy_beats_random(world):
    steps = means("OUDiscover-v0", ["random", "greedy"], 48, "steps", **world)
    assert steps["greedy"] < 0.7 * steps["random"]


@pytest.mark.parametrize("name", ["hold-and-swing", "round-robin", "schedule", "greedy", "planner", "ppo", "ppo-graph"])
def test_only_holdable_variables_are_gripped(name):
    grips = actions_of(name, gym.make("OUDiscover-v0", holdable=[0, 2], stop_at=None), 40)[:, :3]
    assert grips.any(0).tolist() == [True, False, True]
    if name in ("hold-and-swing", "round-robin"):
        assert grips.any(1).all()


def test_with_nothing_to_hold_all_policies_watch():
    assert len(set(means("OUDiscover-v0", None, 4, holdable=[], max_episode_steps=9).values())) == 1


def test_greedy_keeps_the_wrong_observer_that_it_must_convince():
    policy = ouagents.load_policy("greedy", env := gym.make("OUDiscover-v0", assumed=PAPER, stop_at=None, **LINKS))
    obs, state = env.reset(seed=0)[0], None
    for _ in range(10):
        action, state = policy.predict(obs, state)
        np.testing.assert_allclose(state.observer.log_weights, env.unwrapped.observer.log_weights, atol=1e-2)
        obs = env.step(action)[0]


@pytest.mark.parametrize("name", ["round-robin", "greedy"])
def test_answers_are_not_misled_by_the_envs_observer(name):
    world = {"horizon": 120, "observer": "normative", "info_weight": 0, **LINKS}
    right, wrong = (ouagents.evaluate("OUIdentify-v0", name, 16, **world, assumed=each) for each in (None, PAPER))
    pd.testing.assert_series_equal(right["return"], wrong["return"])
    assert right["return"].mean() > 0.9


def test_with_a_hidden_cause_greedy_learns_more_than_random_and_answers_rightly():
    bits = means("OUDiscover-v0", ["random", "greedy"], 48, "bits", n=2, hidden=1)
    assert bits["greedy"] > bits["random"]
    assert means("OUIdentify-v0", None, 16, n=2, hidden=1, horizon=40)["greedy"] > 0.9


@pytest.mark.parametrize(
    ("env_id", "name", "world"),
    [
        ("OUDiscover-v0", "planner", LINKS),
        ("OUDiscover-v0", "planner", {"assumed": {"sigma": 8}}),
        ("OUDiscover-v0", "planner", {"hidden": 1, "n": 2, "omega": 0.3, "sigma": 10, "strengths": [-2, 0, 2]}),
        ("OUControl-v0", "planner", LINKS | {"horizon": 60}),
        ("OUControl-v0", "oracle", LINKS | {"horizon": 60, "switch_prob": 0.01}),
    ],
)
def test_planners_beat_random_in_richer_worlds(env_id, name, world):
    returns = means(env_id, ["random", name], 16, **world)
    assert returns[name] > returns["random"] + (8 if "Control" in env_id else 1)


@pytest.mark.parametrize(
    ("env_id", "name"), [("OUDiscover-v0", "ppo"), ("OUIdentify-v0", "greedy"), ("OUIdentify-v0", "schedule")]
)
def test_holds_at_the_bounds_are_the_same_as_discrete_actions(env_id, name):
    arguments = {} if "Discover" in env_id else {"horizon": 30}
    pd.testing.assert_frame_equal(
        *(ouagents.evaluate(env_id, name, 4, actions=kind, **arguments) for kind in ("continuous", "discrete"))
    )


@pytest.mark.parametrize(("env_id", "count"), [("OUIntervene-v0", 16), ("OUIdentify-v0", 16), ("OUControl-v0", 6)])
def test_random_draws_every_discrete_hold(env_id, count):
    taken = actions_of("random", gym.make(env_id, actions="discrete"), 190)
    assert set(taken.reshape(190, -1)[:, 0]) == set(range(count))


@pytest.mark.parametrize("env_id", ["OUDiscover-v0", "OUIdentify-v0", "OUControl-v0"])
def test_training_and_saved_models_with_discrete_actions(env_id, tmp_path):
    sb3 = pytest.importorskip("stable_baselines3")
    world = LINKS | {"actions": "discrete", "max_episode_steps" if "Discover" in env_id else "horizon": 6}
    curve = ouagents.train(env_id, tmp_path / "run", steps=32, n_envs=8, n_steps=4, batch_size=32, **world)
    assert curve["trained"].iloc[-1] == 32
    actions_of(tmp_path / "run", env := gym.make(env_id, **world), 5)
    model = sb3.PPO("MlpPolicy", ouagents.make_sb3_env(env_id, 4, 0, **world), n_steps=16, seed=0).learn(64)
    model.save(tmp_path / "model")
    env.observation_space.seed(0)
    obs = np.stack([env.observation_space.sample() for _ in range(30)])
    ours = ouagents.load_policy(tmp_path / "model.zip", env)
    np.testing.assert_array_equal(*(each.predict(obs, deterministic=True)[0] for each in (ours, model)))
    with pytest.raises(ValueError, match=r"sac needs continuous actions.*use ppo"):
        ouagents.train(env_id, tmp_path / "sac", "sac", **world)


def test_a_recorded_trial_is_scored_in_its_own_world_and_runs_no_code(tmp_path):
    env, race = ouenvs.RecordEpisodes(gym.make("OUIntervene-v0", **LINKS), None), gym.make("OUDiscover-v0", **LINKS)
    episode(env, actions := random_actions(env, 450), 3)
    (row,) = ouagents.evaluate_recordings([ouenvs.Recording("p", tuple(env.episodes))]).to_dict("records")
    rewards = episode(race, actions, 3)[1]
    assert (row["steps"], row["return"]) == pytest.approx((len(rewards), rewards.sum()))

    (tmp_path / "own.py").write_text("raise SystemExit")
    named = replace(env.episodes[0], arguments=env.episodes[0].arguments | {"shapes": [f"{tmp_path}/own.py:shape"]})
    with pytest.raises(ValueError, match="import its file first"):
        ouagents.evaluate_recordings([ouenvs.Recording("p", (named,))])


@pytest.mark.parametrize("world", [{"hidden": 1, "n": 2}, {"switch_prob": 0.2}, LINKS])
def test_a_recorded_trial_is_judged_as_the_race_is(world):
    env = ouenvs.RecordEpisodes(gym.make("OUIntervene-v0", max_episode_steps=12, **world), None)
    race, expected = gym.make("OUDiscover-v0", max_episode_steps=12, **world), []
    for seed in range(8):
        episode(env, actions := random_actions(env, 12), seed)
        episode(race, actions, seed)
        expected.append(race.unwrapped.task.correct(race.get_wrapper_attr("observer"), np.array([0])).mean())
    scored = ouagents.evaluate_recordings([ouenvs.Recording("p", tuple(env.episodes))])
    assert len(set(expected)) > 1
    assert list(scored["link_accuracy"]) == pytest.approx(expected)
