"""Stable-Baselines3 models: playing a live one, and telling whether one saw the task as it is."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from ouagents.environments import AnyEnv, native, single_spaces
from ouagents.policies.policy import Array, first_array

WRAPPED = "was trained through wrappers that change its observations or actions"
NORMALISED = "may have been trained under VecNormalize, whose observation scaling it does not hold"
RELOAD = "load it with PPO.load(model, VecNormalize.load(statistics, env)), or the like"


def bounds_of(*spaces: gym.Space[Any]) -> list[Array]:
    """Each space's lows and highs, which are empty unless it is a Box."""
    return [end for s in spaces for end in ((s.low, s.high) if isinstance(s, gym.spaces.Box) else np.empty((2, 0)))]


def has_bounds_of(env: AnyEnv, bounds: Sequence[Array]) -> bool:
    """Whether a model's `bounds_of` its two spaces take only values that the env's do. A file may list just some."""
    return all(
        bool(theirs.size) == bool(ours.size)
        and np.isclose(np.unique(theirs)[:, None], np.unique(ours), 1e-4).any(1).all()
        for theirs, ours in zip(bounds, bounds_of(*single_spaces(env)), strict=True)
    )


def is_unscaled(obs: Array, env: AnyEnv) -> bool | None:
    """Whether (lanes, size) observations are as `env` gives them, or None if they leave that open.

    Most tasks show some flags, such as what is held. Standardising a flag that varies never leaves it a whole number.
    """
    space, base = single_spaces(env)[0], native(env)
    if not isinstance(space, gym.spaces.Box):
        return None
    if obs.shape[1:] != space.shape or (obs < space.low).any() or (obs > space.high).any():
        return False
    if base is None:
        return None
    first_lane = {
        name: value[0] for name, value in base.arguments.items() if name in base.adjustable and np.ndim(value)
    }
    probe: Any = gym.make_vec(base.name, 16, **base.arguments | first_lane)
    probe.reset(seed=0)
    probe.action_space.seed(0)
    seen = np.concatenate([probe.step(probe.action_space.sample())[0] for _ in range(20)])
    flags = np.flatnonzero((seen % 1 == 0).all(0)[: obs.shape[1]])
    return not (obs[:, flags] % 1).any() if len(flags) else None


class LiveModel:
    """A model that acts as it did in training: through its `VecNormalize`, and with fresh gSDE noise."""

    def __init__(self, model: Any, env: AnyEnv) -> None:
        self.model, self.normaliser, self.calls, self.lanes = model, model.get_vec_normalize_env(), 0, 0
        name = f"this {type(model).__name__}"
        if not has_bounds_of(env, bounds_of(model.observation_space, model.action_space)):
            raise ValueError(f"{name} {WRAPPED}: pass a function of obs that does what they did")
        # On-policy models keep `_last_original_obs` only under VecNormalize, and off-policy ones always. `_last_obs` is
        # what the network saw last, until the model is given another env.
        if self.normaliser is None and model._last_original_obs is not None:
            is_off_policy = hasattr(model, "replay_buffer")
            proof = None if model._last_obs is None else is_unscaled(model._last_obs, env)
            if not (is_off_policy if proof is None else proof):
                raise ValueError(f"{name} {NORMALISED}: {RELOAD}")

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[Any, Any]:
        model = self.model
        if model.use_sde and not deterministic:
            period = model.sde_sample_freq if model.sde_sample_freq > 0 else getattr(model, "n_steps", 1)
            lanes = len(np.atleast_2d(first_array(observation)))
            if self.calls % period == 0 or lanes != self.lanes:
                model.policy.reset_noise(lanes)
            self.calls, self.lanes = self.calls + 1, lanes
        seen = observation if self.normaliser is None else self.normaliser.normalize_obs(observation)
        return model.predict(seen, state, episode_start, deterministic)
