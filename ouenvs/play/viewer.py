"""Watch recorded episodes, in a window or as a film."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import pygame

from ouenvs.drawing.canvas import WIDTH, Canvas
from ouenvs.drawing.frame import draw
from ouenvs.play.activity import Activity, Metronome, direction
from ouenvs.play.loop import EventLoop
from ouenvs.recording.episode import Episode
from ouenvs.recording.film import Shot, check_film, save_shots
from ouenvs.recording.replay import Replay

_LAST_SECONDS = 3  # for which a film rests on an episode's end
_SPEEDS = (0.25, 0.5, 1, 2, 4, 8, 16)
_KEYS = (
    ("Space", "pause"),
    ("← →", "step"),
    ("Shift", "ten steps"),
    ("↑ ↓", "speed"),
    ("Enter", "next"),
    ("Backspace", "previous"),
    ("B", "belief"),
    ("R", "restart"),
    ("Esc", "quit"),
)


class _Replays(Sequence[Replay]):
    """Each made when it is asked for, since each has an environment and an observer of its own."""

    def __init__(self, episodes: Sequence[Episode], title: str) -> None:
        self._episodes, self._title, self._said = episodes, title, {""}

    def __len__(self) -> int:
        return len(self._episodes)

    def __getitem__(self, index: int) -> Replay:  # type: ignore[override]
        episode = self._episodes[index]
        replay = Replay(episode, f"{self._title[:16]}: {episode.env_id}" if self._title else "")
        if replay.missing not in self._said:
            self._said.add(replay.missing)
            print(replay.missing, file=sys.stderr)
        return replay


class Viewer(Activity):
    """Plays each episode in real time, and waits at its end.

    Attributes:
        index: The episode that is shown.
        row: Its row.
    """

    def __init__(self, replays: Sequence[Replay], belief: bool | None = None) -> None:
        self._replays, self._speed, self._belief = replays, _SPEEDS.index(1), belief
        self._metronome: Metronome | None = None
        self._open(0)

    def advance(self, now: float) -> float | None:
        if self._is_paused or self.row == len(self.replay) - 1:
            self._metronome = None
            return None
        self._metronome = self._metronome or Metronome(now, self.replay.rate * _SPEEDS[self._speed])
        while self._metronome.beat(now):
            self._seek(1)
        return self._metronome.due

    def go(self) -> None:
        self._open(self.index + 1)

    def key_down(self, key: int, shift: bool) -> None:
        if step := direction(key, pygame.K_LEFT, pygame.K_RIGHT):
            self._is_paused = True
            self._seek(step * (10 if shift else 1))
        elif change := direction(key, pygame.K_DOWN, pygame.K_UP):
            self._speed, self._metronome = min(max(self._speed + change, 0), len(_SPEEDS) - 1), None
        elif key in (pygame.K_SPACE, pygame.K_p):
            self._is_paused = not self._is_paused
        elif key in (pygame.K_r, pygame.K_BACKSPACE):
            self._open(self.index - (key == pygame.K_BACKSPACE))
        elif key == pygame.K_b:
            self._belief = not (self.replay.had_observer if self._belief is None else self._belief)

    def draw(self, canvas: Canvas) -> None:
        episode, speed = self.replay.episode, _SPEEDS[self._speed]
        notes = [f"Episode {self.index + 1} of {len(self._replays)}", "practice" * episode.practice, episode.condition]
        notes += [f"{speed:g}× speed" * (speed != 1), "paused" * self._is_paused]
        prompt, button = ", ".join(filter(None, notes)), "Next" if len(self._replays) > 1 else "Again"
        draw(canvas, replace(self.replay.scene(self.row, self._belief), prompt=prompt, button=button, keys=_KEYS))

    def _open(self, index: int) -> None:
        self.index = index % len(self._replays)
        self.replay, self.row, self._is_paused = self._replays[self.index], 0, False
        self._metronome = None

    def _seek(self, rows: int) -> None:
        self.row = min(max(self.row + rows, 0), len(self.replay) - 1)


def _shots(replays: Sequence[Replay], belief: bool | None, advance: Callable[[float], None]) -> Iterator[Shot]:
    for replay in replays:
        for row in range(len(replay)):
            yield replay.scene(row, belief), _LAST_SECONDS if row == len(replay) - 1 else 1 / replay.rate
            advance(1)


def show_episodes(
    episodes: Sequence[Episode],
    out: str | Path | None = None,
    *,
    title: str = "",
    belief: bool | None = None,
    width: int = WIDTH,
    overwrite: bool = False,
    bar: Callable[[str, float], Any] = lambda label, total: nullcontext(lambda rows: None),
) -> None:
    """Show episodes in a window until it is closed or, with `out`, save them as a .gif or an .mp4.

    What cannot be shown, such as the belief of an observer that is not imported, is said on standard error.

    Args:
        episodes: From a recording, or from `RecordEpisodes`.
        out: The film's file.
        title: Whose episodes they are.
        belief: Whether to show an observer's belief. By default, if the episode had an observer.
        width: Of a film, in pixels.
        overwrite: Whether a film of ours may be replaced.
        bar: Makes a progress bar for a film, as `ouenvs.terminal.shell.progress` does.
    """
    if not episodes:
        raise ValueError("there is no finished episode to show")
    replays = _Replays(episodes, title)
    if out is not None:
        check_film(Path(out), width, overwrite, frames := sum(map(len, episodes)))
        with bar("Drawing", frames) as advance:
            save_shots(_shots(replays, belief, advance), out, width, overwrite)
        return
    viewer = Viewer(replays, belief)
    with EventLoop("ouenvs: replay") as loop:
        loop.run(viewer)
