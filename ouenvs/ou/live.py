"""The compiled observer of an OU network, normative, local or focused: it takes each factor through `update.py`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouenvs import checks
from ouenvs._simd.compiler import inline, only_with
from ouenvs._simd.functions import clip
from ouenvs._simd.memory import Rows
from ouenvs._simd.packing import Packing, in_block, packed
from ouenvs._simd.state import Field, Lanes, Scratch, Table, baked_if
from ouenvs._simd.vectors import Vec, doubles, floats, where
from ouenvs.core.observer_kernel import TRUTH_GAIN, observer_kernel
from ouenvs.core.settings import Array, compact
from ouenvs.ou.attention import Attention, next_focus
from ouenvs.ou.dynamics import options_of
from ouenvs.ou.likelihood import likelihood_fields, ou_draws, ou_parameters, step_cost
from ouenvs.ou.links import fill_inputs, remember
from ouenvs.ou.observer import SliderObserver, belief_sizes
from ouenvs.ou.truth import LAG, OMEGA, SHAPE, SIGMA, part
from ouenvs.ou.update import log_true_weight, summarise, update

_LONG_SUM = 20_000  # past this many configurations, float32 sums would drift by more than 1e-4
# In a batch of small networks the loops are too short to pay for themselves, so their lengths are compiled in.
_SHAPE = (
    *("n", "slots", "level_count", "size", "depth", "link", "factors", "effects", "causes", "places"),
    *("tree_size", "strength_count", "zero_place", "columns", "abreast", "blocks", "belief_size", "gain_kind"),
)


@only_with("inputs", lambda o: o.recent)
def _inputs(o: Any) -> Rows:
    return o.inputs if o.has_forms else o.recent


@only_with("focus")
def _attend(o: Any, factor: int, place: int) -> None:
    focus = o.focus[o.causes[factor * o.slots]] if o.is_focused else floats(1)
    in_block(o, o.step_weight, place)[0] = focus * o.evidence_weight
    in_block(o, o.moves, place)[0] = o.stepped[0]


@only_with("focus")
def _shift_focus(o: Any) -> None:
    for i in range(o.n):
        shifted = next_focus(where(o.began[0], 0.0, o.focus[i]), o.flags[i], o.decay)
        o.focus[i] = where(o.began[0] | o.stepped[0], shifted, o.focus[i])


@inline
def _gather(o: Any, factor: int, place: int) -> None:
    """Hand one factor its part of the step."""
    n, effect, inputs = o.n, o.effects[factor], _inputs(o)
    in_block(o, o.before, place)[0], in_block(o, o.after, place)[0] = o.recent[effect], o.numbers[effect]
    in_block(o, o.free, place)[0] = o.stepped[0] & ~o.flags[effect]  # a held variable's step is no evidence
    in_block(o, o.starts, place)[0] = o.began[0]
    _attend(o, factor, place)
    if o.switches:
        in_block(o, o.moves, place)[0] = o.stepped[0] & (o.switch_prob[0] > 0)
    if o.gain_kind == TRUTH_GAIN and o.pairs > 1:
        pair = part(o.truth, n, OMEGA)[effect] * o.sigma_count + part(o.truth, n, SIGMA)[effect]
        in_block(o, o.true_pair, place)[0] = pair
    for slot in range(o.slots):
        cause = o.causes[factor * o.slots + slot]
        for form in range(o.form_count):
            in_block(o, o.cause_values, place)[slot * o.form_count + form] = inputs[cause * o.form_count + form]
        if o.gain_kind == TRUTH_GAIN:
            link = cause * n + effect
            in_block(o, o.true_strengths, place)[slot] = o.truth[link]
            if o.form_count > 1:
                true_form = part(o.truth, n, LAG)[link] * o.shape_count + part(o.truth, n, SHAPE)[link]
                in_block(o, o.true_forms, place)[slot] = true_form


@inline
def _show(o: Any, factor: int, place: int) -> None:
    """Add one factor's marginals to the belief."""
    found, forms = in_block(o, o.links, place), o.form_count
    for slot in range(o.slots):
        link = o.places[factor * o.slots + slot]
        belief, absent = o.belief + link * o.strength_count, floats(1)
        for level in range(o.level_count):
            kinds = found + (slot * o.level_count + level) * forms
            probability = kinds[0]
            for form in range(1, forms):
                probability = min(probability + kinds[form], 1.0)
            belief[level + (level >= o.zero_place)] = probability
            absent -= probability
            if forms > 1:
                _add_marginals(o, kinds, o.lag_count, o.shape_count, LAG - 1, link, 1.0)
        if o.zero_place <= o.level_count:
            belief[o.zero_place] = clip(absent, 0.0, 1.0)
    if o.pairs > 1:  # the local observer has several factors for an effect, and shows their mean
        pairs, share = found + o.slots * o.level_count * forms, o.n / o.factors
        _add_marginals(o, pairs, o.omega_count, o.sigma_count, OMEGA - 1, o.effects[factor], share)


@only_with("inputs")
def _add_marginals(o: Any, joint: Rows, height: int, width: int, first_part: int, owner: int, share: float) -> None:
    """Add the row sums and the column sums of a table of probabilities to two parts of the belief, where they vary."""
    by_row = o.belief + o.part_starts[first_part] + owner * height
    by_column = o.belief + o.part_starts[first_part + 1] + owner * width
    for row in range(height):
        for column in range(width):
            if height > 1:
                by_row[row] = min(by_row[row] + share * joint[row * width + column], 1.0)
            if width > 1:
                by_column[column] = min(by_column[column] + share * joint[row * width + column], 1.0)


@inline
def _learn(o: Any) -> tuple[Vec, Vec, Vec, Vec]:
    entropy, best, surprise, truth = doubles(0), floats(0), floats(0), doubles(0)  # the gain is a small difference
    if o.has_forms:
        fill_inputs(o, o.input_bound[0])
    if o.form_count > 1 or o.pairs > 1:
        for row in range(o.part_starts[0], o.belief_size):
            o.belief[row] = 0
    for block in range(o.blocks):
        log_weights, weights = o.log_weights + block * o.size, o.weights + block * (o.size + o.pairs)
        first = block * o.abreast
        factors = min(o.abreast, o.factors - first)
        for place in range(factors):
            _gather(o, first + place, place)
        summarise(o, log_weights, weights, update(o, log_weights, weights), o.log_total + block)
        if o.gain_kind == TRUTH_GAIN:
            o.log_truth[0] = log_true_weight(o, log_weights) + o.best[0]
        for place in range(factors):
            entropy += in_block(o, o.entropy, place)[0]
            best += in_block(o, o.best, place)[0]
            surprise += in_block(o, o.surprise, place)[0]
            truth += in_block(o, o.log_truth, place)[0]
            _show(o, first + place, place)
    if o.has_forms:
        remember(o, o.numbers, o.began[0], o.stepped[0])
    _shift_focus(o)
    for i in range(o.n):  # without the 0, this would become a masked store, which is slow without AVX-512
        o.recent[i] = where(o.began[0] | o.stepped[0], o.numbers[i], o.recent[i] + 0)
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
        if self._weights.rows:
            totals = np.exp(weights).reshape(*weights.shape[:2], self.hypotheses.pairs, -1).sum(-1)
            self._packing.write(self._weights, np.concatenate([np.exp(weights), totals], -1))

    def _recent_values(self) -> Array:
        rows: Any = self.program.fields["recent"]
        return rows.read()

    def _log_weights_of(self, lanes: NDArray[np.intp]) -> Array:
        return self._packing.take(self._stored, lanes)

    def _fields(self) -> list[Mapping[str, Field]]:
        space, model, lanes = self.hypotheses, self.hypotheses.model, self.lanes
        n, effects, strengths = model.n, space.effects[:, None], model.strengths
        self._draws = ou_draws(space, self.settings.parameters)
        self._packing = packing = Packing(lanes, len(space.effects))
        self._stored = Lanes(lanes, packing.blocks * space.size)
        self._weights = Lanes(lanes, packing.blocks * (space.size + space.pairs) * (model.switch_prob > 0))
        self.low = np.zeros(sum(sizes := belief_sizes(model).values()), np.float32)
        is_small = space.size <= 9 and n <= 3 and packing.abreast == 1 and self.settings.parameters == "known"
        self._baked, self._tile_cost = (
            _SHAPE * is_small,
            packing.blocks * 2 * step_cost(space, self._draws),
        )
        single = ("before", "after", "free", "moves", "starts", "true_pair", "entropy", "best", "surprise", "log_truth")
        own: dict[str, Field] = {
            "n": n,
            "levels": Table(model.levels),
            "effects": Table(effects, np.int32),
            "causes": Table(space.causes, np.int32),
            "places": Table(space.causes * (n - 1) + effects - (effects > space.causes), np.int32),
            "strength_count": len(strengths),
            "part_starts": Table(np.cumsum(list(sizes)), np.int64),
            "omega_count": len(model.omegas),
            "sigma_count": len(model.sigmas),
            **baked_if(not model.features, switches=model.switch_prob > 0),
            "zero_place": strengths.index(0) if 0 in strengths else len(strengths) + 1,
            "weights": self._weights,
            "log_weights": self._stored,
            "log_total": Lanes(lanes, packing.blocks),
            **dict.fromkeys(single, packed(1)),
            "cause_values": packed(space.slots * model.forms.count),
            "true_forms": packed(space.slots),
            "true_strengths": packed(space.slots),
            "links": packed(space.no_link + space.pairs),
            "link_weights": Scratch(space.no_link + space.pairs, np.float64 if space.size > _LONG_SUM else np.float32),
            "below": Scratch(space.deepest + 2),
            "differences": Scratch(space.deepest + 2),
            "change": Scratch(space.no_link + space.pairs),
            "belief": Scratch(len(self.low)),
        }
        if (attention := Attention.of(str(self.settings.observer))).is_limited:
            own |= {"focus": Lanes(lanes, n), "is_focused": attention.name == "focused", "step_weight": packed(1)}
            own |= {"decay": attention.decay, "evidence_weight": attention.weight, "forgetting": attention.forgetting}
        likelihood = likelihood_fields(space, self._draws, np.float32)
        del likelihood["parameters"]  # each lane has its own
        return [likelihood, packing.fields(), model.forms.fields(n, lanes, np.float32, not model.features), own]

    def _adjustable_fields(self) -> dict[str, Field]:
        current, space, log_prior = compact(self.current), self.hypotheses, self._log_priors()
        omega, sigma = (options_of(space.model, current, name) for name in ("omega", "sigma"))
        by_factor = {
            "parameters": ou_parameters(space, self._draws, omega, sigma),
            "bound": current.bound,
            "log_prior": log_prior,
            "stay": 1 - current.switch_prob,
            "redrawn": current.switch_prob[:, None] * np.exp(log_prior) * space.pairs,
        }
        by_lane = {"input_bound": Lanes.holding(current.bound), "switch_prob": Lanes.holding(current.switch_prob)}
        packed_rows = {name: self._packing.constants(each) for name, each in by_factor.items()}
        return super()._adjustable_fields() | by_lane | packed_rows

    def _before_kernel(self) -> None:
        self.model.forms.apply_own(self.program.fields)

    def _needs_numpy(self) -> bool:
        return bool(self.model.forms.own)

    def _take_evidence(self, info: Mapping[str, Any]) -> None:
        self.shared.numbers.write(checks.array("values", info["values"]))
        self.shared.flags.write(info["held"])
