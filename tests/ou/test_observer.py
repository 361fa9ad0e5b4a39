import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, strategies as st

import direct
import ouenvs
from rollouts import episode, random_actions

CASES = json.loads((Path(__file__).parents[1] / "ou" / "ou_posteriors.json").read_text())
GRAPHS = direct.all_graphs()
OBSERVERS = ["normative", "local"]


def as_belief(links):
    return links[..., ~np.eye(links.shape[-2], dtype=bool), :].reshape(*links.shape[:-3], -1)


def follow(values, held, observer, lanes=1):
    """The live observer's reading after each row."""
    live = ouenvs.TaskEnv("OUIntervene-v0", n=len(values[0])).new_observer(lanes, observer=observer)
    rows = enumerate(zip(values, held, strict=True))
    return [live.update({"values": v, "held": h}, began=t == 0) for t, (v, h) in rows]


@pytest.mark.parametrize("observer", OBSERVERS)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_reference_cases(case, observer):
    last = follow(case["values"], case["held"], observer)[-1]
    np.testing.assert_allclose(last.belief[0], as_belief(np.array(case[observer]["links"])), atol=1e-5)
    assert last.entropy[0] == pytest.approx(case[observer]["entropy"], abs=1e-5)


@pytest.mark.parametrize("observer", OBSERVERS)
@pytest.mark.parametrize("gain", ["entropy", "surprise", "truth"])
@pytest.mark.parametrize(("graph", "sigma", "pinned"), [(300, 5, False), (728, 5, True), (0, 5, True), (77, 80, True)])
def test_every_step_of_450_against_all_729_graphs(observer, gain, graph, sigma, pinned):
    env = gym.make("OUIntervene-v0", observer=observer, gain=gain, sigma=sigma, info_weight=2, step_cost=0.25)
    actions = np.sign(random_actions(env, 15)).repeat(30, 0) if pinned else np.zeros((450, 6))
    obs, rewards, infos = episode(env, actions, graph, {"network": GRAPHS[graph]})
    assert len(rewards) == 450
    assert ((abs(infos["values"]) == 100) & ~infos["held"]).any() >= pinned
    exact = direct.graph_posteriors(GRAPHS, infos["values"], infos["held"], observer, sigma=sigma)
    np.testing.assert_allclose(obs[:, 6:], as_belief(direct.link_marginals(GRAPHS, exact)), atol=2e-4)
    np.testing.assert_allclose(infos["entropy"], direct.bits(exact), atol=5e-4)
    gains = {
        "entropy": -np.diff(direct.bits(exact)),
        "surprise": (np.exp(exact[1:]) * np.diff(exact, axis=0)).sum(1) / np.log(2),
        "truth": np.diff(exact[:, graph]) / np.log(2),
    }
    np.testing.assert_allclose(infos["info_gain"], np.append(0, gains[gain]), atol=5e-4)
    np.testing.assert_allclose(rewards, 2 * infos["info_gain"][1:] - 0.25, atol=1e-6)
    np.testing.assert_allclose(env.unwrapped.posterior.links, direct.link_marginals(GRAPHS, exact[-1]), atol=2e-4)


@pytest.mark.parametrize("observer", OBSERVERS)
@pytest.mark.parametrize("seed", range(4))
def test_wildly_unlikely_data(observer, seed):
    values = np.random.default_rng(seed).uniform(-130, 130, (451, 3)).clip(-100, 100).astype(np.float32)
    held = np.zeros(values.shape, bool)
    exact = direct.graph_posteriors(GRAPHS, values, held, observer)
    readings = follow(values, held, observer, lanes=16)
    expected = direct.link_marginals(GRAPHS, exact)
    np.testing.assert_allclose([each.belief[5] for each in readings], as_belief(expected), atol=1e-3)
    np.testing.assert_allclose([each.entropy[5] for each in readings], direct.bits(exact), atol=1e-3)
    np.testing.assert_allclose(ouenvs.infer(values, held, observer, omega=0.1, sigma=5).links, expected[-1], atol=1e-3)


def test_the_normative_posterior_is_calibrated():
    env = gym.make_vec("OUIntervene-v0", 20_000, observer="normative")
    actions = np.sign(random_actions(env, 2)).repeat(5, 0)
    belief = episode(env, actions)[0][-1, :, 6:].ravel()
    happened = (ouenvs.to_links(env.network)[..., None] == [-1, 0, 1]).ravel()
    bins = np.minimum((belief * 10).astype(int), 9)
    np.testing.assert_allclose(np.bincount(bins, happened - belief) / np.bincount(bins), 0, atol=0.012)


def test_a_race_ends_when_one_graph_reaches_the_mark():
    env = gym.make("OUDiscover-v0")
    for seed in range(10):
        _, _, infos = episode(env, random_actions(env, 450, seed), seed)
        best = np.exp(direct.graph_posteriors(GRAPHS, infos["values"], infos["held"]).max(1))
        assert best[:-1].max() < 0.99 <= best[-1]


@given(
    model=st.fixed_dictionaries(
        {"n": st.integers(2, 5), "sigma": st.floats(0.5, 50), "omega": st.floats(0.01, 1)},
        optional={
            "strengths": st.sampled_from([[-1, -0.5, 0, 0.5, 1], [0, 1], [-5, 0, 5]]),
            "link_prob": st.floats(0.05, 0.95),
            "max_parents": st.integers(1, 3),
            "bound": st.sampled_from([0.7, 33.3]),
        },
    ),
    observer=st.sampled_from(OBSERVERS),
    lanes=st.sampled_from([1, 2, 3, 7]),
)
def test_any_settings_agree_with_infer(model, observer, lanes):
    env = gym.make_vec("OUIntervene-v0", lanes, observer=observer, **model)
    obs, _, infos = episode(env, random_actions(env, 12))
    n = model.pop("n")
    assert all(each in env.observation_space for each in obs)
    np.testing.assert_allclose(obs[..., 2 * n :].reshape(-1, len(env.settings.strengths)).sum(-1), 1, atol=1e-5)
    np.testing.assert_allclose(infos["info_gain"].sum(0), infos["entropy"][0] - infos["entropy"][-1], atol=1e-4)
    posterior = ouenvs.infer(infos["values"][:, -1], infos["held"][:, -1], observer, **model)
    np.testing.assert_allclose(obs[-1, -1, 2 * n :], as_belief(posterior.links), atol=1e-3)
    np.testing.assert_allclose(env.posterior[-1].links, posterior.links, atol=1e-3)


@pytest.mark.parametrize(
    "arguments",
    [
        {"n": 12},
        {"n": 20, "max_parents": 3},
        {"n": 100, "observer": "local"},
        {"parameters": "uncertain"},
        {"parameters": "uncertain", "observer": "local"},
        {"parameters": "uncertain", "n": 4},
    ],
)
def test_large_and_uncertain_observers_agree_with_infer(arguments):
    env = gym.make("OUDiscover-v0", **arguments)
    obs, _, infos = episode(env, np.sign(random_actions(env, 8)))
    posterior = ouenvs.infer(infos["values"], infos["held"], **{k: v for k, v in arguments.items() if k != "n"})
    np.testing.assert_allclose(obs[-1, 2 * env.unwrapped.settings.n :], as_belief(posterior.links), atol=1e-3)
    assert infos["entropy"][-1] == pytest.approx(posterior.entropy, abs=1e-3, rel=1e-6)


def test_under_a_kilobyte_an_environment():
    import tracemalloc

    gym.make_vec("OUDiscover-v0", 16).reset()
    tracemalloc.start()
    env = gym.make_vec("OUDiscover-v0", 20_000)
    env.reset(seed=0)
    env.step(np.zeros((20_000, 6), np.float32))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * 20_000
