"""Bayes' rule for one factor of the posterior (Eqs. 5 and 6), and what is read from the result.

A factor is one effect with its candidate causes, and `log_weights[k]` is the log posterior of its k-th parent
configuration. The step is in the rows `o.before`, `o.after` and `o.cause_values`; `o.free` says that it is evidence.
"""

from typing import Any

from ouenvs._simd.compiler import inline
from ouenvs._simd.functions import IMPOSSIBLE, exp, log
from ouenvs._simd.memory import Rows
from ouenvs._simd.vectors import Vec, floats, where
from ouenvs.ou.likelihood import weigh_step


@inline
def update(o: Any, log_weights: Rows) -> Vec:
    """Posterior ∝ last posterior × likelihood; or the prior, at the start of an episode. Returns the largest weight."""
    free, starts, after = o.free[0] > 0, o.starts[0] > 0, o.after[0]
    weigh_step(o, o.cause_values, o.before[0], after, free & (abs(after) >= o.bound[0]))
    peak = floats(IMPOSSIBLE)
    for k in range(o.size):
        posterior = where(free, log_weights[k] + o.log_likelihood[k], log_weights[k])
        log_weights[k] = where(starts, o.log_prior[o.depth[k]], posterior)
        peak = max(peak, log_weights[k])
    return peak


@inline
def summarise(o: Any, log_weights: Rows, peak: Vec, log_total: Rows) -> None:
    """Fill `o.links`, `o.entropy`, `o.best` and `o.surprise`. The weights are rescaled, so that the largest is 1."""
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
        mean_likelihood += weight * (o.log_likelihood[k] - peak)
        subtree = weight + below[depth + 1]
        below[depth + 1] = 0
        below[depth] += subtree
        links[o.link[k]] += subtree
    share, new_log_total = 1 / below[0], log(below[0])
    below[0] = 0
    for link in range(o.slots * o.level_count):
        o.links[link] = min(links[link] * share, 1.0)
    o.entropy[0] = new_log_total - mean_log * share
    o.best[0] = -new_log_total
    o.surprise[0] = where(o.free[0] > 0, mean_likelihood * share - new_log_total + log_total[0], 0.0)
    log_total[0] = new_log_total


@inline
def log_weight_of(o: Any, log_weights: Rows, strengths: Rows) -> Vec:
    """The log weight of the configuration that has these strengths."""
    # Walk the tree, counting the slots in which a configuration differs from them.
    differences, change, found = o.differences, o.change, floats(IMPOSSIBLE)
    differences[0] = 0
    for slot in range(o.slots):
        differences[0] += strengths[slot] != 0
        for level in range(o.level_count):
            change[slot * o.level_count + level] = floats(strengths[slot] != o.levels[level]) - (strengths[slot] != 0)
    for k in range(o.size):
        differences[o.depth[k] + 1] = differences[o.depth[k]] + change[o.link[k]]
        found = where(differences[o.depth[k] + 1] == 0, log_weights[k], found)
    return found
