"""The figure of a user's own series and its links."""

from pathlib import Path

import numpy as np

from ouenvs.fitting.style import figure
from ouenvs.ou.user_series.fit import SeriesFit
from ouenvs.series.columns import Series

_MOST_ROWS, _MOST_TRACES, _LONGEST_LABEL = 2000, 12, 20


def plot_series(path: Path, series: Series, fit: SeriesFit) -> None:
    """Each variable's start, and a matrix of link probabilities, with the delays of the likely links."""
    names, posterior = [name[:_LONGEST_LABEL] for name in series.names], fit.posterior
    n, shown = len(names), min(len(names), _MOST_TRACES)
    height = float(np.clip(0.7 * n + 1.5, 4, 12))
    with figure(path, 6 + height, height, "The series and its links") as drawn:
        grid = drawn.add_gridspec(1, 2, width_ratios=(6, height))
        left, right = drawn.add_subfigure(grid[0]), drawn.add_subfigure(grid[1])
        for index, axes in enumerate(left.subplots(shown, 1, sharex=True)):
            values = series.values[:_MOST_ROWS, index]
            axes.plot(values, lw=0.8, color="black")
            axes.plot(np.where(series.held[:_MOST_ROWS, index], values, np.nan), ".", color="C3", ms=3)
            axes.set_ylabel(names[index], rotation=0, ha="right", va="center")
        start = f" (the first {_MOST_ROWS:,})" if len(series.values) > _MOST_ROWS else ""
        axes.set_xlabel(f"Step{start}{'; dots were held' if series.held.any() else ''}")

        axes, signs = right.subplots(), np.sign(posterior.strengths)
        signed, present = posterior.links @ signs, posterior.links @ np.abs(signs)
        image = axes.imshow(np.where(np.eye(n), np.nan, signed), cmap="RdBu", vmin=-1, vmax=1)
        for cause, effect in np.argwhere(~np.eye(n, dtype=bool)) if n <= _MOST_TRACES else ():
            colour = "white" if abs(signed[cause, effect]) > 0.6 else "black"
            delay = fit.delays[cause, effect].argmax() + 1
            is_late = present[cause, effect] > 0.5 and delay > 1
            label = f"{present[cause, effect]:.2f}" + (f"\ndelay {delay}" if is_late else "")
            axes.text(effect, cause, label, ha="center", va="center", color=colour)
        axes.set_xticks(range(n), names, rotation=90 * (n * max(map(len, names)) > 30))
        axes.set_yticks(range(n), names)
        source, target = ("Cause", "Effect") if series.held.any(axis=0).all() else ("Predictor", "Predicted")
        axes.set(title="Probability of a link", xlabel=target, ylabel=source)
        right.colorbar(image, shrink=0.7, label="P(regular) − P(inverted)")
