"""Which episodes count in a comparison of models."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass

from ouenvs import checks
from ouenvs.recording.episode import AIDED_OR_CUT_SHORT, Episode, Recording

NO_CONDITION = "none"


@dataclass(frozen=True)
class Sample:
    """The episodes of one family of tasks that a comparison rests on.

    Attributes:
        people: Each participant's episodes. Recordings with the same participant are one person's. They are in the
            order of their names, with 2 before 10.
        left_out: How many others there were, by reason.
        numbers: Each episode's place among all of that person's in this family, from 1.
    """

    people: dict[str, list[Episode]]
    left_out: dict[str, int]
    numbers: dict[Episode, int]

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
    numbers, played = {}, Counter[str]()
    for recording in by_name(recordings):
        for episode in recording.episodes:
            if episode.family != family:
                continue
            played[recording.participant] += 1
            if episode.condition in AIDED_OR_CUT_SHORT:
                left_out[episode.condition] += 1
            elif reason := "practice" if episode.practice and not practice else objection(episode):
                left_out[reason] += 1
            else:
                own = copy(episode) if episode in numbers else episode  # a caller may list one object twice
                people.setdefault(recording.participant, []).append(own)
                numbers[own] = played[recording.participant]
    return Sample(people, dict(left_out), numbers)


def by_name(recordings: Sequence[Recording]) -> list[Recording]:
    """In the order of the participants' names, with 2 before 10."""
    return sorted(recordings, key=lambda each: re.sub(r"\d+", lambda found: found[0].zfill(20), each.participant))


def levels(episode: Episode) -> dict[str, object]:
    """All that episodes can be fitted by: "condition", the arguments of its env, and the factors of its study."""
    return {"condition": episode.condition or NO_CONDITION, **episode.arguments, **episode.factors}


def levels_of(episodes: Sequence[Episode], by: str) -> list[str]:
    """Each episode's level of one of those; "" where it has none."""
    known = list(map(levels, episodes))
    checks.choice("condition, factor or argument", by, dict.fromkeys(name for each in known for name in each))
    return [str(each.get(by, "")) for each in known]


def describe_left_out(left_out: Mapping[str, int]) -> str:
    """Counts by reason, in words.

    >>> describe_left_out({"practice": 2, "belief shown": 1})
    '3 left out: 2 practice, 1 belief shown'
    """
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in left_out.items())
    return f"{sum(left_out.values()):,} left out: {reasons}" if left_out else "none left out"
