"""A Stable-Baselines3 model, set up from a recipe."""

from collections.abc import Callable, Mapping
from typing import Any

import ouenvs
from ouagents.training.adapter import Step, ViewedVecEnv, make_sb3_env
from ouagents.training.recipes import Recipe


class _Paid(ViewedVecEnv):
    """With the rewards that the recipe gives the learner."""

    scale, gain_weight = 1.0, 0.0

    def step_wait(self) -> Step:
        features, reward, done, infos = super().step_wait()
        return features, (reward + self.gain_weight * self.view.expected_gain) * self.scale, done, infos


def new_model(
    env_id: str,
    arguments: Mapping[str, Any],
    algo: str,
    recipe: Recipe,
    seed: int,
    make: Callable[..., Any] = make_sb3_env,
) -> Any:
    """An untrained model. `make(env_id, n_envs, **arguments)` gives its `VecEnv`."""
    import stable_baselines3 as sb3
    import torch

    face = ouenvs.TaskEnv(env_id, **{key: value for key, value in arguments.items() if key != "max_episode_steps"})
    quieter = _quiet_arguments(face, recipe.view) if recipe.quiet_rewards else {}
    env = _Paid(make(env_id, recipe.n_envs, **{**arguments, **quieter}), recipe.view, face)
    env.scale, env.gain_weight = recipe.reward_scale, face.arguments["info_weight"] if "info_weight" in quieter else 0.0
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
    return sb3.PPO("MlpPolicy", env, **own, **shared)


def _quiet_arguments(face: Any, view: str) -> dict[str, Any]:
    """What `Recipe.quiet_rewards` changes in the environment that the learner plays."""
    given = face.arguments
    if "dense" in given:
        return {"dense": True}
    is_race = given.get("stop_at") and given.get("step_cost", 0) > 0 and given["info_weight"] == 1
    is_foreseen = view == "machines" and given["observer"] == "normative" and not given["switch_prob"]
    return {"info_weight": 0} if is_race or is_foreseen else {}


class _Falling:
    def __init__(self, start: float) -> None:
        self.start = start

    def __call__(self, left: float) -> float:
        return self.start * max(left, 0)
