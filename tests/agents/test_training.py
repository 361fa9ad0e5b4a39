import json
import warnings
import zipfile

import gymnasium as gym
import numpy as np
import pytest

import ouagents
import ouenvs
from ouagents.training.run import Job, run_job
from rollouts import episode, random_actions, same, short

sb3 = pytest.importorskip("stable_baselines3")
from stable_baselines3.common.env_checker import check_env  # noqa: E402
from stable_baselines3.common.env_util import make_vec_env  # noqa: E402
from stable_baselines3.common.evaluation import evaluate_policy  # noqa: E402
from stable_baselines3.common.vec_env import VecNormalize  # noqa: E402

QUICK = {"n_envs": 16, "n_steps": 16, "batch_size": 128, "width": 16}


@pytest.mark.parametrize("env_id", ouenvs.IDS)
def test_sb3s_checker(env_id):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(env_id))


@pytest.mark.parametrize("env_id", ouenvs.IDS)
def test_the_adapter_equals_dummy_vec_env(env_id):
    buffers, steps = [], []
    for env in (ouagents.make_sb3_env(env_id, 3, **short(env_id)), make_vec_env(env_id, 3, env_kwargs=short(env_id))):
        model = sb3.PPO("MlpPolicy", env, n_steps=40, batch_size=60, n_epochs=1, seed=5).learn(240)
        names = ("observations", "actions", "rewards", "episode_starts", "returns", "advantages")
        buffers.append([getattr(model.rollout_buffer, name) for name in names])
        steps.append(
            [(env.step(action), list(env.reset_infos)) for action in np.stack([random_actions(env, 20)] * 3, 1)]
        )
    same(*buffers)
    for ours, theirs in zip(*steps, strict=True):
        for mine, other in zip(ours[0][3], theirs[0][3], strict=True):
            statistics, expected = mine.pop("episode", {}), other.pop("episode", {})
            assert statistics | {"t": 0} == pytest.approx(expected | {"t": 0}, abs=1e-5)
        same(ours, theirs)


def test_the_rest_of_the_vec_env_interface():
    env = ouagents.make_sb3_env("OUDiscover-v0", 2, seed=4, render_mode="rgb_array")
    with pytest.raises(gym.error.ResetNeeded):
        env.step(np.zeros((2, 6)))
    env.set_options([{"network": theta} for theta in ouenvs.PAPER_NETWORKS[:2]])
    env.reset()
    np.testing.assert_array_equal(env.get_attr("network", 1), ouenvs.PAPER_NETWORKS[1:2])
    env.set_attr("note", 3)
    assert env.env_method("get_wrapper_attr", "note") == [3, 3]
    assert not env.has_attr("nothing")
    assert env.render().ndim == 3
    with pytest.raises(ValueError, match="lanes of one batch"):
        env.set_attr("note", 4, indices=0)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        mean, _ = evaluate_policy(ouagents.load_policy("greedy", env.env), env, 100)
    assert mean == pytest.approx(8.2, abs=0.15)


@pytest.mark.parametrize("algo", ["PPO", "A2C", "SAC"])
def test_an_sb3_file_acts_as_its_model_does_with_its_pickles_ruined(algo, tmp_path):
    import torch

    env = gym.make("OUControlBelief-v0")
    options = {"activation_fn": torch.nn.ReLU, "net_arch": [8, 9, 7]} if algo == "A2C" else None
    model = getattr(sb3, algo)("MlpPolicy", env, policy_kwargs=options, seed=0)
    model.save(tmp_path / "whole")
    with zipfile.ZipFile(tmp_path / "whole.zip") as whole, zipfile.ZipFile(tmp_path / "model.zip", "w") as ruined:
        data = {
            k: v | {":serialized:": "x"} if isinstance(v, dict) and ":serialized:" in v else v
            for k, v in json.loads(whole.read("data")).items()
        }
        ruined.writestr("data", json.dumps(data))
        ruined.writestr("policy.pth", whole.read("policy.pth"))
    obs = episode(env, random_actions(env, 50))[0]
    ours = ouagents.load_policy(tmp_path / "model.zip", env).predict(obs, deterministic=True)[0]
    np.testing.assert_allclose(ours, model.predict(obs, deterministic=True)[0], atol=1e-5)
    assert len(ouagents.evaluate("OUControlBelief-v0", model, 3)) == 3
    with pytest.raises(ValueError, match="inputs"):
        ouagents.load_policy(tmp_path / "model.zip", gym.make("OUControl-v0"))


def test_sb3_files_that_cannot_be_read_rightly_are_refused(tmp_path):
    env = gym.make("OUControl-v0")
    (tmp_path / "broken.zip").write_text("not a model")
    sb3.TD3("MlpPolicy", env).save(tmp_path / "td3")
    for name, cause in (("broken.zip", "not a whole"), ("td3.zip", "module:object")):
        with pytest.raises(ValueError, match=cause):
            ouagents.load_policy(tmp_path / name, env)
    sb3.PPO("MlpPolicy", env).save(tmp_path / "ppo")
    VecNormalize(ouagents.make_sb3_env("OUControl-v0")).save(tmp_path / "vec_normalize.pkl")
    with pytest.raises(ValueError, match="observation scaling"):
        ouagents.load_policy(tmp_path / "ppo", env)


def test_a_short_training_beats_round_robin(tmp_path):
    curve = ouagents.train("OUDiscover-v0", tmp_path, steps=200_000)
    assert ouagents.compare(policies=["round-robin", tmp_path], episodes=500).summary()[1]["steps_ratio_ci"][1] < 0.9
    assert curve["trained"].is_monotonic_increasing
    assert (tmp_path / "curve.png").stat().st_size > 5000
    assert list((tmp_path / "tensorboard").glob("events.*"))


@pytest.mark.parametrize("env_id", ouenvs.IDS[1:])
def test_every_id_trains(env_id, tmp_path):
    curve = ouagents.train(env_id, tmp_path, steps=200, **QUICK | short(env_id))
    assert np.isfinite(curve["return"]).all()
    assert len(ouagents.evaluate(env_id, tmp_path, 2, **short(env_id))) == 2


@pytest.mark.parametrize("algo", ["ppo", "sac"])
def test_an_interrupted_run_resumes(algo, tmp_path):
    quick = {key: value for key, value in QUICK.items() if algo == "ppo" or key != "n_steps"}
    job = Job.checked("BuckleStream-v0", algo, 0, quick | {"steps": 7000, "trials": 10})

    def interrupt(row):
        if row["trained"] > 5500:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_job(job, tmp_path, report=interrupt)
    done = json.loads((tmp_path / "card.json").read_text())["steps"]
    with pytest.raises(FileExistsError, match="--resume"):
        run_job(job, tmp_path)
    with pytest.raises(ValueError, match="has trials=10, not 11"):
        run_job(Job.checked("BuckleStream-v0", algo, 0, quick | {"trials": 11}), tmp_path, resume=True)
    before, reported = ouagents.load_policy(tmp_path, gym.make("BuckleStream-v0")).layers[0][0], []
    policy, curve = run_job(job, tmp_path, resume=True, report=reported.append)
    assert done < reported[0]["trained"] <= curve["trained"].iloc[-1] == policy.card["steps"] >= 7000
    assert len(curve) > len(reported)
    assert 0 < abs(policy.layers[0][0] - before).max() < 0.03  # it went on from the same weights
