"""Collect greedy's episodes as a Minari data set, for offline RL. Needs `pip install "minari[create,hdf5]"`."""

import gymnasium as gym
import minari

import ouagents

env = minari.DataCollector(gym.make("ouenvs:OUDiscover-v0"), record_infos=True)
policy = ouagents.load_policy("greedy", env)
for seed in range(100):
    (obs, _), state, over = env.reset(seed=seed), None, False
    while not over:
        action, state = policy.predict(obs, state)
        obs, _, terminated, truncated, _ = env.step(action)
        over = terminated or truncated

name = "ouenvs/discover/greedy-v0"
env.create_dataset(name, algorithm_name="greedy", description="The greedy Bayesian on OUDiscover-v0.")
dataset = minari.load_dataset(name)
print(f"{name}: {dataset.total_episodes} episodes, {dataset.total_steps} steps")
