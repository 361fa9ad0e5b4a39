"""Maximum likelihood for a group of people, with each one's own parameters integrated out; and held-out people.

A parameter is shared by all, or varies: then people are normally spread over its `NODES`, with the tails on the ends,
and the mean and the spread are fitted. The search is over the logits of each one's place in its range.
"""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logit, ndtr

from ouenvs.fitting.likelihood import Likelihood
from ouenvs.fitting.parameters import NODES, Floats, Parameter
from ouenvs.fitting.trials import narrowed

FOLDS = 5
MOST_VARYING = 3
_SPREAD = Parameter(0.15, 0.02, 1, "log")  # between people, as a share of the range
_UNLIKE = 0.01  # the share of people who may be anywhere in the range, so that one odd person cannot decide a ranking
_RIDGE = 0.005  # keeps the logit of a parameter finite where the answers say nothing of it
_NUDGE, _TOLERANCE = 1e-6, 0.02
_EDGES = np.r_[-np.inf, (NODES[1:] + NODES[:-1]) / 2, np.inf]
_MOST_CELLS = 2**22  # of a table that is built at once


class Estimate:
    """One account, fitted to all the people of a likelihood.

    Attributes:
        shared: The free parameters that are one for all.
        varying: Those in which people differ.
        point: The best logits: the mean and the spread of each that varies, and then the shared ones.
        log_likelihoods: (people,) at that point.
        held_out: (people,) the same at the point that was fitted without their fold; NaN in a group of one.

    Args:
        likelihood: The account and the trials.
        vary: The names of the parameters that vary, or None for the personal ones. In a group of one, none does.
    """

    def __init__(self, likelihood: Likelihood, vary: Collection[str] | None = None) -> None:
        self.likelihood, self.count, free = likelihood, len(likelihood.people), likelihood.account.free
        wanted = [name for name, each in free.items() if (each.personal if vary is None else name in vary)]
        self.varying = {name: free[name] for name in wanted if self.count > 1}
        if len(self.varying) > MOST_VARYING:
            raise ValueError(
                f"people can differ in at most {MOST_VARYING} parameters, and {likelihood.account.name} under "
                f"{likelihood.account.choice} has {', '.join(wanted)}: name fewer with --vary"
            )
        # The rule's come first, so that the model's predictions are computed again as seldom as can be.
        self.shared = {name: each for name, each in reversed(free.items()) if name not in self.varying}
        self._grids = {name: each.value(NODES) for name, each in self.varying.items()}
        self._kept: tuple[object, Floats, Floats] = None, np.empty(0), np.empty(0)
        self.point = self._search(self._start(), np.ones(self.count, bool))
        self.log_likelihoods = self._marginal(self.point)
        fold = np.arange(self.count) % FOLDS
        self._folds = [(fold == k, self._search(self.point, fold != k)) for k in np.unique(fold) if self.count > 1]
        self.held_out = np.full(self.count, np.nan)
        for tested, point in self._folds:
            self.held_out[tested] = self._marginal(point)[tested]
        if sum(each.size for each in likelihood.kept[1]) > _MOST_CELLS:
            likelihood.kept = None, []  # seldom needed again

    @property
    def medians(self) -> dict[str, float]:
        """Every free parameter's value in the middle of the group."""
        means = zip(self.varying.items(), expit(self.point[::2]), strict=False)
        found = {name: float(each.value(mean)) for (name, each), mean in means} | self._shared(self.point)
        return {name: found[name] for name in self.likelihood.account.free}

    @property
    def spreads(self) -> dict[str, float]:
        """The standard deviation between people of each that varies, on its scale."""
        spreads = zip(self.varying.items(), _SPREAD.value(expit(self.point[1::2])), strict=False)
        return {name: float(spread * each.width) for (name, each), spread in spreads}

    def by_trial(self, held_out: bool) -> Floats:
        """(trials,) the log probability of each trial's answers, given that person's earlier ones."""
        logs, likelihood = np.full(len(self.likelihood.person), np.nan), self.likelihood
        for tested, point in self._folds if held_out else [(np.ones(self.count, bool), self.point)]:
            cells = tested[likelihood.person].sum() * len(NODES) ** len(self.varying)
            for people in np.array_split(np.flatnonzero(tested), min(1 + cells // _MOST_CELLS, tested.sum())):
                rows, sets = likelihood.beginnings(people.tolist())
                so_far = self._integrate(*_scaled(likelihood.table(self._shared(point), self._grids, sets)), point)
                is_first = np.diff(likelihood.person[rows], prepend=-1) != 0
                logs[rows] = np.where(is_first, so_far, np.diff(so_far, prepend=0))
        return logs

    def own_values(self) -> dict[str, tuple[Floats, Floats]]:
        """For each parameter that varies, each person's posterior mean; and its standard deviation on its scale.

        A person whose answers are too precise for the grid gets the mode of their posterior.
        """
        if not self.varying:
            return {}
        posterior = self._table(self.point)[0] * self._prior(self.point)
        posterior /= posterior.sum(1, keepdims=True)
        places = np.stack(np.meshgrid(*[NODES] * len(self.varying), indexing="ij"), -1).reshape(-1, len(self.varying))
        means = posterior @ places
        deviations = np.sqrt(np.maximum(posterior @ places**2 - means**2, 0))
        for person in np.flatnonzero(deviations.min(1) < NODES[1] / 3).tolist():
            means[person] = self._mode(person, means[person])
        return {
            name: (each.value(mean), deviation * each.width)
            for (name, each), mean, deviation in zip(self.varying.items(), means.T, deviations.T, strict=True)
        }

    def _mode(self, person: int, start: Floats) -> Floats:
        whole, count = self.likelihood, 2 * len(self.varying)
        theirs = [block.person == whole.people[person] for block in whole.blocks]
        alone, shared = Likelihood(whole.account, narrowed(whole.believers, theirs)), self._shared(self.point)
        means, spreads = expit(self.point[:count:2]), _SPREAD.value(expit(self.point[1:count:2]))

        def loss(places: Floats) -> float:
            own = {name: float(each.value(at)) for (name, each), at in zip(self.varying.items(), places, strict=True)}
            return float((((places - means) / spreads) ** 2).sum() / 2 - alone.table(shared | own, {})[0])

        near = np.clip(start[:, None] + NODES[1] * np.array([-2, 2]), 0, 1)
        return minimize(loss, start, method="L-BFGS-B", bounds=near, options={"ftol": 1e-6}).x

    def _start(self) -> Floats:
        """The parameters' own starts, with each shared one moved in turn to the best of a few places."""
        places = [at for each in self.varying.values() for at in (each.place(each.start), _SPREAD.place(_SPREAD.start))]
        point = logit(np.clip([*places, *(each.place(each.start) for each in self.shared.values())], 0.02, 0.98))
        for entry in range(len(places), len(point)):
            tried = [np.where(np.arange(len(point)) == entry, at, point) for at in (point[entry], -2, -0.7, 0.7, 2)]
            point = max(tried, key=lambda each: self._marginal(each).sum())
        return point

    def _search(self, start: Floats, counted: NDArray[np.bool_]) -> Floats:
        def scores(point: Floats) -> tuple[Floats, Floats]:
            logs = self._marginal(point)[counted]
            nudged = [self._marginal(each)[counted] for each in point + _NUDGE * np.eye(len(point))]
            return logs, (np.array(nudged) - logs) / _NUDGE

        def loss(point: Floats) -> tuple[float, Floats]:
            logs, slopes = first if np.array_equal(point, start) else scores(point)
            return float(_RIDGE * point @ point - logs.sum()), 2 * _RIDGE * point - slopes.sum(1)

        if not len(start):
            return start
        first = scores(start)
        # The spread of people's scores estimates the curvature, which spares most of the steps.
        inverse = np.linalg.inv(first[1] @ first[1].T + np.eye(len(start)))
        options = {"hess_inv0": (inverse + inverse.T) / 2, "gtol": _TOLERANCE * max(1, self.count / 30), "maxiter": 200}
        return minimize(loss, start, jac=True, method="BFGS", options=options).x

    def _shared(self, point: Floats) -> dict[str, float]:
        places = zip(self.shared.items(), expit(point[2 * len(self.varying) :]), strict=True)
        return {name: float(each.value(place)) for (name, each), place in places}

    def _table(self, point: Floats) -> tuple[Floats, Floats]:
        if self._kept[0] != (key := point[2 * len(self.varying) :].tobytes()):
            self._kept = key, *_scaled(self.likelihood.table(self._shared(point), self._grids))
        return self._kept[1:]

    def _prior(self, point: Floats) -> Floats:
        """(cells,) the share of the group in each cell of the grid."""
        prior = np.ones(1)
        for mean, spread in expit(point[: 2 * len(self.varying)]).reshape(-1, 2):
            prior = np.outer(prior, np.diff(ndtr((_EDGES - mean) / _SPREAD.value(spread)))).ravel()
        return (1 - _UNLIKE) * prior + _UNLIKE / len(prior)

    def _integrate(self, table: Floats, peaks: Floats, point: Floats) -> Floats:
        return np.log(table @ self._prior(point)) + peaks

    def _marginal(self, point: Floats) -> Floats:
        return self._integrate(*self._table(point), point)


def _scaled(logs: Floats) -> tuple[Floats, Floats]:
    """(sets, cells) likelihoods as shares of each set's largest, in place of their logs; and the largest logs."""
    logs = logs.reshape(len(logs), -1)
    peaks = logs.max(1)
    logs -= peaks[:, None]
    return np.exp(logs.clip(-100, out=logs), out=logs), peaks
