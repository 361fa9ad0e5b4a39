"""What `ouenvs infer` prints and writes for a time series."""

import math
from typing import Any

import numpy as np
import pandas as pd

from ouenvs.ou.posterior import Posterior
from ouenvs.ou.user_series.fit import SeriesFit, fit_series
from ouenvs.series.columns import Series
from ouenvs.terminal.output import Output, announce, cell
from ouenvs.terminal.shell import print_table, write_csv

_MOST_LINES, _SURE = 60, 0.95
_SIGNS = {"inverted": -1, "none": 0, "regular": 1}


def series_settings(
    omega: float | None,
    sigma: float | None,
    bound: str | None,
    strengths: str | None,
    link_prob: float | None,
    max_parents: int | None,
) -> dict[str, Any]:
    """The options that were given, as arguments of `fit_series`."""
    settings: dict[str, Any] = {"omega": omega, "sigma": sigma, "link_prob": link_prob, "max_parents": max_parents}
    try:
        settings["bound"] = None if bound is None else math.inf if bound.lower() == "none" else float(bound)
    except ValueError:
        raise ValueError(f"--bound must be a number or none, not {bound!r}") from None
    try:
        listed = strengths is not None and strengths != "free"
        settings["strengths"] = [float(each) for each in str(strengths).strip("[]").split(",")] if listed else strengths
    except ValueError:
        raise ValueError(f"--strengths must be free or a list such as -1,0,1, not {strengths!r}") from None
    return {name: value for name, value in settings.items() if value is not None}


def report_series(series: Series, observer: str, settings: dict[str, Any], top: int, output: Output) -> None:
    """Link probabilities and the best graphs."""
    files = output.claim("infer", "links.csv", "links.png")
    fit = fit_series(series.values, series.held, observer, runs=series.runs, names=series.names, **settings)
    result: dict[str, Any] = _describe(series, fit, top) | {"observer": observer, "given": list(settings)}
    if files:
        from ouenvs.ou.user_series.figures import plot_series

        with files.writing() as draft:
            write_csv(pd.DataFrame(result["links"]), draft / "links.csv")
            plot_series(draft / "links.png", series, fit)
    output.show(result, _print_series)
    announce(files)


def _describe(series: Series, fit: SeriesFit, top: int) -> dict[str, Any]:
    names, posterior, warnings = series.names, fit.posterior, list(fit.warnings)
    if fit.jump:
        warnings.append(
            f"In row {series.rows[fit.jump[0]]}, {names[fit.jump[1]]} jumps by far more than its noise. If it was "
            "set by hand, mark it in a held column; if the number stands for a missing value, empty the cell."
        )
    chances = _by_sign(posterior)
    if fit.form == "paper" and fit.any_size:
        chances["any_size"] = 1 - _by_sign(fit.any_size)["none"]
    delay_chance = fit.delays.max(axis=-1)
    delay = np.where(np.isnan(delay_chance), np.array(None), fit.delays.argmax(axis=-1) + 1)
    numbers: dict[str, np.ndarray] = chances | {
        "weight": fit.weights,
        "delay": delay,
        "delay_probability": delay_chance,
    }
    # Only setting a variable by hand rules out that something unseen moves both it and the effect.
    relations = np.where(series.held.any(axis=0), "causes", "predicts").tolist()
    links = [
        {"cause": names[cause], "effect": names[effect]}
        | {name: matrix.item(cause, effect) for name, matrix in numbers.items()}
        | {"relation": relations[cause]}
        for cause, effect in np.argwhere(~np.eye(len(names), dtype=bool))
    ]
    shared, notes = fit.form == "paper", list(series.notes)
    for name in np.array(names)[(series.held | np.isnan(series.values))[1:].all(axis=0)]:
        notes.append(f"{name} was held throughout, so the links into it keep their prior.")
    return {
        "kind": "series",
        "variables": list(names),
        "rows": int(np.count_nonzero(series.rows)),
        "runs": int(series.runs.max()) + 1,
        "held": int(series.held.sum()),
        "form": fit.form,
        "omega": (fit.omega[0] if shared else fit.omega).tolist(),
        "sigma": (fit.sigma[0] if shared else fit.sigma).tolist(),
        "bound": (fit.limits[0, 1] if shared else fit.limits).tolist(),
        "strengths": list(posterior.strengths) if shared else "free",
        "terms": {term: each.tolist() for term, each in fit.terms.items()},
        "periods": list(fit.periods),
        "links": links,
        "graphs": [{"network": graph.tolist(), "probability": chance} for graph, chance in posterior.top(top)],
        "entropy": posterior.entropy,
        "notes": notes,
        "warnings": warnings,
    }


def _by_sign(posterior: Posterior) -> dict[str, np.ndarray]:
    return {name: posterior.links @ (np.sign(posterior.strengths) == sign) for name, sign in _SIGNS.items()}


def _print_series(result: dict[str, Any]) -> None:
    names, links = result["variables"], result["links"]
    print(f"A time series of {', '.join(names)}: {result['rows']:,} rows, {result['held']:,} held values.")
    print(*result["notes"], "", sep="\n")
    _print_settings(result)

    notes = [
        "Weight: if a -> b is a link, b's change in a step for each unit of a.",
        "Delay: how many steps late it most likely acts, with the probability of that.",
    ]
    if len(links) > _MOST_LINES:
        links = [link for link in links if link["none"] < _SURE]
        notes.append(f"Links that are absent with probability {_SURE} or more are not listed.")
    columns = [*_SIGNS, *["any_size"] * ("any_size" in result["links"][0])]
    if "any_size" in columns:
        notes.append("Any size: the probability of a link if its strength need not be ±1.")
    print_table(
        f"Probability of each link ({result['observer']} observer)",
        ["Link", *(column.replace("_", " ").capitalize() for column in columns), "Weight", "Delay"],
        [
            [
                f"{link['cause']} -> {link['effect']}",
                *(f"{link[column]:.3f}" for column in columns),
                cell(link["weight"], ".3g"),
                f"{link['delay']} ({link['delay_probability']:.2f})" if link["delay"] else "-",
            ]
            for link in links
        ],
        "\n".join(notes),
    )
    _print_findings(result["links"])
    print(f"Best graphs ({result['entropy']:.2f} bits of doubt are left)\n")
    for graph in result["graphs"]:
        network = np.array(graph["network"])
        shown = None if result["form"] == "paper" else 1  # with free strengths, the sign alone
        edges = [
            f"{names[cause]} -> {names[effect]} ({format(network[cause, effect], '+g')[:shown]})"
            for cause, effect in np.argwhere(network)
        ]
        print(f"{graph['probability']:<#10.3g} {', '.join(edges) or 'no links'}")
    for warning in result["warnings"]:
        print(f"\nWarning: {warning}")


def _print_findings(links: list[dict[str, Any]]) -> None:
    sure = [link for link in links if link["none"] < 1 - _SURE and link["delay"]]
    for link in sure:
        late = f"{link['delay']} step{'s' * (link['delay'] > 1)} later"
        doubt = "most likely " * (link["delay_probability"] < _SURE)
        sign = max(("inverted", "regular"), key=link.__getitem__)
        print(f"{link['cause']} {link['relation']} {link['effect']} ({sign}), {doubt}{late}.")
    if not sure:
        print(f"No link has a probability above {_SURE}.")
    if any(link["relation"] == "predicts" for link in sure):
        print("A variable that was never held may predict another without causing it: something unseen can move both.")
    print()


def _print_settings(result: dict[str, Any]) -> None:
    if result["form"] == "paper":
        values = {name: f"{result[name]:.4g}".replace("inf", "none") for name in ("omega", "sigma", "bound")}
        used = [
            f"{name} {text} ({'given' if name in result['given'] else 'estimated'})" for name, text in values.items()
        ]
        print(
            f"Used: {', '.join(used)}; strengths {', '.join(f'{each:g}' for each in result['strengths'])}; rest at 0.\n"
        )
        return
    notes = ["Links may have any size and delay, and each variable its own resting level in each run."]
    if "strengths" not in result["given"]:
        notes.insert(0, "The series does not bear out one omega, one sigma, rest at 0 and strengths of ±1.")
    likely = {term: np.array(chances) > _SURE for term, chances in result["terms"].items()}
    if likely["season"].any():
        notes.append(f"The strongest season has a period of {result['periods'][0]:.3g} steps.")
    rows = zip(result["variables"], result["omega"], result["sigma"], result["bound"], strict=True)
    print_table(
        "Used: free strengths, and these estimates",
        ["Variable", "omega", "sigma", "Lower bound", "Upper bound", "Also has"],
        [
            [
                name,
                *(cell(number, ".4g") for number in (omega, sigma, *limits)),
                ", ".join(term for term, has in likely.items() if has[index]) or "-",
            ]
            for index, (name, omega, sigma, limits) in enumerate(rows)
        ],
        "\n".join(notes),
    )
