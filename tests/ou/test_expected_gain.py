"""The compiled expected gain, against the general one in NumPy and against the moments of the posterior."""

import gymnasium as gym
import numpy as np
import pytest

import ouenvs
from ouenvs.ou.gain.rich import RichGain


def after_some_steps(lanes, **world):
    env = gym.make_vec("OUIntervene-v0", lanes, **{"observer": "normative"} | world).unwrapped
    env.reset(seed=0, options={"sigma": np.linspace(4, 9, lanes)})
    for action in np.random.default_rng(0).uniform(-0.7, 0.7, (4, *env.action_space.shape)):
        env.step(action)
    return env


@pytest.mark.parametrize(
    ("lanes", "world"),
    [(1, {"n": 5}), (3, {"strengths": [-1, 0, 0.5, 2], "hand_speed": 20}), (7, {"n": 6, "max_parents": 2})],
)
@pytest.mark.parametrize("is_held", [False, True])
def test_it_agrees_with_the_general_formula(lanes, world, is_held):
    env, held = after_some_steps(lanes, **world), None
    if is_held:
        held = np.where(np.eye(env.settings.n)[np.arange(lanes) % 3], 0.8, np.nan).astype(np.float32)
    found = ouenvs.ExpectedGain(env.observer).outlook(stride=0.9, limit=0.7, held=held)
    expected = RichGain(env.observer, np.ones(1)).outlook(slice(None), 0.9, 0.7, held)
    for name in ("scores", "now", "following", "doubt", "mean", "variance"):
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name), atol=2e-3, err_msg=name)
    np.testing.assert_array_equal(found.best, found.scores.argmax(0))


@pytest.mark.parametrize("observer", ["normative", "local"])
def test_links_have_the_posteriors_moments(observer):
    env = after_some_steps(5, n=4, observer=observer)
    outlook, causes = ouenvs.ExpectedGain(env.observer).outlook(), ~np.eye(4, dtype=bool)
    for lane, posterior in enumerate(env.posterior):
        mean, square = ((posterior.links @ powers).T[causes].reshape(4, 3) for powers in ([-1, 0, 1], [1, 0, 1]))
        np.testing.assert_allclose(outlook.mean[..., lane], mean, atol=1e-5)
        np.testing.assert_allclose(outlook.variance[..., lane], square - mean**2, atol=1e-5)


def test_an_observer_in_numpy_has_the_gains_of_the_compiled_one():
    own, built_in = (after_some_steps(5, observer=each).observer for each in (ouenvs.SliderObserver, "normative"))
    for found, expected in zip(
        ouenvs.ExpectedGain(own).outlook(), ouenvs.ExpectedGain(built_in).outlook(), strict=True
    ):
        np.testing.assert_allclose(found, np.broadcast_to(expected, found.shape), atol=2e-3)


def test_a_tie_goes_to_the_longer_move():
    env = gym.make_vec("OUIntervene-v0", 200, observer="local").unwrapped
    start = np.random.default_rng(0).choice([-1, 1], (200, 3)) * np.linspace(3, 30, 200)[:, None]
    env.reset(seed=0, options={"values": start})
    up, down = ouenvs.ExpectedGain(env.observer).outlook().scores[:-1].reshape(3, 2, -1).swapaxes(0, 1)
    np.testing.assert_allclose(up, down, rtol=1e-4)
    np.testing.assert_array_equal(up > down, start.T < 0)


def test_some_lanes_are_as_among_all_and_new_arguments_count():
    env = after_some_steps(50, holdable=[0, 2])
    gain, lanes = ouenvs.ExpectedGain(env.observer), np.array([49, 3])
    whole = gain.outlook()
    np.testing.assert_array_equal(gain.outlook(lanes).scores, whole.scores[:, lanes])
    np.testing.assert_array_equal(whole.scores[2:4], whole.scores[[-1, -1]])
    env.reset(options={"sigma": 20})
    np.testing.assert_array_equal(gain.outlook().scores, ouenvs.ExpectedGain(env.observer).outlook().scores)


def test_what_it_cannot_read_is_refused():
    with pytest.raises(ValueError, match="an observer of the sliders"):
        ouenvs.ExpectedGain(gym.make("OUIntervene-v0").unwrapped.observer)
    with pytest.raises(ValueError, match=r"held must have shape \(5, 3\)"):
        ouenvs.ExpectedGain(after_some_steps(5).observer).outlook(held=[0, 0, 0])
