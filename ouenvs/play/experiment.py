"""Run a participant through a paper's procedure, or through what is left of it."""

import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ouenvs import checks, storage
from ouenvs.play import buckle_procedure, ou_procedure
from ouenvs.play.keeper import Keeper
from ouenvs.play.ou_procedure import Plan
from ouenvs.play.pages import Page
from ouenvs.play.stage import Stage
from ouenvs.recording.format import DESCRIPTION, Recorder, participant_folder, read_recording, store_waiting

EXPERIMENTS: dict[str, tuple[Any, Callable[[np.random.Generator, int], Plan]]] = {
    "ou": (ou_procedure, ou_procedure.ou_plan),
    "buckle": (buckle_procedure, buckle_procedure.whole_plan),
    "buckle1": (buckle_procedure, buckle_procedure.first_plan),
    "buckle2": (buckle_procedure, buckle_procedure.second_plan),
}


def new_details(experiment: str, seed: int, group: int) -> dict[str, Any]:
    """A participant's whole plan, with a seed for each trial. It is stored, so that resuming needs nothing else."""
    rng = np.random.default_rng(seed)
    plan = [trial | {"seed": int(rng.integers(2**31))} for trial in EXPERIMENTS[experiment][1](rng, group)]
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
    procedure, _ = EXPERIMENTS[checks.choice("experiment", experiment, EXPERIMENTS)]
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
    with Stage("ouenvs", guarded=True, fullscreen=fullscreen) as stage, storage.locked(folder, name=".ouenvs-running"):
        recorder = Recorder(folder, participant, details, resume=True)
        with Keeper(stage, recorder) as keeper:
            plan = recorder.details["plan"]
            if recorder.finished:
                done = f"You have finished {recorder.finished} of {len(plan)} parts, and will go on from there."
                stage.run(Page("Welcome back", done))
            else:
                procedure.instruct(stage, plan)
            for index in range(recorder.finished, len(plan)):
                procedure.run_trial(stage, plan, index, keeper.keep)
            stage.run(Page("Thank you", "That was the last part, and your answers are saved.", button="Close"))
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
