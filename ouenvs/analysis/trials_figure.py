"""The figure of a user's own list of trials."""

from pathlib import Path

import numpy as np

from ouenvs.analysis.style import BLUE, GREY, RED, figure
from ouenvs.buckle.grid import STRUCTURES
from ouenvs.buckle.infer import StreamPosterior
from ouenvs.buckle.learner import Trace
from ouenvs.series.columns import Trials

_MOST_ROWS, _LONGEST_LABEL = 2000, 20


def plot_trials(path: Path, trials: Trials, posterior: StreamPosterior, trace: Trace) -> None:
    """The structure's posterior, and BUCKLE trial by trial."""
    with figure(path, 10, 3.8, " → ".join(name[:_LONGEST_LABEL] for name in trials.names)) as drawn:
        left, right = drawn.subplots(1, 2, width_ratios=(1, 2.5))
        left.bar_label(left.bar(STRUCTURES, posterior.structure, color=(GREY, BLUE, RED)), fmt="%.3f")
        left.set(title="Posterior of the link", ylim=(0, 1.08))
        shown = np.unique(np.linspace(0, len(trials.cause) - 1, _MOST_ROWS).round().astype(int))
        right.plot(shown + 1, trace.p_hidden[shown], ".", color=GREY, ms=4, label="P(hidden cause present)")
        right.plot(shown + 1, trace.q_observed[shown], label="Observed cause's strength")
        right.plot(shown + 1, trace.q_hidden[shown], "--", label="Hidden cause's strength")
        right.set(title="BUCKLE", xlabel="Trial")
        drawn.legend(loc="outside lower right", ncols=3)
