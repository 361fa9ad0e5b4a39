"""A suite: its tasks, its tests of transfer, and the two returns that set the scale of each one's score."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ouagents.environments import Environment
from ouagents.evaluation import MAX_EPISODES
from ouagents.policies.policy import Array
from ouenvs import checks

FORMAT, VERSION = "ouagents-suite", 1
BUILT_IN = Path(__file__).with_name("suite-v1.json")
MAX_SCORE, MAX_BYTES = 100.0, 2**20


def entry_name(env_id: str, arguments: Mapping[str, Any]) -> str:
    """An id, followed by any arguments."""
    return " ".join([env_id, *(f"{key}={value}" for key, value in arguments.items())])


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One task of a suite, or one test of transfer.

    Attributes:
        id: The task.
        capability: What it tests.
        episodes: How many a policy plays.
        ceiling: The most that an episode can pay.
        reference: The best mean return that was known when the suite was fixed.
        reference_policy: Whose that was.
        arguments: In a test of transfer, what differs from the task on which the policy was trained.
    """

    id: str
    capability: str
    episodes: int
    ceiling: float
    reference: float
    reference_policy: str = ""
    arguments: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not (isinstance(self.id, str) and isinstance(self.capability, str) and isinstance(self.arguments, Mapping)):
            raise ValueError("an id and a capability must be text, and arguments must be given by name")
        checks.integer("episodes", self.episodes, 2, MAX_EPISODES)
        if checks.number("reference", self.reference) >= checks.number("ceiling", self.ceiling):
            raise ValueError(f"the reference of {self.name} must be below its ceiling")

    @property
    def name(self) -> str:
        """What results call it."""
        return entry_name(self.id, self.arguments)

    @property
    def environment(self) -> Environment:
        """What a policy plays."""
        return Environment.named(self.id, self.arguments)

    def score(self, returns: ArrayLike) -> Array:
        """(ceiling − reference) ÷ (ceiling − return), for each mean return. At the ceiling it stops at `MAX_SCORE`."""
        gap = self.ceiling - self.reference
        return gap / np.maximum(self.ceiling - np.asarray(returns, float), gap / MAX_SCORE)


@dataclass(frozen=True)
class Suite:
    """What a benchmark runs.

    Attributes:
        name: With its version. Scores compare only within one name.
        tasks: Those that make up the score.
        transfer: Tasks with other arguments, which are reported beside the score.
        left_out: For ids that are not in it, the reason.
    """

    name: str
    tasks: tuple[Entry, ...]
    transfer: tuple[Entry, ...] = ()
    left_out: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def load(cls, file: str | PathLike[str] | None = None) -> Suite:
        """Read and check a suite's file: by default, the built-in one."""
        path = BUILT_IN if file is None else Path(file).expanduser()
        if not path.is_file():
            raise FileNotFoundError(f"there is no suite at {path}")
        try:
            if path.stat().st_size > MAX_BYTES:
                raise ValueError("it is over 1 MB")
            stored = json.loads(path.read_bytes())
            if (stored["format"], stored["version"]) != (FORMAT, VERSION):
                raise ValueError(f"its format must be {FORMAT!r}, of version {VERSION}")
            tasks = tuple(Entry(**each) for each in stored["tasks"])
            transfer = tuple(Entry(**each) for each in stored.get("transfer", ()))
            if not tasks or len({each.name for each in tasks + transfer}) < len(tasks + transfer):
                raise ValueError("it must list at least one task, and none twice")
            if any(each.arguments for each in tasks):
                raise ValueError("only a test of transfer takes arguments; a task with others needs an id of its own")
            checks.known("task for a test of transfer:", (each.id for each in transfer), [each.id for each in tasks])
            return cls(str(stored["name"]), tasks, transfer, dict(stored.get("left_out", {})))
        except (ValueError, TypeError, KeyError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"{path} is not a suite ({cause}): see {BUILT_IN} for one") from None

    def part(self, ids: Sequence[str] | None, episodes: int | None = None, transfer: bool = True) -> Suite:
        """Only these tasks, as people type them, with so many episodes of each. Its name then says so."""
        known = {Environment.named(each.id, {}).name: each.id for each in self.tasks} if ids is not None else {}
        chosen = set()
        for typed in [ids] if isinstance(ids, str) else ids or ():
            if (name := Environment.named(typed, {}).name) in self.left_out:
                raise ValueError(f"{name} is left out of {self.name}. {self.left_out[name]}")
            chosen.add(known[checks.choice(f"task of {self.name}:", name, known)])
        if ids is not None and not chosen:
            raise ValueError("there is no task to play: name at least one")

        def kept(entries: Sequence[Entry]) -> tuple[Entry, ...]:
            wanted = (each for each in entries if ids is None or each.id in chosen)
            return tuple(each if episodes is None else replace(each, episodes=episodes) for each in wanted)

        tasks, name = kept(self.tasks), self.name
        name += f", {len(tasks)} of its {len(self.tasks)} tasks" * (len(tasks) < len(self.tasks))
        name += "" if episodes is None else f", {episodes:,} episodes of each"
        return Suite(name, tasks, kept(self.transfer if transfer else ()), self.left_out)

    def entries_of(self, task: Entry) -> tuple[Entry, ...]:
        """All that a policy for a task plays: the task, and its tests of transfer."""
        return task, *(each for each in self.transfer if each.id == task.id)
