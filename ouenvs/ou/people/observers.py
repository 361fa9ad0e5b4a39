"""Models in which a person believes what an observer does."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ouenvs.fitting.parameters import NODES, Floats, Parameter, between_nodes
from ouenvs.ou.attention import Attention
from ouenvs.ou.events import event_log_weights
from ouenvs.ou.hypotheses import Hypotheses, hypotheses
from ouenvs.ou.likelihood import ou_draws
from ouenvs.ou.model import OUModel
from ouenvs.ou.people.base import NetworkModel, softmax
from ouenvs.ou.people.linear import fit_linear
from ouenvs.ou.series_likelihood import log_likelihoods, weighted_log_likelihoods
from ouenvs.recording.episode import Episode

WEIGHT = Parameter(0.1, 0.001, 10, "log", personal=True)
FORGETTING = Parameter(0.01, 1e-4, 0.5, "log", personal=True)


class Observed(NetworkModel):
    """The belief of an observer who knows the recorded world. Its evidence is (factors, options) log weights."""

    observer: ClassVar[str]
    knowledge: ClassVar[str] = "known"
    options: ClassVar[tuple[str, ...]] = ("forgetting",)

    def __init__(self, episodes: Sequence[Episode], **options: float) -> None:
        super().__init__(episodes)
        self.attention = Attention.of(f"{self.observer}({','.join(f'{k}={v}' for k, v in options.items())})")
        space, n = hypotheses(self.world, self.attention.judges), self.world.n
        self._size, self._effects = space.size, space.effects[:, None]
        self._links = space.causes * (n - 1) + self._effects - (self._effects > space.causes)  # (factors, slots)
        self._options = np.searchsorted(self.strengths, space.strengths(np.arange(space.size)))  # (options, slots)
        self._has_strength = np.eye(len(self.strengths))[self._options].reshape(space.size, -1)

    def evidence(self, episode: Episode) -> Floats:
        likelihoods, prior = self.weigh(episode, [self.attention])
        return likelihoods[0] + prior

    def predict(self, evidence: Floats, *_: Any, **parameters: Any) -> Floats:
        return self.links(softmax(self._log_weights(evidence, **parameters)))

    def links(self, factors: Floats) -> Floats:
        """(..., links, strengths) from (..., factors, options) probabilities."""
        by_factor = factors.reshape(-1, self._size) @ self._has_strength
        return by_factor.reshape(*factors.shape[:-2], -1, len(self.strengths)).take(np.argsort(self._links, None), -2)

    def weigh(self, episode: Episode, attentions: Sequence[Attention]) -> tuple[Floats, Floats]:
        """(attentions, factors, options) log likelihoods, and the (options,) log prior."""
        space, values, held = self._space(episode), episode.steps["values"].astype(float), episode.steps["held"] > 0
        steps = space, ou_draws(space, self.knowledge), values[:-1], np.where(held[1:], np.nan, values[1:])
        if any(each.is_limited for each in attentions):
            logs = weighted_log_likelihoods(np.array([each.step_weights(space, held) for each in attentions]), *steps)
        else:
            logs = log_likelihoods(*steps)[None]
        return logs - logs.max(-1, keepdims=True), space.log_prior[space.depth]

    def _space(self, episode: Episode) -> Hypotheses:
        return hypotheses(OUModel.from_episode(episode), self.attention.judges)

    def _log_weights(self, evidence: Floats, **parameters: float) -> Floats:
        return evidence

    def _joint(self, evidence: Floats, **parameters: float) -> tuple[Floats, NDArray[np.intp]] | None:
        if self.attention.judges == "local":
            return None
        layout = np.full((len(self._links), self._size, self._links.size), -1)
        np.put_along_axis(layout, self._links[:, None], self._options[None], -1)
        return softmax(self._log_weights(evidence, **parameters)), layout


class Normative(Observed):
    """Weighs whole graphs, on every step."""

    observer = "normative"


class Local(Observed):
    """Weighs each link alone, on every step."""

    observer = "local"


class UncertainNormative(Normative):
    """With the paper's gamma priors on θ, ω and σ."""

    knowledge = "uncertain"


class UncertainLocal(Local):
    """Likewise."""

    knowledge = "uncertain"


class Focused(Observed):
    """Weighs each link alone, only while its cause is held, and gives each step a fitted `weight`."""

    observer, options = "focused", ("decay", "forgetting")
    parameters: ClassVar[Mapping[str, Parameter]] = {"weight": WEIGHT}

    def evidence(self, episode: Episode) -> Floats:
        (likelihoods,), prior = self.weigh(episode, [self.attention])
        return np.stack(np.broadcast_arrays(likelihoods, prior))

    def _log_weights(self, evidence: Floats, **parameters: float) -> Floats:
        return parameters["weight"] * evidence[:, 0] + evidence[:, 1]


class Tabled(Observed):
    """Fits one of the observer's values, its first parameter. The evidence is computed at `NODES`, and interpolated."""

    options: ClassVar[tuple[str, ...]] = ()

    def evidence(self, episode: Episode) -> Floats:
        name, parameter = next(iter(self.parameters.items()))
        attentions = [replace(self.attention, **{name: value}) for value in parameter.value(NODES).tolist()]
        likelihoods, prior = self.weigh(episode, attentions)
        return np.concatenate([likelihoods, np.broadcast_to(prior, likelihoods[:1].shape)])

    def _log_weights(self, evidence: Floats, **parameters: float) -> Floats:
        name, parameter = next(iter(self.parameters.items()))
        likelihoods = between_nodes(evidence, parameter.place(parameters[name]))
        return parameters.get("weight", 1) * likelihoods + evidence[:, -1]


class ForgetfulNormative(Tabled):
    """The normative observer, at a fitted rate of forgetting."""

    observer = "normative"
    parameters: ClassVar[Mapping[str, Parameter]] = {"forgetting": FORGETTING}


class ForgetfulLocal(ForgetfulNormative):
    """The local one."""

    observer = "local"


class DecayingFocus(Tabled):
    """The focused observer, which goes on learning after a release, at a fitted `decay`."""

    observer = "focused"
    parameters: ClassVar[Mapping[str, Parameter]] = {"decay": Parameter(0.4, 0, 0.96), "weight": WEIGHT}


class Event(Observed):
    """Gives a link the share of its cause's holds in which the effect passed a fitted `threshold`."""

    observer, options = "event", ()
    parameters: ClassVar[Mapping[str, Parameter]] = {"threshold": Parameter(0.5, 0.02, 0.98, personal=True)}

    def evidence(self, episode: Episode) -> Floats:
        values, held = episode.steps["values"].astype(float), episode.steps["held"] > 0
        thresholds = self.parameters["threshold"].value(NODES)
        return np.exp(event_log_weights(self._space(episode), values, held, thresholds, guess=0))  # the rule guesses

    def predict(self, evidence: Floats, *_: Any, **parameters: Any) -> Floats:
        return self.links(between_nodes(evidence, self.parameters["threshold"].place(parameters["threshold"])))


class Linear(Observed):
    """One of the paper's linear accounts. Its β and σ are fitted to the true graphs, and so to no judgment."""

    observer, options = "normative", ()
    representation: ClassVar[str]
    is_granger: ClassVar[bool]

    def __init__(self, episodes: Sequence[Episode]) -> None:
        super().__init__(episodes)
        if not np.array_equal(self.strengths / self.strengths[-1], [-1, 0, 1]):
            raise ValueError(f"the linear models judge links as inverted, none or regular, not {self.world.strengths}")
        self.linear = fit_linear(episodes, self.representation, self.is_granger)

    def evidence(self, episode: Episode) -> Floats:
        return next(self.linear.posteriors([episode])).log_factors
