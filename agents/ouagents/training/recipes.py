"""The settings that `ouagents train` uses for each task."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import gymnasium as gym

from ouagents.policies.policy import task_name
from ouagents.policies.views import VIEWS
from ouenvs import checks

ALGORITHMS = ("ppo", "sac")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How to train. Names that SB3 has too mean what they do there.

    Attributes:
        view: How the network sees the task: see `ouagents.policies.views`.
        steps: Environment steps in all.
        width: Units in each hidden layer. Layers are ReLU.
        depth: Hidden layers.
        learning_rate: At the start. It falls in a line to 0, and so does PPO's `ent_coef`.
        reward_scale: Multiplies the rewards that the learner is given.
        quiet_rewards: Keep the noise of the gains from the learner, where that leaves its aim as it is. In a race,
            whose gains sum to nearly the same in every episode, it is paid for its steps alone. In the experiment it
            is paid each trial's expected gain. In Identify it is paid `dense` rewards, which it never sees as input.
    """

    view: str
    steps: int
    n_envs: int = 512
    width: int = 64
    depth: int = 2
    learning_rate: float = 1.5e-3
    gamma: float = 0.99
    batch_size: int = 2048
    reward_scale: float = 1.0
    quiet_rewards: bool = True
    # PPO's alone
    n_steps: int = 32
    n_epochs: int = 3
    gae_lambda: float = 0.8
    ent_coef: float = 0.01

    def __post_init__(self) -> None:
        checks.choice("view", self.view, VIEWS)
        checks.flag("quiet_rewards", self.quiet_rewards)
        counts = {"steps": 2**53, "n_envs": 2**16, "width": 4096, "depth": 16, "n_steps": 2**16, "n_epochs": 1000}
        for name, most in counts.items():
            checks.integer(name, getattr(self, name), 1, most)
        checks.integer("batch_size", self.batch_size, 2)
        checks.integer("n_envs × n_steps", self.n_envs * self.n_steps, 2, 2**24)
        for name in ("gamma", "gae_lambda", "ent_coef"):
            checks.number(name, getattr(self, name), 0, 1)
        checks.positive("learning_rate", self.learning_rate, 1)
        checks.positive("reward_scale", self.reward_scale)


RECIPE_KEYS = tuple(field.name for field in fields(Recipe))
_PPO_ONLY = RECIPE_KEYS[RECIPE_KEYS.index("n_steps") :]

# By the name of the task's class.
_PPO = {
    "Intervene": Recipe(view="moves", steps=1_500_000, gae_lambda=0.5),
    "Identify": Recipe(view="belief", steps=3_000_000, gae_lambda=0.7, ent_coef=0.0, reward_scale=5.0),
    "Control": Recipe(
        view="steering", steps=5_000_000, n_steps=64, gamma=0.98, ent_coef=0.02, learning_rate=3e-3, reward_scale=0.05
    ),
    "Predict": Recipe(view="belief", steps=1_000_000, gamma=0.0, ent_coef=0.0),
    "Judge": Recipe(view="belief", steps=5_000_000, n_steps=60, gamma=1.0, gae_lambda=0.9, ent_coef=0.0),
    "Experiment": Recipe(
        view="machines", steps=4_000_000, n_steps=40, gamma=1.0, gae_lambda=0.6, learning_rate=3e-3, reward_scale=5.0
    ),
}


def recipe_for(env: Any, algo: str, changes: Mapping[str, Any]) -> Recipe:
    """The task's recipe, with a user's changes."""
    checks.known("training setting", changes, RECIPE_KEYS)
    recipe = _PPO[task_name(env)]
    if checks.choice("algorithm", algo, ALGORITHMS) == "sac":
        sac = {"steps": 1_000_000, "n_envs": 64, "batch_size": 256, "width": 128, "gamma": min(recipe.gamma, 0.95)}
        recipe = replace(recipe, view="belief", quiet_rewards=False, **sac)  # type: ignore[arg-type]
        if idle := [key for key in _PPO_ONLY if changes.get(key, getattr(recipe, key)) != getattr(recipe, key)]:
            raise ValueError(f"{idle[0]} is a setting of ppo, and has no effect on sac")
    recipe = replace(recipe, **changes)
    if isinstance(VIEWS[recipe.view](env, 1).action_space, gym.spaces.Discrete) and algo == "sac":
        raise ValueError(f"sac needs continuous actions, which the view {recipe.view!r} lacks: use 'belief' or 'plain'")
    return recipe
