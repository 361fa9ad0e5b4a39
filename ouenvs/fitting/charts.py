"""What the summaries' plots and tests share: people are the unit, and intervals are over them."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import stdtr

from ouenvs.fitting.ranking import margin

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LEVELS = 12


def by_person(rows: pd.DataFrame, value: str, *groups: str) -> pd.Series:
    """Each person's mean of a column, within each group."""
    return rows.dropna(subset=value).astype({value: float}).groupby([*groups, "participant"])[value].mean()


def t_test(differences: Any) -> tuple[float, int, float]:
    """t, its degrees of freedom and the two-sided p, for a mean of 0. NaN are left out."""
    values = pd.Series(differences, dtype=float).dropna()
    error = values.sem() if len(values) > 1 else np.nan
    t = values.mean() / error if error > 0 else np.nan
    return float(t), len(values) - 1, float(2 * stdtr(len(values) - 1, -abs(t)))


def means(rows: pd.DataFrame, value: str, group: str, order: Sequence[Any] | None = None) -> pd.DataFrame:
    """For each level, the `mean` of people's means and the `margin` of its 95% interval."""
    levels = by_person(rows, value, group).groupby(group)
    table = pd.DataFrame({"mean": levels.mean(), "margin": levels.apply(margin)})
    return table if order is None else table.reindex([level for level in order if level in table.index])


def bars(axes: "Axes", tables: Mapping[str, pd.DataFrame], **labels: Any) -> None:
    """Tables of `means`, side by side. With several, the legend names them."""
    levels = list(dict.fromkeys(level for table in tables.values() for level in table.index))[:_MOST_LEVELS]
    width = 0.8 / max(len(tables), 1)
    for place, (label, table) in enumerate(tables.items()):
        shown, centres = table.reindex(levels), np.arange(len(levels)) + (place + 0.5) * width - 0.4
        axes.bar(centres, shown["mean"], width, yerr=shown["margin"], label=label, error_kw={"lw": 1})
    names = [f"{level:g}" if isinstance(level, float) else str(level).replace("_", " ")[:24] for level in levels]
    slanted: dict[str, Any] = {"rotation": 30, "ha": "right"} if sum(map(len, names)) > 50 else {}
    axes.set_xticks(range(len(levels)), names, **slanted)
    axes.set(**labels)
    if len(tables) > 1:
        axes.legend(loc="upper center", ncols=min(len(tables), 6), columnspacing=1, handlelength=1)
