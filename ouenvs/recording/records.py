"""How a family's episodes go into a recording, and come back out of one."""

from typing import Any

import numpy as np

from ouenvs import loading
from ouenvs.core.family import Family
from ouenvs.core.settings import Array
from ouenvs.core.task import Task
from ouenvs.recording.episode import Episode


class Records:
    """As it stands, it stores the series as they are and the truth as the quantity `truth`. A family may subclass it.

    Attributes:
        task: The task of one episode.
        settings: The arguments that were in force in it.

    Args:
        task: A batch of one lane, whose episode has just begun.
    """

    def __init__(self, task: Task) -> None:
        self.task, self.settings = task, task.settings

    def stored_series(self, series: dict[str, Array]) -> dict[str, Array]:
        """The series to store.

        Args:
            series: (rows,) or (rows, k) arrays: the evidence, the task's `series`, `action` and `reward`.

        Returns:
            The same, with any that follow from them.
        """
        return series

    def stored_truth(self, truth: Array) -> dict[str, Array]:
        """The true quantities to store. Any further `truth_parts` of the task are stored beside them.

        Args:
            truth: The task's `truth()`, in this lane.

        Returns:
            Numbers, vectors or matrices, by name.
        """
        return {"truth": truth}

    def true_series(self) -> dict[str, Array]:
        """What is hidden and may change from step to step. It is stored, and `replayed_series` must leave it out.

        Returns:
            The row of each such series as things stand now: a number or (k,) numbers, by name.
        """
        return {}

    def judged(self, series: dict[str, Array]) -> dict[str, Array]:
        """The final answers.

        Args:
            series: What `stored_series` gave.

        Returns:
            Quantities with the names and shapes of the true ones.
        """
        return {}

    def replayed_series(self, episode: Episode) -> dict[str, Array]:
        """The series that a picture needs.

        Args:
            episode: A stored episode, perhaps from a source that had only the evidence.

        Returns:
            Its series, with blanks for those that it lacks.
        """
        return {"action": np.full((len(episode), self.task.action_size), np.nan), **episode.steps}

    @classmethod
    def ending(cls, episode: Episode) -> dict[str, Array | None]:
        """What the last row of a replay reveals.

        Args:
            episode: A stored episode.

        Returns:
            The scene's `truth`, and its `answers` if there are any.
        """
        return {"truth": episode.truth.get("truth")}

    @classmethod
    def arguments(cls, episode: Episode) -> dict[str, Any]:
        """The arguments to replay with.

        Args:
            episode: A stored episode.

        Returns:
            Its own, with any that it lacks and that its series give away.
        """
        return dict(episode.arguments)

    @classmethod
    def stand_in(cls, episode: Episode) -> str | None:
        """What shows an episode whose own id is not registered.

        Args:
            episode: A stored episode that has this family's evidence.

        Returns:
            One of the family's ids, or None for the picture that any series can have.
        """
        return None


def records_of(family: Family | None) -> type[Records]:
    """A family's own kind of `Records`, or else the plain one."""
    return loading.load((family and family.records) or Records)
