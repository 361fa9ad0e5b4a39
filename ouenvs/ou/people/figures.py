"""The OU paper's kinds of figure, for anyone's summary."""

import math
from collections.abc import Mapping
from pathlib import Path
from textwrap import shorten

import numpy as np
from matplotlib.patches import Patch

from ouenvs.fitting.charts import bars, means
from ouenvs.fitting.style import BLUE, GREY, SIGN_COLOURS, figure
from ouenvs.fitting.summary import Summary
from ouenvs.ou.people.summary import KINDS

_MOST_NETWORKS, _MOST_FACTORS, _MOST_HOLDS = 24, 3, 6
_TRULY = {1: "Truly regular", 0: "Truly absent", -1: "Truly inverse"}


def plot_judgments(path: Path, summary: Summary, titles: Mapping[str, str] | None = None) -> None:
    """Figures 7 and 8: a panel for each network in `titles`, or else for those that were judged most often."""
    trials = summary.trials.dropna(subset="links_right")
    if titles is None:
        counts = trials.groupby(["true_links", "network"]).size().nlargest(_MOST_NETWORKS).sort_index()
        titles = {
            network: f"{shorten(network, 27, placeholder=' …')}\nn = {count}" for (_, network), count in counts.items()
        }
    links = summary.judgments.merge(trials[["participant", "trial", "network"]])
    links["link"] = links["cause"] + "→" + links["effect"]
    columns = min(len(titles), 4)
    rows = math.ceil(len(titles) / columns)
    with figure(path, max(2.8 * columns, 5.5), 1.5 + 1.7 * rows, "Mean judged strength, with 95% intervals") as drawn:
        grid = drawn.subplots(rows, columns, sharey=True, squeeze=False).ravel()
        for axes, (network, title) in zip(grid, titles.items(), strict=False):
            own = links[links["network"] == network]
            truth = own.groupby("link", sort=False)["truth"].first()
            judged = means(own, "judged", "link", list(truth.index))
            colours = [SIGN_COLOURS[int(sign)] for sign in np.sign(truth[judged.index])]
            axes.bar(judged.index, judged["mean"], color=colours or None, yerr=judged["margin"])
            axes.axhline(0, color="black", lw=0.6)
            axes.tick_params("x", labelsize=8, labelrotation=90 * (len(judged) > 6))
            axes.set(title=title)
        for axes in grid[len(titles) :]:
            axes.remove()
        signs = set(np.sign(links.loc[links["network"].isin(titles), "truth"]))
        patches = [Patch(color=SIGN_COLOURS[sign], label=label) for sign, label in _TRULY.items() if sign in signs]
        drawn.legend(handles=patches, loc="outside lower center", ncols=3)


def plot_accuracy(path: Path, summary: Summary) -> None:
    """The learning curve; and accuracy by kind of link, by the number of links, by condition and by each factor."""
    trials, groups = summary.trials, ["condition", *summary.factors[:_MOST_FACTORS]]
    groups = [name for name in groups if trials[name].nunique() > 1]
    with figure(path, 11, 3.4 + 3 * bool(groups), "Accuracy: means of people, with 95% intervals") as drawn:
        parts = drawn.subfigures(1 + bool(groups), squeeze=False)[:, 0]
        learning, kinds, sizes = parts[0].subplots(1, 3)
        curve = means(trials, "links_right", "trial")
        learning.plot(curve.index, curve["mean"], "o-", ms=3)
        learning.fill_between(curve.index, curve["mean"] - curve["margin"], curve["mean"] + curve["margin"], alpha=0.2)
        learning.set(xlabel="Trial", ylabel="Links right", ylim=(0, 1.02))
        learning.xaxis.get_major_locator().set_params(integer=True)
        shares = {"ylabel": "Links right", "ylim": (0, 1.02)}
        bars(kinds, {"": means(summary.judgments, "correct", "kind", KINDS)}, xlabel="True link", **shares)
        by_size = means(trials, "graph_right", "true_links")
        bars(sizes, {"": by_size}, xlabel="Links in the network", ylabel="Whole graph right", ylim=(0, 1.02))
        if groups:
            for axes, name in zip(parts[1].subplots(1, len(groups), squeeze=False)[0], groups, strict=True):
                bars(axes, {"": means(trials, "links_right", name)}, xlabel=name, **shares)


def plot_interventions(path: Path, summary: Summary) -> None:
    """How long and how far people held, which variables, and what their holds were expected to teach."""
    holds = summary.interventions
    has_gains = "best_gain" in holds and holds["best_gain"].notna().any()
    with figure(path, 9, 6, "Interventions") as drawn:
        seconds, ranges, variables, gains = drawn.subplots(2, 2).ravel()
        for axes, name, label in (seconds, "seconds", "Seconds"), (ranges, "range", "Range covered"):
            axes.hist(holds[name], 30, color=BLUE)
            axes.set(xlabel=label, ylabel="Holds")
        counts = holds["variable"].value_counts(sort=False).sort_index()
        variables.bar(counts.index, counts, color=GREY)
        variables.set(xlabel="Variable", ylabel="Holds")
        if has_gains:
            early = holds[holds["intervention"] <= _MOST_HOLDS]
            names = {"best": "Best", "expected": "Theirs", "watching": "Watching"}
            tables = {label: means(early, f"{name}_gain", "intervention") for name, label in names.items()}
            observer = holds["observer"].dropna().iloc[0]
            bars(gains, tables, xlabel="Hold in its trial", ylabel=f"Expected bits, {observer} observer")
            gains.set_ylim(top=1.15 * gains.get_ylim()[1])
        else:
            gains.remove()
