"""Many writers make one whole recording, and a policy's episodes outlast a disk that is full for a while."""

import gymnasium as gym
import numpy as np
import pytest

import ouenvs
from hindrances import refuse_writes


@pytest.mark.parametrize("is_shared", [True, False])
@pytest.mark.parametrize("vector", [gym.vector.SyncVectorEnv, gym.vector.AsyncVectorEnv])
def test_vector_envs_record_every_episode(tmp_path, vector, is_shared):
    def maker(index):
        folder = tmp_path / ("all" if is_shared else str(index))
        return lambda: ouenvs.RecordEpisodes(gym.make("ouenvs:OUControl-v0", horizon=2), folder)

    envs = vector([maker(index) for index in range(3)])
    envs.action_space.seed(0)
    values = [envs.reset(seed=0)[1]["values"]]
    values += [envs.step(envs.action_space.sample())[4]["values"] for _ in range(3 * 12 + 1)]
    envs.close()
    seen = [np.array(values)[start : start + 3, env] for env in range(3) for start in range(0, len(values), 3)]
    stored = [episode for recording in ouenvs.read_recordings(tmp_path) for episode in recording.episodes]
    assert sorted(each.steps["values"].tolist() for each in stored) == sorted(each.tolist() for each in seen)
    assert sum(each.condition == "cut short" for each in stored) == 3


def test_episodes_wait_in_memory_for_room(tmp_path):
    env = ouenvs.RecordEpisodes(gym.make("OUControl-v0", horizon=1), tmp_path)
    with refuse_writes("recording.json"):
        for seed in 0, 1:
            env.reset(seed=seed)
            with pytest.warns(UserWarning, match="wait in memory"):
                env.step(env.action_space.sample())
        with pytest.raises(OSError, match="2 episodes could not be stored"):
            env.close()
    env.close()
    assert [each.seed for each in ouenvs.read_recording(tmp_path).episodes] == [0, 1]
