"""Scripted policies that choose trials in the BUCKLE experiment.

A design is a way to run a trial: design 2 × peek + press. A choice is 4 × machine + design.
"""

from functools import lru_cache, reduce
from itertools import accumulate, combinations_with_replacement, pairwise, starmap
from typing import Any

import numpy as np

import ouenvs
from ouagents.buckle.streams import Trial, last_trial
from ouagents.environments import AnyEnv
from ouagents.policies.policy import Array, Memory
from ouagents.policies.scripted import Reader, Scripted, fewest_lanes, of_lanes

PEEKS = np.array([0, 0, 1, 1])


def choice_actions(reader: Reader) -> Array:
    """(4 × machines, action) the action of each choice."""
    machines = reader.settings.machines
    designs = np.tile([[-1, -1], [-1, 1], [1, -1], [1, 1]], (machines, 1))
    return reader.actions(machine=np.repeat(2 * np.eye(machines) - 1, 4, 0), peek=designs[:, :1], press=designs[:, 1:])


def count_trials(counts: Array, trial: Trial, began: Array, stepped: Array | None = None) -> tuple[Array, Array]:
    """Add a trial to (lanes, machines, 12) counts of each kind, and return its lanes and machines."""
    counts[began] = 0
    lanes = np.flatnonzero((~began if stepped is None else stepped) & (trial["machine"] >= 0))
    kind = 4 * (trial["hidden"] + 1) + 2 * (1 - trial["cause"]) + 1 - trial["effect"]
    counts[lanes, trial["machine"][lanes], kind[lanes]] += 1
    return lanes, trial["machine"][lanes]


def _entropy(probabilities: Array) -> Array:
    """Of a coin, in bits."""
    p = np.minimum(np.maximum(probabilities, 1e-7), 1 - 1e-7)
    return -(p * np.log2(p) + (1 - p) * np.log2(1 - p))


def expected_gains(belief: Array, hidden_rate: float | Array) -> Array:
    """(lanes, machines, 4) the bits that one trial of each design is expected to tell about a machine's structure."""
    structure, _, predictions = ouenvs.split_belief(belief)
    weights = structure.transpose(2, 0, 1)[:, None].copy()  # the short axes go first, where NumPy sums them quickly
    absent, present = predictions.transpose(4, 2, 3, 0, 1)
    # (what is seen of the hidden cause, structure, press, lanes, machines)
    cases = np.array([(1 - hidden_rate) * absent + hidden_rate * present, absent, present])
    blind, absent, present = _entropy((cases * weights).sum(1)) - (_entropy(cases) * weights).sum(1)
    return np.concatenate([blind, (1 - hidden_rate) * absent + hidden_rate * present]).transpose(1, 2, 0)


class Experimenter(Scripted):
    """A policy that picks one of the 4 × machines choices in each trial."""

    def __init__(self, env: AnyEnv, seed: int | None = 0) -> None:
        super().__init__(env, seed)
        self.machines, self.choices = self.settings.machines, choice_actions(self)

    def costs(self) -> Array:
        """(lanes or 1, 4) the price of each design, in bits."""
        weight = self.outer.settings.info_weight if self.outer else 0
        return PEEKS * np.reshape(self.settings.peek_cost / np.where(weight, weight, 1), (-1, 1))


class Alternate(Experimenter):
    """Takes the machines in turn, presses in every other round, and never peeks."""

    def act(self, obs: Array, memory: Memory) -> Array:
        rounds, machine = np.divmod(memory.step, self.machines)
        return self.choices[4 * machine + 1 - rounds % 2]


class GreedyExperimenter(Experimenter):
    """The trial with the largest expected gain, less the price of its peek."""

    def remember(self, lanes: int) -> dict[str, Any]:
        return {"observer": self.own_observer(lanes)}

    def act(self, obs: Array, memory: Memory) -> Array:
        belief = memory.observer.update(last_trial(self, obs), memory.start).belief
        worth = expected_gains(belief, of_lanes(self.settings.hidden_rate, axes=1)) - self.costs()[:, None]
        return self.choices[worth.reshape(len(obs), -1).argmax(1)]


# The kinds of trial (see the observer's `grid`) that each design can give. An unpressed trial in which the hidden cause
# is seen to be absent tells nothing, and is kind 7; the effect cannot then occur, which would be kind 6.
_RESULTS = ((2, 3), (0, 1), (7, 10, 11), (4, 5, 8, 9))
_LANES_AT_ONCE = 64
_KINDS = sorted(kind for outcomes in _RESULTS for kind in outcomes)


def _layers(depth: int) -> list[list[tuple[int, ...]]]:
    """For runs of 0 to `depth` trials, each way that they can come out, whatever the order."""
    return [list(combinations_with_replacement(_KINDS, d)) for d in range(depth + 1)]


@lru_cache(maxsize=16)
def _tables(observer: str, trials: int, depth: int, rate: float) -> tuple[Array, Array, list[tuple[slice, Array]]]:
    """The grid's log prior and log chances; and for each structure, its nodes and their chance of each future."""
    env: Any = ouenvs.TaskEnv("BuckleExperiment-v0", observer=observer, trials=trials, hidden_rate=rate)
    structures, log_prior, log_chances = env.observer.grid()
    real = log_prior > -1e9
    chances = np.exp(log_chances[:, real]) * np.repeat([1, 1 - rate, rate], 4)[:, None]
    futures = np.array([chances[list(counts)].prod(0) for layer in _layers(depth) for counts in layer], np.float32)
    futures[futures < 1e-15] = 0  # products with them would be subnormal, which is slow
    edges = np.searchsorted(structures[real], range(4))
    parts = [(nodes, futures[:, nodes].copy()) for nodes in starmap(slice, pairwise(edges))]
    return log_prior[real].astype(np.float32), log_chances[:, real].astype(np.float32), parts


class ExperimentPlanner(Experimenter):
    """Looks several trials ahead on each machine, exactly, and takes the trial that starts the best rate of return.

    For each run of up to `depth` trials on one machine it finds the best plan that adapts to its own outcomes, by
    backward induction over their counts. Much of what an early peek shows would be learned later anyway, so it
    marks a peek's price up by the share of the trials that is left. Where worlds switch, it plans as if they did not.
    """

    def __init__(self, env: AnyEnv, seed: int | None = 0, depth: int = 3) -> None:
        super().__init__(env, seed)
        observer = self.own_observer(fewest_lanes(env))
        self.grid = observer.settings.observer, observer.model.trials, depth
        layers = _layers(depth)
        self.layers = [slice(*edges) for edges in pairwise(accumulate(map(len, layers), initial=0))]
        self.children = []
        for layer, below in pairwise(layers):
            place = {counts: i for i, counts in enumerate(below)}
            self.children.append(
                [np.array([[place[tuple(sorted((*c, kind)))] for c in layer] for kind in kinds]) for kinds in _RESULTS]
            )

    def remember(self, lanes: int) -> dict[str, Any]:
        rates = np.zeros((lanes, self.machines, len(self.children), 4))
        return {"counts": np.zeros((lanes, self.machines, 12), np.float32), "rates": rates}

    def act(self, obs: Array, memory: Memory) -> Array:
        left, costs = self.settings.trials - memory.step, np.broadcast_to(self.costs(), (len(obs), 4))
        marked_up = costs * (1 + left / self.settings.trials)[:, None]
        hidden_rates = np.broadcast_to(self.settings.hidden_rate, len(obs))
        tried, machine = count_trials(memory.counts, last_trial(self, obs), memory.start)
        for rate in np.unique(hidden_rates[memory.needed]).tolist():
            alike = memory.needed & (hidden_rates == rate)
            if (fresh := alike & memory.start).any():
                memory.rates[fresh] = self._rates(memory.counts[fresh, 0], marked_up[fresh], rate)[:, None]
            if len(lanes := tried[alike[tried]]):
                where = lanes, machine[alike[tried]]
                memory.rates[where] = self._rates(memory.counts[where], marked_up[lanes], rate)
        fits = np.arange(memory.rates.shape[2]) < left[:, None]
        best = np.where(fits[:, None, :, None], memory.rates, -np.inf).max(2)
        return self.choices[best.reshape(len(obs), -1).argmax(1)]

    def _rates(self, counts: Array, prices: Array, hidden_rate: float) -> Array:
        """(lanes, depth, 4) the best net gain per trial in runs of each length that start with each design."""
        cases = np.ascontiguousarray(np.hstack([counts, prices]))  # lanes that are alike are solved once
        _, first, places = np.unique(cases.view(f"V{cases[0].nbytes}")[:, 0], return_index=True, return_inverse=True)
        parts = (first[start : start + _LANES_AT_ONCE] for start in range(0, len(first), _LANES_AT_ONCE))
        return np.concatenate([self._induce(counts[part], prices[part], hidden_rate) for part in parts])[places]

    def _induce(self, counts: Array, prices: Array, hidden_rate: float) -> Array:
        log_prior, log_chances, parts = _tables(*self.grid, hidden_rate)
        logs = log_prior + counts @ log_chances
        weights = np.exp(np.maximum(logs - logs.max(1, keepdims=True), -40))
        joint = np.stack([futures @ weights[:, nodes].T for nodes, futures in parts]) / weights.sum(1)
        # Both are weighted by the chance of one path to each future, so that a parent's value is its children's sum.
        chance = joint.sum(0)
        entropy = chance * np.log2(chance + 1e-30) - (joint * np.log2(joint + 1e-30)).sum(0)
        chances, entropies = ([each[layer] for layer in self.layers] for each in (chance, entropy))
        rates, costs = [], prices.T.astype(np.float32, "C")
        for length in range(1, len(self.layers)):
            value = -entropies[length]
            for d in reversed(range(length)):
                options = [
                    value[below].sum(0) - cost * chances[d] for below, cost in zip(self.children[d], costs, strict=True)
                ]
                value = reduce(np.maximum, options)
            rates.append((np.concatenate(options) + entropy[0]) / length)
        return np.array(rates).transpose(2, 0, 1)
