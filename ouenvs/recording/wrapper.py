"""Record what any policy does."""

import warnings
from pathlib import Path
from typing import Any

import gymnasium as gym

from ouenvs.core.single import TaskEnv
from ouenvs.drawing.scene import Array
from ouenvs.recording.episode import CUT_SHORT, Episode
from ouenvs.recording.format import Recorder
from ouenvs.recording.log import EpisodeLog

_MOST_UNSAVED = 100


class RecordEpisodes(gym.Wrapper[Array, Array, Array, Array], gym.utils.RecordConstructorArgs):
    """Store each episode of a single environment as it ends, for `ouenvs replay` and `ouenvs fit`.

    An episode that `reset` or `close` interrupts is stored with the condition "cut short" and no final answers.
    A discrete action is stored as the continuous one that it stands for.
    A copy of this wrapper, such as a planner makes to look ahead, stores nothing in the folder. Wrappers that are
    made before the folder's first episode share it, as do the envs of a `SyncVectorEnv` or an `AsyncVectorEnv`.
    On a full disk, up to 100 episodes wait in `episodes` for room; past that, and at `close`, it is an error.

    Args:
        env: A single env from `gym.make`.
        folder: A new or empty folder. With None, the episodes are kept in `episodes` instead.
        participant: A name for the policy.
        resume: Add to this participant's recording, if the folder holds it.
    """

    def __init__(
        self, env: gym.Env[Array, Array], folder: str | Path | None, participant: str = "policy", resume: bool = False
    ) -> None:
        if not isinstance(base := env.unwrapped, TaskEnv):
            raise ValueError(f"RecordEpisodes needs one ouenvs environment from gym.make, not {type(base).__name__}")
        if env.action_space != base.action_space:
            raise ValueError(
                "RecordEpisodes must see the task's own actions: apply it before wrappers that change them"
            )
        place = None if folder is None else str(folder)
        gym.utils.RecordConstructorArgs.__init__(self, folder=place, participant=participant, resume=resume)
        gym.Wrapper.__init__(self, env)
        self.episodes: list[Episode] = []
        self._recorder = None if folder is None else Recorder(folder, participant, resume=resume, durable=False)
        self._base = base
        self._log: EpisodeLog | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        obs, info = self.env.reset(seed=seed, options=options)
        self._store(condition=CUT_SHORT, judged={})
        self._log = EpisodeLog(self._base, info, seed)
        # A replay follows the outermost observer, be it a wrapper above this one, one below, or the task's own.
        if self._base.guests:
            self._log.arguments |= vars(self._base.observers[0].settings)
        elif self.env.has_wrapper_attr("observer_settings"):
            self._log.arguments |= vars(self.env.get_wrapper_attr("observer_settings"))
        return obs, info

    def step(self, action: Array) -> tuple[Array, Any, bool, bool, dict[str, Any]]:
        if self._log is None:
            self._base.refuse_step("no episode is being recorded")
        obs, reward, terminated, truncated, info = self.env.step(action)
        if self._base.task.steps[0] != self._log.step + 1:
            raise ValueError("RecordEpisodes must see every step: apply it before wrappers that skip or reset")
        if (choices := self._base.choices) is not None:
            action = choices.read(action, (self._base.task.action_size,))
        self._log.add(action, float(reward), info)
        if terminated or truncated:
            self._store()
        return obs, reward, terminated, truncated, info

    def close(self) -> None:
        try:
            self._store(most_unsaved=0, condition=CUT_SHORT, judged={})
        finally:
            super().close()

    def _store(self, most_unsaved: int = _MOST_UNSAVED, **changes: Any) -> None:
        log, self._log = self._log, None
        if log is not None and log.step:
            self.episodes.append(log.episode(**changes))
        elif most_unsaved:
            return
        if self._recorder is None:
            return
        unsaved, self.episodes = self.episodes, []
        try:
            self._recorder.add(*unsaved)
        except OSError as error:
            self.episodes, place = unsaved, self._recorder.folder
            if len(unsaved) > most_unsaved:
                raise OSError(f"{len(unsaved)} episodes could not be stored in {place}: {error}") from error
            warnings.warn(f"episodes wait in memory until {place} can be written to: {error.strerror}", stacklevel=3)
        if self._recorder.hindrance and not self.episodes:
            warnings.warn(
                f"episodes wait in recording.json, not in the tables: {self._recorder.hindrance}", stacklevel=3
            )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_recorder": None}
