"""The graph network: one set of weights for any number of variables."""

import json

import gymnasium as gym
import numpy as np
import pytest

import ouagents
from ouagents.ou.graph_view import SliderGraphView
from ouagents.policies.network import ACTIVATIONS, SavedPolicy
from ouagents.policies.sets import SHIPPED
from rollouts import episode, random_actions


def logits(env, observations):
    view = SliderGraphView(env, 1)
    for step, obs in enumerate(observations):
        features = view.see(obs[None], np.array([step == 0]))
    return view.run(SavedPolicy.load(SHIPPED / "ppo-graph").layers, ACTIVATIONS["relu"], features)[0]


@pytest.mark.parametrize("seed", range(4))
def test_renaming_variables_and_turning_their_signs_only_renames_the_moves(seed):
    env, rng = gym.make("OUIntervene-v0"), np.random.default_rng(seed)
    obs, order, signs = episode(env, random_actions(env, 12, seed), seed)[0], rng.permutation(3), rng.choice([-1, 1], 3)
    before = logits(env, obs)
    after = logits(env, np.hstack([obs[:, order] * signs, obs[:, 3 + order]]).astype(np.float32))
    holds = before[1:].reshape(3, 2)[order]
    expected = [before[0], *np.where(signs[:, None] < 0, holds[:, ::-1], holds).ravel()]
    np.testing.assert_allclose(after, expected, atol=0.05 * np.ptp(before))  # the least likely rivals are sampled


def test_numpy_runs_the_network_as_torch_does():
    torch = pytest.importorskip("torch")
    pytest.importorskip("stable_baselines3")
    from ouagents.training.export import from_parameters
    from ouagents.training.job import Job
    from ouagents.training.learner import new_model

    job = Job.checked("OUDiscoverRemote-v0", "ppo", 0, {"n_envs": 8, "n_steps": 8, "batch_size": 64, "width": 10})
    model = new_model(job.environment, "ppo", job.recipe, 0).learn(128)
    features, saved = model._last_obs, from_parameters(model.policy.state_dict(), "relu", {})
    ours = torch.tensor(model.env.view.run(saved.layers, ACTIVATIONS["relu"], features)).log_softmax(1)
    theirs = model.policy.get_distribution(torch.tensor(features)).distribution.logits.detach()
    assert theirs.std() > 1e-4
    np.testing.assert_allclose(ours, theirs, atol=2e-6)


@pytest.mark.parametrize(("n", "episodes"), [(3, 1500), (6, 400)])
def test_one_network_beats_greedy_at_sizes_that_it_never_saw(n, episodes):
    assert json.loads((SHIPPED / "ppo-graph" / "card.json").read_text())["arguments"]["n"] == 5
    assert ouagents.compare("OUDiscover-v0", ["greedy", "ppo-graph"], episodes, n=n).summary()[1]["steps_ratio"] < 0.97


def test_a_graph_network_that_lacks_the_features_is_refused():
    with pytest.raises(ValueError, match=r"this policy has layers of.*trained on OUDiscover-v0"):
        ouagents.load_policy(SHIPPED / "ppo-graph", gym.make("OUControlWide-v0"))
