"""OU episodes in a recording: the truth and the answer are each a `network`."""

from typing import Any

import numpy as np

from ouenvs.core.settings import Array
from ouenvs.ou.networks import from_links, to_links
from ouenvs.ou.truth import PARTS
from ouenvs.recording.episode import Episode
from ouenvs.recording.records import Records

_CHANGING = {"network": "true_links", "lag_index": "true_lag_index", "shape_index": "true_shape_index"}


class SliderRecords(Records):
    """The series and quantities that docs/recording-format.md lists for the OU tasks."""

    def stored_series(self, series: dict[str, Array]) -> dict[str, Array]:
        if not self._has_answers:
            return series
        unanswered = np.isnan(series["action"][:, self.task.action_parts["answers"]])
        return series | {"answers": np.where(unanswered, np.float32("nan"), series["answers"])}

    def stored_truth(self, truth: Array) -> dict[str, Array]:
        return {"network": truth}

    def true_series(self) -> dict[str, Array]:
        if not self.task.lane_settings.made.switch_prob:  # as made, since a recording's episodes share their series
            return {}
        parts = self.task.truth_parts()
        return {series: to_links(parts[name][0]) for name, series in _CHANGING.items() if name in parts}

    def judged(self, series: dict[str, Array]) -> dict[str, Array]:
        if not self._has_answers:
            return {}
        answers, strengths = series["answers"][-1], np.array(self.settings.strengths)
        exact = strengths[abs(answers[:, None] - strengths).argmin(1)]
        return {"network": from_links(np.where(np.isnan(answers), np.nan, exact))}

    def replayed_series(self, episode: Episode) -> dict[str, Array]:
        shapes = {name: part.shape[1:] for name, part in self.task.truth_parts().items()}
        misfits = [name for name, part in episode.truth.items() if name in PARTS and part.shape != shapes.get(name)]
        if episode.steps["values"].shape[1:] != (self.settings.n,):
            raise ValueError(f"the recorded series do not fit {episode.env_id} with its recorded arguments")
        if misfits:
            raise ValueError(f"the true {misfits[0]} does not fit {episode.env_id} with its recorded arguments")
        blanks = {"answers": np.full((len(episode), self.settings.n * (self.settings.n - 1)), np.nan)}
        blanks = {name: rows for name, rows in (blanks | {"band": np.zeros(len(episode))}).items() if name in self._own}
        seen = {name: rows for name, rows in super().replayed_series(episode).items() if name not in _CHANGING.values()}
        return blanks | seen | {"held": episode.steps["held"].astype(bool)}

    @classmethod
    def ending(cls, episode: Episode) -> dict[str, Array | None]:
        answers = to_links(episode.judged["network"]) if "network" in episode.judged else None
        return {"truth": episode.truth.get("network"), "answers": answers}

    @classmethod
    def arguments(cls, episode: Episode) -> dict[str, Any]:
        return {"n": episode.steps["values"].shape[-1], **episode.arguments}

    @classmethod
    def stand_in(cls, episode: Episode) -> str | None:
        if "omega" not in episode.arguments:  # another family, whose evidence has the same names
            return None
        if "answers" in episode.steps and "dense" in episode.arguments:
            return "OUIdentify-v0"
        if "band" in episode.steps and np.shape(episode.steps.get("action", ()))[-1:] >= (4,):  # grips and positions
            return "OUControlWide-v0"
        return "OUControl-v0" if "band" in episode.steps and episode.arguments.get("hand_speed") else "OUIntervene-v0"

    @property
    def _own(self) -> list[str]:
        return list(self.task.series())

    @property
    def _has_answers(self) -> bool:
        return "answers" in self.task.action_parts and "answers" in self._own
