"""`ouenvs infer` and `replicate` for BUCKLE streams: their options. The work is loaded only when one runs."""

from typing import TYPE_CHECKING, Annotated

import typer

from ouenvs.fitting.reports import Reports
from ouenvs.terminal.output import Output
from ouenvs.terminal.shell import option

if TYPE_CHECKING:
    from ouenvs.series.columns import Trials


class BuckleReports(Reports):
    """The link in a list of trials, and the paper's two experiments."""

    reads, has_paper = "trials", True

    def infer(
        self,
        data: "Trials",
        observer: str,
        top: int,
        output: Output,
        *,
        hidden_rate: Annotated[
            float | None, option("For trials: how often the hidden cause is present, if you know.")
        ] = None,
        buckle: Annotated[
            bool, typer.Option("--buckle", help="For trials: add what BUCKLE says a person would judge after each.")
        ] = False,
    ) -> None:
        from ouenvs.buckle.user_trials.report import report_trials

        report_trials(data, observer, hidden_rate, buckle, output)

    def replicate(self, output: Output) -> None:
        from ouenvs.buckle.replication.report import report_buckle

        report_buckle(output)
