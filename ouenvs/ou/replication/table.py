"""The OU paper's Table 1: its nine models under its choice rule, with one τ for all people."""

import math
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouenvs._simd.threads import most_threads
from ouenvs.fitting.choice import fit_choices
from ouenvs.fitting.ranking import LEAST_LEAD, TIE, winner
from ouenvs.fitting.sample import Sample, describe_left_out
from ouenvs.ou.family import OU
from ouenvs.ou.hypotheses import Hypotheses, hypotheses
from ouenvs.ou.likelihood import ou_draws
from ouenvs.ou.model import OUModel
from ouenvs.ou.networks import to_links
from ouenvs.ou.people.base import by_world
from ouenvs.ou.people.catalog import OUPeople
from ouenvs.ou.people.linear import REPRESENTATIONS, configurations_of, fit_linear, steps
from ouenvs.ou.posterior import Posterior
from ouenvs.ou.replication.once import posteriors_once
from ouenvs.ou.series_likelihood import log_likelihoods_of_each
from ouenvs.recording.episode import Episode, Recording

MOST_VARIABLES = 6
_BATCH = 400  # episodes that are weighed at once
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
    batches = [run[start : start + _BATCH] for _, run in by_world(episodes) for start in range(0, len(run), _BATCH)]

    names = (*MODELS[:2], MODELS[-1]) if once_a_trial else MODELS
    # By model: its agreement with the truth and with people, its parameters, and its log chance of each judgment.
    agreements, fitted = {"baseline": (1 / 3, 1 / 3)}, {"baseline": dict[str, float]()}
    logs = {"baseline": np.full(len(episodes), -math.log(graph_count))}

    def score(model: str) -> None:
        parameters, believe = _believer(model, episodes, once_a_trial)
        factors, bests, chosen = list[Any](), list[Any](), list[float]()
        for batch in batches:
            posteriors = list(believe(batch))
            space, log_factors = posteriors[0].hypotheses, np.array([each.log_factors for each in posteriors])
            factors.extend(log_factors)
            bests.extend(np.sign(space.networks(log_factors.argmax(-1))))
            chosen.extend(_chance_of_judgments(space, log_factors, batch))
            advance(len(batch) / len(episodes) / (len(names) - 1))
        tau, logs[model] = fit_choices(factors, chosen, graph_count)
        agreements[model] = float(to_links(bests == truth).mean()), float(to_links(bests == judged).mean())
        fitted[model] = {"tau": tau} | parameters

    with ThreadPoolExecutor(min(most_threads(), 2)) as pool:  # one model's kernel runs while the other's Python does
        list(pool.map(score, names[:-1]))

    # The trials share the price of τ, so that the participants' BICs add up to the model's.
    price = math.log(max(len(episodes), 2)) / len(episodes)
    by_person = np.array([np.bincount(person, price * (model != "baseline") - 2 * logs[model]) for model in names]).T
    participants = []
    for name, row in zip(people, by_person.tolist(), strict=True):
        bics = dict(zip(names, row, strict=True))
        participants.append(ParticipantFit(name, len(people[name]), *winner(bics, least_lead), bics))
    winners = [each.best for each in participants]
    models = [
        ModelFit(model, *agreements[model], float(bic), winners.count(model), fitted[model])
        for model, bic in zip(names, by_person.sum(0), strict=True)
    ]
    return OUFit(len(episodes), sample.left_out, models, winners.count(TIE), participants)


def _believer(
    model: str, episodes: Sequence[Episode], once_a_trial: bool
) -> tuple[dict[str, float], Callable[[Sequence[Episode]], Iterable[Posterior]]]:
    """A model's parameters, fitted to the true graphs; and what gives its posteriors for episodes of one world."""
    if model not in _LINEAR:
        return {}, partial(posteriors_once if once_a_trial else _posteriors_by_step, observer=model)
    linear = fit_linear(episodes, *_LINEAR[model])
    return {name: value for name, value in asdict(linear).items() if name != "representation"}, linear.posteriors


def _posteriors_by_step(episodes: Sequence[Episode], observer: str) -> list[Posterior]:
    """The observer knows the recorded model, or else the paper's, but for the paper's spread around it."""
    space = hypotheses(OUModel.from_episode(episodes[0]), observer)
    series = [steps(episode, "states") for episode in episodes]
    evidence = log_likelihoods_of_each(space, ou_draws(space, "uncertain"), series)
    return [Posterior(space, each + space.log_prior[space.depth]) for each in evidence]


def _chance_of_judgments(
    space: Hypotheses, log_factors: NDArray[np.float64], episodes: Sequence[Episode]
) -> NDArray[np.float64]:
    """(episodes,) the probability of each judged graph, under (episodes, factors, configurations) posteriors."""
    is_judged = configurations_of(space, np.array([episode.judged["network"] for episode in episodes]))
    return (np.exp(log_factors) * is_judged).sum(-1).prod(-1)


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
    for world, _ in by_world(episodes):
        strengths = list(world.strengths)
        if strengths != [-strengths[-1], 0, strengths[-1]]:
            raise ValueError(f"the paper's models judge links as inverted, none or regular, not as {strengths}")
