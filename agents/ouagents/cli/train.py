"""`ouagents train` and `ouagents sweep`."""

import json
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from ouagents.cli.compare import ID_HELP, DeterministicOption, EpisodesOption, WrapperOption
from ouenvs.terminal import shell

app = shell.new_app()

IdArgument = Annotated[str, typer.Argument(metavar="ID", help=ID_HELP)]
AlgoOption = Annotated[str, typer.Option(help="ppo or sac.")]
StepsOption = Annotated[int | None, typer.Option(help="Steps to train for. By default, the task's own number.")]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="An argument of the environment, or a training setting."),
]
SchedulerOption = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")]


def seed_list(text: str) -> list[int]:
    """Seeds that were typed with commas."""
    if not (seeds := shell.comma_list(text)) or not all(map(str.isdecimal, seeds)):
        raise ValueError(f"seeds must be whole numbers with commas, such as 0,1,2, not {text!r}")
    return list(map(int, seeds))


def training_settings(pairs: list[str] | None, steps: int | None) -> dict[str, Any]:
    """`--set` and `--steps` together."""
    return shell.parse_settings(pairs) | ({} if steps is None else {"train_steps": steps})


@app.command()
def train(
    env_id: IdArgument,
    algo: AlgoOption = "ppo",
    steps: StepsOption = None,
    seed: int = 0,
    deterministic: Annotated[
        bool | None,
        typer.Option(
            "--deterministic/--sampled",
            help="Whether the saved policy takes its likeliest action. By default, whichever scores higher.",
        ),
    ] = None,
    settings: SetOption = None,
    wrappers: WrapperOption = None,
    out: Annotated[Path | None, typer.Option(help="The run's folder. By default runs/ID-ALGO-SEED.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the folder's last checkpoint.")] = False,
) -> None:
    """Train with Stable-Baselines3, and save a policy that compare and watch load."""
    from ouagents.training.job import Job, command_options
    from ouagents.training.run import as_begun, run_job

    job = Job.checked(env_id, algo, seed, training_settings(settings, steps), deterministic, wrappers or ())
    folder = out or Path("runs") / f"{job.environment.name}-{job.algo}-{seed}".replace("/", "-")
    job = as_begun(job, folder) if resume else job

    def report(row: dict[str, float]) -> None:
        done = f"{row['trained']:>12,} steps {row['seconds']:>6.0f} s"
        print(f"{done}   return {row['return']:.3f}   episode length {row['steps']:.2f}", file=sys.stderr)

    with shell.progress("training", job.recipe.steps) as advance:
        run_job(job, folder, resume, advance, report)
    options = command_options(job.environment.arguments, job.environment.wrapper_names)
    typed = job.environment.name if job.environment.id == job.environment.name else env_id
    command = shlex.join(["ouagents", "compare", typed, "--policies", f"random,{folder}", *options])
    print(f"Saved the policy, its learning curve and its TensorBoard logs in {folder}. Try:\n  {command}")


@app.command()
def sweep(
    env_id: IdArgument,
    seeds: Annotated[str, typer.Option(help="With commas.")] = "0,1,2",
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A,B", help="Values of a setting to try; repeat it for every combination."),
    ] = None,
    algo: AlgoOption = "ppo",
    policies: Annotated[str | None, typer.Option(help="Evaluate these, with commas, and train nothing.")] = None,
    steps: StepsOption = None,
    episodes: EpisodesOption = 1000,
    deterministic: DeterministicOption = None,
    settings: SetOption = None,
    wrappers: WrapperOption = None,
    out: Annotated[Path | None, typer.Option(help="The sweep's folder. By default runs/ID-sweep.")] = None,
    workers: Annotated[int | None, typer.Option(help="Local processes. By default, one for each usable core.")] = None,
    scheduler: SchedulerOption = None,
    as_json: shell.JsonOption = False,
) -> None:
    """Train and evaluate over seeds and settings. A rerun does only what is missing."""
    from ouagents import comparison
    from ouagents.sweep import TABLE, as_begun, missing, plan, run_sweep

    numbers, varied = seed_list(seeds), shell.parse_settings(vary, several=True)
    fixed = training_settings(settings, steps)
    runs = plan(
        env_id, numbers, varied, fixed, algo, shell.comma_list(policies), episodes, deterministic, wrappers or ()
    )
    folder = out or Path("runs") / f"{runs[0].environment.name}-sweep".replace("/", "-")
    runs = as_begun(runs, folder)
    todo = len(missing(runs, folder))
    if todo < len(runs):
        print(f"{len(runs) - todo} of {len(runs)} runs are finished already", file=sys.stderr)
    with shell.progress("runs", todo) as advance:
        rows = run_sweep(runs, folder, workers, scheduler, advance)
    if as_json:
        print(json.dumps(rows, indent=2))
        return
    for row, run in zip(rows, runs, strict=True):
        row["policy"] = " ".join([run.label, *(shell.format_setting(*pair) for pair in run.varied.items()), run.name])
    note = f"± is a 95% interval over {episodes:,} episodes. The runs and {TABLE} are in {folder}."
    shell.print_table(runs[0].environment.name, *comparison.table(rows), note)
