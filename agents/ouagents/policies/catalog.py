"""Finding a policy by its name, its folder or file, or `module:object`."""

import inspect
from collections.abc import Callable
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import ouenvs
from ouagents.environments import AnyEnv, native
from ouagents.policies.network import ARRAYS, CARD, NetworkPolicy, SavedPolicy
from ouagents.policies.policy import Array, Batch, BatchPolicy, Memory, Policy, PolicyLike
from ouagents.policies.sb3 import LiveModel
from ouagents.policies.sets import SHIPPED, env_name, is_rescaled, policy_set
from ouenvs import checks, loading

_PREDICT = "predict(obs, state, episode_start, deterministic)"
_ARGUMENTS = {"state", "episode_start", "deterministic"}


def policy_names(env: AnyEnv) -> list[str]:
    """List the policies that an environment has by name.

    Args:
        env: A single or vector env of any id.

    Returns:
        The built-in policies that suit its task, and the task's own. An env from elsewhere has "random".
    """
    shared = policy_set(env).policies  # a network there may not fit a subclass of its task
    return [name for name in _named(env) if not isinstance(shared.get(name), Path) or _accepts(shared[name], env)]


def _named(env: AnyEnv) -> dict[str, PolicyLike]:
    found, shipped = policy_set(env), SHIPPED / env_name(env)
    named = dict(found.policies)
    if found.views and shipped.is_dir():
        named.setdefault("ppo", shipped)
    return named


def default_policies(env: AnyEnv) -> list[str]:
    """All but the slow ones, the built-in ones that refuse this env, and shipped networks where it is not as usual."""
    if (base := native(env)) is None or is_rescaled(env):
        return ["random"]
    named, slow, own = _named(env), policy_set(env).slow, base.task.policies
    shipped = [name for name, policy in named.items() if isinstance(policy, Path) and name not in own]
    names = [name for name in named if name not in (*slow, *shipped)]
    names = [name for name in names if name in own or _accepts(named[name], env)] or names
    is_usual = env is base and (SHIPPED / base.name).is_dir()
    return names + sorted(shipped) * (is_usual and base.arguments == ouenvs.TaskEnv(base.name).arguments)


def _accepts(policy: PolicyLike, env: AnyEnv) -> bool:
    try:
        load_policy(policy, env)
    except ValueError:
        return False
    return True


def load_policy(policy: PolicyLike | SavedPolicy, env: AnyEnv, seed: int | None = 0) -> Policy:
    """A policy for a single or vector environment.

    Args:
        policy: One of these:
            a built-in name, such as "greedy";
            the folder that `ouagents train` wrote, or a `.zip` that Stable-Baselines3 saved;
            an object with Stable-Baselines3's `predict`;
            a class with `predict`, or a function of `env`, that makes such an object;
            a function from (lanes, size) observations to (lanes, action) actions, which may also take `lanes`,
            their numbers in the env;
            "module:object" or "file.py:object", naming any of the last three.
        env: The environment that it is to play.
        seed: For the random choices of a built-in or saved policy, and for a maker that takes `seed`.

    Returns:
        An object with `predict`.
    """
    return _bound(find_policy(fspath(policy), env) if isinstance(policy, str | PathLike) else policy, env, seed)


def _bound(policy: Any, env: AnyEnv, seed: int | None) -> Policy:
    if isinstance(policy, SavedPolicy):
        return NetworkPolicy(policy, env, seed)
    if not inspect.isclass(policy) and hasattr(policy, "predict"):
        if hasattr(policy, "get_vec_normalize_env"):
            return LiveModel(policy, env)
        return policy if isinstance(policy, BatchPolicy) else _Foreign(policy)
    if not callable(policy) or (inspect.isclass(policy) and not hasattr(policy, "predict")):
        raise ValueError(f"{policy!r} is not a policy: it needs {_PREDICT}")
    parameters = loading.signature(policy).parameters
    bound = partial(policy, **{name: value for name, value in {"env": env, "seed": seed}.items() if name in parameters})
    is_maker = inspect.isclass(policy) or "env" in list(parameters)[:1] or parameters.keys() <= {"seed"}
    wants_lanes = not is_maker and "lanes" in list(parameters)[1:]
    if not _takes(bound, *[None] * (not is_maker), **{"lanes": None} if wants_lanes else {}):
        raise ValueError(f"{policy!r} is not a policy: its only required parameters may be obs, lanes, env and seed")
    return load_policy(bound(), env, seed) if is_maker else _Function(bound, env, wants_lanes)


def _takes(function: Callable[..., Any], *args: Any, **kwargs: Any) -> bool:
    try:
        loading.signature(function).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


class _Foreign:
    """Someone else's object with `predict`, which may leave out the parameters that it has no use for."""

    def __init__(self, policy: Any) -> None:
        self.policy = policy
        parameters = loading.signature(policy.predict).parameters
        takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
        self.names = [name for name in _ARGUMENTS if takes_any or name in parameters]
        self.by_position = _takes(policy.predict, *[None] * 4) and not parameters.keys() >= _ARGUMENTS
        if not (self.by_position or _takes(policy.predict, None, **dict.fromkeys(self.names))):
            raise ValueError(f"{type(policy).__name__} is not a policy: it needs {_PREDICT}")

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[Any, Any]:
        given = {"state": state, "episode_start": episode_start, "deterministic": deterministic}
        if self.by_position:
            result = self.policy.predict(observation, *given.values())
        else:
            result = self.policy.predict(observation, **{name: given[name] for name in self.names})
        if not (isinstance(result, tuple) and len(result) == 2):
            raise ValueError("predict must return (actions, state); with no state, return (actions, None)")
        return result


class _Function(BatchPolicy):
    def __init__(self, function: Callable[..., Array], env: AnyEnv, wants_lanes: bool) -> None:
        super().__init__(env)
        self.function, self.wants_lanes = function, wants_lanes

    def act(self, obs: Batch, memory: Memory) -> Batch:
        return self.function(obs, lanes=memory.lanes) if self.wants_lanes else self.function(obs)


def find_policy(text: str, env: AnyEnv) -> Any:
    """What a name, a path or `module:object` stands for, not yet bound to the environment."""
    named = _named(env)
    found = named.get(text, named.get(text.lower().replace("_", "-"), text))
    if not isinstance(found, str | PathLike):
        return found
    path = Path(text := fspath(found)).expanduser()
    if path.is_dir() or path.name in (CARD, ARRAYS):
        return SavedPolicy.load(path if path.is_dir() else path.parent)
    if path.suffix == ".py":
        raise ValueError(f"say which object in {text} is the policy, as in {text}:my_policy")
    for model in (path, path.with_name(path.name + ".zip")):
        if model.is_file():
            from ouagents.training.export import read_sb3_file

            return read_sb3_file(model, env)
    if ":" in text and text.rpartition(":")[2].isidentifier():
        return loading.load(text, reread=True)
    if len(path.parts) > 1 or path.suffix:
        raise FileNotFoundError(f"there is no policy at {text}")
    return checks.choice(f"policy for {env_name(env)}:", text, named)
