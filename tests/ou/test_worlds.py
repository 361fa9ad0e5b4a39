"""Delays, shapes, unknown parameters and change, against a direct reading of their formulas."""

from functools import partial
from itertools import combinations

import gymnasium as gym
import numpy as np
import pytest

import direct_worlds as direct
import ouenvs
from rollouts import episode, play_vector, random_actions, same


def cubic(x):
    return x**3 / 1e4


FEATURES = {
    "lags": {"lags": [1, [2, 3, 4], 6]},
    "shapes": {"shapes": ["linear", "above:30", "saturating"]},
    "parameters": {"omega": [0.05, 0.2], "sigma": [3, 8, 12]},
    "change": {"switch_prob": 0.02},
}
WORLDS = FEATURES | {f"{a} and {b}": FEATURES[a] | FEATURES[b] for a, b in combinations(FEATURES, 2)}
WORLDS["all, and an own shape"] = {
    "lags": [2, 5],
    "shapes": ["abs", "near:-40", cubic],
    "omega": [0.1, 0.3],
    "sigma": [2, 20],
    "switch_prob": 0.1,
    "strengths": [-1, 0, 0.5],
    "link_prob": 0.8,
}
each_world = pytest.mark.parametrize("world", WORLDS.values(), ids=WORLDS)


def run(env, steps, seed):
    """One episode with holds that last, and often reach the bounds: observations, infos and each row's truth."""
    actions = 1.3 * random_actions(env, steps // 15, seed).repeat(15, 0)
    rows = [(*env.reset(seed=seed), env.unwrapped.truth_parts)]
    rows += [(*env.step(action)[::4], env.unwrapped.truth_parts) for action in actions]
    obs, infos, truth = zip(*rows, strict=True)
    return np.array(obs), {key: np.array([info[key] for info in infos]) for key in infos[0]}, truth


@each_world
@pytest.mark.parametrize("observer", ["normative", "local"])
def test_live_and_offline_posteriors_equal_the_enumeration(world, observer):
    envs = {g: gym.make("OUIntervene-v0", observer=observer, gain=g, **world) for g in ("entropy", "surprise", "truth")}
    for steps, seed in [(15, 1), (450, 4)]:
        runs = {gain: run(env, steps, seed) for gain, env in envs.items()}
        obs, infos, truth = runs["entropy"]
        exact = direct.observe(infos["values"], infos["held"], observer, truth, **world)
        np.testing.assert_allclose(infos["entropy"], exact["entropy"], atol=2e-3)
        np.testing.assert_allclose(runs["surprise"][1]["info_gain"], exact["surprise"], rtol=1e-3, atol=2e-3)
        np.testing.assert_allclose(runs["truth"][1]["info_gain"][1:], np.diff(exact["truth"]), rtol=1e-3, atol=2e-3)

        env = envs["entropy"].unwrapped
        offline = ouenvs.infer(infos["values"], infos["held"], observer, **{"omega": 0.1, "sigma": 5} | world)
        assert offline.entropy == pytest.approx(exact["entropy"][-1], abs=1e-3)
        for name in ("links", "lags", "shapes", "omegas", "sigmas"):
            np.testing.assert_allclose(getattr(offline, name), exact[name], atol=1e-4)
            np.testing.assert_allclose(getattr(env.posterior, name), exact[name], atol=1e-3)
        for name, part in env.observer.belief_parts.items():
            expected = exact[name][~np.eye(3, dtype=bool)] if exact[name].ndim == 3 else exact[name]
            np.testing.assert_allclose(obs[-1, env.observation_parts["belief"]][part], expected.ravel(), atol=1e-3)
    assert (abs(infos["values"]) == 100)[~infos["held"]].any()


@each_world
def test_a_step_follows_the_formula_with_the_plain_worlds_noise(world):
    _, infos, truth = run(gym.make("OUIntervene-v0", **world), 60, 2)
    plain = ouenvs.simulate(np.zeros((3, 3)), 60, omega=1, sigma=1, seed=2).values[1:]
    free = (~infos["held"] & (abs(infos["values"]) < 100))[1:]
    np.testing.assert_allclose(direct.noise(infos["values"], truth, **world)[free], plain[free], atol=1e-4)
    hands = np.where(infos["held"], infos["values"], np.nan)[1:]
    again = ouenvs.simulate(truth[0]["network"], 60, interventions=hands, seed=2, **world)
    np.testing.assert_allclose(again.values, infos["values"], atol=1e-3)
    same(again.truth, truth[-1])


@each_world
def test_the_normative_observer_is_calibrated(world):
    """Of the things to which it gives a probability near p, a share p is true."""
    env = gym.make_vec("OUIntervene-v0", 3000, observer="normative", **world)
    belief = episode(env, random_actions(env, 6).repeat(2, 0))[0][-1][:, env.observation_parts["belief"]]
    truth = env.truth_parts
    for name, part in env.observer.belief_parts.items():
        options = env.settings.strengths if name == "links" else range(len(getattr(env.settings, name)))
        true = truth["network" if name == "links" else f"{name[:-1]}_index"]
        is_true = ((ouenvs.to_links(true) if true.ndim == 3 else true)[..., None] == np.array(options)).ravel()
        said = belief[:, part].ravel()
        for low in np.arange(0, 1, 0.2):
            near = (said >= low) & (said <= low + 0.2)
            spread = np.sqrt((said * (1 - said))[near].sum())
            assert abs(is_true[near].sum() - said[near].sum()) <= 5 * spread + 1, (name, low)


@pytest.mark.parametrize("env_id", ["OUDiscover-v0", "OUIdentify-v0", "OUControlBelief-v0"])
def test_every_task_conforms_in_a_world_with_everything(env_id):
    hands = {"holdable": [0, 1], "move_cost": 0.5, "hold_budget": 6, "networks": "uniform", "observer": "normative"}
    ouenvs.check_task(env_id, **WORLDS["all, and an own shape"], **hands)


def test_the_observation_holds_the_recent_values():
    env = gym.make("OUControl-v0", lags=[1, 4], hold_budget=5)
    obs, _, infos = episode(env, random_actions(env, 9), options={"values": [10, 20, 30]})
    parts = env.unwrapped.observation_parts
    assert list(parts) == ["values", "held", "recent", "budget", "band", "time_left"]
    for row in range(10):
        earlier = infos["values"][np.maximum(row - np.arange(1, 4), 0)]
        np.testing.assert_allclose(100 * obs[row, parts["recent"]], earlier.ravel(), rtol=1e-6)
    assert set(abs(obs[:, parts["band"]]).ravel()) == {np.float32(0.6)}


def test_the_truths_parts_bring_a_world_back():
    world = WORLDS["lags and parameters"] | FEATURES["shapes"]
    first, second = (gym.make_vec("OUIntervene-v0", 20, **world) for _ in range(2))
    first.reset(seed=0)
    second.reset(seed=100, options=first.truth_parts)
    same(second.truth_parts, first.truth_parts)
    second.reset()
    assert all((second.truth_parts[name] != part).any() for name, part in first.truth_parts.items())
    for options, cause in [({"lag_index": np.full((3, 3), 3)}, "from 0 to 2"), ({"hidden_links": [1, 0, 0]}, "no use")]:
        with pytest.raises(ValueError, match=cause):
            second.reset(options=options)


def test_causes_change_as_often_as_they_should():
    env = gym.make_vec("OUIntervene-v0", 20_000, switch_prob=0.3)
    env.reset(seed=0)
    before = env.network
    env.step(np.ones((20_000, 6)))
    changed = (env.network != before).any(1)
    np.testing.assert_allclose(changed.mean(0), 0.3 * 8 / 9, atol=0.01)
    assert abs(np.corrcoef(changed.T) - np.eye(3)).max() < 0.03


def test_acyclic_networks_have_no_loops_and_no_favoured_order():
    env = gym.make_vec("OUDiscover-v0", 5000, n=4, networks="acyclic")
    env.reset(seed=0)
    assert not np.linalg.matrix_power(abs(env.network), 4).any()
    np.testing.assert_allclose(ouenvs.to_links(abs(env.network).mean(0)), 1 / 3, atol=0.025)


def test_hands_keep_to_their_reach_and_budget_and_pay_for_moves():
    env = gym.make_vec("OUIntervene-v0", 50, holdable=[0, 2], hands=2, hold_budget=7, move_cost=2, hand_speed=90)
    actions = random_actions(env, 20)
    obs, rewards, infos = episode(env, actions)
    wanted = (actions[..., :3] > 0) & [True, False, True]
    np.testing.assert_array_equal(infos["held"][1:], wanted & (wanted.any(-1).cumsum(0) <= 7)[..., None])
    np.testing.assert_allclose(obs[..., -1], 1 - infos["held"].any(-1).cumsum(0) / 7, atol=1e-6)
    moved = np.diff(infos["values"], axis=0) * infos["held"][1:] / 100
    np.testing.assert_allclose(rewards, -2 * (moved**2).sum(-1), atol=1e-5)
    one_hand = gym.make("OUIntervene-v0", holdable=[2])
    assert episode(one_hand, [[1, 1, 0.1, 0, 0, 0]])[2]["held"][1].tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("env_id", "arguments", "space", "choice", "action"),
    [
        ("OUDiscover-v0", {"holdable": [0, 2]}, gym.spaces.Discrete(11), 7, [0, 0, 1, 0, 0, -0.5]),
        ("OUControl-v0", {}, gym.spaces.Discrete(6), 5, [1, 1]),
        (
            "OUIdentify-v0",
            {"n": 2, "dense": True},
            gym.spaces.MultiDiscrete([11, 3, 3]),
            [0, 2, 0],
            [0, 0, 0, 0, 1, -1],
        ),
    ],
)
def test_a_discrete_action_stands_for_a_continuous_one(env_id, arguments, space, choice, action):
    discrete, continuous = gym.make(env_id, actions="discrete", **arguments), gym.make(env_id, **arguments)
    assert discrete.action_space == space
    same(episode(discrete, [choice] * 5), episode(continuous, [action] * 5))
    assert discrete.unwrapped.choices.nearest(0.9 * np.array(action)).tolist() == choice
    native, sync = (gym.make_vec(env_id, 3, mode, actions="discrete", **arguments) for mode in (None, "sync"))
    choices = [native.action_space.sample() for _ in range(20)]
    same(play_vector(native, choices, 0), play_vector(sync, choices, 0))
    for bad in (np.add(choice, 20), np.add(choice, -20), np.add(choice, 0.5), [choice]):
        with pytest.raises(ValueError, match="the action"):
            discrete.step(bad)


@pytest.mark.parametrize(
    ("world", "assumed"),
    [
        ({"lags": [1, 4], "sigma": [3, 8]}, {"lags": [1], "sigma": 5}),
        ({"sigma": 9}, FEATURES["lags"] | FEATURES["change"]),
    ],
)
def test_an_observer_weighs_the_evidence_as_it_assumes(world, assumed):
    env = gym.make("OUIntervene-v0", observer="normative", assumed=assumed, **world)
    obs, infos, _ = run(env, 30, 0)
    same(infos["values"], run(gym.make("OUIntervene-v0", **world), 30, 0)[1]["values"])
    exact = direct.observe(infos["values"], infos["held"], **world | assumed)
    np.testing.assert_allclose(infos["entropy"], exact["entropy"], atol=1e-3)
    same(run(ouenvs.BayesianObserver(gym.make("OUIntervene-v0", **world), assumed=assumed), 30, 0)[0], obs)
    same(run(gym.make("OUIntervene-v0", **env.unwrapped.arguments), 30, 0)[0], obs)


def test_the_posterior_of_a_richer_world_sums_over_all_but_strengths():
    world = {"lags": [1, 3], "omega": [0.1, 0.2], "sigma": 5, "max_parents": 1}
    values, held = ouenvs.simulate([[0, 1, 0], [0, 0, -1], [0, 0, 0]], 12, start=[90, 0, 0], seed=0, **world)
    posterior = ouenvs.infer(values, held, **world)
    networks, chances = map(np.array, zip(*posterior.top(200), strict=True))
    assert len(networks) == 125 == len(np.unique(networks, axis=0))
    summed = np.tensordot(chances, networks[..., None] == np.array([-1, 0, 1]), 1) * ~np.eye(3, dtype=bool)[..., None]
    np.testing.assert_allclose(summed, posterior.links, atol=1e-9)
    assert posterior.prob(posterior.best) == pytest.approx(chances[0])


def test_uncertain_parameters_go_with_shapes():
    """Two shapes that are the same function change nothing about the strengths."""
    values, held = ouenvs.simulate(ouenvs.PAPER_NETWORKS[3], 15, start=[80, -30, 0], seed=0)
    infer = partial(ouenvs.infer, values, held, omega=0.1, sigma=5, parameters="uncertain")
    np.testing.assert_allclose(infer(shapes=["linear", lambda x: x]).links, infer().links, atol=1e-9)
    assert abs(infer(shapes=["linear", "abs"]).links - infer().links).max() > 0.05


def test_infer_leaves_out_steps_that_need_a_gap_and_checks_its_defaults():
    world = {"lags": [3], "omega": 0.1, "sigma": 5}
    values, held = ouenvs.simulate([[0, 1], [0, 0]], 300, seed=0, **world)
    gappy, unneeded = values.copy(), held.copy()
    gappy[10, 0], unneeded[[10, 11, 13], 0], unneeded[13, 1] = np.nan, [True, True, False], True
    np.testing.assert_allclose(
        ouenvs.infer(gappy, **world).log_factors, ouenvs.infer(values, unneeded, **world).log_factors
    )
    assert ouenvs.infer(values, lags=[1, 3]).lags[0, 1, 1] > 0.5
    with pytest.raises(ValueError, match="against the default sigma=5, for a larger one"):
        ouenvs.infer(2 * values, lags=[1, 3], bound=None)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"lags": [0]}, "a lag must be from 1"),
        ({"lags": [1, 1]}, "different options"),
        ({"lags": [[2, 2]]}, "different steps"),
        ({"lags": [1.5]}, "whole number"),
        ({"shapes": ["above"]}, "as 'above:30'"),
        ({"shapes": ["linaer"]}, "did you mean 'linear'"),
        ({"omega": []}, "from 1 to 32"),
        ({"sigma": [5, 1e-9]}, "lost in the rounding"),
        ({"omega": [0.1, 0.2], "parameters": "uncertain"}, "one omega"),
        ({"hidden": 1, "lags": [1, 2]}, "does not go with lags"),
        ({"networks": "acyclic", "switch_prob": 0.1}, "makes loops"),
        ({"holdable": [3]}, "holdable must be from 0 to 2"),
        ({"world": ouenvs.SliderWorld, "lags": [2]}, "its own dynamics"),
        ({"observer": ouenvs.SliderObserver, "lags": [2]}, "only the paper's world"),
        ({"assumed": {"sigam": 1}}, "did you mean 'sigma'"),
        ({"assumed": {"lags": [1]}, "lags": [1, 4], "gain": "truth"}, "assume the world's own lags"),
        ({"n": 8, "lags": [1, 2, 3, 4, 5, 6]}, "parent configurations"),
        ({"n": 200, "lags": [1000], "observer": None, "num_envs": 10**6}, "GB of memory"),
    ],
)
def test_what_cannot_be_done_rightly_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        gym.make_vec("OUDiscover-v0", **arguments)
