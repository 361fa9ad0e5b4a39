"""What `ouenvs summarise` prints and writes."""

from pathlib import Path
from typing import Any

from ouenvs.core.family import FAMILIES
from ouenvs.fitting.charts import means
from ouenvs.fitting.people import people_of
from ouenvs.fitting.summary import TABLES, Summary, summarise, tables_of
from ouenvs.terminal.output import Output, announce, cell
from ouenvs.terminal.shell import print_table, progress, write_csv


def report_summary(source: Path, observer: str | None, output: Output) -> None:
    """Means by condition for each family; and with a folder, the tidy tables and the plots."""
    figures = [name for family in FAMILIES for name in tables_of(family).figures]
    files = output.claim("summarise", *(f"{name}.csv" for name in TABLES), *figures)
    with progress("Summing up", 1) as advance:
        summary = summarise(source, observer, advance)
    counted = {family: summary._counted(family) for family in summary.trials["family"].unique()}
    counted = {family: part for family, part in counted.items() if len(part.trials)}
    if files:
        with files.writing() as draft:
            for name in TABLES:
                write_csv(getattr(summary, name), draft / f"{name}.csv")
            for family, part in counted.items():
                tables_of(family).draw(draft, part)
    result: dict[str, Any] = {name: len(getattr(summary, name)) for name in TABLES}
    output.show(result | {"families": {family: _means(family, part) for family, part in counted.items()}}, _print)
    announce(files)


def _means(family: str, part: Summary) -> dict[str, Any]:
    tables, trials, rows = tables_of(family), part.trials.assign(**{" ": "all"}), []
    measures = [name for name in ("points", *tables.measures) if name in trials and trials[name].notna().any()]
    for group in (" ", *(name for name in (*part.factors, "env", "condition") if trials[name].nunique() > 1)):
        found = {name: means(trials, name, group) for name in measures}
        for level, own in trials.groupby(group):
            row = {"by": group.strip(), "level": level, "people": own["participant"].nunique(), "trials": len(own)}
            kept = {name: table.loc[level].to_dict() for name, table in found.items() if level in table.index}
            if own["env"].nunique() > 1:  # each task has its own kind of points
                kept.pop("points", None)
            rows.append(row | {"measures": kept})
    return {"means": rows, "findings": tables.findings(part)}


def _print(result: dict[str, Any]) -> None:
    print(", ".join(f"{result[name]:,} {name}" for name in TABLES) + "\n")
    for family, found in result["families"].items():
        headings = {"points": "Points", **tables_of(family).measures}
        measures = [name for name in headings if any(name in row["measures"] for row in found["means"])]
        rows = [
            [f"{row['by']} {row['level']}".strip(), str(row["people"]), str(row["trials"])]
            + [_with_margin(row["measures"].get(name, {})) for name in measures]
            for row in found["means"]
        ]
        print_table(
            f"{people_of(family).title or family or 'Other tasks'}: means of people, with 95% intervals",
            ["", "People", "Trials", *(headings[name] for name in measures)],
            rows,
            "\n".join(found["findings"]),
        )


def _with_margin(measure: dict[str, float]) -> str:
    return f"{cell(measure.get('mean'), '.2f')} ±{cell(measure.get('margin'), '.2f')}".removesuffix(" ±-")
