"""Numeric arguments that differ by env, and change between episodes."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

import ouenvs
from rollouts import episode, play, play_vector, random_actions, same

SLIDERS = {
    "omega": [0.1, 0.3, 0.05],
    "sigma": [5.0, 1.0, 9.0],
    "bound": [100.0, 30.0, 70.0],
    "link_prob": [None, 0.2, 0.9],
    "step_cost": [0.0, 0.5, 0.1],
    "hold_cost": [0.0, 0.1, 0.7],
    "info_weight": [1.0, 0.0, 0.3],
    "stop_at": [None, 0.6, 0.9],
}
HANDS = {"hands": [1, 2, 0], "hand_speed": [None, 7.0, 30.0]}
STREAMS = {"hidden_rate": [0.5, 0.9, 0.2], "switch_prob": [0.0, 0.3, 0.05], "stop_at": [None, 0.7, None]}
CASES = [
    ("OUDiscover-v0", {"max_episode_steps": 12}, SLIDERS | HANDS),
    ("OUDiscoverLocal-v0", {"max_episode_steps": 12, "parameters": "uncertain"}, SLIDERS),
    ("OUIdentify-v0", {"observer": "normative", "gain": "truth", "n": 4}, SLIDERS | HANDS | {"horizon": [9, 4, 13]}),
    ("OUControlBelief-v0", {}, SLIDERS | {"hand_speed": [10.0, 3.0, 25.0], "horizon": [9, 4, 13]}),
    ("BuckleJudge-v0", {"observer": "normative", "trials": 9}, STREAMS),
    ("BuckleExperiment-v0", {"trials": 9}, STREAMS | {"peek_cost": [0.05, 0.0, 0.4]}),
    ("BuckleStream-v0", {}, {"trials": [9, 4, 70]}),
]


@pytest.mark.parametrize("lanes", [3, 21])
@pytest.mark.parametrize(("env_id", "fixed", "varied"), CASES)
def test_each_lane_equals_an_env_that_was_made_with_its_values(env_id, fixed, varied, lanes):
    mode = {"autoreset_mode": AutoresetMode.SAME_STEP}
    made = [gym.make(env_id, **fixed, **{k: v[lane % 3] for k, v in varied.items()}) for lane in range(lanes)]
    sync = gym.vector.SyncVectorEnv([lambda env=env: env for env in made], **mode)
    native = gym.make_vec(env_id, lanes, **mode, **fixed)
    for name, values in varied.items():
        native.set_attr(name, values * (lanes // 3))
    actions = random_actions(native, 40)
    same(play_vector(native, actions, 3), play_vector(sync, actions, 3))
    if native.observer is not None:  # it is all still compiled
        assert native.observer.runner is native.observer.program
        assert native.task.numpy_rules is None
    for name in varied:
        assert native.get_attr(name) == sync.get_attr(name) == tuple(varied[name] * (lanes // 3))


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_a_change_waits_for_each_envs_next_episode(mode):
    made = {"max_episode_steps": 12, "sigma": 1.0, "stop_at": 0.6}
    native = gym.make_vec("OUDiscover-v0", 18, autoreset_mode=mode, **made)
    sync = gym.make_vec("OUDiscover-v0", 18, "sync", {"autoreset_mode": mode}, **made)
    actions, results = random_actions(native, 40), []
    for env in (native, sync):
        play_vector(env, actions[:2], 0)
        env.set_attr("step_cost", list(range(18)))
        env.set_attr("sigma", 3)
        assert set(env.get_attr("sigma")) <= {1, 3} and 1 in env.get_attr("sigma")
        results.append(play_vector(env, actions[2:], reset=False))
        assert env.get_attr("sigma") == (3,) * 18
    same(*results)
    twin = copy.deepcopy(native)
    same(play_vector(twin, actions, 1), play_vector(native, actions, 1))
    assert (native.arguments["sigma"], native.arguments["step_cost"]) == (3, list(range(18)))


def test_reset_options_hold_until_they_are_changed_and_reach_every_observer():
    env, made = (ouenvs.BayesianObserver(gym.make("OUIntervene-v0", 9, **given)) for given in ({}, {"sigma": 2}))
    fed, actions = env.unwrapped.new_observer(), random_actions(env, 30)
    same(episode(env, actions, options={"sigma": 2}), episode(made, actions))
    same(results := play(env, actions, 1), play(made, actions, 1))
    for step, (*_, info) in enumerate(results[:10]):
        assert fed.update(info, began=step == 0).entropy == info["entropy"]

    batch = gym.make_vec("OUDiscover-v0", 3)
    batch.reset(seed=0)
    batch.reset(options={"omega": 0.5, "reset_mask": np.array([False, True, False])})
    assert batch.get_attr("omega") == (0.1, 0.5, 0.1)
    with pytest.raises(ValueError, match="needs all 3 lanes"):
        batch.new_observer(2)


@pytest.mark.parametrize(
    ("env_id", "options", "cause"),
    [
        ("OUDiscover-v0", {"sigma": [1, -1, 3]}, "sigma must be greater than 0"),
        ("OUDiscover-v0", {"sigma": [1, 2]}, "one for each of 3 envs"),
        ("OUDiscover-v0", {"sigma": [1, None, 3]}, "finite number"),
        ("OUDiscover-v0", {"sigma": np.nan}, "finite number"),
        ("OUDiscover-v0", {"sigma": [1, np.inf, 3]}, "finite number"),
        ("OUDiscover-v0", {"sigma": "5"}, "must be a number"),
        ("OUDiscover-v0", {"omega": 0.2, "sigma": [1, 1e-9, 3]}, "lost in the rounding"),
        ("OUDiscover-v0", {"sigma": 2, "stop_at": [0.5, 7, None]}, "stop_at must be from 0 to 1"),
        ("OUDiscover-v0", {"sigma": 2, "network": np.eye(3)}, "diagonal"),
        ("OUDiscover-v0", {"hands": 1.5}, "whole number"),
        ("OUDiscover-v0", {"n": 4}, "n is fixed"),
        ("OUDiscover-v0", {"sigam": 4}, "did you mean 'sigma'"),
        ("OUControlBelief-v0", {"link_prob": [0.5, 0, None]}, "holds possible"),
        ("BuckleExperiment-v0", {"trials": 41}, "made for 40 trials"),
    ],
)
def test_a_refused_change_changes_nothing(env_id, options, cause):
    env, twin = (gym.make_vec(env_id, 3) for _ in range(2))
    with pytest.raises(ValueError, match=cause):
        env.reset(seed=0, options=options)
    actions = random_actions(env, 5)
    same(play_vector(env, actions, 0), play_vector(twin, actions, 0))
