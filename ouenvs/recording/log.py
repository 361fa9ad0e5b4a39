"""The rows of an episode that is under way."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ouenvs.buckle.observer import TRIAL
from ouenvs.drawing.scene import CHANCE, HIDDEN, OBSERVED, Array, is_fixed_table, kind_of, stream_answers, task_series
from ouenvs.ou.networks import from_links
from ouenvs.ou.tasks.sliders import SliderTask
from ouenvs.recording.episode import Episode


class EpisodeLog:
    """Follows one episode of a single environment, from the info of its `reset` on.

    Attributes:
        kind: The task, as `Scene.kind` names it.
    """

    def __init__(self, face: Any, info: Mapping[str, Any], seed: int | None, **extra: float) -> None:
        self._face, self._seed, self.kind = face, seed, kind_of(face.task)
        self._public = ("values", "held") if isinstance(face.task, SliderTask) else TRIAL
        self._rows: dict[str, list[Any]] = defaultdict(list)
        self.add(np.full(face.task.action_size, np.nan), np.nan, info, **extra)

    def add(self, action: ArrayLike, reward: float, info: Mapping[str, Any], **extra: float) -> None:
        """Note a step. NaN in the action is an answer that was not given; `extra` are further series."""
        taken = np.array(action, np.float32)
        row = {name: np.array(info[name]) for name in self._public} | task_series(self._face.task, 0)
        if "answers" in row:
            row["answers"] = np.where(np.isnan(taken[-len(row["answers"]) :]), np.float32("nan"), row["answers"])
        for name, value in {**row, "action": taken, "reward": float(reward), **extra}.items():
            self._rows[name].append(value)
        self._truth = self._face.task.truth()[0]

    @property
    def step(self) -> int:
        """The steps taken."""
        return len(self._rows["reward"]) - 1

    def series(self) -> dict[str, Array]:
        """All rows so far."""
        series = {name: np.array(rows) for name, rows in self._rows.items()}
        if self.kind == "judge":  # a trial is judged by the action after it
            series["judged_hidden"] = np.append(stream_answers(series["action"][1:])[:, CHANCE], np.nan)
        return series

    def judged(self) -> dict[str, Any]:
        """The answers in the last row."""
        if self.kind == "identify":
            answers = self._rows["answers"][-1]
            strengths = np.array(self._face.settings.strengths)
            exact = strengths[abs(answers[:, None] - strengths).argmin(1)]
            return {"network": from_links(np.where(np.isnan(answers), np.nan, exact))}
        if self.kind == "judge":
            answers = stream_answers(self._rows["action"][-1])
            return {"q_observed": answers[OBSERVED], "q_hidden": answers[HIDDEN]}
        return {}

    def episode(self, **changes: Any) -> Episode:
        """The episode as it stands, with any of its fields changed."""
        truth = {"network": self._truth}
        if is_fixed_table(self._face.settings):
            truth = {}
        elif self._public is TRIAL:
            truth = {"q_observed": self._truth[..., 0], "q_hidden": self._truth[..., 1]}
        fields = {"truth": truth, "judged": self.judged(), "arguments": self._face.arguments, "seed": self._seed}
        return Episode(self._face.name, self.series(), **(fields | changes))
