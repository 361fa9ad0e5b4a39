"""BUCKLE episodes in a recording: the truth and the answers are each `q_observed` and `q_hidden`."""

from typing import Any

import numpy as np

from ouenvs.buckle.observer import TRIAL
from ouenvs.buckle.picture.scene import CHANCE, HIDDEN, OBSERVED, stream_answers
from ouenvs.core.settings import Array
from ouenvs.recording.episode import Episode
from ouenvs.recording.records import Records


class TrialRecords(Records):
    """The series and quantities that docs/recording-format.md lists for the BUCKLE tasks."""

    def stored_series(self, series: dict[str, Array]) -> dict[str, Array]:
        if "p_hidden" not in self.task.action_parts:
            return series
        # A trial is judged by the action after it.
        return series | {"judged_hidden": np.append(stream_answers(series["action"][1:])[:, CHANCE], np.nan)}

    def stored_truth(self, truth: Array) -> dict[str, Array]:
        return {"q_observed": truth[..., 0], "q_hidden": truth[..., 1]} if self.settings.stream == "random" else {}

    def judged(self, series: dict[str, Array]) -> dict[str, Array]:
        if "q_observed" not in self.task.action_parts:
            return {}
        answers = stream_answers(series["action"][-1])
        return {"q_observed": answers[OBSERVED], "q_hidden": answers[HIDDEN]}

    def replayed_series(self, episode: Episode) -> dict[str, Array]:
        cause = episode.steps["cause"]
        blanks = {"machine": np.where(cause >= 0, 0, -1), "hidden": np.full(len(cause), -1)}
        series = blanks | {"next_cause": np.append(cause[1:], -1)} | super().replayed_series(episode)
        return series | {name: series[name].astype(int) for name in TRIAL}

    @classmethod
    def ending(cls, episode: Episode) -> dict[str, Array | None]:
        strengths = [episode.truth[name] for name in ("q_observed", "q_hidden") if name in episode.truth]
        return {"truth": np.stack(strengths, -1) if len(strengths) == 2 else None}

    @classmethod
    def arguments(cls, episode: Episode) -> dict[str, Any]:
        return dict(episode.arguments) or {"trials": max(int((episode.steps["cause"] >= 0).sum()), 1)}

    @classmethod
    def stand_in(cls, episode: Episode) -> str | None:
        if "hidden_rate" not in episode.arguments:  # another family, whose evidence has the same names
            return None
        if "machines" in episode.arguments:
            return "BuckleExperiment-v0"
        return "BuckleStream-v0" if "next_cause" in episode.steps else "BuckleJudge-v0"
