"""Users' own tasks, worlds and observers, in NumPy."""

import pickle
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import ouenvs
from rollouts import episode, play_vector, random_actions, same

EXAMPLES = Path(__file__).parents[2] / "examples"
OWN = [str(EXAMPLES / f"own_{kind}.py") for kind in ("task", "world", "observer")]


@pytest.fixture
def registered():
    def register(task, **arguments):
        ouenvs.register("Mine-v0", task, max_episode_steps=20, **arguments)
        return "Mine-v0"

    return register


@pytest.mark.parametrize("file", OWN)
def test_the_examples_conform_and_are_short(file):
    assert len(ouenvs.check_task(file)) == 7
    assert len(Path(file).read_text(encoding="utf-8").splitlines()) <= 60


def test_the_example_task_pays_and_ends_as_it_says():
    env = gym.make_vec(ouenvs.checked_id(OWN[0]), 64, margin=0.3)
    running, ended_early = np.ones(64, bool), 0
    for step, (_, reward, terminated, _, info) in enumerate(play_vector(env, random_actions(env, 100), 0)[1:], 1):
        last = abs(info["values"][:, 2])
        assert not info["held"][:, 2].any()
        np.testing.assert_array_equal(reward[running], last[running] < 30)
        np.testing.assert_array_equal(terminated[running], (last[running] > 80) | (step == 100))
        ended_early += (terminated & running).sum() * (step < 100)
        running &= ~terminated
    assert 0 < ended_early < 64
    assert (env.ceiling, list(env.observation_parts)) == (100, ["values", "held", "time_left", "belief"])


class Local(ouenvs.SliderObserver):
    judges = "local"


@pytest.mark.parametrize("gain", ["entropy", "surprise", "truth"])
@pytest.mark.parametrize(("own", "compiled"), [(ouenvs.SliderObserver, "normative"), (Local, "local")])
def test_the_numpy_observer_equals_the_compiled_one(own, compiled, gain):
    given = {"n": 4, "strengths": [-1, 0, 0.5, 1], "link_prob": 0.6, "gain": gain, "stop_at": 0.7, "sigma": 3}
    envs = [gym.make_vec("OUDiscover-v0", 20, observer=each, **given) for each in (own, compiled)]
    actions = 3 * random_actions(envs[0], 20).repeat(4, 0)
    results = [play_vector(env, actions, 0)[1:] for env in envs]
    for ours, theirs in zip(*results, strict=True):
        for part in range(4):
            np.testing.assert_allclose(ours[part], theirs[part], atol=2e-3)
    assert any(result[2].any() for result in results[0])
    assert any((abs(result[4]["values"]) == 100)[~result[4]["held"]].any() for result in results[0])
    same(*(env.task.correct(env.observer, np.arange(20)) for env in envs))
    assert envs[0].ceiling == pytest.approx(np.inf if gain == "surprise" else envs[0].reset()[1]["entropy"][0])


class AsUsual(ouenvs.SliderWorld):
    def expected(self, values, network):
        return super().expected(values, network)


class Blurred(ouenvs.SliderWorld):
    def sense(self, values):
        return values + 3 * self.random.normal(3)


@pytest.mark.parametrize("env_id", ["OUDiscover-v0", "OUIdentify-v0", "OUControl-v0"])
def test_a_world_stands_behind_any_task(env_id):
    plain, usual, blurred = (gym.make_vec(env_id, 200, world=world) for world in (None, AsUsual, Blurred))
    actions = random_actions(plain, 4)
    (obs, rewards, infos), own, sensed = (episode(env, actions) for env in (plain, usual, blurred))
    np.testing.assert_allclose(own[0], obs, atol=1e-3)
    noise = (sensed[2]["values"] - infos["values"])[abs(infos["values"]) < 85]
    assert (noise.mean(), noise.std()) == pytest.approx((0, 3), abs=0.2)
    np.testing.assert_allclose(sensed[0][..., :3] * 100, sensed[2]["values"], atol=1e-4)
    if plain.observer is None:
        same(sensed[1], rewards)
    else:  # the belief comes from the sensors, not from the true values
        offline = ouenvs.infer(sensed[2]["values"][:, 0], sensed[2]["held"][:, 0], omega=0.1, sigma=5)
        np.testing.assert_allclose(blurred.posterior[0].links, offline.links, atol=1e-3)


class Displaced(ouenvs.SliderTask):
    def setup(self):
        self.target = np.zeros(self.lanes)

    def begin(self, lanes):
        self.target[lanes] = self.random.uniform()[lanes]
        self.values = np.where(lanes[:, None], 20 * self.random.normal(3), self.values)

    def observe(self):
        return {"target": self.target}

    def evidence(self):
        return super().evidence() | {"target": self.target}


def test_a_task_may_start_elsewhere_and_show_more(registered):
    ouenvs.check_task(registered(Displaced, observer="normative"))
    env = gym.make_vec("Mine-v0", 4000)
    obs, info = env.reset(seed=0)
    np.testing.assert_allclose(obs[:, env.observation_parts["target"]][:, 0], info["target"], atol=1e-7)
    np.testing.assert_allclose(obs[:, :3] * 100, info["values"], atol=1e-4)
    assert (info["values"].std(), info["target"].mean()) == pytest.approx((20, 0.5), rel=0.03)
    assert abs(np.corrcoef(info["target"], info["values"].T) - np.eye(4)).max() < 0.06
    same(
        pickle.loads(pickle.dumps(env := gym.make("OUDiscover-v0", observer=f"{OWN[2]}:Forgetful"))).reset(seed=1),
        env.reset(seed=1),
    )


class OwnRandom(ouenvs.SliderTask):
    def reward(self, actions):
        return np.random.random(self.lanes)


class MixesLanes(ouenvs.SliderTask):
    def reward(self, actions):
        return self.values[:, 0] - self.values.mean()


class TooLarge(ouenvs.SliderTask):
    def observe(self):
        return {"raw": self.values}


class Stale(ouenvs.SliderTask):
    def setup(self):
        self.scale = self.settings.bound

    def reward(self, actions):
        return self.values[:, 0] / self.scale


class NeverBegins(ouenvs.SliderTask):
    count = 0

    def reward(self, actions):
        self.count += 1
        return self.count


@pytest.mark.parametrize(
    ("task", "claim"),
    [
        (OwnRandom, "A seed fixes"),
        (NeverBegins, "A seed fixes"),
        (MixesLanes, "A vector env equals"),
        (TooLarge, "lie in their space"),
        (Stale, "Changing an argument.*with bound=60"),
    ],
)
def test_check_task_finds_the_usual_mistakes(task, claim, registered):
    with pytest.raises(ouenvs.ConformanceError, match=claim):
        ouenvs.check_task(registered(task))


@pytest.mark.parametrize(
    ("methods", "cause"),
    [
        ({"reward": lambda self, actions: self.values}, r"must give numbers of shape \(5,\)"),
        ({"reward": lambda self, actions: None}, "but gave None"),
        ({"reward": lambda self, actions: np.nan}, "gave NaN"),
        ({"act": lambda self, actions: actions[:, :2]}, r"shape \(5, 6\)"),
        ({"observe": lambda self: {"values": 0}}, "which it has already"),
        ({"advance": lambda self, actions: self.values.fill(0)}, "read-only"),
    ],
)
def test_a_mistake_in_a_method_is_named(methods, cause, registered):
    with pytest.raises(ValueError, match=cause):
        env = gym.make_vec(registered(type("Mine", (ouenvs.SliderTask,), methods)), 5)
        episode(env, random_actions(env, 1))


def test_a_users_id_works_in_a_fresh_worker():
    env_id = ouenvs.checked_id(OWN[1])
    workers, native = gym.make_vec(env_id, 2, "async", {"context": "spawn"}), gym.make_vec(env_id, 2)
    np.testing.assert_array_equal(workers.reset(seed=0)[0], native.reset(seed=0)[0])
    workers.close()


def test_a_debugger_stops_inside_a_users_method():
    code = f"""
import pdb, gymnasium as gym, ouenvs
env = gym.make(ouenvs.checked_id({OWN[0]!r}))
env.reset(seed=0)
pdb.run("env.step(env.action_space.sample())")
"""
    commands = "break env.unwrapped.task.reward\ncontinue\np self.values.shape\ncontinue\n"
    assert (
        "(1, 3)" in subprocess.run([sys.executable, "-c", code], input=commands, capture_output=True, text=True).stdout
    )


def test_two_versions_of_a_file_keep_their_own_tasks(tmp_path):
    for horizon in (3, 7):
        text = f"import ouenvs\nouenvs.register('Twin-v0', 'OUIdentify-v0', horizon={horizon})"
        (tmp_path / f"twin{horizon}.py").write_text(text)
    for horizon, typed in [(3, ""), (7, ""), (3, ":Twin-v0"), (7, ":twin"), (3, "")]:
        assert gym.make(ouenvs.checked_id(f"{tmp_path}/twin{horizon}.py{typed}")).unwrapped.task.horizon == horizon
