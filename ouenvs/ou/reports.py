"""`ouenvs infer`, `fit` and `replicate` for OU networks: their options. The work is loaded only when one runs."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ouenvs.fitting.reports import Reports
from ouenvs.terminal.output import Output
from ouenvs.terminal.shell import option, progress

if TYPE_CHECKING:
    from ouenvs.fitting.sample import Sample
    from ouenvs.recording.episode import Recording
    from ouenvs.series.columns import Series


class OUReports(Reports):
    """The links in a time series, the paper's nine models of people, and its results."""

    title, judged_in, reads, has_paper = "OU networks", "OUIdentify-v0", "series", True

    def sample(self, recordings: "Sequence[Recording]", practice: bool) -> "Sample":
        from ouenvs.ou.people.fit import judged_trials

        return judged_trials(recordings, practice)

    def fit(self, recordings: "Sequence[Recording]", practice: bool) -> dict[str, Any]:
        from ouenvs.ou.people.fit import fit_ou

        with progress("Fitting the OU models", 1) as advance:
            return asdict(fit_ou(recordings, practice, advance))

    def print_fit(self, fit: dict[str, Any]) -> None:
        from ouenvs.ou.people.report import print_fit

        print_fit(fit)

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
