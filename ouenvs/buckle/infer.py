"""The posterior after a whole stream, in float64."""

import math
import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouenvs import checks
from ouenvs.buckle.family import BUCKLE
from ouenvs.buckle.grid import KINDS, STRUCTURES, Worlds, kind_of, log_chances, worlds

MAX_TRIALS = 5_000_000


@dataclass(frozen=True)
class StreamPosterior:
    """What an observer believes about a stream. With several machines, each attribute has a first axis for them.

    Attributes:
        log_evidence: (3,) the log likelihood of no link, a generative and a preventive one, up to a shared constant.
        q_observed: The mean strength of the observed cause, negative where it prevents.
        q_hidden: The mean strength of the hidden cause. With a free base rate, a hidden cause that was never seen
            present stands for the whole background, so this is the effect's rate without the cause.
    """

    log_evidence: NDArray[np.float64]
    q_observed: float | NDArray[np.float64]
    q_hidden: float | NDArray[np.float64]

    @property
    def structure(self) -> NDArray[np.float64]:
        """(3,) P(none), P(generative), P(preventive)."""
        return np.exp(self._log_structure)

    @property
    def entropy(self) -> float:
        """Of the structure, in bits, summed over machines."""
        return abs(float((self.structure * self._log_structure).sum())) / math.log(2)

    @property
    def best(self) -> np.int64 | NDArray[np.int64]:
        """The most probable structure, as the sign of the observed cause's strength."""
        return np.array([0, 1, -1])[self.log_evidence.argmax(-1)]

    @property
    def _log_structure(self) -> NDArray[np.float64]:
        return self.log_evidence - np.logaddexp.reduce(self.log_evidence, axis=-1, keepdims=True)


def infer_stream(
    cause: ArrayLike,
    effect: ArrayLike,
    hidden: ArrayLike | None = None,
    observer: str = "normative",
    *,
    hidden_rate: float | None = None,
) -> StreamPosterior:
    """Does the observed cause do nothing, generate the effect, or prevent it? The trials' order does not matter.

    Args:
        cause: (trials,) 0s and 1s.
        effect: (trials,) 0s and 1s.
        hidden: (trials,) the hidden cause where it was seen: 0, 1, or −1 for unseen. By default it never was.
        observer: "normative", or "local", which ignores `hidden`. With "normative(forgetting=0.05)", each trial
            takes that share off the weight of those before it, and then their order matters.
        hidden_rate: The chance that the hidden cause is present in a trial, where that is known, as it is in the
            environments. The effect can then come without the cause no more often than this. By default the base
            rate is free: the effect's rates with and without the cause are one uniform number if there is no link,
            and two if there is.

    Returns:
        The posterior of the three structures, and the mean strengths.
    """
    causes, effects = checks.binary("cause", cause), checks.binary("effect", effect)
    seen = np.full(causes.shape, -1.0) if hidden is None else checks.array("hidden", hidden)
    if causes.ndim != 1 or not causes.shape == effects.shape == seen.shape:
        shapes = ", ".join(str(array.shape) for array in (causes, effects, seen)[: 2 + (hidden is not None)])
        raise ValueError(f"each argument must be a list with one entry a trial, but their shapes are {shapes}")
    if not ((seen == 0) | (np.abs(seen) == 1)).all():
        raise ValueError("hidden must hold only 0, 1, and -1 for unseen")
    if ((seen == 0) & ~causes & effects).any():
        raise ValueError("a trial has the effect with neither cause, which the model holds impossible")
    checks.integer("the number of trials", len(causes), 0, MAX_TRIALS)
    observer, forgetting = named_observer(observer)
    rate = None if hidden_rate is None else checks.positive("hidden_rate", hidden_rate, 1)
    if rate and unexplained_excess(causes, effects, rate) > 4:
        warnings.warn(
            f"the effect comes without the cause far more often than hidden_rate={rate:g} allows, "
            "and a false link may make up for it: leave hidden_rate out",
            stacklevel=2,
        )
    if rate is None and observer == "local":  # it ignores peeks, but must learn the base rate like the other
        seen, observer = np.full(causes.shape, -1), "normative"
    remembered = (1 - forgetting) ** np.arange(len(causes))[::-1]
    counts = np.bincount(kind_of(causes, effects, seen.astype(int)), remembered, KINDS)

    log_masses: list[float] = []
    log_evidence, means = [], []
    for structure in STRUCTURES:
        first = len(log_masses)
        for nodes in worlds(structure, len(causes), observer, most=50_000):
            logs = log_weights(nodes, counts, rate, observer) if rate else _free_log_weights(nodes, counts)
            weights = np.exp((logs - logs.max()).clip(-100))
            log_masses.append(logs.max() + math.log(weights.sum()))
            means.append(np.array([nodes.q_observed @ weights, nodes.q_hidden @ weights]) / weights.sum())
        log_evidence.append(np.logaddexp.reduce(log_masses[first:]))
    q_observed, q_hidden = np.average(means, 0, np.exp(np.subtract(log_masses, max(log_masses)))).tolist()
    return StreamPosterior(np.array(log_evidence), q_observed, q_hidden)


def named_observer(observer: str) -> tuple[str, float]:
    """The name and the forgetting in "local" or "local(forgetting=0.05)"."""
    name, values = checks.with_values(observer)
    checks.known(f"value of the {checks.choice('observer', name, BUCKLE.observers)} observer", values, ["forgetting"])
    return name, checks.number("forgetting", values.get("forgetting", 0.0), 0, 1)


def unexplained_excess(cause: NDArray[np.bool_], effect: NDArray[np.bool_], hidden_rate: float) -> float:
    """By how many standard deviations the effects without the cause outnumber the most that the model expects."""
    alone = effect[~cause]
    return float(alone.sum() - hidden_rate * len(alone)) / math.sqrt(
        hidden_rate * (1 - hidden_rate) * len(alone) + 1e-9
    )


def log_weights(
    nodes: Worlds, counts: NDArray[np.integer | np.floating], hidden_rate: float, observer: str
) -> NDArray[np.float64]:
    """Prior times likelihood at each node, as logs, given the number of trials of each kind."""
    kinds = np.flatnonzero(counts)
    return nodes.log_prior + counts[kinds] @ log_chances(nodes, kinds, hidden_rate, observer)


def _free_log_weights(nodes: Worlds, counts: NDArray[np.integer | np.floating]) -> NDArray[np.float64]:
    """As `log_weights`, where `q_hidden` stands for a base rate w that may be anything."""
    width = np.count_nonzero(nodes.q_observed == nodes.q_observed[0])  # the grid is (strengths, width)
    # Two uniform rates give w the density 2 (1 − w) under a generative link and 2 w under a preventive one. A flat
    # density would favour a generative link wherever the effect always comes, with or without the cause.
    tilt = np.log1p(np.sign(nodes.q_observed[0]) * (1 - 2 * nodes.q_hidden[:width]))

    def tilted(counts: NDArray[np.integer | np.floating]) -> NDArray[np.float64]:
        return log_weights(nodes, counts, 1.0, "normative").reshape(-1, width) + tilt

    unseen = np.where(np.arange(KINDS) < 4, counts, 0)
    if not counts[8:].any() or not unseen.any():
        return tilted(counts).ravel()
    # Unseen trials have a lower base rate than those with the hidden cause present: integrate theirs out apart.
    joint, prior = (np.logaddexp.reduce(logs, axis=1) for logs in (tilted(unseen), nodes.log_prior.reshape(-1, width)))
    return (tilted(counts - unseen) + (joint - prior)[:, None]).ravel()
