"""`ouenvs infer`, `ouenvs fit` and `ouenvs replicate`: their options. The work is loaded only when one runs."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ouenvs.terminal.shell import JsonOption, OverwriteOption, new_app

app = new_app()


def _option(text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, show_default=False)


def _names(listed: str | None) -> list[str] | None:
    return None if listed is None else [] if listed.lower() == "none" else listed.split(",")


OutOption = Annotated[Path | None, _option("A folder for the plots and tables.", "DIR")]


@app.command()
def infer(
    file: Annotated[Path, typer.Argument(help="A CSV file: a time series, or trials with a cause and an effect.")],
    columns: Annotated[str | None, _option("The variables; for trials, the cause and the effect.", "A,B,...")] = None,
    time: Annotated[str | None, _option("The column or columns of times; or 'none'.", "A,...")] = None,
    runs: Annotated[str | None, _option("The column or columns that mark separate runs; or 'none'.", "A,...")] = None,
    held: Annotated[
        str | None, _option("A column that lists held variables, or FLAGS=VARIABLE for 0s and 1s; or 'none'.", "A,...")
    ] = None,
    kind: Annotated[str | None, _option("What the file holds, if not what it is taken for.", "series|trials")] = None,
    omega: Annotated[
        float | None, _option("The share of the way to its attractor that a variable moves in a step.")
    ] = None,
    sigma: Annotated[float | None, _option("The standard deviation of a step's noise.")] = None,
    bound: Annotated[str | None, _option("Values stop at plus or minus this; 'none' for no bound.", "NUMBER")] = None,
    strengths: Annotated[str | None, _option("A link's possible strengths, such as -1,0,1; or 'free'.", "LIST")] = None,
    observer: Annotated[str, typer.Option(help="normative or local.")] = "normative",
    link_prob: Annotated[float | None, _option("The prior chance of each link.")] = None,
    max_parents: Annotated[int | None, _option("The most causes of one variable; needed past 13 variables.")] = None,
    hidden_rate: Annotated[
        float | None,
        _option("For trials: how often the hidden cause is present, if you know."),
    ] = None,
    buckle: Annotated[
        bool, typer.Option("--buckle", help="For trials: add what BUCKLE says a person would judge after each.")
    ] = False,
    top: Annotated[int, typer.Option(min=1, max=1000, help="How many of the best graphs to list.")] = 5,
    decimal: Annotated[str | None, _option("The decimal mark, where the file leaves it unclear.", ".|,")] = None,
    encoding: Annotated[str, _option("The file's encoding, if it is not UTF-8.")] = "utf-8-sig",
    as_json: JsonOption = False,
    out: OutOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Find the causal links in your own time series or list of trials.

    Whichever of omega, sigma and the bound is not given is estimated, and what was used is printed.
    """
    from ouenvs.cli.series_report import report_series, series_settings
    from ouenvs.cli.trials_report import report_trials
    from ouenvs.series.columns import Trials, interpret
    from ouenvs.series.table import read_table
    from ouenvs.terminal.output import Output

    settings = series_settings(omega, sigma, bound, strengths, link_prob, max_parents)
    data = interpret(
        read_table(file, decimal, encoding), _names(columns), _names(time), _names(runs), _names(held), kind
    )
    output = Output(as_json, out, overwrite, (file,))
    if isinstance(data, Trials):
        for name in settings:
            raise ValueError(f"{file.name} is a list of trials, and --{name.replace('_', '-')} is for a time series")
        report_trials(data, observer, hidden_rate, buckle, output)
    elif buckle or hidden_rate is not None:
        raise ValueError(f"{file.name} is a time series, and --hidden-rate and --buckle are for a list of trials")
    else:
        report_series(data, observer, settings, top, output)


@app.command()
def fit(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A recording, or a folder with recordings below it.")],
    practice: Annotated[bool, typer.Option("--practice", help="Count the practice trials too.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Find which model explains the judgments in some recordings."""
    from ouenvs.cli.fitting import report_fits
    from ouenvs.recording.format import read_recordings
    from ouenvs.terminal.output import Output

    report_fits(read_recordings(folder), practice, Output(as_json))


@app.command()
def replicate(
    paper: Annotated[str, typer.Argument(metavar="ou|buckle", help="Which paper.")],
    data: Annotated[
        Path | None, _option("For ou: the authors' ppt_data_cvct.RData. By default it is downloaded once.", "FILE")
    ] = None,
    no_data: Annotated[
        bool, typer.Option("--no-data", help="For ou: only draw the figures that need no data.")
    ] = False,
    as_json: JsonOption = False,
    out: OutOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Set a paper's results beside ours."""
    from ouenvs import checks
    from ouenvs.terminal.output import Output

    checks.choice("paper", paper, ("ou", "buckle"))
    if paper == "buckle" and (data or no_data):
        raise ValueError("--data and --no-data are for ou: the BUCKLE experiments are simulated")
    if no_data and (data or as_json or not out):
        raise ValueError("--no-data only draws figures: give it --out DIR, and neither --data nor --json")
    from ouenvs.cli.replication import report_buckle, report_ou

    output = Output(as_json, out, overwrite, (data,) if data else ())
    if paper == "ou":
        report_ou(data, no_data, output)
    else:
        report_buckle(output)
