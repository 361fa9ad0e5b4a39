"""`benchmark`: checking what is asked, running it, and saving the result."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import Any

from ouagents.benchmarking.entrants import Lineup, line_up, trainings
from ouagents.benchmarking.runs import Run, play_runs
from ouagents.benchmarking.scores import Benchmark
from ouagents.benchmarking.suite import Suite
from ouagents.comparison import by_name
from ouagents.language.logs import Log, is_log
from ouenvs import checks
from ouenvs.storage import Results
from ouenvs.terminal import shell

USUAL_POLICIES = ("random", "greedy", "ppo")
RUNS, SUMMARY, TABLE, PICTURE = "runs", "summary.json", "scores.csv", "scores.png"


def benchmark(
    policies: Any = None,
    *,
    train: Callable[..., Any] | str | None = None,
    seeds: Sequence[int] = (0, 1, 2),
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    tasks: Sequence[str] | None = None,
    episodes: int | None = None,
    transfer: bool = True,
    deterministic: bool | None = None,
    suite: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    workers: int | None = 1,
    scheduler: str | None = None,
    progress: bool = True,
) -> Benchmark:
    """Score policies on the suite. A task's score is 1 at the best return known, and 0 where it cannot be played.

    Args:
        policies: One, a list, or a dict by name. Each is what `load_policy` takes, a folder of runs, or the `.eval`
            log of a language model. In a dict by name it may also be a dict that has a policy, or a list of runs, for
            each id. By default, and without `train`: random, greedy and ppo.
        train: "ppo" or "sac"; or a function of `env_id`, `seed` and perhaps a scratch folder `out`, that returns a
            policy; or its "module:function". It trains for each task and each of `seeds`.
        seeds: Of the trainings.
        settings: For "ppo" or "sac", changes to each task's training settings, such as `steps`.
        seed: Of the episodes, as in `evaluate`. The leaderboard's is 2027.
        tasks: The ids to play, if not all.
        episodes: How many of each task, if not the suite's own numbers, or those of a log.
        transfer: Whether to run the tests of transfer too.
        deterministic: Whether a learned policy takes its likeliest action. By default, as its card says.
        suite: The file of a suite of your own.
        out: A folder that keeps each run as it ends, so that a rerun does only what is missing; and then the summary,
            the table of runs and the picture.
        workers: Local processes: 1 is this one, and None is one for each usable core.
        scheduler: The address of a Dask cluster to run on.
        progress: Whether to show a bar on standard error.

    Returns:
        The `summary()` of each policy, its `runs` and its `profile`.
    """
    whole, seed = Suite.load(suite), checks.integer("seed", seed)
    workers = None if workers is None else checks.integer("workers", workers, 1)
    deterministic = None if deterministic is None else checks.flag("deterministic", deterministic)
    if settings and train is None:
        raise ValueError("steps and settings are for training, and nothing is trained: add --train (train=)")
    named = by_name((USUAL_POLICIES if train is None else ()) if policies is None else policies)
    logs = {label: Log(policy, seed) for label, policy in named.items() if is_log(policy)}
    if logs and episodes is None:
        episodes = min(log.episodes for log in logs.values())
    chosen = whole.part(tasks, episodes, transfer)
    lineups = _line_up_all({label: named[label] for label in named if label not in logs}, whole, chosen)
    if train is not None:
        (label,) = by_name([train])
        lineups[f"trained {label}"] = trainings(train, chosen, seeds, settings or {})
    if not (lineups or logs):
        raise ValueError("there is no policy to score: name at least one")
    runs = [
        Run(label, policy, chosen.entries_of(task), seed, deterministic)
        for label, lineup in lineups.items()
        for task in chosen.tasks
        for policy in lineup.get(task.id, ())
    ]
    files = None if out is None else Results(Path(out).expanduser(), "benchmark", (SUMMARY, TABLE, PICTURE), True)
    total = sum(run.episodes for run in runs)
    with shell.progress("episodes", total) if progress else nullcontext(lambda episodes: None) as advance:
        results = play_runs(runs, files.folder / RUNS if files else None, workers, scheduler, advance)
    outcomes: dict[str, dict[str, list[Any]]] = {label: {} for label in named | lineups}
    outcomes |= {label: log.outcomes(chosen) for label, log in logs.items()}
    for run, played in zip(runs, results, strict=True):
        for name, outcome in played.items():
            outcomes[run.label].setdefault(name, []).append(outcome)
    result = Benchmark(chosen, seed, outcomes)
    if files:
        _save(result, files)
    return result


def _line_up_all(named: Mapping[str, Any], whole: Suite, chosen: Suite) -> dict[str, Lineup]:
    envs, lineups = {task.id: task.environment.probe() for task in chosen.tasks}, {}
    for label, policy in named.items():
        try:
            lineups[label] = line_up(policy, whole, envs)
        except ValueError as error:
            raise ValueError(f"policy {label} can play none of the tasks: {error}") from error
    return lineups


def _save(result: Benchmark, files: Results) -> None:
    from ouagents.plots import plot_scores

    with files.writing() as draft:
        (draft / SUMMARY).write_text(json.dumps(result.summary(), indent=2) + "\n")
        shell.write_csv(result.runs, draft / TABLE)
        plot_scores(result, draft / PICTURE)
