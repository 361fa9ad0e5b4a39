import gymnasium as gym
import numpy as np
import pytest
from scipy.linalg import solve_discrete_lyapunov

import ouenvs
from rollouts import episode

CHAIN = [[0, 1, 0], [0, 0, -1], [0, 0, 0]]


def test_stationary_covariance():
    theta = np.array([[0, 0.8, 0], [-0.5, 0, 1], [0.3, 0, 0]])
    values = ouenvs.simulate(theta, 300, bound=None, runs=20_000, seed=0).values[:, -1]
    expected = solve_discrete_lyapunov(0.9 * np.eye(3) + 0.1 * theta.T, 25 * np.eye(3))
    np.testing.assert_allclose(np.cov(values.T), expected, atol=0.03 * expected.max())
    alone = ouenvs.simulate(np.zeros((1, 1)), 1_000_000, seed=0).values
    assert alone.var() == pytest.approx(25 / (1 - 0.9**2), rel=0.02)


@pytest.mark.parametrize("strength", [-1, 0.5, 2])
def test_step_response(strength):
    values, held = ouenvs.simulate([[0, strength], [0, 0]], 30, sigma=0, interventions=[40, np.nan])
    lag = np.maximum(np.arange(31) - 1, 0)  # an effect feels a held value from the next step on
    np.testing.assert_allclose(values[:, 1], 40 * strength * (1 - 0.9**lag), atol=1e-9)
    assert values[1:, 0].tolist() == [40] * 30
    assert held.sum(0).tolist() == [30, 0]


def test_starts_means_release_and_bound():
    means = np.repeat([[0.0], [100.0]], 5, axis=0)
    holds = np.full((10, 1), np.nan)
    holds[2] = 500
    values = ouenvs.simulate([[0]], 10, sigma=0, start=50, means=means, interventions=holds, bound=90).values
    np.testing.assert_allclose(values[:7, 0], [50, 45, 40.5, 90, 81, 72.9, 75.61])


def test_an_environment_has_the_same_trajectory():
    _, _, infos = episode(gym.make("OUIntervene-v0"), np.zeros((450, 6)), 7, {"network": CHAIN})
    np.testing.assert_allclose(infos["values"], ouenvs.simulate(CHAIN, runs=3, seed=5).values[2], atol=1e-3)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"theta": np.eye(2)}, "diagonal"),
        ({"theta": [[0, 1, 0], [0, 0, 1]]}, "square"),
        ({"theta": [[0, np.nan], [0, 0]]}, "finite"),
        ({"sigma": -1}, "sigma"),
        ({"start": [1, 2]}, "start has shape"),
        ({"start": 101}, "within the bound"),
        ({"steps": 10**9, "runs": 10**4}, "GB of memory"),
        ({"theta": [[0, 50], [50, 0]], "bound": None}, "unstable"),
    ],
)
def test_bad_input(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        ouenvs.simulate(**{"theta": CHAIN} | arguments)
