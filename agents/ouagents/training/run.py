"""One training run: its evaluations, its checkpoints, and the policy that it leaves."""

import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from ouagents.environments import Wrapper, as_json, native
from ouagents.evaluation import run_episodes
from ouagents.policies.network import SavedPolicy
from ouagents.seeds import training_seed
from ouagents.training.export import from_parameters
from ouagents.training.folder import PLOT, earlier_run, save_checkpoint, save_curve, whole_policy
from ouagents.training.job import Job
from ouenvs import checks
from ouenvs.storage import locked, staged

_EVALUATIONS = 10
_EPISODES, _SINGLE_EPISODES = 500, 50  # in each: of a native env, and of one that is stepped env by env
# The learning curve has evaluation episodes of its own, apart from those of any seed that a user is likely to give.
_CURVE_SEED = 2**100


def train(
    env_id: str,
    out: str | Path,
    algo: str = "ppo",
    seed: int = 0,
    resume: bool = False,
    deterministic: bool | None = None,
    wrappers: Sequence[Wrapper] = (),
    **settings: Any,
) -> pd.DataFrame:
    """Train a policy with Stable-Baselines3, and save it.

    Args:
        env_id: Any registered Gymnasium id with Box or discrete spaces, "module:Id", or the file of your own task.
        out: The run's folder, which `load_policy` then takes.
        algo: "ppo" or "sac".
        seed: Of the network and of its episodes.
        resume: Whether an earlier run in that folder goes on from its last checkpoint.
        deterministic: Whether the saved policy takes its likeliest action. By default, whichever way has the higher
            return at the end.
        wrappers: Functions of the vector env, or their "module:object", the innermost first. They are not saved.
        **settings: The environment's arguments, and changes to the task's training settings, such as `steps`.

    Returns:
        The learning curve: a row for each evaluation, with the steps `trained` and the means of `evaluate`'s columns.
    """
    job = Job.checked(env_id, algo, seed, settings, deterministic, wrappers)
    return run_job(as_begun(job, Path(out)) if resume else job, Path(out), resume)[1]


def as_begun(job: Job, out: Path) -> Job:
    """The job, or its `former` if the folder holds a run of that."""
    with suppress(ValueError, FileExistsError):
        if job.former and earlier_run(out, job.former.identity, resume=True):
            return job.former
    return job


def assess(job: Job, policy: SavedPolicy, is_last: bool = True) -> tuple[SavedPolicy, dict[str, float]]:
    """The policy with a card that says how it is played, and its means when so played on the curve's episodes.

    Unless the job says how, it samples, and a run's last policy is played in whichever way has the higher return.
    """
    is_open = is_last and job.deterministic is None
    ways = [policy.playing(way) for way in ((False, True) if is_open else (bool(job.deterministic),))]
    episodes = _EPISODES if job.environment.is_native else _SINGLE_EPISODES
    tables = [run_episodes(job.environment, each, episodes, _CURVE_SEED).episodes for each in ways]
    best, table = max(zip(ways, tables, strict=True), key=lambda pair: pair[1]["return"].mean())
    return best, table.drop(columns="episode").mean().to_dict()


def run_job(
    job: Job,
    out: Path | None,
    resume: bool = False,
    advance: Callable[[float], None] = lambda steps: None,
    report: Callable[[dict[str, float]], None] = lambda row: None,
    threads: int = 1,
) -> tuple[SavedPolicy, pd.DataFrame]:
    """Train, and return the policy and its learning curve. Without a folder nothing is written."""
    checks.extra("stable_baselines3", "train")
    if out and resume and not out.is_dir():
        raise FileNotFoundError(f"there is no run to resume in {out}")
    with locked(out) if out else nullcontext():
        return _learn(job, out, earlier_run(out, job.identity, resume) if out else None, advance, report, threads)


def _learn(
    job: Job,
    out: Path | None,
    earlier: dict[str, Any] | None,
    advance: Callable[[float], None],
    report: Callable[[dict[str, float]], None],
    threads: int,
) -> tuple[SavedPolicy, pd.DataFrame]:
    import torch
    from stable_baselines3.common.logger import configure

    from ouagents.training.learner import new_model

    model, recipe, began = new_model(job.environment, job.algo, job.recipe, job.seed), job.recipe, time.time()
    rows: list[dict[str, float]] = []
    if earlier:
        model.set_parameters(earlier["parameters"])
        model.num_timesteps, rows = earlier["steps"], earlier["curve"]
        if "log_ent_coef" in earlier:
            model.log_ent_coef.data.copy_(earlier["log_ent_coef"])
        began -= rows[-1]["seconds"]
        advance(model.num_timesteps)
    model.env.seed(training_seed(job.seed, model.num_timesteps))
    model.set_logger(configure(str(out / "tensorboard"), ["tensorboard"]) if out else _silent_logger())

    def snapshot() -> SavedPolicy:
        card = {
            "env_id": job.environment.name,
            "view": recipe.view,
            "algo": job.algo,
            "seed": job.seed,
            "steps": model.num_timesteps,
        }
        given, base = as_json(job.environment.arguments), native(job.environment.probe())
        card |= {"given": given, "arguments": as_json(base.arguments) if base else given}
        card |= {"wrappers": job.environment.wrapper_names}
        libraries = {name: version(name) for name in ("ouenvs", "gymnasium", "stable-baselines3", "torch", "numpy")}
        card |= {"recipe": asdict(recipe), "libraries": libraries, "command": job.command}
        return from_parameters(model.policy.state_dict(), "relu", card)

    def checkpoint() -> SavedPolicy:
        policy, means = assess(job, snapshot(), model.num_timesteps >= recipe.steps)
        when = {"trained": model.num_timesteps, "seconds": round(time.time() - began, 1)}
        rows.append(when | means | {"deterministic": policy.card["deterministic"]})
        for name, value in means.items():
            model.logger.record(f"eval/{name}", value)
        model.logger.dump(model.num_timesteps)
        if out:
            save_checkpoint(out, _state(job, model, rows))
            policy.save(out)
            save_curve(out, pd.DataFrame(rows))
        report(rows[-1])
        return policy

    def restore(folder: Path) -> SavedPolicy:
        """Bring the policy and the curve up to the checkpoint. A card that is already so stays as it is."""
        policy, found = snapshot().playing(bool(rows[-1]["deterministic"])), whole_policy(folder)
        if found and found.digest == policy.digest and found.card.get("steps") == model.num_timesteps:
            policy = found
        if job.deterministic is not None:
            policy = policy.playing(job.deterministic)
        if policy is not found:
            policy.save(folder)
        save_curve(folder, pd.DataFrame(rows))
        return policy

    def each_step(*_: Any) -> bool:
        advance(recipe.n_envs)
        if job.algo == "ppo":
            model.ent_coef = recipe.ent_coef * max(1 - model.num_timesteps / recipe.steps, 0)
        if model.num_timesteps - (rows[-1]["trained"] if rows else 0) >= recipe.steps / _EVALUATIONS and (
            model.num_timesteps < recipe.steps
        ):
            checkpoint()
        return True

    usual = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        if out and earlier:
            policy = restore(out)
        if model.num_timesteps < recipe.steps:
            model.learn(
                recipe.steps - model.num_timesteps,
                each_step,
                1 if job.algo == "ppo" else 1000,
                reset_num_timesteps=False,
            )
            policy = checkpoint()
    finally:
        torch.set_num_threads(usual)
        model.logger.close()
        model.env.close()
    if out:
        from ouagents.plots import plot_learning

        with staged(out / PLOT) as draft:
            plot_learning(pd.DataFrame(rows), f"{job.algo} on {job.environment.name}", draft)
    return policy, pd.DataFrame(rows)


def _silent_logger() -> Any:
    from stable_baselines3.common.logger import Logger

    return Logger(None, [])


def _state(job: Job, model: Any, rows: list[dict[str, float]]) -> dict[str, Any]:
    state = {"version": 1, "job": job.identity, "steps": model.num_timesteps, "curve": rows}
    temperature = {"log_ent_coef": model.log_ent_coef.detach()} if job.algo == "sac" else {}
    return state | {"parameters": model.get_parameters()} | temperature
