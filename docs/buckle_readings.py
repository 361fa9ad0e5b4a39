"""Try readings of BUCKLE's preventive rule on contingency tables: the table of docs/replication.md.

    python docs/buckle_readings.py TABLES.csv

The file has a row for each table: its cells `a`, `b`, `c`, `d` (o e, o ¬e, ¬o e, ¬o ¬e) and people's mean `rating`.
"""

import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ouenvs import Buckle, shuffled_stream
from ouenvs.buckle.learner import Floats, Trace
from ouenvs.buckle.streams import CELL_CAUSE, CELL_EFFECT, STREAMS
from ouenvs.buckle.world import effect_probability, hidden_probability

ORDERS = 2000
# The predicted effect where a strength is negative, from a = o q_o, b = u q_u and P(e | ¬o) so far.
PREDICTIONS = {
    "blocks": lambda a, b, base: effect_probability(a, b, 1, 1),
    "Eq. 5 as printed": lambda a, b, base: a + b - a * b,
    "subtracts": lambda a, b, base: a + b,
    "blocks the base rate": lambda a, b, base: np.where(a < 0, (1 + a) * base, effect_probability(a, b, 1, 1)),
    "blocks a sure effect": lambda a, b, base: np.where(a < 0, 1 + a, effect_probability(a, b, 1, 1)),
}
# P(u) while the observed strength is negative, from Bayes' answer, the prior, o, e and the strengths.
INFERENCES = {
    "Bayes": lambda bayes, prior, o, e, q_o, q_u: bayes,
    "prior on o ¬e": lambda bayes, prior, o, e, q_o, q_u: np.where(o > e, prior, bayes),
    "1 with o": lambda bayes, prior, o, e, q_o, q_u: np.where(o, 1, bayes),
    "Eqs. 1 to 4 on sizes": lambda bayes, prior, o, e, q_o, q_u: hidden_probability(abs(q_o), abs(q_u), o, e, prior),
}


@dataclass(frozen=True)
class Reading:
    """A rule for negative strengths. The last two fields change generative learning too."""

    prediction: str = "blocks"
    inference: str = "Bayes"
    start: float = 0.0
    learns_prior: bool = False

    def run(self, cause: np.ndarray, effect: np.ndarray) -> Trace:
        """As `Buckle().run`, on (orders, trials) streams."""
        paper, rows = Buckle(), []
        q_o, q_u, prior = (np.full(len(cause), value) for value in (0.0, self.start, paper.hidden_rate))
        bases = (1 + ((1 - cause) * effect).cumsum(1)) / (2 + (1 - cause).cumsum(1))
        for trial, (o, e, base) in enumerate(zip(cause.T, effect.T, bases.T, strict=True)):
            u = hidden_probability(q_o, q_u, o, e, prior)
            u = np.where(q_o < 0, INFERENCES[self.inference](u, prior, o, e, q_o, q_u), u)
            a, b = o * q_o, u * q_u
            error = e - np.where((a < 0) | (b < 0), PREDICTIONS[self.prediction](a, b, base), a + b - a * b)
            q_o = (q_o + o * paper.alpha_observed * paper.beta * error).clip(-1, 1)
            q_u = (q_u + u * paper.alpha_hidden * paper.beta * error).clip(-1, 1)
            prior = prior + self.learns_prior * (u - prior) / (trial + 3)
            rows.append((u, q_o, q_u))
        return Trace(*np.moveaxis(np.array(rows), 0, -1))


def shuffled(counts: Floats, orders: int = ORDERS) -> tuple[np.ndarray, np.ndarray]:
    """The (orders, trials) causes and effects of a table with these four counts."""
    cells = np.random.default_rng(0).permuted(np.tile(np.repeat(range(4), counts), (orders, 1)), axis=1)
    return CELL_CAUSE[cells], CELL_EFFECT[cells]


def scores(reading: Reading, tables: pd.DataFrame) -> dict[str, float]:
    """Its errors of sign on the tables, and its figures in the paper's experiments."""
    signs = np.sign(tables.a * tables.d - tables.b * tables.c).to_numpy()
    ends = np.array([reading.run(*shuffled(counts)).q_observed[:, -1] for counts in tables[list("abcd")].to_numpy()])
    strengths, composites = [], []
    for name in STREAMS:
        cause, effect = shuffled_stream(name, np.random.default_rng(0), 5000)
        trace = reading.run(cause, effect)
        strengths.append(100 * trace.q_hidden[:, -1].mean())
        composites.append(trace.p_hidden[cause + effect == 2].mean() - trace.p_hidden[cause + effect == 0].mean())
    return {
        "preventive tables wrong": (ends.mean(1)[signs < 0] > 0).sum(),
        "generative orders wrong": (ends[signs > 0] < 0).mean(),
        "weak cause, orders wrong": (reading.run(*shuffled([40, 60, 10, 90])).q_observed[:, -1] < 0).mean(),
        "r with people": np.corrcoef(ends.mean(1), tables.rating)[0, 1],
        "with": np.mean(strengths[:2]),
        "without": np.mean(strengths[2:4]),
        "early": strengths[4],
        "late": strengths[5],
        "R²": np.corrcoef(composites[:4], strengths[:4])[0, 1] ** 2,
    }


if __name__ == "__main__":
    readings = [Reading(prediction, inference) for prediction in PREDICTIONS for inference in INFERENCES]
    readings += [Reading(start=0.5), Reading(learns_prior=True), Reading(start=0.5, learns_prior=True)]
    table = pd.DataFrame([vars(reading) | scores(reading, pd.read_csv(sys.argv[1])) for reading in readings])
    print(table.round(3).to_string(index=False))
