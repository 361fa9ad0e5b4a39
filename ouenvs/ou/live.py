"""The compiled observer of an OU network, normative or local: it takes each factor through `update.py`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouenvs import checks
from ouenvs._simd.compiler import inline
from ouenvs._simd.functions import clip
from ouenvs._simd.packing import Packing, in_block, packed
from ouenvs._simd.state import Field, Lanes, Scratch, Table
from ouenvs._simd.vectors import Vec, doubles, floats, where
from ouenvs.core.observer_kernel import TRUTH_GAIN, observer_kernel
from ouenvs.core.settings import Array, compact
from ouenvs.ou.likelihood import likelihood_fields, ou_draws, ou_parameters, step_cost
from ouenvs.ou.observer import SliderObserver
from ouenvs.ou.update import log_weight_of, summarise, update

_LONG_SUM = 20_000  # past this many configurations, float32 sums would drift by more than 1e-4
# In a batch of small networks the loops are too short to pay for themselves, so their lengths are compiled in.
_SHAPE = (
    *("n", "slots", "level_count", "size", "depth", "link", "draw_count", "factors", "effects", "causes", "places"),
    *("zero_place", "columns", "abreast", "blocks", "belief_size", "gain_kind"),
)


@inline
def _gather(o: Any, factor: int, place: int) -> None:
    """Hand one factor its part of the step."""
    effect = o.effects[factor]
    in_block(o, o.before, place)[0], in_block(o, o.after, place)[0] = o.last_values[effect], o.numbers[effect]
    in_block(o, o.free, place)[0] = o.stepped[0] & ~o.flags[effect]  # a held variable's step is no evidence
    in_block(o, o.starts, place)[0] = o.began[0]
    for slot in range(o.slots):
        cause = o.causes[factor * o.slots + slot]
        in_block(o, o.cause_values, place)[slot] = o.last_values[cause]
        if o.gain_kind == TRUTH_GAIN:
            in_block(o, o.true_strengths, place)[slot] = o.truth[cause * o.n + effect]


@inline
def _show_links(o: Any, factor: int, place: int) -> None:
    for slot in range(o.slots):
        belief, absent = o.belief + o.places[factor * o.slots + slot], floats(1)
        for level in range(o.level_count):
            probability = in_block(o, o.links, place)[slot * o.level_count + level]
            belief[level + (level >= o.zero_place)] = probability
            absent -= probability
        if o.zero_place <= o.level_count:
            belief[o.zero_place] = clip(absent, 0.0, 1.0)


@inline
def _learn(o: Any) -> tuple[Vec, Vec, Vec, Vec]:
    entropy, best, surprise, truth = doubles(0), floats(0), floats(0), doubles(0)  # the gain is a small difference
    for block in range(o.blocks):
        log_weights, first = o.log_weights + block * o.size, block * o.abreast
        factors = min(o.abreast, o.factors - first)
        for place in range(factors):
            _gather(o, first + place, place)
        summarise(o, log_weights, update(o, log_weights), o.log_total + block)
        if o.gain_kind == TRUTH_GAIN:
            o.log_truth[0] = log_weight_of(o, log_weights, o.true_strengths) + o.best[0]
        for place in range(factors):
            entropy += in_block(o, o.entropy, place)[0]
            best += in_block(o, o.best, place)[0]
            surprise += in_block(o, o.surprise, place)[0]
            truth += in_block(o, o.log_truth, place)[0]
            _show_links(o, first + place, place)
    for i in range(o.n):
        o.last_values[i] = where(o.began[0] | o.stepped[0], o.numbers[i], o.last_values[i])
    return entropy, best, surprise, truth


KERNEL = observer_kernel(_learn)


class LiveObserver(SliderObserver):
    """`SliderObserver`, compiled, in float32. The largest of a factor's `log_weights` is 0."""

    _kernel = KERNEL
    _bytes_per_option = 4

    @property
    def log_weights(self) -> Array:
        return self._packing.read(self._stored)

    @log_weights.setter
    def log_weights(self, weights: Array) -> None:
        self._packing.write(self._stored, weights)

    def _log_weights_of(self, lanes: NDArray[np.intp]) -> Array:
        return self._packing.take(self._stored, lanes)

    def _fields(self) -> list[Mapping[str, Field]]:
        space, model, lanes = self.hypotheses, self.model, self.lanes
        n, effects, strengths = model.n, space.effects[:, None], model.strengths
        self._draws = ou_draws(space, self.settings.parameters)
        self._packing = packing = Packing(lanes, len(space.effects))
        self._stored = Lanes(lanes, packing.blocks * space.size)
        self.low = np.zeros(n * (n - 1) * len(strengths), np.float32)
        is_small = n <= 3 and len(strengths) <= 3 and packing.abreast == 1 and self.settings.parameters == "known"
        self._baked, self._tile_cost = _SHAPE * is_small, packing.blocks * 2 * step_cost(space, self._draws)
        single = ("before", "after", "free", "starts", "entropy", "best", "surprise", "log_truth")
        own: dict[str, Field] = {
            "n": n,
            "levels": Table(model.levels),
            "effects": Table(effects, np.int32),
            "causes": Table(space.causes, np.int32),
            "places": Table((space.causes * (n - 1) + effects - (effects > space.causes)) * len(strengths), np.int32),
            "zero_place": strengths.index(0) if 0 in strengths else len(strengths) + 1,
            "last_values": Lanes(lanes, n),
            "log_weights": self._stored,
            "log_total": Lanes(lanes, packing.blocks),
            **dict.fromkeys(single, packed(1)),
            "cause_values": packed(space.slots),
            "true_strengths": packed(space.slots),
            "links": packed(space.no_link),
            "link_weights": Scratch(space.no_link + 1, np.float64 if space.size > _LONG_SUM else np.float32),
            "below": Scratch(space.deepest + 2),
            "differences": Scratch(space.deepest + 2),
            "change": Scratch(space.no_link + 1),
            "belief": Scratch(len(self.low)),
        }
        likelihood = likelihood_fields(space, self._draws, np.float32)
        del likelihood["parameters"]  # each lane has its own
        return [likelihood, packing.fields(), own]

    def _adjustable_fields(self) -> dict[str, Field]:
        current = compact(self.current)
        parameters = ou_parameters(self.hypotheses, self._draws, current.omega, current.sigma)
        rows = {"parameters": parameters, "bound": current.bound, "log_prior": self._log_priors()}
        return super()._adjustable_fields() | {name: self._packing.constants(each) for name, each in rows.items()}

    def _take_evidence(self, info: Mapping[str, Any]) -> None:
        self.shared.numbers.write(checks.array("values", info["values"]))
        self.shared.flags.write(info["held"])
