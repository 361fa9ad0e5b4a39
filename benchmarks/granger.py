"""`ouenvs.infer` against the usual tool for the job: statsmodels' VAR with a Granger test of each link."""

import itertools
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from statsmodels.tsa.api import VAR

import ouenvs


class Score(NamedTuple):
    """The shares of links (with their signs) and of whole graphs that were right, and the median time a trial."""

    links: float
    graphs: float
    milliseconds: float


def granger(values: NDArray[np.float64], level: float) -> NDArray[np.float64]:
    """A VAR(1) with an intercept. A link that passes the F test has its coefficient's sign."""
    fit, n = VAR(values).fit(1), values.shape[1]
    network = np.zeros((n, n))
    for cause, effect in itertools.permutations(range(n), 2):
        if fit.test_causality(effect, cause).pvalue < level:
            network[cause, effect] = np.sign(fit.coefs[0, effect, cause])
    return network


METHODS: dict[str, Callable[[NDArray[np.float64]], NDArray[np.float64]]] = {
    "infer, parameters known": lambda values: ouenvs.infer(values).best,
    "infer, parameters estimated": lambda values: ouenvs.fit_series(values).posterior.best,
    "infer, free strengths": lambda values: ouenvs.fit_series(values, strengths="free").posterior.best,
    "Granger test, p < .05": lambda values: granger(values, 0.05),
    "Granger test, p < .01": lambda values: granger(values, 0.01),
}


def measure(trials: int = 500, steps: int = 450, seed: int = 0) -> dict[str, Score]:
    """Every method on the same passive trials of uniformly drawn three-variable networks."""
    networks = ouenvs.from_links(np.random.default_rng(seed).integers(-1, 2, (trials, 6)))
    runs, scores = ouenvs.simulate(networks, steps, seed=seed).values, {}
    for name, method in METHODS.items():
        answers, seconds = [], []
        for values in runs:
            start = time.perf_counter()
            answers.append(method(values))
            seconds.append(time.perf_counter() - start)
        right = ouenvs.to_links(np.array(answers) == networks)
        scores[name] = Score(float(right.mean()), float(right.all(-1).mean()), 1e3 * float(np.median(seconds)))
    return scores
