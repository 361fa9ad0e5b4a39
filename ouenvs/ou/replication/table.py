"""The OU paper's Table 1: its nine models under its choice rule, with one τ for all people."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import NDArray

from ouenvs.fitting.choice import fit_choices
from ouenvs.fitting.ranking import LEAST_LEAD, TIE, winner
from ouenvs.fitting.sample import Sample, describe_left_out
from ouenvs.ou.family import OU
from ouenvs.ou.infer import infer
from ouenvs.ou.model import OUModel
from ouenvs.ou.networks import to_links
from ouenvs.ou.people.catalog import OUPeople
from ouenvs.ou.people.linear import REPRESENTATIONS, fit_linear
from ouenvs.ou.posterior import Posterior
from ouenvs.ou.replication.once import posteriors_once
from ouenvs.recording.episode import Episode, Recording

MOST_VARIABLES = 6
_LINEAR = {
    f"{family}-{representation}": (representation, family == "granger")
    for family in ("granger", "lagged")
    for representation in REPRESENTATIONS
}
MODELS = ("local", "normative", *_LINEAR, "baseline")


@dataclass(frozen=True)
class ModelFit:
    """A row of Table 1.

    Attributes:
        accuracy: The share of links on which the model's best graph is right.
        judge: The share on which it agrees with the judgment.
        best_fit: The number of participants whose best model it is.
        parameters: τ, fitted to the judgments; for a linear model also β and σ, fitted to the true graphs.
    """

    model: str
    accuracy: float
    judge: float
    bic: float
    best_fit: int
    parameters: dict[str, float]


@dataclass(frozen=True)
class ParticipantFit:
    """One person's best model or "tie", the lead of the least BIC over the next, and their share of each BIC."""

    participant: str
    trials: int
    best: str
    lead: float
    bics: dict[str, float]


@dataclass(frozen=True)
class OUFit:
    """A comparison of the nine models.

    Attributes:
        trials: How many episodes were fitted.
        left_out: How many were not, by reason.
        models: In the paper's order.
        ties: The number of participants who count for no model.
    """

    trials: int
    left_out: dict[str, int]
    models: list[ModelFit]
    ties: int
    participants: list[ParticipantFit]


def judged_trials(recordings: Sequence[Recording], practice: bool = False) -> Sample:
    """The OU episodes in which a person judged every link of a known network, under the paper's dynamics."""
    return OUPeople(OU.name).sample(recordings, practice)


def fit_ou(
    recordings: Sequence[Recording],
    practice: bool = False,
    advance: Callable[[float], None] = lambda _: None,
    least_lead: float = LEAST_LEAD,
    once_a_trial: bool = False,
) -> OUFit:
    """Compare the nine models on the episodes that `judged_trials` keeps.

    Args:
        recordings: Those with the same participant are one person's.
        practice: Whether the practice trials count.
        advance: Is told each share of the work that gets done.
        least_lead: The lead in BIC that makes a model a person's best.
        once_a_trial: Compare only the two OU models, with their priors integrated once a trial, and the baseline.
    """
    sample = judged_trials(recordings, practice)
    _check(sample)
    people, episodes = sample.people, sample.episodes
    person = np.repeat(range(len(people)), [len(theirs) for theirs in people.values()])
    truth = np.sign([episode.truth["network"] for episode in episodes])
    judged = np.sign([episode.judged["network"] for episode in episodes])
    graph_count = 3 ** to_links(truth[0]).size

    scores: dict[str, tuple[float, float, dict[str, float]]] = {}
    logs: dict[str, NDArray[np.float64]] = {}
    names = (*MODELS[:2], MODELS[-1]) if once_a_trial else MODELS
    for model in names[:-1]:
        parameters, pending = ({}, posteriors_once(episodes, model)) if once_a_trial else _posteriors(model, episodes)
        posteriors = []
        for posterior in pending:
            posteriors.append(posterior)
            advance(1 / (len(MODELS) - 1) / len(episodes))
        chosen = [each.prob(signs * each.strengths[-1]) for signs, each in zip(judged, posteriors, strict=True)]
        tau, logs[model] = fit_choices([each.log_factors for each in posteriors], chosen, graph_count)
        best = np.sign([posterior.best for posterior in posteriors])
        scores[model] = to_links(best == truth).mean(), to_links(best == judged).mean(), {"tau": tau} | parameters
    scores["baseline"] = 1 / 3, 1 / 3, {}
    logs["baseline"] = np.full(len(episodes), -to_links(truth[0]).size * math.log(3))

    # The trials share the price of τ, so that the participants' BICs add up to the model's.
    price = math.log(max(len(episodes), 2)) / len(episodes)
    by_person = np.array([np.bincount(person, price * (model != "baseline") - 2 * logs[model]) for model in names]).T
    participants = []
    for name, row in zip(people, by_person.tolist(), strict=True):
        bics = dict(zip(names, row, strict=True))
        participants.append(ParticipantFit(name, len(people[name]), *winner(bics, least_lead), bics))
    winners = [each.best for each in participants]
    models = [
        ModelFit(model, float(accuracy), float(judge), float(bic), winners.count(model), parameters)
        for bic, (model, (accuracy, judge, parameters)) in zip(by_person.sum(0), scores.items(), strict=True)
    ]
    return OUFit(len(episodes), sample.left_out, models, winners.count(TIE), participants)


def _posteriors(model: str, episodes: Sequence[Episode]) -> tuple[dict[str, float], Iterator[Posterior]]:
    if model in _LINEAR:
        linear = fit_linear(episodes, *_LINEAR[model])
        parameters = {name: value for name, value in asdict(linear).items() if name != "representation"}
        return parameters, linear.posteriors(episodes)
    return {}, (_observe(episode, model) for episode in episodes)


def _observe(episode: Episode, observer: str) -> Posterior:
    """The observer knows the recorded model, or else the paper's, but for the paper's spread around it."""
    values, held = episode.steps["values"], episode.steps["held"]
    return infer(values, held, observer, parameters="uncertain", **OUModel.from_episode(episode).assumptions)


def _check(sample: Sample) -> None:
    if not (episodes := sample.episodes):
        raise ValueError(
            f"no OU test trial here can be fitted ({describe_left_out(sample.left_out)}): "
            "play OUIdentify-v0 or the OU experiment"
        )
    sizes = sorted({episode.steps["values"].shape[1] for episode in episodes})
    if len(sizes) > 1:
        raise ValueError(f"these recordings mix networks of {sizes} variables: fit each size by itself")
    if sizes[0] > MOST_VARIABLES:
        raise ValueError(f"the models can be compared on up to {MOST_VARIABLES} variables, not {sizes[0]}")
    for episode in episodes:
        strengths = list(OUModel.from_episode(episode).strengths)
        if strengths != [-strengths[-1], 0, strengths[-1]]:
            raise ValueError(f"the paper's models judge links as inverted, none or regular, not as {strengths}")
