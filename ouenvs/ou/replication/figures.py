"""Our own versions of Figures 2, 3, 7 and 8 of Davis, Bramley & Rehder (2020)."""

from pathlib import Path
from typing import Any

import numpy as np

from ouenvs.fitting.style import figure
from ouenvs.fitting.summary import Summary
from ouenvs.ou.networks import PAPER_FAMILIES, PAPER_NETWORKS, from_links
from ouenvs.ou.people.figures import plot_accuracy, plot_interventions, plot_judgments
from ouenvs.ou.people.summary import network_name
from ouenvs.ou.simulation import simulate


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
        grid = drawn.subplots(2, 4, sharey=True).flat
        for seed, (axes, (title, theta, options)) in enumerate(zip(grid, panels, strict=True)):
            values = simulate(theta, **{"steps": 100, "seed": seed} | options).values  # type: ignore[arg-type]
            for name, line, series in zip("XYZ", ("-", ":", "--"), values.T, strict=False):
                axes.plot(series, line, label=name, lw=1.2)
            axes.set(title=title, xlabel="Step", ylim=(-105, 105))
        drawn.legend(*axes.get_legend_handles_labels(), loc="outside right center")


def plot_people(folder: Path, summary: Summary) -> None:
    """Figure 7, the three classic networks whose links are all regular; Figure 8, all 23; and the other results."""
    titles = [family.replace("simpsons", "simpson's").replace("_", " ").capitalize() for family in PAPER_FAMILIES]
    classic = [PAPER_FAMILIES.index(family) for family in ("common_cause", "common_effect", "chain")]
    for name, networks in ("figure7.png", classic), ("figure8.png", range(len(titles))):
        plot_judgments(folder / name, summary, {network_name(PAPER_NETWORKS[k]): titles[k] for k in networks})
    plot_accuracy(folder / "accuracy.png", summary)
    if len(summary.interventions):
        plot_interventions(folder / "interventions.png", summary)
