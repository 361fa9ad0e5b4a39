"""Rewrite tasks.md and the pages in tasks/ from the tasks' docstrings: `make docs`."""

from pathlib import Path

import ouenvs
from ouenvs.core.registry import ENTRIES
from ouenvs.core.task_page import sibling_ids, task_page

INTRODUCTION = """\
# All tasks

Each id is a Gymnasium environment, and links to the page with its rules and arguments.

- In the **OU** ids, variables pull on each other along a hidden network, and the agent intervenes by *holding* one at a
  value. Each also takes arguments for [richer worlds](worlds.md).
- In the **Buckle** ids, a light has one visible and one hidden cause, and the agent learns about them trial by trial.

An *observer* is a Bayesian learner that watches the episode. The *normative* one is exact, and the *local* one judges
each link alone. In a *race*, the agent must make the observer 99% sure in as few steps as it can. The
[glossary](glossary.md) has the other terms.
"""
TERMS = "The [glossary](../glossary.md) defines the terms here, and [All tasks](../tasks.md) has a film of each id."


def pages() -> dict[Path, str]:
    """The text that each page should have."""
    names = sorted({sibling_ids(name)[0] for name in ouenvs.IDS})
    folder = Path(__file__).parent / "tasks"
    return {folder / f"{name}.md": task_page(name, f"![{name}](../images/{name}.gif)\n\n{TERMS}") for name in names}


def gallery() -> str:
    """The text of tasks.md. Ids that share a page stand together."""
    names = list(dict.fromkeys(each for name in ouenvs.IDS for each in sibling_ids(name)))
    text = f"{INTRODUCTION}\n| Id | Task |\n|---|---|\n"
    text += "".join(f"| [`{name}`](tasks/{sibling_ids(name)[0]}.md) | {ENTRIES[name].summary} |\n" for name in names)
    text += "\n## Films\n\nEach is one episode of a built-in policy. Long episodes are sped up.\n"
    for name in names:
        text += f"\n### {name}\n\n{ENTRIES[name].summary}.\n\n![{name}](images/{name}.gif)\n"
    return text


if __name__ == "__main__":
    for path, text in (pages() | {Path(__file__).with_name("tasks.md"): gallery()}).items():
        path.write_text(text, encoding="utf-8")
