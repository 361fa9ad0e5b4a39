"""`ouenvs infer`, `fit` and `replicate` for BUCKLE streams: their options. The work is loaded only when one runs."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ouenvs.fitting.reports import Reports
from ouenvs.terminal.output import Output
from ouenvs.terminal.shell import option, progress

if TYPE_CHECKING:
    from ouenvs.fitting.sample import Sample
    from ouenvs.recording.episode import Recording
    from ouenvs.series.columns import Trials


class BuckleReports(Reports):
    """The link in a list of trials, BUCKLE and its rivals as models of people, and the paper's two experiments."""

    title, judged_in, reads, has_paper = "BUCKLE streams", "BuckleJudge-v0", "trials", True

    def sample(self, recordings: "Sequence[Recording]", practice: bool) -> "Sample":
        from ouenvs.buckle.people.fit import judged_streams

        return judged_streams(recordings, practice)

    def fit(self, recordings: "Sequence[Recording]", practice: bool) -> dict[str, Any]:
        from ouenvs.buckle.people.fit import fit_buckle

        with progress("Fitting the BUCKLE models", 1) as advance:
            return asdict(fit_buckle(recordings, practice, advance))

    def print_fit(self, fit: dict[str, Any]) -> None:
        from ouenvs.buckle.people.report import print_fit

        print_fit(fit)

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
