"""Any task as a native Gymnasium vector environment."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space
from numpy import empty, float32
from numpy.typing import NDArray

from ouenvs import checks
from ouenvs._simd.program import Relay
from ouenvs.core.env import INTERRUPTED, RENDER_MODES, BaseEnv, checked_limit, nan_error
from ouenvs.core.rows import ENTROPY, GAIN, RESET, RESTART, REWARD, STEP, TERMINATED, TRUNCATED
from ouenvs.core.settings import Array

Info = dict[str, Any]
MAX_ENVS = 2**24
_DISABLED, _SAME_STEP = AutoresetMode.DISABLED, AutoresetMode.SAME_STEP  # looking one up would slow a step
_NO_ACTIONS = np.zeros(1, float32)


class TaskVectorEnv(BaseEnv, gym.vector.VectorEnv):
    """What `gym.make_vec` gives for every id. Lane i, seeded with s, replays the single env seeded with s + i.

    Args:
        name: The id.
        num_envs: The size of the batch.
        max_episode_steps: The step at which episodes are truncated.
        autoreset_mode: When a new episode begins: one of Gymnasium's three modes.
        render_mode: "human", "rgb_array", "ansi" or None.
        **arguments: The task's and its observer's: see `default_arguments`.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": 10, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        name: str,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **arguments: Any,
    ) -> None:
        self.num_envs = lanes = checks.integer("num_envs", num_envs, 1, MAX_ENVS)
        self.limit = limit = checked_limit(max_episode_steps)
        if not isinstance(autoreset_mode, AutoresetMode):
            modes = [mode.value for mode in AutoresetMode]
            autoreset_mode = AutoresetMode(checks.choice("autoreset_mode", autoreset_mode, modes))
        self.autoreset_mode, self.metadata = autoreset_mode, self.metadata | {"autoreset_mode": autoreset_mode}
        self._build(name, lanes, limit, render_mode, arguments)
        is_compiled = self.observer and self.observer.runner is self.observer.program and not self.task.numpy_rules
        relay = Relay(self.task.program, self.observer.program) if self.observer and is_compiled else None
        self._relay = relay if relay and relay.threads > 1 else None
        self.single_observation_space, self.single_action_space = self._observation_box, self._action_box
        self.observation_space = batch_space(self._observation_box, lanes)
        self.action_space = batch_space(self._action_box, lanes)
        self._action_shape, self._all = (lanes, self.task.action_size), np.ones(lanes, bool)
        self._waiting = ~self._all

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Array, Info]:
        chosen, seeds = _reset_mask(options, self.num_envs), self._checked_seeds(seed)
        if self._obstacle and chosen is not None and not chosen.all():
            self.refuse_step(f"reset_mask leaves out some envs, and {self._obstacle}")
        if options:
            self._prepare(options, chosen)
        resetting = self._all if chosen is None else chosen
        if (first := self._next_seed(None if isinstance(seeds, list) else seeds)) is not None:
            self.task._seed(range(first, first + self.num_envs), resetting)
        if isinstance(seeds, list):
            self.task._seed([s or 0 for s in seeds], resetting & np.array([s is not None for s in seeds]))
        self.task._choose(chosen)
        obs, _, _, info = self._run(RESET, _NO_ACTIONS, self._new_obs())
        self._waiting = self._waiting & ~resetting
        return obs, masked(info, self._all, fill=False) if chosen is None else masked(info, chosen)

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Info]:
        mode = self.autoreset_mode
        if mode is _DISABLED and self._waiting.any():
            self.refuse_step(f"the episode has ended in env {self._waiting.argmax()}, and autoreset is disabled")
        obs, reward, terminated, truncated, info = self.advance(actions)
        if mode is _DISABLED:
            self._waiting = terminated | truncated
        elif mode is _SAME_STEP and (ended := terminated | truncated).any():
            final_obs = obs[ended]
            return obs, reward, terminated, truncated, same_step_info(info, self.restart(obs), final_obs, ended)
        return obs, reward, terminated, truncated, masked(info, self._all, fill=False)

    def advance(self, actions: Array) -> tuple[Array, Array, Array, Array, Info]:
        """The bare step under `step`, for adapters: it begins anew where an episode had ended.

        Args:
            actions: (num_envs, action_size).

        Returns:
            What `step` returns, but with no masks in the info.
        """
        if self._obstacle:
            self.refuse_step(self._obstacle)
        obs, scores, ends, info = self._run(STEP, self._read_actions(actions, self._action_shape), self._new_obs())
        return obs, scores[REWARD], ends[TERMINATED], ends[TRUNCATED], info

    def restart(self, obs: Array) -> Info:
        """After `advance`, begin anew where an episode ended.

        Args:
            obs: The observations that `advance` gave. Those of the new episodes are written into them.

        Returns:
            An info that holds for those lanes.
        """
        if obs.shape != (self.num_envs, self._obs_size) or obs.dtype != float32 or not obs.flags.carray:
            raise ValueError("restart takes the observations that advance returned")
        return self._run(RESTART, _NO_ACTIONS, obs)[-1]

    def _new_obs(self) -> Array:
        return empty((self.num_envs, self._obs_size), float32)

    def _run(self, order: int, actions: Array, obs: Array) -> tuple[Array, Array, Array, Info]:
        task, observer, lanes = self.task, self.observer, self.num_envs
        new = np.zeros if order == RESTART else empty  # a restart leaves most lanes unwritten
        scores, ends = new((1 if observer is None else 3, lanes)), new((2, lanes), bool)
        numbers, flags = new((self._number_count, lanes), float32), new((self._flag_count, lanes), bool)
        args = order, self._obs_size, actions, obs, scores, ends, numbers, flags
        self._obstacle = INTERRUPTED
        if self._changes_wait:
            self._adjust((task._chosen if order == RESET else task.shared.ended).flat)
        if not (self._runner.run(*args) if self._relay is None else self._relay.run(*args, order, obs, scores, ends)):
            self._obstacle = ""
            raise nan_error(actions)
        info = (task.numpy_rules and dict(task.numpy_rules.evidence)) or task._info(numbers, flags)
        if observer is not None:
            if self._relay is None:
                observer.runner.run(order, obs, scores, ends)
            info["info_gain"], info["entropy"] = scores[GAIN], scores[ENTROPY]
        for guest in self.guests:
            guest.follow(order, obs, ends)
        if self.renderer is not None:
            self.renderer.note(self, order, actions, obs, scores, numbers, flags)
        self._obstacle = ""
        return obs, scores, ends, info

    def render(self) -> tuple[Any, ...] | None:
        """Show each env.

        Returns:
            A frame for each; or None in human mode, where the first nine share a window.
        """
        return self._frames()

    def close_extras(self, **kwargs: Any) -> None:
        self._close_renderer()

    def _checked_seeds(self, seed: Any) -> int | list[int | None] | None:
        if seed is None:
            return None
        if np.ndim(seed) == 0:
            return checks.integer("seed", seed)
        if len(seed) != self.num_envs:
            raise ValueError(f"a list of seeds must have one for each of {self.num_envs} envs, not {len(seed)}")
        return [None if each is None else checks.integer("seed", each) for each in seed]

    def get_attr(self, name: str, coming: bool = False) -> tuple[Any, ...]:
        """Read an argument or an attribute, as from Gymnasium's sync and async vector envs.

        Args:
            name: An argument, or an attribute that a single env has.
            coming: For an argument, give what each env's next episode will have, and not what is in force.

        Returns:
            Its value in each env.
        """
        for settings in self._lane_settings():
            if name in (values := vars(settings.checked({}, None) if coming else settings.current)):
                return tuple(None if each != each else each for each in values[name].tolist())
        if name in ("truth", "posterior", self.task.family.truth):
            return tuple(getattr(self, name))
        value = getattr(self, f"single_{name}" if name.endswith("_space") else name, self.arguments.get(name, ...))
        return (getattr(self, name) if value is ... else value,) * self.num_envs

    @property
    def posterior(self) -> tuple[Any, ...]:
        """A snapshot of what the observer believes in each lane."""
        return tuple(map(self._own_observer().posterior, range(self.num_envs)))


def _reset_mask(options: Mapping[str, Any] | None, lanes: int) -> NDArray[np.bool_] | None:
    """The lanes that a reset is for, or None for all."""
    if not options or "reset_mask" not in options:
        return None
    mask = np.asarray(options["reset_mask"])
    if mask.dtype != bool or mask.shape != (lanes,):
        raise ValueError(f"reset_mask must be booleans with shape ({lanes},), not {mask.dtype} with shape {mask.shape}")
    return mask


def masked(info: Info, present: NDArray[np.bool_], fill: bool = True) -> Info:
    """Gymnasium's form of a vector info: `_key` marks the lanes that have `key`; `fill` zeroes the others."""
    mask = present.copy()
    result = {key: (value.T * mask).T for key, value in info.items()} if fill else info.copy()
    for key in info:
        result[_mask_name(key)] = mask
    return result


_mask_name = cache("_{}".format)


def same_step_info(last: Info, first: Info, final_obs: Array, ended: NDArray[np.bool_]) -> Info:
    """The info of a step in which the `ended` lanes went on to begin new episodes. Neither argument has masks."""
    merged = {key: np.where(ended, first[key].T, value.T).T for key, value in last.items()}
    finals = np.empty(len(ended), object)  # it holds None
    finals[ended] = np.fromiter(final_obs, object, len(final_obs))
    ends = {"final_obs": finals, "final_info": masked(last, ended)}
    return masked(merged, np.ones_like(ended), fill=False) | masked(ends, ended, fill=False)
