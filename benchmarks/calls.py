"""Policies, inference, drawing and training, from Python."""

import time
from collections import defaultdict
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

import ouagents
import ouenvs
from timing import Table, actions_for, best, duration, rate, timer


def policies() -> Table:
    """Each policy's time for one decision, alone and in a batch, environment included."""
    rows = []
    in_full, dear = ("OUDiscover", "OUControlBelief", "BuckleStream", "BuckleExperiment"), ("greedy", "planner", "ppo")
    for env_id in (*in_full, "OUDiscoverLarge", "OUDiscoverRemote", "OUDiscoverThreshold", "OUControlWide"):
        for name in ouagents.policy_names(gym.make(f"{env_id}-v0")):
            if env_id in in_full or name in dear:
                many = 16 if name == "planner" and "Discover" in env_id else 256
                rates = best({lanes: _deciding(f"{env_id}-v0", name, lanes) for lanes in (1, many)}, 3)
                rows.append([f"`{env_id}-v0`", name, *(duration(1 / each) for each in rates.values())])
        rows.append([f"`{env_id}-v0`", "a turn of one step in `TextEnv`", duration(1 / _talking(f"{env_id}-v0")), ""])
    return ["Task", "Policy", "One env", "In a batch"], rows


def _talking(env_id: str) -> float:
    env = ouagents.TextEnv(gym.make(env_id))
    env.reset(seed=0)

    def turn() -> None:
        if any(env.step("ACTION: watch")[2:4]):
            env.reset()

    return best({"turn": timer(turn)}, 3)["turn"]


def _deciding(env_id: str, name: str, lanes: int) -> Any:
    env = gym.make_vec(env_id, lanes, autoreset_mode="SameStep")
    policy, now = ouagents.load_policy(name, env), [env.reset(seed=0)[0], None, None]

    def decide() -> None:
        actions, now[1] = policy.predict(*now, deterministic=True)
        now[0], _, terminated, truncated, _ = env.step(actions)
        now[2] = terminated | truncated

    for _ in range(0 if name == "planner" and "Discover" in env_id else 50):  # past the unusual first steps
        decide()
    return timer(decide, lanes)


def models() -> Table:
    """The models' own functions, on small and large inputs."""
    rng, calls = np.random.default_rng(0), {}
    for n, steps, arguments in [
        (3, 450, {}),
        (3, 10**6, {}),
        (3, 450, {"observer": "local"}),
        (3, 450, {"parameters": "uncertain"}),
        (12, 450, {}),
        (20, 10**4, {"max_parents": 3}),
        (100, 450, {"observer": "local"}),
    ]:
        theta = np.diag(np.ones(n - 1), 1)
        label = " ".join([f"{steps:,} steps, n={n}", *(f"{key}={value}" for key, value in arguments.items())])
        if not arguments and n == 3:
            calls[f"`simulate`, {label}"] = partial(ouenvs.simulate, theta, steps, seed=0)
        calls[f"`infer`, {label}"] = partial(ouenvs.infer, *ouenvs.simulate(theta, steps, seed=0), **arguments)
    for trials in (60, 10**4, 10**6):
        stream = rng.integers(2, size=(2, trials))
        calls[f"`infer_stream`, {trials:,} trials"] = partial(ouenvs.infer_stream, *stream)
        calls[f"`Buckle().run`, {trials:,} trials"] = partial(ouenvs.Buckle().run, *stream)
    rates = best({label: timer(call) for label, call in calls.items()}, 3)
    return ["Call", "Time"], [[label, duration(1 / each)] for label, each in rates.items()]


def granger() -> Table:
    """`infer` beside statsmodels' Granger test."""
    from granger import measure

    rows = [
        [name, f"{s.links:.3f}", f"{s.graphs:.3f}", duration(s.milliseconds / 1e3)] for name, s in measure().items()
    ]
    return ["Method", "Links right", "Graphs right", "A trial"], rows


def drawing() -> Table:
    """A step and its `rgb_array` frame."""
    timers = {}
    for env_id, arguments in [
        *((name, {}) for name in ouenvs.IDS),
        ("OUIdentify-v0", {"n": 10}),
        ("OUDiscover-v0", {"n": 10}),
    ]:
        env = gym.make(env_id, render_mode="rgb_array", **arguments)
        actions = actions_for(env.action_space, 150)  # enough to fill the traces
        env.reset(seed=0)

        def draw(env: Any = env, actions: Any = actions) -> None:
            for action in actions:
                if any(env.step(action)[2:4]):
                    env.reset()
                env.render()

        timers[" ".join([f"`{env_id}`", *(f"n={n}" for n in arguments.values())])] = timer(draw, len(actions))
    return ["Task", "A frame"], [[label, duration(1 / each)] for label, each in best(timers, 3).items()]


def training() -> Table:
    """PPO with `ouagents train`'s settings, through our adapter and through SB3's `DummyVecEnv`."""
    import torch
    from stable_baselines3.common.env_util import make_vec_env

    from ouagents.training.job import Job
    from ouagents.training.learner import new_model

    torch.set_num_threads(1)
    job, steps = Job.checked("OUDiscover-v0", "ppo", 0, {}), 163_840
    makers = {
        "make_sb3_env": ouagents.make_sb3_env,
        "DummyVecEnv": lambda name, n, **given: make_vec_env(name, n, env_kwargs=given),
    }
    spent: dict[str, float] = defaultdict(float)
    timers = {}
    for name, maker in makers.items():
        model = new_model(job.environment, "ppo", job.recipe, 0, maker)
        model.learn(16_384)

        def clocked(label: str, call: Any) -> Any:
            def run(*args: Any) -> Any:
                start, result = time.perf_counter(), call(*args)
                spent[label] += time.perf_counter() - start
                return result

            return run

        model.env.venv.step_wait = clocked(f"{name} env", model.env.venv.step_wait)
        model.env.step = clocked(f"{name} view", model.env.step)
        learn = clocked(name, model.learn)

        def turn(learn: Any = learn) -> float:
            start = time.perf_counter()
            learn(steps)
            return steps / (time.perf_counter() - start)

        timers[name] = turn
    rates, rows = best(timers, 3), []
    for name, speed in rates.items():
        env, both = (spent[f"{name} {part}"] / spent[name] for part in ("env", "view"))
        rows.append(
            [f"`{name}`", rate(speed), f"{speed / rates['DummyVecEnv']:.2f}×", f"{env:.1%}", f"{both - env:.1%}"]
        )
    return ["Through", "Steps a second", "÷ DummyVecEnv", "Time in env and adapter", "Time in the policy's view"], rows
