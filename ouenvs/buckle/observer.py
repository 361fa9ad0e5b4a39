"""The live observer of BUCKLE streams, normative or local. Its rule is in `update.py`."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouenvs import checks
from ouenvs._simd.functions import IMPOSSIBLE
from ouenvs._simd.state import Field, Lanes, Notes, Scratch, Table, tile_count
from ouenvs._simd.vectors import WIDTH
from ouenvs.buckle.grid import KINDS, STRUCTURES, Worlds, log_chances, node_count, worlds
from ouenvs.buckle.infer import StreamPosterior, named_observer
from ouenvs.buckle.update import BELIEF_SIZE, CAUSE, HIDDEN, KERNEL, MACHINE, PREDICTIONS, STRENGTHS, TRIAL
from ouenvs.buckle.world import effect_probability
from ouenvs.core.observer import Observer
from ouenvs.core.settings import Array, compact

_LONG = 256  # past this many trials, log likelihoods are summed in float64
# The most trials of ever finer grids. The first five have 4, 8, 12, 16 and 24 nodes a side, and so fill their vectors.
_GRID_TRIALS = (5, 13, 21, 29, *(45 << doublings for doublings in range(11)))


def _prior_belief() -> list[float]:
    """The strengths are independent at first, so the effect's mean probability is that at their means."""
    means = np.array([[0], [0.5], [-0.5]])
    return [*[1 / 3] * 3, 0, 0.5, *effect_probability(means, 0.5, np.array([0, 1, 1]), np.array([1, 0, 1])).flat]


def _padded(nodes: Worlds) -> Worlds:
    """Filled up to whole vectors with nodes of no weight."""
    spare = (0, -len(nodes.log_prior) % WIDTH)
    log_prior = np.pad(nodes.log_prior, spare, constant_values=IMPOSSIBLE)
    return Worlds(np.pad(nodes.q_observed, spare, "edge"), np.pad(nodes.q_hidden, spare, "edge"), log_prior)


class StreamObserver(Observer):
    """Its belief is (machines, 14): see `BELIEF_SIZE`. Several machines are independent of each other."""

    _kernel = KERNEL

    def prior(self) -> Array:
        return np.zeros((self.model.machines, len(STRUCTURES)))

    def true_options(self, truth: Array) -> Array:
        return np.sign(truth.reshape(len(truth), -1, 2)[..., 0]).astype(int) % 3

    @property
    def log_weights(self) -> Array:
        return self._log_structure.read().reshape(self.lanes, -1, len(STRUCTURES))

    @log_weights.setter
    def log_weights(self, weights: Array) -> None:
        raise AttributeError("the posterior of a stream holds strengths too, and cannot be set from its structures")

    def posterior(self, lane: int = 0) -> StreamPosterior:
        shape = (self.model.machines, -1) if self.model.machines > 1 else (-1,)
        logs, belief = (rows.take(lane).astype(float).reshape(shape) for rows in (self._log_structure, self._belief))
        return StreamPosterior(logs, belief.T[STRENGTHS], belief.T[STRENGTHS + 1])

    def grid(self) -> tuple[NDArray[np.intp], NDArray[np.float64], NDArray[np.float64]]:
        """For planners: each node's structure, its log prior, and its (12, nodes) log chances.

        A trial's kind is `4 * (hidden + 1) + cell`, where the cells are (o e, o ¬e, ¬o e, ¬o ¬e). Its chance is that
        of the effect's outcome, given the causes.
        """
        structures = np.repeat(range(3), [len(part.log_prior) for part in self._parts[-3:]])
        finest = Worlds(*np.hstack(self._parts[-3:]))
        return structures, finest.log_prior, self._log_chances(finest, self.current.hidden_rate[0])

    def _log_chances(self, nodes: Worlds, hidden_rate: float) -> NDArray[np.float64]:
        return log_chances(nodes, np.arange(KINDS), hidden_rate, self.settings.name)

    def _check_values(self) -> None:
        self._forgetting = named_observer(str(self.settings.observer))[1]

    def _check(self, current: SimpleNamespace) -> None:
        trials, switches = self.model.trials, current.switch_prob.any()
        if self.settings.gain == "truth" and switches:
            raise ValueError("gain='truth' needs a truth that stays put: set switch_prob=0, or use another gain")
        if self._forgetting and switches:
            raise ValueError("an observer that allows for switch_prob discounts old trials already: drop forgetting")
        if current.trials.max() > trials:
            raise ValueError(f"this observer's grid was made for {trials} trials: make the env with the most trials")
        carried = 4 * self.model.machines * switches * tile_count(self.lanes) * WIDTH
        checks.fits_in_memory(
            f"{self.lanes:,} observers of {trials:,} trials",
            2 * node_count(trials) ** 2 * (600 + 400 * len(np.unique(current.hidden_rate)) + carried)
            + 200 * self.model.machines * self.lanes,
            "use fewer environments, trials or values of hidden_rate",
        )

    def _fields(self) -> list[Mapping[str, Field]]:
        lanes, machines, trials = self.lanes, self.model.machines, self.model.trials
        # Forgetting leaves counts that are not whole, for which no coarse grid is exact.
        limits = [most for most in _GRID_TRIALS if 1.25 * most < trials and not self._forgetting] + [trials]
        self._parts = [_padded(next(worlds(each, most, self.settings.name))) for most in limits for each in STRUCTURES]
        nodes, rows = Worlds(*np.hstack(self._parts)), np.array([len(part.log_prior) // WIDTH for part in self._parts])
        grid_for = np.searchsorted(limits, np.arange(trials + 1))
        with_both = effect_probability(nodes.q_observed, nodes.q_hidden, 1, 1)
        self._dtype = np.float64 if trials > _LONG else np.float32
        self._belief, self._log_structure = Lanes(lanes, machines * BELIEF_SIZE), Lanes(lanes, 3 * machines)
        self._carried, self._rates = Lanes(lanes, 0), np.empty(0)
        usual = grid_for[trials if self.current.switch_prob.any() else trials // (2 * machines)]
        self._tile_cost = WIDTH * (60 + 6 * int(rows.reshape(-1, 3)[usual].sum()))
        self.low = np.tile(-np.eye(BELIEF_SIZE, dtype=np.float32)[STRENGTHS], machines) + 0
        own: dict[str, Field] = {
            "machines": machines,
            "forgetting": self._forgetting,
            "most_trials": trials,
            "grid_for": Table(grid_for, np.int64),
            "starts": Table(np.cumsum([0, *rows]), np.int64),  # of each grid's three structures
            "rows": int(rows.sum()),
            "log_prior": Table(nodes.log_prior, self._dtype),
            "features": Table([np.exp(nodes.log_prior), nodes.q_observed, nodes.q_hidden, with_both]),
            "prior_belief": Table(_prior_belief()),
            "counts": Lanes(lanes, KINDS * machines),
            "is_carried": Lanes(lanes, machines, bool),
            "belief": self._belief,
            "log_structure": self._log_structure,
            "trial": Scratch(2, np.int32),  # its machine and its kind
            "kinds": Notes(KINDS, np.int64),
            "logs": Scratch(rows.max(), self._dtype),
            "weights": Scratch(rows.max()),
            "sums": Scratch(3 * 4),
            "log_scales": Scratch(3, self._dtype),
            "new_belief": Scratch(BELIEF_SIZE),
            "new_log_structure": Scratch(3),
        }
        return [own]

    def _adjustable_fields(self) -> dict[str, Field]:
        if self.current.switch_prob.any() and not self._carried.rows:
            finest = sum(len(part.log_prior) for part in self._parts[-3:])
            self._carried = Lanes(self.lanes, self.model.machines * finest)
        rates, places = np.unique(compact(self.current).hidden_rate, return_inverse=True)
        if not np.array_equal(rates, self._rates):
            nodes = Worlds(*np.hstack(self._parts))
            self._rates, self._chances = rates, Table([self._log_chances(nodes, rate) for rate in rates], self._dtype)
        return super()._adjustable_fields() | {
            "switch_prob": Lanes.holding(self.current.switch_prob, np.float64),
            "carried": self._carried,
            "log_chances": self._chances,
            "rate_place": Lanes.holding(places, np.int64),
        }

    def _take_evidence(self, info: Mapping[str, Any]) -> None:
        trial = checks.array("a trial", [np.ravel(info[name]) for name in TRIAL])
        is_whole = (trial == np.floor(trial)).all()
        if not is_whole or trial.min() < -1 or trial[MACHINE].max() >= self.model.machines or trial[CAUSE:].max() > 1:
            raise ValueError(f"machine must be from -1 to {self.model.machines - 1}, and hidden -1, 0 or 1")
        if (trial[CAUSE:HIDDEN] < np.minimum(trial[MACHINE], 0)).any():
            raise ValueError("cause and effect must hold only 0 and 1 (or False and True) where a machine was tried")
        self.shared.numbers.write(trial.T)


def split_belief(belief: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Take apart what an observer of streams appends to an observation.

    Args:
        belief: (lanes, machines × 14).

    Returns:
        (lanes, machines, 3) structure probabilities; (lanes, machines, 2) mean observed and hidden strengths;
        and (lanes, machines, structure, cause, hidden) probabilities of the effect.
    """
    parts = belief.reshape(len(belief), -1, BELIEF_SIZE)
    cases = np.zeros((*parts.shape[:2], 3, 4), parts.dtype)
    cases[..., 1:] = parts[..., PREDICTIONS:].reshape(*parts.shape[:2], 3, 3)
    predictions = cases.reshape(*parts.shape[:2], 3, 2, 2)
    return parts[..., :STRENGTHS], parts[..., STRENGTHS:PREDICTIONS], predictions
