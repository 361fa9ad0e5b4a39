"""What `ouenvs infer` prints and writes for a list of trials."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from ouenvs.buckle.grid import STRUCTURES
from ouenvs.buckle.infer import infer_stream, unexplained_excess
from ouenvs.buckle.model import Buckle
from ouenvs.buckle.rivals import causal_power, delta_p
from ouenvs.cli.output import Output, announce, cell
from ouenvs.cli.shell import print_table, write_csv
from ouenvs.series.columns import Trials

_MOST_LINES = 60


def report_trials(trials: Trials, observer: str, hidden_rate: float | None, output: Output) -> None:
    """The structure's posterior and BUCKLE's trace."""
    notes = list(trials.notes)
    buckle = Buckle() if hidden_rate is None else Buckle(hidden_rate=hidden_rate)
    if hidden_rate is None and unexplained_excess(trials.cause, trials.effect, 0.5) > 1:
        hidden_rate = 1.0
        notes.append(
            "Without the cause the effect occurs more than half the time, so the observer's hidden rate is set to 1. "
            "BUCKLE keeps the paper's 0.5."
        )
    hidden_rate = 0.5 if hidden_rate is None else hidden_rate
    files = output.claim("infer", "trace.csv", "trace.png")
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # the report has its own
        posterior = infer_stream(trials.cause, trials.effect, observer=observer, hidden_rate=hidden_rate)
    trace = buckle.run(trials.cause, trials.effect)
    columns = {"trial": np.arange(len(trials.cause)) + 1, "cause": 1 * trials.cause, "effect": 1 * trials.effect}
    columns |= trace._asdict()
    result = {
        "kind": "trials",
        "variables": list(trials.names),
        "trials": len(trials.cause),
        "observer": observer,
        "hidden_rate": hidden_rate,
        "structure": dict(zip(STRUCTURES, posterior.structure.tolist(), strict=True)),
        "q_observed": posterior.q_observed,
        "q_hidden": posterior.q_hidden,
        "delta_p": float(delta_p(trials.cause, trials.effect)),
        "causal_power": float(causal_power(trials.cause, trials.effect)),
        "buckle": {name: column.tolist() for name, column in columns.items()},
        "notes": notes,
        "warnings": _doubts(trials, hidden_rate),
    }
    if files:
        from ouenvs.analysis.trials_figure import plot_trials

        with files.writing() as draft:
            write_csv(pd.DataFrame(columns), draft / "trace.csv")
            plot_trials(draft / "trace.png", trials, posterior, trace)
    output.show(result, _print_trials)
    announce(files)


def _doubts(trials: Trials, hidden_rate: float) -> list[str]:
    if trials.cause.all() or not trials.cause.any():
        return ["The cause is the same on every trial, so the posterior says more of the prior than of a link."]
    if unexplained_excess(trials.cause, trials.effect, hidden_rate) > 1:
        return [
            f"The effect comes without the cause more often than a hidden rate of {hidden_rate:g} explains. "
            "A false link may make up for it: pass --hidden-rate 1."
        ]
    return []


def _print_trials(result: dict[str, Any]) -> None:
    cause, effect = result["variables"]
    print(f"A list of {result['trials']:,} trials, with {cause!r} as the cause and {effect!r} as the effect.")
    print(*result["notes"], "", sep="\n")
    print_table(
        f"The link ({result['observer']} observer, hidden rate {result['hidden_rate']:g})",
        ["Structure", "Probability"],
        [[name, f"{chance:.6f}"] for name, chance in result["structure"].items()],
        f"Mean strengths: observed {result['q_observed']:.3f}, hidden {result['q_hidden']:.3f}. "
        f"Delta P {cell(result['delta_p'], '.3f')}, causal power {cell(result['causal_power'], '.3f')}.",
    )
    rows = zip(*(column[-_MOST_LINES:] for column in result["buckle"].values()), strict=True)
    print_table(
        "BUCKLE, trial by trial",
        ["Trial", "Cause", "Effect", "P(hidden)", "Observed strength", "Hidden strength"],
        [[*map(str, row[:3]), *(f"{number:.3f}" for number in row[3:])] for row in rows],
        f"These are the last {_MOST_LINES}; --json and --out give all." * (result["trials"] > _MOST_LINES),
    )
    for warning in result["warnings"]:
        print(f"Warning: {warning}")
