"""Our own versions of Figures 2, 3, 7 and 8 of Davis, Bramley & Rehder (2020)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.patches import Patch
from scipy.stats import t as student

from ouenvs.fitting.style import SIGN_COLOURS, figure
from ouenvs.ou.networks import PAPER_FAMILIES, PAPER_NETWORKS, from_links, to_links
from ouenvs.ou.replication.table import judged_trials
from ouenvs.ou.simulation import simulate
from ouenvs.recording.episode import Recording

_LINKS = ("XY", "XZ", "YX", "YZ", "ZX", "ZY")


def plot_step_response(path: Path) -> None:
    """Figure 2: where Y goes while X is held at 40."""
    with figure(path, 6.5, 4, "Y while X is held at 40: the mean and the middle 80% of 100 runs") as drawn:
        axes = drawn.subplots()
        for seed, strength in enumerate((2, 1, 0, -1, -2)):
            held = {"start": [40, 0], "interventions": [40, np.nan]}
            y = simulate([[0, strength], [0, 0]], 20, runs=100, seed=100 * seed, **held).values[..., 1]  # type: ignore[arg-type]
            (line,) = axes.plot(y.mean(0), label=f"θ = {strength}".replace("-", "−"))
            axes.fill_between(range(21), *np.quantile(y, [0.1, 0.9], axis=0), color=line.get_color(), alpha=0.2, lw=0)
        axes.set(xlabel="Step", ylabel="Y", ylim=(-100, 100), xticks=range(0, 21, 5))
        drawn.legend(loc="outside right center")


def plot_dynamics(path: Path) -> None:
    """Figure 3: what the strengths alone can bring about. The paper's panel H is a real trial; ours is simulated."""
    after = np.arange(100)[:, None]
    rise, hold = np.where(after >= 30, [100, 0], 0), np.where(after >= 10, [100, np.nan, np.nan], np.nan)
    panels: list[tuple[str, Any, dict[str, Any]]] = [
        ("A  X alone, at rest at 0", [[0]], {}),
        ("B  X → Y; X's mean rises", from_links([1, 0]), {"means": rise}),
        ("C  The same, inverted", from_links([-1, 0]), {"means": rise}),
        ("D  X ⇄ Y, both 2", from_links([2, 2]), {}),
        ("E  X ⇄ Y, both 0.5, from 100", from_links([0.5, 0.5]), {"start": 100}),
        ("F  X ⇄ Y, 5 and −5", from_links([5, -5]), {}),
        ("G  X → Y → Z; X held at 100", from_links([1, 0, 0, 1, 0, 0]), {"interventions": hold}),
        ("H  Four links, left alone", PAPER_NETWORKS[-1], {"steps": 450}),
    ]
    with figure(path, 11, 5, "The dynamics of OU networks") as drawn:
        for seed, (axes, (title, theta, options)) in enumerate(
            zip(drawn.subplots(2, 4, sharey=True).flat, panels, strict=True)
        ):
            values = simulate(theta, **{"steps": 100, "seed": seed} | options).values  # type: ignore[arg-type]
            for name, line, series in zip("XYZ", ("-", ":", "--"), values.T, strict=False):
                axes.plot(series, line, label=name, lw=1.2)
            axes.set(title=title, xlabel="Step", ylim=(-105, 105))
        drawn.legend(*axes.get_legend_handles_labels(), loc="outside right center")


def plot_classic_judgments(path: Path, recordings: Sequence[Recording]) -> None:
    """Figure 7: the common cause, the common effect and the chain whose links are all regular."""
    families = ("common_cause", "common_effect", "chain")
    _plot_judgments(path, recordings, [PAPER_FAMILIES.index(family) for family in families], 1, 3, (9, 3.3))


def plot_all_judgments(path: Path, recordings: Sequence[Recording]) -> None:
    """Figure 8: all 23 networks."""
    _plot_judgments(path, recordings, range(len(PAPER_NETWORKS)), 6, 4, (11, 11))


def _plot_judgments(
    path: Path,
    recordings: Sequence[Recording],
    networks: Sequence[int],
    rows: int,
    columns: int,
    size: tuple[float, float],
) -> None:
    episodes = judged_trials(recordings).episodes
    with figure(path, *size, "Mean judged strength of each link, with 95% intervals") as drawn:
        grid = drawn.subplots(rows, columns, sharey=True).ravel()
        for axes, index in zip(grid, networks, strict=False):
            network = PAPER_NETWORKS[index]
            judged = [to_links(each.judged["network"]) for each in episodes if (each.truth["network"] == network).all()]
            if count := len(judged):
                error = student.ppf(0.975, count - 1) * np.std(judged, axis=0, ddof=1) / count**0.5 if count > 1 else 0
                colours = [SIGN_COLOURS[int(sign)] for sign in to_links(network)]
                axes.bar(["→".join(link) for link in _LINKS], np.mean(judged, axis=0), color=colours, yerr=error)
            axes.axhline(0, color="black", lw=0.6)
            title = PAPER_FAMILIES[index].replace("simpsons", "simpson's").replace("_", " ").capitalize()
            axes.set(title=title, ylim=(-1.1 if rows > 1 else -0.3, 1.1))
        for axes in grid[len(networks) :]:
            axes.remove()
        labels = {1: "Truly regular", 0: "Truly absent"} | ({-1: "Truly inverse"} if rows > 1 else {})
        patches = [Patch(color=SIGN_COLOURS[sign], label=label) for sign, label in labels.items()]
        drawn.legend(handles=patches, loc="outside lower center", ncols=3)
