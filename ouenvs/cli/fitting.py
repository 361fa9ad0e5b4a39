"""What `ouenvs fit` prints."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ouenvs.analysis.buckle_fit import fit_buckle, judged_streams
from ouenvs.analysis.ou_fit import fit_ou, judged_trials
from ouenvs.cli.output import Output, cell
from ouenvs.cli.shell import print_table, progress
from ouenvs.recording.episode import Recording

OU_COLUMNS = {
    "accuracy": ("Accuracy", ".3f"),
    "judge": ("Judge", ".3f"),
    "bic": ("BIC", ",.0f"),
    "best_fit": ("Best fit", "d"),
}
OU_LEGEND = (
    "Accuracy: links on which the model's best graph is right. Judge: links on which it agrees with the person.\n"
    "BIC: lower is better. Best fit: people whom the model explains best."
)
_LEAD = "Lead: how far the next model's BIC is behind. Under 2 is a tie, and over 6 is strong evidence."


def report_fits(recordings: Sequence[Recording], practice: bool, output: Output) -> None:
    """Fit the models of whichever tasks were judged."""
    result: dict[str, Any] = {}
    if judged_trials(recordings, practice):
        with progress("Fitting the OU models", 1) as advance:
            result["ou"] = asdict(fit_ou(recordings, practice, advance))
    if judged_streams(recordings, practice):
        with progress("Fitting the BUCKLE models", 1) as advance:
            result["buckle"] = {"participants": [asdict(fit) for fit in fit_buckle(recordings, practice, advance)]}
    if not result:
        raise ValueError(
            f"these recordings hold no judgments{'' if practice else ' outside practice'}: "
            "play OUIdentify-v0, BuckleJudge-v0 or an experiment first"
        )
    output.show(result, _print_fits)


def _print_fits(result: dict[str, Any]) -> None:
    if "ou" in result:
        _print_ou(result["ou"])
    if "buckle" in result:
        _print_buckle(result["buckle"]["participants"])


def _print_ou(fit: dict[str, Any]) -> None:
    print_table(
        f"OU networks: {fit['trials']:,} judged",
        ["Model", *(label for label, _ in OU_COLUMNS.values())],
        [[row["model"], *(cell(row[key], form) for key, (_, form) in OU_COLUMNS.items())] for row in fit["models"]],
        OU_LEGEND,
    )
    rows = []
    for person in fit["participants"]:
        bics = person["bics"]
        locality = bics["normative"] - bics["local"]
        rows.append(
            [person["participant"], str(person["trials"]), *_ranking(person["best"], bics), f"{locality:+z.1f}"]
        )
    print_table(
        "Each participant",
        ["Participant", "Trials", "Best", "Next", "Lead", "Local over normative"],
        rows,
        f"{_LEAD}\nLocal over normative: the same between those two; above 0 for local reasoning.",
    )


def _print_buckle(people: list[dict[str, Any]]) -> None:
    by_model = zip(*(person["models"] for person in people), strict=True)
    winners = [person["best"] for person in people]
    print_table(
        f"BUCKLE streams: {sum(person['streams'] for person in people):,} judged",
        ["Model", "BIC", "Best fit"],
        [
            [fits[0]["model"], f"{sum(fit['bic'] for fit in fits):,.0f}", str(winners.count(fits[0]["model"]))]
            for fits in by_model
        ],
        "BIC is summed over people, and lower is better. Best fit: people whom the model explains best.",
    )
    rows = []
    for person in people:
        ranking = _ranking(person["best"], {fit["model"]: fit["bic"] for fit in person["models"]})
        rates = next(fit["parameters"] for fit in person["models"] if fit["model"] == "buckle").values()
        rows.append([person["participant"], str(person["judgments"]), *ranking, *(f"{rate:.3f}" for rate in rates)])
    print_table(
        "Each participant, with BUCKLE's learning rates",
        ["Participant", "Judgments", "Best", "Next", "Lead", "alpha_observed", "alpha_hidden"],
        rows,
        _LEAD,
    )


def _ranking(best: str, scores: dict[str, float]) -> list[str]:
    first, second = sorted(scores, key=scores.__getitem__)[:2]
    return [best, second if best in scores else f"{first} and {second}", f"{scores[second] - scores[first]:.1f}"]
