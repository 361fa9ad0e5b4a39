"""Running a policy for a fixed list of episodes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd

import ouenvs
from ouagents.policies.catalog import load_policy
from ouagents.policies.network import plays_mode
from ouagents.policies.policy import Array, BatchPolicy
from ouagents.seeds import evaluation_seeds, policy_seed, seeded_globals
from ouenvs import checks

MAX_EPISODES = 10_000_000
_MOST_LANES, _MOST_WEIGHTS = 4096, 2**23  # in one batch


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
    env_id: str, policy: Any, episodes: int = 1000, seed: int = 0, deterministic: bool | None = None, **arguments: Any
) -> pd.DataFrame:
    """Run exactly `episodes` episodes, and return one row for each.

    Args:
        env_id: A registered id.
        policy: A policy, or anything that `load_policy` takes.
        episodes: How many. Episode i has the same network and noise for every policy, and however many are run.
        seed: Neighbouring seeds are independent, and none gives an episode that `train` uses.
        deterministic: Whether a learned policy takes its likeliest action. By default it samples its actions, as it did
            in training, unless its card says otherwise. The draws follow from `seed`.
        **arguments: The environment's.

    Returns:
        The columns `episode`, `return` and `steps`; with an observer, `bits` learned; and where links are judged,
        `link_accuracy` and `graph_accuracy` at the episode's end.
    """
    return run_episodes(env_id, policy, episodes, seed, arguments, deterministic=deterministic).episodes


def make_batch(env_id: str, lanes: int, arguments: Mapping[str, Any]) -> Any:
    """A native vector env whose episodes are sure to come to their end."""
    env: Any = gym.make_vec(ouenvs.checked_id(env_id), lanes, **ouenvs.checked_arguments(env_id, arguments))
    limit, horizon = env.limit, env.task.horizon
    if not (horizon or limit):
        raise ValueError("these episodes might never end: give max_episode_steps a number")
    if 0 < limit < horizon:
        length = "horizon" if "horizon" in env.arguments else "trials"
        raise ValueError(
            f"max_episode_steps would cut these episodes off before their end is paid: set {length} instead"
        )
    return env


def run_episodes(
    env_id: str,
    policy: Any,
    episodes: int,
    seed: int,
    arguments: Mapping[str, Any],
    curves: bool = False,
    advance: Callable[[float], None] = lambda episodes: None,
    deterministic: bool | None = None,
) -> Evaluation:
    """`evaluate`, with curves if they are asked for, and a report to `advance` as episodes end."""
    seeds = evaluation_seeds(seed, checks.integer("episodes", episodes, 1, MAX_EPISODES))
    size = _batch_size(make_batch(env_id, 1, arguments))
    parts, sums = [], []
    for first in range(0, episodes, size):
        batch = seeds[first : first + size].tolist()
        env = make_batch(env_id, len(batch), arguments)
        steps: list[dict[str, float]] | None = [] if curves else None
        player = load_policy(policy, env, own_seed := policy_seed(seed, first))
        with seeded_globals(own_seed):
            parts.append(pd.DataFrame(_play(env, player, plays_mode(player, deterministic), batch, steps, advance)))
        sums.append(pd.DataFrame(steps))
    table = pd.concat(parts, ignore_index=True).rename_axis("episode").reset_index()
    if not curves:
        return Evaluation(table, None)
    longest = range(max(map(len, sums)))
    return Evaluation(table, sum(part.reindex(longest).ffill() for part in sums) / episodes)


def _batch_size(env: Any) -> int:
    n, weights = getattr(env.settings, "n", 0), 1
    if n:  # a policy may keep an observer where the environment has none
        normative = env.arguments["observer"] != "local"
        parents = env.settings.most_parents if normative else 1
        weights = min(len(env.settings.strengths) ** (n - 1), (2 * n) ** parents) * n
    return min(max(_MOST_WEIGHTS // max(weights, 3 * n * n), 1 if env.observer else 16), _MOST_LANES)


def _play(
    env: Any,
    policy: Any,
    deterministic: bool,
    seeds: list[int],
    sums: list[dict[str, float]] | None,
    advance: Callable[[float], None],
) -> dict[str, Array]:
    """One episode in each lane. Lanes that finish early play on, and are ignored."""
    obs, info = env.reset(seed=seeds)
    lanes, state, prior = env.num_envs, None, info.get("entropy")
    running, start, ended = np.ones(lanes, bool), np.ones(lanes, bool), np.zeros(lanes, bool)
    result: dict[str, Array] = {"return": np.zeros(lanes), "steps": np.zeros(lanes, np.int64)}

    def measure(chosen: Array) -> None:
        found = {} if prior is None else {"bits": prior[chosen] - info["entropy"][chosen]}
        if (right := env.task.correct(env.observer, chosen)) is not None:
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
        hint = {"needed": running} if isinstance(policy, BatchPolicy) else {}
        actions, state = policy.predict(obs, state, start, deterministic, **hint)
        obs, reward, terminated, truncated, info = env.advance(actions)
        result["return"] += reward * running
        result["steps"] += running
        start, ended = ended, terminated | truncated
        finished = running & ended
        if len(chosen := np.flatnonzero(finished if sums is None else running)):
            measure(chosen)
            advance(int(finished.sum()))
        note_curves()
        running = running & ~ended
    return result
