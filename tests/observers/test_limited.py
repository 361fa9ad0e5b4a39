"""The focused and event observers, and forgetting: live and in `infer`, against their rules written out."""

import itertools

import gymnasium as gym
import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import norm

import ouenvs

LINKS = list(itertools.permutations(range(3), 2))


def played(observer, lanes, steps=40, **arguments):
    """The first lane's values, holds, beliefs and gains, under holds of five steps with pauses."""
    envs, rng = gym.make_vec("ouenvs:OUIntervene-v0", lanes, observer=observer, **arguments), np.random.default_rng(1)
    obs, info = envs.reset(seed=3)
    rows = [(info["values"][0].copy(), info["held"][0].copy(), obs[0, -18:].copy(), 0.0)]
    for step in range(steps):
        if step % 5 == 0:
            action = np.hstack([np.eye(5)[rng.integers(5, size=lanes), :3], rng.choice([-1, 0.6, 1], (lanes, 3))])
        obs, _, _, _, info = envs.step(action)
        rows.append((info["values"][0].copy(), info["held"][0].copy(), obs[0, -18:].copy(), info["info_gain"][0]))
    return [np.array(each) for each in zip(*rows, strict=True)]


def local_by_hand(values, held, focused=False, decay=0.0, weight=1.0, forgetting=0.0):
    logs, focus = np.zeros((6, 3)), np.zeros(3)
    for before, was_held, after, is_held in zip(values, held, values[1:], held[1:], strict=False):
        focus, logs = np.where(was_held, 1, focus * decay), logs * (1 - forgetting)
        for link, (i, j) in enumerate(LINKS):
            mean = 0.9 * before[j] + 0.1 * before[i] * np.array([-1, 0, 1])
            beyond = norm.logsf(100, np.sign(after[j]) * mean, 5)
            step = beyond if abs(after[j]) == 100 else norm.logpdf(after[j], mean, 5)
            logs[link] += step * weight * (focus[i] if focused else 1) * (not is_held[j])
    return softmax(logs, -1)


def links_of(posterior):
    return np.array([posterior.links[link] for link in LINKS])


@pytest.mark.parametrize("lanes", [1, 20])
@pytest.mark.parametrize(
    ("observer", "rule"),
    [
        ("focused", {"focused": True}),
        ("focused(decay=0.6, weight=0.2)", {"focused": True, "decay": 0.6, "weight": 0.2}),
        ("local(forgetting=0.1)", {"forgetting": 0.1}),
    ],
)
def test_against_the_rule_written_out(observer, rule, lanes):
    values, held, beliefs, gains = played(observer, lanes)
    expected = local_by_hand(values.astype(float), held, **rule)
    np.testing.assert_allclose(beliefs[-1].reshape(6, 3), expected, atol=1e-3)
    np.testing.assert_allclose(links_of(ouenvs.infer(values, held, observer, omega=0.1, sigma=5)), expected, atol=1e-5)
    assert gains.sum() == pytest.approx(np.log2(729) + (expected * np.log2(expected)).sum(), abs=1e-2)


class Fading(ouenvs.SliderObserver):
    def learn(self, log_weights, before, now):
        return 0.9 * log_weights + 0.1 * self.prior() + self.log_likelihood(before, now)


def test_normative_forgetting_against_numpy_under_a_sparse_prior():
    arguments = {"link_prob": 0.3, "gain": "surprise"}
    values, held, beliefs, gains = played("normative(forgetting=0.1)", 20, **arguments)
    *_, expected, expected_gains = played(Fading, 20, **arguments)
    np.testing.assert_allclose(beliefs, expected, atol=1e-3)
    np.testing.assert_allclose(gains, expected_gains, atol=1e-3)
    posterior = ouenvs.infer(values, held, "normative(forgetting=0.1)", omega=0.1, sigma=5, link_prob=0.3)
    np.testing.assert_allclose(links_of(posterior).ravel(), expected[-1], atol=1e-3)


def test_events_counted_by_hand():
    """X is held four times: Y passes with it, against it, is beyond already, and stays inside. Y is never held."""
    x = [0, 90, 90, 0, 0, -90, -90, 0, 90, 90, 0, 90, 0]
    y = [0, 20, 60, 40, 10, 55, 70, 70, 80, 80, 30, 30, 0]
    values, held = np.column_stack([x, y]), np.column_stack([np.not_equal(x, 0), np.zeros(13, bool)])
    links = ouenvs.infer(values, held, "event(guess=0)").links
    np.testing.assert_allclose([links[0, 1], links[1, 0]], [[0.25, 0.5, 0.25], [1 / 3] * 3])
    links = ouenvs.infer(values, held, "event(threshold=0.65, guess=0.3)", strengths=[-2, -1, 0, 1]).links
    np.testing.assert_allclose(links[0, 1], 0.7 * np.array([0.125, 0.125, 0.75, 0]) + 0.3 / 4)


def test_the_live_event_observer_pays_for_what_infer_finds():
    values, held, beliefs, gains = played("event(threshold=0.2)", 3, steps=120)
    for rows in (31, 77, 121):
        posterior = ouenvs.infer(values[:rows], held[:rows], "event(threshold=0.2)")
        np.testing.assert_allclose(beliefs[rows - 1], links_of(posterior).ravel(), atol=1e-6)
    assert gains.sum() == pytest.approx(np.log2(729) - posterior.entropy, abs=1e-4)
    assert gains.sum() > 1


def test_forgetting_in_a_stream_favours_the_late_trials():
    cause, effect = [1, 0] * 20, [1, 0] * 10 + [0, 1] * 10
    assert ouenvs.infer_stream(cause, effect).structure.argmax() == 0
    assert ouenvs.infer_stream(cause, effect, observer="normative(forgetting=0.2)").structure.argmax() == 2
    env = gym.make("ouenvs:BuckleJudge-v0", observer="normative(forgetting=0.2)")
    trials = [env.reset(seed=0)[1], *(env.step(np.zeros(3, np.float32))[4] for _ in range(12))]
    stream = ([trial[name] for trial in trials] for name in ("cause", "effect"))
    expected = ouenvs.infer_stream(*stream, observer="normative(forgetting=0.2)", hidden_rate=0.5).structure
    np.testing.assert_allclose(env.unwrapped.posterior.structure, expected, atol=2e-3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"observer": "local(decay=0.5)"}, "unknown value of the local observer 'decay'"),
        ({"observer": "focused(decay=2)"}, "decay must be from 0 to 1"),
        ({"observer": "focused(0.5)"}, r"focused\(name=number"),
        ({"observer": "focused", "switch_prob": 0.1}, "assumed="),
    ],
)
def test_a_mistake_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make("ouenvs:OUDiscover-v0", **arguments)


@pytest.mark.parametrize("world", [{"lags": [1, 3]}, {"omega": [0.1, 0.2]}, {"hidden": 1}, {"switch_prob": 0.1}])
def test_the_event_observer_watches_any_world(world):
    values, held, beliefs, _ = played("event(threshold=0.2)", 1, **world)
    posterior = ouenvs.infer(values, held, "event(threshold=0.2)", **world)
    np.testing.assert_allclose(beliefs[-1], links_of(posterior).ravel(), atol=1e-6)
