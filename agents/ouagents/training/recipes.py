"""The settings that `ouagents train` uses for each task."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from ouagents.environments import AnyEnv, single_spaces
from ouagents.policies.policy import choice_counts
from ouagents.policies.sets import find_view, policy_set
from ouenvs import checks

ALGORITHMS = ("ppo", "sac")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How to train. Names that SB3 has too mean what they do there.

    Attributes:
        view: How the network sees the task: "plain", or a view of its policy set.
        steps: Environment steps in all.
        width: Units in each hidden layer. Layers are ReLU.
        depth: Hidden layers.
        learning_rate: At the start. It falls in a line to 0, and so does PPO's `ent_coef`.
        reward_scale: Multiplies the rewards that the learner is given.
        quiet_rewards: Keep the noise of the gains from the learner, where that leaves its aim as it is. Each policy
            set says how, in its `quiet_arguments`.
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


def recipe_for(env: AnyEnv, algo: str, changes: Mapping[str, Any]) -> Recipe:
    """The task's recipe, with a user's changes."""
    found = policy_set(env)
    checks.known("setting in the task's `training`:", found.training, RECIPE_KEYS)
    recipe = Recipe(**found.training)
    if checks.choice("algorithm", algo, ALGORITHMS) == "sac":
        sac = {"steps": 1_000_000, "n_envs": 64, "batch_size": 256, "width": 128, "gamma": min(recipe.gamma, 0.95)}
        view = "plain" if recipe.view == "plain" else "belief"
        recipe = replace(recipe, view=view, quiet_rewards=False, **sac)  # type: ignore[arg-type]
        if idle := [key for key in _PPO_ONLY if changes.get(key, getattr(recipe, key)) != getattr(recipe, key)]:
            raise ValueError(f"{idle[0]} is a setting of ppo, and has no effect on sac")
    recipe = replace(recipe, **changes)
    if choice_counts(find_view(recipe.view, env)(env, 1).action_space) and algo == "sac":
        mend = "use ppo" if choice_counts(single_spaces(env)[1]) else "use 'belief' or 'plain'"
        raise ValueError(f"sac needs continuous actions, which the view {recipe.view!r} lacks here: {mend}")
    return recipe
