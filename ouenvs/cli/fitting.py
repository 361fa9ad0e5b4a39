"""What `ouenvs fit` does: each family fits its own models to its own episodes."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from ouenvs.core.family import FAMILIES
from ouenvs.fitting.reports import reports_of
from ouenvs.fitting.sample import describe_left_out
from ouenvs.recording.episode import Recording
from ouenvs.terminal.output import Output


def report_fits(recordings: Sequence[Recording], practice: bool, output: Output) -> None:
    """Fit the models of whichever tasks were judged, and say which episodes were left out."""
    recorded = (each.family for recording in recordings for each in recording.episodes)  # "" if it is not imported
    families = {name: reports_of(name) for name in dict.fromkeys([*FAMILIES, *recorded])}
    samples = {name: reports.sample(recordings, practice) for name, reports in families.items()}
    if not any(sample.people for sample in samples.values()):
        left_out = sum((Counter(sample.left_out) for sample in samples.values()), Counter[str]())
        tasks = ", ".join(reports.judged_in for reports in families.values() if reports.judged_in)
        raise ValueError(
            f"these recordings hold no judgments to fit ({describe_left_out(left_out)}): "
            f"{'pass --practice, or ' * ('practice' in left_out)}play {tasks} or an experiment "
            "to the end, with the belief hidden"
        )
    fits: dict[str, Any] = {}
    for name, sample in samples.items():
        if sample.people:
            fits[name] = families[name].fit(recordings, practice)
        elif sample.left_out:
            fits[name or "other"] = {"left_out": sample.left_out, "participants": []}
    output.show(fits, _print_fits)


def _print_fits(fits: dict[str, Any]) -> None:
    for name, fit in fits.items():
        reports = reports_of(name)
        if fit["participants"]:
            reports.print_fit(fit)
        else:
            print(f"{reports.title or name}: 0 fitted, {describe_left_out(fit['left_out'])}\n")
