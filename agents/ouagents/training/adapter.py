"""A Gymnasium vector environment as a Stable-Baselines3 `VecEnv`."""

import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

import ouenvs
from ouagents.environments import Environment, Wrapper, layers
from ouagents.policies.policy import Array, Batch, each_array
from ouenvs import checks

checks.extra("stable_baselines3", "train")

from stable_baselines3.common.monitor import Monitor  # noqa: E402
from stable_baselines3.common.vec_env import VecEnv  # noqa: E402

Infos = list[dict[str, Any]]
Step = tuple[Array, Array, Array, Infos]


def make_sb3_env(
    env_id: str, n_envs: int = 1, seed: int | None = None, wrappers: Sequence[Wrapper] = (), **arguments: Any
) -> VecEnv:
    """Like SB3's `make_vec_env`, with the same episodes and episode statistics. A task is stepped as one batch.

    Args:
        env_id: Any registered Gymnasium id, "module:Id", or the file that registers a task of your own.
        n_envs: The size of the batch.
        seed: Env i is seeded with `seed + i`, at the first reset.
        wrappers: Functions of the vector env, or their "module:object", the innermost first.
        **arguments: The environment's.

    Returns:
        A `VecEnv`. Its `set_attr` and reset options change a task's adjustable arguments, env by env, from each one's
        next episode on; `get_attr` gives those in force.
    """
    env = BatchVecEnv(Environment.named(env_id, arguments, wrappers).make(checks.integer("n_envs", n_envs, 1)))
    if seed is not None:
        env.seed(checks.integer("seed", seed))
    return env


class BatchVecEnv(VecEnv):
    """Its envs are the lanes of one vector env: a native one, or a list of single envs.

    Without `passes_info`, a step's infos hold only what SB3 itself reads, which saves most of the step's time.
    """

    def __init__(self, env: Any, passes_info: bool = True) -> None:
        self.env, self.base, self._passes_info = env, env.unwrapped, passes_info
        self.is_native = isinstance(self.base, ouenvs.TaskVectorEnv)
        if not (self.is_native or isinstance(self.base, gym.vector.SyncVectorEnv)):
            raise ValueError(f"{env.spec.id} cannot reset its envs one by one, as SB3 needs: give it an entry_point")
        for layer in layers(env):
            # It refuses to reset some lanes, which would only count the others' observations once more.
            if isinstance(layer, gym.wrappers.vector.NormalizeObservation):
                layer.reset = partial(gym.vector.VectorObservationWrapper.reset, layer)  # type: ignore[method-assign]
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)
        self.metadata = {key: value for key, value in env.metadata.items() if key != "autoreset_mode"}
        self._returns, self._lengths = np.zeros(self.num_envs), np.zeros(self.num_envs, np.int64)
        self._began, self._running, self._is_bare = time.time(), False, self.is_native and env is self.base

    def reset(self) -> Batch:
        if self.is_native or not any(self._options):
            obs, self.reset_infos = self._begin(None, self._seeds, self._for_all(self._options))
        else:
            self._begin(None, self._seeds, {})
            for lane, chosen in enumerate(np.eye(self.num_envs, dtype=bool)):
                obs, infos = self._begin(chosen, self._seeds, self._options[lane])
                self.reset_infos[lane] = infos[lane]
        self._reset_seeds()
        self._reset_options()
        return obs

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> Step:
        if not self._running:
            raise gym.error.ResetNeeded("no episode has begun: call reset() first")
        obs, reward, terminated, truncated, info = (self.env.advance if self._is_bare else self.env.step)(self._actions)
        self._returns += reward
        self._lengths += 1
        done, infos = terminated | truncated, _by_lane(info if self._passes_info else {}, self.num_envs)
        for each, is_cut in zip(infos, (truncated & ~terminated).tolist(), strict=True):
            each["TimeLimit.truncated"] = is_cut
        if len(ended := np.flatnonzero(done)):
            elapsed = round(time.time() - self._began, 6)
            totals = self._returns[ended].tolist(), self._lengths[ended].tolist()
            obs, finals, firsts = self._restart(obs, done, ended)
            for lane, first, final, total, length in zip(ended.tolist(), firsts, finals, *totals, strict=True):
                infos[lane].update(terminal_observation=final, episode={"r": total, "l": length, "t": elapsed})
                self.reset_infos[lane] = first
            self._returns[ended], self._lengths[ended] = 0, 0
        return obs, reward.astype(np.float32), done, infos

    def close(self) -> None:
        self.env.close()

    def get_images(self) -> Sequence[Array | None]:
        return self.env.render()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        lanes = self._get_indices(indices)
        if attr_name in ("observation_space", "action_space"):
            return [getattr(self.env, f"single_{attr_name}") for _ in lanes]
        if (wrapper := self._wrapper_with(attr_name)) is not None:
            value = getattr(wrapper, attr_name)
            return [value[lane] if attr_name == "posterior" else value for lane in lanes]
        if not self.is_native:
            return [self.base.envs[lane].get_wrapper_attr(attr_name) for lane in lanes]
        values = self.base.get_attr(attr_name)
        return [values[lane] for lane in lanes]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        lanes, wrapper = self._get_indices(indices), self._wrapper_with(attr_name)
        if self.is_native and attr_name in self.base.arguments:
            values = self._asked(attr_name)
            for lane in lanes:
                values[lane] = value
            self.base.set_attr(attr_name, values)
        elif self.is_native or wrapper is not None:
            self._require_all(indices)
            setattr(wrapper or self.base, attr_name, value)
        else:
            for lane in lanes:
                self.base.envs[lane].set_wrapper_attr(attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        lanes = list(self._get_indices(indices))
        if method_name == "get_wrapper_attr":
            return self.get_attr(args[0], indices)
        if method_name in ("set_wrapper_attr", "set_attr"):
            self.set_attr(args[0], args[1], indices)
            return [True] * len(lanes)
        if method_name == "render":
            frames = self.env.render()
            return [frames and frames[lane] for lane in lanes]
        if method_name == "has_wrapper_attr":
            return [self.has_attr(args[0])] * len(lanes)
        if method_name == "reset":
            return self._reset_lanes(lanes, *args, **kwargs)
        if method_name in ("step", "advance", "restart"):
            raise ValueError(f"these envs are lanes of one batch, and have no {method_name} of their own: use step()")
        if not self.is_native and self._wrapper_with(method_name) is None:
            return [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]
        self._require_all(indices)
        return [self.get_attr(method_name, 0)[0](*args, **kwargs)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        # It keeps Monitor's statistics, which is what SB3 asks about.
        is_wrapped = wrapper_class is Monitor or any(isinstance(layer, wrapper_class) for layer in layers(self.env))
        return [is_wrapped for _ in self._get_indices(indices)]

    def _restart(self, obs: Batch, done: Array, ended: Array) -> tuple[Batch, Any, Infos]:
        """Begin anew where episodes ended. Gives all observations, and those lanes' last ones and first infos."""
        if self._is_bare:
            finals, info = obs[ended], self.env.restart(obs)
            firsts = {key: value[ended] for key, value in info.items()} if self._passes_info else {}
            return obs, finals, _by_lane(firsts, len(ended))
        obs, finals = each_array(np.copy, obs), [_of_lane(obs, lane) for lane in ended]
        new, infos = self._begin(done.copy(), None, {})
        each_array(lambda old, first: old.__setitem__(ended, first[ended]), obs, new)
        return obs, finals, [infos[lane] for lane in ended]

    def _reset_lanes(self, lanes: list[int], seed: int | None = None, options: Any = None) -> list[Any]:
        """Each lane's own `(obs, info)`, as if `reset(seed=seed, options=options)` were called on it."""
        chosen, options = np.zeros(self.num_envs, bool), options or {}
        chosen[lanes] = True
        alike = self._for_all([options] * self.num_envs) if self.is_native else options
        obs, infos = self._begin(chosen, [seed] * self.num_envs, alike)
        return [(_of_lane(obs, lane), infos[lane]) for lane in lanes]

    def _begin(self, chosen: Array | None, seeds: Any, options: Mapping[str, Any]) -> tuple[Batch, Infos]:
        mask = {} if chosen is None else {"reset_mask": chosen}
        obs, info = self.env.reset(seed=seeds, options={**options, **mask} or None)
        lanes = slice(None) if chosen is None else chosen
        self._returns[lanes], self._lengths[lanes], self._running = 0, 0, True
        return obs, _by_lane(info, self.num_envs)

    def _for_all(self, options: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
        """Each env's reset options, as a native batch takes them."""
        merged = {}
        for name in dict.fromkeys(name for each in options for name in each):
            if name not in self.base.adjustable and not all(name in each for each in options):
                raise ValueError(f"the reset option {name!r} must be given for every env, or for none")
            merged[name] = [each.get(name, usual) for each, usual in zip(options, self._asked(name), strict=True)]
        return merged

    def _asked(self, name: str) -> list[Any]:
        """The value that each lane's next episode has for an argument, so far."""
        return list(self.base.get_attr(name, coming=True)) if name in self.base.adjustable else [None] * self.num_envs

    def _wrapper_with(self, name: str) -> Any:
        *wrappers, _ = layers(self.env)
        return next((wrapper for wrapper in wrappers if name in dir(wrapper)), None)

    def _require_all(self, indices: Any) -> None:
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise ValueError("these envs are lanes of one batch, and differ only in arguments: leave out indices")


def _of_lane(batch: Batch, lane: int) -> Any:
    return each_array(lambda array: array[lane].copy() if array.ndim > 1 else array.item(lane), batch)


def _by_lane(info: Mapping[str, Any] | Infos, lanes: int) -> Infos:
    """A dictionary for each lane, filled one key at a time, which is the quickest way. `_key` marks who has `key`."""
    if isinstance(info, list):
        return info
    infos: Infos = [{} for _ in range(lanes)]
    for key, values in info.items():
        if key.startswith("_") and key[1:] in info:
            continue
        if isinstance(values, Mapping):
            values = _by_lane(values, lanes)
        elif isinstance(values, np.ndarray) and values.ndim == 1:
            values = values.tolist()
        for each, value in zip(infos, values, strict=True):
            each[key] = value
        for lane in np.flatnonzero(~info[f"_{key}"]) if f"_{key}" in info else ():
            del infos[lane][key]
    return infos
