"""The live observer of BUCKLE streams, normative or local.

Here a vector holds 16 nodes of one lane's grid. In a fixed world the posterior is rebuilt from the counts of
each kind of trial, so neither order nor rounding builds up. In a switching world it is carried forward, and
mixed with the prior before each trial.
"""

import math
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouenvs import checks
from ouenvs._simd.compiler import inline
from ouenvs._simd.functions import IMPOSSIBLE, exp, log
from ouenvs._simd.memory import Rows, as_numbers, as_rows
from ouenvs._simd.state import Field, Lanes, Scratch, Table, tile_count
from ouenvs._simd.vectors import WIDTH, Vec, floats, lane_max, lane_sum, where
from ouenvs.buckle.grid import KINDS, STRUCTURES, Worlds, log_chances, node_count, worlds
from ouenvs.buckle.infer import StreamPosterior, named_observer
from ouenvs.buckle.streams import cell_of
from ouenvs.buckle.world import effect_probability
from ouenvs.core.observer import Observer
from ouenvs.core.observer_kernel import observer_kernel
from ouenvs.core.settings import Array, compact

# What a stream's evidence holds. Each is −1 where there was nothing to see.
TRIAL = ("machine", "cause", "effect", "hidden")
MACHINE, CAUSE, EFFECT, HIDDEN = range(4)

# One machine's belief: 3 structure probabilities, the 2 mean strengths, and for each structure the effect's
# probability when (cause, hidden) is (0, 1), (1, 0) and (1, 1). With neither it is 0.
BELIEF_SIZE, _STRENGTHS, _PREDICTIONS = 14, 3, 5
_CASES = ((0, 1), (1, 0), (1, 1))
_LONG = 256  # past this many trials, log likelihoods are summed in float64


@inline
def _log_weights(o: Any, lane: int, machine: int, kind: int, carried: Rows) -> None:
    """Fill `o.logs` with log(prior × likelihood), after a trial of this kind or, if `kind` < 0, before any."""
    logs, log_prior, counts = o.logs, as_rows(o.log_prior), as_numbers(o.counts + machine * KINDS) + lane
    for row in range(o.rows):
        logs[row] = log_prior[row]
    if kind < 0:
        return
    if o.forgetting > 0:
        for each in range(KINDS):
            counts[each * WIDTH] *= 1 - o.forgetting
    counts[kind * WIDTH] += 1
    switch_prob = as_numbers(o.switch_prob)[lane]
    log_chances = as_rows(o.log_chances) + as_numbers(o.rate_place)[lane] * KINDS * o.rows
    if switch_prob > 0:
        chances = log_chances + kind * o.rows
        for row in range(o.rows):
            logs[row] += log((1 - switch_prob) * carried[row] + switch_prob) + chances[row]
        return
    for each in range(KINDS):
        count, chances = counts[each * WIDTH], log_chances + each * o.rows
        if count > 0:
            for row in range(o.rows):
                logs[row] += count * chances[row]


@inline
def _weigh(o: Any, lane: int, machine: int, kind: int) -> None:
    """Update one machine of one lane."""
    carried = as_rows(as_numbers(o.carried)) + (lane * o.machines + machine) * o.rows  # posterior ÷ prior
    _log_weights(o, lane, machine, kind, carried)
    logs, features, rows, sums = o.logs, as_rows(o.features), o.rows, as_numbers(o.sums)
    belief = as_numbers(o.belief + machine * BELIEF_SIZE) + lane
    for h in range(3):
        peaks = logs[o.starts[h]]
        for row in range(o.starts[h], o.starts[h + 1]):
            peaks = max(peaks, logs[row])
        peak = lane_max(peaks)
        mass = q_observed = q_hidden = case0 = case1 = case2 = floats(0)
        for row in range(o.starts[h], o.starts[h + 1]):
            weight = exp(floats(logs[row] - peak))
            mass += weight
            q_observed += weight * features[row]
            q_hidden += weight * features[rows + row]
            case0 += weight * features[2 * rows + row]
            case1 += weight * features[3 * rows + row]
            case2 += weight * features[4 * rows + row]
        total = lane_sum(mass)
        sums[h], sums[3 + h], sums[6 + h] = (
            peak + math.log(total),
            lane_sum(q_observed) / total,
            lane_sum(q_hidden) / total,
        )
        predictions = belief + (_PREDICTIONS + 3 * h) * WIDTH
        predictions[0] = lane_sum(case0) / total
        predictions[WIDTH] = lane_sum(case1) / total
        predictions[2 * WIDTH] = lane_sum(case2) / total

    top = max(sums[0], sums[1], sums[2])
    log_total = top + math.log(math.exp(sums[0] - top) + math.exp(sums[1] - top) + math.exp(sums[2] - top))
    mean_observed = mean_hidden = 0.0
    for h in range(3):
        probability = math.exp(sums[h] - log_total)
        as_numbers(o.log_structure + 3 * machine + h)[lane], belief[h * WIDTH] = sums[h] - log_total, probability
        mean_observed, mean_hidden = mean_observed + probability * sums[3 + h], mean_hidden + probability * sums[6 + h]
    belief[_STRENGTHS * WIDTH], belief[(_STRENGTHS + 1) * WIDTH] = mean_observed, mean_hidden
    if as_numbers(o.switch_prob)[lane] > 0:
        log_mean = log_total - math.log(3)
        for row in range(rows):
            carried[row] = exp(min(floats(logs[row] - as_rows(o.log_prior)[row] - log_mean), 80.0))


@inline
def _learn(o: Any) -> tuple[Vec, Vec, Vec, Vec]:
    for row in range(3 * o.machines):
        o.earlier[row] = o.log_structure[row]
    for row in range(KINDS * o.machines):
        o.counts[row] = where(o.began[0], 0.0, o.counts[row])
    for lane in range(WIDTH):
        began, trial = as_numbers(o.began)[lane], as_numbers(o.numbers) + lane
        if not (began or as_numbers(o.stepped)[lane]):
            continue
        kind = int(4 * (trial[HIDDEN * WIDTH] + 1) + cell_of(trial[CAUSE * WIDTH], trial[EFFECT * WIDTH]))
        # A beginning sets every machine to the prior, and may show a first trial as well.
        for turn in range(0 if began else o.machines, o.machines + (trial[MACHINE * WIDTH] >= 0)):
            is_trial = turn == o.machines
            _weigh(o, lane, int(trial[MACHINE * WIDTH]) if is_trial else turn, kind if is_trial else -1)

    entropy, best, surprise, truth = floats(0), floats(0), floats(0), floats(0)
    for machine in range(o.machines):
        logs, strength = o.log_structure + 3 * machine, o.truth[2 * machine]
        best += max(max(logs[0], logs[1]), logs[2])
        truth += where(strength == 0, logs[0], where(strength > 0, logs[1], logs[2]))
        for h in range(3):
            probability = o.belief[machine * BELIEF_SIZE + h]
            entropy -= probability * logs[h]
            surprise += probability * (logs[h] - o.earlier[3 * machine + h])
    return entropy, best, surprise, truth


KERNEL = observer_kernel(_learn)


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
        return StreamPosterior(logs, belief.T[_STRENGTHS], belief.T[_STRENGTHS + 1])

    def grid(self) -> tuple[NDArray[np.intp], NDArray[np.float64], NDArray[np.float64]]:
        """For planners: each node's structure, its log prior, and its (12, nodes) log chances.

        A trial's kind is `4 * (hidden + 1) + cell`, where the cells are (o e, o ¬e, ¬o e, ¬o ¬e). Its chance is that
        of the effect's outcome, given the causes.
        """
        return self._structures, self._nodes.log_prior, self._log_chances(self.current.hidden_rate[0])

    def _log_chances(self, hidden_rate: float) -> NDArray[np.float64]:
        return log_chances(self._nodes, np.arange(KINDS), hidden_rate, self.settings.name)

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
            2 * node_count(trials) ** 2 * (400 + 200 * len(np.unique(current.hidden_rate)) + carried)
            + 200 * self.model.machines * self.lanes,
            "use fewer environments, trials or values of hidden_rate",
        )

    def _fields(self) -> list[Mapping[str, Field]]:
        lanes, machines, trials = self.lanes, self.model.machines, self.model.trials
        parts = [_padded(next(worlds(structure, trials, self.settings.name))) for structure in STRUCTURES]
        nodes = self._nodes = Worlds(*np.hstack(parts))
        self._structures = np.repeat(range(3), [len(part.log_prior) for part in parts])
        rows, self._dtype = len(nodes.log_prior) // WIDTH, np.float64 if trials > _LONG else np.float32
        predictions = [effect_probability(nodes.q_observed, nodes.q_hidden, *case) for case in _CASES]
        self._belief, self._log_structure = Lanes(lanes, machines * BELIEF_SIZE), Lanes(lanes, 3 * machines)
        self._carried, self._rates, self._tile_cost = Lanes(lanes, 0), np.empty(0), WIDTH * (100 + 6 * rows)
        self.low = np.tile(-np.eye(BELIEF_SIZE, dtype=np.float32)[_STRENGTHS], machines) + 0
        own: dict[str, Field] = {
            "machines": machines,
            "forgetting": self._forgetting,
            "rows": rows,
            "starts": Table(np.cumsum([0] + [len(part.log_prior) // WIDTH for part in parts]), np.int64),
            "log_prior": Table(nodes.log_prior, self._dtype),
            "features": Table([nodes.q_observed, nodes.q_hidden, *predictions]),
            "counts": Lanes(lanes, KINDS * machines),
            "belief": self._belief,
            "log_structure": self._log_structure,
            "earlier": Scratch(3 * machines),
            "logs": Scratch(rows, self._dtype),
            "sums": Scratch(1, np.float64),
        }
        return [own]

    def _adjustable_fields(self) -> dict[str, Field]:
        if self.current.switch_prob.any() and not self._carried.rows:
            self._carried = Lanes(self.lanes, self.model.machines * len(self._nodes.log_prior))
        rates, places = np.unique(compact(self.current).hidden_rate, return_inverse=True)
        if not np.array_equal(rates, self._rates):
            self._rates, self._chances = rates, Table([self._log_chances(rate) for rate in rates], self._dtype)
        return super()._adjustable_fields() | {
            "switch_prob": Lanes.holding(self.current.switch_prob, np.float64),
            "carried": self._carried,
            "log_chances": self._chances,
            "rate_place": Lanes.holding(places, np.int64),
        }

    def _take_evidence(self, info: Mapping[str, Any]) -> None:
        trial = np.stack([np.ravel(info[name]) for name in TRIAL], -1)
        shown = trial[trial[:, MACHINE] != -1]
        if not (
            np.isin(shown[:, MACHINE], range(self.model.machines)).all() and np.isin(trial[:, 1:], (-1, 0, 1)).all()
        ):
            raise ValueError(f"machine must be from -1 to {self.model.machines - 1}, and hidden -1, 0 or 1")
        checks.binary("cause and effect", shown[:, CAUSE:HIDDEN])
        self.shared.numbers.write(trial)


def split_belief(belief: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Take apart what an observer of streams appends to an observation.

    Args:
        belief: (lanes, machines × 14).

    Returns:
        (lanes, machines, 3) structure probabilities; (lanes, machines, 2) mean observed and hidden strengths;
        and (lanes, machines, structure, cause, hidden) probabilities of the effect.
    """
    parts = belief.reshape(len(belief), -1, BELIEF_SIZE)
    cases = parts[..., _PREDICTIONS:].reshape(*parts.shape[:2], 3, 3)
    predictions = np.insert(cases, 0, 0, axis=-1).reshape(*parts.shape[:2], 3, 2, 2)
    return parts[..., :_STRENGTHS], parts[..., _STRENGTHS:_PREDICTIONS], predictions
