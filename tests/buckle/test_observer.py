import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.special import entr, rel_entr

import direct
import ouenvs
from ouenvs.buckle.streams import shuffled_stream
from rollouts import episode, random_actions

PUBLISHED = {
    "unnecessary": (0.001871, 0.997959, 0.000170),
    "zero": (0.592266, 0.283093, 0.124641),
    "perfect": (0.000014, 0.999985, 0.000001),
    "insufficient": (0.038566, 0.955432, 0.006002),
}


def watched(stream, **arguments):
    env = gym.make("BuckleStream-v0", stream=stream, **{"observer": "normative"} | arguments)
    episode(env, np.zeros((10_000, 1)))
    return env.unwrapped.posterior


@pytest.mark.parametrize("name", PUBLISHED)
def test_check_values(name):
    posterior = ouenvs.infer_stream(*shuffled_stream(name, np.random.default_rng(0)), hidden_rate=0.5)
    np.testing.assert_allclose(posterior.structure, PUBLISHED[name], atol=6e-7)
    live = watched(name)
    np.testing.assert_allclose(live.structure, PUBLISHED[name], atol=3e-6)
    assert (live.q_observed, live.q_hidden) == pytest.approx((posterior.q_observed, posterior.q_hidden), abs=1e-5)


def test_no_order_effect():
    early, late = watched("early"), watched("late")
    np.testing.assert_array_equal(early.structure, late.structure)
    assert early.q_hidden == late.q_hidden


@pytest.mark.parametrize("cells", [(1540, 3460, 1460, 3540), (2550, 2450, 2490, 2510), (20, 4980, 8, 4992)])
def test_ten_thousand_trials_in_the_worst_order(cells):
    cause, effect = np.repeat([1, 1, 0, 0], cells), np.repeat([1, 0, 1, 0], cells)
    exact = direct.stream_posterior(cause, effect, nodes=2000)
    assert 0.01 < exact.max() < 0.999
    # The midpoint rule is the rougher of the two where the mass lies at an edge.
    np.testing.assert_allclose(ouenvs.infer_stream(cause, effect, hidden_rate=0.5).structure, exact, atol=1e-3)
    live = watched(np.column_stack([cause, effect]).tolist()).structure
    np.testing.assert_allclose(live, ouenvs.infer_stream(cause, effect, hidden_rate=0.5).structure, atol=1e-5)


@pytest.mark.parametrize("observer", ["normative", "local"])
@pytest.mark.parametrize("switch", [0.0, 0.1])
@given(seed=st.integers(0, 10**6), rate=st.sampled_from([0.2, 0.5, 1.0]))
def test_experiments_with_peeks_against_the_midpoint_rule(observer, switch, seed, rate):
    env = gym.make(
        "BuckleExperiment-v0", observer=observer, hidden_rate=rate, switch_prob=switch, machines=2, trials=16
    )
    obs, _, infos = episode(env, random_actions(env, 16, seed), seed)
    structure = ouenvs.split_belief(obs[-1:, 6:])[0][0]
    for machine in np.unique(infos["machine"][1:]):
        trials = [infos[key][infos["machine"] == machine] for key in ("cause", "effect", "hidden")]
        exact = direct.stream_posterior(*trials, rate, observer, switch, nodes=120)
        np.testing.assert_allclose(structure[machine], exact, atol=1e-3)
        if not switch:
            inferred = ouenvs.infer_stream(*trials, observer, hidden_rate=rate)
            np.testing.assert_allclose(inferred.structure, structure[machine], atol=1e-5)
    assert infos["info_gain"].sum() == pytest.approx(2 * np.log2(3) - env.unwrapped.posterior.entropy, abs=1e-4)


@pytest.mark.parametrize("gain", ["entropy", "surprise", "truth"])
def test_gains(gain):
    env = gym.make("BuckleStream-v0", observer="normative", gain=gain)
    _, _, infos = episode(env, np.zeros((60, 1)), 3)
    cause, effect = infos["cause"][1:], infos["effect"][1:]
    p = np.array([ouenvs.infer_stream(cause[:t], effect[:t], hidden_rate=0.5).structure for t in range(61)])
    truth = [0, 1, -1].index(np.sign(env.unwrapped.world[0]))
    nats = {
        "entropy": -np.diff(entr(p).sum(1)),
        "surprise": rel_entr(p[1:], p[:-1]).sum(1),
        "truth": np.diff(np.log(p[:, truth])),
    }
    np.testing.assert_allclose(infos["info_gain"][1:], nats[gain] / np.log(2), atol=1e-4)


@pytest.mark.parametrize("switch", [0.0, 0.1])
def test_the_posterior_is_calibrated(switch):
    env = gym.make_vec("BuckleExperiment-v0", 6000, trials=24, switch_prob=switch)
    belief = ouenvs.split_belief(episode(env, random_actions(env, 24))[0][-1, :, 8:])[0].ravel()
    happened = (np.sign(env.world[..., :1]) == [0, 1, -1]).ravel()
    bins = np.minimum((belief * 4).astype(int), 3)
    np.testing.assert_allclose(np.bincount(bins, happened - belief) / np.bincount(bins), 0, atol=0.02)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(([1, 0], [1]), "one entry a trial"), (([2], [1]), "only 0 and 1"), (([0], [1], [0]), "impossible")],
)
def test_bad_input(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        ouenvs.infer_stream(*arguments)


def test_a_base_rate_that_the_model_cannot_explain():
    cause, effect = np.repeat([1, 0], 100), np.tile(np.arange(100) < 90, 2)
    with pytest.warns(UserWarning, match="leave hidden_rate out"):
        ouenvs.infer_stream(cause, effect, hidden_rate=0.5)
    assert ouenvs.infer_stream(cause, effect, hidden_rate=1).best == 0


@pytest.mark.parametrize("observer", ["normative", "local"])
def test_the_belief_is_right_on_every_grid(observer):
    env = gym.make("BuckleExperiment-v0", observer=observer, machines=1, trials=120)
    obs, _, infos = episode(env, random_actions(env, 120, 4), 4)
    structure, strengths, _ = ouenvs.split_belief(obs[:, 5:])
    for t in range(121):
        trials = (infos[key][1 : t + 1] for key in ("cause", "effect", "hidden"))
        exact = ouenvs.infer_stream(*trials, observer, hidden_rate=0.5)
        np.testing.assert_allclose(structure[t, 0], exact.structure, atol=1e-5)
        np.testing.assert_allclose(strengths[t, 0], [exact.q_observed, exact.q_hidden], atol=1e-5)


def test_a_switch_prob_set_during_an_episode_keeps_what_was_learned():
    fixed, changed = envs = [gym.make_vec("BuckleExperiment-v0", 8) for _ in range(2)]
    actions = random_actions(fixed, 30)
    for env in envs:
        episode(env, actions[:20])
    changed.set_attr("switch_prob", 1e-9)
    for action in actions[20:]:
        np.testing.assert_allclose(changed.step(action)[0], fixed.step(action)[0], atol=1e-5)
