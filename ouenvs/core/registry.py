"""The ids: ours, and those that users register."""

import inspect
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import gymnasium as gym

from ouenvs import checks, loading

if TYPE_CHECKING:
    from ouenvs.core.task import Task


@dataclass(frozen=True)
class Entry:
    """One id.

    Attributes:
        task: The task's class, or its `module:Class`.
        summary: One line about it.
        arguments: Where its defaults differ from the task's.
        max_episode_steps: Gymnasium's time limit.
        source: The user's file or module that registered it, or nothing for one of ours.
    """

    task: "type[Task] | str"
    summary: str
    arguments: Mapping[str, Any]
    max_episode_steps: int | None
    source: str


ENTRIES: dict[str, Entry] = {}
_BY_SOURCE: dict[str, dict[str, Entry]] = {}  # two versions of a file may register one id


def register(
    env_id: str, task: "type[Task] | str", summary: str = "", max_episode_steps: int | None = None, **defaults: Any
) -> None:
    """Make a task an id, for `gym.make`, `gym.make_vec` and every command.

    A command takes the file that calls this in place of an id: `mine.py`, or `mine.py:ID` if it registers several.

    Args:
        env_id: A name and a version, such as "Calm-v0".
        task: A subclass of `Task`, its "module:Class", or an id whose task, defaults and time limit to start from.
        summary: One line for `ouenvs list`.
        max_episode_steps: Gymnasium's time limit, for a task that might not end by itself.
        **defaults: Arguments of the task or of its observer.
    """
    if not re.fullmatch(r"[A-Za-z][\w-]*-v\d+", env_id):
        raise ValueError(f"an id is a name and a version, such as 'Calm-v0', not {env_id!r}")
    caller = inspect.currentframe().f_back.f_globals["__name__"]  # type: ignore[union-attr]
    source = "" if caller.startswith("ouenvs.") else loading.source_of(caller)
    if env_id in gym.registry and (env_id not in ENTRIES or not ENTRIES[env_id].source):
        raise ValueError(f"{env_id} is taken: choose another name")
    if isinstance(task, str) and (":" not in task or task in map(full_id, ENTRIES)):
        base = ENTRIES[checked_id(task)]
        task, defaults = base.task, {**base.arguments, **defaults}
        max_episode_steps = max_episode_steps or base.max_episode_steps
    _BY_SOURCE.setdefault(source, {})[env_id] = entry = Entry(task, summary, defaults, max_episode_steps, source)
    _put_in_force(env_id, entry)


def _put_in_force(env_id: str, entry: Entry) -> None:
    ENTRIES[env_id] = entry
    gym.registry.pop(env_id, None)
    gym.register(
        env_id,
        entry_point="ouenvs:TaskEnv",
        vector_entry_point="ouenvs:TaskVectorEnv",
        max_episode_steps=entry.max_episode_steps,
        kwargs={"name": full_id(env_id)},
        # The envs check the order of calls themselves, and `check_task` runs the full checker.
        order_enforce=False,
        disable_env_checker=True,
    )


def checked_id(env_id: str) -> str:
    """An id as it is registered, from an id as people type it.

    Args:
        env_id: In any letter case, with or without its version. It may follow `module:` or `file.py:`, which is then
            imported. A file that registers just one id may stand alone.

    Returns:
        The id, such as "Calm-v0".
    """
    text = str(env_id).strip()
    source, _, typed = (text, "", "") if text.endswith(".py") else text.rpartition(":")
    names = list(ENTRIES)
    if source and source != "ouenvs" and not (typed in ENTRIES and ENTRIES[typed].source == source):
        source = loading.source_of(loading.import_source(source).__name__)
        for name, entry in _BY_SOURCE.get(source, {}).items():
            if ENTRIES.get(name) is not entry:
                _put_in_force(name, entry)
        names = list(ENTRIES if typed else _BY_SOURCE.get(source, ()))
    if not typed and source:
        if len(names) != 1:
            mend = f"name one, as in {text}:{names[0]}" if names else "call ouenvs.register in it"
            raise ValueError(f"{text} registers {len(names)} ids: {mend}")
        return names[0]
    matches = [name for name in names if typed.lower() in (name.lower(), name.lower().rpartition("-")[0])]
    return typed if typed in matches else matches[-1] if matches else checks.choice("environment", typed, names)


def full_id(env_id: str) -> str:
    """An id in the form that `checked_id` finds in any process and from any folder.

    Args:
        env_id: As `checked_id` takes it.

    Returns:
        One of our ids as it is, and a user's after the file or module that registers it.
    """
    name = env_id if env_id in ENTRIES else checked_id(env_id)
    return f"{ENTRIES[name].source}:{name}".removeprefix(":")
