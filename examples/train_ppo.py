"""Train Stable-Baselines3's PPO on the plain task, and compare it with random holds."""

import sys

from stable_baselines3 import PPO

import ouagents

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 300_000
env = ouagents.make_sb3_env("OUDiscover-v0", n_envs=256, seed=0)
model = PPO(
    "MlpPolicy", env, n_steps=32, batch_size=1024, n_epochs=4, gamma=0.93, gae_lambda=0.7, learning_rate=1.5e-3, seed=0
)
model.learn(steps)

for row in ouagents.compare("OUDiscover-v0", {"random": "random", "mine": model}).summary():
    print(f"{row['policy']:>6}: {row['steps']:.1f} steps")
