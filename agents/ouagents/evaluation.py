"""Running a policy for a fixed list of episodes."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd

import ouenvs
from ouagents.environments import Environment, Wrapper, outer_observer
from ouagents.policies.catalog import load_policy
from ouagents.policies.network import SavedPolicy, plays_mode
from ouagents.policies.player import Player
from ouagents.policies.policy import Array, PolicyLike
from ouagents.policies.scripted import largest_batch
from ouagents.seeds import evaluation_seeds, policy_seed, seeded_globals
from ouenvs import checks

MAX_EPISODES = 10_000_000
_PATIENCE = 10_000  # steps of an episode that has neither a horizon nor a time limit


@dataclass(frozen=True)
class Evaluation:
    """How one policy did.

    Attributes:
        episodes: One row for each episode.
        curves: The means after 0, 1, 2, ... steps, in which an episode that has ended keeps its last values.
    """

    episodes: pd.DataFrame
    curves: pd.DataFrame | None


def evaluate(
    env_id: str,
    policy: PolicyLike,
    episodes: int = 1000,
    seed: int = 0,
    deterministic: bool | None = None,
    wrappers: Sequence[Wrapper] = (),
    **arguments: Any,
) -> pd.DataFrame:
    """Run exactly `episodes` episodes, and return one row for each.

    Args:
        env_id: Any registered Gymnasium id, "module:Id", or the file that registers a task of your own.
        policy: A policy, or anything that `load_policy` takes.
        episodes: How many. Episode i has the same seed for every policy, and however many are run.
        seed: Neighbouring seeds are independent, and none gives an episode that `train` uses.
        deterministic: Whether a learned policy takes its likeliest action. By default it samples its actions, as it did
            in training, unless its card says otherwise. The draws follow from `seed`.
        wrappers: Functions of the vector env, or their "module:object", the innermost first.
        **arguments: The environment's.

    Returns:
        The columns `episode`, `return` and `steps`; with an observer, `bits` learned; and where links are judged,
        `link_accuracy` and `graph_accuracy` at the episode's end.
    """
    environment = Environment.named(env_id, arguments, wrappers)
    return run_episodes(environment, policy, episodes, seed, deterministic=deterministic).episodes


def run_episodes(
    environment: Environment,
    policy: PolicyLike | SavedPolicy,
    episodes: int,
    seed: int,
    curves: bool = False,
    advance: Callable[[float], None] = lambda episodes: None,
    deterministic: bool | None = None,
) -> Evaluation:
    """`evaluate`, with curves if they are asked for, and a report to `advance` as episodes end."""
    seeds = evaluation_seeds(seed, checks.integer("episodes", episodes, 1, MAX_EPISODES))
    size = largest_batch(environment.probe())
    parts, sums = [], []
    for first in range(0, episodes, size):
        batch = seeds[first : first + size].tolist()
        steps: list[dict[str, float]] | None = [] if curves else None
        with closing(environment.make(len(batch))) as env:
            agent = load_policy(policy, env, own_seed := policy_seed(seed, first))
            player = Player(agent, env, plays_mode(agent, deterministic))
            with seeded_globals(own_seed):
                parts.append(pd.DataFrame(_play(env, player, batch, steps, advance)))
        sums.append(pd.DataFrame(steps))
    table = pd.concat(parts, ignore_index=True).rename_axis("episode").reset_index()
    if not curves:
        return Evaluation(table, None)
    longest = range(max(map(len, sums)))
    return Evaluation(table, sum(part.reindex(longest).ffill() for part in sums) / episodes)


def _play(
    env: Any, player: Player, seeds: list[int], sums: list[dict[str, float]] | None, advance: Callable[[float], None]
) -> dict[str, Array]:
    """One episode in each lane. Lanes that finish early play on, and are ignored."""
    base, observer, lanes = env.unwrapped, outer_observer(env), env.num_envs
    is_native = isinstance(base, ouenvs.TaskVectorEnv)
    if is_native:
        has_end = base.limit or base.task.horizon
    else:
        has_end = base.spec.kwargs.get("max_episode_steps", base.spec.max_episode_steps) not in (None, -1)
    step = base.advance if is_native and env is base else env.step
    obs, info = env.reset(seed=seeds if is_native or isinstance(base, gym.vector.SyncVectorEnv) else seeds[0])
    prior = None if observer is None else _entropy(info)
    running, start, ended = np.ones(lanes, bool), np.ones(lanes, bool), np.zeros(lanes, bool)
    result: dict[str, Array] = {"return": np.zeros(lanes), "steps": np.zeros(lanes, np.int64)}

    def measure(chosen: Array) -> None:
        found = {} if prior is None else {"bits": prior[chosen] - _entropy(info)[chosen]}
        if is_native and (right := base.task.correct(observer, chosen)) is not None:
            found |= {"link_accuracy": right.mean(1), "graph_accuracy": right.all(1)}
        for name, values in found.items():
            result.setdefault(name, np.zeros(lanes))[chosen] = values

    def note_curves() -> None:
        if sums is not None:
            left = {} if prior is None else {"entropy": (prior - result["bits"]).sum()}
            sums.append({name: values.sum() for name, values in result.items()} | left)

    measure(np.arange(lanes))
    note_curves()
    while running.any():
        if not has_end and result["steps"].max() == _PATIENCE:
            raise ValueError(f"an episode has not ended in {_PATIENCE:,} steps: give max_episode_steps a number")
        obs, reward, terminated, truncated, info = step(player.act(obs, start, running))
        result["return"] += np.where(running, reward, 0)
        result["steps"] += running
        start, ended = ended, np.logical_or(terminated, truncated)
        finished = running & ended
        if len(chosen := np.flatnonzero(finished if sums is None else running)):
            measure(chosen)
            advance(int(finished.sum()))
        note_curves()
        running = running & ~ended
    return result


def _entropy(info: dict[str, Array] | list[dict[str, float]]) -> Array:
    return info["entropy"] if isinstance(info, dict) else np.array([each["entropy"] for each in info])
