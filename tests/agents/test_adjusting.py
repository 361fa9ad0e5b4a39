"""Arguments that differ by lane, or change between episodes."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import vector

import ouagents
from rollouts import same

SLIDERS = {"omega": 0.3, "sigma": 9.0, "bound": 60.0, "hand_speed": 25.0}
TRIALS = {"hidden_rate": 0.2, "trials": 9}
CASES = [
    *[("OUDiscover-v0", name, SLIDERS | {"link_prob": 0.3}) for name in ("greedy", "ppo")],
    *[("OUControlBelief-v0", name, SLIDERS | {"link_prob": 0.3, "horizon": 30}) for name in ("pid", "ppo")],
    *[("BuckleJudge-v0", name, TRIALS | {"switch_prob": 0.2}) for name in ("counts", "bayes")],
    ("BuckleExperiment-v0", "greedy", {"hidden_rate": 0.2, "peek_cost": 0.001, "info_weight": 3.0}),
    ("BuckleExperiment-v0", "planner", {"hidden_rate": 0.2, "peek_cost": 0.001}),
    ("BuckleExperiment-v0", "ppo", {"hidden_rate": 0.2}),
]


def actions(env, policy, options=None):
    obs, state, taken = env.reset(seed=[3, 4, 5, 6], options=options)[0], None, []
    for _ in range(8):
        action, state = policy.predict(obs, state, None, True)
        obs = env.step(action)[0]
        taken.append(action)
    return np.array(taken)


@pytest.mark.parametrize(("env_id", "name", "changes"), CASES)
def test_a_policy_acts_in_each_lane_as_in_an_env_made_so(env_id, name, changes):
    envs = [gym.make_vec(env_id, 4, **given) for given in ({}, changes)]
    policies = [ouagents.load_policy(name, env) for env in envs]
    usual, changed = map(actions, envs, policies, strict=True)
    assert not np.allclose(usual, changed, atol=0.01)
    mixed = {key: [envs[0].arguments[key], value] * 2 for key, value in changes.items()}
    expected = np.where(np.arange(4)[:, None] % 2, changed, usual)
    np.testing.assert_allclose(actions(envs[0], policies[0], mixed), expected, atol=0.01)
    np.testing.assert_allclose(actions(envs[0], ouagents.load_policy(name, envs[0])), expected, atol=0.01)
    np.testing.assert_allclose(actions(envs[0], policies[0], changes), changed, atol=0.01)


@pytest.mark.parametrize(("env_id", "name"), [("OUControl-v0", "oracle"), ("OUDiscoverGentle-v0", "planner")])
def test_a_planner_forecasts_each_lane_with_its_own_arguments(env_id, name):
    envs = [gym.make_vec(env_id, 4, **given) for given in ({}, SLIDERS)]
    usual, changed = (actions(env, ouagents.load_policy(name, env)) for env in envs)
    assert not np.allclose(usual, changed, atol=0.01)
    mixed = {key: [envs[0].arguments[key], value] * 2 for key, value in SLIDERS.items()}
    expected = np.where(np.arange(4)[:, None] % 2, changed, usual)
    np.testing.assert_allclose(actions(envs[0], ouagents.load_policy(name, envs[0]), mixed), expected, atol=0.01)


def test_rollouts_imagine_the_arguments_in_force():
    env = gym.make_vec("OUDiscover-v0", 4)
    policy = ouagents.load_policy("planner", env)
    seen, advance = set(), policy.imagined.advance

    def note(moves):
        seen.update(zip(*map(policy.imagined.get_attr, ("omega", "hand_speed")), strict=True))
        return advance(moves)

    policy.imagined.advance = note
    policy.predict(env.reset(seed=0, options={"omega": [0.2, 0.3, 0.2, 0.3], "hand_speed": 50})[0])
    assert seen == {(0.2, 50), (0.3, 50)}


@pytest.mark.parametrize("wrappers", [[], [vector.RecordEpisodeStatistics]])
def test_the_adapter_sets_arguments_lane_by_lane(wrappers):
    pytest.importorskip("stable_baselines3")
    env = ouagents.make_sb3_env("OUDiscover-v0", 3, 0, wrappers, max_episode_steps=2)
    env.set_options([{"sigma": 2}, {}, {"stop_at": 0.9}])
    env.reset()
    assert (env.get_attr("sigma"), env.get_attr("stop_at")) == ([2, 5, 5], [0.99, 0.99, 0.9])
    env.set_attr("sigma", 7, indices=1)
    env.env_method("set_wrapper_attr", "sigma", 9, indices=[2])
    env.step(np.zeros((3, 6)))
    assert env.get_attr("sigma") == [2, 5, 5]
    env.step(np.zeros((3, 6)))
    assert env.get_attr("sigma", [2, 1]) == [9, 7]
    single = gym.make("OUDiscover-v0", sigma=9)
    single.reset(seed=2)
    single.reset()
    np.testing.assert_allclose(env.step(np.zeros((3, 6)))[0][2], single.step(np.zeros(6))[0], atol=1e-6)
    for name, value, cause in (("n", 4, "fixed once"), ("sigma", -1, "greater than 0")):
        with pytest.raises(ValueError, match=cause):
            env.set_attr(name, value, indices=0)


@pytest.mark.parametrize("env_id", ["OUDiscover-v0", "BuckleExperiment-v0", "CartPole-v1", "FrozenLake-v1"])
def test_the_adapter_under_a_wrapper_equals_dummy_vec_env(env_id):
    util, given = pytest.importorskip("stable_baselines3.common.env_util"), {"max_episode_steps": 13}
    envs = (
        ouagents.make_sb3_env(env_id, 3, 1, [gym.vector.VectorWrapper], **given),
        util.make_vec_env(env_id, 3, 1, env_kwargs=given),
    )
    same(*(env.reset() for env in envs))
    envs[0].action_space.seed(0)
    for _ in range(40):
        action = np.array([envs[0].action_space.sample() for _ in range(3)])
        ours, theirs = (env.step(action) for env in envs)
        for mine, other in zip(ours[3], theirs[3], strict=True):
            assert mine.pop("episode", {}) | {"t": 0} == pytest.approx(other.pop("episode", {}) | {"t": 0}, abs=1e-5)
        same(ours, theirs)


def test_the_adapter_reaches_each_env_from_elsewhere():
    pytest.importorskip("stable_baselines3")
    env = ouagents.make_sb3_env("CartPole-v1", 2, 0)
    env.set_attr("gravity", 1.0, indices=1)
    assert env.get_attr("gravity") == [9.8, 1.0]
    env.set_options([{"low": 0.1, "high": 0.1}, {}])
    assert (env.reset() > 0.09).all(1).tolist() == [True, False]
