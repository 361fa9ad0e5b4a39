"""Rewrite tasks.md and the pages in tasks/ from the tasks' docstrings: `make docs`."""

from pathlib import Path

import ouenvs
from ouenvs.core.registry import ENTRIES
from ouenvs.core.task_page import sibling_ids, task_page


def pages() -> dict[Path, str]:
    """The text that each page should have."""
    names = sorted({sibling_ids(name)[0] for name in ouenvs.IDS})
    folder = Path(__file__).parent / "tasks"
    return {folder / f"{name}.md": task_page(name, f"![{name}](../images/{name}.gif)") for name in names}


def gallery() -> str:
    """The text of tasks.md."""
    text = "# All tasks\n\nEach film is one episode of a built-in policy, with a long one sped up.\n"
    for name in ouenvs.IDS:
        text += f"\n## {name}\n\n{ENTRIES[name].summary}: see [the rules](tasks/{sibling_ids(name)[0]}.md).\n"
        text += f"\n![{name}](images/{name}.gif)\n"
    return text


if __name__ == "__main__":
    for path, text in (pages() | {Path(__file__).with_name("tasks.md"): gallery()}).items():
        path.write_text(text, encoding="utf-8")
