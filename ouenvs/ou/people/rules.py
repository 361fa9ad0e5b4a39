"""The choice rules for a network's links. An answer is the number of a strength."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ouenvs._simd.compiler import inline, jit
from ouenvs._simd.memory import first_lanes, load_first, numbers_of, store_first
from ouenvs._simd.vectors import WIDTH, Vec, any_lane, doubles
from ouenvs.core.settings import Array
from ouenvs.fitting.choice import POWERS, SHARPEST, log_series
from ouenvs.fitting.model import Believer, ChoiceRule, Values
from ouenvs.fitting.parameters import Floats, Parameter
from ouenvs.fitting.trials import Block
from ouenvs.ou.model import OUModel
from ouenvs.ou.people.base import softmax

Settings = Mapping[str, Floats]
_LAPSE = Parameter(0.1, 0.001, 0.99, "logit", personal=True)
_TAU = Parameter(5, 0.25, SHARPEST, "log", personal=True)
_TINY = 1e-150
_USUAL_TRIAL = 10  # the one on which a person's chance of a lapse is `lapse`


class Lapse(ChoiceRule):
    """Each link is answered by its probability; but with the chance `lapse`, at random."""

    parameters: ClassVar[Mapping[str, Parameter]] = {"lapse": _LAPSE}

    def statistics(self, believer: Believer, values: Values) -> Floats:
        return _chosen(believer.predict(values), believer.block.answers)

    def sample(self, believer: Believer, values: Values, own: Values, rng: np.random.Generator) -> Array:
        lapse, guess = self._lapses(believer.block, {name: np.array([value]) for name, value in own.items()})
        return _draw((1 - lapse[..., None]) * believer.predict(values) + lapse[..., None] * guess[:, 0], rng)

    def log_likelihoods(
        self, blocks: Sequence[Block], statistics: Sequence[Floats], sets: csr_array, values: Settings
    ) -> Floats:
        count, first = max(map(len, values.values())), 0
        logs = np.zeros((sets.shape[0], statistics[0].shape[1], count))
        for block, believed in zip(blocks, statistics, strict=True):
            lapse, guess = (each.repeat(count // each.shape[1], 1) for each in self._lapses(block, values))
            _add_with_lapses(logs, sets.indptr, sets.indices - first, believed, block.answers, lapse, guess)
            first += len(believed)
        return logs

    def _lapses(self, block: Block, values: Settings) -> tuple[Floats, Floats]:
        """(trials, settings) the chance of a lapse, and (strengths, settings) that of each answer in one."""
        count = len(_strengths(block))
        return np.tile(values["lapse"], (len(block.number), 1)), np.full((count, 1), 1 / count)


class Guess(Lapse):
    """As `Lapse`; but a guess `marks` some link with its own chance, and the odds of a lapse go as trial^`practice`."""

    parameters: ClassVar[Mapping[str, Parameter]] = {
        "lapse": _LAPSE,
        "marks": Parameter(2 / 3, 0.005, 0.995, "logit"),
        "practice": Parameter(0, -2, 2),
    }

    def _lapses(self, block: Block, values: Settings) -> tuple[Floats, Floats]:
        lapsing = values["lapse"] * (block.number[:, None] / _USUAL_TRIAL) ** values["practice"]
        is_link = _strengths(block)[:, None] != 0
        guess = np.where(is_link, values["marks"] / is_link.sum(), 1 - values["marks"]) + 1e-12
        return lapsing / (lapsing + 1 - values["lapse"]), guess / guess.sum(0)


@jit
def _add_with_lapses(
    logs: Floats, starts: Array, trials: Array, believed: Floats, answers: Array, lapse: Floats, guess: Floats
) -> None:
    """Add one block to each set's log likelihood, from the (trials, settings, links) belief in its answers.

    Chances are multiplied for as long as they cannot underflow, since logs would take most of the time.
    """
    count, spilled = lapse.shape[1], np.empty(WIDTH)
    for each, setting, block in np.ndindex(len(logs), believed.shape[1], -(-count // WIDTH)):
        first = block * WIDTH  # a vector holds so many of the rule's settings
        width, product = min(WIDTH, count - first), doubles(1)
        for place in range(starts[each], starts[each + 1]):
            trial = trials[place]
            if not 0 <= trial < len(believed):
                continue
            lapses, chances = load_first(numbers_of(lapse) + trial * count + first, width), doubles(1)
            for link in range(believed.shape[2]):
                belief = max(believed[trial, setting, link], 0)
                guesses = load_first(numbers_of(guess) + answers[trial, link] * count + first, width)
                chances *= belief + lapses * (guesses - belief)
            product *= max(chances, _TINY)
            if any_lane(first_lanes(width) & (product < _TINY)):
                _add_logs(logs[each, setting, first:], product, spilled)
                product = doubles(1)
        _add_logs(logs[each, setting, first:], product, spilled)


@inline
def _add_logs(totals: Floats, chances: Vec, spilled: Floats) -> None:
    store_first(numbers_of(spilled), WIDTH, chances)
    for lane in range(min(WIDTH, len(totals))):
        totals[lane] += np.log(spilled[lane])


class Softmax(ChoiceRule):
    """What the two softmax rules share."""

    parameters: ClassVar[Mapping[str, Parameter]] = {"tau": _TAU}

    def log_likelihoods(
        self, blocks: Sequence[Block], statistics: Sequence[Floats], sets: csr_array, values: Settings
    ) -> Floats:
        logs = [self._by_trial(*pair, values) for pair in zip(blocks, statistics, strict=True)]
        whole = logs[0] if len(logs) == 1 else np.concatenate(logs)
        return (sets @ whole.reshape(len(whole), -1)).reshape(-1, *whole.shape[1:])

    def _by_trial(self, block: Block, statistics: Floats, values: Settings) -> Floats:
        """(trials, the model's settings, the rule's settings) log likelihoods."""
        raise NotImplementedError


class LinkSoftmax(Softmax):
    """Each link is answered with probability ∝ exp(`tau` × the belief in that strength)."""

    def statistics(self, believer: Believer, values: Values) -> Floats:
        belief = believer.predict(values)
        return np.moveaxis(belief - _chosen(belief, believer.block.answers)[..., None], -1, 1)

    def sample(self, believer: Believer, values: Values, own: Values, rng: np.random.Generator) -> Array:
        return _draw(softmax(own["tau"] * believer.predict(values)), rng)

    def _by_trial(self, block: Block, statistics: Floats, values: Settings) -> Floats:
        leads = np.ascontiguousarray(statistics.transpose(2, 3, 0, 1))  # strengths and links first, for quick sums
        return np.stack([-np.log(np.exp(tau * leads).sum(0)).sum(0) for tau in values["tau"]], -1)


class GraphSoftmax(Softmax):
    """The paper's: a whole graph is answered with probability ∝ exp(`tau` × the belief in it)."""

    def statistics(self, believer: Believer, values: Values) -> Floats:
        factors, layout, series = self._graphs(believer, values)
        is_answer = np.ones(factors.shape, bool)
        for link, answers in enumerate(believer.block.answers.T):
            is_answer &= (layout[..., link] < 0) | (layout[..., link] == answers[:, None, None])
        return np.column_stack([(factors * is_answer).sum(-1).prod(-1), series])

    def sample(self, believer: Believer, values: Values, own: Values, rng: np.random.Generator) -> Array:
        """exp(τ p) is a sum of powers of p: draw the power, and then each factor apart."""
        factors, layout, series = self._graphs(believer, values)
        power = _draw(series * self._coefficients(np.array([own["tau"]]))[:, 0], rng)[:, None, None]
        options = _draw((factors / factors.max(-1, keepdims=True)) ** power, rng)
        answers = layout[np.arange(len(layout)), options].max(1)
        return np.where(power[:, 0] > 0, answers, rng.integers(len(_strengths(believer.block)), size=answers.shape))

    def _by_trial(self, block: Block, statistics: Floats, values: Settings) -> Floats:
        return statistics[..., :1] * values["tau"] - np.log(statistics[..., 1:] @ self._coefficients(values["tau"]))

    def _coefficients(self, tau: Floats) -> Floats:
        if tau.max() > SHARPEST * (1 + 1e-9):
            raise ValueError(f"tau must be at most {SHARPEST:g} under the graph rule")
        return (tau / SHARPEST) ** POWERS[:, None]

    def _graphs(self, believer: Believer, values: Values) -> tuple[Floats, NDArray[np.intp], Floats]:
        """The belief's factors and their layout; and the terms of the normalising sum at the sharpest τ."""
        belief = believer.predict(values)
        _, links, count = belief.shape
        apart = belief.clip(0), np.where(np.eye(links, dtype=bool)[:, None], np.arange(count)[:, None], -1)
        factors, layout = believer.model._joint(believer.evidence, **values) or apart  # type: ignore[attr-defined]
        terms = log_series(factors, count**links) + POWERS * np.log(SHARPEST)
        return factors, layout, np.exp(np.maximum(terms, -100))


def _strengths(block: Block) -> Floats:
    return np.array(sorted(block.episodes[0].arguments.get("strengths", OUModel.strengths)), float)


def _chosen(belief: Floats, answers: Floats) -> Floats:
    return belief.take(np.arange(answers.size).reshape(answers.shape) * belief.shape[-1] + answers)


def _draw(weights: Floats, rng: np.random.Generator) -> NDArray[np.intp]:
    """An index of the last axis, in proportion to the weights."""
    below = weights.cumsum(-1)
    return (below[..., :-1] <= rng.random((*below.shape[:-1], 1)) * below[..., -1:]).sum(-1)
