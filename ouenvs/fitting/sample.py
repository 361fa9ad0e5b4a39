"""Which episodes count in a comparison of models."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ouenvs.recording.episode import AIDED_OR_CUT_SHORT, Episode, Recording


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


def judged_sample(
    recordings: Sequence[Recording], family: str, objection: Callable[[Episode], str | None], practice: bool = False
) -> Sample:
    """The episodes that hold a participant's own judgments.

    Args:
        recordings: Of any tasks.
        family: Its name. Episodes of other families are passed over, and not counted.
        objection: Gives the family's own reason to leave an episode out, in a few words, or None.
        practice: Whether practice episodes count.
    """
    people: dict[str, list[Episode]] = {}
    left_out: Counter[str] = Counter()
    for recording in recordings:
        for episode in recording.episodes:
            if episode.family != family:
                continue
            if episode.condition in AIDED_OR_CUT_SHORT:
                left_out[episode.condition] += 1
            elif reason := "practice" if episode.practice and not practice else objection(episode):
                left_out[reason] += 1
            else:
                people.setdefault(recording.participant, []).append(episode)
    return Sample(people, dict(left_out))


def describe_left_out(left_out: Mapping[str, int]) -> str:
    """Counts by reason, in words.

    >>> describe_left_out({"practice": 2, "belief shown": 1})
    '3 left out: 2 practice, 1 belief shown'
    """
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in left_out.items())
    return f"{sum(left_out.values()):,} left out: {reasons}" if left_out else "none left out"
