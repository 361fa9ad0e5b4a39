"""The results of Davis, Bramley & Rehder (2020), as printed and as computed from their data."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from typing import Any

from ouenvs._simd.threads import most_threads
from ouenvs.fitting.ranking import LEAST_LEAD
from ouenvs.ou.replication.behaviour import behaviour, counted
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
# By section: each measure's label, and the paper's figure where it prints one.
BEHAVIOUR: dict[str, dict[str, tuple[str, float | None]]] = {
    "Accuracy": {
        "links_right": ("Links right", 0.82),
        "links_right_sd": ("  SD", 0.22),
        "links_right_t": ("  t against a third", 17.48),
        "regular_links_right": ("Regular links right", 0.92),
        "regular_links_right_sd": ("  SD", 0.12),
        "inverse_links_right": ("Inverse links right", 0.90),
        "inverse_links_right_sd": ("  SD", 0.13),
        "regular_over_inverse_t": ("  t of regular against inverse", 2.12),
        "learning": ("Percent of links right gained in a trial", 0.25),
        "learning_t": ("  t of that slope", 2.91),
        "graphs_right": ("Whole graph right", 0.44),
        "graphs_right_sd": ("  SD", 0.22),
        "graphs_right_t": ("  t against 1 in 729", 10.81),
        "graphs_right_1": ("Whole graph right, 1 link", 0.79),
        "graphs_right_2": ("Whole graph right, 2 links", 0.60),
        "graphs_right_3": ("Whole graph right, 3 links", 0.25),
        "graphs_right_4": ("Whole graph right, 4 links", 0.07),
        "graphs_right_f": ("  F of the number of links", 74.0),
        "links_present": ("Links that are present", 0.39),
        "links_marked": ("Links marked as present", 0.52),
        "links_marked_sd": ("  SD", 0.13),
        "links_marked_t": ("  t against those present", 5.62),
    },
    "Errors": {
        "errors_added": ("Errors that add a link", 0.82),
        "errors_added_sd": ("  SD", 0.17),
        "errors_added_t": ("  t against 0.59", 7.33),
        "errors_missed": ("Errors that miss a link", None),
        "errors_wrong_sign": ("Errors of sign", None),
        "indirect_links_rejected": ("Indirect links rejected", 0.16),
        "indirect_links_rejected_sd": ("  SD", 0.21),
        "indirect_links_rejected_t": ("  t against a third", -4.48),
    },
    "Interventions": {
        "interventions": ("Interventions in a trial that has any", 4.94),
        "interventions_sd": ("  SD", 2.46),
        "interventions_median": ("  Median", 4),
        "interventions_mode": ("  Mode", 3),
        "never_intervened": ("People who never intervened", 1),
        "intervention_seconds": ("Seconds that one lasts", 3.46),
        "intervention_seconds_sd": ("  SD", 3.00),
        "intervention_range": ("Range that one covers", 138.3),
        "intervention_range_sd": ("  SD", 58.89),
        "intervention_still": ("Share of one spent still", 0.712),
    },
    "Where people intervened": {
        **{f"on_{name.lower()}": (f"Share on {name}", None) for name in "XYZ"},
        "all_variables_held": ("Trials with any in which all three were held", 0.99),
        "seconds_on_causes": ("Seconds, on a cause", 3.21),
        "seconds_on_others": ("Seconds, on a variable without effects", 3.99),
        "seconds_others_t": ("  t between them", 3.19),
        "range_on_causes": ("Range, on a cause", 132.9),
        "range_on_others": ("Range, on a variable without effects", 149.5),
        "range_others_t": ("  t between them", 6.39),
        "seconds_one_effect_t": ("t of seconds, one effect against two", None),
        "range_one_effect_t": ("t of range, one effect against two", None),
        "seconds_unaffected_t": ("t of seconds, without causes against with", None),
        "range_unaffected_t": ("t of range, without causes against with", None),
    },
}


def replicate_ou(recordings: Sequence[Recording], advance: Callable[[float], None] = lambda _: None) -> dict[str, Any]:
    """Table 1, on all trials, and the behavioural results, on the test trials; each with the `paper`'s figures.

    As in the paper, any lead makes a model a person's best. `clear_best_fit` counts only the leads that are no tie.
    `once_a_trial` has the two OU models with their priors integrated once a trial.
    """
    with ThreadPoolExecutor(1) as pool:  # these are mostly Python, and the table is mostly kernels
        once = pool.submit(fit_ou, recordings, practice=True, least_lead=_ROUNDING, once_a_trial=True)
        found = pool.submit(lambda: behaviour(counted(recordings)))
        if most_threads() == 1:
            pool.shutdown()  # which waits for them
        fit = asdict(fit_ou(recordings, practice=True, advance=advance, least_lead=_ROUNDING))
    clear = [person["best"] for person in fit["participants"] if person["lead"] >= LEAST_LEAD]
    for row in fit["models"]:
        row["clear_best_fit"] = clear.count(row["model"])
        row["paper"] = dict(zip(COLUMNS, TABLE_1[row["model"]], strict=True))
    fit["once_a_trial"] = [asdict(row) for row in once.result().models[:-1]]
    values = found.result()
    fit["behaviour"] = [
        {"section": section, "measure": measure, "label": label, "value": float(values[measure]), "paper": paper}
        for section, measures in BEHAVIOUR.items()
        for measure, (label, paper) in measures.items()
    ]
    return fit
