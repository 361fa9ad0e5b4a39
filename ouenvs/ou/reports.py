"""`ouenvs infer` and `replicate` for OU networks: their options. The work is loaded only when one runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ouenvs.fitting.reports import Reports
from ouenvs.terminal.output import Output
from ouenvs.terminal.shell import option

if TYPE_CHECKING:
    from ouenvs.series.columns import Series


class OUReports(Reports):
    """The links in a time series, and the paper's results."""

    reads, has_paper = "series", True

    def infer(
        self,
        data: "Series",
        observer: str,
        top: int,
        output: Output,
        *,
        omega: Annotated[
            float | None, option("The share of the way to its attractor that a variable moves in a step.")
        ] = None,
        sigma: Annotated[float | None, option("The standard deviation of a step's noise.")] = None,
        bound: Annotated[
            str | None, option("Values stop at plus or minus this; 'none' for no bound.", "NUMBER")
        ] = None,
        strengths: Annotated[
            str | None, option("A link's possible strengths, such as -1,0,1; or 'free'.", "LIST")
        ] = None,
        link_prob: Annotated[float | None, option("The prior chance of each link.")] = None,
        max_parents: Annotated[int | None, option("The most causes of one variable; needed past 13 variables.")] = None,
    ) -> None:
        from ouenvs.ou.user_series.report import report_series, series_settings

        report_series(
            data, observer, series_settings(omega, sigma, bound, strengths, link_prob, max_parents), top, output
        )

    def replicate(
        self,
        output: Output,
        *,
        data: Annotated[
            Path | None, option("For ou: the authors' ppt_data_cvct.RData. By default it is downloaded once.", "FILE")
        ] = None,
        no_data: Annotated[
            bool, typer.Option("--no-data", help="For ou: only draw the figures that need no data.")
        ] = False,
    ) -> None:
        if no_data and (data or output.as_json or not output.folder):
            raise ValueError("--no-data only draws figures: give it --out DIR, and neither --data nor --json")
        from ouenvs.ou.replication.report import report_ou

        report_ou(data, no_data, output)
