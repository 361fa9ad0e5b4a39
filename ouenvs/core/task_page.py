"""A task's page, in Markdown, made from its docstrings."""

import inspect
import json
import re
import textwrap
from typing import Any

from gymnasium.spaces import Box, Space

from ouenvs.core.env import task_class
from ouenvs.core.observer import ObserverSettings
from ouenvs.core.registry import ENTRIES
from ouenvs.core.single import TaskEnv


def sibling_ids(name: str) -> list[str]:
    """The ids that share this one's task and its source, and so its page."""
    own = ENTRIES[name]
    return [other for other, entry in ENTRIES.items() if (entry.task, entry.source) == (own.task, own.source)]


def task_page(name: str, picture: str = "") -> str:
    """The page of the task behind an id. `picture` is Markdown to put below its introduction."""
    task, envs = task_class(name), [TaskEnv(each) for each in sibling_ids(name)]
    introduction, *sections = re.split(r"^(\w+):\n", inspect.cleandoc(task.__doc__ or ""), flags=re.MULTILINE)
    additions = {
        "Observation": f"With an `observer`, its belief is appended: {task.family.belief}.",
        "Reward": "With an `observer`, `info_weight` times its gain is added: by default, the bits just learned.",
        "Ending": "With an `observer` and `stop_at`, it is also terminated once one structure is that probable.",
        "Info": "With an `observer`, there are also `info_gain` and `entropy`, in bits.",
    }
    parts = [
        f"# {envs[0].name}",
        introduction.strip(),
        task.goal and f"**Goal.** {task.goal}",
        picture,
        _id_table(envs),
    ]
    texts = {"Observation": "", "Action": ""} | dict(zip(sections[::2], sections[1::2], strict=True))
    for heading, text in texts.items():
        named = {"Observation": envs[0].task.observation_parts, "Action": envs[0].action_parts}.get(heading, {})
        listed = ", ".join(f"`{key}` ({part.stop - part.start})" for key, part in named.items())
        parts += [f"## {heading}", textwrap.dedent(text).strip(), listed and f"The parts, with their sizes: {listed}."]
        parts.append(additions.get(heading, ""))
    meanings = _attributes(task.Settings) | _attributes(ObserverSettings)
    meanings |= {key: "" for key in envs[0].arguments if key not in meanings}
    defaults = vars(ObserverSettings()) | envs[0].arguments
    rows = [
        f"| `{key}` | `{json.dumps(defaults[key])}` | {text} |" for key, text in meanings.items() if key in defaults
    ]
    parts += ["## Arguments", f"The defaults are those of `{envs[0].name}`." * (len(envs) > 1)]
    parts.append("\n".join(["| Argument | Default | Meaning |", "|---|---|---|", *rows]))
    parts.append(f"These may change between episodes: {', '.join(f'`{key}`' for key in envs[0].adjustable)}.")
    return "\n\n".join(filter(None, parts)) + "\n"


def _id_table(envs: list[TaskEnv]) -> str:
    rows = ["| Id | Task, and its own defaults | Observation | Action |", "|---|---|---|---|"]
    for env in envs:
        entry = ENTRIES[env.name]
        own = {key: env.arguments.get(key) for key in entry.arguments}
        if entry.max_episode_steps != ENTRIES[envs[0].name].max_episode_steps:
            own["max_episode_steps"] = entry.max_episode_steps
        listed = ", ".join(f"`{key}={json.dumps(value)}`" for key, value in own.items())
        task = ". ".join(filter(None, [entry.summary, listed]))
        rows.append(f"| `{env.name}` | {task} | {_brief(env.observation_space)} | {_brief(env.action_space)} |")
    return "\n".join(rows)


def _brief(space: Space[Any]) -> str:
    return f"Box{space.shape}" if isinstance(space, Box) else str(space)


def _attributes(settings: type) -> dict[str, str]:
    """The `Attributes` of a class's docstring and of its bases'; a subclass has the last word."""
    found = {}
    for cls in reversed(settings.__mro__[:-1]):
        section = inspect.cleandoc(cls.__doc__ or "").partition("Attributes:\n")[2]
        for key, text in re.findall(r"^    (\w+): (.*(?:\n        .*)*)", section, flags=re.MULTILINE):
            found[key] = " ".join(text.split())
    return found
