"""Many runs in one go, on this machine's cores or on a Dask cluster.

Each run has a folder named for what decides it, and is finished once that folder has a `result.json` for the policy as
it now plays. Workers send their results back, so they need no shared disk.
"""

import hashlib
import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from ouagents.comparison import MEASURES, estimates, flattened, line_up
from ouagents.environments import Environment, Wrapper, as_json
from ouagents.evaluation import MAX_EPISODES, run_episodes
from ouagents.policies.catalog import find_policy
from ouagents.policies.network import SavedPolicy
from ouagents.sources import code_digest, conduct
from ouagents.training.folder import CURVE, save_curve, whole_policy
from ouagents.training.job import Job
from ouagents.training.run import assess, run_job
from ouagents.workers import afresh, finish
from ouenvs import checks
from ouenvs.storage import locked, staged
from ouenvs.terminal.shell import write_csv

RESULT, TABLE, MAX_RUNS = "result.json", "sweep.csv", 100_000
Outcome = tuple[dict[str, Any], SavedPolicy | None, pd.DataFrame | None]


@dataclass(frozen=True)
class Run:
    """One cell of a sweep: a policy that is trained and then evaluated, or one that is only evaluated.

    `code` is the hash of the user's files behind the env, if there are any.
    """

    environment: Environment
    code: str
    label: str
    seed: int
    varied: dict[str, Any]
    episodes: int
    policy: Any
    deterministic: bool | None = None

    @property
    def is_code(self) -> bool:
        """Whether the policy is `module:object`, which may depend on any file, so that no result of it is reused."""
        return isinstance(self.policy, str) and ":" in self.policy

    @property
    def name(self) -> str:
        """Its folder. The same work gets the same name, whatever else the sweep holds."""
        policy = self.policy
        made = asdict(policy.recipe) if isinstance(policy, Job) else None
        if isinstance(policy, SavedPolicy):
            made = {"layers": policy.digest}
        env = self.environment
        own = [self.code, env.wrapper_names] if self.code or env.wrappers else []
        parts = [env.name, self.label, self.seed, as_json(env.arguments), self.episodes, made, *own]
        decided = json.dumps(parts, sort_keys=True)
        return f"seed{self.seed}-{hashlib.sha256(decided.encode()).hexdigest()[:10]}"


def plan(
    env_id: str,
    seeds: Sequence[int],
    vary: Mapping[str, Sequence[Any]],
    settings: Mapping[str, Any],
    algo: str,
    policies: Sequence[str] | None,
    episodes: int,
    deterministic: bool | None = None,
    wrappers: Sequence[Wrapper] = (),
) -> list[Run]:
    """Every run of a sweep, checked. With `policies`, those are evaluated and nothing is trained."""
    runs = []
    checks.integer("episodes", episodes, 2, MAX_EPISODES)
    checks.integer(
        "the number of runs", len(seeds) * len(policies or "1") * math.prod(map(len, vary.values())), 1, MAX_RUNS
    )
    for values in product(*vary.values()):
        varied = dict(zip(vary, values, strict=True))
        merged = {**settings, **varied}
        if policies:
            environment = Environment.named(env_id, merged, wrappers)
            line_up(environment, policies, None)
            found = {label: find_policy(label, environment.probe()) for label in policies}
            # A saved policy travels as its arrays; a worker finds any other by its name.
            sent = {label: policy if isinstance(policy, SavedPolicy) else label for label, policy in found.items()}
            cells: list[Any] = [(label, checks.integer("seed", seed), sent[label]) for label in sent for seed in seeds]
        else:
            jobs = [Job.checked(env_id, algo, seed, merged, wrappers=wrappers) for seed in seeds]
            environment, cells = jobs[0].environment, [(job.algo, job.seed, job) for job in jobs]
        code = code_digest(environment)
        for label, seed, policy in cells:
            runs.append(Run(environment, code, label, seed, as_json(varied), episodes, policy, deterministic))
    return list({run.name: run for run in runs}.values())


def as_begun(runs: Sequence[Run], out: Path) -> list[Run]:
    """The runs, or all with their jobs' `former` settings if the folder holds one that was trained with those."""
    former = [replace(run, policy=getattr(run.policy, "former", None) or run.policy) for run in runs]
    is_stored = any(old.name != new.name and (out / old.name).exists() for old, new in zip(former, runs, strict=True))
    return former if is_stored else list(runs)


def perform(run: Run, trained: SavedPolicy | None) -> Outcome:
    """What a worker does, given the policy if an earlier sweep `trained` it.

    It keeps to one thread, so that the numbers do not depend on the machine's cores.
    """
    with threadpool_limits(1):
        curve = None
        if isinstance(run.policy, Job) and trained is None:
            trained, curve = run_job(run.policy, None)
        elif trained and "deterministic" not in trained.card:  # from 0.1.0: to be played like its newer neighbours
            trained = assess(run.policy, trained)[0]
        result = run_episodes(
            run.environment, trained or run.policy, run.episodes, run.seed, deterministic=run.deterministic
        )
    return flattened(estimates(result.episodes)), trained, curve


def _trained(run: Run, out: Path) -> SavedPolicy | None:
    """The policy of a training that has finished."""
    return whole_policy(out / run.name) if isinstance(run.policy, Job) and (out / run.name / CURVE).exists() else None


def _played(run: Run, trained: SavedPolicy | None) -> dict[str, Any] | None:
    """All that decides how the run's network acts, if it has one."""
    return conduct(policy, run.deterministic) if isinstance(policy := trained or run.policy, SavedPolicy) else None


def _is_finished(run: Run, out: Path) -> bool:
    trained = _trained(run, out)
    if run.is_code or (isinstance(run.policy, Job) and trained is None):
        return False
    try:
        result = json.loads((out / run.name / RESULT).read_bytes())
        return bool(result["figures"]) and result.get("played") == _played(run, trained)
    except FileNotFoundError, ValueError, TypeError, KeyError:
        return False


def missing(runs: Sequence[Run], out: Path) -> list[Run]:
    """The runs that are not finished."""
    return [run for run in runs if not _is_finished(run, out)]


def run_sweep(
    runs: Sequence[Run],
    out: Path,
    workers: int | None = None,
    scheduler: str | None = None,
    advance: Callable[[float], None] = lambda runs: None,
) -> list[dict[str, Any]]:
    """Do what is missing, keep each result as it comes, write the table, and return one row for each run."""
    workers = None if workers is None else checks.integer("workers", workers, 1)
    with locked(out):
        if (out / TABLE).exists() and not b"run,policy,seed,".startswith((out / TABLE).read_bytes()[:16]):
            raise FileExistsError(f"{out / TABLE} was not written by sweep: move it, or choose another folder")
        if todo := missing(runs, out):
            _finish(todo, out, workers, scheduler, advance)
        rows = [
            {"run": run.name, "policy": run.label, "seed": run.seed}
            | {f"set {key}" if key in MEASURES else key: value for key, value in run.varied.items()}
            | json.loads((out / run.name / RESULT).read_text())["figures"]
            for run in runs
        ]
        with staged(out / TABLE) as draft:
            write_csv(as_table(rows), draft)
    return rows


def _finish(
    todo: Sequence[Run], out: Path, workers: int | None, scheduler: str | None, advance: Callable[[float], None]
) -> None:
    trained = [_trained(run, out) for run in todo]
    calls = [partial(perform, *pair) for pair in zip(todo, trained, strict=True)]
    if scheduler is not None:
        calls = [
            partial(afresh, call) if run.is_code or run.code else call for run, call in zip(todo, calls, strict=True)
        ]
    elif isinstance(todo[0].policy, Job) and not all(trained):
        checks.extra("stable_baselines3", "train")
    finish(calls, lambda i, outcome: _keep(todo[i], outcome, out), out, workers, scheduler, lambda _: advance(1))


def as_table(rows: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """A sweep's rows, with the ends of each interval in columns of their own."""

    def cells(key: str, value: Any) -> dict[str, Any]:
        return {f"{key[:-3]}_low": value[0], f"{key[:-3]}_high": value[1]} if key.endswith("_ci") else {key: value}

    return pd.DataFrame([{name: cell for pair in row.items() for name, cell in cells(*pair).items()} for row in rows])


def _keep(run: Run, outcome: Outcome, out: Path) -> None:
    (figures, trained, curve), folder = outcome, out / run.name
    if curve is not None:
        save_curve(folder, curve)
    if trained is not None:
        trained.save(folder)
    about = {
        "env_id": run.environment.name,
        "policy": run.label,
        "seed": run.seed,
        "arguments": as_json(run.environment.arguments),
        "wrappers": run.environment.wrapper_names,
        "episodes": run.episodes,
        "played": _played(run, trained),
    }
    with staged(folder / RESULT) as draft:
        draft.write_text(json.dumps({"version": 1, **about, "figures": figures}, indent=2))
