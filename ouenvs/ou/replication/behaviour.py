"""The paper's Results: how well people judged, which errors they made, and where they intervened."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ouenvs.fitting.charts import by_person, t_test
from ouenvs.fitting.summary import NO_OBSERVER, Summary, summarise
from ouenvs.ou.family import OU
from ouenvs.recording.episode import Recording

Measures = dict[str, float]
_ERRORS = ("added", "missed", "wrong sign")
_ADDED_BY_CHANCE = 0.59  # the paper's footnote 4


def counted(recordings: Sequence[Recording]) -> Summary:
    """The summary of the test trials."""
    return summarise(recordings, NO_OBSERVER)._counted(OU.name)


def behaviour(summary: Summary) -> Measures:
    """The measures of `results.BEHAVIOUR`. One that these trials cannot give is NaN.

    As in the paper, the spreads and tests of accuracy are over people, and the spreads of interventions are over
    trials or over single holds.
    """
    return _accuracy(summary.trials, summary.judgments) | _errors(summary.judgments) | _interventions(summary)


def _described(name: str, people: pd.Series, chance: float | None = None) -> Measures:
    found = {name: people.mean(), f"{name}_sd": people.std()}
    return found if chance is None else found | {f"{name}_t": t_test(people - chance)[0]}


def _accuracy(trials: pd.DataFrame, links: pd.DataFrame) -> Measures:
    regular, inverse = (by_person(links[links["kind"] == kind], "correct") for kind in ("regular", "inverse"))
    by_size = by_person(trials, "graph_right", "true_links").unstack(0).reindex(columns=range(1, 5))
    curve, present = trials.groupby("trial")["links_right"].mean(), (links["truth"] != 0).mean()
    trial = curve.index.to_numpy() - curve.index.to_numpy().mean()
    with np.errstate(invalid="ignore", divide="ignore"):
        slope = trial @ curve / (trial @ trial)
        error = np.sqrt(
            ((curve - curve.mean() - slope * trial) ** 2).sum() / np.float64(len(curve) - 2) / (trial @ trial)
        )
        learning = {"learning": 100 * slope, "learning_t": slope / error}
    return {
        **_described("links_right", by_person(trials, "links_right"), 1 / 3),
        **_described("regular_links_right", regular),
        **_described("inverse_links_right", inverse),
        "regular_over_inverse_t": t_test(regular - inverse)[0],
        **learning,
        **_described("graphs_right", by_person(trials, "graph_right"), 3.0**-6),
        **{f"graphs_right_{count}": mean for count, mean in by_size.mean().items()},
        "graphs_right_f": _repeated_f(by_size.dropna().to_numpy()),
        **_described("links_marked", by_person(trials, "links_marked"), present),
        "links_present": present,
    }


def _repeated_f(table: np.ndarray) -> float:
    """F of a repeated-measures ANOVA on (people, levels)."""
    if len(table) < 2:
        return np.nan
    within = table - table.mean(1, keepdims=True)
    noise = ((within - within.mean(0)) ** 2).sum() / (len(table) - 1)
    return len(table) * (within.mean(0) ** 2).sum() / noise if noise else np.nan


def _errors(links: pd.DataFrame) -> Measures:
    wrong = links[links["correct"] == 0]
    shares = {kind: by_person(wrong.assign(share=wrong["error"] == kind), "share") for kind in _ERRORS}
    return {
        **_described("errors_added", shares["added"], _ADDED_BY_CHANCE),
        "errors_missed": shares["missed"].mean(),
        "errors_wrong_sign": shares["wrong sign"].mean(),
        **_described("indirect_links_rejected", by_person(links[links["kind"] == "indirect"], "correct"), 1 / 3),
    }


def _interventions(summary: Summary) -> Measures:
    columns = ["participant", "variable", "seconds", "range", "still", "effects", "causes"]
    trials, holds = summary.trials, summary.interventions.reindex(columns=columns)
    active = trials[trials["interventions"] > 0]
    found = {
        **_described("interventions", active["interventions"]),
        "interventions_median": active["interventions"].median(),
        "interventions_mode": active["interventions"].mode().min(),
        "never_intervened": (by_person(trials, "interventions") == 0).sum(),
        **_described("intervention_seconds", holds["seconds"]),
        **_described("intervention_range", holds["range"]),
        "intervention_still": holds["still"].mean(),
        "all_variables_held": (active["variables_held"] == 3).mean(),
        **{f"on_{name.lower()}": (holds["variable"] == name).mean() for name in "XYZ"},
    }
    effects, causes = holds["effects"], holds["causes"]
    for name in ("seconds", "range"):
        found |= {
            f"{name}_on_causes": holds[name][effects > 0].mean(),
            f"{name}_on_others": holds[name][effects == 0].mean(),
        }
        sides = {"others": (effects == 0, effects > 0), "one_effect": (effects == 1, effects == 2)}
        for contrast, (first, second) in (sides | {"unaffected": (causes == 0, causes > 0)}).items():
            found[f"{name}_{contrast}_t"] = t_test(by_person(holds[first], name) - by_person(holds[second], name))[0]
    return found
