"""Any task as a Gymnasium environment: a batch of one lane."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy import empty, float32
from numpy.typing import NDArray

from ouenvs import checks
from ouenvs.core.env import INTERRUPTED, RENDER_MODES, BaseEnv, nan_error
from ouenvs.core.rows import RESET, STEP

Observation = NDArray[np.float32]
_NO_ACTION = np.zeros(1, float32)


class TaskEnv(BaseEnv, gym.Env[Observation, NDArray[np.float32]]):
    """What `gym.make` gives for every id.

    Args:
        name: The id.
        render_mode: "human", "rgb_array", "ansi" or None.
        **arguments: The task's and its observer's: see `default_arguments`.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": 10}  # noqa: RUF012

    def __init__(self, name: str, render_mode: str | None = None, **arguments: Any) -> None:
        self._build(name, 1, 0, render_mode, arguments)
        self.observation_space, self.action_space = self._observation_box, self._action_box
        self._action_shape = (self.task.action_size,)
        self._scores, self._ends = np.zeros(3), np.zeros(2, bool)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        seed = None if seed is None else checks.integer("seed", seed)
        if options:
            self._prepare(options, None)
        if self._changes_wait:
            self._adjust(np.ones(1, bool))
        if (seed := self._next_seed(seed)) is not None:
            self.task._seed([seed])
        obs, *_, info = self._run(RESET, _NO_ACTION)
        return obs, info

    def step(self, action: NDArray[np.float32]) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._obstacle:
            self.refuse_step(self._obstacle)
        return self._run(STEP, self._read_actions(action, self._action_shape))

    def _run(self, order: int, action: NDArray[Any]) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        task, observer, scores, ends = self.task, self.observer, self._scores, self._ends
        obs, numbers = empty(self._obs_size, float32), empty(self._number_count, float32)
        flags = empty(self._flag_count, bool)
        self._obstacle = INTERRUPTED
        if not self._runner.run(order, self._obs_size, action, obs, scores, ends, numbers, flags):
            self._obstacle = ""
            raise nan_error(action)
        if task.numpy_rules is None or not task.numpy_rules.evidence:
            info = task._info(numbers, flags)
        else:
            info = {name: rows[0] if rows.ndim > 1 else rows.item() for name, rows in task.numpy_rules.evidence.items()}
        if observer is None:
            reward = scores.item(0)
        else:
            observer.runner.run(order, obs, scores, ends)
            reward, info["info_gain"], info["entropy"] = scores.tolist()
        for guest in self.guests:
            guest.follow(order, obs, ends)
        if self.renderer is not None:
            self.renderer.note(self, order, action, obs, scores, numbers, flags)
        terminated = ends.item(0)
        self._obstacle = "the episode has ended" if terminated else ""
        return obs, reward, terminated, False, info

    def render(self) -> Any:
        frames = self._frames()
        return None if frames is None else frames[0]

    def close(self) -> None:
        self._close_renderer()

    def has_wrapper_attr(self, name: str) -> bool:
        return name in self.adjustable or super().has_wrapper_attr(name)

    def get_wrapper_attr(self, name: str) -> Any:
        return self.arguments[name] if name in self.adjustable else super().get_wrapper_attr(name)

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        # This is how Gymnasium's sync and async vector envs reach `set_attr`.
        if name not in self.arguments:
            return super().set_wrapper_attr(name, value, force=force)
        self.set_attr(name, value)
        return True

    @property
    def truth(self) -> NDArray[Any]:
        """The hidden structure."""
        return self.task.truth()[0]

    @property
    def truth_parts(self) -> dict[str, NDArray[Any]]:
        """All that is hidden, by name, where that is more than `truth`."""
        return {name: each[0] for name, each in self.task.truth_parts().items()}

    @property
    def posterior(self) -> Any:
        """A snapshot of what the observer believes."""
        return self._own_observer().posterior()
