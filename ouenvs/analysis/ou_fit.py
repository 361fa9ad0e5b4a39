"""Which of the OU paper's nine models explains some people's judgments: its Table 1, on any recordings."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import NDArray

from ouenvs.analysis.choice import fit_choices
from ouenvs.analysis.linear import REPRESENTATIONS, fit_linear
from ouenvs.ou.infer import infer
from ouenvs.ou.networks import to_links
from ouenvs.ou.posterior import Posterior
from ouenvs.recording.episode import Episode, Recording

MOST_VARIABLES = 6
_LINEAR = {
    f"{family}-{representation}": (representation, family == "granger")
    for family in ("granger", "lagged")
    for representation in REPRESENTATIONS
}
MODELS = ("local", "normative", *_LINEAR, "baseline")
_TIE = 0.01  # a lead in BIC that is no lead: the person counts for neither model


@dataclass(frozen=True)
class ModelFit:
    """A row of Table 1.

    Attributes:
        accuracy: The share of links on which the model's best graph is right.
        judge: The share on which it agrees with the judgment.
        best_fit: The number of participants for whom it has the least BIC.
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
    """One person's best model, and their share of each model's BIC."""

    participant: str
    trials: int
    best: str
    bics: dict[str, float]


@dataclass(frozen=True)
class OUFit:
    """The models, in the paper's order, and the participants."""

    trials: int
    models: list[ModelFit]
    participants: list[ParticipantFit]


def judged_trials(recordings: Sequence[Recording], practice: bool = False) -> dict[str, list[Episode]]:
    """Each participant's OU episodes that have a true network and a whole judgment."""
    people: dict[str, list[Episode]] = {}
    for recording in recordings:
        for episode in recording.episodes:
            answered = np.isfinite(episode.judged.get("network", np.nan)).all() and "network" in episode.truth
            if answered and len(episode) > 3 and (practice or not episode.practice):
                people.setdefault(recording.participant, []).append(episode)
    return people


def fit_ou(
    recordings: Sequence[Recording], practice: bool = False, advance: Callable[[float], None] = lambda _: None
) -> OUFit:
    """Compare the nine models. Recordings with the same participant are one person's.

    `practice` includes the practice trials. `advance` is told each share of the work that gets done.
    """
    people = judged_trials(recordings, practice)
    episodes = [episode for theirs in people.values() for episode in theirs]
    _check(episodes)
    person = np.repeat(range(len(people)), [len(theirs) for theirs in people.values()])
    truth = np.sign([episode.truth["network"] for episode in episodes])
    judged = np.sign([episode.judged["network"] for episode in episodes])

    scores: dict[str, tuple[float, float, dict[str, float]]] = {}
    logs: dict[str, NDArray[np.float64]] = {}
    for model in MODELS[:-1]:
        parameters, pending = _posteriors(model, episodes)
        posteriors = []
        for posterior in pending:
            posteriors.append(posterior)
            advance(1 / (len(MODELS) - 1) / len(episodes))
        graphs = [signs * posterior.strengths[-1] for signs, posterior in zip(judged, posteriors, strict=True)]
        tau, logs[model] = fit_choices(posteriors, graphs)
        best = np.sign([posterior.best for posterior in posteriors])
        scores[model] = to_links(best == truth).mean(), to_links(best == judged).mean(), {"tau": tau} | parameters
    scores["baseline"] = 1 / 3, 1 / 3, {}
    logs["baseline"] = np.full(len(episodes), -to_links(truth[0]).size * math.log(3))

    # The trials share the price of τ, so that the participants' BICs add up to the model's.
    price = math.log(max(len(episodes), 2)) / len(episodes)
    by_person = np.array([np.bincount(person, price * (model != "baseline") - 2 * logs[model]) for model in MODELS]).T
    leads = np.diff(np.sort(by_person)[:, :2])[:, 0]
    winners = [MODELS[best] if lead > _TIE else "tie" for best, lead in zip(by_person.argmin(1), leads, strict=True)]
    models = [
        ModelFit(model, float(accuracy), float(judge), float(bic), winners.count(model), parameters)
        for bic, (model, (accuracy, judge, parameters)) in zip(by_person.sum(0), scores.items(), strict=True)
    ]
    participants = [
        ParticipantFit(name, len(people[name]), winner, dict(zip(MODELS, row.tolist(), strict=True)))
        for name, winner, row in zip(people, winners, by_person, strict=True)
    ]
    return OUFit(len(episodes), models, participants)


def _posteriors(model: str, episodes: Sequence[Episode]) -> tuple[dict[str, float], Iterator[Posterior]]:
    if model in _LINEAR:
        linear = fit_linear(episodes, *_LINEAR[model])
        parameters = {name: value for name, value in asdict(linear).items() if name != "representation"}
        return parameters, linear.posteriors(episodes)
    return {}, (_observe(episode, model) for episode in episodes)


def _observe(episode: Episode, observer: str) -> Posterior:
    given = {
        name: episode.arguments[name] for name in ("omega", "sigma", "bound", "strengths") if name in episode.arguments
    }
    return infer(episode.steps["values"], episode.steps["held"], observer, parameters="uncertain", **given)


def _check(episodes: Sequence[Episode]) -> None:
    if not episodes:
        raise ValueError("no OU test trial here has a judged network: play OUIdentify-v0 or the OU experiment")
    sizes = sorted({episode.steps["values"].shape[1] for episode in episodes})
    if len(sizes) > 1:
        raise ValueError(f"these recordings mix networks of {sizes} variables: fit each size by itself")
    if sizes[0] > MOST_VARIABLES:
        raise ValueError(f"the models can be compared on up to {MOST_VARIABLES} variables, not {sizes[0]}")
    for episode in episodes:
        strengths = sorted(episode.arguments.get("strengths", (-1, 0, 1)))
        if strengths != [-strengths[-1], 0, strengths[-1]]:
            raise ValueError(f"the paper's models judge links as inverted, none or regular, not as {strengths}")
