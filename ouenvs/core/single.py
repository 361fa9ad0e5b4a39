"""Any task as a Gymnasium environment: a batch of one lane."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy import empty, float32
from numpy.typing import NDArray

from ouenvs import checks
from ouenvs.core.env import INTERRUPTED, RENDER_MODES, Face, checked_actions, nan_error
from ouenvs.core.observer import RESET, STEP

Observation = NDArray[np.float32]


class TaskEnv(Face, gym.Env[Observation, NDArray[np.float32]]):
    """What `gym.make` gives for every id."""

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
        if (seed := self._next_seed(seed)) is not None:
            self.task.seed([seed])
        obs, *_, info = self._run(RESET, self._action_box.low)
        return obs, info

    def step(self, action: NDArray[np.float32]) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._obstacle:
            self.refuse_step(self._obstacle)
        return self._run(STEP, checked_actions(action, self._action_shape))

    def _run(self, order: int, action: NDArray[Any]) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        task, observer, scores, ends = self.task, self.observer, self._scores, self._ends
        obs, numbers = empty(self._obs_size, float32), empty(self._number_count, float32)
        flags = empty(self._flag_count, bool)
        self._obstacle = INTERRUPTED
        if not task.program.run(order, self._obs_size, action, obs, scores, ends, numbers, flags):
            self._obstacle = ""
            raise nan_error(action)
        info = task.info(numbers, flags)
        if observer is None:
            reward = scores.item(0)
        else:
            observer.program.run(order, obs, scores, ends)
            reward, info["info_gain"], info["entropy"] = scores.tolist()
        for guest in self.guests:
            guest.follow(order, obs, ends)
        if self.screen is not None:
            self.screen.note(self, order, action, obs, scores, numbers, flags)
        terminated = ends.item(0)
        self._obstacle = "the episode has ended" if terminated else ""
        return obs, reward, terminated, False, info

    def render(self) -> Any:
        frames = self._frames()
        return None if frames is None else frames[0]

    def close(self) -> None:
        self._close_screen()

    @property
    def network(self) -> NDArray[np.float64]:
        """The hidden (n, n) network of an OU task; `network[j, i]` is the strength of j → i."""
        return self._truth("network")[0]

    @property
    def world(self) -> NDArray[np.float64]:
        """The hidden (observed, hidden) strengths of a BUCKLE task, for each machine if there are several."""
        return self._truth("world")[0]

    @property
    def posterior(self) -> Any:
        """A snapshot of what the observer believes."""
        return self._own_observer().posterior()
