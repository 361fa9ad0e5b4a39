"""Play any task, episode after episode."""

import secrets
from collections.abc import Mapping
from contextlib import ExitStack
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

import gymnasium as gym

from ouenvs import checks, storage
from ouenvs.core.env import checked_arguments
from ouenvs.core.registry import checked_id
from ouenvs.drawing.scene import kind_of
from ouenvs.play.game import Game, Round
from ouenvs.play.keeper import Keeper
from ouenvs.play.sliders import SliderGame
from ouenvs.play.stage import Stage
from ouenvs.play.trials import MachinesGame, StreamGame
from ouenvs.recording.format import DESCRIPTION, Recorder, participant_folder

GAMES: dict[str, type[Game]] = {
    "intervene": SliderGame,
    "identify": SliderGame,
    "control": SliderGame,
    "predict": StreamGame,
    "judge": StreamGame,
    "experiment": MachinesGame,
}


def play(
    env_id: str,
    arguments: Mapping[str, Any],
    root: Path | None,
    participant: str,
    seed: int | None = None,
    fullscreen: bool = False,
) -> Recorder | None:
    """Play until the window is closed. Returns the recording made in a new folder below `root`, if there is one.

    Episode i has the seed `seed` + i.
    """
    name = checked_id(env_id)
    seed = secrets.randbits(31) if seed is None else checks.integer("seed", seed)
    home = None if root is None else participant_folder(root / "play", participant)
    env = gym.make(name, **checked_arguments(name, arguments))
    face: Any = env.unwrapped
    recorder, keeper = None, None
    with Stage(f"ouenvs: {name}", fullscreen=fullscreen) as stage, ExitStack() as stack:
        if home is not None:
            recorder = Recorder(_new_folder(home, name), participant)
            keeper = stack.enter_context(Keeper(stage, recorder))
        belief = face.observer is not None
        for each in count(seed):
            game = GAMES[kind_of(face.task)](
                env, Round(title=name, seed=each, belief=belief), keeper.keep if keeper else lambda _: None
            )
            stage.run(game)
            belief = game.shows_belief
    if recorder is not None and not recorder.finished:
        for own in DESCRIPTION, storage.LOCK:
            (recorder.folder / own).unlink(missing_ok=True)
        recorder.folder.rmdir()
        return None
    return recorder


def _new_folder(home: Path, name: str) -> Path:
    """Named for the time and the task. Making it is what claims it."""
    stem = f"{datetime.now():%Y-%m-%d-%H%M%S}-{name}"
    home.mkdir(parents=True, exist_ok=True)
    folder, numbers = home / stem, count(2)
    while True:
        try:
            folder.mkdir()
            return folder
        except FileExistsError:
            folder = home / f"{stem}-{next(numbers)}"
