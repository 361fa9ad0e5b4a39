import gymnasium as gym
import numpy as np
import psutil

import ouenvs
from rollouts import random_actions

UNSTABLE = ouenvs.from_links([[5] * 6, [-5] * 6, [5, 0, -5, 5, 5, -5]]).tolist()
EXTREMES = [
    {"sigma": 2e-4, "gain": "truth"},
    {"sigma": 1e9, "gain": "surprise"},
    {"networks": UNSTABLE, "observer": "local", "omega": 1, "sigma": 1e-3, "gain": "truth"},
    {"networks": UNSTABLE, "omega": 10, "max_episode_steps": -1},
]


def test_a_hundred_million_extreme_steps_stay_finite_with_flat_memory():
    for arguments in EXTREMES:
        env = gym.make_vec("OUDiscover-v0", 1024, strengths=[-5, 0, 5], stop_at=None, **arguments)
        actions, memory = random_actions(env, 97), []
        low, high = env.observation_space.low, env.observation_space.high
        env.reset(seed=0)
        for step in range(25_000):
            obs, reward, _, _, info = env.step(actions[step % 97])
            assert ((obs >= low) & (obs <= high)).all()
            assert np.isfinite(reward.sum() + info["entropy"].sum())
            if step in (1000, 24_999):
                memory.append(psutil.Process().memory_info().rss)
        assert memory[1] - memory[0] < 5e6
