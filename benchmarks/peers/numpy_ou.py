"""The three-variable OU task with its exact observer, as a careful user would write it in NumPy.

It is the fastest peer at 1 and 64 environments; jax_ou.py is the fastest from 1,024 up.
An action is (target, value): target 0..2 is held at value, and 3 holds nothing.

    steps_per_second(batch, policy="random" | "bangbang")
"""

import itertools
import time

import gymnasium as gym
import numpy as np
from scipy.special import log_ndtr

OMEGA, SIGMA, BOUND, HORIZON = 0.1, 5.0, 100.0, 450
WEIGHTS = np.array(list(itertools.product((-1.0, 0.0, 1.0), repeat=2)))  # 9 parent configurations
PARENTS = np.array([[1, 2], [2, 0], [0, 1]])
MARGINAL = np.array([WEIGHTS[:, k] == s for k in (0, 1) for s in (-1, 0, 1)], float)


class Single(gym.Env):
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.theta = self.np_random.integers(-1, 2, (3, 3)) * (1 - np.eye(3))
        self.v, self.t, self.logp, self.h = np.zeros(3), 0, np.zeros((3, 9)), np.log(729)
        return np.float32([0] * 3 + [1 / 3] * 18), {}

    def step(self, action):
        v, target = self.v, int(action[0])
        new = v + OMEGA * (self.theta @ v - v) + self.np_random.normal(0, SIGMA, 3)
        if target < 3:
            new[target] = action[1]
        self.v = new = np.minimum(np.maximum(new, -BOUND), BOUND)
        self.t += 1
        z = ((new - (1 - OMEGA) * v)[:, None] - OMEGA * (v[PARENTS] @ WEIGHTS.T)) / SIGMA
        ll = -0.5 * z * z
        for i, x in enumerate(new.tolist()):
            if i == target:
                ll[i] = 0
            elif abs(x) >= BOUND:
                ll[i] = log_ndtr(-z[i] if x > 0 else z[i])
        logp = self.logp + ll
        logp -= logp.max(-1, keepdims=True)
        p = np.exp(logp)
        norm = p.sum(-1, keepdims=True)
        p /= norm
        h = np.log(norm).sum() - np.vdot(p, logp)
        reward, self.h, self.logp = self.h - h, h, logp
        obs = np.concatenate([new / BOUND, (MARGINAL @ p.T).ravel()]).astype(np.float32)
        done = self.t >= HORIZON
        if done:
            self.reset()
        return obs, reward, False, done, {}


class Batched:
    """Batch on the last axis; episodes end in lockstep."""

    def __init__(self, batch):
        self.batch, self.rng = batch, np.random.default_rng(0)

    def reset(self):
        b = self.batch
        self.theta, self.v, self.t = self.rng.integers(-1, 2, (2, 3, b)).astype(float), np.zeros((3, b)), 0
        self.logp, self.h = np.zeros((9, 3 * b)), np.full(b, np.log(729))

    def step(self, action):
        v, b = self.v, self.batch
        parents, free = v[PARENTS.T], np.arange(3)[:, None] != action[:, 0]
        new = v + OMEGA * ((self.theta * parents).sum(0) - v) + SIGMA * self.rng.standard_normal((3, b))
        self.v = new = np.clip(np.where(free, new, action[:, 1]), -BOUND, BOUND)
        self.t += 1
        z = (WEIGHTS * (-OMEGA / SIGMA)) @ parents.reshape(2, -1)
        z += ((new - (1 - OMEGA) * v) / SIGMA).ravel()
        clipped = np.flatnonzero(free & (np.abs(new) >= BOUND))
        mass = log_ndtr(-np.sign(new.ravel()[clipped]) * z[:, clipped])
        z *= z
        z *= -0.5 * free.ravel()
        z[:, clipped] = mass
        logp = self.logp
        logp += z
        logp -= logp.max(0)
        w = np.exp(np.maximum(logp, -80, out=z), out=z)  # the floor avoids slow underflow
        norm = w.sum(0)
        h = (np.log(norm) - np.einsum("kn,kn->n", w, logp) / norm).reshape(3, b).sum(0)
        reward, self.h = self.h - h, h
        obs = np.empty((21, b), np.float32)
        obs[:3], obs[3:] = new / BOUND, (MARGINAL @ w / norm).reshape(18, b)
        done = self.t >= HORIZON
        if done:
            self.reset()
        return obs.T, reward, np.full(b, done)


def make_actions(batch, policy):
    """random: any target and value on each step. bangbang: hold a variable at a bound for 30 steps."""
    rng = np.random.default_rng(0)
    if policy == "random":
        parts = rng.integers(0, 4, (HORIZON, batch)), rng.uniform(-BOUND, BOUND, (HORIZON, batch))
    else:
        holds = (HORIZON // 30, batch)
        parts = [x.repeat(30, 0) for x in (rng.integers(0, 3, holds), rng.choice([-BOUND, BOUND], holds))]
    return np.stack(parts, -1).astype(np.float32)


def steps_per_second(batch, policy="random", repeats=5):
    """Best of `repeats` whole episodes."""
    actions = make_actions(batch, policy)
    env, actions = (Single(), actions[:, 0]) if batch == 1 else (Batched(batch), actions)
    env.reset()
    best = 0.0
    for _ in range(repeats):
        start = time.perf_counter()
        for action in actions:
            env.step(action)
        best = max(best, HORIZON * batch / (time.perf_counter() - start))
    return best


if __name__ == "__main__":
    for size in (1, 64, 1024, 4096):
        print(size, *(f"{steps_per_second(size, p):,.0f}" for p in ("random", "bangbang")))
