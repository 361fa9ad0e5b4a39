"""Play any task, episode after episode."""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any, cast

import gymnasium as gym

from ouenvs import checks, storage
from ouenvs.core.env import checked_arguments
from ouenvs.core.registry import ENTRIES, checked_id
from ouenvs.core.single import TaskEnv
from ouenvs.play.front import Front, Script, noted
from ouenvs.play.game import Round, controls_of
from ouenvs.play.loop import EventLoop
from ouenvs.play.window_front import WindowFront
from ouenvs.recording.format import DESCRIPTION, Recorder, participant_folder
from ouenvs.recording.named_code import named_code


class FreePlay:
    """One task, for one player.

    Args:
        root: Recordings are made in new folders below it. With None, none are.
        seed: Episode i has this seed plus i. By default it is drawn.

    Attributes:
        recorders: Those that have an episode.
    """

    def __init__(
        self, env_id: str, arguments: Mapping[str, Any], root: Path | None, participant: str, seed: int | None = None
    ) -> None:
        self.name, self._participant = checked_id(env_id), participant
        self._seeds = count(secrets.randbits(31) if seed is None else checks.integer("seed", seed))
        self._home = None if root is None else participant_folder(root / "play", participant)
        self._arguments = checked_arguments(self.name, arguments)
        env = gym.make(self.name, **self._arguments)
        base = cast(TaskEnv, env.unwrapped)
        self._controls, self._belief = controls_of(base.task), base.observer is not None
        self._controls(env, Round(title="", seed=0), lambda _: None)  # so that a mistake shows before the window
        self.recorders: list[Recorder] = []

    def script(self, front: Front) -> Script:
        """Episodes without end."""
        env = gym.make(self.name, **self._arguments)
        for seed in self._seeds:
            setup = Round(title=self.name, seed=seed, belief=self._belief, can_quit=front.name == "window")
            front.take_notes()
            yield (game := self._controls(env, setup, lambda episode: front.keep(noted(front, episode))))
            self._belief = game.shows_belief

    @contextmanager
    def recording(self) -> Iterator[Recorder | None]:
        """A new recording, which is removed again if it stays empty."""
        if self._home is None:
            yield None
            return
        recorder = Recorder(_new_folder(self._home, self.name), self._participant)
        try:
            yield recorder
        finally:
            if recorder.finished:
                self.recorders.append(recorder)
            else:
                for own in DESCRIPTION, storage.LOCK:
                    (recorder.folder / own).unlink(missing_ok=True)
                recorder.folder.rmdir()

    def in_window(self, fullscreen: bool = False) -> None:
        """Play until the window is closed."""
        with (
            EventLoop(f"ouenvs: {self.name}", fullscreen=fullscreen) as loop,
            self.recording() as recorder,
            WindowFront(loop, recorder) as front,
        ):
            front.run(self.script(front))

    def sources(self) -> list[str]:
        """The files or modules of a user's own that a replay needs."""
        own = {key: value for key, value in self._arguments.items() if key != "max_episode_steps"}
        named = [each.rpartition(":")[0] for each in named_code(TaskEnv(self.name, **own).arguments)]
        return list(dict.fromkeys(filter(None, [ENTRIES[self.name].source, *named])))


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
