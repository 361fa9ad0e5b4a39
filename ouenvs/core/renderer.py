"""Rendering for single and vector envs. A step only notes its raw bytes; a frame makes scenes, and loads pygame."""

from collections import deque
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from ouenvs import loading
from ouenvs.core.observer import Observer
from ouenvs.core.rows import ENTROPY, RESTART, REWARD, STEP
from ouenvs.core.settings import Array
from ouenvs.core.task import Task
from ouenvs.drawing.scene import Belief, Scene, describe

if TYPE_CHECKING:
    from ouenvs.core.env import BaseEnv
    from ouenvs.drawing.window import Monitor

_LEAST_ROWS, _MOST_ROWS = 450, 100_000
_MOST_SHOWN = 9  # the lanes of a vector env that share its window


def picture_of(task: Task | None) -> type[Scene]:
    """The kind of scene that shows a task: its own, its family's, or else the plain one."""
    return loading.load((task and (task.picture or task.family.picture)) or Scene)


def belief_of(observer: Observer, numbers: Array, entropy: Array) -> Belief:
    """An observer's belief for a scene. One of a user's own goes by the name of its class."""
    name, own = str(observer.settings.observer), type(observer).__name__.removesuffix("Observer") or "own"
    assumed = observer.settings.assumed or {}
    return Belief(own if ":" in name else name, numbers, entropy, observer.has_family_layout, observer.model, assumed)


def shown_truth(task: Task, lanes: Iterable[int]) -> dict[int, dict[str, Any]]:
    """For each of these lanes, a scene's `truth` and `truth_parts`. A task that has no truth shows none."""
    truth, parts = task.truth(), task.truth_parts()
    return {
        lane: {"truth": truth[lane], "truth_parts": {name: each[lane] for name, each in parts.items()}}
        for lane in lanes
        if not np.isnan(truth[lane]).all()
    }


class Renderer:
    """Keeps the latest rows of each lane, and shows them in one render mode.

    Attributes:
        rate: Frames a second.
    """

    def __init__(self, name: str, task: Task, limit: int, mode: str) -> None:
        self._name, self._task, self._limit, self._mode = name, task, limit, mode
        self._picture = picture_of(task)
        self.rate = self._picture.rate
        self._calls: deque[tuple[Any, ...]] = deque(maxlen=0)
        self._no_action = np.full((task.lanes, task.action_size), np.nan, np.float32).tobytes()
        self._settings: object = None
        self._observer: Observer | None = None
        self._obs = b""
        self._monitor: Monitor | None = None

    def note(
        self, env: "BaseEnv", order: int, action: Array, obs: Array, scores: Array, numbers: Array, flags: Array
    ) -> None:
        """Take in one call of the task's kernel. The outermost observer is the one to be shown."""
        task, observer = self._task, env.observer
        if env.guests:
            reward = scores[REWARD] + sum(guest.latest[REWARD] for guest in env.guests)
            guest = env.guests[0]
            observer, obs, scores = guest.observer, guest.obs, guest.latest.copy()
            scores[REWARD] = reward
        if observer is not self._observer:
            self._calls.clear()
        if task.settings is not self._settings:
            self._make_room()
        self._observer, self._obs = observer, b"" if observer is None else obs.tobytes()
        began, taken = (None, action.tobytes()) if order == STEP else (task.shared.began.read()[:, 0], self._no_action)
        own = task.numpy_rules and task._series_with(task.numpy_rules.evidence)
        self._calls.append((began, own, numbers.tobytes(), flags.tobytes(), scores.tobytes(), taken))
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
        began, own, *columns = zip(*self._calls, strict=True)
        numbers, flags, scores, actions = (
            np.frombuffer(b"".join(column), kind).reshape(count, -1, lanes)
            for column, kind in zip(columns, (np.float32, bool, np.float64, np.float32), strict=True)
        )
        series = {"action": actions.reshape(count, lanes, -1), "reward": scores[:, REWARD]}
        series = {name: np.array([call[name] for call in own]) for name in own[-1] or ()} | series
        latest = {} if task.numpy_rules else task._series_with({})
        counted = np.ones((count, lanes), bool)
        for call, mask in enumerate(began):
            if mask is not None:
                counted[call] = mask
        scenes, truths = [], shown_truth(task, np.flatnonzero(task.shared.ended.read()[:most, 0]).tolist())
        for lane, step in enumerate(task.steps[:most].tolist()):
            rows, settings = np.flatnonzero(counted[:, lane])[-step - 1 :], task.lane_settings.of_lane(lane)
            steps = task._info(numbers[rows, :, lane].T, flags[rows, :, lane].T)
            steps |= {name: each[lane, None] for name, each in latest.items()}
            steps |= {name: each[rows, lane] for name, each in series.items()}
            steps["action"][0] = np.nan  # no action led to the first row
            belief = None
            if self._observer is not None:
                seen = np.frombuffer(self._obs, np.float32).reshape(lanes, -1)[lane, self._observer.offset :]
                belief = belief_of(self._observer, seen, scores[rows, ENTROPY, lane])
            scenes.append(
                self._picture(
                    title=self._name,
                    settings=settings,
                    steps=steps,
                    step=step,
                    limit=getattr(settings, task.horizon_argument, 0) or self._limit,
                    belief=belief,
                    **truths.get(lane, {}),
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

    def _make_room(self) -> None:
        """For the longest episode under the arguments in force."""
        task, self._settings = self._task, self._task.settings
        rows = min(max(task.horizon or self._limit, _LEAST_ROWS), _MOST_ROWS) + 1
        # In a vector env each step may be followed by a call that begins episodes in other lanes.
        if (calls := rows * min(task.lanes, 2)) > (self._calls.maxlen or 0):
            self._calls = deque(self._calls, calls)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_monitor": None}
