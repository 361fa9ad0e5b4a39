"""What `ouenvs replicate ou` prints and writes."""

from pathlib import Path
from typing import Any

from ouenvs.ou.replication.authors import fetch_authors_data, read_authors_data
from ouenvs.ou.replication.behaviour import counted
from ouenvs.ou.replication.results import BEHAVIOUR, replicate_ou
from ouenvs.storage import Results
from ouenvs.terminal.output import Output, announce, cell, to_json
from ouenvs.terminal.shell import print_table, progress

_COLUMNS = {
    "accuracy": ("Accuracy", ".3f"),
    "judge": ("Judge", ".3f"),
    "bic": ("BIC", ",.0f"),
    "best_fit": ("Best fit", "d"),
}
_LEGEND = (
    "Accuracy: links on which the model's best graph is right. Judge: links on which it agrees with the person.\n"
    "BIC: lower is better. Best fit: people for whom it is least, by any lead, as in the paper."
)


def report_ou(data: Path | None, no_data: bool, output: Output) -> None:
    """Table 1, the behavioural results, and Figures 2, 3, 7 and 8."""
    simulated = output.claim("replicate", "figure2.png", "figure3.png")
    if no_data:
        _draw_simulated(simulated)
        return
    observed = output.claim("replicate", "figure7.png", "figure8.png", "accuracy.png", "interventions.png", "ou.json")
    try:
        data = data or fetch_authors_data()
    except OSError, ModuleNotFoundError:
        _draw_simulated(simulated)
        raise
    with progress("Reading the data and fitting nine models", 1.3) as advance:
        recordings = read_authors_data(data)
        advance(0.3)
        result = replicate_ou(recordings, advance)
    if observed:
        from ouenvs.ou.replication.figures import plot_people

        with observed.writing() as draft:
            plot_people(draft, counted(recordings))
            (draft / "ou.json").write_text(to_json(result), encoding="utf-8")
    _draw_simulated(simulated)
    output.show(result, _print_ou)
    announce(observed)


def _draw_simulated(files: Results | None) -> None:
    if files:
        from ouenvs.ou.replication.figures import plot_dynamics, plot_step_response

        with files.writing() as draft:
            plot_step_response(draft / "figure2.png")
            plot_dynamics(draft / "figure3.png")
        announce(files)


def _print_ou(result: dict[str, Any]) -> None:
    def beside(row: dict[str, Any], key: str, form: str) -> str:
        return f"{row[key]:{form}} ({row['paper'][key]:{form.replace('.3', '.2')}})"

    print_table(
        f"Davis, Bramley & Rehder (2020), Table 1, on {result['trials']} trials; the paper's figures in brackets",
        ["Model", *(label for label, _ in _COLUMNS.values())],
        [[row["model"], *(beside(row, key, form) for key, (_, form) in _COLUMNS.items())] for row in result["models"]],
        f"{_LEGEND}\nThe paper does not print the linear models' parameters; ours are fitted by its rule.\n"
        "Guessing gets a third of the links right, where the paper prints 0.17.",
    )
    print_table(
        "The two OU models, with their priors integrated once a trial and not in each step",
        ["Model", *(label for label, _ in _COLUMNS.values())],
        [
            [row["model"], *(f"{row[key]:{form}}" for key, (_, form) in _COLUMNS.items())]
            for row in result["once_a_trial"]
        ],
        "Best fit: among these two and the baseline.",
    )
    for section in BEHAVIOUR:
        print_table(
            f"{section}, on the test trials",
            ["Measure", "Ours", "Paper"],
            [
                [row["label"], cell(row["value"], ".3f" if abs(row["value"]) < 1 else ".2f"), cell(row["paper"], "g")]
                for row in result["behaviour"]
                if row["section"] == section
            ],
        )
