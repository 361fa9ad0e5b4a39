"""The OU-network task in JAX on CPU: the peer to beat. Standalone (needs jax and numpy).

    steps_per_second(batch, observer=True, mode="python" | "scan", policy="random" | "bangbang")

Task: 3 variables, v[i] += 0.1 * (sum_j theta[j, i] * v[j] - v[i]) + N(0, 5^2), clipped to +-100.
Action: (target, value); target 0..2 is clamped to value, 3 clamps nothing. Episodes last 450 steps,
in lockstep across the batch, and the last step returns the final observation and resamples theta.
The observer keeps the exact posterior (3 effects x 9 parent configurations; clipped values count as
censored mass). The reward is its entropy drop, and the observation gains the 6 x 3 edge marginals.

Tuned for XLA on CPU: float32, batched by hand with the batch on the LAST axis (jax.vmap inserts
transposes), sums over configurations unrolled, one random draw per batch, donated state, reset and
censoring behind lax.cond, a one-logarithm log_ndtr, and 512-bit vectors.
"""

import time
from functools import partial, reduce

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

OMEGA, SIGMA, BOUND, HORIZON = 0.1, 5.0, 100.0, 450
SIGNS = np.float32([-1, 0, 1])
W1 = np.repeat(SIGNS, 3)[:, None, None]  # the 9 configurations: weight of the first parent...
W2 = np.tile(SIGNS, 3)[:, None, None]  # ...and of the second
ERFC = (
    0.17087277,
    -0.82215223,
    1.48851587,
    -1.13520398,
    0.27886807,
    -0.18628806,
    0.09678418,
    0.37409196,
    1.00002368,
    -1.26551223,
)
jit = partial(jax.jit, donate_argnums=0, compiler_options={"xla_cpu_prefer_vector_width": 512})
total = partial(reduce, jnp.add)  # unrolled sum over the first axis


def fast_log_ndtr(x):
    """log Phi(x), from the classic Chebyshev fit to erfc (relative error 1.2e-7)."""
    z = jnp.abs(x) * 0.5**0.5
    t = 1 / (1 + 0.5 * z)
    e = reduce(lambda p, c: p * t + c, ERFC) - z * z
    return jnp.log(jnp.where(x < 0, 0.5 * t, 1 - 0.5 * t * jnp.exp(e))) + jnp.where(x < 0, e, 0)


def update(logp, log_norm, residual, p1, p2, new, free, log_ndtr=None):
    """Add one transition's log-likelihood to logp[configuration, effect, env]."""
    z = (residual - OMEGA * (W1 * p1 + W2 * p2)) * (1 / SIGMA)
    ll = -0.5 * z * z
    if log_ndtr:
        ll = jnp.where(jnp.abs(new) >= BOUND, log_ndtr(jnp.where(new > 0, -z, z)), ll)
    # The last step's normaliser keeps exp() in range, as the data come from the model: no max pass.
    return logp - log_norm + jnp.where(free, ll, 0)


def summarise(logp):
    """Return the log normaliser, the entropy, and marginals[(parent, sign, effect), env]."""
    w = jnp.exp(logp)
    norm = total(w)
    log_norm = jnp.log(norm)
    entropy = total(log_norm - total(w * logp) / norm)
    w = w.reshape(3, 3, 3, -1)
    marginals = jnp.concatenate([w[:, 0] + w[:, 1] + w[:, 2], total(w)]) / norm
    return log_norm, entropy, marginals.reshape(18, -1)


def make(batch, observer=True, log_ndtr=fast_log_ndtr):
    """Return reset(key) -> state and step(state, action[batch, 2]) -> state, (obs.T, reward, done)."""
    full = partial(jnp.full, dtype=jnp.float32)

    def reset(key):
        key, sub = jax.random.split(key)
        state = {
            "key": key,
            "t": jnp.int32(0),
            "v": full((3, batch), 0),
            "theta": jax.random.randint(sub, (2, 3, batch), -1, 2).astype(jnp.float32),
        }
        if observer:
            state.update(
                logp=full((9, 3, batch), 0), log_norm=full((3, batch), np.log(9)), entropy=full(batch, np.log(729))
            )
        return state

    def step(old, action):
        key, sub = jax.random.split(old["key"])
        v, theta = old["v"], old["theta"]
        p1, p2 = jnp.roll(v, -1, 0), jnp.roll(v, -2, 0)  # the parents of i are i + 1 and i + 2, mod 3
        new = v + OMEGA * (theta[0] * p1 + theta[1] * p2 - v) + SIGMA * jax.random.normal(sub, v.shape)
        free = jnp.arange(3)[:, None] != action[:, 0]
        new = jnp.clip(jnp.where(free, new, action[:, 1]), -BOUND, BOUND)
        state = dict(old, key=key, t=old["t"] + 1, v=new)
        obs, reward = new / BOUND, full(batch, 0)
        if observer:
            state["logp"] = lax.cond(
                jnp.any(free & (jnp.abs(new) >= BOUND)),
                partial(update, log_ndtr=log_ndtr),
                update,
                old["logp"],
                old["log_norm"],
                new - (1 - OMEGA) * v,
                p1,
                p2,
                new,
                free,
            )
            state["log_norm"], state["entropy"], marginals = summarise(state["logp"])
            obs, reward = jnp.concatenate([obs, marginals]), old["entropy"] - state["entropy"]
        done = state["t"] >= HORIZON
        return lax.cond(done, lambda s: reset(s["key"]), lambda s: s, state), (obs, reward, done)

    return reset, step


def make_actions(steps, batch, policy, seed=0):
    """random: any target and value on each step. bangbang: hold a variable at +-100 for 30 steps."""
    rng = np.random.default_rng(seed)
    if policy == "random":
        parts = rng.integers(0, 4, (steps, batch)), rng.uniform(-BOUND, BOUND, (steps, batch))
    else:
        holds = (-(-steps // 30), batch)
        parts = [x.repeat(30, 0)[:steps] for x in (rng.integers(0, 3, holds), rng.choice([-BOUND, BOUND], holds))]
    return np.stack(parts, -1).astype(np.float32)


def benchmark(reset, step, batch, mode, policies, repeats=5):
    """Best-of-`repeats` env steps/s for each policy, timing whole episodes after compilation."""
    state = reset(jax.random.key(0))
    if mode == "python":  # as a trainer would: NumPy actions in, NumPy results out, on every step
        compiled = jit(step)

        def episode(state, actions):
            for action in actions:
                state, (obs, reward, done) = compiled(state, action)
                np.asarray(obs), np.asarray(reward), np.asarray(done)
            return state
    else:  # one lax.scan per episode; the outputs are summed so that XLA cannot drop them

        def body(carry, action):
            state, (obs, reward, _) = step(carry[0], action)
            return (state, carry[1] + obs, carry[2] + reward), None

        obs = jax.eval_shape(step, state, jnp.zeros((batch, 2)))[1][0]
        compiled = jit(lambda s, a: lax.scan(body, (s, jnp.zeros(obs.shape), jnp.zeros(batch)), a)[0])

        def episode(state, actions):
            return jax.block_until_ready(compiled(state, actions))[0]

    rates = []
    for policy in policies:
        actions = make_actions(HORIZON, batch, policy)
        actions = list(actions) if mode == "python" else jnp.asarray(actions)
        state, best = episode(state, actions), 0.0
        for _ in range(repeats):
            start, episodes = time.perf_counter(), 0
            while (elapsed := time.perf_counter() - start) < 0.1:
                state, episodes = episode(state, actions), episodes + 1
            best = max(best, episodes * HORIZON * batch / elapsed)
        rates.append(best)
    return rates


def steps_per_second(batch, observer=True, mode="python", policy="random", repeats=5, log_ndtr=fast_log_ndtr):
    """Env steps/s. Pass log_ndtr=jax.scipy.special.log_ndtr for the library's own."""
    return benchmark(*make(batch, observer, log_ndtr), batch, mode, [policy], repeats)[0]


if __name__ == "__main__":
    print("jax", jax.__version__, "- million steps/s, random / bangbang")
    for observer in (False, True):
        for mode in ("python", "scan"):
            for batch in (1, 64, 1024, 4096, 16384):
                rates = benchmark(*make(batch, observer), batch, mode, ["random", "bangbang"])
                print(f"{observer=!s:5} {mode:6} {batch=:<5}", " / ".join(f"{r / 1e6:.3g}" for r in rates), flush=True)
