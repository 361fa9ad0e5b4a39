"""Playing a benchmark's runs, here or in other processes, and keeping each result so that a rerun can skip it."""

import hashlib
import json
import tempfile
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import pandas as pd
from gymnasium.vector.utils import CloudpickleWrapper
from threadpoolctl import threadpool_limits

import ouenvs
from ouagents.benchmarking.aggregates import grouped
from ouagents.benchmarking.entrants import Training, refusal
from ouagents.benchmarking.suite import Entry
from ouagents.comparison import estimates, flattened
from ouagents.environments import as_json
from ouagents.evaluation import run_episodes
from ouagents.policies.catalog import find_policy
from ouagents.policies.network import SavedPolicy
from ouagents.sources import code_digest, conduct, function_digest
from ouagents.training.folder import save_curve, whole_policy
from ouagents.training.job import Job
from ouagents.training.run import run_job
from ouagents.workers import afresh, finish
from ouenvs import loading
from ouenvs.storage import locked, staged

Outcome = dict[str, Any]
"""One run on one entry: the figures of `compare` and the `groups` of its returns; or why it `refused`."""
Advance = Callable[[float], None]


@dataclass(frozen=True)
class Run:
    """One policy, or one training, on a task and on that task's tests of transfer."""

    label: str
    policy: Any
    entries: tuple[Entry, ...]
    seed: int
    deterministic: bool | None

    @property
    def trains(self) -> bool:
        """Whether its policy is yet to be trained."""
        return isinstance(self.policy, Job | Training)

    @property
    def episodes(self) -> int:
        """How many it plays in all."""
        return sum(entry.episodes for entry in self.entries)

    @cached_property
    def folder(self) -> str | None:
        """Named for all that decides its policy; None for code or a live object, which may depend on any file."""
        policy, environment = self.policy, self.entries[0].environment
        made: Any = policy
        if isinstance(policy, SavedPolicy):
            made = conduct(policy, self.deterministic)
        elif isinstance(policy, Job):
            made = [policy.algo, policy.seed, policy.settings]
        elif isinstance(policy, Training):
            made = [function_digest(loading.load(policy.function, reread=True)), policy.seed]
        elif not isinstance(policy, str) or ":" in policy:
            return None
        task = [ouenvs.default_arguments(environment.id), code_digest(environment), ouenvs.__version__]
        return f"{environment.name}-{f'seed{policy.seed}-' if self.trains else ''}{_hash([made, task])}"

    @property
    def file(self) -> str:
        """In that folder, named for all that decides its episodes."""
        played = [[entry.name, entry.episodes] for entry in self.entries]
        return f"result-{_hash([self.seed, self.deterministic, played])}.json"


def outcome_of(episodes: pd.DataFrame) -> Outcome:
    """From the table that `evaluate` gives."""
    figures = flattened(estimates(episodes))
    return figures | {"episodes": len(episodes), "groups": grouped(episodes["return"].to_numpy())}


def perform(
    run: Run, trained: SavedPolicy | None, advance: Advance = lambda episodes: None
) -> tuple[dict[str, Outcome], SavedPolicy | None, pd.DataFrame | None]:
    """A run's outcomes by entry, and any policy and curve that it trained, unless an earlier run `trained` it.

    It keeps to one thread, so that the numbers do not depend on the machine's cores.
    """
    policy, curve, outcomes = trained or run.policy, None, {}
    with threadpool_limits(1), tempfile.TemporaryDirectory() as scratch:
        if isinstance(policy, Job):
            policy, curve = run_job(policy, None)
        elif isinstance(policy, Training) and isinstance(policy := policy(Path(scratch)), str | PathLike):
            policy = find_policy(fspath(policy), run.entries[0].environment.probe())
        for entry in run.entries:
            environment = entry.environment
            try:
                if not (reason := refusal(policy, environment.probe())):
                    played = run_episodes(
                        environment, policy, entry.episodes, run.seed, False, advance, run.deterministic
                    )
                    outcomes[entry.name] = outcome_of(played.episodes)
                elif run.trains and not entry.arguments:
                    raise ValueError(reason)
            except ValueError as error:
                if not entry.arguments:
                    raise ValueError(f"policy {run.label} on {entry.name}: {error}") from error
                reason = str(error)  # a network of the user's may find out only now that the sizes have changed
            if reason:
                outcomes[entry.name] = {"refused": reason}
                advance(entry.episodes)
    is_new = run.trains and trained is None and isinstance(policy, SavedPolicy)
    return outcomes, policy if is_new else None, curve


def play_runs(
    runs: Sequence[Run], out: Path | None, workers: int | None, scheduler: str | None, advance: Advance
) -> list[dict[str, Outcome]]:
    """Each run's outcomes: those that `out` has already, and the others as they are played and kept there."""
    with locked(out) if out else nullcontext():
        folders = [out / run.folder if out and run.folder else None for run in runs]
        results = [_stored(run, folder) for run, folder in zip(runs, folders, strict=True)]
        todo = [i for i, result in enumerate(results) if not result]
        if done := sum(run.episodes for run, result in zip(runs, results, strict=True) if result):
            advance(done)
        trained = [whole_policy(folder) if runs[i].trains and (folder := folders[i]) else None for i in todo]
        calls = [partial(perform, runs[i], policy) for i, policy in zip(todo, trained, strict=True)]

        def keep(index: int, result: Any) -> None:
            results[i := todo[index]], policy, curve = result
            if folder := folders[i]:
                _keep(runs[i], folder, results[i], policy, curve)

        if not calls or (workers == 1 and scheduler is None):
            for index, call in enumerate(calls):
                keep(index, call(advance))
        else:
            sent: list[Any] = [CloudpickleWrapper(call) for call in calls]
            if scheduler is not None:
                sent = [
                    partial(afresh, call) if _has_code(runs[i]) else call for i, call in zip(todo, sent, strict=True)
                ]
            finish(sent, keep, out, workers, scheduler, lambda index: advance(runs[todo[index]].episodes))
    return results


def _has_code(run: Run) -> bool:
    """Whether it runs the user's own files, of which a Dask worker may hold an old version."""
    return run.folder is None or isinstance(run.policy, Training) or ":" in run.entries[0].environment.id


def _stored(run: Run, folder: Path | None) -> dict[str, Outcome]:
    """Nothing, if the result is missing or damaged."""
    with suppress(FileNotFoundError, ValueError, TypeError, KeyError):
        stored = json.loads((folder / run.file).read_bytes()) if folder else {}
        if stored["sha256"] == _hash(stored["outcomes"], 64):
            return dict(stored["outcomes"])
    return {}


def _keep(
    run: Run, folder: Path, outcomes: dict[str, Outcome], policy: SavedPolicy | None, curve: pd.DataFrame | None
) -> None:
    if curve is not None:
        save_curve(folder, curve)
    if policy is not None:
        policy.save(folder)
    about = {"version": 1, "policy": run.label, "seed": run.seed, "sha256": _hash(outcomes, 64)}
    with staged(folder / run.file) as draft:
        draft.write_text(json.dumps(about | {"outcomes": outcomes}) + "\n")


def _hash(value: Any, length: int = 12) -> str:
    return hashlib.sha256(json.dumps(as_json(value), sort_keys=True).encode()).hexdigest()[:length]
