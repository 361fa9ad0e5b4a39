"""Train under a curriculum, and see whether it pays: quiet worlds first, and noisier ones as training goes on.

`set_attr` changes an argument env by env, from each one's next episode on. Both agents train equally long, and are
scored on the same episodes of the noisy task. The arguments are the number of steps and of seeds.
"""

import sys

import numpy as np
from scipy import stats
from stable_baselines3 import PPO

import ouagents

TASK, QUIET, NOISY, ENVS, STAGES = "OUDiscover-v0", 3.0, 12.0, 256, 5
steps = int(sys.argv[1]) if len(sys.argv) > 1 else 300_000
seeds = int(sys.argv[2]) if len(sys.argv) > 2 else 3


def steps_to_discover(seed, has_curriculum):
    env = ouagents.make_sb3_env(TASK, ENVS, seed * ENVS, sigma=NOISY)
    model = PPO(
        "MlpPolicy",
        env,
        n_steps=32,
        batch_size=1024,
        n_epochs=4,
        gamma=0.93,
        gae_lambda=0.7,
        learning_rate=1.5e-3,
        seed=seed,
    )
    for sigma in np.linspace(QUIET, NOISY, STAGES):
        if has_curriculum:
            env.set_attr("sigma", sigma, indices=range(ENVS // 4, ENVS))  # a quarter keep to the real task
        model.learn(steps // STAGES, reset_num_timesteps=False)
    return ouagents.evaluate(TASK, model, episodes=300, sigma=NOISY)["steps"].mean()


saved = []
for seed in range(seeds):
    without, under = (steps_to_discover(seed, has_curriculum) for has_curriculum in (False, True))
    saved.append(without - under)
    print(f"seed {seed}: {without:.1f} steps to discover without the curriculum, {under:.1f} with it")
doubt = f" ± {stats.t.ppf(0.975, seeds - 1) * stats.sem(saved):.1f} (95%, over seeds)" if seeds > 1 else ""
print(f"The curriculum saved {np.mean(saved):.1f} steps{doubt}. If the interval holds 0, no gain is shown.")
