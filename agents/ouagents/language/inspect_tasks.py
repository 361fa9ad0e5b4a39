"""The suite, and any one id, as tasks for Inspect. It finds them as `ouagents/suite` and `ouagents/play`."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np

from ouagents.benchmarking.command import USUAL_POLICIES, benchmark
from ouagents.benchmarking.scores import Benchmark
from ouagents.benchmarking.suite import Suite, entry_name
from ouagents.comparison import by_name, mean_interval
from ouagents.environments import Environment, as_json
from ouagents.evaluation import evaluate
from ouagents.language.logs import SCORER, run_of
from ouagents.language.wrapper import TextEnv
from ouagents.seeds import evaluation_seeds
from ouenvs import checks

checks.extra("inspect_ai", "llm")

from inspect_ai import Task, task  # noqa: E402
from inspect_ai.dataset import Sample  # noqa: E402
from inspect_ai.model import ChatMessageSystem, ChatMessageUser, get_model  # noqa: E402
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer  # noqa: E402
from inspect_ai.solver import Generate, Solver, TaskState, solver  # noqa: E402
from inspect_ai.util import registry_info  # noqa: E402

MAX_EPISODES = 10_000
Names = str | Sequence[str]


def _namespaced(function: Callable[..., Task]) -> Callable[..., Task]:
    """`task`. Inspect adds the package's name itself, but not in an editable install, whose project is ouenvs."""
    registered = task(function)
    return registered if "/" in registry_info(registered).name else task(name=f"ouagents/{function.__name__}")(function)


@_namespaced
def suite(
    episodes: int = 10,
    seed: int = 0,
    tasks: Names | None = None,
    beside: Names | None = USUAL_POLICIES,
    file: str | None = None,
    steps_per_turn: int = 20,
    history: int = 20,
    belief: bool = True,
    memory: int = 4,
) -> Task:
    """The benchmark's suite in words, without its tests of transfer.

    Args:
        episodes: How many of each task. They are the first of those that any policy plays with this seed.
        seed: As in `benchmark`.
        tasks: The ids to play, if not all.
        beside: Policies whose scores on the same episodes are reported too.
        file: That of a suite of your own.
        steps_per_turn: As in `TextEnv`.
        history: Likewise.
        belief: Likewise.
        memory: How many of its earlier turns the model is shown, beside the instructions and the latest frame.
    """
    checks.integer("episodes", episodes, 2, MAX_EPISODES)
    chosen, others = Suite.load(file).part(tasks, episodes, transfer=False), {}
    if beside:
        result = benchmark(
            beside, seed=seed, tasks=tasks, episodes=episodes, transfer=False, suite=file, progress=False
        )
        others = {f"score of {row['policy']}": row["score"] for row in result.summary()}
    return Task(
        dataset=_samples([entry.environment for entry in chosen.tasks], [e.name for e in chosen.tasks], episodes, seed),
        solver=converse(steps_per_turn, history, belief, memory),
        scorer=outcome(),
        metrics=[suite_score(file, others), conduct()],
        metadata={"suite": chosen.name},
    )


@_namespaced
def play(
    env_id: str,
    arguments: Mapping[str, Any] | None = None,
    episodes: int = 10,
    seed: int = 0,
    beside: Names | None = "random",
    steps_per_turn: int = 20,
    history: int = 20,
    belief: bool = True,
    memory: int = 4,
) -> Task:
    """One task in words.

    Args:
        env_id: Any id of ouenvs, or the file that registers a task of your own.
        arguments: The environment's.
        episodes: How many. They are the first of those that any policy plays with this seed.
        seed: As in `evaluate`.
        beside: Policies whose mean returns on the same episodes are reported too.
        steps_per_turn: As in `TextEnv`.
        history: Likewise.
        belief: Likewise.
        memory: How many of its earlier turns the model is shown, beside the instructions and the latest frame.
    """
    checks.integer("episodes", episodes, 1, MAX_EPISODES)
    environment = Environment.named(env_id, arguments or {})
    if not environment.is_native:
        raise ValueError(f"{environment.name} is not a task of ouenvs, so it has no words")
    environment.probe()
    others = {
        f"return of {name}": float(evaluate(env_id, policy, episodes, seed, **environment.arguments)["return"].mean())
        for name, policy in by_name(beside or ()).items()
    }
    return Task(
        dataset=_samples([environment], [entry_name(environment.name, environment.arguments)], episodes, seed),
        solver=converse(steps_per_turn, history, belief, memory),
        scorer=outcome(),
        metrics=[mean_return(others), conduct()],
    )


def _samples(environments: Sequence[Environment], names: Sequence[str], episodes: int, seed: int) -> list[Sample]:
    """Episode by episode, so that Inspect's `--limit` leaves some of every task."""
    about = [
        {"task": name, "id": env.id, "arguments": as_json(env.arguments)}
        for name, env in zip(names, environments, strict=True)
    ]
    return [
        Sample(each["task"], id=f"{each['task']} {episode}", metadata=each | {"episode": episode, "seed": seed})
        for episode in range(episodes)
        for each in about
    ]


@solver
def converse(steps_per_turn: int = 20, history: int = 20, belief: bool = True, memory: int = 4) -> Solver:
    """Play a sample's episode. One that a limit on messages, tokens or time cuts short is played out by watching."""
    kept = 2 * checks.integer("memory", memory) + 1

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        about = state.metadata
        made = gym.make(Environment.named(about["id"], {}).name, **about["arguments"])
        with closing(TextEnv(made, steps_per_turn, history, belief)) as env:
            env.reset(seed=int(evaluation_seeds(about["seed"], about["episode"] + 1)[-1]))
            try:
                state.messages, is_over = [ChatMessageSystem(content=env.instructions)], False
                while not is_over:
                    state.messages.append(ChatMessageUser(content=env.frame))
                    state.output = await get_model().generate([state.messages[0], *state.messages[1:][-kept:]])
                    is_over = any(env.step(state.output.completion)[2:4])
                    state.messages.append(state.output.message)
            finally:
                env.play_out()
                state.store.set(SCORER, env.summary())
        return state

    return solve


@scorer(metrics=[], name=SCORER)
def outcome() -> Scorer:
    """An episode's `TextEnv.summary`."""

    async def score(state: TaskState, target: Target) -> Score:
        return Score(value={name: value for name, value in state.store.get(SCORER).items() if value is not None})

    return score


def _values(scores: Sequence[SampleScore]) -> list[Mapping[str, Any]]:
    return [each.score.as_dict() for each in scores]


@metric
def suite_score(file: str | None, others: dict[str, float]) -> Metric:
    """The score over the tasks that have been played, its 95% interval, the `others`, and each task's score."""
    whole = Suite.load(file)

    def measure(scores: list[SampleScore]) -> dict[str, float]:
        if not scores:
            return others
        played: dict[str, list[SampleScore]] = {}
        for each in scores:
            played.setdefault((each.sample_metadata or {})["task"], []).append(each)
        runs = {name: [run_of(_values(samples))] for name, samples in played.items()}
        entries = tuple(entry for entry in whole.tasks if entry.name in runs)
        (row,) = Benchmark(Suite(whole.name, entries), 0, {"model": runs}).summary()
        overall = dict(zip(("score", "score_low", "score_high"), (row["score"], *row["score_ci"]), strict=True))
        return overall | others | {name: each["score"] for name, each in row["tasks"].items()}

    return measure


@metric
def mean_return(others: dict[str, float]) -> Metric:
    """The mean return, its 95% interval, and the `others`."""

    def measure(scores: list[SampleScore]) -> dict[str, float]:
        returns = np.array([each["return"] for each in _values(scores)])
        figures = mean_interval(returns) if len(returns) > 1 else returns.tolist()
        return dict(zip(("return", "return_low", "return_high"), figures, strict=False)) | others

    return measure


@metric
def conduct() -> Metric:
    """The mean `gain_share` of the episodes that have one, and the share of replies that could not be read."""

    def measure(scores: list[SampleScore]) -> dict[str, float]:
        run = run_of(_values(scores)) if scores else {}
        return {name: run[name] for name in ("gain_share", "bad_reply_share") if name in run}

    return measure
