"""Finding a policy by its name, its folder or file, or `module:object`."""

import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ouenvs
from ouagents.policies import control, discovery, experiment, streams
from ouagents.policies.network import ARRAYS, CARD, NetworkPolicy, SavedPolicy
from ouagents.policies.policy import Array, BatchPolicy, Memory, Policy, Random, task_name
from ouagents.policies.rollouts import DiscoveryPlanner
from ouenvs import checks

SHIPPED = Path(__file__).parent.parent / "shipped"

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
        seed: For the policy's own random choices.
    """
    if isinstance(policy, str | Path):
        policy = find_policy(str(policy), env)
    if isinstance(policy, SavedPolicy):
        return NetworkPolicy(policy, env, seed)
    if not inspect.isclass(policy) and hasattr(policy, "predict"):
        return policy
    if not callable(policy) or (inspect.isclass(policy) and not hasattr(policy, "predict")):
        raise ValueError(f"{policy!r} is not a policy: it needs predict(obs, state, episode_start, deterministic)")
    parameters = inspect.signature(policy).parameters
    if inspect.isclass(policy) or "env" in parameters or not parameters:
        made = policy(**{name: value for name, value in {"env": env, "seed": seed}.items() if name in parameters})
        return load_policy(made, env, seed)
    return _Function(policy, env)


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
    for model in (path, path.with_name(path.name + ".zip")):
        if model.is_file():
            from ouagents.training.export import read_sb3_file

            return read_sb3_file(model)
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
    """As `python -m` would, with the working folder, or the file's own, on the path."""
    folder = Path(module).resolve().parent if module.endswith(".py") else Path.cwd()
    name = Path(module).stem if module.endswith(".py") else module
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    if not all(part for part in name.split(".")) or importlib.util.find_spec(name) is None:
        raise ModuleNotFoundError(f"there is no module {module!r} in {folder} or among the installed packages")
    return importlib.import_module(name)
