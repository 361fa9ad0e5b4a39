"""`ouenvs infer`, `fit`, `summarise`, `recover` and `replicate`: their options. The work is loaded when one runs."""

import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from ouenvs import checks
from ouenvs.core.family import FAMILIES
from ouenvs.fitting.reports import Reports, reports_of
from ouenvs.terminal.output import Output
from ouenvs.terminal.shell import JsonOption, OverwriteOption, comma_list, new_app, option, split_list

app = new_app()
_REPORTS = [reports_of(name) for name in FAMILIES]
_PAPERS = "|".join(each.family for each in _REPORTS if each.has_paper)
_OBSERVERS = dict.fromkeys(name for each in _REPORTS if each.reads for name in FAMILIES[each.family].observers)


def _options(reports: Reports, command: str) -> dict[str, inspect.Parameter]:
    """The options that a family adds to a command: the keyword-only arguments of its method of that name."""
    parameters = inspect.signature(getattr(reports, command)).parameters
    return {name: each for name, each in parameters.items() if each.kind is each.KEYWORD_ONLY}


def _with_family_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer every family's options in place of a command's `**options`."""
    *shared, _ = inspect.signature(command).parameters.values()
    added = {name: each for reports in _REPORTS for name, each in _options(reports, command.__name__).items()}
    command.__signature__ = inspect.Signature([*shared, *added.values()])  # type: ignore[attr-defined]
    command.__annotations__ |= {name: each.annotation for name, each in added.items()}
    return command


def _own(command: str, reports: Reports, options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in _options(reports, command)}


def _misplaced(command: str, reports: Reports, options: dict[str, Any]) -> Iterator[tuple[str, Reports]]:
    """The options that were given though they are another family's, each with that family."""
    for owner in _REPORTS:
        for name, declared in _options(owner, command).items():
            if name not in _options(reports, command) and options[name] != declared.default:
                yield _flag(name), owner


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _columns(text: str | None) -> list[str] | None:
    """At every comma, since a column's name may have a bracket that is never closed."""
    return None if text is None else [] if text.lower() == "none" else text.split(",")


def _listed(text: str | None) -> list[str] | None:
    return [] if text and text.lower() == "none" else comma_list(text)


SourceArgument = Annotated[
    Path, typer.Argument(metavar="DIR", help="A recording, a folder with recordings below it, or a paper's data file.")
]
ModelsOption = Annotated[str | None, option("Names, 'default', 'all', or your own as file.py:Class.", "A,B,...")]
VaryOption = Annotated[str | None, option("The parameters in which people differ, or 'none'.", "A,...")]
PracticeOption = Annotated[bool, typer.Option("--practice", help="Count the practice trials too.")]
OutOption = Annotated[Path | None, option("A folder for the plots and tables.", "DIR")]
TablesOption = Annotated[Path | None, option("A folder for tidy CSV files.", "DIR")]


@app.command()
@_with_family_options
def infer(
    file: Annotated[Path, typer.Argument(help="A CSV file: a time series, or trials with a cause and an effect.")],
    columns: Annotated[str | None, option("The variables; for trials, the cause and the effect.", "A,B,...")] = None,
    time: Annotated[str | None, option("The column or columns of times; or 'none'.", "A,...")] = None,
    runs: Annotated[str | None, option("The column or columns that mark separate runs; or 'none'.", "A,...")] = None,
    held: Annotated[
        str | None, option("A column that lists held variables, or FLAGS=VARIABLE for 0s and 1s; or 'none'.", "A,...")
    ] = None,
    kind: Annotated[str | None, option("What the file holds, if not what it is taken for.", "series|trials")] = None,
    observer: Annotated[
        str, typer.Option(help=f"{', '.join(_OBSERVERS)}; or such as 'local(forgetting=0.01)'.")
    ] = "normative",
    top: Annotated[int, typer.Option(min=1, max=1000, help="How many of the best graphs to list.")] = 5,
    decimal: Annotated[str | None, option("The decimal mark, where the file leaves it unclear.", ".|,")] = None,
    encoding: Annotated[str, option("The file's encoding, if it is not UTF-8.")] = "utf-8-sig",
    as_json: JsonOption = False,
    out: OutOption = None,
    overwrite: OverwriteOption = False,
    **options: Any,
) -> None:
    """Find the causal links in your own time series or list of trials.

    Whichever parameter of a time series is not given is estimated, and what was used is printed.
    """
    from ouenvs.series.columns import KINDS, interpret
    from ouenvs.series.table import read_table

    table = read_table(file, decimal, encoding)
    data = interpret(table, _columns(columns), _columns(time), _columns(runs), _columns(held), kind)
    reports = next(each for each in _REPORTS if each.reads == data.kind)
    for flag, owner in _misplaced("infer", reports, options):
        raise ValueError(f"{file.name} is {KINDS[data.kind]}, and {flag} is for {KINDS[owner.reads]}")
    reports.infer(data, observer, top, Output(as_json, out, overwrite, (file,)), **_own("infer", reports, options))


@app.command()
def fit(
    source: SourceArgument,
    models: ModelsOption = None,
    choice: Annotated[str | None, option("Choice rules, or 'all'. Each model is fitted under each.", "A,...")] = None,
    vary: VaryOption = None,
    by: Annotated[str | None, option("Fit each level apart too: condition, a factor, or an argument.", "NAME")] = None,
    practice: PracticeOption = False,
    as_json: JsonOption = False,
    out: TablesOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Find which model predicts people's judgments, with the parameters of the group and of each person."""
    from ouenvs.cli.fitting import report_fits

    output = Output(as_json, out, overwrite, (source,))
    report_fits(source, practice, output, _listed(models) or [], _listed(choice) or [], _listed(vary), by)


@app.command()
def summarise(
    source: SourceArgument,
    observer: Annotated[str | None, option("The observer that values the interventions, or 'none'.", "NAME")] = None,
    as_json: JsonOption = False,
    out: OutOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Turn recordings into tidy tables of participants, trials, judgments and interventions, and plot them."""
    from ouenvs.cli.summary import report_summary

    report_summary(source, observer, Output(as_json, out, overwrite, (source,)))


@app.command()
def recover(
    design: Annotated[
        str, typer.Argument(metavar=f"{_PAPERS}|DIR", help="A paper's experiment, or recordings of your own design.")
    ],
    models: ModelsOption = None,
    truth: Annotated[str | None, option("The models to simulate. By default, all that are fitted.", "A,...")] = None,
    choice: Annotated[str | None, option("The choice rule.", "NAME")] = None,
    people: Annotated[str, typer.Option(metavar="N,...", help="The size of a sample, or several.")] = "30",
    samples: Annotated[int, typer.Option(help="How many to draw of each size, from each model.")] = 10,
    vary: VaryOption = None,
    seed: Annotated[int, typer.Option(help="Fixes all the draws.")] = 0,
    as_json: JsonOption = False,
    out: TablesOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Fit simulated people: model recovery, parameter recovery, and the power of a planned sample."""
    from ouenvs.cli.recovery import report_recovery

    if not all(size.isdecimal() for size in split_list(people)):
        raise ValueError(f"--people takes whole numbers, such as 20,40, not {people!r}")
    lists = {"models": _listed(models), "truth": _listed(truth), "vary": _listed(vary)}
    sizes, output = list(map(int, split_list(people))), Output(as_json, out, overwrite)
    report_recovery(design, output, choice=choice, people=sizes, samples=samples, seed=seed, **lists)


@app.command()
@_with_family_options
def replicate(
    paper: Annotated[str, typer.Argument(metavar=_PAPERS, help="Which paper.")],
    as_json: JsonOption = False,
    out: OutOption = None,
    overwrite: OverwriteOption = False,
    **options: Any,
) -> None:
    """Set a paper's results beside ours."""
    reports = reports_of(checks.choice("paper", paper, FAMILIES))
    for _, owner in _misplaced("replicate", reports, options):
        raise ValueError(f"{' and '.join(map(_flag, _options(owner, 'replicate')))} are for {owner.family}")
    inputs = tuple(value for value in options.values() if isinstance(value, Path))
    reports.replicate(Output(as_json, out, overwrite, inputs), **_own("replicate", reports, options))
