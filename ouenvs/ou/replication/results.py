"""The results of Davis, Bramley & Rehder (2020), as printed and as computed from their data."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from ouenvs.fitting.ranking import LEAST_LEAD
from ouenvs.ou.people.behaviour import behaviour
from ouenvs.ou.replication.table import fit_ou
from ouenvs.recording.episode import Recording

_ROUNDING = 1e-6  # two BICs this close are equal
COLUMNS = ("accuracy", "judge", "bic", "best_fit")
TABLE_1 = {
    "local": (0.89, 0.82, 6163, 21),
    "normative": (1.00, 0.82, 6475, 4),
    "granger-states": (0.91, 0.78, 7079, 1),
    "granger-differences": (0.82, 0.69, 8415, 1),
    "granger-trinarised": (0.49, 0.42, 9859, 0),
    "lagged-states": (0.89, 0.74, 7901, 1),
    "lagged-differences": (0.82, 0.69, 8407, 0),
    "lagged-trinarised": (0.63, 0.50, 9793, 0),
    "baseline": (0.17, 0.17, 9888, 2),
}
BEHAVIOUR = {
    "links_right": ("Links right", 0.82),
    "regular_links_right": ("Regular links right", 0.92),
    "inverse_links_right": ("Inverse links right", 0.90),
    "graphs_right": ("Whole graph right", 0.44),
    "graphs_right_1": ("Whole graph right, 1 link", 0.79),
    "graphs_right_2": ("Whole graph right, 2 links", 0.60),
    "graphs_right_3": ("Whole graph right, 3 links", 0.25),
    "graphs_right_4": ("Whole graph right, 4 links", 0.07),
    "links_marked": ("Links marked as present", 0.52),
    "indirect_links_rejected": ("Indirect links rejected", 0.16),
    "interventions": ("Interventions in a trial that has any", 4.94),
    "intervention_seconds": ("Seconds that one lasts", 3.46),
    "intervention_range": ("Range that one covers", 138.3),
    "intervention_still": ("Share of one spent still", 0.712),
}


def replicate_ou(recordings: Sequence[Recording], advance: Callable[[float], None] = lambda _: None) -> dict[str, Any]:
    """Table 1, on all trials, and the behavioural results, on the test trials; each with the `paper`'s figures.

    As in the paper, any lead makes a model a person's best. `clear_best_fit` counts only the leads that are no tie.
    """
    fit = asdict(fit_ou(recordings, practice=True, advance=advance, least_lead=_ROUNDING))
    clear = [person["best"] for person in fit["participants"] if person["lead"] >= LEAST_LEAD]
    for row in fit["models"]:
        row["clear_best_fit"] = clear.count(row["model"])
        row["paper"] = dict(zip(COLUMNS, TABLE_1[row["model"]], strict=True))
    fit["behaviour"] = [
        {"measure": measure, "label": BEHAVIOUR[measure][0], "value": value, "paper": BEHAVIOUR[measure][1]}
        for measure, value in behaviour(recordings).items()
    ]
    return fit
