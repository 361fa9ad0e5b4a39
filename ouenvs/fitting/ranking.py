"""How models are scored, and when one has won."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy.special import stdtrit

from ouenvs.fitting.parameters import Floats

if TYPE_CHECKING:
    from ouenvs.fitting.estimate import Estimate
    from ouenvs.fitting.people import People

TIE = "tie"
LEAST_LEAD = 2.0
"""A smaller lead in deviance or BIC is a tie."""


def winner(scores: Mapping[str, float], least_lead: float = LEAST_LEAD) -> tuple[str, float]:
    """The model with the least score, or `TIE` if it leads the next by less than `least_lead`; and that lead."""
    first, *others = sorted(scores, key=scores.__getitem__)
    lead = scores[others[0]] - scores[first] if others else math.inf
    return first if lead >= least_lead else TIE, lead


def margin(values: Floats) -> float:
    """Half of the 95% t interval of the mean of independent values; NaN for a single one."""
    count = len(values)
    return float(stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / math.sqrt(count)) if count > 1 else math.nan


@dataclass(frozen=True)
class Ranking:
    """Each model's scores, as (people,) shares that add up to them. Lower is better.

    Attributes:
        held_out: −2 × the log likelihood under parameters fitted to other people; NaN for a single person.
        bic: Its price for the parameters is shared by the people's numbers of observations.
        sizes: How many parameters the group has.
    """

    held_out: dict[str, Floats]
    bic: dict[str, Floats]
    sizes: dict[str, int]

    @classmethod
    def of(cls, people: "People", estimates: Mapping[str, "Estimate"]) -> Self:
        """From estimates on the same trials."""
        likelihood = next(iter(estimates.values())).likelihood
        counts = likelihood.by_person @ np.concatenate([people.observations(each) for each in likelihood.blocks])
        price = math.log(max(counts.sum(), 2)) * counts / counts.sum()
        return cls(
            {label: -2 * each.held_out for label, each in estimates.items()},
            {label: len(each.point) * price - 2 * each.log_likelihoods for label, each in estimates.items()},
            {label: len(each.point) for label, each in estimates.items()},
        )

    @property
    def scores(self) -> dict[str, Floats]:
        """What models are ranked by, best first: held-out deviance, or BIC for a single person."""
        scores = self.held_out if len(next(iter(self.bic.values()))) > 1 else self.bic
        return dict(sorted(scores.items(), key=lambda pair: pair[1].sum()))

    def rows(self) -> dict[str, dict[str, float]]:
        """The totals, best first, with 95% intervals over people. `behind` is paired with the first model."""
        rows: dict[str, dict[str, float]] = {}
        first = next(iter(self.scores.values()))
        for label, scores in self.scores.items():
            rows[label] = {}
            for name, shares in (("held_out", self.held_out[label]), ("behind", scores - first)):
                total, half = float(shares.sum()), len(shares) * margin(shares)
                rows[label] |= {name: total, f"{name}_low": total - half, f"{name}_high": total + half}
            rows[label] |= {"bic": float(self.bic[label].sum()), "free_parameters": self.sizes[label]}
        return rows

    @property
    def preferred(self) -> str:
        """Of the first model and those that may be as good, the one with the fewest parameters.

        Few people give wide intervals, so such a model must also be within a tie of the first for the average person.
        """
        most = LEAST_LEAD * len(next(iter(self.bic.values())))
        close = [
            label
            for label, row in self.rows().items()
            if row["behind"] < (most if row["behind_low"] <= 0 else LEAST_LEAD)
        ]
        return min(close, key=self.sizes.__getitem__)
