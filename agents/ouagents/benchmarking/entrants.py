"""Who plays each task: one policy for all, a policy for each, a folder of runs, or what a function trains."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from gymnasium.vector import VectorEnv

from ouagents.benchmarking.suite import Suite
from ouagents.policies.catalog import find_policy, load_policy, policy_names
from ouagents.policies.network import ARRAYS, CARD, SavedPolicy
from ouagents.training.job import Job
from ouenvs import checks, loading

Lineup = dict[str, list[Any]]
"""By a task's id, its runs: each a policy, a `Job` or a `Training`. A task without any is not played."""
_ALIKE = ("algo", "recipe", "given", "wrappers")  # in the cards of runs that differ only in their seed


@dataclass(frozen=True)
class Training:
    """One call of a user's training function, which is given as itself or as its `module:function`."""

    function: Callable[..., Any] | str
    env_id: str
    seed: int

    def __call__(self, scratch: Path) -> Any:
        function = loading.load(self.function, reread=True)
        folder = {"out": scratch} if "out" in loading.signature(function).parameters else {}
        if (policy := function(self.env_id, seed=self.seed, **folder)) is None:
            raise ValueError("the training function returned nothing: return the policy, or its folder")
        return policy


def refusal(policy: Any, env: VectorEnv) -> str:
    """Why a policy cannot play an env, or nothing if it can."""
    try:
        load_policy(policy, env)
    except ValueError as error:
        return str(error) or "the policy refuses this task"
    return ""


def line_up(policy: Any, suite: Suite, envs: Mapping[str, VectorEnv]) -> Lineup:
    """The runs that one of `benchmark`'s policies stands for. `envs` has one of each of the chosen tasks, by id."""
    lineup: Lineup = {task: [policy] for task in envs}
    if isinstance(policy, Mapping):
        checks.known(f"task of {suite.name}:", policy, [task.id for task in suite.tasks])
        lineup = {task: _listed(policy[task]) for task in envs if task in policy}
    elif isinstance(policy, str | PathLike) and not any(policy in policy_names(env) for env in envs.values()):
        folder = Path(policy).expanduser()
        if folder.is_dir() and not any((folder / name).exists() for name in (CARD, ARRAYS)):
            lineup = _runs_in(folder, suite, list(envs))
    reasons = []
    for reason in (refusal(each, envs[task]) for task, runs in lineup.items() for each in runs):
        if not reason:
            return {task: [_sendable(each, envs[task]) for each in runs] for task, runs in lineup.items()}
        reasons.append(reason)
    raise ValueError(reasons[0] if reasons else f"it has no run for {', '.join(envs)}")


def trainings(train: Any, suite: Suite, seeds: Sequence[int], settings: Mapping[str, Any]) -> Lineup:
    """The runs of an algorithm's name, or of a training function."""
    if not (seeds := list(dict.fromkeys(checks.integer("a training seed", seed) for seed in seeds))):
        raise ValueError("training needs at least one seed")
    if isinstance(train, str) and ":" not in train:
        return {task.id: [Job.checked(task.id, train, seed, settings) for seed in seeds] for task in suite.tasks}
    if settings:
        raise ValueError("steps and settings are for ppo or sac: a training function has its own")
    if isinstance(train, str) and (file := train.rpartition(":")[0]).endswith(".py"):
        train = f"{Path(file).expanduser().resolve()}{train.removeprefix(file)}"
    try:
        signature = loading.signature(loading.load(train, reread=True))
        signature.bind("", seed=0, **{"out": None} if "out" in signature.parameters else {})
    except TypeError:
        raise ValueError(f"{train!r} is not a training function: it takes env_id, seed and perhaps out") from None
    return {task.id: [Training(train, task.environment.name, seed) for seed in seeds] for task in suite.tasks}


def _listed(runs: Any) -> list[Any]:
    return list(runs) if isinstance(runs, list | tuple) else [runs]


def _sendable(policy: Any, env: VectorEnv) -> Any:
    """A saved policy as its arrays, since a worker may have no disk in common with us. Any other stays as it is."""
    if not isinstance(policy, str | PathLike) or refusal(policy, env):
        return policy
    return found if isinstance(found := find_policy(fspath(policy), env), SavedPolicy) else fspath(policy)


def _runs_in(folder: Path, suite: Suite, chosen: Sequence[str]) -> Lineup:
    """Each run plays the task that it was trained on. If none was trained on any in the suite, all play all."""
    cards = sorted(path for path in folder.rglob(CARD) if not path.parent.name.startswith("."))
    if not (runs := {path.parent: SavedPolicy.load(path.parent) for path in cards}):
        raise ValueError(f"{folder} holds no saved policy: it has no {CARD}, at any depth")
    names = {task.id: task.environment.name for task in suite.tasks}
    is_general = not any(run.card["env_id"] in names.values() for run in runs.values())
    lineup = {}
    for task in chosen:
        own = {path: run for path, run in runs.items() if is_general or run.card["env_id"] == names[task]}
        first = next(iter(own), folder)
        for path, run in own.items():
            if unlike := [key for key in ("env_id", *_ALIKE) if run.card.get(key) != own[first].card.get(key)]:
                raise ValueError(
                    f"{first} and {path} differ in their {unlike[0]}, so they are not seeds of one method: "
                    "give each method a folder of its own"
                )
        lineup[task] = list({run.digest: run for run in own.values()}.values())  # a copy is not another seed
    return lineup
