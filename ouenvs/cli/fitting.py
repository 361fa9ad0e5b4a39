"""What `ouenvs fit` does: each family fits its own models to its own episodes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ouenvs import checks
from ouenvs.core.family import FAMILIES
from ouenvs.fitting.comparison import Fit, accounts_of, fit, nothing_to_fit
from ouenvs.fitting.people import People, people_of, read_people
from ouenvs.fitting.printing import as_result, print_fit
from ouenvs.fitting.sample import describe_left_out, levels, levels_of
from ouenvs.recording.episode import Recording
from ouenvs.terminal.output import Output, announce
from ouenvs.terminal.shell import progress, write_csv

_TABLES = {
    "models.csv": "models",
    "parameters.csv": "parameters",
    "participant_fits.csv": "participants",
    "participant_parameters.csv": "participant_parameters",
    "likelihoods.csv": "trials",
}


def report_fits(
    source: Path | Sequence[Recording],
    practice: bool,
    output: Output,
    models: Sequence[str] = (),
    choice: Sequence[str] = (),
    vary: Sequence[str] | None = None,
    by: str | None = None,
) -> None:
    """Fit the models of whichever tasks were judged, and say which episodes were left out."""
    files, recordings = output.claim("fit", *_TABLES), read_people(source)
    recorded = (each.family for recording in recordings for each in recording.episodes)  # "" if it is not imported
    families = [people_of(name) for name in dict.fromkeys([*FAMILIES, *recorded])]
    samples = {people: people.sample(recordings, practice) for people in families}
    if not (judged := [people for people in families if samples[people].people]):
        raise nothing_to_fit(recordings, practice, families)
    if by:
        levels_of([episode for people in judged for episode in samples[people].episodes], by)  # refuses an unknown one
    fits: dict[str, Fit] = {}
    for people, asked in _requests(judged, models, choice, vary).items():
        own = by if any(by in levels(episode) for episode in samples[people].episodes) else None
        with progress(f"Fitting {people.title}", 1) as advance:
            fits[people.family] = fit(
                recordings, by=own, practice=practice, family=people.family, advance=advance, **asked
            )
    results = {name: as_result(each) for name, each in fits.items()}
    for people, sample in samples.items():
        if sample.left_out and not sample.people:
            results[people.family or "other"] = {"left_out": sample.left_out, "participants": []}
    if files:
        with files.writing() as draft:
            for name, table in _TABLES.items():
                write_csv(_stacked(fits, table, by), draft / name)
    output.show(results, lambda results: _print_fits(results, by))
    announce(files)


def _requests(
    families: list[People], models: Sequence[str], choice: Sequence[str], vary: Sequence[str] | None
) -> dict[People, dict[str, Any]]:
    """Each family takes the names that are its own. One that has none of the named models is not fitted."""
    for model in models:
        if not any(people.knows(model) for people in families):
            families[0].account(model)  # raises, and lists the names
    checks.known("choice rule", choice, [*(rule for people in families for rule in people.rules), "all"])
    requests: dict[People, dict[str, Any]] = {}
    free: dict[str, None] = {}
    for people in families:
        if (own := [model for model in models if people.knows(model)]) or not models:
            rules = [rule for rule in choice if rule in (*people.rules, "all")]
            names = dict.fromkeys(name for each in accounts_of(people, own, rules).values() for name in each.free)
            varying = None if vary is None else [name for name in vary if name in names]
            requests[people], free = {"models": own, "choice": rules, "vary": varying}, free | names
    checks.known("parameter to vary", vary or (), free)
    return requests


def _stacked(fits: dict[str, Fit], table: str, by: str | None) -> pd.DataFrame:
    """One table of all families and, with `by`, all levels. `fitted_to` says which trials a row was fitted to."""
    parts = []
    for family, whole in fits.items():
        for level, each in [("all", whole), *((f"{by}={level}", part) for level, part in whole.groups.items())]:
            rows = getattr(each, table)
            first = {"family": family} | ({"fitted_to": level} if by else {})
            parts.append(pd.DataFrame(first, rows.index).join(rows))
    return pd.concat(parts, ignore_index=True)


def _print_fits(results: dict[str, Any], by: str | None) -> None:
    for name, result in results.items():
        title = people_of(name).title or name
        if result["participants"]:
            print_fit(title, result, by)
        else:
            print(f"{title}: 0 fitted, {describe_left_out(result['left_out'])}\n")
