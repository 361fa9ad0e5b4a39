"""What `ouenvs infer` prints and writes for a list of trials."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from ouenvs.buckle.grid import STRUCTURES
from ouenvs.buckle.infer import infer_stream, unexplained_excess
from ouenvs.buckle.model import Buckle
from ouenvs.buckle.rivals import causal_power, delta_p
from ouenvs.series.columns import Trials
from ouenvs.terminal.output import Output, announce, cell
from ouenvs.terminal.shell import print_table, write_csv

_MOST_LINES = 60
_CAVEAT = "BUCKLE models a person's judgments. They are no estimate of the link, and can have the wrong sign."


def report_trials(trials: Trials, observer: str, hidden_rate: float | None, buckle: bool, output: Output) -> None:
    """The posterior of the link and, with `buckle`, what a simulated person would judge after each trial."""
    files = output.claim("infer", "link.csv", "link.png", "trace.csv", "trace.png")
    cause, effect = trials.cause, trials.effect
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # the report has its own
        posterior, *apart = (
            infer_stream(cause[rows], effect[rows], trials.hidden[rows], observer, hidden_rate=hidden_rate)
            for rows in (np.arange(len(cause)), *trials.groups.values())
        )
    structure, *structures = (
        dict(zip(STRUCTURES, each.structure.tolist(), strict=True)) for each in (posterior, *apart)
    )
    counts = {
        name: {"trials": int(rows.sum()), "effects": int(effect[rows].sum())}
        for name, rows in (("with_cause", cause), ("without_cause", ~cause))
    }
    strengths = {
        "q_observed": posterior.q_observed,
        "q_hidden": posterior.q_hidden,
        "delta_p": float(delta_p(cause, effect)),
        "causal_power": float(causal_power(cause, effect)),
    }
    result: dict[str, Any] = {
        "kind": "trials",
        "variables": list(trials.names),
        "trials": len(cause),
        "counts": counts,
        "observer": observer,
        "hidden_rate": hidden_rate,
        "structure": structure,
        **strengths,
        "groups": dict(zip(trials.groups, structures, strict=True)),
        "notes": list(trials.notes),
        "warnings": _doubts(trials, hidden_rate),
    }
    if buckle:
        trace = (Buckle() if hidden_rate is None else Buckle(hidden_rate=hidden_rate)).run(cause, effect)
        judged = pd.DataFrame({"trial": np.arange(len(cause)) + 1, "cause": 1 * cause, "effect": 1 * effect})
        judged = judged.assign(**{f"simulated_{name}": column for name, column in trace._asdict().items()})
        result["simulated_person"] = {"note": _CAVEAT, "trace": judged.to_dict("list")}
    if files:
        from ouenvs.buckle.user_trials.figures import plot_judgments, plot_trials

        with files.writing() as draft:
            write_csv(pd.DataFrame([structure | strengths]), draft / "link.csv")
            plot_trials(draft / "link.png", trials, posterior)
            if buckle:
                write_csv(judged, draft / "trace.csv")
                plot_judgments(draft / "trace.png", trace, _CAVEAT)
    output.show(result, _print_trials)
    announce(files)


def _doubts(trials: Trials, hidden_rate: float | None) -> list[str]:
    if trials.cause.all() or not trials.cause.any():
        return ["The cause is the same on every trial, so the posterior says more of the prior than of a link."]
    if hidden_rate and unexplained_excess(trials.cause, trials.effect, hidden_rate) > 1:
        return [
            f"The effect comes without the cause more often than a hidden rate of {hidden_rate:g} explains. "
            "A false link may make up for it: leave out --hidden-rate."
        ]
    return []


def _print_trials(result: dict[str, Any]) -> None:
    cause, effect = result["variables"]
    present, absent = (f"{count['effects']:,} of {count['trials']:,}" for count in result["counts"].values())
    print(f"A list of {result['trials']:,} trials, with {cause!r} as the cause and {effect!r} as the effect.")
    print(f"The effect came on {present} trials with the cause, and on {absent} without it.")
    print(*result["notes"], "", sep="\n")
    rate = f"hidden rate {result['hidden_rate']:g}" if result["hidden_rate"] else "any base rate"
    print_table(
        f"The link ({result['observer']} observer, {rate})",
        ["Structure", "Probability"],
        [[name, f"{chance:.6f}"] for name, chance in result["structure"].items()],
        f"Mean strengths: the cause {result['q_observed']:z.3f}, the background {result['q_hidden']:.3f}. "
        f"Delta P {cell(result['delta_p'], '.3f')}, causal power {cell(result['causal_power'], '.3f')}.",
    )
    if groups := list(result["groups"].items()):
        print_table(
            f"That pools {len(groups):,} groups, as if they shared one link and one base rate. Each on its own",
            ["Group", *(name.capitalize() for name in STRUCTURES)],
            [[name, *(f"{chance:.3f}" for chance in chances.values())] for name, chances in groups[:_MOST_LINES]],
            f"These are the first {_MOST_LINES}; --json gives all." * (len(groups) > _MOST_LINES),
        )
    if "simulated_person" in result:
        rows = zip(*(column[-_MOST_LINES:] for column in result["simulated_person"]["trace"].values()), strict=True)
        print_table(
            f"A simulated person, trial by trial\n{_CAVEAT}",
            ["Trial", "Cause", "Effect", "Would judge: P(hidden)", "Observed cause", "Hidden cause"],
            [[*map(str, row[:3]), *(f"{number:.3f}" for number in row[3:])] for row in rows],
            f"These are the last {_MOST_LINES}; --json and --out give all." * (result["trials"] > _MOST_LINES),
        )
    for warning in result["warnings"]:
        print(f"Warning: {warning}")
