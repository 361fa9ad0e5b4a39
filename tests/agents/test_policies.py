import gymnasium as gym
import numpy as np
import pytest

import ouagents
import ouenvs
from direct import all_graphs, graph_posteriors
from ouagents.buckle.experiment import expected_gains
from rollouts import episode, random_actions, short

EVERY_POLICY = [(env_id, name) for env_id in ouenvs.IDS for name in ouagents.policy_names(gym.make(env_id))]


def means(env_id, policies, episodes, measure="return", **arguments):
    return {row["policy"]: row[measure] for row in ouagents.compare(env_id, policies, episodes, **arguments).summary()}


@pytest.mark.parametrize(("env_id", "name"), EVERY_POLICY)
def test_each_policy_plays_a_single_env_across_episodes(env_id, name):
    env = gym.make(env_id, **short(env_id))
    policy, state, start = ouagents.load_policy(name, env), None, True
    obs, _ = env.reset(seed=0)
    for _ in range(20):
        action, state = policy.predict(obs, state, np.array([start]))
        assert action in env.action_space
        obs, _, terminated, truncated, _ = env.step(action)
        if start := terminated or truncated:
            obs, _ = env.reset()


@pytest.mark.parametrize(
    ("env_id", "name"),
    [
        ("OUDiscover-v0", "greedy"),
        ("OUDiscover-v0", "hold-and-swing"),
        ("OUIdentify-v0", "passive"),
        ("OUControl-v0", "pid"),
    ]
    + [("BuckleJudge-v0", name) for name in ("buckle", "counts", "bayes")]
    + [("BuckleExperiment-v0", name) for name in ("greedy", "planner")],
)
def test_an_episode_start_wipes_the_memory(env_id, name):
    env = gym.make(env_id)
    policy = ouagents.load_policy(name, env)
    first, second = (episode(env, random_actions(env, 10, seed), seed)[0] for seed in (0, 1))

    def actions(observations, state):
        taken = []
        for t, obs in enumerate(observations):
            action, state = policy.predict(obs, state, t == 0)
            taken.append(action)
        return taken, state

    np.testing.assert_array_equal(actions(second, actions(first, None)[1])[0], actions(second, None)[0])


def test_steps_to_discover():
    steps = means("OUDiscover-v0", ["passive", "random", "hold-and-swing", "round-robin", "greedy"], 2000, "steps")
    assert steps == pytest.approx(
        {"passive": 307, "random": 45, "hold-and-swing": 58, "round-robin": 15.8, "greedy": 12.7}, rel=0.05
    )
    assert steps["greedy"] <= 13.3
    assert means("OUDiscoverSlow-v0", ["round-robin", "greedy"], 1000, "steps") == pytest.approx(
        {"round-robin": 93, "greedy": 24.4}, rel=0.04
    )


def test_greedy_never_sticks_at_the_bounds():
    assert ouagents.evaluate("OUDiscoverLarge-v0", "greedy", 400, seed=777)["steps"].max() < 45


@pytest.mark.parametrize(
    "arguments",
    [{"n": 20, "max_parents": 3}, {"n": 9}, {"n": 100, "observer": "local"}, {"parameters": "uncertain"}, {"n": 2}],
)
def test_greedy_works_wherever_its_observer_does(arguments):
    bits = means("OUDiscover-v0", ["passive", "greedy"], 2, "bits", max_episode_steps=8, **arguments)
    assert bits["greedy"] > bits["passive"] + 1


@pytest.mark.parametrize("observer", ["event", "focused", "local(forgetting=0.1)"])
def test_every_policy_plays_with_an_observer_that_has_limits(observer):
    names = ouagents.policy_names(gym.make("OUDiscover-v0", observer=observer))
    steps = means("OUDiscover-v0", names, 2, "steps", observer=observer, max_episode_steps=3)
    assert {"greedy", "planner", "ppo", "ppo-graph"} <= {name for name in names if steps[name] == 3}


def test_expected_gain_against_the_moments_of_all_graphs():
    env, graphs = gym.make("OUIntervene-v0", observer="normative"), all_graphs()
    _, _, infos = episode(env, 0.5 * random_actions(env, 6))
    weights, values = np.exp(graph_posteriors(graphs, infos["values"], infos["held"])[-1]), infos["values"][-1]

    def nats(at):
        pulls = np.einsum("j,gji->gi", at, graphs)
        return 0.5 * np.log1p((0.1 / 5) ** 2 * (weights @ pulls**2 - (weights @ pulls) ** 2))

    scores = ouenvs.ExpectedGain(env.unwrapped.observer).outlook().scores
    drifted = values + 0.1 * (values @ np.tensordot(weights, graphs, 1) - values)
    for move in range(6):
        held = np.arange(3) == move // 2
        expected = nats(values)[~held].sum() + nats(np.where(held, (100, -100)[move % 2], drifted)).sum()
        assert scores[move, 0] == pytest.approx(expected, abs=1e-3)


def test_the_discovery_planner_beats_greedy():
    assert ouagents.compare("OUDiscover-v0", ["greedy", "planner"], 400).summary()[1]["steps_ratio_ci"][1] < 1


def test_explorers_answer_from_what_they_see():
    assert means("OUIdentify-v0", ["passive", "round-robin"], 200) == pytest.approx(
        {"passive": 0.99, "round-robin": 1}, abs=0.007
    )


def test_control():
    networks = np.tile(ouenvs.CONTROL_NETWORKS, (12, 1, 1))  # all equally often, which spares most of the variance
    env, returns = gym.make_vec("OUControl-v0", len(networks)), {}
    for name in ("random", "pid", "planner-local", "planner", "oracle"):
        policy, state, returns[name] = ouagents.load_policy(name, env), None, 0
        obs, _ = env.reset(seed=0, options={"network": networks})
        for _ in range(200):
            actions, state = policy.predict(obs, state)
            obs, reward, *_ = env.step(actions)
            returns[name] += reward.mean()
    assert returns["random"] < 25 < returns["planner-local"] < 130 <= returns["planner"] <= returns["oracle"]
    assert 90 < returns["pid"] < returns["planner"]


def test_returns_on_streams():
    expected = {"buckle": 15.9, "counts": 18.3, "bayes": 19.9}
    assert means("BuckleStream-v0", list(expected), 10_000) == pytest.approx(expected, abs=0.5)
    assert means("BuckleStream-v0", ["bayes"], 5000, switch_prob=0.05)["bayes"] == pytest.approx(16.2, abs=0.6)
    expected = {"random": 0.90, "alternate": 1.58, "greedy": 1.91}
    assert means("BuckleExperiment-v0", list(expected), 5000) == pytest.approx(expected, abs=0.06)
    judged = means("BuckleJudge-v0", ["rescorla-wagner", "buckle", "counts", "bayes"], 1000)
    assert list(judged.values()) == sorted(judged.values())


def test_the_buckle_policy_gives_the_models_trace():
    cause, effect = [1, 0, 1, 0, 1, 1, 0, 1], [1, 1, 0, 0, 1, 0, 1, 0]
    env = gym.make("BuckleJudge-v0", stream=list(zip(cause, effect, strict=True)))
    policy, state, actions = ouagents.load_policy("buckle", env), None, []
    for obs in episode(env, np.zeros((8, 3)))[0][:8]:
        action, state = policy.predict(obs, state)
        actions.append(action)
    np.testing.assert_allclose(
        (np.array(actions)[:, 0] + 1) / 2, [0.5, 1, 0.470987, 0.472664, 0.652879, 0.461525, 1, 0.444801], atol=1e-6
    )
    np.testing.assert_allclose(actions[-1][1:], [0.144658, 2 * 0.190550 - 1], atol=2e-6)


@pytest.mark.parametrize("design", range(4))
def test_expected_gains_are_the_mean_of_real_ones(design):
    env = gym.make_vec("BuckleExperiment-v0", 8000, machines=1, gain="surprise")
    last = np.broadcast_to([0, 2 * (design // 2) - 1, 2 * (design % 2) - 1], (1, 8000, 3))
    obs, _, infos = episode(env, np.concatenate([random_actions(env, 5), last]))
    assert expected_gains(obs[-2, :, 5:], 0.5)[:, 0, design].mean() == pytest.approx(
        infos["info_gain"][-1].mean(), rel=0.07
    )
