"""Bayes' rule for the machines of a tile of lanes.

First each lane integrates over the strengths of the machine that it tried. There a vector holds 16 nodes of a grid.
Then the integrals become beliefs, and a vector holds 16 lanes as usual.

In a fixed world the posterior is rebuilt from the counts of each kind of trial, so neither order nor rounding builds
up, and on the coarsest grid that is enough for so many trials. In a switching world it is carried forward on the
finest grid, and mixed with the prior before each trial.
"""

import math
from typing import Any

from ouenvs._simd.compiler import inline
from ouenvs._simd.functions import IMPOSSIBLE, exp, log
from ouenvs._simd.memory import Numbers, Rows, as_numbers, as_rows
from ouenvs._simd.vectors import WIDTH, Mask, Vec, any_lane, floats, lane_max, lane_sum, where
from ouenvs.buckle.grid import KINDS, kind_of
from ouenvs.core.observer_kernel import observer_kernel

# What a stream's evidence holds. Each is −1 where there was nothing to see.
TRIAL = ("machine", "cause", "effect", "hidden")
MACHINE, CAUSE, EFFECT, HIDDEN = range(4)

# One machine's belief: 3 structure probabilities, the 2 mean strengths, and for each structure the effect's
# probability when (cause, hidden) is (0, 1), (1, 0) and (1, 1). With neither it is 0.
BELIEF_SIZE, STRENGTHS, PREDICTIONS = 14, 3, 5
# What is known of each node, in `o.features`: its prior, its strengths, and the effect's probability given both causes.
PRIOR, Q_OBSERVED, Q_HIDDEN, WITH_BOTH = range(4)
_LEAST_LOG_CHANCE = -40.0  # keeps carried weights within float32's range


@inline
def _count(o: Any, counts: Numbers, kind: int) -> None:
    if o.forgetting > 0:
        for each in range(KINDS):
            counts[each * WIDTH] *= 1 - o.forgetting
    counts[kind * WIDTH] += 1


@inline
def _list_kinds(o: Any, counts: Numbers) -> tuple[int, int]:
    """Put the kinds that occurred first in `o.kinds`. Returns how many there are, and the number of trials."""
    listed, trials = 0, 0.0
    for kind in range(KINDS):
        o.kinds[listed] = kind
        listed, trials = listed + (counts[kind * WIDTH] > 0), trials + counts[kind * WIDTH]
    return listed, int(trials)


@inline
def _rebuild(o: Any, weights: Rows, first: int, last: int, log_chances: Rows, counts: Numbers, listed: int) -> Any:
    """Weights ∝ prior × Π chance ^ count, on these rows of nodes. Returns the log of what they were divided by."""
    kinds, log_prior = o.kinds, as_rows(o.log_prior)
    peaks = log_prior[first] + IMPOSSIBLE
    for row in range(first, last):
        logs = log_prior[row]
        for i in range(listed):
            logs += counts[kinds[i] * WIDTH] * log_chances[kinds[i] * o.rows + row]
        o.logs[row - first], peaks = logs, max(peaks, logs)
    peak = lane_max(peaks)
    for row in range(last - first):
        weights[row] = exp(floats(o.logs[row] - peak))
    return peak


@inline
def _carry(o: Any, weights: Rows, first: int, last: int, log_chances: Rows, switch_prob: float, share: float) -> None:
    """Weights ← ((1 − h) posterior + h × prior) × chance, where the structure has `share` times its prior chance."""
    prior, total = as_rows(o.features) + PRIOR * o.rows, floats(0)
    for row in range(last - first):
        total += weights[row]
    kept = (1 - switch_prob) * share / max(lane_sum(total), 1e-30)
    for row in range(first, last):
        chance = exp(max(floats(log_chances[row]), _LEAST_LOG_CHANCE))
        weights[row - first] = (kept * weights[row - first] + switch_prob * prior[row]) * chance


@inline
def _integrate(o: Any, weights: Rows, first: int, last: int, sums: Numbers) -> None:
    """The sum of the weights, in the place of `PRIOR`, and their sums of products with the other features."""
    mass = q_observed = q_hidden = with_both = floats(0)
    for row in range(first, last):
        weight, features = weights[row - first], as_rows(o.features) + row
        mass += weight
        q_observed += weight * features[Q_OBSERVED * o.rows]
        q_hidden += weight * features[Q_HIDDEN * o.rows]
        with_both += weight * features[WITH_BOTH * o.rows]
    sums[PRIOR * WIDTH], sums[Q_OBSERVED * WIDTH] = lane_sum(mass), lane_sum(q_observed)
    sums[Q_HIDDEN * WIDTH], sums[WITH_BOTH * WIDTH] = lane_sum(q_hidden), lane_sum(with_both)


@inline
def _weigh(o: Any, lane: int, machine: int, kind: int) -> None:
    """Take in one lane's trial, and fill its place in `o.sums` and `o.log_scales` for each structure."""
    counts, switch_prob = as_numbers(o.counts + machine * KINDS) + lane, as_numbers(o.switch_prob)[lane]
    log_chances = as_rows(o.log_chances) + as_numbers(o.rate_place)[lane] * KINDS * o.rows
    switches, is_carried = switch_prob > 0, as_numbers(o.is_carried + machine) + lane
    if not switches:
        _count(o, counts, kind)
    listed, trials = _list_kinds(o, counts)
    starts = o.starts + 3 * o.grid_for[o.most_trials if switches else min(trials, o.most_trials)]
    carried = as_rows(as_numbers(o.carried)) + (lane * o.machines + machine) * (starts[3] - starts[0])
    for h in range(3):
        first, last, log_scale = starts[h], starts[h + 1], as_numbers(o.log_scales + h) + lane
        weights = carried + (first - starts[0]) if switches else o.weights
        if not (switches and is_carried[0]):
            log_scale[0] = _rebuild(o, weights, first, last, log_chances, counts, listed)
        if switches:
            share, log_scale[0] = 3 * as_numbers(o.belief + machine * BELIEF_SIZE + h)[lane], 0
            _carry(o, weights, first, last, log_chances + kind * o.rows, switch_prob, share)
        _integrate(o, weights, first, last, as_numbers(o.sums + 4 * h) + lane)
    if switches:  # only now, since its first weights come from the trials before this one
        _count(o, counts, kind)
    is_carried[0] = switches


@inline
def _believe(o: Any, belief: Rows, log_structure: Rows) -> None:
    """One machine's belief in each lane, from `o.sums` and `o.log_scales`."""
    top = max(max(o.log_scales[0], o.log_scales[1]), o.log_scales[2])
    for h in range(3):
        log_structure[h] = floats(o.log_scales[h] - top) + log(max(o.sums[4 * h + PRIOR], 1e-37))
    best = max(max(log_structure[0], log_structure[1]), log_structure[2])
    log_total = log(exp(log_structure[0] - best) + exp(log_structure[1] - best) + exp(log_structure[2] - best))
    belief[STRENGTHS] = belief[STRENGTHS + 1] = 0
    for h in range(3):
        sums, predictions = o.sums + 4 * h, belief + PREDICTIONS + 3 * h
        inverse = 1 / max(sums[PRIOR], 1e-37)
        q_observed, q_hidden = sums[Q_OBSERVED] * inverse, sums[Q_HIDDEN] * inverse
        log_structure[h] = log_structure[h] - best - log_total
        belief[h] = exp(log_structure[h])
        belief[STRENGTHS] += belief[h] * q_observed
        belief[STRENGTHS + 1] += belief[h] * q_hidden
        # A generative cause that acts alone brings the effect with the chance of its strength.
        predictions[0], predictions[1] = q_hidden, max(q_observed, 0.0)
        predictions[2] = min(sums[WITH_BOTH] * inverse, 1.0)


@inline
def _begin(o: Any, began: Mask) -> None:
    for machine in range(o.machines):
        o.is_carried[machine] &= ~began
        for row in range(machine * KINDS, (machine + 1) * KINDS):
            o.counts[row] = where(began, 0.0, o.counts[row])
        for row in range(3 * machine, 3 * machine + 3):
            o.log_structure[row] = where(began, -math.log(3), o.log_structure[row])
        belief = o.belief + machine * BELIEF_SIZE
        for row in range(BELIEF_SIZE):
            belief[row] = where(began, o.prior_belief[row], belief[row])


@inline
def _learn(o: Any) -> tuple[Vec, Vec, Vec, Vec]:
    if any_lane(o.began[0]):  # a beginning may show a first trial as well
        _begin(o, o.began[0])
    tried = where(o.began[0] | o.stepped[0], o.numbers[MACHINE], -1.0)
    o.trial[0], o.trial[1] = tried, kind_of(o.numbers[CAUSE], o.numbers[EFFECT], o.numbers[HIDDEN])
    for lane in range(WIDTH):
        if as_numbers(o.trial)[lane] >= 0:
            _weigh(o, lane, as_numbers(o.trial)[lane], as_numbers(o.trial + 1)[lane])
    _believe(o, o.new_belief, o.new_log_structure)

    entropy, best, surprise, truth = floats(0), floats(0), floats(0), floats(0)
    for machine in range(o.machines):
        belief, logs, is_tried = o.belief + machine * BELIEF_SIZE, o.log_structure + 3 * machine, tried == machine
        for row in range(BELIEF_SIZE):
            belief[row] = where(is_tried, o.new_belief[row], belief[row])
        for h in range(3):
            earlier, logs[h] = logs[h], where(is_tried, o.new_log_structure[h], logs[h])
            entropy -= belief[h] * logs[h]
            surprise += belief[h] * (logs[h] - earlier)
        strength = o.truth[2 * machine]
        best += max(max(logs[0], logs[1]), logs[2])
        truth += where(strength == 0, logs[0], where(strength > 0, logs[1], logs[2]))
    return entropy, best, surprise, truth


KERNEL = observer_kernel(_learn)
