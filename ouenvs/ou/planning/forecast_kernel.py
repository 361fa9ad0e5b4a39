"""The compiled part of `Forecaster`. Here a vector holds 16 plans of one episode, not one plan of 16 episodes.

A plan is rolled out without noise in an imagined world. Each *rival*, another configuration of an effect's causes,
starts with the odds √(its probability ÷ the imagined one's). A step in which its mean is δ noise deviations from the
imagined one's is expected to multiply those by exp(−δ (δ − 4b) / 8). There b is how far the world's own mean is from
the imagined configuration's, which is 0 but for the local observer.
"""

import math
from typing import Any

import numpy as np

from ouenvs._simd.compiler import inline
from ouenvs._simd.functions import clip, exp, log
from ouenvs._simd.memory import Numbers, Rows, as_rows, lookup
from ouenvs._simd.program import at
from ouenvs._simd.vectors import WIDTH, Vec, floats, ints, masks, where
from ouenvs.ou.dynamics import expected_value
from ouenvs.ou.links import fill_inputs, remember
from ouenvs.ou.tasks.band import Y

# An episode's numbers. After them come its ωs, its σs, the odds of a hidden link to each variable, and recent values.
BOUND, REACH, HOLD_COST, MOVE_COST, HOLDS_LEFT, STEPS_LEFT, BAND, INFLOW, HIDDEN_RATE, OMEGAS = range(10)
DOUBT, FINE_DOUBT, COST, HITS, MISS, MEASURES = range(6)
SHAPE_POINTS = 1024  # at which a user's shape is tabulated
FINE = 0.05
_CENSORED = 1.5  # a mean counts as if it were at most so many σ beyond the bound
_LEAST_RIVAL = 0.004
_BAND_SHARPNESS = 6
_GOLDEN = (math.sqrt(5) - 1) / 2
ARGUMENTS = (int, int, int, int, int, int, np.float32, np.float32, np.int32, np.float32, np.int32, np.float32)


def kernel(
    header: Any,
    episodes: int,
    world_count: int,
    length: int,
    plans: int,
    plan_sets: int,
    check_count: int,
    numbers: Numbers,  # (episodes, number_count)
    roots: Numbers,  # (episodes, factors, options) the square root of each option's odds against the best
    worlds: Numbers,  # (episodes, world_count, factors)
    holds: Numbers,  # (plan_sets, length, hands, 3, plans) variables, positions and strides; a set for each, or one
    checks: Numbers,  # (check_count,)
    out: Numbers,  # (MEASURES, episodes, check_count, plans)
) -> None:
    f = at(header, 0)
    for episode in own_episodes(f, episodes):
        given, root = numbers + episode * f.number_count, roots + episode * f.factors * f.size
        own_worlds = worlds + episode * world_count * f.factors
        begin_episode(f, given, root, checks, check_count)
        for block in range(0, plans, WIDTH):
            plan = holds + episode % plan_sets * length * f.hands * 3 * plans + block
            forecast_plans(f, given, root, own_worlds, world_count, plan, length, plans, check_count)
            for measure in range(MEASURES):
                for check in range(check_count):
                    place = ((measure * episodes + episode) * check_count + check) * plans + block
                    as_rows(out + place)[0] = f.sums[check * MEASURES + measure]


@inline
def own_episodes(f: Any, episodes: int) -> range:
    """This piece's share of the episodes, which may be fewer than the tiles."""
    return range(f.first * WIDTH * episodes // f.lanes, f.last * WIDTH * episodes // f.lanes)


@inline
def begin_episode(f: Any, given: Numbers, roots: Numbers, checks: Numbers, check_count: int) -> None:
    """Do what all of an episode's plans share."""
    for factor in range(f.factors * (f.most_rivals > 0)):
        _pick_rivals(f, factor, roots + factor * f.size)
    for check in range(check_count):
        f.ends[check] = min(checks[check], given[STEPS_LEFT])


@inline
def forecast_plans(
    f: Any,
    given: Numbers,
    roots: Numbers,
    worlds: Numbers,
    world_count: int,
    holds: Numbers,
    length: int,
    plans: int,
    checks: int,
) -> None:
    """Fill `sums[check * MEASURES + measure]` for the first 16 of some `plans`."""
    for row in range(MEASURES * checks):
        f.sums[row] = 0
    for each in range(world_count):
        world = worlds + each * f.factors
        if _copies(f, worlds, each, world):  # it has been counted
            continue
        f.share[0] = _copies(f, worlds, world_count, world) / world_count
        for factor in range(f.factors):
            _list_terms(f, factor, world[factor], factor)
        for effect in range(f.n):
            f.world_omegas[effect] = _parameters(f, given, world[effect * f.factors_each])[0]
        _roll_out(f, given, holds, length, plans, checks)
        for factor in range(f.factors * (f.most_rivals > 0)):
            _add_doubt(f, given, factor, world[factor], roots + factor * f.size, checks)


@inline
def _copies(f: Any, worlds: Numbers, count: int, world: Numbers) -> int:
    """How many of the first `count` worlds are this one."""
    copies = 0
    for other in range(count):
        factor = 0
        while factor < f.factors and worlds[other * f.factors + factor] == world[factor]:
            factor += 1
        copies += factor == f.factors
    return copies


@inline
def _pick_rivals(f: Any, factor: int, roots: Numbers) -> None:
    """Take the likely options as they are, and let evenly spaced ones stand for the rest."""
    total, count, gathered, first = 0.0, 0, 0.0, factor * f.rival_room
    for option in range(f.size):
        total += roots[option]
    share = max((total - 1) / f.most_rivals, _LEAST_RIVAL) if f.size > f.most_rivals else _LEAST_RIVAL
    for option in range(f.size):
        weight = float(roots[option])
        if weight < share:
            gathered += weight
            weight = share if gathered >= share * ((count + 1) * _GOLDEN % 1) else 0.0
            gathered -= weight
        if weight > 0 and count < f.rival_room:
            f.rivals[first + count], f.rival_roots[first + count] = option, weight
            count += 1
    f.rival_counts[factor] = count


@inline
def _list_terms(f: Any, factor: int, option: int, place: int) -> None:
    """Note the input and the strength of each of an option's links, at a place in the lists of terms."""
    f.term_counts[place] = f.depth[option]
    for member in range(f.depth[option]):
        link, term = f.members[member * f.size + option], place * f.deepest + member
        f.term_rows[term] = f.causes[factor * f.slots + f.link_slots[link]] * f.form_count + f.link_forms[link]
        f.term_strengths[term] = f.link_strengths[link]


@inline
def _pull(f: Any, place: int, inputs: Rows) -> Vec:
    pull = floats(0)
    for term in range(place * f.deepest, place * f.deepest + f.term_counts[place]):
        pull += f.term_strengths[term] * inputs[f.term_rows[term]]
    return pull


@inline
def _parameters(f: Any, given: Numbers, option: int) -> tuple[float, float]:
    """An option's ω and σ."""
    pair = f.pair[option]
    return given[OMEGAS + f.pair_omegas[pair]], given[OMEGAS + f.omega_count + f.pair_sigmas[pair]]


@inline
def _roll_out(f: Any, given: Numbers, holds: Numbers, length: int, plans: int, checks: int) -> None:
    """Fill the traces of each step's inputs, values, means and free variables, and add up the costs and the band."""
    n, bound, width = f.n, given[BOUND], f.n * f.form_count
    move_price, per_bound = given[MOVE_COST] / (bound * bound), np.float32(1 / bound)
    for row in range(f.longest_lag * n):
        f.recent[row] = given[f.number_count - f.longest_lag * n + row]
    spent, cost, hits, miss, step = floats(0), floats(0), floats(0), floats(0), 0
    for check in range(checks):
        while step < f.ends[check]:
            inputs, means, free = f.input_trace + step * width, f.mean_trace + step * n, f.free_trace + step * n
            _find_inputs(f, bound, inputs)
            for effect in range(n):
                pull = floats(0)
                for factor in range(effect * f.factors_each, (effect + 1) * f.factors_each):
                    pull += _pull(f, factor, inputs)
                f.value_trace[step * n + effect] = f.recent[effect]
                means[effect], free[effect] = expected_value(f.recent[effect], pull, f.world_omegas[effect]), 1
                f.moved[effect] = clip(means[effect], -bound, bound)
            holding = masks(False)
            for hand in range(f.hands):
                hold = holds + (min(step, length - 1) * f.hands + hand) * 3 * plans
                variable, aim = as_rows(hold)[0], clip(as_rows(hold + plans)[0], -1.0, 1.0) * bound
                stride = min(as_rows(hold + 2 * plans)[0] * bound, given[REACH])
                for i in range(n):
                    held, value = (variable == i) & (spent < given[HOLDS_LEFT]) & (free[i] > 0), f.recent[i]
                    move = clip(aim - value, -stride, stride)
                    f.moved[i], free[i] = where(held, value + move, f.moved[i]), where(held, 0.0, free[i])
                    cost += where(held, given[HOLD_COST] + move_price * move * move, 0.0)
                    holding |= held
            spent += holding
            remember(f, f.moved, masks(False), masks(True))
            off = abs(f.moved[Y] * per_bound - given[BAND])
            square = off * off * _BAND_SHARPNESS**2
            hits, miss, step = hits + 1 / (1 + square * square), miss + off, step + 1
        sums = f.sums + check * MEASURES
        sums[COST] += f.share[0] * cost
        sums[HITS] += f.share[0] * hits
        sums[MISS] += f.share[0] * miss


@inline
def _find_inputs(f: Any, bound: float, inputs: Rows) -> None:
    rows = f.longest_lag * f.n
    for shape in range(f.own_count):
        for row in range(rows):
            point = clip((f.recent[row] * (0.5 / f.table_bound) + 0.5) * SHAPE_POINTS, 0.0, SHAPE_POINTS - 1.0)
            f.own_shapes[shape * rows + row] = lookup(f.shape_table + shape * SHAPE_POINTS, ints(point))
    if f.has_forms:
        fill_inputs(f, floats(bound))
    for row in range(f.n * f.form_count):
        inputs[row] = f.inputs[row] if f.has_forms else f.recent[row]


@inline
def _add_doubt(f: Any, given: Numbers, factor: int, truth: int, roots: Numbers, checks: int) -> None:
    """Follow one factor's rivals along the traces, and add the doubt that they leave at each checkpoint."""
    n, effect, width = f.n, factor // f.factors_each, f.n * f.form_count
    (omega, sigma), step, seen = _parameters(f, given, truth), 0, floats(0)
    edge, scale = given[BOUND] + _CENSORED * sigma, 1 / roots[truth]
    hidden_odds = given[OMEGAS + f.omega_count + f.sigma_count + effect] / f.factors_each
    if f.rival_counts[factor] == 1 and f.rivals[factor * f.rival_room] == truth and not hidden_odds:
        return
    for check in range(checks):
        while step < f.ends[check]:
            pull, mean = _pull(f, factor, f.input_trace + step * width), f.mean_trace[step * n + effect]
            f.expected[step] = clip(expected_value(f.value_trace[step * n + effect], pull, omega), -edge, edge)
            f.bias[step] = 4 * (clip(mean, -edge, edge) - f.expected[step])
            seen += f.free_trace[step * n + effect] * clip(0.5 + (given[BOUND] - abs(mean)) * (0.3 / sigma), 0.0, 1.0)
            step += 1
        f.seen[check], f.odds[check] = seen, hidden_odds * exp(-given[HIDDEN_RATE] * seen)
    for place in range(factor * f.rival_room, factor * f.rival_room + f.rival_counts[factor]):
        if f.rivals[place] != truth:
            _follow(f, given, factor, f.rivals[place], f.rival_roots[place] * scale, sigma, edge, checks)
    for check in range(checks):
        f.sums[check * MEASURES + DOUBT] += f.share[0] * log(1 + f.odds[check])
        f.sums[check * MEASURES + FINE_DOUBT] += f.share[0] * log(1 + f.odds[check] * (1 / FINE))


@inline
def _follow(
    f: Any, given: Numbers, factor: int, rival: int, start: float, sigma: float, edge: float, checks: int
) -> None:
    """Add one rival's odds at each checkpoint."""
    n, effect, width = f.n, factor // f.factors_each, f.n * f.form_count
    omega, own_sigma = _parameters(f, given, rival)
    variances = sigma * sigma + own_sigma * own_sigma
    apart = 0.5 * math.log(variances / (2 * sigma * own_sigma)) if own_sigma != sigma else 0.0  # a step, by σ alone
    _list_terms(f, factor, rival, f.factors)
    odds, distance, step, rate = floats(start), floats(0), 0, np.float32(-0.25 / variances)
    for check in range(checks):
        while step < f.ends[check]:
            pull = _pull(f, f.factors, f.input_trace + step * width)
            delta = clip(expected_value(f.value_trace[step * n + effect], pull, omega), -edge, edge) - f.expected[step]
            distance += f.free_trace[step * n + effect] * delta * (delta - f.bias[step])
            if given[INFLOW] > 0:  # where causes change, each step brings every rival back a little
                odds, distance = min((odds + given[INFLOW]) * exp(min(rate * distance, 20.0)), 1e20), floats(0)
            step += 1
        f.odds[check] += odds * exp(min(rate * distance - apart * f.seen[check], 30.0))
