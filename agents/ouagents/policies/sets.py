"""The policies, views and training settings that suit a task."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from ouagents.environments import AnyEnv, NativeEnv, native, single_spaces
from ouagents.policies.policy import PolicyLike, Random
from ouagents.policies.views import View
from ouagents.registration import POLICY_SETS

SHIPPED = Path(__file__).parent.parent / "shipped"


@dataclass(frozen=True, kw_only=True)
class PolicySet:
    """What a task gets by naming it as its `policy_set`.

    Attributes:
        policies: By name, in the order of a comparison.
        slow: Those that are compared only when they are named.
        views: By name, beside "plain".
        training: Where `Recipe` differs from its defaults.
        training_by_id: Where it differs from `training`, for some ids.
        retuned: By id, PPO's settings for one `view`, where they are no longer those of runs that 0.1.0 stored.
        needs_observer: Whether the built-in task pays nothing but an observer's gain.
        quiet_arguments: From an env and a view's name, what `Recipe.quiet_rewards` changes in the learner's env.
    """

    policies: Mapping[str, PolicyLike]
    slow: tuple[str, ...] = ()
    views: Mapping[str, type[View]] = field(default_factory=dict)
    training: Mapping[str, Any]
    training_by_id: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    retuned: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    needs_observer: bool = False
    quiet_arguments: Callable[[NativeEnv, str], dict[str, Any]] = lambda env, view: {}


_SMALL_BATCHES = {"n_envs": 16, "n_steps": 128, "batch_size": 256, "n_epochs": 10, "learning_rate": 1e-3}
PLAIN = PolicySet(
    policies={"random": Random}, training={"view": "plain", "steps": 200_000, "gae_lambda": 0.95, **_SMALL_BATCHES}
)


def policy_set(env: AnyEnv) -> PolicySet:
    """The set that an env's task names, with the task's own policies and training settings.

    Any other env gets `PLAIN`. So does one whose wrappers leave no way to find the parts of its observation or action.
    """
    if (base := native(env)) is None:
        return PLAIN
    task, (seen, done) = base.task, single_spaces(env)
    has_parts = isinstance(seen, Box) and len(seen.shape) == 1 and seen.shape[0] >= len(task.low)
    is_known = task.policy_set in POLICY_SETS and has_parts and done == single_spaces(base)[1]
    found: PolicySet = resolve_name(POLICY_SETS[task.policy_set]) if is_known else PLAIN
    training = {**found.training, **found.training_by_id.get(base.name, {}), **task.training}
    if is_rescaled(env) or not _can_show(found.views.get(training["view"], View), base):
        training["view"] = "belief" if is_known and not is_rescaled(env) else "plain"
    return replace(found, policies={**found.policies, **task.policies}, training=training)


def is_rescaled(env: AnyEnv) -> bool:
    """Whether wrappers have changed the bounds of a task's observation, which built-in policies and views rely on."""
    if (base := native(env)) is None:
        return False
    seen, low = single_spaces(env)[0], base.task.low
    return not (
        isinstance(seen, Box) and np.array_equal(seen.low[: len(low)], low) and (seen.high[: len(low)] == 1).all()
    )


def find_view(name: str, env: AnyEnv) -> type[View]:
    """The view of this name, if it can show this env."""
    views = {key: view for key, view in policy_set(env).views.items() if _can_show(view, env.unwrapped)}
    views["plain"] = View
    if not isinstance(name, str) or name not in views:
        raise ValueError(f"the view {name!r} cannot show {env_name(env)}: use {' or '.join(map(repr, views))}")
    return views[name]


def env_name(env: AnyEnv) -> str:
    """An env's id."""
    if base := native(env):
        return base.name
    return spec.id if (spec := env.unwrapped.spec) else type(env.unwrapped).__name__


def _can_show(view: type[View], base: Any) -> bool:
    return view.can_set(base.action_parts)
