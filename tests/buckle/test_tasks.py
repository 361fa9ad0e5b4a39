import gymnasium as gym
import numpy as np
import pytest

import ouagents
import ouenvs
from rollouts import episode, random_actions

CELLS = {"unnecessary": [10, 0, 10, 10], "zero": [10] * 4, "perfect": [10, 0, 0, 10], "insufficient": [10, 10, 0, 10]}


def cells(cause, effect):
    return [((cause == o) & (effect == e)).sum(0) for o, e in ((1, 1), (1, 0), (0, 1), (0, 0))]


def trials_of(stream, lanes=500):
    _, _, infos = episode(gym.make_vec("BuckleStream-v0", lanes, stream=stream), np.zeros((100, lanes, 1)))
    return infos["cause"][1:], infos["effect"][1:]


@pytest.mark.parametrize("name", CELLS)
def test_contingencies_are_shuffled_evenly(name):
    cause, effect = trials_of(name)
    assert (np.transpose(cells(cause, effect)) == CELLS[name]).all()
    np.testing.assert_allclose(cause.mean(1), cause.mean(), atol=0.09)


@pytest.mark.parametrize(
    ("name", "blocks"), [("early", ("unnecessary", "insufficient")), ("late", ("insufficient", "unnecessary"))]
)
def test_the_two_orders(name, blocks):
    cause, effect = trials_of(name)
    for part, block in zip((slice(30), slice(30, None)), blocks, strict=True):
        assert (np.transpose(cells(cause[part], effect[part])) == CELLS[block]).all()


def test_prediction_on_a_users_list():
    env = gym.make("BuckleStream-v0", stream=[[1, 1], [0, 1], [1, 0], [False, False]])
    obs, rewards, _ = episode(env, [[1], [0], [1], [-0.5]])
    assert rewards.tolist() == [1, 0, -3, 0.75]
    assert obs.tolist() == [[0, 0, 1, 1], [1, 1, -1, 0.75], [-1, 1, 1, 0.5], [1, -1, -1, 0.25], [-1, -1, 0, 0]]


def test_true_parameters_score_as_the_closed_form_says():
    env = gym.make_vec("BuckleStream-v0", 20_000)
    obs, total, expected = env.reset(seed=0)[0], 0, 0
    q_o, w = env.world[:, 0], 0.5 * env.world[:, 1]
    for _ in range(60):
        p = np.where(obs[:, 2] < 0, w, np.where(q_o > 0, w + q_o - w * q_o, w * (1 + q_o)))
        obs, reward, *_ = env.step(2 * p[:, None] - 1)
        total, expected = total + reward.mean(), expected + ((2 * p - 1) ** 2).mean()
    assert total == pytest.approx(expected, abs=0.15)
    assert total == pytest.approx(22.5, abs=0.5)


def test_worlds_switch_at_their_rate():
    env = gym.make_vec("BuckleStream-v0", 5000, switch_prob=0.05)
    env.reset(seed=0)
    worlds = []
    for _ in range(20):
        worlds.append(env.world[:, 1])
        env.step(np.zeros((5000, 1)))
    assert (np.diff(worlds, axis=0) != 0).mean() == pytest.approx(0.05, abs=0.003)


def judged(lanes, judge, **arguments):
    env = gym.make_vec("BuckleJudge-v0", lanes, **arguments)
    env.reset(seed=0)
    rewards, trials = [], []
    for _ in range(env.settings.trials):
        trials.append(env.task.coming.read()[:, 1:])
        rewards.append(env.step(judge(trials[-1][:, 2], *env.world.T))[1])
    return np.array(rewards), np.array(trials), env.world


def test_judging_pays_only_at_the_end_from_0_for_ignorance_to_1_for_the_truth():
    rewards, _, _ = judged(100, lambda u, q_o, q_u: np.column_stack([2 * u - 1, q_o, 2 * q_u - 1]))
    assert not rewards[:-1].any()
    np.testing.assert_allclose(rewards[-1], 1, atol=1e-5)
    assert judged(20_000, lambda u, *_: np.zeros((len(u), 3)))[0][-1].mean() == pytest.approx(0, abs=0.015)


def test_a_tables_truth_comes_from_the_posterior():
    _, trials, worlds = judged(8000, lambda u, *_: np.zeros((len(u), 3)), stream="zero")
    shares = [(np.sign(worlds[:, 0]) == sign).mean() for sign in (0, 1, -1)]
    np.testing.assert_allclose(shares, [0.592266, 0.283093, 0.124641], atol=0.02)
    cause, effect, hidden = np.moveaxis(trials, -1, 0)
    assert hidden[(cause == 0) & (effect == 1)].all()
    quiet = (cause == 0) & (effect == 0)
    assert hidden[quiet].mean() == pytest.approx(((1 - worlds[:, 1]) / (2 - worlds[:, 1])).mean(), abs=0.005)


def test_exaggerating_does_not_pay():
    class Bold(ouagents.BatchPolicy):
        def predict(self, *args, **kwargs):
            actions, state = self.honest.predict(*args, **kwargs)
            return 1.3 * actions, state

    def bold(env):
        policy = Bold(env)
        policy.honest = ouagents.load_policy("bayes", env)
        return policy

    for env_id in ("BuckleStream-v0", "BuckleJudge-v0"):
        row = ouagents.compare(env_id, ["bayes", bold], 1000).summary()[1]
        assert row["return_difference_ci"][1] < 0


def test_the_hidden_cause_shows_only_when_paid_for():
    env = gym.make_vec("BuckleExperiment-v0", 300, info_weight=0)
    actions = random_actions(env, 40).clip(-1, 1)
    obs, rewards, infos = episode(env, actions)
    peeked = actions[..., 4] > 0
    np.testing.assert_array_equal(infos["machine"][1:], actions[..., :4].argmax(-1))
    np.testing.assert_array_equal(infos["cause"][1:], actions[..., 5] > 0)
    np.testing.assert_array_equal(infos["hidden"][1:] >= 0, peeked)
    np.testing.assert_array_equal(obs[1:, :, 6] != 0, peeked)
    np.testing.assert_allclose(rewards, -0.05 * peeked, atol=1e-7)
    for env_id in ("BuckleStream-v0", "BuckleJudge-v0"):
        other = gym.make(env_id)
        assert (episode(other, random_actions(other, 60))[2]["hidden"] == -1).all()


def test_a_peek_changes_nothing_else():
    env = gym.make_vec("BuckleExperiment-v0", 100)
    actions = random_actions(env, 40)
    effects = [episode(env, np.where(np.arange(6) == 4, peek, actions))[2]["effect"] for peek in (-1, 1)]
    np.testing.assert_array_equal(*effects)


def test_switching_worlds_cannot_be_farmed():
    env = gym.make_vec("BuckleExperiment-v0", 200, switch_prob=0.3, trials=200, peek_cost=0)
    assert episode(env, random_actions(env, 200))[1].sum(0).max() <= 4 * np.log2(3)


def test_the_coming_effect_is_not_shown():
    lists = ([[1, 0], [0, effect]] for effect in (0, 1))
    seen = [episode(gym.make("BuckleStream-v0", stream=each, observer="normative"), [[0.5]]) for each in lists]
    np.testing.assert_equal(*seen)
    assert ouenvs.TaskEnv("BuckleStream-v0").observer is None
