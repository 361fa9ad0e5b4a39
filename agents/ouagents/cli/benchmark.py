"""`ouagents benchmark`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from ouagents.cli.compare import DeterministicOption
from ouagents.cli.train import SchedulerOption, StepsOption, seed_list, training_settings
from ouenvs.terminal import shell

app = shell.new_app()

_MOST_WORKERS = 3  # each needs up to half a gigabyte
_TITLES = {"capabilities": "By capability: the mean of its tasks", "transfer": "Transfer, which is not in the score"}
_NOTE = (
    "1 matches the best return known, and – cannot play, which counts as 0. The score is the interquartile mean.\n"
    "[ ] and ± are 95% bootstrap intervals, over episodes and training runs."
)


@app.command()
def benchmark(
    policies: Annotated[
        str | None,
        typer.Option(
            help="Names, saved policies, folders of runs, Inspect logs or module:object, with commas. "
            "By default random, greedy and ppo."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(help="Of the episodes. The leaderboard's is 2027: tune on any other.")] = 0,
    tasks: Annotated[str | None, typer.Option(help="Only these ids, with commas.")] = None,
    episodes: Annotated[int | None, typer.Option(help="For each task. By default, the suite's own numbers.")] = None,
    transfer: Annotated[bool, typer.Option(help="Also play tasks with other arguments.")] = True,
    deterministic: DeterministicOption = None,
    train: Annotated[
        str | None, typer.Option(help="Train for each task and seed: ppo, sac, or a module:function of your own.")
    ] = None,
    seeds: Annotated[str, typer.Option(help="Of the trainings, with commas.")] = "0,1,2",
    steps: StepsOption = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A training setting of ppo or sac.")
    ] = None,
    suite: Annotated[Path | None, typer.Option(metavar="FILE", help="A suite of your own.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(help="A folder for the runs, tables and picture; a rerun resumes. With --train, runs/benchmark."),
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(help="Local processes. By default up to 3 for the whole suite, and one a core with --train."),
    ] = None,
    scheduler: SchedulerOption = None,
    as_json: shell.JsonOption = False,
) -> None:
    """Score policies on the suite of tasks, with one number each."""
    from ouagents.benchmarking import command, scores
    from ouenvs.machine import usable_cores

    if workers is None and not train:
        workers = 1 if tasks or suite else min(usable_cores(), _MOST_WORKERS)
    out = out or (Path("runs", "benchmark") if train else None)
    result = command.benchmark(
        shell.comma_list(policies),
        train=train,
        seeds=seed_list(seeds),
        settings=training_settings(settings, steps),
        seed=seed,
        tasks=shell.comma_list(tasks),
        episodes=episodes,
        transfer=transfer,
        deterministic=deterministic,
        suite=suite,
        out=out,
        workers=workers,
        scheduler=scheduler,
    )
    summary = result.summary()
    if as_json:
        print(json.dumps(summary, indent=2))
    else:
        for name, table in scores.tables(result.suite, summary).items():
            shell.print_table(_TITLES.get(name, f"{result.suite.name}, seed {seed}"), *table)
        print(_NOTE)
        for row in summary:
            if refused := [(name, each["refused"]) for name, each in row["tasks"].items() if "refused" in each]:
                count = f"{len(refused)} of {len(row['tasks'])} tasks"
                print(f"{row['policy']} cannot play {count}. On {refused[0][0]}: {refused[0][1]}")
    if out:
        print(f"Wrote {command.SUMMARY}, {command.TABLE} and {command.PICTURE} in {out}", file=sys.stderr)
