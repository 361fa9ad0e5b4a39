"""Many runs in one go, on this machine's cores or on a Dask cluster.

Each run has a folder named for what decides it, and is finished once that folder has its `result.json`. Workers send
their results back, so they need no shared disk.
"""

import hashlib
import json
import math
import multiprocessing
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

import ouenvs
from ouagents.comparison import MEASURES, estimates, flattened, line_up
from ouagents.evaluation import MAX_EPISODES, make_batch, run_episodes
from ouagents.policies.catalog import find_policy
from ouagents.policies.network import SavedPolicy, replace_files
from ouagents.training.run import CURVE, Job, run_job
from ouenvs import checks

RESULT, TABLE, MAX_RUNS = "result.json", "sweep.csv", 100_000
Outcome = tuple[dict[str, Any], SavedPolicy | None, pd.DataFrame | None]


@dataclass(frozen=True)
class Run:
    """One cell of a sweep: a policy that is trained and then evaluated, or one that is only evaluated."""

    env_id: str
    label: str
    seed: int
    varied: dict[str, Any]
    arguments: dict[str, Any]
    episodes: int
    policy: Any

    @property
    def name(self) -> str:
        """Its folder. The same work gets the same name, whatever else the sweep holds."""
        policy = self.policy
        made = asdict(policy.recipe) if isinstance(policy, Job) else None
        if isinstance(policy, SavedPolicy):
            made = {
                "layers": hashlib.sha256(
                    b"".join(part.tobytes() for layer in policy.layers for part in layer)
                ).hexdigest()
            }
        decided = json.dumps([self.env_id, self.label, self.seed, self.arguments, self.episodes, made], sort_keys=True)
        return f"seed{self.seed}-{hashlib.sha256(decided.encode()).hexdigest()[:10]}"


def plan(
    env_id: str,
    seeds: Sequence[int],
    vary: Mapping[str, Sequence[Any]],
    settings: Mapping[str, Any],
    algo: str,
    policies: Sequence[str] | None,
    episodes: int,
) -> list[Run]:
    """Every run of a sweep, checked. With `policies`, those are evaluated and nothing is trained."""
    env_id, runs = ouenvs.checked_id(env_id), []
    checks.integer("episodes", episodes, 2, MAX_EPISODES)
    checks.integer(
        "the number of runs", len(seeds) * len(policies or "1") * math.prod(map(len, vary.values())), 1, MAX_RUNS
    )
    for values in product(*vary.values()):
        varied = dict(zip(vary, values, strict=True))
        merged = {**settings, **varied}
        if policies:
            line_up(env_id, policies, None, merged)
            found = {label: find_policy(label, make_batch(env_id, 1, merged)) for label in policies}
            # A saved policy travels as its arrays; a worker finds any other by its name.
            sent = {label: policy if isinstance(policy, SavedPolicy) else label for label, policy in found.items()}
            runs += [
                Run(env_id, label, checks.integer("seed", s), varied, merged, episodes, sent[label])
                for label in sent
                for s in seeds
            ]
        else:
            jobs = [Job.checked(env_id, algo, seed, merged) for seed in seeds]
            runs += [Run(env_id, job.algo, job.seed, varied, job.arguments, episodes, job) for job in jobs]
    return list({run.name: run for run in runs}.values())


def perform(run: Run) -> Outcome:
    """What a worker does. It keeps to one thread, so that the numbers do not depend on the machine's cores."""
    with threadpool_limits(1):
        trained, curve = run_job(run.policy, None) if isinstance(run.policy, Job) else (None, None)
        episodes = run_episodes(run.env_id, trained or run.policy, run.episodes, run.seed, run.arguments).episodes
    return flattened(estimates(episodes)), trained, curve


def missing(runs: Sequence[Run], out: Path) -> list[Run]:
    """The runs that are not finished."""
    return [run for run in runs if not (out / run.name / RESULT).exists()]


def run_sweep(
    runs: Sequence[Run],
    out: Path,
    workers: int | None = None,
    scheduler: str | None = None,
    advance: Callable[[float], None] = lambda runs: None,
) -> list[dict[str, Any]]:
    """Do what is missing, keep each result as it comes, and return one row for each run."""
    if todo := missing(runs, out):
        if scheduler is None and isinstance(todo[0].policy, Job):
            checks.extra("stable_baselines3", "train")
        failures = []
        with _executor(len(todo), workers, scheduler) as executor:
            out.mkdir(parents=True, exist_ok=True)
            futures = {executor.submit(perform, run): run for run in todo}
            for future in as_completed(futures):
                if error := future.exception():
                    failures.append(error)
                else:
                    _keep(futures[future], future.result(), out)
                advance(1)
        if failures:
            raise ValueError(
                f"{len(failures)} of {len(todo)} runs failed, and the rest are kept in {out}. "
                f"The first gave {type(failures[0]).__name__}: {failures[0]}"
            )
    return [
        {"run": run.name, "policy": run.label, "seed": run.seed}
        | {f"set {key}" if key in MEASURES else key: value for key, value in run.varied.items()}
        | json.loads((out / run.name / RESULT).read_text())["figures"]
        for run in runs
    ]


def as_table(rows: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """A sweep's rows, with the ends of each interval in columns of their own."""

    def cells(key: str, value: Any) -> dict[str, Any]:
        return {f"{key[:-3]}_low": value[0], f"{key[:-3]}_high": value[1]} if key.endswith("_ci") else {key: value}

    return pd.DataFrame([{name: cell for pair in row.items() for name, cell in cells(*pair).items()} for row in rows])


def _keep(run: Run, outcome: Outcome, out: Path) -> None:
    (figures, trained, curve), folder = outcome, out / run.name
    folder.mkdir(exist_ok=True)
    if trained is not None and curve is not None:
        trained.save(folder)
        curve.to_csv(folder / CURVE, index=False)
    about = {
        "env_id": run.env_id,
        "policy": run.label,
        "seed": run.seed,
        "arguments": run.arguments,
        "episodes": run.episodes,
    }
    replace_files({folder / RESULT: json.dumps({"version": 1, **about, "figures": figures}, indent=2).encode()})


@contextmanager
def _executor(jobs: int, workers: int | None, scheduler: str | None) -> Iterator[Executor]:
    if scheduler is None:
        count = min(jobs, (os.cpu_count() or 1) if workers is None else checks.integer("workers", workers, 1))
        pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"))
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)
        return
    try:
        client = checks.extra("distributed", "cluster").Client(scheduler, timeout=15)
    except OSError:
        raise OSError(f"no Dask scheduler answers at {scheduler}: start one with `dask scheduler`") from None
    with client:
        yield client.get_executor(pure=False)
