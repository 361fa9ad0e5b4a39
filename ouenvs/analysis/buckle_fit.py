"""Which account explains a person's judgments of BUCKLE streams, and at which learning rates.

Every account faces the same judgments: the hidden cause on each trial, and both strengths at the end. A judgment
is its prediction plus Gaussian noise, with one spread for trials and one for strengths. Where an account predicts
nothing, it is given the person's own mean, and pays for that parameter.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize
from scipy.special import expit

from ouenvs.buckle.infer import infer_stream
from ouenvs.buckle.learner import Floats
from ouenvs.buckle.model import Buckle
from ouenvs.buckle.rivals import RescorlaWagner, causal_power, causal_support, delta_p
from ouenvs.buckle.streams import CELL_CAUSE, CELL_EFFECT, cell_of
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
    """One person's accounts, and the one with the least BIC."""

    participant: str
    streams: int
    judgments: int
    best: str
    models: list[AccountFit]


@dataclass(frozen=True)
class Stream:
    """An episode's trials, and what was judged of them."""

    cause: NDArray[np.int64]
    effect: NDArray[np.int64]
    hidden_rate: float
    judged: Answers


def judged_streams(recordings: Sequence[Recording], practice: bool = False) -> dict[str, list[Stream]]:
    """Each participant's BUCKLE episodes in which anything was judged."""
    people: dict[str, list[Stream]] = {}
    for recording in recordings:
        for episode in recording.episodes:
            if episode.family == "buckle" and (practice or not episode.practice) and (stream := _stream(episode)):
                people.setdefault(recording.participant, []).append(stream)
    return people


def _stream(episode: Episode) -> Stream | None:
    cause, effect = episode.steps["cause"], episode.steps["effect"]
    shown = (cause >= 0) & (effect >= 0)
    on_trials = episode.steps.get("judged_hidden", np.full(len(episode), np.nan))[shown]
    strengths = np.concatenate([np.ravel(episode.judged.get(kind, np.nan)) for kind in _KINDS[1:]])
    if len(strengths) != 2 or not shown.any() or np.isnan(np.r_[on_trials, strengths]).all():
        return None
    if shown.sum() > MOST_TRIALS:
        raise ValueError(f"streams of up to {MOST_TRIALS:,} trials can be fitted, not of {shown.sum():,}")
    rate = episode.arguments.get("hidden_rate", 0.5)
    return Stream(cause[shown].astype(int), effect[shown].astype(int), rate, (on_trials, strengths[0], strengths[1]))


def fit_buckle(
    recordings: Sequence[Recording], practice: bool = False, advance: Callable[[float], None] = lambda _: None
) -> list[LearnerFit]:
    """Fit every account to each participant. `advance` is told each share of the work that gets done."""
    people, fits = judged_streams(recordings, practice), []
    if not people:
        raise ValueError("no BUCKLE stream here has a judgment: play BuckleJudge-v0 or the BUCKLE experiment")
    for name, streams in people.items():
        judged = _stack([stream.judged for stream in streams])
        models = [_fit_rates(model, account, streams, judged) for model, account in _LEARNERS.items()]
        models += [_scored(model, _stack(list(map(account, streams))), judged, {}) for model, account in _FIXED.items()]
        best = min(models, key=lambda fit: fit.bic).model
        fits.append(LearnerFit(name, len(streams), _count(judged), best, models))
        advance(1 / len(people))
    return fits


def _buckle(stream: Stream, rates: Floats) -> Answers:
    trace = Buckle(rates[0], rates[1], hidden_rate=stream.hidden_rate).run(stream.cause, stream.effect)
    return trace.p_hidden, trace.q_observed[..., -1:], trace.q_hidden[..., -1:]


def _rescorla_wagner(stream: Stream, rates: Floats) -> Answers:
    """Its context never varies, so it says nothing of single trials."""
    trace = RescorlaWagner(rates[0], rates[1]).run(stream.cause, stream.effect)
    return trace.p_hidden * np.nan, trace.q_observed[..., -1:], trace.q_hidden[..., -1:]


def _bayes(stream: Stream) -> Answers:
    """The normative observer: P(u) given the trials so far, and its mean strengths."""
    cells, counts = cell_of(stream.cause, stream.effect), np.zeros(4, dtype=int)
    on_trials = np.full(len(cells), np.nan)
    for trial, cell in enumerate(cells):
        if not np.isnan(stream.judged[0][trial]):  # type: ignore[index]
            on_trials[trial] = _hidden_posterior(tuple(counts.tolist()), int(cell), stream.hidden_rate)
        counts[cell] += 1
    posterior = infer_stream(stream.cause, stream.effect, hidden_rate=stream.hidden_rate)
    return on_trials, posterior.q_observed, posterior.q_hidden


@lru_cache(maxsize=2**16)
def _hidden_posterior(earlier: tuple[int, ...], cell: int, hidden_rate: float) -> float:
    """From the evidence with this trial's hidden cause seen to be present, and seen to be absent."""
    if (CELL_EFFECT[cell] and not CELL_CAUSE[cell]) or hidden_rate == 1:
        return 1.0
    cells = np.r_[np.repeat(range(4), earlier), cell]
    present, absent = (
        np.logaddexp.reduce(
            infer_stream(
                CELL_CAUSE[cells], CELL_EFFECT[cells], [-1] * sum(earlier) + [seen], hidden_rate=hidden_rate
            ).log_evidence
        )
        for seen in (1, 0)
    )
    return float(expit(present - absent + math.log(hidden_rate / (1 - hidden_rate))))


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
