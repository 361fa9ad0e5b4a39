"""Ids from elsewhere, wrappers, and asking only about running lanes."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.wrappers import vector

import ouagents
import ouenvs
from ouagents.cli.main import app
from ouagents.policies.catalog import SHIPPED
from ouagents.seeds import evaluation_seeds

RULES = {
    "CartPole-v1": lambda obs: (obs[:, 2] > 0).astype(int),
    "Pendulum-v1": lambda obs: -obs[:, 2:].clip(-2, 2),
    "FrozenLake-v1": lambda obs: obs % 2 + 1,
    "Blackjack-v1": lambda obs: (obs[0] < 17).astype(int),
}


@pytest.mark.parametrize("env_id", RULES)
def test_rows_are_the_episodes_of_a_plain_loop(env_id):
    table, env = ouagents.evaluate(env_id, RULES[env_id], 9, seed=2), gym.make(env_id)
    assert list(table) == ["episode", "return", "steps"]
    for row, seed in zip(table.to_dict("records"), evaluation_seeds(2, 9).tolist(), strict=True):
        obs, rewards, ends = env.reset(seed=seed)[0], [], [False]
        while not any(ends):
            obs, reward, *ends, _ = env.step(
                RULES[env_id](np.array([obs]).T if type(obs) is tuple else np.array([obs]))[0]
            )
            rewards.append(reward)
        assert (row["return"], row["steps"]) == pytest.approx((sum(rewards), len(rewards)))
    pd.testing.assert_frame_equal(table[:3], ouagents.evaluate(env_id, RULES[env_id], 3, seed=2))
    first, second = (ouagents.compare(env_id, episodes=count).episodes for count in (3, 5))
    pd.testing.assert_frame_equal(first, second[:3])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: ouagents.evaluate("CartPol-v1", "random"), "did you mean 'CartPole-v1'"),
        (lambda: ouagents.evaluate("CartPole-v1", "greedy"), "choose from random"),
        (lambda: ouagents.evaluate("CartPole-v1", "random", sigma=1), "cannot be made.*sigma"),
        (lambda: ouagents.evaluate("CartPole-v1", lambda obs: obs[:, 0], 2), "whole numbers"),
        (lambda: ouagents.evaluate("CartPole-v1", "random", wrappers=[gym.wrappers.TimeLimit]), "a vector env"),
        (lambda: ouagents.evaluate("CliffWalking-v1", lambda obs: obs * 0, 1), "give max_episode_steps"),
        (lambda: ouagents.train("Blackjack-v1", "unused"), "FlattenObservation"),
        (lambda: ouagents.train("CartPole-v1", "unused", "sac"), "use ppo"),
    ],
)
def test_mistakes(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


@pytest.mark.parametrize("policy", ["greedy", SHIPPED / "OUDiscover-v0"])
def test_the_observer_as_a_wrapper_gives_the_table_of_the_id(policy):
    race = partial(ouenvs.VectorBayesianObserver, stop_at=0.99)
    wrapped = ouagents.evaluate("OUIntervene-v0", policy, 30, wrappers=[race, vector.DictInfoToList], step_cost=0.1)
    pd.testing.assert_frame_equal(wrapped, ouagents.evaluate("OUDiscover-v0", policy, 30))


def noisy(env):
    return vector.TransformObservation(env, lambda obs: obs + np.random.normal(0, 0.1, obs.shape).astype(np.float32))


def test_noise_hinders_greedy_and_follows_the_seed():
    first, second = (ouagents.evaluate("OUDiscover-v0", "greedy", 60, wrappers=[noisy]) for _ in range(2))
    pd.testing.assert_frame_equal(first, second)
    assert first["steps"].mean() > 1.1 * ouagents.evaluate("OUDiscover-v0", "greedy", 60)["steps"].mean()
    assert list(ouagents.compare(episodes=2, wrappers=[vector.NormalizeObservation]).results) == ["random"]


def test_the_command_takes_wrappers(capsys):
    words = ["compare", "OUIntervene-v0", "--episodes", "3", "--policies", "passive", "--json"]
    app([*words, "--wrapper", "ouenvs:VectorBayesianObserver"], standalone_mode=False)
    assert json.loads(capsys.readouterr().out)[0]["bits"] > 5


def hold(step):
    """The variables in turn, by each lane's own count."""
    return np.hstack([np.eye(3)[step % 3], np.ones((len(step), 3)) * (step[:, None] % 2 * 2 - 1)])


@dataclass
class Count:
    step: np.ndarray


FORMS = {  # a state from (lanes,) counts, and back
    "array": (lambda x: x, lambda state: state),
    "recurrent": (lambda x: (np.tile(x[:, None], (20, 1, 20)),) * 2, lambda state: state[1][0, :, 0]),
    "dict": (lambda x: {"x": x.tolist(), "note": "text"}, lambda state: np.array(state["x"])),
    "dataclass": (Count, lambda state: state.step),
}


@pytest.mark.parametrize("form", [*FORMS, "function", "batch", "opaque"])
def test_a_policy_is_asked_once_for_each_step(form):
    asked, counts = [], np.arange(20)  # each lane starts elsewhere, so that a state in the wrong lane shows

    class Stateful:
        def predict(self, obs, state):
            pack, unpack = FORMS.get(form, (lambda x: lambda: x, lambda state: state()))
            step = np.arange(20) if state is None else unpack(state) + 1
            asked.append(len(obs))
            return hold(step), pack(step)

    class Batch(ouagents.BatchPolicy):
        def remember(self, lanes):
            return {"first": np.arange(lanes)}

        def act(self, obs, memory):
            asked.append(len(obs))
            return hold(memory.first + memory.step)

    def function(obs, lanes):
        asked.append(len(obs))
        counts[lanes] += 1
        return hold(counts[lanes] - 1)

    table = ouagents.evaluate("OUDiscover-v0", {"function": function, "batch": Batch}.get(form, Stateful), 20)
    assert sum(asked) == (20 * table["steps"].max() if form == "opaque" else table["steps"].sum())
    env = gym.make("OUDiscover-v0")
    for lane, seed in enumerate(evaluation_seeds(0, 20).tolist()):
        env.reset(seed=seed)
        ends = [env.step(action)[2] for action in hold(lane + np.arange(table["steps"][lane]))]
        assert ends[-1]


@pytest.mark.parametrize("policy", ["greedy", "ppo"])
def test_built_in_policies_look_ahead_in_running_lanes_alone(policy, monkeypatch):
    asked, outlook = [], ouenvs.ExpectedGain.outlook

    def counting(*args):
        asked.append(len((found := outlook(*args)).best))
        return found

    monkeypatch.setattr(ouenvs.ExpectedGain, "outlook", counting)
    steps = ouagents.evaluate("OUDiscover-v0", policy, 50)["steps"].sum()
    assert sum(asked) == steps + 16 * (policy == "ppo")  # a network's inputs are counted on blank lanes


def test_a_recurrent_model_keeps_each_lanes_memory(monkeypatch):
    contrib = pytest.importorskip("sb3_contrib")
    options = {"n_lstm_layers": 6, "lstm_hidden_size": 6}
    model = contrib.RecurrentPPO("MlpLstmPolicy", "CartPole-v1", policy_kwargs=options, seed=0)
    alone = ouagents.evaluate("CartPole-v1", model, 1, deterministic=True)
    asked, predict = [], model.predict
    monkeypatch.setattr(model, "predict", lambda obs, *rest: asked.append(len(obs)) or predict(obs, *rest))
    table = ouagents.evaluate("CartPole-v1", model, 6, deterministic=True)
    assert sum(asked) == table["steps"].sum() < 6 * len(asked)
    pd.testing.assert_frame_equal(table[:1], alone)


@pytest.mark.parametrize("env_id", ["CartPole-v1", "Pendulum-v1", "FrozenLake-v1"])
def test_a_file_from_sb3_acts_as_its_model(env_id, tmp_path):
    model = pytest.importorskip("stable_baselines3").PPO("MlpPolicy", env_id, seed=0)
    model.policy.action_net.weight.data *= 300
    model.save(tmp_path / "model.zip")
    tables = [
        ouagents.evaluate(env_id, each, 4, 0, True, max_episode_steps=20) for each in (model, tmp_path / "model.zip")
    ]
    pd.testing.assert_frame_equal(*tables, rtol=1e-4)


def test_train_learns_cart_pole(tmp_path):
    pytest.importorskip("stable_baselines3")
    ouagents.train("CartPole-v1", tmp_path, steps=12_000, max_episode_steps=80)
    random, trained = ouagents.compare("CartPole-v1", ["random", tmp_path], 20).summary()
    assert trained["return"] > 3 * random["return"]


@pytest.mark.parametrize(
    ("env_id", "wrappers"),
    [
        ("Pendulum-v1", [vector.NormalizeReward]),
        ("FrozenLake-v1", []),
        ("Blackjack-v1", ["gymnasium.wrappers.vector:FlattenObservation"]),
        ("OUIntervene-v0", [ouenvs.VectorBayesianObserver, noisy]),
        ("OUDiscover-v0", [vector.NormalizeObservation, vector.RecordEpisodeStatistics]),
    ],
)
def test_other_spaces_and_wrappers_train_and_resume(env_id, wrappers, tmp_path):
    pytest.importorskip("stable_baselines3")
    quick = {"n_envs": 4, "n_steps": 8, "batch_size": 32, "max_episode_steps": 5, "wrappers": wrappers}
    ouagents.train(env_id, tmp_path, steps=8, **quick)
    assert ouagents.train(env_id, tmp_path, steps=64, resume=True, **quick)["trained"].max() == 64
    assert len(ouagents.evaluate(env_id, tmp_path, 2, wrappers=wrappers, max_episode_steps=5)) == 2
    with pytest.raises(ValueError, match="has wrappers="):
        ouagents.train(env_id, tmp_path, resume=True, **quick | {"wrappers": [*wrappers, vector.NormalizeReward]})


def test_a_version_1_policy_plays_another_id_of_its_shape():
    ouenvs.register("Longer-v0", "BuckleStream-v0", trials=90)
    assert ouagents.evaluate("Longer-v0", Path(__file__).parent / "policy_v1", 200)["return"].mean() > 20
