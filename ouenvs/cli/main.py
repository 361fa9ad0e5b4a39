"""The `ouenvs` command."""

from ouenvs.cli import listing
from ouenvs.cli.shell import new_app, run

app = new_app("Environments for active causal learning: list them, play them, and analyse what was played.")
app.add_typer(listing.app)


def main() -> None:
    """The entry point."""
    run(app, "ouenvs")
