"""Finding a policy by its name, its folder or file, or `module:object`."""

import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import ouenvs
from ouagents.policies import control, discovery, experiment, streams
from ouagents.policies.network import ARRAYS, CARD, NetworkPolicy, SavedPolicy
from ouagents.policies.policy import Array, BatchPolicy, Memory, Policy, Random, task_name
from ouagents.policies.rollouts import DiscoveryPlanner
from ouagents.policies.sb3 import LiveModel
from ouenvs import checks

SHIPPED = Path(__file__).parent.parent / "shipped"
_PREDICT = "predict(obs, state, episode_start, deterministic)"
_ARGUMENTS = {"state", "episode_start", "deterministic"}

_DISCOVERY: dict[str, type[BatchPolicy]] = {
    "passive": discovery.Passive,
    "random": discovery.RandomHolds,
    "hold-and-swing": discovery.HoldAndSwing,
    "round-robin": discovery.RoundRobin,
    "greedy": discovery.Greedy,
    "planner": DiscoveryPlanner,
}
_STREAMS: dict[str, type[BatchPolicy]] = {
    "random": Random,
    "buckle": streams.BuckleWatcher,
    "rescorla-wagner": streams.RescorlaWagnerWatcher,
    "counts": streams.Counts,
    "bayes": streams.Bayes,
}
# By the name of the task's class.
_SCRIPTED: dict[str, dict[str, type[BatchPolicy]]] = {
    "Intervene": _DISCOVERY,
    "Identify": _DISCOVERY,
    "Control": {
        "random": Random,
        "pid": control.PID,
        "planner": control.ControlPlanner,
        "planner-local": control.LocalControlPlanner,
        "oracle": control.ControlOracle,
    },
    "Predict": _STREAMS,
    "Judge": _STREAMS,
    "Experiment": {
        "random": Random,
        "alternate": experiment.Alternate,
        "greedy": experiment.GreedyExperimenter,
        "planner": experiment.ExperimentPlanner,
    },
}


def policy_names(env: Any) -> list[str]:
    """The built-in policies for an environment."""
    return [*_SCRIPTED[task_name(env)], *["ppo"] * (SHIPPED / env.unwrapped.name).is_dir()]


def default_policies(env: Any) -> list[str]:
    """All but the slow discovery planner, and but `ppo` where the arguments are not those it was trained with."""
    scripted, face = _SCRIPTED[task_name(env)], env.unwrapped
    as_trained = face.arguments == ouenvs.TaskEnv(face.name).arguments
    return [
        name
        for name in policy_names(env)
        if scripted.get(name) is not DiscoveryPlanner and (name != "ppo" or as_trained)
    ]


def load_policy(policy: Any, env: Any, seed: int | None = 0) -> Policy:
    """A policy for a single or vector environment.

    Args:
        policy: One of these:
            a built-in name, such as "greedy";
            the folder that `ouagents train` wrote, or a `.zip` that Stable-Baselines3 saved;
            an object with Stable-Baselines3's `predict`;
            a class with `predict`, or a function of `env`, that makes such an object;
            a function from (lanes, size) observations to (lanes, action) actions;
            "module:object" or "file.py:object", naming any of the last three.
        env: The environment that it is to play.
        seed: For the random choices of a built-in or saved policy, and for a maker that takes `seed`.
    """
    if isinstance(policy, str | Path):
        policy = find_policy(str(policy), env)
    if isinstance(policy, SavedPolicy):
        return NetworkPolicy(policy, env, seed)
    if not inspect.isclass(policy) and hasattr(policy, "predict"):
        if hasattr(policy, "get_vec_normalize_env"):
            return LiveModel(policy, env)
        return policy if isinstance(policy, BatchPolicy) else _Foreign(policy)
    if not callable(policy) or (inspect.isclass(policy) and not hasattr(policy, "predict")):
        raise ValueError(f"{policy!r} is not a policy: it needs {_PREDICT}")
    parameters = inspect.signature(policy).parameters
    bound = partial(policy, **{name: value for name, value in {"env": env, "seed": seed}.items() if name in parameters})
    is_maker = inspect.isclass(policy) or "env" in list(parameters)[:1] or parameters.keys() <= {"seed"}
    if not _takes(bound, *[None] * (not is_maker)):
        raise ValueError(f"{policy!r} is not a policy: its only required parameters may be obs, env and seed")
    return load_policy(bound(), env, seed) if is_maker else _Function(bound, env)


def _takes(function: Callable[..., Any], *args: Any, **kwargs: Any) -> bool:
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


class _Foreign:
    """Someone else's object with `predict`, which may leave out the parameters that it has no use for."""

    def __init__(self, policy: Any) -> None:
        self.policy = policy
        parameters = inspect.signature(policy.predict).parameters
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
    def __init__(self, function: Callable[[Array], Array], env: Any) -> None:
        super().__init__(env)
        self.function = function

    def act(self, obs: Array, memory: Memory) -> Array:
        return self.function(obs)


def find_policy(text: str, env: Any) -> Any:
    """What a name, a path or `module:object` stands for, not yet bound to the environment."""
    names, path = policy_names(env), Path(text).expanduser()
    if (name := text.lower().replace("_", "-")) in names:
        return _SCRIPTED[task_name(env)].get(name) or SavedPolicy.load(SHIPPED / env.unwrapped.name)
    if path.is_dir() or path.name in (CARD, ARRAYS):
        return SavedPolicy.load(path if path.is_dir() else path.parent)
    if path.suffix == ".py":
        raise ValueError(f"say which object in {text} is the policy, as in {text}:my_policy")
    for model in (path, path.with_name(path.name + ".zip")):
        if model.is_file():
            from ouagents.training.export import read_sb3_file

            return read_sb3_file(model, env)
    module, colon, attribute = text.rpartition(":")
    if colon and attribute.isidentifier():
        found = _import(module)
        if not hasattr(found, attribute):
            raise ValueError(f"{module} has no {attribute!r}")
        return getattr(found, attribute)
    if len(path.parts) > 1 or path.suffix:
        raise FileNotFoundError(f"there is no policy at {text}")
    return checks.choice(f"policy for {env.unwrapped.name}:", text, names)


def _import(module: str) -> Any:
    """A file, with its own folder on the path, or a module, with the working folder on it as for `python -m`."""
    file = Path(module).expanduser().resolve() if module.endswith(".py") else None
    folder = Path.cwd() if file is None else file.parent
    if str(folder) not in sys.path:
        sys.path.insert(0 if file is None else len(sys.path), str(folder))
    if file is not None:
        return _import_file(file, file.read_bytes())
    if not all(module.split(".")) or importlib.util.find_spec(module) is None:
        raise ModuleNotFoundError(f"there is no module {module!r} in {folder} or among the installed packages")
    return importlib.import_module(module)


@cache
def _import_file(file: Path, source: bytes) -> Any:
    """Under a name that holds its whole path, since two versions of a policy often have one file name."""
    spec: Any = importlib.util.spec_from_file_location(f"policy_{str(file).encode().hex()}", file)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    exec(compile(source, file, "exec"), vars(module))  # Python's own cache misses a quick edit that keeps the size
    return module
