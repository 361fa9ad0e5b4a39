"""The native vector environment as a Stable-Baselines3 `VecEnv`."""

import time
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

import ouenvs
from ouagents.policies.policy import Array
from ouenvs import checks

checks.extra("stable_baselines3", "train")

from stable_baselines3.common.monitor import Monitor  # noqa: E402
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper  # noqa: E402

from ouagents.policies.views import VIEWS, feature_count  # noqa: E402

Step = tuple[Array, Array, Array, list[dict[str, Any]]]


def make_sb3_env(env_id: str, n_envs: int = 1, seed: int | None = None, **arguments: Any) -> VecEnv:
    """Like SB3's `make_vec_env`, with the same episodes and episode statistics, but stepped as one batch.

    As there, env i is seeded with `seed + i`, at the first reset.
    """
    env = NativeVecEnv(gym.make_vec(ouenvs.checked_id(env_id), n_envs, **arguments))
    if seed is not None:
        env.seed(checks.integer("seed", seed))
    return env


class NativeVecEnv(VecEnv):
    """All its envs are lanes of one object, so attributes are set and methods are called on all of them at once."""

    def __init__(self, env: Any) -> None:
        self.env = env
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)
        self.metadata = {key: value for key, value in env.metadata.items() if key != "autoreset_mode"}
        self._returns, self._lengths = np.zeros(self.num_envs), np.zeros(self.num_envs, np.int64)
        self._began, self._running = time.time(), False

    def reset(self) -> Array:
        names = self._options[0].keys()
        if any(options.keys() != names for options in self._options):
            raise ValueError("reset options must have the same keys for every env")
        options = {name: [each[name] for each in self._options] for name in names}
        obs, self.reset_infos = self._begin(slice(None), self._seeds, options)
        self._reset_seeds()
        self._reset_options()
        return obs

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> Step:
        if not self._running:
            self.env.refuse_step("no episode has begun")
        obs, reward, terminated, truncated, info = self.env.advance(self._actions)
        self._returns += reward
        self._lengths += 1
        done = terminated | truncated
        infos = _by_lane(info | {"TimeLimit.truncated": truncated & ~terminated})
        if len(ended := np.flatnonzero(done)):
            elapsed = round(time.time() - self._began, 6)
            finals = obs[ended], self._returns[ended].tolist(), self._lengths[ended].tolist()
            firsts = _by_lane({key: value[ended] for key, value in self.env.restart(obs).items()})
            for lane, first, final, total, length in zip(ended.tolist(), firsts, *finals, strict=True):
                infos[lane].update(terminal_observation=final, episode={"r": total, "l": length, "t": elapsed})
                self.reset_infos[lane] = first
            self._returns[ended], self._lengths[ended] = 0, 0
        return obs, reward.astype(np.float32), done, infos

    def close(self) -> None:
        self.env.close()

    def get_images(self) -> Sequence[Array | None]:
        return self.env.render()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        spaces = attr_name in ("observation_space", "action_space")
        value = getattr(self.env, f"single_{attr_name}" if spaces else attr_name)
        by_lane = attr_name in ("network", "world", "posterior")
        return [value[lane] if by_lane else value for lane in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        self._require_all(indices)
        setattr(self.env, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        if method_name == "get_wrapper_attr":
            return self.get_attr(args[0], indices)
        if method_name == "render":
            frames = self.env.render()
            return [frames and frames[lane] for lane in self._get_indices(indices)]
        if method_name == "has_wrapper_attr":
            return [hasattr(self.env, args[0]) for _ in self._get_indices(indices)]
        if method_name == "reset":
            return self._reset_lanes(list(self._get_indices(indices)), *args, **kwargs)
        if method_name in ("step", "advance", "restart"):
            raise ValueError(f"these envs are lanes of one batch, and have no {method_name} of their own: use step()")
        self._require_all(indices)
        return [getattr(self.env, method_name)(*args, **kwargs)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        # It keeps Monitor's statistics, which is what SB3 asks about.
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def _reset_lanes(self, lanes: list[int], seed: int | None = None, options: Any = None) -> list[Any]:
        """Each lane's own `(obs, info)`, as if `reset(seed=seed, options=options)` were called on it."""
        chosen = np.zeros(self.num_envs, bool)
        chosen[lanes] = True
        alike = {name: [value] * self.num_envs for name, value in (options or {}).items()}
        obs, infos = self._begin(chosen, [seed] * self.num_envs, alike | {"reset_mask": chosen})
        return [(obs[lane], infos[lane]) for lane in lanes]

    def _begin(self, lanes: Any, seeds: Sequence[int | None], options: Any) -> tuple[Array, list[dict[str, Any]]]:
        obs, info = self.env.reset(seed=seeds, options=options)
        self._returns[lanes], self._lengths[lanes], self._running = 0, 0, True
        return obs, _by_lane({key: value for key, value in info.items() if not key.startswith("_")})

    def _require_all(self, indices: Any) -> None:
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise ValueError("these envs are lanes of one batch, and cannot be changed one by one: leave out indices")


def _by_lane(info: dict[str, Array]) -> list[dict[str, Any]]:
    """A dictionary for each lane, filled one key at a time, which is the quickest way."""
    infos: list[dict[str, Any]] = [{} for _ in range(len(next(iter(info.values()))))]
    for key, values in info.items():
        for each, value in zip(infos, values if values.ndim > 1 else values.tolist(), strict=True):
            each[key] = value
    return infos


class ViewedVecEnv(VecEnvWrapper):
    """Any `VecEnv` of one of our tasks, as a network sees it through a view. `face` is an env of that task."""

    def __init__(self, venv: VecEnv, view: str, face: Any) -> None:
        self.view = VIEWS[view](face, venv.num_envs)
        features = gym.spaces.Box(-np.inf, np.inf, (feature_count(view, face),), np.float32)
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
