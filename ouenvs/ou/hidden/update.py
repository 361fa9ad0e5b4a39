"""The compiled part of the live observers: it takes each lane's banks through a step, and sums them up."""

import math
from typing import Any

import numpy as np

from ouenvs._simd.compiler import inline
from ouenvs._simd.functions import IMPOSSIBLE, LN2, exp
from ouenvs._simd.memory import Rows, as_numbers, as_rows, lookup
from ouenvs._simd.state import Baked, Field, Lanes, Scratch, Table, tile_count
from ouenvs._simd.vectors import WIDTH, Vec, doubles, floats, lane_max, lane_sum, where
from ouenvs.core.observer_kernel import TRUTH_GAIN, observer_kernel
from ouenvs.ou.hidden.bank import Banks, step_bank
from ouenvs.ou.truth import HIDDEN, part

_ENTROPY, _BEST, _SURPRISE, _TRUTH = range(4)
_LONG_SUM = 1000  # past this many blocks, float32 sums would drift


@inline
def learn_banks(o: Any) -> tuple[Vec, Vec, Vec, Vec]:
    """What `observer_kernel` asks for, as far as it concerns the banks. `o.recent` are the values before the step."""
    before, after = as_numbers(o.bank_step), as_numbers(o.bank_step + 1)
    for row in range(4):
        o.totals[row] = 0
    for lane in range(WIDTH):
        episode = _of(o.episode_number, lane) - 1
        for place in range(o.bank_count if episode >= 0 else 0):
            bank, first, peak = episode * o.bank_count + place, place * o.width, 0.0
            if _of(o.began, lane):
                peak = _begin(o, bank, lane)
            elif _of(o.stepped, lane):
                for i in range(o.width):
                    before[i] = _of(o.recent + (first + i), lane)
                    after[i] = math.nan if _of(o.flags + (first + i), lane) else _of(o.numbers + (first + i), lane)
                omega, sigma, bound = _of(o.dynamics, lane), _of(o.dynamics + 1, lane), _of(o.dynamics + 2, lane)
                peak = step_bank(o, bank, before, after, omega, sigma, bound)
            log_weights = o.graph_weights + bank * o.network_blocks * o.choice_count
            _show(o, lane, first, 1 / _summarise(o, log_weights, peak, lane, o.bank_log_total + place))
            if o.gain_kind == TRUTH_GAIN:
                log_truth = _log_true_weight(o, log_weights, lane, first) - _of(o.bank_log_total + place, lane)
                as_numbers(o.totals + _TRUTH)[lane] += log_truth
    return o.totals[_ENTROPY], o.totals[_BEST], o.totals[_SURPRISE], o.totals[_TRUTH]


@inline
def _of(rows: Rows, lane: int) -> Any:
    return as_numbers(rows)[lane]


@inline
def _begin(o: Any, bank: int, lane: int) -> float:
    """Set a bank to the prior, and return its largest log weight."""
    peak = floats(IMPOSSIBLE)
    for k in range(o.choice_count):
        present = 0
        for i in range(o.width):
            present += o.hidden_links[k * o.width + i] != 0
        for block in range(o.network_blocks):
            seen, row = as_rows(o.links_present)[block], (bank * o.network_blocks + block) * o.choice_count + k
            prior = lookup(as_numbers(o.graph_priors + present) + lane, max(seen, 0) * WIDTH) + LN2 * o.mirrored[k]
            o.graph_weights[row], o.means[row], o.variances[row] = where(seen < 0, IMPOSSIBLE, prior), 0, 0
            peak = max(peak, o.graph_weights[row])
    return lane_max(peak)


@inline
def _summarise(o: Any, log_weights: Rows, peak: float, lane: int, log_total: Rows) -> float:
    """Rescale the weights so that the largest is 1, sum them by link and by choice, and return their total."""
    strengths, by_link, by_choice = o.strength_total, o.by_link, o.by_choice
    for row in range(o.link_count * strengths):
        by_link[row] = 0
    for k in range(o.choice_count):
        by_choice[k] = 0
    total, mean_log, mean_added = doubles(0), doubles(0), doubles(0)
    for block in range(o.network_blocks):
        network, logs, added = floats(0), floats(0), floats(0)
        for k in range(o.choice_count):
            row = block * o.choice_count + k
            log_weights[row] = shifted = max(log_weights[row] - peak, IMPOSSIBLE)
            weight = exp(shifted)
            network, logs, added = network + weight, logs + weight * shifted, added + weight * (o.added[row] - peak)
            by_choice[k] += weight
        total, mean_log, mean_added = total + network, mean_log + logs, mean_added + added
        for link in range(o.link_count):
            strength = as_rows(o.seen_links)[block * o.link_count + link]
            for place in range(strengths):
                by_link[link * strengths + place] += where(strength == o.all_strengths[place], network, 0.0)
    whole = lane_sum(total)
    log_whole = math.log(whole)
    as_numbers(o.totals + _ENTROPY)[lane] += log_whole - lane_sum(mean_log) / whole
    as_numbers(o.totals + _BEST)[lane] -= log_whole
    if _of(o.stepped, lane) and not _of(o.began, lane):
        as_numbers(o.totals + _SURPRISE)[lane] += lane_sum(mean_added) / whole - log_whole + _of(log_total, lane)
    as_numbers(log_total)[lane] = log_whole
    return whole


@inline
def _show(o: Any, lane: int, first: int, share: float) -> None:
    """Write a bank's marginals into the belief."""
    strengths = o.strength_total
    for row in range(o.link_count * strengths):
        as_numbers(o.belief + row)[lane] = min(lane_sum(o.by_link[row]) * share, 1.0)
    hidden = o.belief + (o.n * (o.n - 1) + first) * strengths
    for row in range(o.width * strengths):
        as_numbers(hidden + row)[lane] = 0
    for k in range(o.choice_count):
        probability = lane_sum(o.by_choice[k]) * share
        for i in range(o.width):
            entry = as_numbers(hidden + (i * strengths + o.hidden_places[k * o.width + i]))
            entry[lane] = min(entry[lane] + probability, 1.0)


@inline
def _log_true_weight(o: Any, log_weights: Rows, lane: int, first: int) -> float:
    network, found = 0, IMPOSSIBLE
    for cause in range(o.width):
        for effect in range(o.width):
            if cause != effect:
                network *= o.strength_total
                for place in range(o.strength_total):
                    network += place * (_of(o.truth + (cause * o.n + effect), lane) == o.all_strengths[place])
    for k in range(o.choice_count):
        same, mirror = True, True
        for i in range(o.width):
            strength = _of(part(o.truth, o.n, HIDDEN) + (first + i), lane)
            same &= strength == o.hidden_links[k * o.width + i]
            mirror &= strength == -o.hidden_links[k * o.width + i]
        if same or mirror:
            found = _of(log_weights + (network // WIDTH * o.choice_count + k), network % WIDTH)
    return found


@inline
def _learn(o: Any) -> tuple[Vec, Vec, Vec, Vec]:
    summary = learn_banks(o)
    for i in range(o.n):
        o.recent[i] = where(o.began[0] | o.stepped[0], o.numbers[i], o.recent[i])
    return summary


KERNEL = observer_kernel(_learn)


def update_fields(banks: Banks, log_total: Lanes) -> dict[str, Field]:
    """What `learn_banks` needs, beside `n`, `recent`, `belief`, and each lane's `dynamics` and `graph_priors`."""
    graphs, strengths, blocks = banks.graphs, banks.graphs.model.strengths, tile_count(banks.graphs.network_count)
    numbers, sums = Lanes(log_total.lanes, 1, np.int64), np.float64 if blocks > _LONG_SUM else np.float32
    numbers.flat[:] = np.arange(1, log_total.lanes + 1)  # 0 where a tile has lanes to spare
    spare = blocks * WIDTH - graphs.network_count
    return banks.fields() | {
        "episode_number": numbers,
        "bank_count": graphs.banks,
        "bank_log_total": log_total,
        "strength_total": Baked(len(strengths)),
        "all_strengths": Table(strengths),
        "hidden_places": Table(np.searchsorted(strengths, graphs.hidden), np.int32),
        "mirrored": Table(graphs.mirrored),
        "links_present": Table(np.pad(graphs.links_present, (0, spare), constant_values=-1), np.int32),
        "bank_step": Scratch(2, np.float64),
        "totals": Scratch(4, np.float64),
        "by_link": Scratch(graphs.link_count * len(strengths), sums),
        "by_choice": Scratch(len(graphs.hidden), sums),
    }
