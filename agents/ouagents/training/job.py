"""What decides a training run."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import ouenvs
from ouagents.environments import Environment, Wrapper, as_json, native, outer_observer, overrides
from ouagents.policies.sets import policy_set
from ouagents.training.recipes import RECIPE_KEYS, Recipe, recipe_for
from ouenvs import checks
from ouenvs.terminal.shell import format_setting


@dataclass(frozen=True)
class Job:
    """All that decides a training run.

    Attributes:
        former: The job that the same command stood for in 0.1.0, if that was another. A stored run of it goes on as it.
    """

    environment: Environment
    algo: str
    seed: int
    recipe: Recipe
    deterministic: bool | None = None
    former: Job | None = None

    @classmethod
    def checked(
        cls,
        env_id: str,
        algo: str,
        seed: int,
        settings: Mapping[str, Any],
        deterministic: bool | None = None,
        wrappers: Sequence[Wrapper] = (),
    ) -> Job:
        """`settings` mixes the recipe's with the environment's."""
        environment, algo = Environment.named(env_id, settings, wrappers), algo.lower()
        names = {f"train_{key}": key for key in RECIPE_KEYS} | {name: key for key, name in _names(environment).items()}
        if environment.is_native:
            own = [*_names(environment).values(), *ouenvs.default_arguments(environment.id), "max_episode_steps"]
            checks.known("setting", settings.keys() - names.keys(), own)
        changes = {names[name]: value for name, value in settings.items() if name in names}
        environment = replace(environment, arguments={k: v for k, v in environment.arguments.items() if k not in names})
        env = environment.probe()
        is_unpaid = (base := native(env)) is env and not (outer_observer(env) or overrides(base.task, "reward"))
        if is_unpaid and policy_set(env).needs_observer:
            raise ValueError(
                f"without an observer, {environment.name} pays for nothing: set observer=normative, or train another id"
            )
        way = None if deterministic is None else checks.flag("deterministic", deterministic)
        job = cls(environment, algo, checks.integer("seed", seed), recipe_for(env, algo, changes), way)
        retuned = policy_set(env).retuned.get(environment.name, {})
        if algo == "ppo" and job.recipe.view == retuned.get("view"):
            return replace(job, recipe=recipe_for(env, algo, {**retuned, **changes}), former=job)
        return job

    @property
    def settings(self) -> dict[str, Any]:
        """What `checked` takes, in full and as JSON values."""
        names = _names(self.environment)
        return as_json(self.environment.arguments | {names[key]: value for key, value in asdict(self.recipe).items()})

    @property
    def command(self) -> str:
        """The command that runs it, whatever the task's defaults may become."""
        options = command_options(self.settings, self.environment.wrapper_names)
        options += {None: [], True: ["--deterministic"], False: ["--sampled"]}[self.deterministic]
        words = ["ouagents", "train", self.environment.id, "--algo", self.algo, "--seed", str(self.seed)]
        return shlex.join([*words, *options])

    @property
    def identity(self) -> dict[str, Any]:
        """What must stay the same when a run is resumed. More steps may be asked for."""
        steps, wrappers = _names(self.environment)["steps"], self.environment.wrapper_names
        settings = {key: value for key, value in self.settings.items() if key != steps}
        whole = {"id": self.environment.name, "algo": self.algo, "seed": self.seed, **settings}
        return whole | ({"wrappers": wrappers} if wrappers else {})


def _names(environment: Environment) -> dict[str, str]:
    """What each training setting is called: `train_width`, say, where the task has a `width` of its own."""
    taken = ouenvs.default_arguments(environment.id) if environment.is_native else {}
    return {key: f"train_{key}" if key in taken else key for key in RECIPE_KEYS}


def command_options(settings: Mapping[str, Any], wrappers: Sequence[str]) -> list[str]:
    """The words that give a command these settings and wrappers."""
    options = [("--set", format_setting(*pair)) for pair in settings.items()] + [("--wrapper", w) for w in wrappers]
    return [word for option in options for word in option]
