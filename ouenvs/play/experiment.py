"""Run a participant through a paper's procedure, or through what is left of it."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ouenvs import checks, loading, storage
from ouenvs.core.family import experiments
from ouenvs.play.keeper import Keeper
from ouenvs.play.loop import EventLoop
from ouenvs.play.pages import Page
from ouenvs.recording.episode import Episode
from ouenvs.recording.format import DESCRIPTION, Recorder, participant_folder, read_recording, store_waiting

Plan = list[dict[str, Any]]
"""What each trial is to be, as JSON values."""


@dataclass(frozen=True)
class Procedure:
    """An experiment, as a family's `experiments` name it.

    Attributes:
        plan: Gives a participant's trials, from a generator and their counterbalancing group.
        instruct: Shows the pages that come before the first trial.
        run_trial: Runs the trial of the plan with this index, and hands its episode to the last argument.
        has_groups: Whether the plan depends on the group.
    """

    plan: Callable[[np.random.Generator, int], Plan]
    instruct: Callable[[EventLoop, Plan], None]
    run_trial: Callable[[EventLoop, Plan, int, Callable[[Episode], None]], None]
    has_groups: bool = False


def procedure_of(experiment: str) -> Procedure:
    """The experiment of this name, in any family."""
    return loading.load(experiments()[checks.choice("experiment", experiment, experiments())])


def new_details(experiment: str, seed: int, group: int) -> dict[str, Any]:
    """A participant's whole plan, with a seed for each trial. It is stored, so that resuming needs nothing else."""
    rng = np.random.default_rng(seed)
    plan = [trial | {"seed": int(rng.integers(2**31))} for trial in procedure_of(experiment).plan(rng, group)]
    return {"experiment": experiment, "seed": seed, "group": group, "plan": plan}


def run_experiment(
    experiment: str,
    root: Path,
    participant: str,
    seed: int | None = None,
    group: int | None = None,
    fullscreen: bool = False,
) -> Recorder:
    """Run until the experiment is complete or the window is closed.

    Args:
        root: The recording is `root/experiment/participant-NAME`.
        seed: Fixes the order and the noise. By default it is drawn.
        group: The counterbalancing group. By default, the number of participants recorded there before.
    """
    procedure = procedure_of(experiment)
    folder = participant_folder(root / experiment, participant)
    given = {
        name: checks.integer(name, value) for name, value in [("seed", seed), ("group", group)] if value is not None
    }
    if (folder / DESCRIPTION).exists():
        store_waiting(folder)
        _check_resumable(folder, experiment, given)
    earlier = len(list(folder.parent.glob(f"*/{DESCRIPTION}")))
    details = new_details(experiment, given.get("seed", secrets.randbits(31)), given.get("group", earlier))
    # Two windows for one participant would each run the same trials, so the second is refused.
    with (
        EventLoop("ouenvs", guarded=True, fullscreen=fullscreen) as loop,
        storage.locked(folder, name=".ouenvs-running"),
    ):
        recorder = Recorder(folder, participant, details, resume=True)
        with Keeper(loop, recorder) as keeper:
            plan = recorder.details["plan"]
            if recorder.finished:
                done = f"You have finished {recorder.finished} of {len(plan)} parts, and will go on from there."
                loop.run(Page("Welcome back", done))
            else:
                procedure.instruct(loop, plan)
            for index in range(recorder.finished, len(plan)):
                procedure.run_trial(loop, plan, index, keeper.keep)
            loop.run(Page("Thank you", "That was the last part, and your answers are saved.", button="Close"))
    return recorder


def _check_resumable(folder: Path, experiment: str, given: dict[str, int]) -> None:
    recording = read_recording(folder)
    details = recording.details
    if details.get("experiment") != experiment or "plan" not in details:
        raise FileExistsError(f"{folder} holds another recording, and is never overwritten: choose another name")
    if len(recording.episodes) >= len(details["plan"]):
        raise FileExistsError(
            f"{recording.participant!r} has completed this experiment, in {folder}: choose another name"
        )
    for name, value in given.items():
        if details[name] != value:
            raise ValueError(
                f"{folder} began with {name} {details[name]}, not {value}: leave out --{name} to resume it"
            )
