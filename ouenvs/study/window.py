"""Run a participant in the lab's window."""

from pathlib import Path

from ouenvs import checks
from ouenvs.play.loop import EventLoop
from ouenvs.play.window_front import WindowFront
from ouenvs.recording.format import DESCRIPTION, participant_folder, read_journal
from ouenvs.study.checking import Checked
from ouenvs.study.procedure import Sitting
from ouenvs.study.roster import FINISHED, Place, enrol, present, progress_of


def run_in_window(
    checked: Checked,
    root: Path,
    participant: str,
    seed: int | None = None,
    group: int | None = None,
    fullscreen: bool = False,
) -> Place | None:
    """Run until the study ends or the window is closed.

    Args:
        root: The recording is `root/participant-NAME`.
        seed: Fixes the order and the noise. By default it is drawn.
        group: The counterbalancing group. By default the emptiest.

    Returns:
        Where the participant stands; or None if they gave no answer at all, in which case nothing is left of them.
    """
    study, folder = checked.stage.study, participant_folder(root, participant)
    seed = None if seed is None else checks.integer("seed", seed)
    group = None if group is None else checks.integer("group", group)
    if obstacle := checked.window_obstacle():
        raise ValueError(obstacle)
    if (folder / DESCRIPTION).exists() and (ending := progress_of(folder).ending):
        state = "has completed this experiment" if ending == FINISHED else f"was stopped ({ending})"
        raise FileExistsError(f"{participant!r} {state}, in {folder}: choose another name")
    outcome = None
    with EventLoop(study.title, guarded=True, fullscreen=fullscreen) as loop, present(folder):
        is_new = not (folder / DESCRIPTION).exists()
        place = enrol(study, folder, participant, seed, group)
        try:
            with WindowFront(loop, place.recorder, checked.stage.page_words(place.plan.factors)) as front:
                front.run(Sitting(checked.stage, place.plan, place.progress, front).script())
        finally:
            progress = progress_of(folder)
            if is_new and not (progress.trials or progress.begun or read_journal(folder)[0].responses):
                (folder / DESCRIPTION).unlink()
            else:
                outcome = Place(place.recorder, place.plan, progress)
    return outcome
