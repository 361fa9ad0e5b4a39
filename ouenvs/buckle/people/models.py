"""The accounts of how people judge a stream. Each faces the same judgments, and may be silent on some kinds."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit

from ouenvs.buckle.family import BUCKLE
from ouenvs.buckle.grid import STRUCTURES, worlds
from ouenvs.buckle.learner import Learner
from ouenvs.buckle.model import Buckle
from ouenvs.buckle.rivals import RescorlaWagner, causal_power, causal_support, delta_p
from ouenvs.buckle.streams import CELL_CAUSE, CELL_EFFECT, cell_of
from ouenvs.buckle.world import effect_probability
from ouenvs.fitting.model import PersonModel
from ouenvs.fitting.parameters import Floats, Parameter
from ouenvs.fitting.trials import Block
from ouenvs.recording.episode import Episode

KINDS = ("p_hidden", "q_observed", "q_hidden")
Prediction = tuple[ArrayLike | None, ArrayLike | None, ArrayLike | None]


def shown(episode: Episode) -> NDArray[np.bool_]:
    """(rows,) the rows that are trials."""
    return (episode.steps["cause"] >= 0) & (episode.steps["effect"] >= 0)


class StreamModel(PersonModel):
    """A model of how people judge a stream. Subclass it, write `predict`, and give it to `fit`.

    Its `evidence` is (2, trials): the cause and the effect, as 0s and 1s. `predict` gives three things: the (episodes,
    trials) probability of the hidden cause, and the (episodes,) final strengths of the observed cause, from −1 to 1,
    and of the hidden one. In place of any that the model says nothing of, give None.

    Attributes:
        hidden_rate: The recorded chance of the hidden cause, which is alike in all its episodes.
        switch_prob: Likewise the chance that the world changes.

    Args:
        episodes: Those that it will be asked about, which have equally many trials.
    """

    family = BUCKLE.name

    def __init__(self, episodes: Sequence[Episode]) -> None:
        self.hidden_rate, self.switch_prob = rates_of(episodes[0])

    def evidence(self, episode: Episode) -> Floats:
        return np.array([episode.steps["cause"], episode.steps["effect"]], float)[:, shown(episode)]

    def _checked(self, prediction: Any, block: Block) -> Floats:
        """(episodes, trials + 2), as the answers are laid out, with NaN where it is silent."""
        if not isinstance(prediction, tuple) or len(prediction) != len(KINDS):
            raise ValueError(f"must give the tuple ({', '.join(KINDS)})")
        whole = np.full(block.answers.shape, np.nan)
        for kind, part, place in zip(KINDS, prediction, (whole[:, :-2], whole[:, -2], whole[:, -1]), strict=True):
            if part is None:
                continue
            if np.shape(part) != place.shape:
                raise ValueError(f"gives {kind} the shape {np.shape(part)}, not {place.shape}")
            place[...] = part
            if not np.isfinite(place).all():
                raise ValueError(f"gives NaN or infinity for {kind} (for no prediction, give None)")
            if kind == KINDS[0] and np.abs(place - 0.5).max() > 0.5 + 1e-6:
                raise ValueError(f"gives a probability {kind} outside 0 to 1")
        return whole


def rates_of(episode: Episode) -> tuple[float, float]:
    """The recorded `hidden_rate` and `switch_prob`."""
    return episode.arguments.get("hidden_rate", 0.5), episode.arguments.get("switch_prob", 0.0)


class BuckleLearner(StreamModel):
    """BUCKLE, at each person's own learning rates."""

    parameters: ClassVar[Mapping[str, Parameter]] = {
        "alpha_observed": Parameter(0.25, 0.01, 1, "log", personal=True),
        "alpha_hidden": Parameter(0.15, 0.01, 1, "log", personal=True),
    }

    def predict(self, evidence: Floats, *_: Any, **parameters: Any) -> Prediction:
        p_hidden, q_observed, q_hidden = _run(Buckle(hidden_rate=self.hidden_rate, **parameters), evidence)
        return p_hidden, q_observed[:, -1], q_hidden[:, -1]


class RescorlaWagnerLearner(BuckleLearner):
    """Its context never varies, so it says nothing of single trials."""

    def predict(self, evidence: Floats, *_: Any, **parameters: Any) -> Prediction:
        _, q_observed, q_hidden = _run(RescorlaWagner(**parameters), evidence)
        return None, q_observed[:, -1], q_hidden[:, -1]


def _run(learner: Learner, streams: Floats) -> Floats:
    """`Learner.run` as one array, without its checks and broadcasting, which would take most of a fit's time."""
    cause, effect = np.ascontiguousarray(streams.swapaxes(0, 1), bool)
    trace, settings = np.empty((3, *cause.shape)), np.repeat([[each] for each in vars(learner).values()], len(cause), 1)
    learner._fill(np.zeros((2, len(cause))), cause, effect, settings, trace)
    return trace


class Bayes(StreamModel):
    """The normative observer: P(u) given the trials so far, and its mean strengths at the end."""

    def __init__(self, episodes: Sequence[Episode]) -> None:
        super().__init__(episodes)
        trials = int(shown(episodes[0]).sum())
        grids = [nodes for structure in STRUCTURES for nodes in worlds(structure, trials, "normative")]
        self.q_observed, self.q_hidden, log_prior = np.hstack(grids)
        self.prior = np.exp(log_prior) / len(STRUCTURES)
        # joint[cell, u] is P(u, e | o) in each world.
        effect = effect_probability(self.q_observed, self.q_hidden, CELL_CAUSE[:, None, None], np.array([[0], [1]]))
        chances = np.where(CELL_EFFECT[:, None, None], effect, 1 - effect)
        self.joint = chances * [[1 - self.hidden_rate], [self.hidden_rate]]

    def evidence(self, episode: Episode) -> Floats:
        belief, on_trials = self.prior, []
        for cell in cell_of(*super().evidence(episode).astype(int)):
            absent, present = self.joint[cell] * ((1 - self.switch_prob) * belief + self.switch_prob * self.prior)
            total = absent.sum() + present.sum()
            belief = (absent + present) / total
            on_trials.append(present.sum() / total)
        return np.array([*on_trials, belief @ self.q_observed, belief @ self.q_hidden])

    def predict(self, evidence: Floats, *_: Any, **parameters: Any) -> Prediction:
        return evidence[:, :-2], evidence[:, -2], evidence[:, -1]


class Contingency(StreamModel):
    """A measure of the observed cause alone, from the table of trials; 0 where it is undefined."""

    measure: ClassVar[Callable[..., ArrayLike]]

    def evidence(self, episode: Episode) -> Floats:
        return np.nan_to_num(np.asarray(type(self).measure(*super().evidence(episode)), float))

    def predict(self, evidence: Floats, *_: Any, **parameters: Any) -> Prediction:
        return None, evidence, None


class DeltaP(Contingency):
    """ΔP."""

    measure = delta_p


class CausalPower(Contingency):
    """Cheng's power."""

    measure = causal_power


class CausalSupport(Contingency):
    """Griffiths & Tenenbaum's support, as a probability."""

    measure = causal_support

    def evidence(self, episode: Episode) -> Floats:
        return expit(super().evidence(episode))


class Baseline(StreamModel):
    """Each person answers around levels of their own, whatever they saw."""

    def predict(self, evidence: Floats, *_: Any, **parameters: Any) -> Prediction:
        return None, None, None
