"""Plots of comparisons and of training."""

from itertools import cycle
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from ouagents.comparison import Comparison

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#999999", "#E69F00", "#56B4E9", "#009E73", "#0072B2", "#D55E00", "#CC79A7", "#000000")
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


def _panels(measures: list[str], title: str) -> tuple[Figure, list[Any]]:
    figure = Figure(figsize=(2.2 + 4.3 * len(measures), 4), layout="constrained")
    figure.suptitle(title)
    panels = list(figure.subplots(1, len(measures), squeeze=False)[0])
    for panel, measure in zip(panels, measures, strict=True):
        panel.set_ylabel(_LABELS[measure])
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
    return figure, panels


def plot_comparison(comparison: Comparison, folder: Path) -> list[Path]:
    """Draw each of `CURVE_PLOTS` that applies: means against steps, where an ended episode keeps its last value."""
    curves = {name: result.curves for name, result in comparison.results.items() if result.curves is not None}
    lengths, written = [len(curve) for curve in curves.values()], []
    for file, wanted in CURVE_PLOTS.items():
        if not (measures := [each for each in wanted if each in next(iter(curves.values()))]):
            continue
        figure, panels = _panels(measures, comparison.env_id)
        for panel, measure in zip(panels, measures, strict=True):
            for curve, colour, dashes in zip(curves.values(), cycle(_COLOURS), cycle(["-"] * 8 + ["--"] * 8)):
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
        written.append(folder / file)
    return written


def plot_learning(curve: pd.DataFrame, title: str, path: Path) -> None:
    """Draw a run's evaluations against its training steps."""
    measures = ["return", *["steps"] * (curve["steps"].nunique() > 1)]
    figure, panels = _panels(measures, title)
    for panel, measure in zip(panels, measures, strict=True):
        panel.plot(curve["trained"], curve[measure], "o-", color=_COLOURS[4])
        panel.set_xlabel("steps trained")
        panel.xaxis.set_major_formatter(EngFormatter())
    figure.savefig(path, dpi=130)
