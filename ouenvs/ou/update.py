"""Bayes' rule for one factor of the posterior (Eqs. 5 and 6), and what is read from the result.

A factor is one effect with its candidate causes, and `log_weights[k]` is the log posterior of its k-th parent
configuration. The step is in the rows `o.before`, `o.after` and `o.cause_values`; `o.free` says that it is evidence.
Where causes can change, `weights` keeps the same posterior without logs, and then its sum for each pair of ω and σ.
"""

from typing import Any

from ouenvs._simd.compiler import inline, only_with
from ouenvs._simd.functions import IMPOSSIBLE, exp, log
from ouenvs._simd.memory import Rows
from ouenvs._simd.vectors import Vec, floats, where
from ouenvs.ou.likelihood import weigh_step


@inline
def update(o: Any, log_weights: Rows, weights: Rows) -> Vec:
    """Posterior ∝ last posterior × likelihood; or the prior, at the start of an episode. Returns the largest weight."""
    starts, after = o.starts[0] > 0, o.after[0]
    weigh_step(o, o.cause_values, o.before[0], after, (o.free[0] > 0) & (abs(after) >= o.bound[0]))
    _discount(o, log_weights)
    free, peak = o.free[0] > 0, floats(IMPOSSIBLE)
    if o.switches:
        _change(o, log_weights, weights)
    for k in range(o.size):
        posterior = where(free, log_weights[k] + o.log_likelihood[k], log_weights[k])
        log_weights[k] = where(starts, o.log_prior[o.depth[k]], posterior)
        peak = max(peak, log_weights[k])
    return peak


@only_with("focus")
def _discount(o: Any, log_weights: Rows) -> None:
    """Scale the step's log likelihood by the attention paid, and add the pull of forgetting toward the prior."""
    for k in range(o.size):
        prior = o.log_prior[o.depth[k]]
        forgotten = where(prior > IMPOSSIBLE / 2, o.forgetting * (prior - log_weights[k]), 0.0)
        o.log_likelihood[k] = where(o.free[0] > 0, o.step_weight[0] * o.log_likelihood[k], 0.0) + forgotten
    o.free[0] = o.moves[0]  # a held effect's causes are forgotten too


@only_with("inputs")
def _change(o: Any, log_weights: Rows, weights: Rows) -> None:
    """p ← (1 − h) p + h × prior, among the configurations that share an ω and a σ.

    `weights` is left with the old log weights, from which `summarise` takes the surprise.
    """
    stay, least = o.stay[0], where(o.moves[0] > 0, floats(1e-34), floats(1e34))  # a lane that stands keeps its weights
    for pair in range(o.pairs):
        total = weights[o.size + pair]
        for k in range(pair * o.tree_size, (pair + 1) * o.tree_size):
            mixed = stay * weights[k] + o.redrawn[o.depth[k]] * total
            weights[k] = log_weights[k]
            log_weights[k] = where(mixed > least, log(mixed), weights[k])


@inline
def summarise(o: Any, log_weights: Rows, weights: Rows, peak: Vec, log_total: Rows) -> None:
    """Fill `o.links`, `o.entropy`, `o.best` and `o.surprise`. The weights are rescaled, so that the largest is 1."""
    # A link's weight is that of the subtrees which start with it. Going backwards, children come first.
    links, below = o.link_weights, o.below
    no_link = o.slots * o.level_count * o.form_count
    for link in range(no_link + o.pairs):
        links[link] = 0
    mean_log, mean_likelihood = links[0], links[0]  # zeros, as precise as these long sums need
    for k in range(o.size - 1, -1, -1):
        log_ratio = log_weights[k] - weights[k] if o.switches else o.log_likelihood[k]  # all that moved the belief
        weight, depth = exp(log_weights[k] - peak), o.depth[k]
        shifted = log_weights[k] = max(log_weights[k] - peak, IMPOSSIBLE)
        if o.switches:
            weights[k] = weight
        mean_log += weight * shifted
        mean_likelihood += weight * (log_ratio - peak)
        subtree = weight + below[depth + 1]
        below[depth + 1] = 0
        below[depth] += subtree
        links[o.link[k]] += subtree
    share, new_log_total = 1 / below[0], log(below[0])
    below[0] = 0
    for link in range(no_link + o.pairs * (o.pairs > 1)):
        o.links[link] = min(links[link] * share, 1.0)
    for pair in range(o.pairs * o.switches):
        weights[o.size + pair] = links[no_link + pair]
    o.entropy[0] = new_log_total - mean_log * share
    o.best[0] = -new_log_total
    o.surprise[0] = where(
        (o.moves[0] if o.switches else o.free[0]) > 0, mean_likelihood * share - new_log_total + log_total[0], 0.0
    )
    log_total[0] = new_log_total


@inline
def log_true_weight(o: Any, log_weights: Rows) -> Vec:
    """The log weight of the configuration that has `o.true_strengths`, `o.true_forms` and `o.true_pair`."""
    # Walk the tree, counting the slots in which a configuration differs from them.
    differences, change, found, link = o.differences, o.change, floats(IMPOSSIBLE), 0
    differences[0] = 0
    for slot in range(o.slots):
        strength = o.true_strengths[slot]
        differences[0] += strength != 0
        for level in range(o.level_count):
            for form in range(o.form_count):
                differs = (strength != o.levels[level]) | ((o.true_forms[slot] != form) & (o.form_count > 1))
                change[link] = floats(differs) - (strength != 0)
                link += 1
    for pair in range(o.pairs):
        change[link + pair] = (o.true_pair[0] != pair) & (o.pairs > 1)
    for k in range(o.size):
        differences[o.depth[k] + 1] = differences[o.depth[k]] + change[o.link[k]]
        found = where(differences[o.depth[k] + 1] == 0, log_weights[k], found)
    return found
