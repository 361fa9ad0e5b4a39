"""What every id must do, written once over the registry."""

import copy
import pickle
import subprocess
import sys
import warnings
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

import ouenvs
from ouenvs._simd import threads
from rollouts import episode, play, play_vector, random_actions, same, short

pytestmark = pytest.mark.parametrize("env_id", ouenvs.IDS)
each_mode = pytest.mark.parametrize("mode", list(AutoresetMode))


def test_gymnasiums_checker(env_id):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(f"ouenvs:{env_id}").unwrapped)


def test_interleaved_envs_with_one_seed_match(env_id):
    first, second = (gym.make(env_id, **short(env_id)) for _ in range(2))
    same(first.reset(seed=2**64 - 1), second.reset(seed=2**64 - 1))
    for i, action in enumerate(random_actions(first, 40)):
        np.random.seed(i)
        same(play(first, [action], reset=False), play(second, [action], reset=False))
    actions = random_actions(first, 30)
    for other in (2**64, 2**32 - 1, None):
        with pytest.raises(AssertionError):
            same(play(first, actions, 2**64 - 1), play(second, actions, other))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))], ids=["copy", "pickle"])
def test_a_copy_made_after_rendering_has_the_same_future_and_its_own(env_id, clone):
    env = gym.make(env_id, render_mode="rgb_array", **short(env_id))
    actions = random_actions(env, 30)
    play(env, actions[:4], seed=0)
    frame, twin = env.render(), clone(env)
    np.testing.assert_array_equal(twin.render(), frame)
    future = play(env, actions[4:], reset=False)
    del env
    same(play(twin, actions[4:], reset=False), future)

    batch = gym.make_vec(env_id, 20, **short(env_id))
    actions = random_actions(batch, 20)
    play_vector(batch, actions[:4], 0)
    twin = clone(batch)
    same([batch.step(action) for action in actions], [twin.step(action) for action in actions])


def test_kept_results_never_change_and_have_one_schema(env_id):
    env, batch = gym.make(env_id, **short(env_id)), gym.make_vec(env_id, 3, **short(env_id))
    for each, run in ((env, partial(play, reset=False)), (batch, lambda e, actions: [e.step(a) for a in actions])):
        kept = [each.reset(seed=0)]
        copies = copy.deepcopy(kept)
        for action in random_actions(each, 40):
            new = run(each, [action])
            kept, copies = kept + new, copies + copy.deepcopy(new)
        same(kept, copies)
        schemas = {tuple((key, type(v), np.shape(v)) for key, v in result[-1].items()) for result in kept}
        assert len(schemas) == 1
        assert all(result[0] in each.observation_space for result in kept)


@each_mode
@pytest.mark.parametrize(("lanes", "extra"), [(3, {}), (19, {"observer": "normative", "stop_at": 0.55})])
def test_native_equals_sync(env_id, mode, lanes, extra):
    arguments = short(env_id) | extra
    native = gym.make_vec(env_id, lanes, autoreset_mode=mode, **arguments)
    sync = gym.make_vec(env_id, lanes, "sync", {"autoreset_mode": mode}, **arguments)
    assert isinstance(native, ouenvs.TaskVectorEnv)
    assert (native.observation_space, native.action_space) == (sync.observation_space, sync.action_space)
    actions = random_actions(native, 45)
    results = play_vector(native, actions, 11)
    same(results, play_vector(sync, actions, 11))
    assert sum(result[2] | result[3] for result in results if len(result) == 5).min() >= 3
    seeds = [5, None, 2**70, *range(lanes - 3)]
    same(play_vector(native, actions[:12], seeds), play_vector(sync, actions[:12], seeds))


@each_mode
def test_the_wrappers_equal_the_arguments(env_id, mode):
    watching = {"observer": "local", "gain": "truth", "info_weight": 0.5, "stop_at": 0.55}
    bare = {key: value for key, value in short(env_id).items() if key != "stop_at"}
    own = gym.make_vec(env_id, 5, autoreset_mode=mode, **bare, **watching)
    inner = gym.make_vec(env_id, 5, autoreset_mode=mode, observer=None, **bare)
    wrapped = ouenvs.VectorBayesianObserver(gym.vector.VectorWrapper(inner), **watching)
    actions = random_actions(own, 40)
    assert wrapped.observation_space == own.observation_space
    single = ouenvs.BayesianObserver(gym.make(env_id, observer=None, **bare), **watching)
    pairs = [
        (play_vector(own, actions, 3), play_vector(wrapped, actions, 3)),
        (play(gym.make(env_id, **bare, **watching), actions[:, 0], 3), play(single, actions[:, 0], 3)),
    ]
    for expected, results in pairs:
        same(results, expected)
    assert wrapped.posterior[4].entropy == own.posterior[4].entropy


def test_threads_change_nothing(env_id, monkeypatch):
    for cost in ("_HANDOVER", "_WAKING", "_PIECE"):
        monkeypatch.setattr(threads, cost, 1)
    results = []
    for count in (1, 3):
        monkeypatch.setenv("OUENVS_THREADS", str(count))
        env = gym.make_vec(env_id, 70, autoreset_mode="SameStep", **short(env_id))
        assert env.task.program.threads == count
        actions = random_actions(env, 25)
        results.append(play_vector(env, actions[:5], 0))
        for lane in (0, 40, 69) if count > 1 else ():  # one NaN keeps every thread from stepping
            with pytest.raises(ValueError, match=rf"NaN at index \[{lane}, "):
                env.step(np.where(np.arange(70)[:, None] == lane, np.nan, actions[5]))
        results[-1] += play_vector(env, actions[5:], reset=False)
    same(*results)


def test_async_runs_across_the_end_of_an_episode(env_id):
    native = gym.make_vec(env_id, 2, **short(env_id))
    actions = random_actions(native, 25)
    expected = play_vector(native, actions, 0)
    workers = gym.make_vec(env_id, 2, "async", **short(env_id))
    same(play_vector(workers, actions, 0), expected)
    workers.close()


@pytest.mark.parametrize("limit", [5, 460])
def test_the_users_time_limit_wins(env_id, limit):
    for make in (gym.make, partial(gym.make_vec, num_envs=2)):
        env = make(env_id, max_episode_steps=limit, stop_at=None)
        horizon = env.unwrapped.task.horizon or np.inf
        env.reset(seed=0)
        flags = [env.step(np.zeros(env.action_space.shape))[2:4] for _ in range(min(limit, horizon))]
        assert not np.any(flags[:-1])
        assert np.all(flags[-1][0] == (horizon <= limit))
        assert np.all(flags[-1][1] == (limit <= horizon))


def test_both_flags_when_the_limit_is_the_horizon(env_id):
    # A mark that the prior already meets ends a task with no horizon at its first step.
    horizon = ouenvs.TaskEnv(env_id).task.horizon
    arguments = {} if horizon else {"observer": "normative", "stop_at": 1e-30}
    env = gym.make_vec(env_id, 2, max_episode_steps=horizon or 1, **arguments)
    assert np.all(play_vector(env, random_actions(env, horizon or 1), 0)[-1][2:4])


def test_a_spec_survives_json(env_id):
    for env in (gym.make(env_id, **short(env_id)), ouenvs.BayesianObserver(gym.make(env_id), "local", stop_at=0.7)):
        actions = random_actions(env, 30)
        same(play(gym.make(EnvSpec.from_json(env.spec.to_json())), actions, 1), play(env, actions, 1))
    assert gym.make(env_id, **env.unwrapped.arguments).unwrapped.arguments == env.unwrapped.arguments


@pytest.mark.parametrize("vector", [False, True])
def test_a_refused_call_changes_nothing(env_id, vector):
    env, twin = (gym.make_vec(env_id, 18) if vector else gym.make(env_id) for _ in range(2))
    actions = random_actions(env, 6)
    with pytest.raises(gym.error.ResetNeeded, match="no episode has begun"):
        env.step(actions[0])
    same(episode(env, actions[:3]), episode(twin, actions[:3]))
    with_nan = actions[0].copy()
    with_nan.flat[-1] = np.nan
    for bad, cause in [
        (with_nan, "NaN"),
        (actions[0][None], "shape"),
        (actions[0][..., 1:], "shape"),
        ("left", "numbers"),
    ]:
        with pytest.raises(ValueError, match=cause):
            env.step(bad)
    for bad, cause in [({"seed": -1}, "seed"), ({"seed": 1, "options": {"netwrok": 1}}, "unknown reset option")]:
        with pytest.raises(ValueError, match=cause):
            env.reset(**bad)
    same([env.step(action) for action in actions[3:]], [twin.step(action) for action in actions[3:]])


def test_no_step_after_the_end(env_id):
    ends = {"observer": "normative", "stop_at": 1e-30}
    for env in (gym.make(env_id, **ends), gym.make_vec(env_id, 2, autoreset_mode="Disabled", **ends)):
        action = random_actions(env, 1)[0]
        options = {"minari_autoseed": False}
        env.reset(seed=0, options=options)
        assert options == {"minari_autoseed": False}
        assert np.all(env.step(action)[2])
        with pytest.raises(gym.error.ResetNeeded, match="episode has ended"):
            env.step(action)


def test_closing_one_env_leaves_another_drawing(env_id):
    first, second = gym.make(env_id, render_mode="human"), gym.make(env_id, render_mode="rgb_array")
    first.reset()
    second.reset()
    first.close()
    first.close()
    assert len(np.unique(second.render())) > 20


def test_extreme_settings_stay_finite_and_inside_the_spaces(env_id):
    if env_id.startswith("OU"):
        shared = {"strengths": [-5, 0, 5], "networks": "uniform", "hidden": 0}  # which refuses such a sigma
        extremes = [
            shared | {"sigma": 1e-3, "omega": 1},
            shared | {"sigma": 1e9, "omega": 1e-6},
            shared | {"omega": 10},
        ]
    else:
        extremes = [{"hidden_rate": 1e-6}, {"hidden_rate": 1, "switch_prob": 1e-9}, {"switch_prob": 1}]
    for arguments, gain in zip(extremes, ("truth", "surprise", "entropy"), strict=True):
        env = gym.make_vec(env_id, 8, observer="normative", gain=gain, stop_at=None, **arguments)
        for obs, reward, *_, info in play_vector(env, 1e30 * random_actions(env, 500), 0)[1:]:
            assert obs in env.observation_space
            assert all(np.isfinite(each).all() for each in (reward, *info.values()))


def test_making_it_loads_nothing_heavy(env_id):
    code = f"import sys, gymnasium as gym; gym.make('ouenvs:{env_id}', render_mode='rgb_array'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "ouenvs" in loaded
    assert not {"pygame", "pandas", "matplotlib", "torch", "ouagents"} & set(loaded)
