import json
import random
import zipfile

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import ouagents
from rollouts import episode, random_actions

sb3 = pytest.importorskip("stable_baselines3")
import torch  # noqa: E402
from stable_baselines3.common.policies import ActorCriticPolicy  # noqa: E402
from stable_baselines3.common.torch_layers import FlattenExtractor  # noqa: E402
from stable_baselines3.common.vec_env import VecNormalize  # noqa: E402

ID = "OUControl-v0"


def learned(algo, env):
    quick = {"buffer_size": 500, "learning_starts": 500} if algo == "SAC" else {"n_steps": 64}
    return getattr(sb3, algo)("MlpPolicy", env, seed=0, **quick).learn(64)


def observations(env):
    return episode(env, random_actions(env, 50))[0]


@pytest.mark.parametrize("algo", ["PPO", "A2C", "SAC"])
def test_a_file_acts_as_its_model_does_with_its_pickles_ruined(algo, tmp_path):
    env = gym.make("OUControlBelief-v0")
    options = {"activation_fn": torch.nn.ReLU, "net_arch": [8, 9, 7], "log_std_init": 3} if algo == "A2C" else None
    model = getattr(sb3, algo)("MlpPolicy", env, policy_kwargs=options, seed=0)
    model.save(tmp_path / "whole")
    with zipfile.ZipFile(tmp_path / "whole.zip") as whole, zipfile.ZipFile(tmp_path / "model.zip", "w") as ruined:
        data = {
            k: v | {":serialized:": "x"} if isinstance(v, dict) and ":serialized:" in v else v
            for k, v in json.loads(whole.read("data")).items()
        }
        ruined.writestr("data", json.dumps(data))
        ruined.writestr("policy.pth", whole.read("policy.pth"))
    obs, ours = observations(env), ouagents.load_policy(tmp_path / "model.zip", env)
    np.testing.assert_allclose(*(each.predict(obs, deterministic=True)[0] for each in (ours, model)), atol=1e-5)
    inside = [(abs(each.predict(np.tile(obs, (200, 1)))[0]) < 0.9).mean() for each in (ours, model)]
    assert inside[0] == pytest.approx(inside[1], abs=0.015)
    with pytest.raises(ValueError, match="inputs"):
        ouagents.load_policy(tmp_path / "model.zip", gym.make(ID))


@pytest.mark.parametrize("sde", [False, True])
def test_a_live_model_is_sampled_from_the_seed_alone(sde):
    def draws():
        return random.random(), np.random.random(), torch.rand(1).item()

    model, tables = sb3.PPO("MlpPolicy", gym.make("OUDiscover-v0"), use_sde=sde, seed=0), []
    for own in (1, 2):
        sb3.common.utils.set_random_seed(own)
        expected = draws()
        sb3.common.utils.set_random_seed(own)
        model.policy.action_dist.exploration_mat = None
        tables.append(ouagents.evaluate("OUDiscover-v0", model, 60))
        assert draws() == expected
    pd.testing.assert_frame_equal(*tables)
    if not sde:  # untrained, it samples much as `random` does, and its likeliest action hardly holds anything
        assert tables[0]["steps"].mean() < ouagents.evaluate("OUDiscover-v0", model, 60, 0, True)["steps"].mean() / 2


class Doubled(FlattenExtractor):
    def forward(self, observations):
        return 2 * observations


class OwnPolicy(ActorCriticPolicy):
    def make_features_extractor(self):
        return Doubled(self.observation_space)


class ReLU(torch.nn.SiLU):
    pass


def ppo(env, **options):
    return sb3.PPO("MlpPolicy", env, use_sde="squash_output" in options, policy_kwargs=options)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda env: ppo(env, features_extractor_class=Doubled), "features_extractor_class"),
        (lambda env: sb3.PPO(OwnPolicy, env), "only the MlpPolicy"),
        (lambda env: ppo(env, activation_fn=lambda: torch.nn.ReLU()), "activation_fn"),
        (lambda env: ppo(env, activation_fn=ReLU), "activation_fn"),
        (lambda env: ppo(env, squash_output=True), "use_sde"),
        (lambda env: sb3.TD3("MlpPolicy", env), "TD3Policy"),
        (lambda env: pytest.importorskip("sb3_contrib").TQC("MlpPolicy", env), "TQCPolicy"),
        (lambda env: pytest.importorskip("sb3_contrib").CrossQ("MlpPolicy", env), "CrossQPolicy"),
        (lambda env: pytest.importorskip("sb3_contrib").RecurrentPPO("MlpLstmPolicy", env), "Recurrent"),
        (lambda env: ppo(gym.wrappers.NormalizeObservation(env)), "wrappers"),
        (lambda env: ppo(gym.wrappers.RescaleAction(env, np.float32(0), np.float32(1))), "wrappers"),
    ],
)
def test_a_file_that_is_not_stock_is_refused(make, cause, tmp_path):
    model = make(gym.make(ID))
    model.save(tmp_path / "model")
    with pytest.raises(ValueError, match=f"{cause}.*module:object"):
        ouagents.load_policy(tmp_path / "model.zip", gym.make(ID))
    if cause == "wrappers":
        with pytest.raises(ValueError, match=cause):
            ouagents.load_policy(model, gym.make(ID))
    else:
        assert len(ouagents.evaluate(ID, model, 2, horizon=5)) == 2


def test_a_file_that_is_no_model(tmp_path):
    (tmp_path / "broken.zip").write_text("not a model")
    with pytest.raises(ValueError, match="not a whole"):
        ouagents.load_policy(tmp_path / "broken.zip", gym.make(ID))


@pytest.mark.parametrize("env_id", [ID, "OUDiscover-v0", "BuckleJudge-v0"])
@pytest.mark.parametrize("algo", ["PPO", "SAC"])
def test_vec_normalize_is_played_through_or_refused(algo, env_id, tmp_path):
    env, path = gym.make(env_id), tmp_path / "model.zip"
    obs, scaled = observations(env), VecNormalize(ouagents.make_sb3_env(env_id))

    def act(policy):
        return ouagents.load_policy(policy, env).predict(obs, deterministic=True)[0]

    model = learned(algo, scaled)
    model.save(path)
    expected = model.predict(scaled.normalize_obs(obs), deterministic=True)[0]
    for whole in (model, type(model).load(path, scaled)):
        np.testing.assert_array_equal(act(whole), expected)
    for partial in (path, type(model).load(path)):
        with pytest.raises(ValueError, match=r"VecNormalize\.load"):
            act(partial)
    for unscaled in (ouagents.make_sb3_env(env_id), VecNormalize(ouagents.make_sb3_env(env_id), norm_obs=False)):
        model = learned(algo, unscaled)
        model.save(path)
        for policy in (path, type(model).load(path)):
            np.testing.assert_allclose(act(policy), model.predict(obs, deterministic=True)[0], atol=1e-5)
