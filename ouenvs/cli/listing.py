"""`ouenvs list`."""

import json
import textwrap
from typing import Annotated, Any

import typer

from ouenvs.core.registry import ENTRIES, checked_id
from ouenvs.terminal.shell import JsonOption, format_setting, new_app

app = new_app()


@app.command("list")
def list_ids(
    env_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="Describe this task in full.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Show the ids, their spaces and their arguments."""
    from ouenvs.core.task_page import task_page

    if env_id is not None and not as_json:
        print(task_page(checked_id(env_id)))
        return
    rows = [_describe(name) for name in (ENTRIES if env_id is None else [checked_id(env_id)])]
    if as_json:
        print(json.dumps(rows, indent=2))
        return
    for row in rows:
        arguments = " ".join(format_setting(*pair) for pair in row["arguments"].items())
        print(f"{row['id']}: {row['summary']}")
        print(f"    observation Box({row['observation_size']}), action Box({row['action_size']})")
        print(textwrap.fill(arguments, 100, initial_indent="    ", subsequent_indent="    "), end="\n\n")
    print("Describe one in full with: ouenvs list ID")


def _describe(name: str) -> dict[str, Any]:
    from ouenvs.core.single import TaskEnv

    env = TaskEnv(name)
    return {
        "id": name,
        "summary": ENTRIES[name].summary,
        "observation_size": env.observation_space.shape[0],  # type: ignore[index]
        "action_size": env.task.action_size,
        "max_episode_steps": ENTRIES[name].max_episode_steps,
        "arguments": env.arguments,
    }
