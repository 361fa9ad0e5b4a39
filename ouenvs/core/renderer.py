"""Rendering for both faces. A step only notes its raw bytes; a frame makes scenes of them, and loads pygame."""

from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouenvs.buckle.tasks.trials import MAX_TRIALS
from ouenvs.core.rows import ENTROPY, RESTART, REWARD, STEP
from ouenvs.core.task import Task
from ouenvs.drawing.ansi import describe
from ouenvs.drawing.scene import SLIDER_RATE, TRIAL_RATE, Belief, Scene, kind_of, task_series
from ouenvs.ou.tasks.sliders import SliderTask

Array = NDArray[Any]
_LEAST_ROWS = 450
_MOST_SHOWN = 9  # the lanes of a vector env that share its window


class Renderer:
    """Keeps the latest rows of each lane, and shows them in one render mode.

    Attributes:
        rate: Frames a second.
    """

    def __init__(self, name: str, task: Task, limit: int, mode: str) -> None:
        self._name, self._task, self._limit, self._mode = name, task, task.horizon or limit, mode
        self._has_sliders = isinstance(task, SliderTask)
        self.rate = SLIDER_RATE if self._has_sliders else TRIAL_RATE
        rows = min(max(self._limit, _LEAST_ROWS), MAX_TRIALS) + 1
        # In a vector env each step may be followed by a call that begins episodes in other lanes.
        self._calls: deque[tuple[Any, ...]] = deque(maxlen=rows * min(task.lanes, 2))
        self._observer: Any = None
        self._obs = b""
        self._monitor: Any = None

    def note(
        self, face: Any, order: int, action: Array, obs: Array, scores: Array, numbers: Array, flags: Array
    ) -> None:
        """Take in one call of the task's kernel. The outermost observer is the one to be shown."""
        observer = face.observer
        if face.guests:
            reward = scores[REWARD] + sum(guest.latest[REWARD] for guest in face.guests)
            guest = face.guests[0]
            observer, obs, scores = guest.observer, guest.obs, guest.latest.copy()
            scores[REWARD] = reward
        if observer is not self._observer:
            self._calls.clear()
        self._observer, self._obs = observer, b"" if observer is None else obs.tobytes()
        began = None if order == STEP else self._task.shared.began.read()[:, 0]
        # A stream has no flags, and the sliders' actions are plain from their values.
        other = flags if self._has_sliders else action if order == STEP else self._no_action()
        self._calls.append((began, numbers.tobytes(), other.tobytes(), scores.tobytes()))
        if self._mode == "human" and order != RESTART:
            self.render()

    def render(self) -> tuple[Any, ...] | None:
        """A picture or a text for each lane; or None, after showing them in the window."""
        if self._mode == "ansi":
            return tuple(map(describe, self.scenes()))
        if self._mode == "rgb_array":
            from ouenvs.drawing.frame import picture

            return tuple(map(picture, self.scenes()))
        if self._monitor is None:
            from ouenvs.drawing.window import Monitor

            self._monitor = Monitor(self._name)
        self._monitor.show(self.scenes(_MOST_SHOWN), self.rate)
        return None

    def scenes(self, most: int | None = None) -> list[Scene]:
        """What each lane shows now."""
        task, lanes, count = self._task, self._task.lanes, len(self._calls)
        began, *columns = zip(*self._calls, strict=True)
        kinds = (np.float32, bool if self._has_sliders else np.float32, np.float64)
        numbers, other, scores = (
            np.frombuffer(b"".join(each), kind) for each, kind in zip(columns, kinds, strict=True)
        )
        numbers, scores = numbers.reshape(count, -1, lanes), scores.reshape(count, -1, lanes)
        other = other.reshape(count, -1, lanes) if self._has_sliders else other.reshape(count, lanes, -1).swapaxes(1, 2)
        counted = np.ones((count, lanes), bool)
        for call, mask in enumerate(began):
            if mask is not None:
                counted[call] = mask
        scenes, ended, truth = [], task.shared.ended.read()[:, 0], task.truth()
        for lane, step in enumerate(task.steps[:most].tolist()):
            rows = np.flatnonzero(counted[:, lane])[-step - 1 :]
            steps = task._info(numbers[rows, :, lane].T, other[rows, :, lane].T) | {
                "reward": scores[rows, REWARD, lane]
            }
            if not self._has_sliders:
                steps["action"] = other[rows, :, lane]
                steps["action"][0] = np.nan  # no action led to the first row
            belief = None
            if self._observer is not None:
                seen = np.frombuffer(self._obs, np.float32).reshape(lanes, -1)[lane, self._observer.offset :]
                belief = Belief(self._observer.settings.observer, seen, scores[rows, ENTROPY, lane])
            scenes.append(
                Scene(
                    title=self._name,
                    kind=kind_of(task),
                    settings=task.settings,
                    steps=steps | {name: row[None] for name, row in task_series(task, lane).items()},
                    step=step,
                    limit=self._limit,
                    belief=belief,
                    truth=truth[lane] if ended[lane] else None,
                    model=not self._has_sliders and kind_of(task) != "experiment",
                )
            )
        return scenes

    @property
    def is_blank(self) -> bool:
        """Whether nothing has been noted yet."""
        return not self._calls

    def close(self) -> None:
        """Close the window, if there is one."""
        if self._monitor is not None:
            self._monitor.close()
        self._monitor = None

    def _no_action(self) -> Array:
        return np.full((self._task.lanes, self._task.action_size), np.nan, np.float32)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_monitor": None}
