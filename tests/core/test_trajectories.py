"""An id's episodes stay as they were released. Running this file adds new ids to `trajectories.npz`."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import ouenvs

STORED = Path(__file__).with_name("trajectories.npz")


def trajectory(env_id):
    """Every tenth step of two envs, through the ends of some episodes."""
    env, rng = gym.make_vec(env_id, 2), np.random.default_rng(0)
    env.reset(seed=7)
    steps = [env.step(rng.uniform(-1, 1, env.action_space.shape)) for _ in range(230)]
    return np.array([np.column_stack(step[:4]) for step in steps[9::10]], np.float32)


@pytest.mark.parametrize("env_id", ouenvs.IDS)
def test_a_released_id_keeps_its_episodes(env_id):
    # Processors without fused multiply-add differ in the last bits.
    np.testing.assert_allclose(trajectory(env_id), np.load(STORED)[env_id], atol=1e-3)


if __name__ == "__main__":
    np.savez_compressed(STORED, **{env_id: trajectory(env_id) for env_id in ouenvs.IDS} | dict(np.load(STORED)))
