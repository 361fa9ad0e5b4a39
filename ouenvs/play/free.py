"""Play any task, episode after episode."""

import secrets
from collections.abc import Mapping
from contextlib import ExitStack
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any, cast

import gymnasium as gym

from ouenvs import checks, loading, storage
from ouenvs.core.env import checked_arguments, task_class
from ouenvs.core.registry import ENTRIES, checked_id
from ouenvs.core.single import TaskEnv
from ouenvs.play.game import DialGame, Round
from ouenvs.play.keeper import Keeper
from ouenvs.play.loop import EventLoop
from ouenvs.recording.format import DESCRIPTION, Recorder, participant_folder
from ouenvs.recording.named_code import named_code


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
    kind, belief = task_class(name), cast(TaskEnv, env.unwrapped).observer is not None
    controls = loading.load(kind.controls or kind.family.controls or DialGame)
    recorder, keeper = None, None
    with EventLoop(f"ouenvs: {name}", fullscreen=fullscreen) as loop, ExitStack() as stack:
        if home is not None:
            recorder = Recorder(_new_folder(home, name), participant)
            stack.callback(_remove_if_empty, recorder)
            keeper = stack.enter_context(Keeper(loop, recorder))
        for each in count(seed):
            game = controls(env, Round(title=name, seed=each, belief=belief), keeper.keep if keeper else lambda _: None)
            loop.run(game)
            belief = game.shows_belief
    return recorder if recorder is not None and recorder.finished else None


def sources(env_id: str, arguments: Mapping[str, Any]) -> list[str]:
    """The files or modules of a user's own that a replay of this env needs."""
    name = checked_id(env_id)
    own = {key: value for key, value in arguments.items() if key != "max_episode_steps"}
    named = [each.rpartition(":")[0] for each in named_code(TaskEnv(name, **own).arguments)]
    return list(dict.fromkeys(filter(None, [ENTRIES[name].source, *named])))


def _remove_if_empty(recorder: Recorder) -> None:
    if not recorder.finished:
        for own in DESCRIPTION, storage.LOCK:
            (recorder.folder / own).unlink(missing_ok=True)
        recorder.folder.rmdir()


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
