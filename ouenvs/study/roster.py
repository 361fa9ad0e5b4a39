"""Who has taken part and how far each has come, as their recordings tell it; and the group of a newcomer."""

import secrets
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

from ouenvs import storage
from ouenvs.recording.format import DESCRIPTION, Recorder, read_journal
from ouenvs.recording.journal import Event
from ouenvs.study.design import Study
from ouenvs.study.plan import Plan, cell_count, group_count, plan_of

ACTIVE, AWAY, DROPPED, FINISHED = "active", "away", "dropped out", "finished"
"""The states of a participant, beside the reasons for which a study stops one."""
_HOLD_A_PLACE = (ACTIVE, AWAY, FINISHED)
_RUNNING = ".ouenvs-running"
_RELOAD_SECONDS = 60
_RECORDINGS_PER_PLACE = 5


class Full(ValueError):
    """The study has no place left."""


@dataclass(frozen=True)
class Progress:
    """What a recording says of its participant's way through a study.

    Attributes:
        trials: How many are finished.
        points: Their sum, but for practice.
        passed: The names of the pages that are behind them.
        begun: How often each trial was begun.
        rated: The trials whose ratings are in.
        attempts: At each quiz.
        ending: "finished", the reason for which they were stopped, or "".
        bonus: What they were told that they had earned, once they have finished.
        sittings: The event that opened each.
        seen: When they were last heard of, in seconds since 1970.
    """

    participant: str
    details: Mapping[str, Any]
    trials: int
    points: float
    passed: frozenset[object]
    begun: Counter[object]
    rated: frozenset[int | None]
    attempts: Mapping[str, int]
    ending: str
    bonus: float | None
    sittings: tuple[Event, ...]
    seen: float


@dataclass(frozen=True)
class Place:
    """All that it takes to run a participant from where they are."""

    recorder: Recorder
    plan: Plan
    progress: Progress


def progress_of(folder: Path) -> Progress:
    """That of the recording in a folder."""
    recording, notes = read_journal(folder)
    plan, events = recording.details.get("plan", ()), recording.events

    def named(name: str) -> list[Event]:
        return [event for event in events if event.name == name]

    # Release 0.1.0 stored no events, and its experiments ended with their last trial.
    is_finished = named("finished") or (plan and not events and len(notes) >= len(plan))
    times = [each.time for each in events[-1:] + recording.responses[-1:]]
    times += [each["ended"] for each in notes if "ended" in each]
    return Progress(
        participant=recording.participant,
        details=recording.details,
        trials=len(notes),
        points=sum(
            each.get("points", 0) for each in notes if "trial" in each and not plan[each["trial"]].get("practice")
        ),
        passed=frozenset(event.details["part"] for event in named("passed")),
        begun=Counter(event.details["episode"] for event in named("began")),
        rated=frozenset(each.episode for each in recording.responses),
        attempts={each.part: each.attempt for each in recording.responses if each.attempt},
        ending=FINISHED if is_finished else "".join(str(each.details["reason"]) for each in named("stopped")[:1]),
        bonus=next((cast(float, each.details.get("bonus")) for each in named("finished")), None),
        sittings=tuple(named("opened")),
        seen=datetime.fromisoformat(max(times)).timestamp() if times else (folder / DESCRIPTION).stat().st_mtime,
    )


def everyone(root: Path, dropout_minutes: float) -> list[tuple[Progress, str]]:
    """Each participant below a folder, with their state. One whose recording is damaged is left out."""
    found = []
    for folder in sorted(root.glob("participant-*")):
        with suppress(FileNotFoundError, ValueError):
            status = (folder / DESCRIPTION).stat()
            if "plan" in (progress := _progress_at(folder, (status.st_mtime_ns, status.st_size))).details:
                found.append((progress, _state(folder, progress, 60 * dropout_minutes)))
    return found


@contextmanager
def present(folder: Path, wait: float = 0.2) -> Iterator[None]:
    """Be the one who runs this participant. If nothing has been recorded by the end, no folder is left."""
    try:
        with storage.locked(folder, wait, _RUNNING):  # another may be asking whether it is held
            yield
    finally:
        if not (folder / DESCRIPTION).exists():
            with suppress(OSError):
                for own in folder.glob(".ouenvs-*"):
                    own.unlink()
                folder.rmdir()


def enrol(
    study: Study,
    folder: Path,
    participant: str,
    seed: int | None = None,
    group: int | None = None,
    link: Mapping[str, str] | None = None,
) -> Place:
    """Begin a participant's recording, or take up the one in the folder. The caller has them `present`.

    Args:
        seed: Fixes orders and noise. By default it is drawn.
        group: By default the next that balances those who hold a place.
        link: For one who comes by a link, what is kept of its parameters. Such people are limited to `places`.

    Raises:
        Full: There is no place for a newcomer.
    """
    if (folder / DESCRIPTION).exists():
        return _resumed(study, folder, participant, {"seed": seed, "group": group})
    with storage.locked(folder.parent, wait=60):  # so that people who arrive together see each other
        others = everyone(folder.parent, study.dropout_minutes)
        groups = [each.details["group"] for each, state in others if state in _HOLD_A_PLACE]
        if link is not None and max(len(groups), len(others) / _RECORDINGS_PER_PLACE) >= study.online.places:
            raise Full(f"all {study.online.places} places are taken")
        group = emptiest_group(study, groups) if group is None else group
        plan = plan_of(study, group, seed := secrets.randbits(31) if seed is None else seed)
        recorder = Recorder(
            folder, participant, details_of(study, plan, group, seed) | ({"link": link} if link else {})
        )
    return Place(recorder, plan, progress_of(folder))


def details_of(study: Study, plan: Plan, group: int, seed: int) -> dict[str, Any]:
    """What a new recording says of its study."""
    own = {"experiment": study.name, "study": study.digest, "seed": seed, "group": group, "factors": plan.factors}
    return own | {"plan": [trial.record() for trial in plan.trials]}


def emptiest_group(study: Study, taken: list[int]) -> int:
    """Within the emptiest combination of the factors between people, the emptiest order; or the first of several."""
    cells, groups = cell_count(study), group_count(study)
    in_cell, in_group = Counter(each % cells for each in taken), Counter(each % groups for each in taken)
    within_reach = range(min(groups, cells * (len(taken) + 1)))
    return min(within_reach, key=lambda group: (in_cell[group % cells], in_group[group]))


def _resumed(study: Study, folder: Path, participant: str, given: Mapping[str, int | None]) -> Place:
    details = progress_of(folder).details
    if not {"plan", "seed", "group"} <= details.keys():
        raise FileExistsError(f"{folder} holds another recording, and is never overwritten: choose another name")
    for name, value in given.items():
        if value not in (None, details[name]):
            raise ValueError(
                f"{folder} began with {name} {details[name]}, not {value}: leave out --{name} to resume it"
            )
    recorder, progress = Recorder(folder, participant, resume=True), progress_of(folder)
    plan = plan_of(study, details["group"], details["seed"])
    stored, now = details["plan"], [trial.record() for trial in plan.trials]
    if "study" not in details:  # release 0.1.0 wrote its plans in other terms, from the same draws
        stored, now = ([trial["seed"] for trial in each] for each in (stored, now))
    if stored != now and not progress.ending:
        raise ValueError(
            f"the study's trials have changed since {participant!r} began, in {folder}: to resume, change them back"
        )
    return Place(recorder, plan, progress)


@lru_cache(2**16)
def _progress_at(folder: Path, _version: tuple[int, int]) -> Progress:
    return progress_of(folder)


def _state(folder: Path, progress: Progress, patience: float) -> str:
    if progress.ending:
        return progress.ending
    try:
        with storage.locked(folder, name=_RUNNING):
            pass
    except BlockingIOError:
        return ACTIVE
    if not progress.trials:  # so a launch by mistake takes no place, and nor does a look at the first page
        is_online = any(each.details["front"] == "browser" for each in progress.sittings[-1:])
        patience = min(patience, _RELOAD_SECONDS * is_online)
    return AWAY if time.time() - progress.seen < patience else DROPPED
