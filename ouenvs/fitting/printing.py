"""A comparison of models as JSON, and as tables."""

import math
from typing import Any

from ouenvs.fitting.comparison import Fit
from ouenvs.fitting.ranking import LEAST_LEAD, TIE
from ouenvs.fitting.sample import describe_left_out
from ouenvs.terminal.output import cell
from ouenvs.terminal.shell import print_table

_MEASURES = {"accuracy": "Accuracy", "judge": "Judge"}
_MEASURES_LEGEND = "Accuracy, Judge: links on which the model's likeliest answer is the truth, and the person's."
_MOST_PEOPLE = 100


def as_result(fit: Fit) -> dict[str, Any]:
    """All but the trials, as JSON values."""
    label_of = {tuple(fit._named(label).values()): label for label in fit.estimates}
    models = []
    for row in fit.models.to_dict("records"):
        estimate = fit.estimates[label := label_of[row["model"], row["choice"]]]
        intervals = {f"{name}_ci": [row.pop(f"{name}_low"), row.pop(f"{name}_high")] for name in ("held_out", "behind")}
        models.append(row | intervals | {"label": label, "parameters": estimate.medians, "spreads": estimate.spreads})
    own: dict[tuple[str, ...], dict[str, float]] = {}
    for row in fit.participant_parameters.itertuples():
        own.setdefault((row.participant, row.model, row.choice), {})[row.parameter] = row.value
    people = {each["participant"]: each for each in fit._each_person().join(fit._winners).to_dict("records")}
    for row in fit.participants.itertuples():
        person, key = people[row.participant], (row.model, row.choice)
        scores = {"held_out": row.held_out, "bic": row.bic, "parameters": own.get((row.participant, *key), {})}
        person.setdefault("bics", {})[label_of[key]] = row.bic
        person.setdefault("models", []).append({"model": row.model, "choice": row.choice, **scores})
    return {
        "trials": sum(person["trials"] for person in people.values()),
        "left_out": fit.sample.left_out,
        "best": fit.best,
        "models": models,
        "ties": sum(person["best"] == TIE for person in people.values()),
        "participants": list(people.values()),
    } | ({"groups": {level: as_result(each) for level, each in fit.groups.items()}} if fit.groups else {})


def print_fit(title: str, result: dict[str, Any], by: str | None) -> None:
    """The tables of `as_result`."""
    _print_models(f"{title}: {result['trials']:,} fitted, {describe_left_out(result['left_out'])}", result, True)
    _print_parameters("Parameters of the group", result["models"])
    if len(result["participants"]) <= _MOST_PEOPLE:
        _print_people(result)
    else:
        print("For each participant's results, pass --out or --json.\n")
    for level, group in result.get("groups", {}).items():
        _print_models(f"{title}, {by} = {level or '(none)'}: {group['trials']:,} fitted", group, False)
        _print_parameters("Parameters of the overall best model there", _best(group, result["best"]), False)


def _best(result: dict[str, Any], label: str) -> list[dict[str, Any]]:
    return [row for row in result["models"] if row["label"] == label]


def _print_models(title: str, result: dict[str, Any], explains: bool) -> None:
    models, is_group = result["models"], len(result["participants"]) > 1
    measures = [name for name in _MEASURES if name in models[0]]

    def interval(row: dict[str, Any], name: str) -> str:
        half = row[f"{name}_ci"][1] - row[name]
        return cell(row[name], ",.0f" if is_group else ",.1f") + (f" ±{half:,.0f}" if half > 0 else "")

    legend = [f"Best: {result['best']}, the simplest that may be as good as the first. Ties: {result['ties']}."]
    if explains:
        legend += [
            "Held out: −2 log likelihood of people who were left out of the fit, with a 95% interval. Lower is better."
            if is_group
            else "One person cannot be held out, so the models are ranked by BIC. Lower is better.",
            f"Best fit: people for whom the model leads by {LEAST_LEAD:g} or more; the others are ties.",
            *[_MEASURES_LEGEND] * bool(measures),
        ]
    print_table(
        title,
        ["Model", "Choice", "Held out", "Behind", "BIC", "Free", "Best fit", *map(_MEASURES.__getitem__, measures)],
        [
            [
                *(row["model"], row["choice"], interval(row, "held_out"), interval(row, "behind")),
                *(f"{row['bic']:,.0f}", str(row["free_parameters"]), str(row["best_fit"])),
                *(f"{row[name]:.3f}" for name in measures),
            ]
            for row in models
        ],
        "\n".join(legend),
    )


def _print_parameters(title: str, models: list[dict[str, Any]], explains: bool = True) -> None:
    if not any(row["parameters"] for row in models):
        return
    print(f"{title}{' (the median, and any spread between people on its scale)' * explains}\n")
    for row in models:
        spreads = {name: f" ({spread:.2g})" for name, spread in row["spreads"].items()}
        if values := [f"{name} {value:.3g}{spreads.get(name, '')}" for name, value in row["parameters"].items()]:
            print(f"{row['label']}: {', '.join(values)}")
    print()


def _print_people(result: dict[str, Any]) -> None:
    (best,) = _best(result, result["best"])
    names, rows = list(best["spreads"]), []
    for person in result["participants"]:
        theirs = dict(zip(person["bics"], person["models"], strict=True))
        order = sorted(
            theirs, key=lambda label: theirs[label]["held_out" if len(result["participants"]) > 1 else "bic"]
        )
        following = " and ".join(order[:2]) if person["best"] == TIE else "".join(order[1:2])
        # The lead is rounded down, so that a tie never shows the lead of a win.
        lead = f"{math.floor(10 * person['lead']) / 10:.1f}" if len(order) > 1 else "-"
        values = (f"{theirs[best['label']]['parameters'][name]:.3g}" for name in names)
        rows.append([person["participant"], str(person["trials"]), person["best"], following, lead, *values])
    print_table(
        "Each participant" + f", with their own parameters under {best['label']}" * bool(names),
        ["Participant", "Trials", "Best", "Next", "Lead", *names],
        rows,
        f"Lead: how far the next model is behind. Under {LEAST_LEAD:g} is a tie, and over 6 is strong evidence.",
    )
