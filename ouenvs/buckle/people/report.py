"""What `ouenvs fit` prints for BUCKLE streams."""

from typing import Any

from ouenvs.fitting.ranking import BEST_FIT_LEGEND, LEAD_LEGEND, ranking_cells
from ouenvs.fitting.sample import describe_left_out
from ouenvs.terminal.shell import print_table


def print_fit(result: dict[str, Any]) -> None:
    """The tables of a `BuckleFit`, given as a dictionary."""
    people = result["participants"]
    by_model = zip(*(person["models"] for person in people), strict=True)
    print_table(
        f"BUCKLE streams: {result['streams']:,} fitted, {describe_left_out(result['left_out'])}",
        ["Model", "BIC", "Best fit"],
        [
            [model, f"{sum(fit['bic'] for fit in fits):,.0f}", str(count)]
            for (model, count), fits in zip(result["best_fit"].items(), by_model, strict=True)
        ],
        f"BIC is summed over people, and lower is better. {BEST_FIT_LEGEND} Ties: {result['ties']}.",
    )
    rows = []
    for person in people:
        ranking = ranking_cells(person["best"], person["lead"], {fit["model"]: fit["bic"] for fit in person["models"]})
        rates = next(fit["parameters"] for fit in person["models"] if fit["model"] == "buckle").values()
        rows.append([person["participant"], str(person["judgments"]), *ranking, *(f"{rate:.3f}" for rate in rates)])
    print_table(
        "Each participant, with BUCKLE's learning rates",
        ["Participant", "Judgments", "Best", "Next", "Lead", "alpha_observed", "alpha_hidden"],
        rows,
        LEAD_LEGEND,
    )
