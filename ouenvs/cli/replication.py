"""What `ouenvs replicate` prints and writes."""

from pathlib import Path
from typing import Any

from ouenvs.analysis.authors import fetch_authors_data, read_authors_data
from ouenvs.analysis.buckle_replication import ACCOUNTS, CELLS, replicate_buckle
from ouenvs.analysis.ou_replication import replicate_ou
from ouenvs.cli.fitting import OU_COLUMNS, OU_LEGEND
from ouenvs.storage import Results
from ouenvs.terminal.output import Output, announce, cell, to_json
from ouenvs.terminal.shell import print_table, progress


def report_ou(data: Path | None, no_data: bool, output: Output) -> None:
    """Table 1, the behavioural results, and Figures 2, 3, 7 and 8."""
    simulated = output.claim("replicate", "figure2.png", "figure3.png")
    if no_data:
        _draw_simulated(simulated)
        return
    observed = output.claim("replicate", "figure7.png", "figure8.png", "ou.json")
    try:
        data = data or fetch_authors_data()
    except (OSError, ModuleNotFoundError):
        _draw_simulated(simulated)
        raise
    with progress("Reading the data and fitting nine models", 1.3) as advance:
        recordings = read_authors_data(data)
        advance(0.3)
        result = replicate_ou(recordings, advance)
    if observed:
        from ouenvs.analysis.ou_figures import plot_all_judgments, plot_classic_judgments

        with observed.writing() as draft:
            plot_classic_judgments(draft / "figure7.png", recordings)
            plot_all_judgments(draft / "figure8.png", recordings)
            (draft / "ou.json").write_text(to_json(result), encoding="utf-8")
    _draw_simulated(simulated)
    output.show(result, _print_ou)
    announce(observed)


def _draw_simulated(files: Results | None) -> None:
    if files:
        from ouenvs.analysis.ou_figures import plot_dynamics, plot_step_response

        with files.writing() as draft:
            plot_step_response(draft / "figure2.png")
            plot_dynamics(draft / "figure3.png")
        announce(files)


def _print_ou(result: dict[str, Any]) -> None:
    def beside(row: dict[str, Any], key: str, form: str) -> str:
        return f"{row[key]:{form}} ({row['paper'][key]:{form.replace('.3', '.2')}})"

    print_table(
        f"Davis, Bramley & Rehder (2020), Table 1, on {result['trials']} trials; the paper's figures in brackets",
        ["Model", *(label for label, _ in OU_COLUMNS.values())],
        [
            [row["model"], *(beside(row, key, form) for key, (_, form) in OU_COLUMNS.items())]
            for row in result["models"]
        ],
        f"{OU_LEGEND}\nThe paper does not print the linear models' parameters; ours are fitted by its rule.\n"
        "Guessing gets a third of the links right, where the paper prints 0.17.",
    )
    print_table(
        "Behaviour on the test trials",
        ["Measure", "Ours", "Paper"],
        [
            [row["label"], cell(row["value"], ".3f" if row["paper"] < 1 else ".2f"), f"{row['paper']:g}"]
            for row in result["behaviour"]
        ],
    )


def report_buckle(output: Output) -> None:
    """Both experiments."""
    files = output.claim("replicate", "strengths.png", "probabilities.png", "order-effect.png", "buckle.json")
    result = replicate_buckle()
    if files:
        from ouenvs.analysis.buckle_figures import plot_order_effect, plot_probabilities, plot_strengths

        with files.writing() as draft:
            for plot, name in zip((plot_strengths, plot_probabilities, plot_order_effect), files.names, strict=False):
                plot(draft / name, result)
            (draft / "buckle.json").write_text(to_json(result), encoding="utf-8")
    output.show(result, _print_buckle)
    announce(files)


def _print_buckle(result: dict[str, Any]) -> None:
    sources = ("people", "paper_model", *ACCOUNTS)
    print_table(
        f"Luhmann & Ahn (2006): the hidden cause's strength × 100, over {result['orders']:,} random orders",
        ["Result", "People", "Paper's BUCKLE", "Our BUCKLE", "Rescorla-Wagner", "Bayes"],
        [
            [row["label"], *(cell(row.get(source), ".2f" if row["people"] < 1 else ".1f") for source in sources)]
            for row in result["results"]
        ],
    )
    ours = {name: accounts["buckle"] for name, accounts in result["streams"].items()}
    print_table(
        "Our BUCKLE on each stream",
        ["Stream", "Observed strength", "Hidden strength", *(f"P(u | {kind})" for kind in CELLS)],
        [
            [
                name,
                f"{row['q_observed']:.1f}",
                f"{row['q_hidden']:.1f}",
                *(cell(row["p_hidden"].get(kind), ".2f") for kind in CELLS),
            ]
            for name, row in ours.items()
        ],
        "\n".join(result["caveats"]),
    )
