"""Which account explains a person's judgments of BUCKLE streams, and at which learning rates.

Every account faces the same judgments: the hidden cause on each trial, and both strengths at the end. A judgment
is its prediction plus Gaussian noise, with one spread for trials and one for strengths. Where an account predicts
nothing, it is given the person's own mean, and pays for that parameter.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize
from scipy.special import expit

from ouenvs.buckle.family import BUCKLE
from ouenvs.buckle.grid import STRUCTURES, worlds
from ouenvs.buckle.learner import Floats
from ouenvs.buckle.model import Buckle
from ouenvs.buckle.rivals import RescorlaWagner, causal_power, causal_support, delta_p
from ouenvs.buckle.streams import CELL_CAUSE, CELL_EFFECT, cell_of
from ouenvs.buckle.world import effect_probability
from ouenvs.fitting.ranking import TIE, winner
from ouenvs.fitting.sample import Sample, describe_left_out, judged_sample
from ouenvs.recording.episode import Episode, Recording

MOST_TRIALS = 1000
_KINDS = ("judged_hidden", "q_observed", "q_hidden")
_LEAST_NOISE = 0.02  # an exact match must not be infinitely likely

Answers = tuple[ArrayLike, ArrayLike, ArrayLike]
"""For one stream, each of `_KINDS`, with NaN for none."""


@dataclass(frozen=True)
class AccountFit:
    """One account of one person. `parameters` are its fitted learning rates, if it has any."""

    model: str
    log_likelihood: float
    bic: float
    parameters: dict[str, float]


@dataclass(frozen=True)
class LearnerFit:
    """One person's accounts, the best of them or "tie", and the lead of the least BIC over the next."""

    participant: str
    streams: int
    judgments: int
    best: str
    lead: float
    models: list[AccountFit]


@dataclass(frozen=True)
class BuckleFit:
    """A comparison of the accounts.

    Attributes:
        streams: How many episodes were fitted.
        left_out: How many were not, by reason.
        best_fit: For each account, the number of participants whose best it is.
        ties: The number of participants who count for no account.
    """

    streams: int
    left_out: dict[str, int]
    best_fit: dict[str, int]
    ties: int
    participants: list[LearnerFit]


@dataclass(frozen=True)
class Stream:
    """An episode's trials, and what was judged of them."""

    cause: NDArray[np.int64]
    effect: NDArray[np.int64]
    hidden_rate: float
    switch_prob: float
    judged: Answers


def judged_streams(recordings: Sequence[Recording], practice: bool = False) -> Sample:
    """The BUCKLE episodes of one machine in which a person judged something."""
    return judged_sample(recordings, BUCKLE.name, _objection, practice)


def _objection(episode: Episode) -> str | None:
    shown = (episode.steps["cause"] >= 0) & (episode.steps["effect"] >= 0)
    strengths = [episode.judged.get(name, np.nan) for name in ("q_observed", "q_hidden")]
    if any(np.size(strength) > 1 for strength in strengths):
        return "several machines"
    ratings = episode.steps.get("judged_hidden", np.full(len(episode), np.nan))[shown]
    return None if shown.any() and np.isfinite(np.append(ratings, np.hstack(strengths))).any() else "not judged"


def fit_buckle(
    recordings: Sequence[Recording], practice: bool = False, advance: Callable[[float], None] = lambda _: None
) -> BuckleFit:
    """Fit every account to each participant, on the episodes that `judged_streams` keeps.

    Args:
        recordings: Those with the same participant are one person's.
        practice: Whether the practice streams count.
        advance: Is told each share of the work that gets done.
    """
    sample, fits = judged_streams(recordings, practice), []
    if not sample.people:
        raise ValueError(
            f"no BUCKLE stream here can be fitted ({describe_left_out(sample.left_out)}): "
            "play BuckleJudge-v0 or the BUCKLE experiment"
        )
    for name, episodes in sample.people.items():
        streams = list(map(_stream, episodes))
        judged = _stack([stream.judged for stream in streams])
        models = [_fit_rates(model, account, streams, judged) for model, account in _LEARNERS.items()]
        models += [_scored(model, _stack(list(map(account, streams))), judged, {}) for model, account in _FIXED.items()]
        best, lead = winner({fit.model: fit.bic for fit in models})
        fits.append(LearnerFit(name, len(streams), _count(judged), best, lead, models))
        advance(1 / len(sample.people))
    winners = [fit.best for fit in fits]
    best_fit = {model: winners.count(model) for model in _LEARNERS | _FIXED}
    return BuckleFit(len(sample.episodes), sample.left_out, best_fit, winners.count(TIE), fits)


def _stream(episode: Episode) -> Stream:
    cause, effect = episode.steps["cause"].astype(int), episode.steps["effect"].astype(int)
    shown = (cause >= 0) & (effect >= 0)
    if shown.sum() > MOST_TRIALS:
        raise ValueError(f"streams of up to {MOST_TRIALS:,} trials can be fitted, not of {shown.sum():,}")
    on_trials = episode.steps.get("judged_hidden", np.full(len(episode), np.nan))[shown]
    q_observed, q_hidden = (np.ravel(episode.judged.get(kind, np.nan))[0] for kind in _KINDS[1:])
    rates = episode.arguments.get("hidden_rate", 0.5), episode.arguments.get("switch_prob", 0.0)
    return Stream(cause[shown], effect[shown], *rates, (on_trials, q_observed, q_hidden))


def _buckle(stream: Stream, rates: Floats) -> Answers:
    trace = Buckle(rates[0], rates[1], hidden_rate=stream.hidden_rate).run(stream.cause, stream.effect)
    return trace.p_hidden, trace.q_observed[..., -1:], trace.q_hidden[..., -1:]


def _rescorla_wagner(stream: Stream, rates: Floats) -> Answers:
    """Its context never varies, so it says nothing of single trials."""
    trace = RescorlaWagner(rates[0], rates[1]).run(stream.cause, stream.effect)
    return trace.p_hidden * np.nan, trace.q_observed[..., -1:], trace.q_hidden[..., -1:]


def _bayes(stream: Stream) -> Answers:
    """The normative observer: P(u) given the trials so far, and its mean strengths at the end."""
    grids = [nodes for structure in STRUCTURES for nodes in worlds(structure, len(stream.cause), "normative")]
    q_observed, q_hidden, log_prior = np.hstack(grids)
    belief = prior = np.exp(log_prior) / len(STRUCTURES)
    # joint[cell, u] is P(u, e | o) in each world.
    effect = effect_probability(q_observed, q_hidden, CELL_CAUSE[:, None, None], np.array([[0], [1]]))
    joint = np.where(CELL_EFFECT[:, None, None], effect, 1 - effect) * [[1 - stream.hidden_rate], [stream.hidden_rate]]
    on_trials = []
    for cell in cell_of(stream.cause, stream.effect):
        absent, present = joint[cell] * ((1 - stream.switch_prob) * belief + stream.switch_prob * prior)
        total = absent.sum() + present.sum()
        belief = (absent + present) / total
        on_trials.append(present.sum() / total)
    return on_trials, belief @ q_observed, belief @ q_hidden


def _observed_alone(strength: Callable[[ArrayLike, ArrayLike], ArrayLike], stream: Stream) -> Answers:
    return np.full(len(stream.cause), np.nan), strength(stream.cause, stream.effect), np.nan


_LEARNERS = {"buckle": _buckle, "rescorla-wagner": _rescorla_wagner}
_FIXED: dict[str, Callable[[Stream], Answers]] = {
    "bayes": _bayes,
    "delta-p": partial(_observed_alone, delta_p),
    "causal-power": partial(_observed_alone, causal_power),
    "causal-support": partial(_observed_alone, lambda cause, effect: expit(causal_support(cause, effect))),
    "baseline": partial(_observed_alone, lambda cause, effect: np.nan),
}


def _fit_rates(
    model: str, account: Callable[[Stream, Floats], Answers], streams: list[Stream], judged: list[Floats]
) -> AccountFit:
    """The best of a grid, refined."""

    def predict(rates: Floats) -> list[Floats]:
        return _stack([account(stream, rates) for stream in streams])

    def loss(rates: Floats) -> tuple[float, Floats]:
        """With its slope, from three settings run at once."""
        nudges = np.where(rates > 0.5, -1e-7, 1e-7)
        losses = -_log_likelihood(predict(rates[:, None] + np.c_[np.zeros(2), np.diag(nudges)]), judged)[0]
        return losses[0], (losses[1:] - losses[0]) / nudges

    grid = np.reshape(np.meshgrid(*[np.linspace(0.1, 1, 19) ** 2] * 2), (2, -1))
    start = grid[:, _log_likelihood(predict(grid), judged)[0].argmax()]
    rates = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(0, 1)] * 2).x
    return _scored(model, predict(rates), judged, {"alpha_observed": float(rates[0]), "alpha_hidden": float(rates[1])})


def _scored(model: str, predicted: list[Floats], judged: list[Floats], rates: dict[str, float]) -> AccountFit:
    log_likelihood, fitted = _log_likelihood(predicted, judged)
    bic = -2 * log_likelihood + (fitted + len(rates)) * math.log(_count(judged))
    return AccountFit(model, float(log_likelihood), float(bic), rates)


def _log_likelihood(predicted: list[Floats], judged: list[Floats]) -> tuple[Floats, int]:
    """For each setting along the leading axes; and the number of means and spreads that were fitted."""
    errors, fitted = [], 0
    for prediction, answers in zip(predicted, judged, strict=True):
        given = ~np.isnan(answers)
        prediction, answers = prediction[..., given], answers[given]
        silent = np.isnan(prediction).any(axis=tuple(range(prediction.ndim - 1)))
        if silent.any():
            prediction, fitted = np.where(silent, answers.mean(), prediction), fitted + 1
        errors.append(answers - prediction)
    total = np.zeros(predicted[0].shape[:-1])
    for error in (errors[0], np.concatenate(errors[1:], axis=-1)):
        if count := error.shape[-1]:
            square = (error**2).mean(-1)
            variance = np.maximum(square, _LEAST_NOISE**2)
            total, fitted = total - count * (np.log(2 * np.pi * variance) + square / variance) / 2, fitted + 1
    return total, fitted


def _stack(answers: Sequence[Answers]) -> list[Floats]:
    """Each kind of answer, with all streams' along the last axis."""
    return [np.concatenate([np.atleast_1d(each) for each in kind], axis=-1) for kind in zip(*answers, strict=True)]


def _count(judged: list[Floats]) -> int:
    return sum(int(np.isfinite(answers).sum()) for answers in judged)
