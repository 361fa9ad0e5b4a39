"""What every comparison of models shares: which episodes count, and when a model has won."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ouenvs.recording.episode import Episode, Recording

TIE = "tie"
LEAST_LEAD = 2.0
"""A smaller lead in BIC is a tie."""
# Conditions under which the answers are not a participant's own, or not final.
_SPOILED = ("belief shown", "cut short")


@dataclass(frozen=True)
class Sample:
    """The episodes of one family of tasks that a comparison rests on.

    Attributes:
        people: Each participant's episodes. Recordings with the same participant are one person's.
        left_out: How many others there were, by reason.
    """

    people: dict[str, list[Episode]]
    left_out: dict[str, int]

    @property
    def episodes(self) -> list[Episode]:
        """Everyone's, person by person."""
        return [episode for theirs in self.people.values() for episode in theirs]


def judged_sample(recordings: Sequence[Recording], family: str, practice: bool = False) -> Sample:
    """The episodes that hold a participant's own judgments.

    Args:
        recordings: Of any tasks.
        family: "ou" or "buckle". Episodes of the other are passed over, and not counted.
        practice: Whether practice episodes count.
    """
    people: dict[str, list[Episode]] = {}
    left_out: Counter[str] = Counter()
    for recording in recordings:
        for episode in recording.episodes:
            if episode.family != family:
                continue
            if reason := _reason_to_leave_out(episode, practice):
                left_out[reason] += 1
            else:
                people.setdefault(recording.participant, []).append(episode)
    return Sample(people, dict(left_out))


def _reason_to_leave_out(episode: Episode, practice: bool) -> str | None:
    if episode.condition in _SPOILED:
        return episode.condition
    if episode.practice and not practice:
        return "practice"
    if episode.family == "buckle":
        shown = (episode.steps["cause"] >= 0) & (episode.steps["effect"] >= 0)
        strengths = [episode.judged.get(name, np.nan) for name in ("q_observed", "q_hidden")]
        if any(np.size(strength) > 1 for strength in strengths):
            return "several machines"
        ratings = episode.steps.get("judged_hidden", np.full(len(episode), np.nan))[shown]
        return None if shown.any() and np.isfinite(np.append(ratings, np.hstack(strengths))).any() else "not judged"
    if "network" not in episode.judged:
        return "not judged"
    if not np.isfinite(episode.judged["network"]).all():
        return "partly judged"
    if "network" not in episode.truth:
        return "no true network"
    return None if len(episode) > 3 else "under 3 steps"


def describe_left_out(left_out: Mapping[str, int]) -> str:
    """Counts by reason, in words.

    >>> describe_left_out({"practice": 2, "belief shown": 1})
    '3 left out: 2 practice, 1 belief shown'
    """
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in left_out.items())
    return f"{sum(left_out.values()):,} left out: {reasons}" if left_out else "none left out"


def winner(bics: Mapping[str, float], least_lead: float = LEAST_LEAD) -> tuple[str, float]:
    """The model with the least BIC, or `TIE` if it leads the next by less than `least_lead`; and that lead."""
    first, second = sorted(bics, key=bics.__getitem__)[:2]
    lead = bics[second] - bics[first]
    return first if lead >= least_lead else TIE, lead
