"""Plots of comparisons, of benchmarks and of training."""

from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from ouagents.benchmarking.scores import Benchmark
from ouagents.comparison import Comparison

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#999999", "#E69F00", "#56B4E9", "#009E73", "#0072B2", "#D55E00", "#CC79A7", "#000000")
_DASHES = ["-"] * len(_COLOURS) + ["--"] * len(_COLOURS)
_LABELS = {
    "entropy": "entropy left (bits)",
    "link_accuracy": "share of links right",
    "graph_accuracy": "share of whole graphs right",
    "return": "return",
    "steps": "steps an episode",
}
CURVE_PLOTS = {
    "entropy.png": ("entropy",),
    "accuracy.png": ("link_accuracy", "graph_accuracy"),
    "return.png": ("return",),
}


def _lighten(panel: Axes) -> None:
    panel.spines[["top", "right"]].set_visible(False)
    panel.grid(alpha=0.25)


def _panels(measures: list[str], title: str) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(2.2 + 4.3 * len(measures), 4), layout="constrained")
    figure.suptitle(title)
    panels = list(figure.subplots(1, len(measures), squeeze=False)[0])
    for panel, measure in zip(panels, measures, strict=True):
        panel.set_ylabel(_LABELS[measure])
        _lighten(panel)
    return figure, panels


def plot_comparison(comparison: Comparison, folder: Path) -> None:
    """Draw each of `CURVE_PLOTS` that applies: means against steps, where an ended episode keeps its last value."""
    curves = {name: result.curves for name, result in comparison.results.items() if result.curves is not None}
    lengths = [len(curve) for curve in curves.values()]
    for file, wanted in CURVE_PLOTS.items():
        if not (measures := [each for each in wanted if each in next(iter(curves.values()))]):
            continue
        figure, panels = _panels(measures, comparison.env_id)
        for panel, measure in zip(panels, measures, strict=True):
            for curve, colour, dashes in zip(curves.values(), cycle(_COLOURS), cycle(_DASHES)):
                panel.plot(curve[measure].reindex(range(max(lengths))).ffill(), dashes, color=colour)
            panel.set_xlabel("steps")
            if max(lengths) > 3 * min(lengths):  # a race: the quick policies would be lost at the left edge
                panel.set_xscale("log")
                panel.xaxis.set_major_formatter("{x:g}")
            panel.set_xlim(1, max(max(lengths) - 1, 2))
        legend = figure.legend(panels[0].lines, list(curves), loc="outside right center", frameon=False)
        for text in legend.get_texts():
            text.set_parse_math(False)
        figure.savefig(folder / file, dpi=130)


def plot_scores(result: Benchmark, path: Path) -> None:
    """Draw each policy's score over a suite, and its performance profile, with their 95% intervals."""
    rows = sorted(result.summary(), key=lambda row: -row["score"])
    figure = Figure(figsize=(10.5, max(3.8, 1.2 + 0.3 * len(rows))), layout="constrained")
    figure.suptitle(f"{result.suite.name}, seed {result.seed}", parse_math=False)
    bars, profiles = figure.subplots(1, 2, width_ratios=(2, 3))
    highest = max(1.0, *(task["score"] for row in rows for task in row["tasks"].values()))
    thresholds = np.linspace(0, 1.1 * min(highest, max(2.0, rows[0]["score_ci"][1])), 221)
    styles = zip(cycle(_COLOURS[::-1]), cycle(_DASHES))
    for place, (row, (colour, dashes)) in enumerate(zip(rows, styles, strict=False)):
        bars.plot(row["score_ci"], [place] * 2, color=colour, linewidth=10, alpha=0.35, solid_capstyle="butt")
        bars.plot(row["score"], place, "o", color=colour, fillstyle="full" if dashes == "-" else "none")
        share, low, high = result.profile(row["policy"], thresholds)
        profiles.fill_between(thresholds, low, high, color=colour, alpha=0.13, linewidth=0)
        profiles.plot(thresholds, share, dashes, color=colour)
    bars.set_yticks(range(len(rows)), [row["policy"] for row in rows], parse_math=False)
    bars.set(xlabel="score (interquartile mean)", xlim=(0, thresholds[-1]), ylim=(len(rows) - 0.5, -0.5))
    profiles.set(xlabel="score τ", ylabel="share of tasks and runs that score above τ", xlim=(0, thresholds[-1]))
    for panel in bars, profiles:
        panel.axvline(1, color="#666666", linewidth=0.8, linestyle=":")
        _lighten(panel)
    figure.savefig(path, dpi=130)


def plot_learning(curve: pd.DataFrame, title: str, path: Path) -> None:
    """Draw a run's evaluations against its training steps."""
    measures = ["return", *["steps"] * (curve["steps"].nunique() > 1)]
    figure, panels = _panels(measures, title)
    for panel, measure in zip(panels, measures, strict=True):
        panel.plot(curve["trained"], curve[measure], "o-", color=_COLOURS[4])
        panel.set_xlabel("steps trained")
        panel.xaxis.set_major_formatter(EngFormatter())
    figure.savefig(path, dpi=130)
