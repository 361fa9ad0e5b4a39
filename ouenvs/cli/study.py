"""`ouenvs study`: make, check, run, serve and simulate a study."""

import json
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ouenvs import checks, storage
from ouenvs.core.family import experiments
from ouenvs.terminal.shell import new_app, progress

if TYPE_CHECKING:
    from ouenvs.play.web.site import Site
    from ouenvs.recording.format import Recorder
    from ouenvs.study.checking import Checked
    from ouenvs.study.design import Study

app = new_app("Make a study of your own, and run it in the window or in a browser.")

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The study's folder.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Where recordings go; by default DIR/recordings.")]
Group = Annotated[int | None, typer.Option(min=0, help="The counterbalancing group; by default the emptiest.")]
Fullscreen = Annotated[bool, typer.Option("--fullscreen", help="Fill the screen. Ctrl-Q leaves.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on; 0 takes any that is free.")]
Host = Annotated[str, typer.Option(help="The address to listen on. By default only this computer can connect.")]
_MOST_LISTED = 5


@app.command()
def new(
    folder: Folder,
    source: Annotated[
        str, typer.Option("--from", metavar="NAME", help=f"The study to copy: {', '.join(experiments())}, or a folder.")
    ] = next(iter(experiments())),
) -> None:
    """Start a study as a copy of another."""
    from ouenvs.study.folder import STUDY_FILE
    from ouenvs.study.reading import read_study, shipped_study

    study = read_study(source) if source not in experiments() and Path(source).exists() else shipped_study(source)
    if folder.exists() and any(folder.iterdir()):
        raise FileExistsError(f"{folder} is not empty, and is never overwritten: choose a new folder")
    first, *others = study.files
    for file, name in [*((each, each.relative_to(first.parent)) for each in others), (first, Path(STUDY_FILE))]:
        with storage.staged(folder / name) as draft:
            draft.write_bytes(file.read_bytes() or b"\n")
    print(f"Made {folder / STUDY_FILE}. Edit it and its texts, then: ouenvs study check {shlex.quote(str(folder))}")


@app.command()
def check(folder: Folder) -> None:
    """Try every page and trial of a study, and say what it comes to."""
    from ouenvs.study.plan import cell_count, group_count

    checked = _checked(folder)
    study, least, most = checked.stage.study, min(checked.trial_counts), max(checked.trial_counts)
    print(f"{study.file} is in order. Its hash is {study.digest}.")
    print(f"Trials for each person, with practice: {least}{f' to {most}' * (least != most)}.")
    print(
        f"Conditions between people: {cell_count(study)}. Groups that cross them with all orders: {group_count(study)}."
    )
    if obstacle := checked.window_obstacle():
        print(f"Note: {obstacle}.")
    if study.language.partition("-")[0].lower() != "en" and (left := checked.unreplaced()):
        print(f"Note: {len(left)} phrases are still in English: {_some(left)}. `ouenvs study words` lists them.")
    if checked.unused:
        print(f"Note: nobody will see these phrases under `words`: {_some(checked.unused)}.")


@app.command()
def words(folder: Folder) -> None:
    """Print the phrases of ours that participants will see, as lines to replace them with under [words]."""
    for phrase in _checked(folder).unreplaced():
        print(f"{(quoted := json.dumps(phrase, ensure_ascii=False))} = {quoted}")


@app.command()
def run(
    folder: Folder,
    participant: Annotated[str, typer.Option(metavar="NAME", help="The name to record and resume under.")],
    out: Out = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Fixes orders and noise.")] = None,
    group: Group = None,
    fullscreen: Fullscreen = False,
) -> None:
    """Run a participant in the window, or take up where they stopped."""
    from ouenvs.study.reading import read_study

    study = read_study(folder)
    run_participant(study, _root(study, out), participant, seed, group, fullscreen)


@app.command()
def serve(
    folder: Folder,
    port: Port = 8000,
    host: Host = "127.0.0.1",
    url: Annotated[str | None, typer.Option(help="The address that people open, if a proxy stands before it.")] = None,
    out: Out = None,
) -> None:
    """Serve a study to browsers, until Ctrl-C."""
    site, checked = open_site(host, port, url), _checked(folder)
    from ouenvs.study.online import serve_study

    serve_study(checked.stage, _root(checked.stage.study, out), site)


@app.command()
def simulate(
    folder: Folder,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the recordings.")],
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A model of people, as in `ouenvs fit`; one for each family."),
    ] = None,
    people: Annotated[int, typer.Option(help="How many.")] = 20,
    seed: Annotated[int, typer.Option(min=0, help="Fixes the people, their orders and the noise.")] = 0,
) -> None:
    """Record simulated participants of a study."""
    from ouenvs.study.simulation import simulate_study

    study = _checked(folder).stage.study
    with progress("Simulating", people) as advance:
        simulate_study(study, model or [], people, out, seed, advance)
    print(f"Recorded {people} simulated people. Next: {shlex.join(['ouenvs', 'fit', str(out)])}")


def run_participant(
    study: "Study", root: Path, participant: str, seed: int | None, group: int | None, fullscreen: bool
) -> None:
    """Run one in the window, and say how far they came."""
    from ouenvs.study.checking import Checked
    from ouenvs.study.plan import group_count
    from ouenvs.study.window import run_in_window

    if group is not None and group_count(study) == 1:
        raise ValueError("--group counterbalances conditions and orders, and this study has none: leave it out")
    if (place := run_in_window(Checked(study), root, participant, seed, group, fullscreen)) is None:
        print("No answer was given, so nothing was recorded.")
        return
    state = place.progress.ending
    rest = {"": " Run the same command to go on.", "finished": ""}.get(state, f" The study stopped early ({state}).")
    rest += "" if place.progress.bonus is None else f" The bonus is {place.progress.bonus:.2f}."
    print(f"Recorded {place.progress.trials} of {len(place.plan.trials)} episodes in {place.recorder.folder}.{rest}")
    note_waiting(place.recorder)


def note_waiting(recorder: "Recorder") -> None:
    """Say so if some episodes are not in the tables."""
    if recorder.hindrance:
        print(
            f"Some are safe in recording.json, but not yet in the tables ({recorder.hindrance}). Once that is mended, "
            f"this moves them there: ouenvs replay {shlex.quote(str(recorder.folder))}"
        )


def open_site(host: str, port: int, url: str | None = None) -> "Site":
    """A server's socket, if the extra is there."""
    for module in "orjson", "starlette", "uvicorn", "websockets":
        checks.extra(module, "web")
    from ouenvs.play.web.site import Site

    return Site(host, port, url)


def _checked(folder: Path) -> "Checked":
    from ouenvs.study.checking import Checked
    from ouenvs.study.reading import read_study

    study = read_study(folder)
    if sys.stderr.isatty():
        print("Trying every trial…", file=sys.stderr)
    return Checked(study)


def _root(study: "Study", out: Path | None) -> Path:
    return study.file.parent / "recordings" if out is None else out


def _some(phrases: list[str]) -> str:
    return ", ".join(f'"{each}"' for each in phrases[:_MOST_LISTED]) + ", …" * (len(phrases) > _MOST_LISTED)
