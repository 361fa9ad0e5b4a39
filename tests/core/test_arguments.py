import sys
from contextlib import suppress
from functools import partial
from itertools import count

import gymnasium as gym
import numpy as np
import pytest

import ouenvs
from rollouts import episode, random_actions, same


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
@pytest.mark.parametrize(
    ("env_id", "arguments", "cause"),
    [
        ("OUDiscover-v0", {"sigam": 1}, "unknown argument 'sigam' .did you mean 'sigma'"),
        ("OUDiscover-v0", {"sigma": 0}, "sigma must be greater than 0"),
        ("OUDiscover-v0", {"sigma": -2}, "sigma must be greater than 0"),
        ("OUDiscover-v0", {"sigma": float("nan")}, "sigma must be a finite number"),
        ("OUDiscover-v0", {"sigma": "5"}, "sigma must be a finite number"),
        ("OUDiscover-v0", {"bound": None}, "bound must be a finite number"),
        ("OUDiscover-v0", {"n": 2.5}, "n must be a whole number"),
        ("OUDiscover-v0", {"n": 1}, "n must be from 2"),
        ("OUDiscover-v0", {"n": 4, "networks": "paper"}, "since n is 4"),
        ("OUDiscover-v0", {"networks": [np.eye(3).tolist()]}, "diagonal"),
        ("OUDiscover-v0", {"networks": []}, "square matrix"),
        ("OUDiscover-v0", {"networks": "paper", "max_parents": 1}, "more causes than max_parents"),
        ("OUDiscover-v0", {"hands": 4}, "hands must be from 0 to 3"),
        ("OUDiscover-v0", {"stop_at": 99}, "stop_at must be from 0 to 1"),
        ("OUDiscover-v0", {"gain": "bits"}, "unknown gain"),
        ("OUDiscover-v0", {"gain": "truth", "networks": [[0, 0.3], [0, 0]]}, "holds possible"),
        ("OUDiscover-v0", {"networks": [[0, 0.3], [0, 0]]}, "holds possible"),
        ("OUDiscover-v0", {"networks": "paper", "link_prob": 0}, "holds possible"),
        ("OUDiscoverLocal-v0", {"networks": "paper", "link_prob": 1}, "holds possible"),
        ("OUDiscover-v0", {"sigma": 1e-9}, "lost in the rounding"),
        ("OUDiscover-v0", {"bound": 1e9}, "lost in the rounding"),
        ("OUDiscover-v0", {"n": 18}, "GB of memory: use max_parents"),
        ("OUIntervene-v0", {"stop_at": 0.9}, "no effect without an observer"),
        ("OUIdentify-v0", {"networks": [[0, 0.3], [0, 0]]}, "cannot be answered"),
        ("OUIdentify-v0", {"dense": "yes"}, "true or false"),
        ("OUControl-v0", {"horizon": 0}, "horizon"),
        ("BuckleStream-v0", {"stream": "prefect"}, "did you mean 'perfect'"),
        ("BuckleStream-v0", {"stream": [1, 0]}, "pairs"),
        ("BuckleStream-v0", {"stream": "zero", "trials": 5}, "has 40 trials"),
        ("BuckleStream-v0", {"stream": "zero", "switch_prob": 0.1}, "cannot switch"),
        ("BuckleStream-v0", {"trials": 10**9}, "trials must be from 1"),
        ("BuckleExperiment-v0", {"stream": "zero"}, "agent chooses"),
        ("BuckleExperiment-v0", {"gain": "truth", "switch_prob": 0.1}, "stays put"),
    ],
)
def test_bad_arguments(make, env_id, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        make(env_id, **arguments)


@pytest.mark.parametrize("arguments", [{"n": 12, "num_envs": 10**6}, {"n": 200, "observer": None, "num_envs": 10**7}])
def test_a_batch_that_cannot_fit_is_refused(arguments):
    with pytest.raises(ValueError, match=r"would need .* GB of memory.*use fewer environments"):
        gym.make_vec("OUDiscover-v0", **arguments)


def test_a_refused_network_changes_nothing():
    env, twin = gym.make("OUDiscover-v0"), gym.make("OUDiscover-v0")
    actions = random_actions(env, 5)
    episode(env, actions), episode(twin, actions)
    for options in (
        {"network": np.eye(3), "values": [1, 2, 3]},
        {"network": np.zeros((3, 3)), "values": [0, 0, 500]},
        {"network": 0.3 * ouenvs.PAPER_NETWORKS[0]},
    ):
        with pytest.raises(ValueError, match=r"diagonal|within|holds possible"):
            env.reset(seed=9, options=options)
    same(env.step(actions[0]), twin.step(actions[0]))
    same(episode(env, actions, None), episode(twin, actions, None))


class Twice(gym.Wrapper):
    def step(self, action):
        self.env.step(action)
        return self.env.step(action)


class Blurred(gym.ObservationWrapper):
    def observation(self, obs):
        obs *= 0.9  # in place, and with no effect on the zeros at a reset
        return obs


def test_a_belief_gives_away_nothing_that_a_wrapper_below_hides():
    single, batch = partial(gym.make, "OUIntervene-v0"), gym.make_vec("OUIntervene-v0", 3)
    for env, cause in [
        (ouenvs.BayesianObserver(Twice(single())), "steps that it does not show"),
        (ouenvs.BayesianObserver(Blurred(single())), "changes the observation"),
        (ouenvs.BayesianObserver(gym.wrappers.DelayObservation(single(), 1)), "changes the observation"),
        (ouenvs.VectorBayesianObserver(gym.wrappers.vector.NormalizeObservation(batch)), "changes the observation"),
    ]:
        with pytest.raises(ValueError, match=cause):
            episode(env, random_actions(env, 1))
    actions = random_actions(single(), 5)
    timed = episode(ouenvs.BayesianObserver(gym.wrappers.TimeAwareObservation(single())), actions)
    same(timed[1], episode(single(observer="normative"), actions)[1])


def test_wrappers_say_what_they_can_wrap():
    for wrap, env, cause in [
        (ouenvs.BayesianObserver, gym.make("CartPole-v1"), "needs an ouenvs environment"),
        (ouenvs.BayesianObserver, gym.make_vec("OUIntervene-v0"), "VectorBayesianObserver"),
        (ouenvs.VectorBayesianObserver, gym.make_vec("OUIntervene-v0", 2, "sync"), "give each env"),
    ]:
        with pytest.raises(ValueError, match=cause):
            wrap(env)
    running = gym.make("OUIntervene-v0")
    running.reset()
    with pytest.raises(gym.error.ResetNeeded, match="since the observer was added"):
        ouenvs.BayesianObserver(running).step(np.zeros(6))


@pytest.mark.parametrize("context", ["fork", "spawn", "forkserver"])
def test_ids_work_in_workers_even_after_threads_have_run(context):
    big = gym.make_vec("OUDiscoverLarge-v0", 1024)
    big.reset(seed=0)
    workers = gym.vector.AsyncVectorEnv([lambda: gym.make("ouenvs:OUDiscoverLarge-v0")], context=context)
    np.testing.assert_array_equal(workers.reset(seed=0)[0][0], big.reset(seed=0)[0][0])
    actions = random_actions(big, 1)[0]
    np.testing.assert_array_equal(workers.step(actions[:1])[0][0], big.step(actions)[0][0])
    workers.close()


@pytest.mark.parametrize(("omega", "strength"), [(0.1, 1), (1, 1), (0.001, 1), (2, 30)])
def test_the_observer_is_right_when_sure_at_the_least_noise_allowed(omega, strength):
    arguments = {"omega": omega, "strengths": [-strength, 0, strength], "sigma": 1.01e-4 * (1 + omega * strength)}
    env = gym.make_vec("OUDiscover-v0", 1000, autoreset_mode="Disabled", stop_at=None, **arguments)
    episode(env, random_actions(env, 12))
    sure = [(p.best == truth).all() for p, truth in zip(env.posterior, env.network, strict=True) if p.entropy < 0.05]
    assert len(sure) > 100
    assert np.mean(sure) > 0.99


each_kind = pytest.mark.parametrize("make", [gym.make, partial(gym.make_vec, num_envs=3)], ids=["single", "vector"])


@each_kind
def test_np_random_works_as_in_cartpole(make):
    for env_id in ("CartPole-v1", "OUDiscover-v0"):
        first, second = make(env_id), make(env_id)
        first.action_space.seed(0)
        actions = [first.action_space.sample() for _ in range(3)]
        unseeded = episode(first, actions, None)
        same(episode(second, actions, first.np_random_seed), unseeded)
        same(episode(first, actions, None), episode(second, actions, None))
        runs = []
        for env, seed in ((first, 5), (second, 5), (first, 5), (first, 6)):
            env.np_random = np.random.default_rng(seed)
            runs.append([episode(env, actions, None)[0] for _ in range(2)])
            assert env.np_random_seed == -1
        same(runs[:2], runs[1:3])
        assert not np.array_equal(runs[2], runs[3])
        assert not np.array_equal(*runs[0])


@each_kind
def test_an_interrupt_never_leaves_the_observer_behind(make):
    """Ctrl-C at each line that a step runs. After it, the observer knows every step, or a reset is asked for."""

    def interrupt(frame, event, _):
        if event == "line" and next(lines) == 0:
            raise KeyboardInterrupt
        return interrupt

    actions, outcomes = random_actions(make("OUDiscover-v0"), 3), []
    either = [episode(make("OUDiscover-v0"), taken)[0][-1] for taken in (actions, actions[[0, 2]])]
    for line in count():
        env, lines = make("OUDiscover-v0"), count(line, -1)
        episode(env, actions[:1])
        with suppress(KeyboardInterrupt):
            sys.settrace(interrupt)
            env.step(actions[1])
            sys.settrace(None)
            break
        try:
            obs = env.step(actions[2])[0]
            outcomes.append([np.array_equal(obs, each) for each in either].index(True))
        except gym.error.ResetNeeded:
            outcomes.append("refused")
            same(episode(env, actions)[0][-1], either[0])
    assert set(outcomes) == {0, 1, "refused"}
