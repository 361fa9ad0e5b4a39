"""Simulated people who rate a stream as a model does."""

from typing import Any

import numpy as np

from ouenvs.buckle.streams import CONTINGENCIES, STREAMS, shuffled_stream
from ouenvs.fitting.participant import Participant
from ouenvs.recording.episode import Episode, Recording

_ASKED = {"q_observed": 0.0, "q_hidden": 0.0}


class StreamParticipant(Participant):
    """They rate each trial from those so far, and the strengths after the last."""

    def _parts(self) -> dict[str, Any]:
        if "p_hidden" not in self.env.action_parts:
            return {}
        count, arguments = len(self._seen["cause"]), self._arguments
        episode = Episode("", {**self._seen, "judged_hidden": np.zeros(count)}, {}, _ASKED, arguments)  # type: ignore[dict-item]
        p_hidden, q_observed, q_hidden = self._judge(episode)[1][-3:]
        self.confidence = float(np.clip(1 - 2 * self.parameters["strength_noise"], 0, 1))
        if count < self.env.settings.trials and not self._may_stop:
            q_observed = q_hidden = np.nan
        return {"p_hidden": 2 * p_hidden - 1, "q_observed": q_observed, "q_hidden": 2 * q_hidden - 1}


def paper_design(people: int, rng: np.random.Generator) -> list[Recording]:
    """Both experiments for each person: four streams with a rating on every trial, and two without."""

    def stream(name: str) -> Episode:
        cause, effect = shuffled_stream(name, rng)
        ratings = np.full(len(cause), 0 if name in CONTINGENCIES else np.nan)
        return Episode("BuckleJudge-v0", {"cause": cause, "effect": effect, "judged_hidden": ratings}, judged=_ASKED)

    return [Recording(str(person), tuple(map(stream, STREAMS))) for person in range(people)]
