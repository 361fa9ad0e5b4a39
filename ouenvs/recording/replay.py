"""Scenes from recorded rows. Nothing is simulated again, so recordings without seeds or actions replay too."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ouenvs.core.single import TaskEnv
from ouenvs.drawing.scene import SLIDER_RATE, TRIAL_RATE, Array, Belief, Scene, kind_of
from ouenvs.ou.networks import to_links
from ouenvs.ou.tasks.sliders import SliderTask
from ouenvs.recording.episode import Episode

_MOST_CONFIGURATIONS = 300_000  # what the normative observer weighs within a frame: ten variables


class Onlooker:
    """An observer that keeps its belief after each row.

    It is of the environment's own kind. Where that has none it is normative, or local on a network too large.
    """

    def __init__(self, face: TaskEnv) -> None:
        settings, arguments = face.settings, face.arguments
        self.name = arguments["observer"]
        if self.name is None:
            size = settings.n * len(settings.strengths) ** (settings.n - 1) if "n" in arguments else 0
            self.name = "normative" if size <= _MOST_CONFIGURATIONS else "local"
        self.observer = face.new_observer(observer=self.name, parameters=arguments.get("parameters", "known"))
        self._beliefs: list[Array] = []
        self._entropy: list[float] = []

    def belief(self, series: Mapping[str, Array], row: int) -> Belief:
        """The belief after a row of an episode's series, which must be the same episode in every call."""
        for unseen in range(len(self._beliefs), row + 1):
            info = {name: rows[unseen : unseen + 1] for name, rows in series.items()}
            reading = self.observer.update(info, began=unseen == 0)
            self._beliefs.append(reading.belief[0])
            self._entropy.append(reading.entropy.item())
        return Belief(self.name, self._beliefs[row], np.array(self._entropy[: row + 1]))


class Replay:
    """A recorded episode, with what its observer believed.

    Attributes:
        rate: Rows a second, as they were seen.
        had_observer: Whether the episode was run with an observer.
    """

    def __init__(self, episode: Episode, title: str = "") -> None:
        arguments = dict(episode.arguments)
        if episode.family == "ou":
            arguments.setdefault("n", episode.steps["values"].shape[-1])
        elif not arguments:
            arguments["trials"] = max(int((episode.steps["cause"] >= 0).sum()), 1)
        self.episode, self._title = episode, title or episode.env_id
        self._face = TaskEnv(episode.env_id, **arguments)
        has_sliders = isinstance(self._face.task, SliderTask)
        if has_sliders != (episode.family == "ou") or (
            has_sliders and episode.steps["values"].shape[1:] != (arguments["n"],)
        ):
            raise ValueError(f"the recorded series do not fit {episode.env_id} with its recorded arguments")
        self.rate, self.had_observer = SLIDER_RATE if has_sliders else TRIAL_RATE, self._face.observer is not None
        self._series, self._onlooker = self._completed(), Onlooker(self._face)

    def __len__(self) -> int:
        """The number of rows."""
        return len(self.episode)

    def scene(self, row: int, belief: bool | None = None) -> Scene:
        """What a row showed; the last one shows the truth too. By default the belief is shown if there was one."""
        row, task, judged = range(len(self))[row], self._face.task, self.episode.judged
        is_last, kind = row == len(self) - 1, kind_of(task)
        shows_belief = self.had_observer if belief is None else belief
        return Scene(
            title=self._title,
            kind=kind,
            settings=task.settings,
            steps={name: rows[: row + 1] for name, rows in self._series.items()},
            step=row,
            limit=task.horizon and max(task.horizon, len(self) - 1),
            belief=self._onlooker.belief(self._series, row) if shows_belief else None,
            truth=self._truth() if is_last else None,
            answers=to_links(judged["network"]) if is_last and "network" in judged else None,
            model=kind in ("predict", "judge"),
        )

    def posterior(self, row: int = -1) -> Any:
        """The observer's posterior after a row."""
        onlooker = Onlooker(self._face)
        onlooker.belief(self._series, range(len(self))[row])
        return onlooker.observer.posterior()

    def _truth(self) -> Array | None:
        truth = self.episode.truth
        if truth.keys() >= {"q_observed", "q_hidden"}:
            return np.stack([truth["q_observed"], truth["q_hidden"]], -1)
        return truth.get("network")

    def _completed(self) -> dict[str, Array]:
        """The series, with blanks for those that the source did not have."""
        steps, rows, task = self.episode.steps, len(self), self._face.task
        blanks: dict[str, Array] = {"action": np.full((rows, task.action_size), np.nan)}
        if isinstance(task, SliderTask):
            n = task.settings.n
            blanks |= {"answers": np.full((rows, n * (n - 1)), np.nan), "band": np.zeros(rows)}
            return blanks | dict(steps) | {"held": steps["held"].astype(bool)}
        blanks |= {
            "machine": np.where(steps["cause"] >= 0, 0, -1),
            "hidden": np.full(rows, -1),
            "next_cause": np.append(steps["cause"][1:], -1),
        }
        series = blanks | dict(steps)
        return series | {name: series[name].astype(int) for name in ("machine", "cause", "effect", "hidden")}
