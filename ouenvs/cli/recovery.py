"""What `ouenvs recover` prints and writes."""

from typing import Any

from ouenvs.fitting.recovery import recover
from ouenvs.terminal.output import Output, announce, cell
from ouenvs.terminal.shell import print_table, progress, write_csv


def report_recovery(design: str, output: Output, **arguments: Any) -> None:
    """The confusion table with the power at each size, and the recovered parameters."""
    files = output.claim("recover", "samples.csv", "estimates.csv")
    with progress("Simulating and fitting", 1) as advance:
        found = recover(design, advance=advance, **arguments)
    if files:
        with files.writing() as draft:
            write_csv(found.samples, draft / "samples.csv")
            write_csv(found.estimates, draft / "estimates.csv")
    rows = zip(found.power.to_dict("records"), found.confusion.to_dict("records"), strict=True)
    recovery = [power | {"found_best": shares} for power, shares in rows]
    result = {"samples": arguments["samples"], "recovery": recovery, "parameters": found.parameters.to_dict("records")}
    output.show(result, _print)
    announce(files)


def _print(result: dict[str, Any]) -> None:
    print_table(
        f"The model that is found best, as shares of {result['samples']} samples",
        ["True model", "People", *result["recovery"][0]["found_best"], "Power, 95% interval"],
        [
            [
                *(row["truth"], str(row["people"])),
                *(f"{share:.2f}" if share else "." for share in row["found_best"].values()),
                f"{row['power']:.2f} ({row['low']:.2f} to {row['high']:.2f})",
            ]
            for row in result["recovery"]
        ],
    )
    print_table(
        "The true model's parameters",
        ["True model", "People", "Parameter", "True", "Fitted", "r"],
        [
            [
                *(row["truth"], str(row["people"]), row["parameter"]),
                *(cell(row["true"], ".3g"), cell(row["fitted"], ".3g"), cell(row["r"], ".2f")),
            ]
            for row in result["parameters"]
        ],
        "True and Fitted are medians. r: between people's true and fitted values, where they differ.",
    )
