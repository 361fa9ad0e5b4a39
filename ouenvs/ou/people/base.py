"""The base of the models of how people judge an OU network, ours and users' own."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouenvs.fitting.model import PersonModel
from ouenvs.fitting.parameters import Floats
from ouenvs.fitting.trials import Block
from ouenvs.ou.family import OU
from ouenvs.ou.model import OUModel
from ouenvs.recording.episode import Episode

_ROUNDING = 1e-5


class NetworkModel(PersonModel):
    """A model of how people judge a network. Subclass it, write `evidence` and `predict`, and give it to `fit`.

    `predict` gives (episodes, links, strengths) probabilities, which sum to 1 over the strengths. Links are in the
    order of `to_links`. An episode's `steps` have `values` and `held`, each (rows, n).

    Attributes:
        world: The first episode's `OUModel`. The others have the same `n`, `strengths` and `max_parents`.
        strengths: (strengths,) the answers on offer, in rising order.

    Args:
        episodes: Those that it will be asked about.
    """

    family = OU.name

    def __init__(self, episodes: Sequence[Episode]) -> None:
        self.world = OUModel.from_episode(episodes[0])
        self.strengths = np.array(self.world.strengths)

    def _joint(self, evidence: Floats, **parameters: float) -> tuple[Floats, NDArray[np.intp]] | None:
        """The belief about whole graphs, where its links are not independent.

        It is a product of (episodes, factors, options) probabilities, with (factors, options, links) the number of the
        strength that each option gives a link, or −1 for the links of other factors.
        """
        return None

    def _checked(self, prediction: Any, block: Block) -> Floats:
        shape = (*block.answers.shape, len(self.strengths))
        if np.shape(prediction) != shape:
            raise ValueError(f"gives the shape {np.shape(prediction)}, not (episodes, links, strengths) = {shape}")
        chances = np.asarray(prediction, float)
        sums = chances.reshape(-1, shape[-1]) @ np.ones(shape[-1])
        if not np.abs(sums - 1).max() <= _ROUNDING:
            if not np.isfinite(sums).all():
                raise ValueError("gives NaN or infinity")
            raise ValueError(f"gives a link probabilities that sum to {sums[np.abs(sums - 1).argmax()]:.6g}, not to 1")
        if chances.min() < -_ROUNDING:
            raise ValueError(f"gives a negative probability, {chances.min():.4g}")
        return chances


def by_world(episodes: Iterable[Episode]) -> Iterator[tuple[OUModel, list[Episode]]]:
    """Runs of episodes that were recorded with the same arguments, each with its model."""
    for _, run in groupby(episodes, lambda episode: (repr(episode.arguments), episode.steps["values"].shape[1])):
        alike = list(run)
        yield OUModel.from_episode(alike[0]), alike


def softmax(logits: Floats) -> Floats:
    """Over a short last axis, where NumPy's own reductions are slow."""
    columns = logits.reshape(-1, logits.shape[-1]).T.copy()
    columns -= columns.max(0)
    weights = np.exp(np.maximum(columns, -200, out=columns), out=columns)
    weights /= weights.sum(0)
    return weights.T.copy().reshape(logits.shape)
