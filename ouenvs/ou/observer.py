"""The live observer of an OU network, normative or local.

The update treats each (factor, lane) pair as one column of a vector. With 16 lanes or more, a vector holds one
factor of a whole tile. With fewer, it holds several factors side by side, so that a single large network still
fills it.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouenvs import checks
from ouenvs._simd.compiler import inline
from ouenvs._simd.functions import IMPOSSIBLE, clip, exp, log
from ouenvs._simd.memory import Rows, as_numbers, as_rows
from ouenvs._simd.state import Field, Lanes, Scratch, Table, tile_count
from ouenvs._simd.vectors import WIDTH, Mask, Vec, doubles, floats, where
from ouenvs.core.observer import TRUTH_GAIN, Evidence, Observer, ObserverSettings, observer_kernel
from ouenvs.ou.hypotheses import SMALLER, hypotheses
from ouenvs.ou.likelihood import likelihood_fields, ou_draws, step_cost, weigh_step
from ouenvs.ou.model import OUModel
from ouenvs.ou.networks import to_links
from ouenvs.ou.posterior import Posterior

# Rows that are packed from several factors, or unpacked into them, are followed by a spare row to spill into.
_SPACING = 2
_BEFORE, _AFTER, _FREE, _BEGAN, _CAUSES = range(0, 5 * _SPACING, _SPACING)
_ENTROPY, _BEST, _SURPRISE, _TRUTH, _LINKS = range(0, 5 * _SPACING, _SPACING)
_LONG_SUM = 20_000  # past this many configurations, float32 sums would drift by more than 1e-4
# In a batch of small networks the loops are too short to pay for themselves, so their lengths are compiled in.
_SHAPE = (
    *("n", "slots", "level_count", "size", "depth", "link", "draw_count", "factors", "effects", "causes", "places"),
    *("zero_place", "columns", "abreast", "blocks", "belief_size", "gain_kind"),
)


@inline
def _bayes(o: Any, log_weights: Rows, log_norm: Rows, packed: Rows, results: Rows) -> None:
    """Posterior ∝ last posterior × likelihood, for one vector of factors, and what is read from it."""
    free, began, after, likelihood = packed[_FREE] > 0, packed[_BEGAN] > 0, packed[_AFTER], o.log_likelihood
    weigh_step(o, packed + _CAUSES, _SPACING, packed[_BEFORE], after, free & (abs(after) >= o.bound))
    peak = floats(IMPOSSIBLE)
    for k in range(o.size):
        updated = where(free, log_weights[k] + likelihood[k], log_weights[k])
        log_weights[k] = where(began, o.log_prior[o.depth[k]], updated)
        peak = max(peak, log_weights[k])

    # A link's weight is that of the subtrees which start with it. Going backwards, children come first.
    links, below = o.link_weights, o.below
    for link in range(o.slots * o.level_count + 1):
        links[link] = 0
    mean_log, mean_likelihood = links[0], links[0]  # zeros, as precise as these long sums need
    for k in range(o.size - 1, -1, -1):
        shifted = max(log_weights[k] - peak, IMPOSSIBLE)
        log_weights[k] = shifted
        weight, depth = exp(shifted), o.depth[k]
        mean_log += weight * shifted
        mean_likelihood += weight * (likelihood[k] - peak)
        subtree = weight + below[depth + 1]
        below[depth + 1] = 0
        below[depth] += subtree
        links[o.link[k]] += subtree
    share, new_log_norm = 1 / below[0], log(below[0])
    below[0] = 0
    for link in range(o.slots * o.level_count):
        results[_LINKS + link * _SPACING] = min(links[link] * share, 1.0)
    results[_ENTROPY] = new_log_norm - mean_log * share
    results[_BEST] = -new_log_norm
    results[_SURPRISE] = where(free, mean_likelihood * share - new_log_norm + log_norm[0], 0.0)
    log_norm[0] = new_log_norm


@inline
def _log_weight_of(o: Any, log_weights: Rows, strengths: Rows) -> Vec:
    """The log weight of the configuration that has these strengths."""
    # Walk the tree, counting the slots in which a configuration differs from them.
    differences, change, found = o.differences, o.change, floats(IMPOSSIBLE)
    differences[0] = 0
    for slot in range(o.slots):
        strength = strengths[slot * _SPACING]
        differences[0] += strength != 0
        for level in range(o.level_count):
            change[slot * o.level_count + level] = floats(strength != o.levels[level]) - (strength != 0)
    for k in range(o.size):
        differences[o.depth[k] + 1] = differences[o.depth[k]] + change[o.link[k]]
        found = where(differences[o.depth[k] + 1] == 0, log_weights[k], found)
    return found


@inline
def _pack(o: Any, factor: int, packed: Rows, began: Mask, stepped: Mask) -> None:
    effect = o.effects[factor]
    packed[_BEFORE], packed[_AFTER] = o.before[effect], o.numbers[effect]
    packed[_FREE], packed[_BEGAN] = stepped & ~o.flags[effect], began  # a held variable's step is no evidence
    for slot in range(o.slots):
        cause = o.causes[factor * o.slots + slot]
        packed[_CAUSES + slot * _SPACING] = o.before[cause]
        if o.gain_kind == TRUTH_GAIN:
            packed[_CAUSES + (o.slots + slot) * _SPACING] = o.truth[cause * o.n + effect]


@inline
def _show_links(o: Any, factor: int, links: Rows) -> None:
    for slot in range(o.slots):
        belief, absent = o.belief + o.places[factor * o.slots + slot], floats(1)
        for level in range(o.level_count):
            probability = links[(slot * o.level_count + level) * _SPACING]
            belief[level + (level >= o.zero_place)] = probability
            absent -= probability
        if o.zero_place <= o.level_count:
            belief[o.zero_place] = clip(absent, 0.0, 1.0)


@inline
def _learn(o: Any) -> tuple[Vec, Vec, Vec, Vec]:
    began, stepped = o.began[0], o.stepped[0]
    entropy, best, surprise, truth = doubles(0), floats(0), floats(0), doubles(0)  # the gain is a small difference
    for block in range(o.blocks):
        log_weights, first = o.log_weights + block * o.size, block * o.abreast
        factors = min(o.abreast, o.factors - first)
        for i in range(factors):
            _pack(o, first + i, as_rows(as_numbers(o.packed) + i * o.columns), began, stepped)
        _bayes(o, log_weights, o.log_norm + block, o.packed, o.results)
        if o.gain_kind == TRUTH_GAIN:
            strengths = o.packed + _CAUSES + o.slots * _SPACING
            o.results[_TRUTH] = _log_weight_of(o, log_weights, strengths) + o.results[_BEST]
        for i in range(factors):
            results = as_rows(as_numbers(o.results) + i * o.columns)
            entropy, best = entropy + results[_ENTROPY], best + results[_BEST]
            surprise, truth = surprise + results[_SURPRISE], truth + results[_TRUTH]
            _show_links(o, first + i, results + _LINKS)
    for i in range(o.n):
        o.before[i] = where(began | stepped, o.numbers[i], o.before[i])
    return entropy, best, surprise, truth


KERNEL = observer_kernel(_learn)


class NetworkObserver(Observer):
    """Its belief is the probability of each strength of each link: (n(n−1), strengths), in `to_links` order."""

    def __init__(self, model: OUModel, settings: ObserverSettings, evidence: Evidence, offset: int = 0) -> None:
        space = self.hypotheses = hypotheses(model, settings.observer)
        n, lanes, factors = model.n, evidence.due.lanes, len(space.effects)
        self._columns = min(1 << (lanes - 1).bit_length(), WIDTH)
        abreast = WIDTH // self._columns
        blocks = -(-factors // abreast)
        belief_size = n * (n - 1) * len(model.strengths)
        checks.fits_in_memory(
            f"{lanes:,} {settings.observer} observers of {n} variables",
            (tile_count(lanes) * blocks + 4) * (space.size + 1) * WIDTH * 4 + lanes * belief_size * 12,
            "use fewer environments" + (f", or {SMALLER}" if settings.observer == "normative" else ""),
        )
        draws = ou_draws(space, settings.parameters)
        self._log_weights = Lanes(lanes, blocks * space.size)
        self.low = np.zeros(belief_size, np.float32)
        effects = space.effects[:, None]
        fields: dict[str, Field] = {
            **likelihood_fields(space, draws, np.float32),
            "n": n,
            "bound": model.bound,
            "levels": Table(model.levels),
            "log_prior": Table(space.log_prior),
            "factors": factors,
            "effects": Table(effects, np.int32),
            "causes": Table(space.causes, np.int32),
            "places": Table(
                (space.causes * (n - 1) + effects - (effects > space.causes)) * len(model.strengths), np.int32
            ),
            "zero_place": model.strengths.index(0) if 0 in model.strengths else len(model.strengths) + 1,
            "columns": self._columns,
            "abreast": abreast,
            "blocks": blocks,
            "before": Lanes(lanes, n),
            "log_weights": self._log_weights,
            "log_norm": Lanes(lanes, blocks),
            "packed": Scratch(_CAUSES + 2 * space.slots * _SPACING),
            "results": Scratch(_LINKS + space.no_link * _SPACING),
            "link_weights": Scratch(space.no_link + 1, np.float64 if space.size > _LONG_SUM else np.float32),
            "below": Scratch(space.deepest + 2),
            "differences": Scratch(space.deepest + 2),
            "change": Scratch(space.no_link + 1),
            "belief": Scratch(belief_size),
        }
        baked = _SHAPE if n <= 3 and len(model.strengths) <= 3 and abreast == 1 and len(draws.share) == 1 else ()
        super().__init__(settings, evidence, offset, KERNEL, fields, blocks * 2 * step_cost(space, draws), baked)

    @property
    def log_weights(self) -> NDArray[np.float32]:
        """(factors, configurations, lanes) unnormalised log posteriors, whose largest in each factor is 0.

        A planner may set them, to carry a belief into the futures that it imagines.
        """
        split, size = self._split(), self.hypotheses.size
        whole = split.transpose(1, 3, 2, 0, 4).copy().reshape(-1, size, len(split) * self._columns)
        return whole[: len(self.hypotheses.effects), :, : self.lanes]

    @log_weights.setter
    def log_weights(self, weights: NDArray[np.float32]) -> None:
        tiles, blocks, size, abreast, columns = self._split().shape
        whole = np.zeros((blocks * abreast, size, tiles * columns), np.float32)
        whole[: len(self.hypotheses.effects), :, : self.lanes] = weights
        self._split()[...] = whole.reshape(blocks, abreast, size, tiles, columns).transpose(3, 0, 2, 1, 4)

    def _split(self) -> NDArray[np.float32]:
        """The stored weights as (tiles, blocks, configurations, factors abreast, lanes)."""
        data = self._log_weights.data
        return data.reshape(len(data), -1, self.hypotheses.size, WIDTH // self._columns, self._columns)

    def _of_lanes(self, lanes: NDArray[np.intp]) -> NDArray[np.float32]:
        weights = self._split()[lanes // WIDTH, :, :, :, lanes % WIDTH].swapaxes(2, 3)
        return weights.reshape(len(lanes), -1, self.hypotheses.size)[:, : len(self.hypotheses.effects)]

    def posterior(self, lane: int = 0) -> Posterior:
        return Posterior(self.hypotheses, self._of_lanes(np.array([lane]))[0])

    def correct(self, lanes: NDArray[np.intp]) -> NDArray[np.bool_]:
        model = self.hypotheses.model
        truth = to_links(self.evidence.truth.take(lanes).reshape(-1, model.n, model.n))
        nearest = np.abs(truth[..., None] - model.strengths).argmin(-1)
        return to_links(self.hypotheses.networks(self._of_lanes(lanes).argmax(-1))) == np.take(model.strengths, nearest)

    def _publish(self, info: Mapping[str, Any]) -> None:
        self.evidence.numbers.write(checks.array("values", info["values"]))
        self.evidence.flags.write(info["held"])
