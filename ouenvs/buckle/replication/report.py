"""What `ouenvs replicate buckle` prints and writes."""

from typing import Any

from ouenvs.buckle.replication.results import ACCOUNTS, CELLS, replicate_buckle
from ouenvs.terminal.output import Output, announce, cell, to_json
from ouenvs.terminal.shell import print_table


def report_buckle(output: Output) -> None:
    """Both experiments."""
    files = output.claim("replicate", "strengths.png", "probabilities.png", "order-effect.png", "buckle.json")
    result = replicate_buckle()
    if files:
        from ouenvs.buckle.replication.figures import plot_order_effect, plot_probabilities, plot_strengths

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
