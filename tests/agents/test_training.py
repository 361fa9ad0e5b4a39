import json
import shutil
import warnings
from contextlib import suppress
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import ouagents
import ouenvs
from ouagents.policies.network import SavedPolicy
from ouagents.training.job import Job
from ouagents.training.run import run_job
from rollouts import random_actions, same, short

sb3 = pytest.importorskip("stable_baselines3")
from stable_baselines3.common.env_checker import check_env  # noqa: E402
from stable_baselines3.common.env_util import make_vec_env  # noqa: E402
from stable_baselines3.common.evaluation import evaluate_policy  # noqa: E402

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


def test_methods_and_metadata_equal_dummy_vec_envs():
    shown = {"render_mode": "rgb_array"}
    envs = ouagents.make_sb3_env("OUDiscover-v0", 3, 1, **shown), make_vec_env("OUDiscover-v0", 3, 1, env_kwargs=shown)
    assert envs[0].metadata == envs[1].metadata
    results = []
    for env in envs:
        env.reset()
        one = env.env_method("reset", seed=5, options={"network": ouenvs.PAPER_NETWORKS[3]}, indices=1)
        stepped = env.step(np.ones((3, 6), np.float32))
        results.append([one, stepped, env.env_method("reset", seed=7), env.env_method("has_wrapper_attr", "network")])
    same(*results)
    with pytest.raises(ValueError, match="use step"):
        envs[0].env_method("step", np.zeros(6))


def test_a_short_training_beats_round_robin(tmp_path):
    curve = ouagents.train("OUDiscover-v0", tmp_path, steps=200_000)
    assert ouagents.compare(policies=["round-robin", tmp_path], episodes=500).summary()[1]["steps_ratio_ci"][1] < 0.9
    assert curve["deterministic"].iloc[-1] == json.loads((tmp_path / "card.json").read_text())["deterministic"]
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


TINY = QUICK | {"trials": 10, "width": 4, "depth": 1, "steps": 500}  # as in run_v1, which release 0.1.0 wrote


def test_the_card_takes_the_better_way_of_playing_unless_told(tmp_path):
    ends = {
        way: ouagents.train("BuckleStream-v0", tmp_path / str(way), deterministic=way, **TINY | {"steps": 20}).iloc[-1]
        for way in (None, False, True)
    }
    assert ends[None]["return"] == ends[True]["return"] > ends[False]["return"]  # noise spoils a forecast
    cards = [json.loads((tmp_path / str(way) / "card.json").read_text()) for way in ends]
    assert [card["deterministic"] for card in cards] == [True, False, True]


@pytest.mark.parametrize("moves", range(6))
def test_a_kill_at_any_point_of_the_last_save(moves, tmp_path, monkeypatch):
    """A save moves in the checkpoint, the arrays, the card and the curve; the plot follows the last."""
    import torch

    job, replace, done = Job.checked("BuckleStream-v0", "ppo", 0, TINY | {"steps": 20}), Path.replace, []

    def die(draft, path):
        if path.name == "checkpoint.pt" and torch.load(draft)["steps"] > 20:
            done.append(0)
        if done and len(done) > moves:
            raise KeyboardInterrupt
        done.extend(done[:1])
        return replace(draft, path)

    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(Path, "replace", die)
        run_job(job, tmp_path)
    assert len(done) == moves + 1
    policy, curve = run_job(job, tmp_path, resume=True)
    saved, state = SavedPolicy.load(tmp_path), torch.load(tmp_path / "checkpoint.pt")
    np.testing.assert_array_equal(
        saved.layers[0][0], state["parameters"]["policy"]["mlp_extractor.policy_net.0.weight"]
    )
    assert saved.card["steps"] == state["steps"] == policy.card["steps"] > 20
    assert pd.read_csv(tmp_path / "curve.csv")["trained"].tolist() == curve["trained"].tolist()


@pytest.mark.parametrize("emptied", ["policy.npz", "card.json", "curve.csv"])
def test_a_version_1_run_is_mended_and_goes_on(emptied, tmp_path):
    old = Path(__file__).parent / "run_v1"
    (shutil.copytree(old, tmp_path, dirs_exist_ok=True) / emptied).write_bytes(b"")
    ouagents.train("BuckleStream-v0", tmp_path, resume=True, **TINY)
    assert SavedPolicy.load(tmp_path).digest == SavedPolicy.load(old).digest
    before = pd.read_csv(old / "curve.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "curve.csv")[before.columns], before)
    assert ouagents.train("BuckleStream-v0", tmp_path, resume=True, **TINY | {"steps": 700})["trained"].max() >= 700


def test_a_run_goes_on_with_the_defaults_that_it_began_with(tmp_path):
    small = {"n_envs": 16, "n_steps": 16, "batch_size": 128, "width": 4, "depth": 1}
    released = {"learning_rate": 0.0015, "gamma": 0.99, "reward_scale": 1.0, "n_epochs": 3, "gae_lambda": 0.5}
    for folder, given in {"old": released | {"ent_coef": 0.01}, "new": {}}.items():
        ouagents.train("OUDiscover-v0", tmp_path / folder, steps=200, **small, **given)
        assert len(ouagents.train("OUDiscover-v0", tmp_path / folder, resume=True, steps=300, **small)) > 1
    assert [SavedPolicy.load(tmp_path / each).card["recipe"]["gamma"] for each in ("old", "new")] == [0.99, 0.95]


def test_two_runs_never_share_a_folder(tmp_path):
    job, refusals = Job.checked("BuckleStream-v0", "ppo", 0, TINY | {"steps": 20}), []

    def intrude(_):
        if not refusals:
            for resume in (False, True):
                with pytest.raises(BlockingIOError, match="another run") as refusal:
                    run_job(job, tmp_path, resume)
                refusals.append(refusal)

    run_job(job, tmp_path, advance=intrude)
    assert len(refusals) == 2
