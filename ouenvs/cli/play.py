"""`ouenvs play` and `ouenvs replay`."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ouenvs import checks, loading
from ouenvs.cli.study import Fullscreen, Group, Host, Port, note_waiting, open_site, run_participant
from ouenvs.core.family import experiments
from ouenvs.registration import PLAYED_ID
from ouenvs.terminal.shell import OverwriteOption, SetOption, new_app, parse_settings, progress

app = new_app()


@app.command()
def play(
    env_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help=f"The task, or the file of your own; by default {PLAYED_ID}.")
    ] = None,
    experiment: Annotated[
        str | None,
        typer.Option(metavar="NAME", help=f"Run a paper's procedure: {', '.join(experiments())}."),
    ] = None,
    participant: Annotated[str | None, typer.Option(metavar="NAME", help="Who plays; an experiment needs it.")] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder that recordings go below.")] = Path("recordings"),
    record: Annotated[bool, typer.Option(help="Whether to record free play.")] = True,
    seed: Annotated[int | None, typer.Option(min=0, help="Fixes worlds, orders and noise.")] = None,
    group: Group = None,
    fullscreen: Fullscreen = False,
    web: Annotated[bool, typer.Option("--web", help="Play freely in a browser, and open no window.")] = False,
    port: Port = 8000,
    host: Host = "127.0.0.1",
    settings: SetOption = None,
) -> None:
    """Play a task by mouse or keyboard, or run a participant through an experiment."""
    if experiment is not None:
        from ouenvs.study.reading import shipped_study

        study = shipped_study(experiment)
        if env_id or settings or not record:
            raise ValueError("an experiment fixes its task and is always recorded: leave out ID, --set and --no-record")
        if web:
            raise ValueError(f"--web is for free play: run `ouenvs study new DIR --from {experiment}`, and serve that")
        if participant is None:
            raise ValueError("an experiment needs a name to record and resume under: add, say, --participant p01")
        return run_participant(study, out / experiment, participant, seed, group, fullscreen)
    if group is not None:
        raise ValueError("--group counterbalances an --experiment, and has no other use")
    from ouenvs.play.free import FreePlay

    name = "player" if participant is None else participant
    free = FreePlay(env_id or PLAYED_ID, parse_settings(settings), out if record else None, name, seed)
    if web:
        site = open_site(host, port)
        from ouenvs.play.web.free import serve_free_play

        serve_free_play(free, site)
    else:
        free.in_window(fullscreen)
    for recorder in free.recorders:
        loads = [word for source in free.sources() for word in ("--load", source)]
        command = shlex.join(["ouenvs", "replay", str(recorder.folder), *loads])
        print(f"Episodes recorded: {recorder.finished}. To watch: {command}")
        note_waiting(recorder)


@app.command()
def replay(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A recording, or a folder that holds just one.")],
    episode: Annotated[
        int | None, typer.Option(min=0, help="Only this episode, counted from 0 as in the tables.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Save a .gif or an .mp4; open no window.")] = None,
    belief: Annotated[bool | None, typer.Option(help="Show a belief; by default, if there was an observer.")] = None,
    width: Annotated[int, typer.Option(help="Of the film, in pixels.")] = 960,
    load: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE", help="Run the file of your own task, world, observer or shape first; may be repeated."
        ),
    ] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Show a recording in a window, or save it as a GIF or an MP4."""
    from ouenvs.play.viewer import show_episodes
    from ouenvs.recording.format import read_recording, recording_folders, store_waiting
    from ouenvs.recording.named_code import relocated

    found = recording_folders(folder)
    if len(found) > 1 and folder not in found:
        raise ValueError(f"{folder} holds {len(found)} recordings: name one, such as {found[-1]}")
    store_waiting(found[0])
    recording = read_recording(found[0])
    loaded = [loading.source_of(loading.import_source(source).__name__) for source in load or ()]
    episodes = tuple(replace(each, arguments=relocated(each.arguments, loaded)) for each in recording.episodes)
    if episode is not None and episodes:
        episodes = (episodes[checks.integer("--episode", episode, 0, len(episodes) - 1)],)
    show_episodes(
        episodes, out, title=recording.participant, belief=belief, width=width, overwrite=overwrite, bar=progress
    )
    if out is not None:
        print(f"Saved {out}")
