"""Figures of a user's own list of trials."""

from pathlib import Path

import numpy as np

from ouenvs.buckle.grid import STRUCTURES
from ouenvs.buckle.infer import StreamPosterior
from ouenvs.buckle.learner import Trace
from ouenvs.fitting.style import BLUE, GREY, RED, figure
from ouenvs.series.columns import Trials

_MOST_POINTS, _LONGEST_LABEL = 2000, 20


def plot_trials(path: Path, trials: Trials, posterior: StreamPosterior) -> None:
    """How often the effect came without and with the cause, and the posterior of the link."""
    cause, effect = (name[:_LONGEST_LABEL] for name in trials.names)
    groups = (trials.effect[~trials.cause], trials.effect[trials.cause])
    with figure(path, 7.5, 3.6, f"{cause} → {effect}") as drawn:
        left, right = drawn.subplots(1, 2, width_ratios=(2, 3))
        shares = [group.sum() / max(1, len(group)) for group in groups]
        bars = left.bar([f"without\n{cause}", f"with\n{cause}"], shares, color="0.3")
        left.bar_label(bars, [f"{group.sum():,} of {len(group):,}" for group in groups])
        left.set(title=f"Share of trials with {effect}", ylim=(0, 1.08))
        right.bar_label(right.bar(STRUCTURES, posterior.structure, color=(GREY, BLUE, RED)), fmt="%.3f")
        right.set(title="Posterior of the link", ylim=(0, 1.08))


def plot_judgments(path: Path, trace: Trace, caveat: str) -> None:
    """What BUCKLE says a person would judge after each trial, under a line that tells it from an estimate."""
    shown = np.unique(np.linspace(0, len(trace.p_hidden) - 1, _MOST_POINTS).round().astype(int))
    with figure(path, 8, 3.8, "A simulated person") as drawn:
        axes = drawn.subplots()
        axes.plot(shown + 1, trace.p_hidden[shown], ".", color=GREY, ms=4, label="P(hidden cause present)")
        axes.plot(shown + 1, trace.q_observed[shown], label="Rating of the observed cause")
        axes.plot(shown + 1, trace.q_hidden[shown], "--", label="Rating of the hidden cause")
        axes.set(title=caveat, xlabel="Trial", ylabel="Simulated judgment")
        drawn.legend(loc="outside lower center", ncols=3)
