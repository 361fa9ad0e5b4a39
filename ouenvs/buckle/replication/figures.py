"""Figures of the two BUCKLE experiments, from the result of `replicate_buckle`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ouenvs.buckle.replication.results import CELLS
from ouenvs.buckle.streams import CONTINGENCIES
from ouenvs.fitting.style import BLUE, RED, figure

_SOURCES = {
    "people": "People",
    "paper_model": "The paper's BUCKLE",
    "buckle": "Our BUCKLE",
    "rescorla-wagner": "Rescorla–Wagner",
    "bayes": "Bayes",
}
_HIDDEN = "Strength of the hidden cause × 100"


def plot_strengths(path: Path, result: Mapping[str, Any]) -> None:
    """Experiment 1: the final strengths."""
    with figure(path, 10, 3.8, "Experiment 1: final strengths") as drawn:
        left, right = drawn.subplots(1, 2, sharey=True)
        ours = [result["streams"][name]["buckle"] for name in CONTINGENCIES]
        causes = {"Observed cause": "q_observed", "Hidden cause": "q_hidden"}
        _bars(left, list(CONTINGENCIES), {label: [each[key] for each in ours] for label, key in causes.items()})
        left.set(title="Our BUCKLE", ylabel="Strength × 100", ylim=(0, 100))
        _compare(right, result["results"][:2], ["with unexplained effects", "without"])
        right.set(title="The hidden cause")


def plot_probabilities(path: Path, result: Mapping[str, Any]) -> None:
    """Experiment 1: the inferred presence of the hidden cause, by kind of trial."""
    with figure(path, 7, 3.8, "Experiment 1: how likely our BUCKLE finds the hidden cause") as drawn:
        axes = drawn.subplots()
        by_cell = {name: result["streams"][name]["buckle"]["p_hidden"] for name in CONTINGENCIES}
        _bars(axes, CELLS, {name: [cells.get(cell) for cell in CELLS] for name, cells in by_cell.items()})
        axes.set(xlabel="Trial: observed cause o, effect e", ylabel="Mean P(u | o, e)", ylim=(0, 1.15))


def plot_order_effect(path: Path, result: Mapping[str, Any]) -> None:
    """Experiment 2: the same trials in two orders."""
    with figure(path, 10, 3.8, "Experiment 2: unexplained effects early or late") as drawn:
        left, right = drawn.subplots(1, 2, sharey=True)
        for account, line in (("buckle", "-"), ("rescorla-wagner", "--")):
            for order, colour in (("early", BLUE), ("late", RED)):
                strengths = [0, *result["streams"][order][account]["q_hidden_by_trial"]]
                left.plot(strengths, line, color=colour, label=f"{_SOURCES[account]}, {order}")
        left.set(title="Trial by trial", xlabel="Trial", ylabel=_HIDDEN, ylim=(0, 100))
        left.legend(loc="upper left", ncols=2)
        _compare(right, result["results"][2:4], ["early", "late"])
        right.set(title="At the end")


def _compare(axes: Axes, results: Sequence[Mapping[str, Any]], groups: Sequence[str]) -> None:
    _bars(axes, groups, {label: [row[source] for row in results] for source, label in _SOURCES.items()})


def _bars(axes: Axes, groups: Sequence[str], series: Mapping[str, Sequence[float | None]]) -> None:
    """Bars side by side. A series keeps its colour whether or not those before it have anything to show."""
    shown = [(f"C{index}", label, row) for index, (label, row) in enumerate(series.items()) if set(row) != {None}]
    width = 0.8 / len(shown)
    for place, (colour, label, row) in enumerate(shown):
        centres = np.arange(len(groups)) + (place + 0.5) * width - 0.4
        axes.bar(centres, np.array(row, dtype=float), width, label=label, color=colour)
    axes.set_xticks(range(len(groups)), groups)
    axes.legend(loc="upper center", ncols=3 if len(shown) > 4 else 4, columnspacing=1, handlelength=1)
