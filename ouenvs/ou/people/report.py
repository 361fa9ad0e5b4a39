"""What `ouenvs fit` prints for OU networks."""

from typing import Any

from ouenvs.fitting.ranking import BEST_FIT_LEGEND, LEAD_LEGEND, ranking_cells
from ouenvs.fitting.sample import describe_left_out
from ouenvs.terminal.output import cell
from ouenvs.terminal.shell import print_table

OU_COLUMNS = {
    "accuracy": ("Accuracy", ".3f"),
    "judge": ("Judge", ".3f"),
    "bic": ("BIC", ",.0f"),
    "best_fit": ("Best fit", "d"),
}
_SCORES = "Accuracy: links on which the model's best graph is right. Judge: links on which it agrees with the person."
OU_LEGEND = f"{_SCORES}\nBIC: lower is better. Best fit: people for whom it is least, by any lead, as in the paper."


def print_fit(fit: dict[str, Any]) -> None:
    """The tables of an `OUFit`, given as a dictionary."""
    print_table(
        f"OU networks: {fit['trials']:,} fitted, {describe_left_out(fit['left_out'])}",
        ["Model", *(label for label, _ in OU_COLUMNS.values())],
        [[row["model"], *(cell(row[key], form) for key, (_, form) in OU_COLUMNS.items())] for row in fit["models"]],
        f"{_SCORES}\nBIC: lower is better. {BEST_FIT_LEGEND} Ties: {fit['ties']}.",
    )
    rows = []
    for person in fit["participants"]:
        bics = person["bics"]
        locality = bics["normative"] - bics["local"]
        rows.append(
            [
                person["participant"],
                str(person["trials"]),
                *ranking_cells(person["best"], person["lead"], bics),
                f"{locality:+z.1f}",
            ]
        )
    print_table(
        "Each participant",
        ["Participant", "Trials", "Best", "Next", "Lead", "Local over normative"],
        rows,
        f"{LEAD_LEGEND}\nLocal over normative: the same between those two; above 0 for local reasoning.",
    )
