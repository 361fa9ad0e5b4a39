"""Models in which a person reports more than the direct links: `distal` and `cues`. And guessing."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from ouenvs.fitting.parameters import Floats, Parameter
from ouenvs.ou.networks import from_links, to_links
from ouenvs.ou.people.base import NetworkModel, softmax
from ouenvs.ou.people.observers import Focused, Normative
from ouenvs.recording.episode import Episode


class Distal(NetworkModel):
    """The normative belief; but an absent link whose ends a two-step path joins is reported with the chance `indirect`.

    Its evidence is that belief, and the probability that the path would move from "none" to its own strength.
    """

    parameters: ClassVar[Mapping[str, Parameter]] = {"indirect": Parameter(0.8, 0.005, 0.995, "logit", personal=True)}

    def __init__(self, episodes: Sequence[Episode]) -> None:
        super().__init__(episodes)
        self.normative = Normative(episodes)

    def evidence(self, episode: Episode) -> Floats:
        belief = self.normative.predict(self.normative.evidence(episode)[None])[0]
        best = from_links(self.strengths[belief.argmax(-1)])
        path, is_none = to_links(best @ best)[:, None], self.strengths == 0
        distance = np.where(np.sign(self.strengths) * np.sign(path) > 0, np.abs(self.strengths - path), np.inf)
        nearest = np.eye(len(self.strengths))[distance.argmin(-1)]
        absent = belief @ is_none * np.isfinite(distance).any(-1)
        return np.stack([belief, absent[:, None] * (nearest - is_none)])

    def predict(self, evidence: Floats, *_: Any, **parameters: Any) -> Floats:
        return evidence[:, 0] + parameters["indirect"] * evidence[:, 1]


class Cues(Distal):
    """A person adds up three cues for each answer, and their own readiness to see a link; then takes the softmax.

    The cues are the normative belief in it, a two-step path of its sign, and the focused observer's log likelihood
    ratio against no link, with diminishing returns.
    """

    parameters: ClassVar[Mapping[str, Parameter]] = {
        "direct": Parameter(3, -5, 15),
        "indirect": Parameter(3, -5, 15),
        "seen": Parameter(0.5, -1, 3),
        "readiness": Parameter(0, -10, 10, personal=True),
    }

    def __init__(self, episodes: Sequence[Episode]) -> None:
        super().__init__(episodes)
        self.focused = Focused(episodes)

    def evidence(self, episode: Episode) -> Floats:
        belief, moved = super().evidence(episode)
        ratios = self.focused.links(self.focused.evidence(episode)[0])
        seen = np.arcsinh(ratios - ratios[:, [np.abs(self.strengths).argmin()]])
        return np.stack(np.broadcast_arrays(belief, np.maximum(moved, 0), seen, self.strengths != 0), -1)

    def predict(self, evidence: Floats, *_: Any, **parameters: Any) -> Floats:
        weights = [parameters[name] for name in self.parameters]
        return softmax((evidence.reshape(-1, len(weights)) @ weights).reshape(evidence.shape[:-1]))


class Baseline(NetworkModel):
    """Every answer is as likely as any other."""

    fixed: ClassVar[Mapping[str, float]] = {"lapse": 0, "marks": 0.5, "practice": 0, "tau": 0}

    def evidence(self, episode: Episode) -> Floats:
        return np.full((self.world.n * (self.world.n - 1), len(self.strengths)), 1 / len(self.strengths))

    def predict(self, evidence: Floats, *_: Any, **parameters: Any) -> Floats:
        return evidence
