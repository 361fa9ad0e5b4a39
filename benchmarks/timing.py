"""How things are timed: rivals take turns, and each keeps its best turn."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np

import ouenvs  # noqa: F401

Table = tuple[list[str], list[list[str]]]
Timer = Callable[[], float]  # takes one turn, and returns its rate
TURNS, SECONDS = 5, 0.12


def best(timers: Mapping[Any, Timer], turns: int = TURNS) -> dict[Any, float]:
    """The best rate of each. Taking turns spreads the machine's slow moments over all of them."""
    rates = [{name: timer() for name, timer in timers.items()} for _ in range(turns)]
    return {name: max(turn[name] for turn in rates) for name in timers}


def timer(work: Callable[[], Any], units: float = 1) -> Timer:
    """Units a second, where one call of `work` does that many. It is called once here, to warm up."""
    work()

    def turn() -> float:
        start, calls = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - start) < SECONDS:
            work()
            calls += 1
        return calls * units / elapsed

    return turn


def actions_for(space: Any, steps: int, lanes: tuple[int, ...] = (), pinned: bool = False) -> list[Any]:
    """Random actions, or ones that hold a variable at a bound for 30 steps at a time, as the peers' do."""
    rng, shape = np.random.default_rng(0), (steps, *lanes, *space.shape)
    if isinstance(space, gym.spaces.MultiDiscrete):
        return list(rng.integers(space.nvec, size=shape))
    actions = rng.uniform(space.low, space.high, shape).astype(np.float32)
    if pinned:
        grips, positions = np.split(actions[::30], 2, axis=-1)
        actions = np.concatenate([np.abs(grips), np.sign(positions)], -1).repeat(30, 0)[:steps]
    return list(actions)


def stepping(env: Any, pinned: bool = False, steps: int = 60) -> Timer:
    """Steps a second of a Gymnasium env, single or vector, with its own episode ends and resets."""
    actions, single = actions_for(env.action_space, steps, pinned=pinned), isinstance(env, gym.Env)
    env.reset(seed=0)

    def one_env() -> None:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    def many_envs() -> None:
        for action in actions:
            env.step(action)

    return timer(one_env, steps) if single else timer(many_envs, steps * env.num_envs)


def make(env_id: str, lanes: int, **arguments: Any) -> Any:
    """Through `gym.make` for one env, and `gym.make_vec` for more."""
    return gym.make(env_id, **arguments) if lanes == 1 else gym.make_vec(env_id, lanes, **arguments)


def rate(value: float) -> str:
    """Three figures, in thousands or millions."""
    scale, unit = (1e6, " M") if value >= 999_500 else (1e3, " k") if value >= 999.5 else (1, "")
    return f"{value / scale:.3g}{unit}"


def duration(seconds: float) -> str:
    """Three figures, in the unit that suits them."""
    scale, unit = (1, "s") if seconds >= 0.9995 else (1e-3, "ms") if seconds >= 0.9995e-3 else (1e-6, "µs")
    return f"{seconds / scale:.3g} {unit}"
