"""Trials and their answers as arrays, and what a model has made of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ouenvs.core.settings import Array
from ouenvs.fitting.model import Believer
from ouenvs.recording.episode import Episode


@dataclass(frozen=True)
class Block:
    """Trials whose answers have one shape.

    Attributes:
        person: (trials,) the number of each one's participant.
        number: (trials,) its place among that person's episodes of the family, from 1.
        answers: (trials, ...) as the family's `People.answers` lays them out.
    """

    episodes: Sequence[Episode]
    person: NDArray[np.intp]
    number: NDArray[np.intp]
    answers: Array

    def take(self, rows: NDArray[np.intp]) -> Self:
        """Some of its trials."""
        return type(self)(
            [self.episodes[row] for row in rows], self.person[rows], self.number[rows], self.answers[rows]
        )


def narrowed(believers: Sequence[Believer], kept: Sequence[NDArray[np.bool_]]) -> list[Believer]:
    """The same models with only the trials that are flagged in each block, and without blocks that are then empty."""
    return [
        replace(each, block=each.block.take(np.flatnonzero(flags)), evidence=each.evidence[flags])
        for each, flags in zip(believers, kept, strict=True)
        if flags.any()
    ]
