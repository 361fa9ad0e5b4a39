"""Steps a second: against the peers, for every id, and for every kind of observer."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import gymnasium as gym
import numpy as np

import ouagents
import ouenvs
from timing import Table, Timer, actions_for, best, make, rate, stepping, timer

_ONLY_AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
    "OPENBLAS_CORETYPE": "Haswell",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}


def peers() -> Table:
    """`OUDiscover-v0` beside the same task in NumPy and in JAX."""
    from peers import jax_ou, numpy_ou

    rows = []
    for pinned, (label, policy) in enumerate([("random", "random"), ("pinned", "bangbang")]):
        for lanes in (1, 8, 64, 256, 1024, 4096, 16384):
            ours = stepping(make("OUDiscover-v0", lanes), bool(pinned), 450)
            rates = best(
                {
                    "ours": lambda ours=ours: max(ours(), ours()),  # each rival is timed twice in a turn
                    "numpy": partial(numpy_ou.steps_per_second, lanes, policy, repeats=2),
                    "jax": partial(jax_ou.steps_per_second, lanes, policy=policy, repeats=2),
                },
                turns=3,
            )
            ratio = rates["ours"] / max(rates["numpy"], rates["jax"])
            rows.append([label, f"{lanes:,}", *map(rate, rates.values()), f"**{ratio:.1f}×**"])
    return ["Actions", "Envs", "ouenvs", "NumPy peer", "JAX peer", "÷ the faster peer"], rows


def avx2() -> Table:
    """`peers`, with all three kept from using AVX-512."""
    with patch.dict(os.environ, _ONLY_AVX2), ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(peers).result()


def _batch_timer(env: Any, lanes: int) -> Timer:
    """For SB3's and envpool's interfaces, whose action space is that of one env."""
    actions = actions_for(env.action_space, 20, (lanes,))
    env.reset()
    return timer(lambda: [env.step(action) and None for action in actions], 20 * lanes)


def ids() -> Table:
    """Every id through every interface, beside Gymnasium's and envpool's classic tasks."""
    import envpool
    from stable_baselines3.common.env_util import make_vec_env

    sizes, timers = (1, 8, 256, 4096), {}
    for env_id in ouenvs.IDS:
        timers |= {(f"`{env_id}`", lanes): stepping(make(env_id, lanes)) for lanes in sizes}
        timers[f"`{env_id}`", "sb3"] = _batch_timer(ouagents.make_sb3_env(env_id, 256, 0), 256)
    timers["Gymnasium's Pendulum", 1] = stepping(gym.make("Pendulum-v1"))
    timers["Gymnasium's Pendulum", "sb3"] = _batch_timer(make_vec_env("Pendulum-v1", 256), 256)
    for lanes in sizes[1:]:
        timers["Gymnasium's native CartPole", lanes] = stepping(gym.make_vec("CartPole-v1", lanes))
    for lanes in sizes:
        timers["envpool's Pendulum", lanes] = _batch_timer(envpool.make_gymnasium("Pendulum-v1", num_envs=lanes), lanes)
    return ["Task", "Single", "8 envs", "256", "4,096", "SB3, 256"], _grid(best(timers), (*sizes, "sb3"))


def _grid(rates: dict[tuple[str, Any], float], columns: tuple[Any, ...]) -> list[list[str]]:
    names = dict.fromkeys(name for name, _ in rates)
    return [[name, *(rate(rates[name, c]) if (name, c) in rates else "" for c in columns)] for name in names]


def observers() -> Table:
    """Each observer, gain and parameter mode."""
    changes: list[dict[str, Any]] = [{}, {"gain": "surprise"}, {"gain": "truth"}, {"observer": "local"}]
    cases = [("OUDiscover-v0", each) for each in changes] + [("BuckleExperiment-v0", each) for each in changes]
    cases[4:4] = [
        ("OUDiscover-v0", {"gain": "confidence"}),
        *(("OUDiscover-v0", {"observer": name}) for name in ("normative(forgetting=0.01)", "focused", "event")),
        ("OUDiscover-v0", {"assumed": {"sigma": 8}}),
        ("OUDiscover-v0", {"strengths": [-1, -0.5, 0, 0.5, 1]}),
        ("OUDiscover-v0", {"parameters": "uncertain"}),
        ("OUDiscover-v0", {"parameters": "uncertain", "observer": "local"}),
    ]
    cases += [("BuckleExperiment-v0", {"switch_prob": 0.05}), ("BuckleStream-v0", {"observer": "normative"})]
    sizes, timers = (1, 256, 4096), {}
    for lanes in sizes:
        for env_id, arguments in cases:
            label = " ".join([f"`{env_id}`", *(f"{key}={value}" for key, value in arguments.items())])
            timers[label, lanes] = stepping(make(env_id, lanes, **arguments), steps=20)
        wrap: Any = ouenvs.BayesianObserver if lanes == 1 else ouenvs.VectorBayesianObserver
        timers["`OUIntervene-v0` wrapped by hand", lanes] = stepping(wrap(make("OUIntervene-v0", lanes), stop_at=0.99))
    return ["Observer", "Single", "256 envs", "4,096"], _grid(best(timers, 3), sizes)


def own() -> Table:
    """The examples of a user's own NumPy code, beside the NumPy peer and the compiled race."""
    from peers import numpy_ou

    examples, sizes, timers = Path(__file__).parents[1] / "examples", (1, 256, 4096), {}
    for lanes in sizes:
        timers["NumPy peer", lanes] = partial(numpy_ou.steps_per_second, lanes, repeats=2)
        for file in ("own_task.py", "own_world.py", "own_observer.py"):
            timers[f"`{file}`", lanes] = stepping(make(ouenvs.checked_id(str(examples / file)), lanes))
        world = f"{examples / 'own_world.py'}:Quadratic"
        timers["`own_world.py`, built-in observer", lanes] = stepping(make("OUDiscover-v0", lanes, world=world))
        timers["`OUDiscover-v0`", lanes] = stepping(make("OUDiscover-v0", lanes))
        varied = make("OUDiscover-v0", lanes)
        varied.unwrapped.set_attr("sigma", np.linspace(3, 7, lanes))
        timers["the same, with a σ for each env", lanes] = stepping(varied)
    rates = best(timers, 3)
    rows = [[*row, f"{rates[row[0], 4096] / rates['NumPy peer', 4096]:.2f}×"] for row in _grid(rates, sizes)]
    return ["Env", "Single", "256 envs", "4,096", "÷ the peer, at 4,096"], rows


def worlds() -> Table:
    """The cost of a configuration in each richer world, beside that in the plain world that is nearest in size."""
    thresholds = [f"above:{place}" for place in range(-75, 76, 30)]
    cases: list[dict[str, Any]] = [{"n": n} for n in (3, 4, 5, 6)]
    cases += [{"lags": [1, 4, 8]}, {"lags": [1, [2, 3, 4], 8], "n": 4}, {"shapes": thresholds}]
    cases += [{"shapes": ["linear", "abs", "saturating"]}, {"omega": [0.05, 0.2], "sigma": [3, 8]}]
    cases += [{"switch_prob": 0.01}, {"switch_prob": 0.01, "n": 5}, {"holdable": [0, 1], "move_cost": 1}]
    cases += [{"lags": [1, 4], "shapes": ["linear", "abs"], "sigma": [3, 8], "switch_prob": 0.01}]
    cases += [{"hidden": 1, "n": 2}, {"hidden": 1}]
    envs = [make("OUDiscover-v0", 256 if case == {"hidden": 1} else 4096, **case) for case in cases]
    rates = best(dict(enumerate(stepping(env, steps=30) for env in envs)), 3).values()
    counts = np.array([env.observer.log_weights[0].size for env in envs])
    costs, rows = 1e9 / np.array(list(rates)) / counts, []
    for case, speed, count, cost in zip(cases, rates, counts, costs, strict=True):
        like = np.abs(np.log(counts[:4] / count)).argmin()
        label = " ".join(f"{key}={value}" for key, value in case.items()).replace(str(thresholds), "six thresholds")
        rows.append([label, rate(speed), f"{count:,}", f"{cost:.2f}", f"{cost / costs[like]:.2f}× n={like + 3}"])
    return ["Arguments", "Steps a second", "Configurations", "ns each", "÷ the plain world"], rows


def large() -> Table:
    """The cost of one parent configuration as networks grow."""
    cases: list[tuple[int, dict[str, Any]]] = [(4096, {"n": 3}), (256, {"n": 6}), (16, {"n": 8}), (1, {"n": 10})]
    cases += [(1, {"n": 12}), (16, {"n": 20, "max_parents": 3}), (1, {"n": 100, "observer": "local"})]
    cases += [
        (256, {"n": 100, "observer": "local"}),
        (1, {"n": 100, "observer": None}),
        (256, {"n": 100, "observer": None}),
    ]
    envs = [make("OUDiscover-v0", lanes, **arguments) for lanes, arguments in cases]
    rates, rows, first = best(dict(enumerate(stepping(env, steps=30) for env in envs)), 3), [], np.nan
    for (lanes, arguments), env, speed in zip(cases, envs, rates.values(), strict=True):
        row = [" ".join(f"{key}={value}" for key, value in arguments.items()), f"{lanes:,}", rate(speed), "", "", ""]
        if observer := env.unwrapped.observer:
            count = observer.hypotheses.size * len(observer.hypotheses.effects)
            cost = 1e9 / speed / count
            first = first if rows else cost
            row[3:] = f"{count:,}", f"{cost:.2f}", f"{cost / first:.2f}×"
        rows.append(row)
    return ["Arguments", "Envs", "Steps a second", "Configurations", "ns each", "÷ n=3"], rows
