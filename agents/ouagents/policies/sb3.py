"""Stable-Baselines3 models: playing a live one, and telling whether one saw the task as it is."""

from typing import Any

import gymnasium as gym
import numpy as np

from ouagents.policies.policy import Array

WRAPPED = "was trained through wrappers that change its observations or actions"
NORMALISED = "may have been trained under VecNormalize, whose observation scaling it does not hold"
RELOAD = "load it with PPO.load(model, VecNormalize.load(statistics, env)), or the like"


def has_task_bounds(obs_low: Array, obs_high: Array, action_low: Array, action_high: Array) -> bool:
    """Whether these are the bounds of our tasks' spaces."""
    return set(obs_low.flat) <= {-1, 0} and set(action_low.flat) == {-1} and {*obs_high.flat, *action_high.flat} == {1}


def is_unscaled(obs: Array, env: Any) -> bool:
    """Whether (lanes, size) observations are as `env` gives them.

    Every task shows some flags, such as what is held. Standardising a flag that varies never leaves it a whole number.
    """
    probe: Any = gym.make_vec(env.unwrapped.name, 16, **env.unwrapped.arguments)
    probe.reset(seed=0)
    probe.action_space.seed(0)
    seen = np.concatenate([probe.step(probe.action_space.sample())[0] for _ in range(20)])
    flags = (seen % 1 == 0).all(0)
    return obs.shape[1:] == flags.shape and abs(obs).max() <= 1 and not (obs[:, flags] % 1).any()


class LiveModel:
    """A model that acts as it did in training: through its `VecNormalize`, and with fresh gSDE noise."""

    def __init__(self, model: Any, env: Any) -> None:
        self.model, self.normaliser, self.calls = model, model.get_vec_normalize_env(), 0
        name, spaces = f"this {type(model).__name__}", (model.observation_space, model.action_space)
        boxes = [space for space in spaces if isinstance(space, gym.spaces.Box)]
        if len(boxes) < 2 or not has_task_bounds(*(end for box in boxes for end in (box.low, box.high))):
            raise ValueError(f"{name} {WRAPPED}: pass a function of obs that does what they did")
        # On-policy models keep `_last_original_obs` only under VecNormalize, and off-policy ones always. `_last_obs` is
        # what the network saw last, until the model is given another env.
        if self.normaliser is None and model._last_original_obs is not None:
            is_off_policy = hasattr(model, "replay_buffer")
            if not (is_off_policy if model._last_obs is None else is_unscaled(model._last_obs, env)):
                raise ValueError(f"{name} {NORMALISED}: {RELOAD}")

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[Any, Any]:
        model = self.model
        if model.use_sde and not deterministic:
            period = model.sde_sample_freq if model.sde_sample_freq > 0 else getattr(model, "n_steps", 1)
            if self.calls % period == 0:
                model.policy.reset_noise(len(np.atleast_2d(observation)))
            self.calls += 1
        seen = observation if self.normaliser is None else self.normaliser.normalize_obs(observation)
        return model.predict(seen, state, episode_start, deterministic)
