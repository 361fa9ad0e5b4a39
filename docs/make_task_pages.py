"""Rewrite the pages in tasks/ from the tasks' docstrings: `make docs`."""

from pathlib import Path

import ouenvs
from ouenvs.core.task_page import sibling_ids, task_page


def pages() -> dict[Path, str]:
    """The text that each page should have."""
    names = sorted({sibling_ids(name)[0] for name in ouenvs.IDS})
    folder = Path(__file__).parent / "tasks"
    return {folder / f"{name}.md": task_page(name, f"![{name}](../images/{name}.png)") for name in names}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
