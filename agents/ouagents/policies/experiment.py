"""Scripted policies that choose trials in the BUCKLE experiment.

A design is a way to run a trial: design 2 × peek + press. A choice is 4 × machine + design.
"""

from itertools import combinations_with_replacement, pairwise
from typing import Any

import numpy as np

import ouenvs
from ouagents.policies.policy import Array, BatchPolicy, Memory, own_observer
from ouagents.policies.streams import watch_trials

PEEKS = np.array([0, 0, 1, 1])


def choice_actions(machines: int) -> Array:
    """(4 × machines, machines + 2) the action of each choice."""
    designs = np.tile([[-1, -1], [-1, 1], [1, -1], [1, 1]], (machines, 1))
    return np.hstack([np.repeat(2 * np.eye(machines) - 1, 4, 0), designs]).astype(np.float32)


def count_trials(counts: Array, obs: Array, began: Array, stepped: Array | None = None) -> tuple[Array, Array]:
    """Add the trial in `obs` to (lanes, machines, 12) counts of each kind, and return its lanes and machines."""
    counts[began] = 0
    lanes, machines = np.flatnonzero(~began if stepped is None else stepped), counts.shape[1]
    machine, (cause, effect, hidden) = obs[lanes, :machines].argmax(1), obs[lanes, machines : machines + 3].T
    counts[lanes, machine, 4 * np.where(hidden == 0, 0, 1 + (hidden > 0)) + 2 * (cause < 0) + (effect < 0)] += 1
    return lanes, machine


def _entropy(probabilities: Array) -> Array:
    """Of a coin, in bits."""
    p = np.clip(probabilities, 1e-7, 1 - 1e-7)
    return -(p * np.log2(p) + (1 - p) * np.log2(1 - p))


def expected_gains(belief: Array, hidden_rate: float) -> Array:
    """(lanes, machines, 4) the bits that one trial of each design is expected to tell about a machine's structure."""
    structure, _, predictions = (np.moveaxis(part, (0, 1), (-2, -1)) for part in ouenvs.split_belief(belief))
    absent, present = predictions[:, :, 0], predictions[:, :, 1]
    cases = np.stack(
        [(1 - hidden_rate) * absent + hidden_rate * present, absent, present]
    )  # (case, structure, press, ...)
    weights = np.ascontiguousarray(structure[:, None])
    blind, absent, present = _entropy((cases * weights).sum(1)) - (_entropy(cases) * weights).sum(1)
    return np.moveaxis(np.concatenate([blind, (1 - hidden_rate) * absent + hidden_rate * present]), 0, -1)


class Experimenter(BatchPolicy):
    """Has the table of choices."""

    def __init__(self, env: Any, seed: int | None = 0) -> None:
        super().__init__(env, seed)
        self.machines, self.choices = self.settings.machines, choice_actions(self.settings.machines)
        self.costs = PEEKS * self.settings.peek_cost / (self.env.arguments.get("info_weight") or 1)


class Alternate(Experimenter):
    """Takes the machines in turn, presses in every other round, and never peeks."""

    def act(self, obs: Array, memory: Memory) -> Array:
        rounds, machine = np.divmod(memory.step, self.machines)
        return self.choices[4 * machine + 1 - rounds % 2]


class GreedyExperimenter(Experimenter):
    """The trial with the largest expected gain, less the price of its peek."""

    def remember(self, lanes: int) -> dict[str, Any]:
        return {"observer": own_observer(self.env, lanes)}

    def act(self, obs: Array, memory: Memory) -> Array:
        belief = watch_trials(memory.observer, obs, memory.start, machines=self.machines).belief
        worth = expected_gains(belief, self.settings.hidden_rate) - self.costs
        return self.choices[worth.reshape(len(obs), -1).argmax(1)]


# The kinds of trial (see the observer's `grid`) that each design can give. An unpressed trial in which the hidden cause
# is seen to be absent tells nothing, and is kind 7; the effect cannot then occur, which would be kind 6.
_OUTCOMES = ((2, 3), (0, 1), (7, 10, 11), (4, 5, 8, 9))
_KINDS = sorted(kind for outcomes in _OUTCOMES for kind in outcomes)


class ExperimentPlanner(Experimenter):
    """Looks several trials ahead on each machine, exactly, and takes the trial that starts the best rate of return.

    For each run of up to `depth` trials on one machine it finds the best plan that adapts to its own outcomes, by
    backward induction over their counts. Much of what an early peek shows would be learned later anyway, so it
    marks a peek's price up by the share of the trials that is left. Where worlds switch, it plans as if they did not.
    """

    def __init__(self, env: Any, seed: int | None = 0, depth: int = 3) -> None:
        super().__init__(env, seed)
        structures, log_prior, log_chances = own_observer(self.env, 1).grid()
        real = log_prior > -1e9
        self.log_prior, self.log_chances = log_prior[real].astype(np.float32), log_chances[:, real].astype(np.float32)
        rate = self.settings.hidden_rate
        chances = np.exp(log_chances[:, real]) * np.repeat([1, 1 - rate, rate], 4)[:, None]
        layers = [list(combinations_with_replacement(_KINDS, d)) for d in range(depth + 1)]
        futures = np.array([chances[list(counts)].prod(0) for layer in layers for counts in layer], np.float32)
        futures[futures < 1e-15] = 0  # products with them would be subnormal, which is slow
        self.parts = [(structures[real] == h, futures[:, structures[real] == h]) for h in range(3)]
        self.layers = np.cumsum([len(layer) for layer in layers])
        self.children = []
        for layer, below in pairwise(layers):
            place = {counts: i for i, counts in enumerate(below)}
            self.children.append(
                [np.array([[place[tuple(sorted((*c, kind)))] for c in layer] for kind in kinds]) for kinds in _OUTCOMES]
            )

    def remember(self, lanes: int) -> dict[str, Any]:
        fresh = self._rates(np.zeros((1, 12), np.float32), np.ones(1))[0]
        rates = np.zeros((lanes, self.machines, *fresh.shape))
        return {"counts": np.zeros((lanes, self.machines, 12), np.float32), "fresh": fresh, "rates": rates}

    def act(self, obs: Array, memory: Memory) -> Array:
        memory.rates[memory.start], left = memory.fresh, self.settings.trials - memory.step
        lanes, machine = count_trials(memory.counts, obs, memory.start)
        for part in np.array_split(np.arange(len(lanes)), 1 + len(lanes) // 128):
            where = lanes[part], machine[part]
            memory.rates[where] = self._rates(memory.counts[where], left[lanes[part]] / self.settings.trials)
        fits = np.arange(memory.rates.shape[2]) < left[:, None]
        best = np.where(fits[:, None, :, None], memory.rates, -np.inf).max(2)
        return self.choices[best.reshape(len(obs), -1).argmax(1)]

    def _rates(self, counts: Array, left: Array) -> Array:
        """(lanes, depth, 4) the best net gain per trial in runs of each length that start with each design."""
        logs = self.log_prior + counts @ self.log_chances
        weights = np.exp(np.maximum(logs - logs.max(1, keepdims=True), -40))
        joint = np.stack([futures @ weights[:, nodes].T for nodes, futures in self.parts]) / weights.sum(1)
        # Both are weighted by the chance of one path to each future, so that a parent's value is its children's sum.
        chance = joint.sum(0)
        entropy = chance * np.log2(chance + 1e-30) - (joint * np.log2(joint + 1e-30)).sum(0)
        chances, entropies = np.split(chance, self.layers[:-1]), np.split(entropy, self.layers[:-1])
        rates, costs = [], (self.costs[:, None] * (1 + left)).astype(np.float32)
        for length in range(1, len(self.layers)):
            value = -entropies[length]
            for d in reversed(range(length)):
                options = [
                    value[below].sum(0) - cost * chances[d] for below, cost in zip(self.children[d], costs, strict=True)
                ]
                value = np.max(options, 0)
            rates.append((np.concatenate(options) + entropy[0]) / length)
        return np.moveaxis(np.array(rates), -1, 0)
