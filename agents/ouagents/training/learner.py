"""A Stable-Baselines3 model, set up from a recipe."""

from collections.abc import Callable
from typing import Any

from ouagents.environments import Environment, native
from ouagents.policies.sets import policy_set
from ouagents.policies.views import GraphView
from ouagents.training.adapter import BatchVecEnv, Step
from ouagents.training.recipes import Recipe
from ouagents.training.viewed import ViewedVecEnv


class _Paid(ViewedVecEnv):
    """With the rewards that the recipe gives the learner."""

    scale, gain_weight, is_quiet = 1.0, 0.0, False

    def step_wait(self) -> Step:
        features, reward, done, infos = super().step_wait()
        if self.is_quiet and self.view.expected_reward is not None:
            reward = self.view.expected_reward
        return features, (reward + self.gain_weight * self.view.expected_gain) * self.scale, done, infos


def new_model(
    environment: Environment, algo: str, recipe: Recipe, seed: int, make: Callable[..., Any] | None = None
) -> Any:
    """An untrained model. `make(env_id, n_envs, **arguments)` may give its `VecEnv`, in place of the adapter."""
    import stable_baselines3 as sb3
    import torch

    from ouagents.training.graph_policy import GraphPolicy

    probe, quieter, gain_weight = environment.probe(), {}, 0.0
    if recipe.quiet_rewards and (base := native(probe)) is probe:  # a wrapper may pay in any way
        quieter = policy_set(probe).quiet_arguments(base, recipe.view)
        gain_weight = base.arguments["info_weight"] if "info_weight" in quieter else 0.0
    if make is None:
        batch = BatchVecEnv(environment.make(recipe.n_envs, **quieter), passes_info=False)
        env = _Paid(batch, recipe.view, batch.env)
    else:
        env = _Paid(make(environment.name, recipe.n_envs, **environment.arguments | quieter), recipe.view, probe)
    env.scale, env.gain_weight, env.is_quiet = recipe.reward_scale, gain_weight, bool(quieter)
    shared: dict[str, Any] = {
        "learning_rate": _Falling(recipe.learning_rate),
        "gamma": recipe.gamma,
        "batch_size": recipe.batch_size,
        "policy_kwargs": {
            "net_arch": [recipe.width] * recipe.depth,
            "activation_fn": torch.nn.ReLU,
            "optimizer_kwargs": {"fused": True, "eps": 1e-5},
        },
        "seed": seed % 2**32,
        "device": "cpu",
    }
    if algo == "sac":
        return sb3.SAC("MlpPolicy", env, buffer_size=300_000, learning_starts=5000, ent_coef="auto_0.1", **shared)
    own = {name: getattr(recipe, name) for name in ("n_steps", "n_epochs", "gae_lambda", "ent_coef")}
    if isinstance(env.tried, GraphView):
        shared["policy_kwargs"]["layout"] = env.tried.layout
        return sb3.PPO(GraphPolicy, env, **own, **shared)
    return sb3.PPO("MlpPolicy", env, **own, **shared)


class _Falling:
    def __init__(self, start: float) -> None:
        self.start = start

    def __call__(self, left: float) -> float:
        return self.start * max(left, 0)
