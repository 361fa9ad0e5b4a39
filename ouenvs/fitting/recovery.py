"""`recover`: could a study of this size tell the models apart, and find people's parameters?"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from ouenvs import checks
from ouenvs.core.family import FAMILIES
from ouenvs.fitting.comparison import Names, accounts_of, listed, only_family, varying_of
from ouenvs.fitting.estimate import Estimate
from ouenvs.fitting.likelihood import Likelihood
from ouenvs.fitting.model import Account, Believer, Values
from ouenvs.fitting.people import ModelLike, people_of, read_people
from ouenvs.fitting.ranking import Ranking
from ouenvs.fitting.trials import narrowed
from ouenvs.recording.episode import Recording

MOST_PEOPLE, MOST_SAMPLES = 2000, 10_000


@dataclass(frozen=True, eq=False, repr=False)
class Recovery:
    """What `recover` gives.

    Attributes:
        samples: A row for each simulated sample: its `people`, its number, the `truth` that made it, the model
            that `fit` found `best`, and whether the truth was `recovered`.
        estimates: A row for each person and free parameter of the true model: its `true` and `fitted` values, and
            their places in its range, from 0 to 1.
        models: Those that were fitted.
    """

    samples: pd.DataFrame
    estimates: pd.DataFrame
    models: list[str]

    @property
    def confusion(self) -> pd.DataFrame:
        """By the number of people and the true model, the share of samples in which each model was found best."""
        shares = self.samples.groupby(["people", "truth"], sort=False)["best"].value_counts(normalize=True)
        rows = pd.MultiIndex.from_frame(self.samples[["people", "truth"]].drop_duplicates())
        return shares.unstack(fill_value=0.0).reindex(index=rows, columns=self.models, fill_value=0.0)

    @property
    def power(self) -> pd.DataFrame:
        """By the number of people and the true model, the share of samples that recover it, with a 95% interval."""
        rows = []
        for (people, truth), own in self.samples.groupby(["people", "truth"], sort=False):
            test = binomtest(int(own["recovered"].sum()), len(own))
            low, high = test.proportion_ci(method="wilson")
            rows.append({"people": people, "truth": truth, "power": test.statistic, "low": low, "high": high})
        return pd.DataFrame(rows)

    @property
    def parameters(self) -> pd.DataFrame:
        """For each parameter, the true and the fitted median; and where people differ, r between the two."""
        rows = []
        for (people, truth, name), own in self.estimates.groupby(["people", "truth", "parameter"], sort=False):
            varies = own.groupby("sample")[["true_place", "fitted_place"]].nunique().max().min() > 1
            row = {"people": people, "truth": truth, "parameter": name}
            row |= {"true": own["true"].median(), "fitted": own["fitted"].median()}
            rows.append(row | {"r": own["true_place"].corr(own["fitted_place"]) if varies else np.nan})
        return pd.DataFrame(rows, columns=["people", "truth", "parameter", "true", "fitted", "r"])

    def __repr__(self) -> str:
        return self.confusion.round(2).to_string()


def recover(
    design: str | Path | Recording | Sequence[Recording],
    models: ModelLike | Sequence[ModelLike] | None = None,
    choice: str | None = None,
    *,
    truth: ModelLike | Sequence[ModelLike] | None = None,
    people: int | Sequence[int] = 30,
    samples: int = 10,
    vary: Names = None,
    seed: int = 0,
    advance: Callable[[float], None] = lambda _: None,
) -> Recovery:
    """Simulate samples of people from each model, and fit all the models to each sample.

    Args:
        design: A family's name, for its paper's experiment with simulated people's interventions. Or recordings, such
            as a pilot or a simulated study: each simulated person then answers the trials of one of their people.
        models: Those to fit, as for `fit`.
        choice: The choice rule, if not the family's default.
        truth: The models to simulate, which may have values as "name(lapse=0.1)" does. By default, all of `models`.
        people: The size of a sample, or several sizes.
        samples: How many to draw of each size, from each true model.
        vary: As for `fit`.
        seed: Fixes all the draws.
        advance: Is told each share of the work that gets done.

    Returns:
        The confusion table, the power at each size, and the recovered parameters.
    """
    sizes = [checks.integer("people", each, 1, MOST_PEOPLE) for each in dict.fromkeys(np.ravel(people).tolist())]
    samples, seed = checks.integer("samples", samples, 1, MOST_SAMPLES), checks.integer("seed", seed)
    pilot = None if isinstance(design, str) and design in FAMILIES else read_people(design)
    family = people_of(str(design) if pilot is None else only_family(pilot, False))
    piloted = None if pilot is None else list(family.sample(pilot).people)
    accounts = accounts_of(family, models, choice := family.account(None, choice).choice)
    makers = accounts_of(family, truth, choice) if listed(truth) else accounts
    varying, found, estimates = varying_of(accounts.values(), vary), [], []
    for size in sizes:
        for number in range(samples):
            rng = np.random.default_rng([seed, size, number])
            recordings = family.design(size, rng) if piloted is None else _redrawn(pilot or [], piloted, size, rng)
            blocks = family.blocks(family.sample(recordings))
            watched = {label: list(map(each.watch, blocks)) for label, each in (accounts | makers).items()}
            for name, maker in makers.items():
                persons = [maker.draw_person(rng) for _ in range(size)]
                answers = [_answers(maker, believer, persons, rng) for believer in watched[name]]
                fitted = {
                    label: Estimate(
                        Likelihood(account, list(map(_answered, watched[label], answers, strict=True))), varying
                    )
                    for label, account in accounts.items()
                }
                label = name if name in accounts else checks.with_values(name)[0]
                key = {"people": size, "sample": number, "truth": name}
                best = Ranking.of(family, fitted).preferred
                found.append(key | {"best": best, "recovered": best == label})
                if label in fitted:
                    estimates += [key | row for row in _estimates(fitted[label], persons)]
                advance(size / sum(sizes) / samples / len(makers))
    columns = ["people", "sample", "truth", "person", "parameter", "true", "fitted", "true_place", "fitted_place"]
    return Recovery(pd.DataFrame(found), pd.DataFrame(estimates, columns=columns), list(accounts))


def _redrawn(pilot: Sequence[Recording], names: Sequence[str], size: int, rng: np.random.Generator) -> list[Recording]:
    """So many people, who each have the episodes of one in the pilot. All of those are used about equally often."""
    chosen = enumerate(np.resize(rng.permutation(len(names)), size).tolist())
    return [
        replace(each, participant=str(new)) for new, old in chosen for each in pilot if each.participant == names[old]
    ]


def _answers(maker: Account, believer: Believer, persons: Sequence[Values], rng: np.random.Generator) -> np.ndarray:
    answers = believer.block.answers.copy()
    for person in np.unique(believer.block.person):
        theirs = believer.block.person == person
        answers[theirs] = maker.answer(narrowed([believer], [theirs])[0], persons[person], rng)
    return answers


def _answered(believer: Believer, answers: np.ndarray) -> Believer:
    return replace(believer, block=replace(believer.block, answers=answers))


def _estimates(estimate: Estimate, persons: Sequence[Values]) -> list[dict[str, object]]:
    rows, own, medians = [], estimate.own_values(), estimate.medians
    for name, parameter in estimate.likelihood.account.free.items():
        for number, person in enumerate(persons):
            true, fitted = person[name], own[name][0][number] if name in own else medians[name]
            places = {"true_place": float(parameter.place(true)), "fitted_place": float(parameter.place(fitted))}
            rows.append({"person": number, "parameter": name, "true": true, "fitted": fitted, **places})
    return rows
