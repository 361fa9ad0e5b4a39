import gymnasium as gym
import numpy as np
import pytest

import ouenvs
from rollouts import episode, random_actions

CHAIN = np.array([[0, 1, 0], [0, 0, -1], [0, 0, 0]])


@pytest.mark.parametrize(
    ("hands", "grips", "held"),
    [
        (1, [0, 0, 0], [0, 0, 0]),
        (1, [0.2, 0.7, -1], [0, 1, 0]),
        (1, [-0.2, -0.1, -1], [0, 0, 0]),
        (1, [0, 0.5, 0.5], [0, 1, 0]),
        (1, [3, np.inf, 0], [1, 0, 0]),
        (2, [0.2, 0.1, 0.3], [1, 0, 1]),
        (2, [0.2, -0.1, 0], [1, 0, 0]),
    ],
)
def test_grips(hands, grips, held):
    env = gym.make("OUIntervene-v0", hands=hands, step_cost=0.5, hold_cost=2)
    obs, rewards, infos = episode(env, [[*grips, 0.25, -7, 0.5]])
    held = np.array(held, bool)
    np.testing.assert_array_equal(infos["held"][1], held)
    np.testing.assert_array_equal(infos["values"][1][held], np.array([25, -100, 50])[held])
    np.testing.assert_allclose(obs[1], [*infos["values"][1] / 100, *held])
    assert rewards[0] == -0.5 - 2 * held.sum()


def test_a_slow_hand_moves_from_where_the_variable_is():
    env = gym.make("OUDiscoverSlow-v0")
    _, _, infos = episode(env, [[1, 0, 0, 0.5, 0, 0]] * 5, options={"values": [-15, 0, 0]})
    assert infos["values"][:, 0].tolist() == [-15, 5, 25, 45, 50, 50]


def test_noise_and_networks_do_not_depend_on_actions():
    first, second = (gym.make("OUIntervene-v0", bound=1e4) for _ in range(2))
    noises = []
    for env, actions in ((first, np.zeros((30, 6))), (second, 0.01 * random_actions(second, 30))):
        episode(env, actions[: 5 if env is first else 9], seed=4)
        _, _, infos = episode(env, actions, seed=None)
        values = infos["values"]
        noises.append(values[1:] - 0.9 * values[:-1] - 0.1 * values[:-1] @ env.unwrapped.network)
    free = ~infos["held"][1:]
    np.testing.assert_array_equal(first.unwrapped.network, second.unwrapped.network)
    np.testing.assert_allclose(noises[0][free], noises[1][free], atol=1e-3)


def test_options_hold_for_one_episode():
    env, plain = gym.make("OUIntervene-v0"), gym.make("OUIntervene-v0")
    env.reset(seed=1, options={"network": CHAIN, "values": [1, 2, 3]})
    np.testing.assert_array_equal(env.unwrapped.network, CHAIN)
    plain.reset(seed=1)
    np.testing.assert_array_equal(env.reset()[0], plain.reset()[0])
    np.testing.assert_array_equal(env.unwrapped.network, plain.unwrapped.network)


def test_identify_pays_the_last_answers_at_the_end():
    actions = random_actions(gym.make("OUIdentify-v0"), 450)
    actions[-1, 6:] = [0.6, 0.4, -0.4, -1, 1, -0.6]  # four are right
    _, rewards, _ = episode(gym.make("OUIdentify-v0"), actions, options={"network": CHAIN})
    assert rewards.tolist() == [0] * 449 + [pytest.approx(4 / 6)]
    _, dense, _ = episode(gym.make("OUIdentify-v0", dense=True), actions, options={"network": CHAIN})
    assert dense.sum() == pytest.approx(4 / 6, abs=1e-5)  # so dithering earns nothing
    assert np.count_nonzero(dense) > 100


def test_identify_with_five_strengths():
    theta = ouenvs.from_links([-1, -0.5, 0, 0.5, 1, 0.5])
    env = gym.make("OUIdentify-v0", strengths=[-1, -0.5, 0, 0.5, 1], horizon=1)
    assert episode(env, [[0] * 6 + [-0.8, -0.7, 0.2, 0.3, 0.8, 0.2]], options={"network": theta})[1] == pytest.approx(
        5 / 6
    )


@pytest.mark.parametrize("wrapped", [False, True])
def test_an_observer_that_stops_the_trial_pays_its_score_once(wrapped):
    watching = {"observer": "normative", "stop_at": 0.9, "info_weight": 0}
    env = (
        ouenvs.BayesianObserver(gym.make("OUIdentify-v0"), **watching)
        if wrapped
        else gym.make("OUIdentify-v0", **watching)
    )
    actions = random_actions(env, 450)
    actions[:, 6:] = ouenvs.to_links(CHAIN)
    _, rewards, _ = episode(env, actions, options={"network": CHAIN})
    assert len(rewards) < 450
    assert rewards.tolist() == [0] * (len(rewards) - 1) + [1]


def test_control_moves_x_and_pays_in_the_band():
    env, bands = gym.make("OUControl-v0"), set()
    for seed in range(8):
        side = np.sign(env.reset(seed=seed)[0][6])
        actions = [[1, side]] * 6 + [[1, 0]] * 150 + [[-1, 1]] * 60
        obs, rewards, infos = episode(env, actions, seed, {"network": CHAIN})
        x, y = side * infos["values"][1:, :2].T
        assert x[:7].tolist() == [10, 20, 30, 40, 50, 60, 60]
        np.testing.assert_array_equal(infos["held"][1:], (np.arange(200) < 156)[:, None] & [True, False, False])
        np.testing.assert_array_equal(rewards, (y >= 40) & (y <= 80))
        np.testing.assert_allclose(
            obs[:, 6:], np.column_stack([np.full(201, 0.6 * side), np.linspace(1, 0, 201)]), atol=1e-6
        )
        assert rewards.sum() > 100
        bands.add(side)
    assert bands == {-1, 1}


def test_both_edges_of_the_band_count():
    env = gym.make("OUControl-v0", omega=1, sigma=1e-9)
    side = np.sign(env.reset(seed=0)[0][6])
    paid = [
        episode(env, [[0, 0]], 0, {"network": CHAIN, "values": [side * x, 0, 0]})[1][0] for x in (39.99, 40, 80, 80.01)
    ]
    assert paid == [0, 1, 1, 0]


def test_stalling_or_dithering_cannot_farm_a_race():
    # Gains telescope, so no policy can collect more than the prior's bits, and each further step only costs.
    env = gym.make_vec("OUDiscoverLocal-v0", 200, stop_at=None)
    _, rewards, infos = episode(env, np.sign(random_actions(env, 450)))
    np.testing.assert_allclose(rewards.sum(0), np.log2(729) - infos["entropy"][-1] - 45, atol=1e-3)
    assert rewards.cumsum(0).max() < np.log2(729)


# A threshold below 0 is passed at rest, and a teacher is paid for the truth.
UNLIKE_AT_REST = ("OUDiscoverThreshold-v0", "OUTeach-v0")


@pytest.mark.parametrize(
    "env_id", [name for name in ouenvs.IDS if name.startswith("OU") and name not in UNLIKE_AT_REST]
)
def test_the_network_shows_only_through_the_values(env_id):
    # From rest, the first step is pure noise: two networks must look, and pay, exactly alike.
    env = gym.make(env_id)
    n = env.unwrapped.settings.n
    networks = [strength * (1 - np.eye(n)) for strength in env.unwrapped.settings.strengths[1:]]
    np.testing.assert_equal(*(episode(env, random_actions(env, 1), 0, {"network": each}) for each in networks))


def test_tracking_pays_on_average_for_the_steps_in_which_the_observer_is_right():
    env = gym.make_vec("OUTrack-v0", 500, hold_cost=0).unwrapped
    env.reset(seed=0)
    paid = right = 0
    for actions in random_actions(env, 200):
        paid += env.step(actions)[1].mean()
        right += env.observer.correct(np.arange(500)).all(1).mean()
    assert 50 < paid == pytest.approx(right, rel=0.02)
    assert env.ceiling == 200


def test_wide_control_pays_for_the_band_and_never_holds_its_target():
    env = gym.make_vec("OUControlWide-v0", 100)
    obs, rewards, infos = episode(env, random_actions(env, 200))
    towards = infos["values"][1:, :, 1] * np.sign(obs[0, :, env.unwrapped.observation_parts["band"].start])
    np.testing.assert_array_equal(rewards, (towards >= 40) & (towards <= 80))
    assert infos["held"].any((0, 1)).tolist() == [True, False, True, True, True]
    with pytest.raises(ValueError, match="that is Y"):
        gym.make("OUControlWide-v0", holdable=[0, 1])
