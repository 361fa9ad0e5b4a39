"""Scenes from recorded rows. Nothing is simulated again, and no code that a recording names is imported."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import fields, replace
from typing import Any

import numpy as np

from ouenvs.core.env import default_arguments, task_class
from ouenvs.core.family import FAMILIES
from ouenvs.core.observer import Observer, ObserverSettings
from ouenvs.core.registry import ENTRIES
from ouenvs.core.renderer import belief_of, picture_of
from ouenvs.core.single import TaskEnv
from ouenvs.drawing.scene import Array, Belief, Scene
from ouenvs.recording.episode import Episode
from ouenvs.recording.named_code import is_at_hand, named_code, renamed, stand_in_for
from ouenvs.recording.records import records_of

_OBSERVER_ARGUMENTS = [each.name for each in fields(ObserverSettings)]


class BeliefHistory:
    """Feeds an episode's rows to an observer, and keeps its belief after each.

    Args:
        env: The episode's env.
        watching: Its `observer`, `parameters` and `assumed`. With no observer, the task's `default_observer` watches.

    Raises:
        ValueError: No observer can watch this task.
    """

    def __init__(self, env: TaskEnv, watching: Mapping[str, Any]) -> None:
        if (name := watching.get("observer") or env.task.default_observer()) is None:
            raise ValueError(f"{env.name} has no observer")
        beliefs = {key: watching[key] for key in ("parameters", "assumed") if key in watching}
        self.observer: Observer = env.new_observer(observer=name, **beliefs)
        self._beliefs: list[Array] = []
        self._entropy: list[float] = []

    def belief(self, series: Mapping[str, Array], row: int) -> Belief:
        """The belief after a row of an episode's series, which must be the same episode in every call."""
        for unseen in range(len(self._beliefs), row + 1):
            info = {name: rows[unseen : unseen + 1] for name, rows in series.items()}
            reading = self.observer.update(info, began=unseen == 0)
            self._beliefs.append(reading.belief[0])
            self._entropy.append(reading.entropy.item())
        return belief_of(self.observer, self._beliefs[row], np.array(self._entropy[: row + 1]))


class Replay:
    """A recorded episode, with what its observer believed.

    A task, world, observer or function of a user's own takes part only if its file has been imported already. Without
    it the rows get their family's picture, and no belief but the one that was seen live.

    Attributes:
        rate: Rows a second, as they were seen.
        had_observer: Whether the episode was run with an observer.
        missing: A line that says what cannot be shown and why; or "" if all can.

    Args:
        episode: From a recording, or from any source that has a family's evidence.
        title: The heading; by default the id.
    """

    def __init__(self, episode: Episode, title: str = "") -> None:
        self.episode, self._title = episode, title or episode.env_id
        unloaded = {code: key for code, key in named_code(episode.arguments).items() if not is_at_hand(code)}
        # An argument that is a missing class is left out. In a list, a missing function keeps its place.
        absent = {key: code for key, code in episode.arguments.items() if isinstance(code, str) and code in unloaded}
        if unloaded:
            episode = replace(
                episode, arguments=renamed(episode.arguments, {each: stand_in_for(each) for each in unloaded})
            )
        name = _registered(episode.env_id)
        self._env = env = _stand_in(episode, absent) if name is None else _env_for(name, episode, absent)
        self._task = task = env.task if env else None
        self._picture, self._records = picture_of(task), records_of(task.family if task else None)
        self._series = dict(episode.steps) if env is None else self._records(env.task).replayed_series(episode)
        self._watching = (default_arguments(name) if name else {}) | dict(episode.arguments)
        self.rate, self.had_observer = self._picture.rate, self._watching.get("observer") is not None

        lacking = [f"the task {episode.env_id}"] * (name is None) + [
            f"the {key} {code}" if key in absent else f"{code} (in {key})" for code, key in unloaded.items()
        ]
        notes = [f"Shown without {' and '.join(lacking)}: import the file first, or give --load FILE."] * bool(lacking)
        self._history, self._refusal = None, "its observer is not loaded"
        if env is not None and "observer" not in absent:
            try:
                history = BeliefHistory(env, self._watching)
                history.belief(self._series, 0)  # which fails if it needs a missing function
                self._history = history
            except ValueError as error:
                self._refusal = str(error)
        if self.had_observer and self._history is None:
            notes.append(f"There is no belief: {self._refusal}.")
        self.missing = " ".join(notes)

    def __len__(self) -> int:
        """The number of rows."""
        return len(self.episode)

    def scene(self, row: int, belief: bool | None = None) -> Scene:
        """What a row showed. The last one shows the truth too.

        Args:
            row: From 0, or counted back from the end.
            belief: Whether to show a belief, where one can be had. By default, if the episode had an observer.

        Returns:
            The scene.
        """
        row, task = range(len(self))[row], self._task
        history = self._history if (self.had_observer if belief is None else belief) else None
        horizon = self.episode.arguments.get("horizon") if task is None or not task.horizon else task.horizon
        ending: dict[str, Any] = {}
        if row == len(self) - 1:
            ending = {"truth_parts": self.episode.truth, **self._records.ending(self.episode)}
        return self._picture(
            title=self._title,
            settings=task and task.settings,
            steps={name: rows[: row + 1] for name, rows in self._series.items()},
            step=row,
            limit=max(horizon, len(self) - 1) if horizon and isinstance(horizon, int) else 0,
            belief=history.belief(self._series, row) if history else None,
            **ending,
        )

    def posterior(self, row: int = -1) -> Any:
        """What the observer believed.

        Args:
            row: The last row that it has seen.

        Returns:
            Its posterior, of the family's own kind.
        """
        if self._env is None or self._history is None:
            raise ValueError(f"this replay has no posterior: {self._refusal}")
        history = BeliefHistory(self._env, self._watching)
        history.belief(self._series, range(len(self))[row])
        return history.observer.posterior()


def _registered(env_id: str) -> str | None:
    """As `checked_id`, but it imports nothing."""
    typed = env_id.strip().rpartition(":")[2].lower()
    return next((name for name in reversed(ENTRIES) if typed in (name.lower(), name.lower().rpartition("-")[0])), None)


def _env_for(name: str, episode: Episode, left_out: Iterable[str]) -> TaskEnv:
    """The id with the episode's arguments. It has no observer, since one that watched it then may be refused now."""
    family = task_class(name).family
    if not episode.steps.keys() >= set(family.evidence):
        raise ValueError(f"the recorded series do not fit {episode.env_id}, which has {', '.join(family.evidence)}")
    arguments = records_of(family).arguments(episode)
    own = {key: value for key, value in arguments.items() if key not in (*left_out, *_OBSERVER_ARGUMENTS)}
    return TaskEnv(name, **own, observer=None)


def _stand_in(episode: Episode, absent: Mapping[str, str]) -> TaskEnv | None:
    """An env of the episode's family, with those of its arguments that it takes."""
    if name := records_of(FAMILIES.get(episode.family)).stand_in(episode):
        with suppress(ValueError):
            return _env_for(name, episode, (episode.arguments.keys() - default_arguments(name)) | set(absent))
    return None
