"""The `ouenvs` command."""

from ouenvs.cli import analyse, listing, play, study
from ouenvs.terminal.shell import new_app, run

app = new_app("Environments for active causal learning: list them, play them, and analyse what was played.")
app.add_typer(listing.app)
app.add_typer(play.app)
app.add_typer(study.app, name="study")
app.add_typer(analyse.app)


def main() -> None:
    """The entry point."""
    run(app, "ouenvs")
