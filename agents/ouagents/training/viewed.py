"""A `VecEnv` as a network sees it."""

from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper

from ouagents.environments import AnyEnv
from ouagents.policies.policy import Array
from ouagents.policies.sets import find_view
from ouagents.training.adapter import Step


class ViewedVecEnv(VecEnvWrapper):
    """Any `VecEnv`, through a view. The view reads the task's parts and arguments from `env`."""

    def __init__(self, venv: VecEnv, view: str, env: AnyEnv) -> None:
        self.view = find_view(view, env)(env, venv.num_envs)
        self.tried, inputs = self.view.tried(env)
        features = gym.spaces.Box(-np.inf, np.inf, (inputs,), np.float32)
        super().__init__(venv, features, self.view.action_space)

    def reset(self) -> Array:
        return self.view.see(np.asarray(self.venv.reset()), np.ones(self.num_envs, bool))

    def step_async(self, actions: Array) -> None:
        self.venv.step_async(self.view.act(actions))

    def step_wait(self) -> Step:
        obs: Any
        obs, reward, done, infos = self.venv.step_wait()
        # Only where an episode was cut short does a learner use the value of its last observation.
        ended = np.flatnonzero(done).tolist()
        cut = [lane for lane in ended if infos[lane]["TimeLimit.truncated"]]
        if cut:
            last, stepped = obs.copy(), np.zeros(self.num_envs, bool)
            last[cut], stepped[cut] = [infos[lane]["terminal_observation"] for lane in cut], True
            finals = self.view.see(last, np.zeros_like(stepped), stepped)
        features = self.view.see(obs, done)
        for lane in ended:
            infos[lane]["terminal_observation"] = (finals if infos[lane]["TimeLimit.truncated"] else features)[lane]
        return features, reward, done, infos
