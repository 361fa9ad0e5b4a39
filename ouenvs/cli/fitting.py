"""What `ouenvs fit` prints."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ouenvs.analysis.buckle_fit import fit_buckle
from ouenvs.analysis.comparison import LEAST_LEAD, TIE, describe_left_out, judged_sample
from ouenvs.analysis.ou_fit import fit_ou
from ouenvs.recording.episode import Recording
from ouenvs.terminal.output import Output, cell
from ouenvs.terminal.shell import print_table, progress

OU_COLUMNS = {
    "accuracy": ("Accuracy", ".3f"),
    "judge": ("Judge", ".3f"),
    "bic": ("BIC", ",.0f"),
    "best_fit": ("Best fit", "d"),
}
_SCORES = "Accuracy: links on which the model's best graph is right. Judge: links on which it agrees with the person."
OU_LEGEND = f"{_SCORES}\nBIC: lower is better. Best fit: people for whom it is least, by any lead, as in the paper."
_BEST_FIT = f"Best fit: people for whom the model leads by {LEAST_LEAD:g} or more."
_LEAD = (
    f"Lead: how far the next model's BIC is behind. Under {LEAST_LEAD:g} is a tie, and over 6 is strong evidence.\n"
    "In a tie, Next names the two with the least BIC."
)


def report_fits(recordings: Sequence[Recording], practice: bool, output: Output) -> None:
    """Fit the models of whichever tasks were judged, and say which episodes were left out."""
    samples = {family: judged_sample(recordings, family, practice) for family in ("ou", "buckle")}
    if not any(sample.people for sample in samples.values()):
        left_out = sum((Counter(sample.left_out) for sample in samples.values()), Counter[str]())
        raise ValueError(
            f"these recordings hold no judgments to fit ({describe_left_out(left_out)}): "
            f"{'pass --practice, or ' * ('practice' in left_out)}play OUIdentify-v0, BuckleJudge-v0 or an experiment "
            "to the end, with the belief hidden"
        )
    result: dict[str, Any] = {}
    for family, label, fit in (("ou", "OU", fit_ou), ("buckle", "BUCKLE", fit_buckle)):
        if samples[family].people:
            with progress(f"Fitting the {label} models", 1) as advance:
                result[family] = asdict(fit(recordings, practice, advance))
        elif samples[family].left_out:
            result[family] = {"left_out": samples[family].left_out, "participants": []}
    output.show(result, _print_fits)


def _print_fits(result: dict[str, Any]) -> None:
    for family, title, print_fit in (("ou", "OU networks", _print_ou), ("buckle", "BUCKLE streams", _print_buckle)):
        if family in result and result[family]["participants"]:
            print_fit(result[family])
        elif family in result:
            print(f"{title}: 0 fitted, {describe_left_out(result[family]['left_out'])}\n")


def _print_ou(fit: dict[str, Any]) -> None:
    print_table(
        f"OU networks: {fit['trials']:,} fitted, {describe_left_out(fit['left_out'])}",
        ["Model", *(label for label, _ in OU_COLUMNS.values())],
        [[row["model"], *(cell(row[key], form) for key, (_, form) in OU_COLUMNS.items())] for row in fit["models"]],
        f"{_SCORES}\nBIC: lower is better. {_BEST_FIT} Ties: {fit['ties']}.",
    )
    rows = []
    for person in fit["participants"]:
        bics = person["bics"]
        locality = bics["normative"] - bics["local"]
        rows.append([person["participant"], str(person["trials"]), *_ranking(person, bics), f"{locality:+z.1f}"])
    print_table(
        "Each participant",
        ["Participant", "Trials", "Best", "Next", "Lead", "Local over normative"],
        rows,
        f"{_LEAD}\nLocal over normative: the same between those two; above 0 for local reasoning.",
    )


def _print_buckle(result: dict[str, Any]) -> None:
    people = result["participants"]
    by_model = zip(*(person["models"] for person in people), strict=True)
    print_table(
        f"BUCKLE streams: {result['streams']:,} fitted, {describe_left_out(result['left_out'])}",
        ["Model", "BIC", "Best fit"],
        [
            [model, f"{sum(fit['bic'] for fit in fits):,.0f}", str(count)]
            for (model, count), fits in zip(result["best_fit"].items(), by_model, strict=True)
        ],
        f"BIC is summed over people, and lower is better. {_BEST_FIT} Ties: {result['ties']}.",
    )
    rows = []
    for person in people:
        ranking = _ranking(person, {fit["model"]: fit["bic"] for fit in person["models"]})
        rates = next(fit["parameters"] for fit in person["models"] if fit["model"] == "buckle").values()
        rows.append([person["participant"], str(person["judgments"]), *ranking, *(f"{rate:.3f}" for rate in rates)])
    print_table(
        "Each participant, with BUCKLE's learning rates",
        ["Participant", "Judgments", "Best", "Next", "Lead", "alpha_observed", "alpha_hidden"],
        rows,
        _LEAD,
    )


def _ranking(person: dict[str, Any], bics: dict[str, float]) -> list[str]:
    """The cells Best, Next and Lead. The lead is rounded down, so that a tie never shows the lead of a win."""
    first, second = sorted(bics, key=bics.__getitem__)[:2]
    following = f"{first} and {second}" if person["best"] == TIE else second
    return [person["best"], following, f"{math.floor(10 * person['lead']) / 10:.1f}"]
