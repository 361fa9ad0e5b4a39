"""The `ouagents` command."""

from ouagents.cli import benchmark, compare, train, watch
from ouenvs.terminal.shell import new_app, run

app = new_app("Compare, score, train and watch policies on the ouenvs tasks, your own, and other Gymnasium envs.")
for commands in (compare, benchmark, train, watch):
    app.add_typer(commands.app)


def main() -> None:
    """The entry point."""
    run(app, "ouagents")
