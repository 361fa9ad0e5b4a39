"""`fit`: which model, under which choice rule, predicts people that it has not seen."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ouenvs import checks
from ouenvs.core.family import FAMILIES
from ouenvs.fitting.estimate import Estimate
from ouenvs.fitting.likelihood import Likelihood
from ouenvs.fitting.model import Account, Believer
from ouenvs.fitting.people import ModelLike, People, people_of, read_people
from ouenvs.fitting.ranking import Ranking, winner
from ouenvs.fitting.sample import NO_CONDITION, Sample, describe_left_out, levels_of
from ouenvs.fitting.trials import narrowed
from ouenvs.recording.episode import Episode, Recording

Names = str | Sequence[str] | None
_COLUMNS = ("family", "fitted_to", "participant", "trial", "condition", "model", "choice", "log_likelihood")


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """What `fit` gives. Its tables are tidy DataFrames, and docs/fitting.md lists their columns.

    Attributes:
        people: The family's models.
        sample: The episodes that were fitted, and how many were `left_out`, by reason.
        estimates: Each model's, by its name; under several choice rules, by "model/rule".
        groups: With `by`, the fit of each level's trials alone.
    """

    people: People
    sample: Sample
    estimates: dict[str, Estimate]
    groups: dict[str, Fit] = field(default_factory=dict)

    @cached_property
    def _ranking(self) -> Ranking:
        return Ranking.of(self.people, self.estimates)

    @property
    def best(self) -> str:
        """The simplest model that may be as good as the first in `models`."""
        return self._ranking.preferred

    @cached_property
    def models(self) -> pd.DataFrame:
        """A row for each model under each rule, best first."""
        rows, winners = [], self._winners["best"].tolist()
        for label, scores in self._ranking.rows().items():
            estimate = self.estimates[label]
            values = estimate.likelihood.account.fixed | estimate.medians
            own = {name: values[name] for name in estimate.likelihood.account.kind.parameters}
            measures = self.people.scores(estimate.likelihood.believers, own)
            rows.append(self._named(label) | scores | {"best_fit": winners.count(label)} | measures)
        return pd.DataFrame(rows)

    @cached_property
    def parameters(self) -> pd.DataFrame:
        """The group's: a row for each free parameter of each model. `spread` is NaN where all people share it."""
        rows = [
            self._named(label)
            | {"parameter": name, "value": value, "spread": each.spreads.get(name, np.nan)}
            | {"scale": each.likelihood.account.free[name].scale}
            for label, each in self.estimates.items()
            for name, value in each.medians.items()
        ]
        return pd.DataFrame(rows, columns=["model", "choice", "parameter", "value", "spread", "scale"])

    @cached_property
    def participants(self) -> pd.DataFrame:
        """A row for each person and model, with their share of its scores."""
        ranking = self._ranking
        tables = [
            self._each_person().assign(
                **self._named(label),
                held_out=ranking.held_out[label],
                bic=ranking.bic[label],
                is_best=self._winners["best"] == label,
            )
            for label in self.estimates
        ]
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def participant_parameters(self) -> pd.DataFrame:
        """A row for each person, model and free parameter. `sd` is NaN where all people share it."""
        tables = []
        for label, each in self.estimates.items():
            own = each.own_values()
            for name, median in each.medians.items():
                value, sd = own.get(name, (median, np.nan))
                tables.append(self._each_person().assign(**self._named(label), parameter=name, value=value, sd=sd))
        empty = self._each_person()[:0].assign(model="", choice="", parameter="", value=0.0, sd=0.0)
        return pd.concat(tables or [empty], ignore_index=True)

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row for each trial and model: the log probability of its answers, given that person's earlier ones."""
        names, blocks = list(self.sample.people), self._likelihood.blocks
        rows = [row for each in blocks for row in zip(each.person, each.number, each.episodes, strict=True)]
        table = pd.DataFrame(
            {"participant": names[person], "trial": number, **_condition(episode)} for person, number, episode in rows
        )
        order = sorted(range(len(rows)), key=lambda row: rows[row][:2])
        tables = [
            table.assign(
                **self._named(label), log_likelihood=each.by_trial(False), held_out_log_likelihood=each.by_trial(True)
            ).iloc[order]
            for label, each in self.estimates.items()
        ]
        return pd.concat(tables, ignore_index=True)

    def __repr__(self) -> str:
        return self.models.round(3).to_string(index=False)

    @property
    def _likelihood(self) -> Likelihood:
        return next(iter(self.estimates.values())).likelihood

    @cached_property
    def _winners(self) -> pd.DataFrame:
        """Each person's best model, or "tie", and its lead."""
        scores = pd.DataFrame(self._ranking.scores).to_dict("records")
        return pd.DataFrame(map(winner, scores), columns=["best", "lead"])

    def _each_person(self) -> pd.DataFrame:
        names = np.array(list(self.sample.people), object)[self._likelihood.people]
        return pd.DataFrame({"participant": names, "trials": np.bincount(self._likelihood.person)})

    def _named(self, label: str) -> dict[str, Any]:
        account = self.estimates[label].likelihood.account
        return {"model": account.name, "choice": account.choice}


def _condition(episode: Episode) -> dict[str, str]:
    """Its condition, and its factors. One whose name is that of another column gets a prefix."""
    factors = {f"factor_{name}" if name in _COLUMNS else name: level for name, level in episode.factors.items()}
    return {"condition": episode.condition or NO_CONDITION, **factors}


def fit(
    source: str | Path | Recording | Sequence[Recording],
    models: ModelLike | Sequence[ModelLike] | None = None,
    choice: Names = None,
    *,
    vary: Names = None,
    by: str | None = None,
    practice: bool = False,
    family: str | None = None,
    advance: Callable[[float], None] = lambda _: None,
) -> Fit:
    """Compare models of people's judgments, by how well each predicts people who were held out of its fit.

    Args:
        source: Recordings, a folder of them, or a paper's file of data. Those of one participant are one person's.
        models: Names, which may fix values as "name(lapse=0.1)" does; "default" or "all"; or your own, as classes or
            "file.py:Class".
        choice: The names of choice rules, or "all". Every model is fitted under each. By default, the family's first.
        vary: The names of the parameters in which people differ, or "none". By default, the personal ones.
        by: Fit each level of this apart too: "condition", a study's factor, or an argument of the env.
        practice: Whether practice trials count.
        family: Whose episodes to fit, if the recordings have judgments in several.
        advance: Is told each share of the work that gets done.

    Returns:
        The comparison, with the parameters of the group and of each person, and each trial's likelihood.
    """
    recordings = read_people(source)
    people = people_of(checks.choice("family", family or only_family(recordings, practice), FAMILIES))
    if not (sample := people.sample(recordings, practice)).people:
        raise nothing_to_fit(recordings, practice, [people])
    accounts = accounts_of(people, models, choice)
    varying, blocks = varying_of(accounts.values(), vary), people.blocks(sample)
    level_of = dict(zip(sample.episodes, levels_of(sample.episodes, by), strict=True)) if by else {}
    levels = [np.array([level_of.get(each) for each in block.episodes]) for block in blocks]
    found: dict[str | None, dict[str, Estimate]] = {None: {}}
    found |= {level: {} for level in sorted(set(level_of.values()))}
    watched: dict[str, list[Believer]] = {}
    for label, account in accounts.items():
        believers = watched[account.name] = watched.get(account.name) or list(map(account.watch, blocks))
        for level, estimates in found.items():
            kept = believers if level is None else narrowed(believers, [each == level for each in levels])
            estimates[label] = Estimate(Likelihood(account, kept), varying)
            advance(1 / len(accounts) / len(found))
    whole = found.pop(None)
    return Fit(people, sample, whole, {str(level): Fit(people, sample, each) for level, each in found.items()})


def listed(names: Any) -> list[Any]:
    """One name or class, or several, as a list."""
    return [] if names is None else [names] if isinstance(names, str | type) else list(names)


def accounts_of(people: People, models: ModelLike | Sequence[ModelLike] | None, choice: Names) -> dict[str, Account]:
    """Each model under each rule, by the label that it has in results."""
    rules = list(people.rules) if listed(choice) == ["all"] else list(dict.fromkeys(listed(choice))) or [None]
    accounts = [people.account(model, rule) for model in people.named(listed(models) or ["default"]) for rule in rules]
    names = [each.name + f"/{each.choice}" * (len(rules) > 1) for each in accounts]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two models are called {twice[0]}: rename one")
    return dict(zip(names, accounts, strict=True))


def varying_of(accounts: Collection[Account], vary: Names) -> list[str] | None:
    """The checked names of the parameters that are to vary, or None for the personal ones."""
    names = [] if listed(vary) == ["none"] else listed(vary)
    checks.known("parameter to vary", names, dict.fromkeys(name for each in accounts for name in each.free))
    return None if vary is None else names


def only_family(recordings: Sequence[Recording], practice: bool) -> str:
    """The one family in which these recordings have judgments."""
    judged = [name for name in FAMILIES if people_of(name).sample(recordings, practice).people]
    if not judged:
        raise nothing_to_fit(recordings, practice, [people_of(name) for name in [*FAMILIES, ""]])
    if len(judged) > 1:
        raise ValueError(f"these recordings have judgments in {' and '.join(judged)}: name one as the family")
    return judged[0]


def nothing_to_fit(recordings: Sequence[Recording], practice: bool, families: Sequence[People]) -> ValueError:
    """The error that says why."""
    left_out: dict[str, int] = {}
    for people in families:
        for reason, count in people.sample(recordings, practice).left_out.items():
            left_out[reason] = left_out.get(reason, 0) + count
    tasks = ", ".join(people.judged_in for people in families if people.judged_in)
    return ValueError(
        f"these recordings hold no judgments to fit ({describe_left_out(left_out)}): "
        f"{'pass --practice, or ' * ('practice' in left_out)}play {tasks} or an experiment "
        "to the end, with the belief hidden"
    )
