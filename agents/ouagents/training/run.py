"""One training run: its evaluations, its checkpoints, and the policy that it leaves."""

import json
import shlex
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

import ouenvs
from ouagents.evaluation import make_batch, run_episodes
from ouagents.policies.network import SavedPolicy
from ouagents.policies.policy import task_name
from ouagents.seeds import training_seed
from ouagents.training.export import from_parameters
from ouagents.training.folder import PLOT, earlier_run, save_checkpoint, save_curve, whole_policy
from ouagents.training.recipes import RECIPE_KEYS, Recipe, recipe_for
from ouenvs import checks
from ouenvs.storage import locked, staged
from ouenvs.terminal.shell import format_setting

_EVALUATIONS, _EPISODES = 10, 500
# The learning curve has evaluation episodes of its own, apart from those of any seed that a user is likely to give.
_CURVE_SEED = 2**100


@dataclass(frozen=True)
class Job:
    """All that decides a training run."""

    env_id: str
    algo: str
    seed: int
    arguments: dict[str, Any]
    recipe: Recipe
    deterministic: bool | None = None

    @classmethod
    def checked(
        cls, env_id: str, algo: str, seed: int, settings: Mapping[str, Any], deterministic: bool | None = None
    ) -> "Job":
        """`settings` mixes the recipe's with the environment's."""
        name, algo = ouenvs.checked_id(env_id), algo.lower()
        checks.known("setting", settings, [*RECIPE_KEYS, *ouenvs.default_arguments(name), "max_episode_steps"])
        changes = {key: value for key, value in settings.items() if key in RECIPE_KEYS}
        arguments = {key: value for key, value in settings.items() if key not in RECIPE_KEYS}
        env = make_batch(name, 1, arguments)
        if task_name(env) in ("Intervene", "Experiment") and env.observer is None:
            raise ValueError(
                f"without an observer, {name} pays for nothing: set observer=normative, or train another id"
            )
        way = None if deterministic is None else checks.flag("deterministic", deterministic)
        return cls(name, algo, checks.integer("seed", seed), arguments, recipe_for(env, algo, changes), way)

    @property
    def command(self) -> str:
        """The command that runs it, whatever the task's defaults may become."""
        options = [
            word for pair in (self.arguments | asdict(self.recipe)).items() for word in ("--set", format_setting(*pair))
        ]
        options += {None: [], True: ["--deterministic"], False: ["--sampled"]}[self.deterministic]
        return shlex.join(["ouagents", "train", self.env_id, "--algo", self.algo, "--seed", str(self.seed), *options])


def train(
    env_id: str,
    out: str | Path,
    algo: str = "ppo",
    seed: int = 0,
    resume: bool = False,
    deterministic: bool | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """Train a policy into the folder `out`, which `load_policy` then takes, and return its learning curve.

    `settings` are the environment's arguments and changes to the task's `Recipe`, such as `steps`. With `resume`, an
    earlier run in that folder goes on from its last checkpoint. `deterministic` is what the policy's card is to say:
    by default, whichever of sampling and the likeliest action has the higher return at the end.
    """
    return run_job(Job.checked(env_id, algo, seed, settings, deterministic), Path(out), resume)[1]


def assess(job: Job, policy: SavedPolicy, is_last: bool = True) -> tuple[SavedPolicy, dict[str, float]]:
    """The policy with a card that says how it is played, and its means when so played on the curve's episodes.

    Unless the job says how, it samples, and a run's last policy is played in whichever way has the higher return.
    """
    is_open = is_last and job.deterministic is None
    ways = [policy.playing(way) for way in ((False, True) if is_open else (bool(job.deterministic),))]
    tables = [run_episodes(job.env_id, each, _EPISODES, _CURVE_SEED, job.arguments).episodes for each in ways]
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
        return _learn(job, out, earlier_run(out, _identity(job), resume) if out else None, advance, report, threads)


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

    model, recipe, began = new_model(job.env_id, job.arguments, job.algo, job.recipe, job.seed), job.recipe, time.time()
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
            "env_id": job.env_id,
            "view": recipe.view,
            "algo": job.algo,
            "seed": job.seed,
            "steps": model.num_timesteps,
        }
        card |= {"given": job.arguments, "arguments": make_batch(job.env_id, 1, job.arguments).arguments}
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
    if out:
        from ouagents.plots import plot_learning

        with staged(out / PLOT) as draft:
            plot_learning(pd.DataFrame(rows), f"{job.algo} on {job.env_id}", draft)
    return policy, pd.DataFrame(rows)


def _silent_logger() -> Any:
    from stable_baselines3.common.logger import Logger

    return Logger(None, [])


def _identity(job: Job) -> dict[str, Any]:
    """What must stay the same when a run is resumed. More steps may be asked for."""
    settings = job.arguments | {key: value for key, value in asdict(job.recipe).items() if key != "steps"}
    return json.loads(json.dumps({"id": job.env_id, "algo": job.algo, "seed": job.seed, **settings}))


def _state(job: Job, model: Any, rows: list[dict[str, float]]) -> dict[str, Any]:
    state = {"version": 1, "job": _identity(job), "steps": model.num_timesteps, "curve": rows}
    temperature = {"log_ent_coef": model.log_ent_coef.detach()} if job.algo == "sac" else {}
    return state | {"parameters": model.get_parameters()} | temperature
