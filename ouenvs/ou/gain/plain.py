"""The expected gain where links have no lags or shapes, and ω and σ are known. It is compiled.

Values are shares of the bound. A factor's *pull* is Σ θ x over its causes, so its mean and its variance follow from the
mean and the covariance of the strengths θ. The observer's rows are read in place, so factors are packed as its are.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouenvs._simd.compiler import inline
from ouenvs._simd.functions import clip, exp, log
from ouenvs._simd.layout import read_matrix, write_rows
from ouenvs._simd.memory import Numbers, Rows, load_first
from ouenvs._simd.packing import in_block, packed
from ouenvs._simd.program import Program, at
from ouenvs._simd.state import Field, Scratch, Table
from ouenvs._simd.vectors import WIDTH, Vec, any_lane, floats, where
from ouenvs.core.settings import Array, compact
from ouenvs.core.task import slices
from ouenvs.ou.dynamics import expected_value
from ouenvs.ou.gain.outlook import LEAST_LOG_WEIGHT, Outlook, hand_reach, seen_share
from ouenvs.ou.live import LiveObserver

_SHAPE = ("n", "slots", "size", "factors", "columns", "abreast", "blocks", "effects", "causes", "depth", "link_count")
_ARGUMENTS = (bool, np.float32, int, np.float32, np.float32)
# Breaks ties. To the local observer up and down are often worth the same, but holds that all go one way mislead it.
_FOR_LONG_MOVES = 1e-5
_NO_HOLDS = np.zeros(1, np.float32)


class PlainGain:
    """`ExpectedGain` for the paper's links."""

    def __init__(self, observer: LiveObserver) -> None:
        self._observer, self._current, space = observer, observer.current, observer.hypotheses
        n, slots, packing, links = space.model.n, space.slots, observer._packing, space.model.n * (space.model.n - 1)
        # The parts of the result, in order. After the scores comes the best move.
        sizes = {"scores": 2 * n + 2, "now": n, "following": n, "doubt": n, "of_links": 3 * links}
        self._parts, self._rows = list(slices(sizes).values()), sum(sizes.values())
        self._link_shape = (3, n, n - 1, -1)
        self._sides = np.tile(np.array([1, -1], np.float32), n)[:, None]
        self._all = np.ones(observer.lanes, bool)
        link_slots, levels = np.divmod(range(space.no_link), len(space.model.levels))
        theirs = ("n", "slots", "size", "effects", "causes", "depth", "link", "log_weights", "recent", "below")
        fields: dict[str, Field] = {
            **{name: observer.program.fields[name] for name in theirs},
            **{name: Scratch(size) for name, size in sizes.items()},
            **{name: Scratch(n) for name in ("values", "drifted", "placed")},
            "link_count": links,
            "members": Table(space.members, np.int16),
            "link_slots": Table([*link_slots, 0], np.int32),
            "link_strengths": Table([*np.take(space.model.levels, levels), 0]),
            "moments": Scratch(packing.blocks * slots * (slots + 1)),
            "inputs": packed(slots + 1),
            "along": Scratch(slots),
            "found": packed(5),
        }
        groups, cost = [fields, packing.fields(), self._adjustable()], packing.blocks * (12 * space.size + 60 * slots)
        baked = _SHAPE * bool(observer._baked)
        self._program = Program(_kernel, _ARGUMENTS, observer.lanes, groups, cost, baked)

    def _adjustable(self) -> dict[str, Field]:
        current = compact(self._current)
        precision = current.bound / current.sigma
        rows = {"omega": current.omega, "bound": current.bound, "precision": precision, "reach": hand_reach(current)}
        rows["sharpness"] = np.minimum((current.omega * precision) ** 2, 1e20)
        return {name: self._observer._packing.constants(each) for name, each in rows.items()}

    def outlook(self, lanes: NDArray[np.intp] | slice, stride: float, limit: float, held: Array | None) -> Outlook:
        """As in `ExpectedGain`. Tiles that hold none of the `lanes` are skipped."""
        if self._current is not self._observer.current:
            self._current = self._observer.current
            self._program.replace(self._adjustable())
        wanted, pace = self._all, np.array((stride, limit), np.float32)
        if not isinstance(lanes, slice):
            wanted = ~wanted
            wanted[lanes] = True
        out = np.empty((self._rows, len(wanted)), np.float32)
        self._program.run(wanted, pace, held is not None, _NO_HOLDS if held is None else held, out)
        out = out[:, lanes] if isinstance(lanes, slice) else out.take(lanes, 1)
        scores, now, following, doubt, of_links = map(out.__getitem__, self._parts)
        links, positions = of_links.reshape(self._link_shape), self._sides if limit == 1 else self._sides * limit
        return Outlook(
            scores[:-1], scores[-1].astype(np.intp), now, following, doubt, links[0], links[1], links[2], positions
        )


def _kernel(header: Any, wanted: Numbers, pace: Numbers, has_holds: int, holds: Numbers, out: Numbers) -> None:
    for tile in range(at(header, 0).first, at(header, 0).last):
        g, start = at(header, tile), tile * WIDTH
        n, count = g.n, min(WIDTH, g.lanes - start)
        if not any_lane(load_first(wanted + start, count)):
            continue
        for i in range(n):
            g.placed[i], g.drifted[i], g.now[i], g.following[i], g.doubt[i] = np.nan, 0, 0, 0, 0
            g.scores[2 * i] = g.scores[2 * i + 1] = 0
        if has_holds:
            read_matrix(holds + start * n, n, count, g.placed)
        for i in range(n):
            g.values[i] = where(g.placed[i] == g.placed[i], g.placed[i], g.recent[i] / g.bound[0])
        for block in range(g.blocks):
            _this_step(g, block)
        for i in range(n):
            g.drifted[i] = clip(expected_value(g.values[i], g.drifted[i], g.omega[0]), -1.0, 1.0)
        for block in range(g.blocks):
            _next_step(g, block, pace[0], pace[1])
        watching = floats(0)
        for i in range(n):
            watching += g.now[i] + g.following[i]
            g.doubt[i] = log(g.doubt[i] + 1e-6)
        for move in range(2 * n):  # a held variable's own step is lost
            g.scores[move] += watching - g.now[move >> 1]
        g.scores[2 * n], best, most = watching, floats(2 * n), watching
        for move in range(2 * n - 1, -1, -1):
            best, most = where(g.scores[move] >= most, move, best), max(g.scores[move], most)
        g.scores[2 * n + 1], row = best, 0
        for rows, height in (
            (g.scores, 2 * n + 2),
            (g.now, n),
            (g.following, n),
            (g.doubt, n),
            (g.of_links, 3 * g.link_count),
        ):
            write_rows(rows, height, count, out + row * g.lanes + start, g.lanes)
            row += height


@inline
def _this_step(g: Any, block: int) -> None:
    """Find a block's moments, and add to its effects' gain `now`, their `doubt`, and their pull in `drifted`."""
    mean, first = g.moments + block * g.slots * (g.slots + 1), block * g.abreast
    _gather(g, first, g.placed)
    is_settled = g.inputs[g.slots] == g.inputs[g.slots]
    g.found[0] = _find_moments(g, g.log_weights + block * g.size, where(is_settled, 0.0, -np.inf), mean) - 1
    _gather(g, first, g.values)
    pull, unsure = _spread(g, mean)
    g.found[1], g.found[2] = pull, _nats(g, unsure, expected_value(g.inputs[g.slots], pull, g.omega[0]))
    for place in range(min(g.abreast, g.factors - first)):
        found, effect = in_block(g, g.found, place), g.effects[first + place]
        g.doubt[effect] += found[0]
        g.drifted[effect] += found[1]
        g.now[effect] += found[2]


@inline
def _next_step(g: Any, block: int, stride: float, limit: float) -> None:
    """Add to the gain of the `following` step, and to the `scores` what it gains from each move of a cause."""
    mean, first, links = g.moments + block * g.slots * (g.slots + 1), block * g.abreast, g.link_count
    places, step = min(g.abreast, g.factors - first), min(g.reach[0], stride)
    _gather(g, first, g.drifted)
    pull, unsure = _spread(g, mean)
    aim = expected_value(g.inputs[g.slots], pull, g.omega[0])
    base = g.found[0] = _nats(g, unsure, aim)
    for place in range(places):
        g.following[g.effects[first + place]] += in_block(g, g.found, place)[0]
    for slot in range(g.slots):
        for place in range(places):
            in_block(g, g.found, place)[0] = g.values[g.causes[(first + place) * g.slots + slot]]
        value, along, variance = g.found[0], g.along[slot], max(mean[(slot + 1) * g.slots + slot], 0.0)
        for down in range(2):
            shift = clip(floats(limit * (1 - 2 * down)), value - step, value + step) - g.inputs[slot]
            moved = unsure + shift * (2 * along + shift * variance)
            change = _nats(g, moved, aim + g.omega[0] * mean[slot] * shift) - base
            g.found[down] = change * (1 + _FOR_LONG_MOVES * abs(shift))
        g.found[2], g.found[3], g.found[4] = mean[slot], variance, along / np.sqrt(variance * unsure + 1e-9)
        for place in range(places):
            found, link = in_block(g, g.found, place), (first + place) * g.slots + slot
            g.scores[2 * g.causes[link]] += found[0]
            g.scores[2 * g.causes[link] + 1] += found[1]
            g.of_links[link], g.of_links[links + link], g.of_links[2 * links + link] = found[2], found[3], found[4]


@inline
def _gather(g: Any, first: int, values: Rows) -> None:
    """Fill `inputs` with each factor's causes, and then its effect."""
    for place in range(min(g.abreast, g.factors - first)):
        inputs = in_block(g, g.inputs, place)
        for slot in range(g.slots):
            inputs[slot] = values[g.causes[(first + place) * g.slots + slot]]
        inputs[g.slots] = values[g.effects[first + place]]


@inline
def _find_moments(g: Any, log_weights: Rows, least: Vec, mean: Rows) -> Vec:
    """Fill the rows of the strengths' means, and after them their covariances. Returns the sum of the weights.

    Configurations with a log weight below `least` do not count. All in a subtree share the links on the way to it.
    """
    slots, below, products = g.slots, g.below, mean + g.slots
    for row in range(slots * (slots + 1)):
        mean[row] = 0
    for k in range(g.size - 1, -1, -1):
        depth, log_weight = g.depth[k], log_weights[k]
        subtree = exp(where(log_weight < least, LEAST_LOG_WEIGHT, max(log_weight, LEAST_LOG_WEIGHT))) + below[depth + 1]
        below[depth + 1] = 0
        below[depth] += subtree
        slot, weighted = g.link_slots[g.link[k]], subtree * g.link_strengths[g.link[k]]
        mean[slot] += weighted
        for member in range(depth):  # its own link, and those of earlier slots
            other = g.members[member * g.size + k]
            products[slot * slots + g.link_slots[other]] += weighted * g.link_strengths[other]
    total, share = below[0], 1 / below[0]
    below[0] = 0
    for slot in range(slots):
        mean[slot] *= share
        for other in range(slot + 1):
            covariance = products[slot * slots + other] * share - mean[slot] * mean[other]
            products[slot * slots + other] = products[other * slots + slot] = covariance
    return total


@inline
def _spread(g: Any, mean: Rows) -> tuple[Vec, Vec]:
    """The pull's mean and variance at the `inputs`. `along` is left with each strength's covariance with it."""
    pull, variance = floats(0), floats(0)
    for slot in range(g.slots):
        along = floats(0)
        for other in range(g.slots):
            along += mean[(slot + 1) * g.slots + other] * g.inputs[other]
        g.along[slot] = along
        pull += mean[slot] * g.inputs[slot]
        variance += along * g.inputs[slot]
    return pull, max(variance, 0.0)


@inline
def _nats(g: Any, variance: Vec, aim: Vec) -> Vec:
    """What a step tells, from the pull's variance, about an effect that heads for `aim`."""
    return 0.5 * log(1 + g.sharpness[0] * max(variance, 0.0)) * seen_share(aim, g.precision[0])
