"""The wide model of a whole series: each variable's causes, and what speaks against trusting them."""

from dataclasses import dataclass

import numpy as np

from ouenvs.series.averaging import Prediction, predict
from ouenvs.series.design import DELAYS, TERMS, Design, fill_gaps, run_starts
from ouenvs.series.limits import Flags, Floats, Indices, clear_of_limits, fewest_steps, find_limits, shared_bound

_OUTLIER = 6.5
_EACH, _TOGETHER = 3.0, 4.0  # nats


@dataclass(frozen=True)
class WideFit:
    """The predictions of all variables that have enough steps. Arrays hold NaN for the others.

    Attributes:
        predictions: By effect.
        usable: (T, n) whether the step into each value was free, observed and clear of the limits.
        limits: (n, 2) each variable's floor and ceiling, or infinity.
        omega: (n,) see `Prediction`.
        sigma: (n,) likewise.
        weights: (cause, effect) likewise.
        delays: (cause, effect, DELAYS) likewise.
        terms: For each of `TERMS`, (n,) the probability that each variable has it; and 1 or 0 for what its pieces have.
        periods: The periods, in steps, that a season may have.
        jump: The (row, variable) of a step far larger than the noise, if there is one.
        warnings: What the residuals say against the model.
        unexplained: A message for each variable without a prediction that was not held throughout.
    """

    predictions: dict[int, Prediction]
    usable: Flags
    limits: Floats
    omega: Floats
    sigma: Floats
    weights: Floats
    delays: Floats
    terms: dict[str, Floats]
    periods: tuple[float, ...]
    jump: tuple[int, int] | None
    warnings: tuple[str, ...]
    unexplained: tuple[str, ...]

    def needs_more_than(self, links: Flags, sure: Flags) -> bool:
        """Whether the series speaks against just these (cause, effect) links, in the sense of `Prediction.lead`.

        Links can mimic a trend or a season. So the `sure` ones must each beat those clearly, or do so together.
        """
        leads = [
            each.lead(np.flatnonzero(links[:, effect]), np.flatnonzero(sure[:, effect]))
            for effect, each in self.predictions.items()
        ]
        known, timed = np.reshape(leads, (-1, 2)).T
        return bool(timed.min(initial=np.inf) < _EACH and np.minimum(known, timed).sum() < _TOGETHER)


def fit_wide(
    values: Floats,
    held: Flags,
    runs: Indices,
    names: list[str],
    bound: float | None,
    link_prob: float,
    most: int,
    needed: bool = True,
) -> WideFit:
    """Weigh the causes of every variable.

    Args:
        values: (T, n) one row a step. NaN is a gap.
        held: (T, n) whether a hand set each value.
        runs: (T,) labels; a run ends where the label changes.
        names: For messages.
        bound: Values stop at ±bound. By default each variable's limits are found.
        link_prob: The prior chance of each link.
        most: The most causes that one variable may have.
        needed: Whether to refuse a series that shows nothing.
    """
    n, seen, starts = len(names), ~np.isnan(values), run_starts(runs)
    # A run starts with its first row that has values.
    opening = np.flatnonzero(seen.any(axis=1))
    opening = opening[np.append(True, np.diff(starts[opening]) > 0)]
    starts = run_starts(np.cumsum(np.isin(np.arange(len(runs)), opening)))
    free = seen & np.roll(seen, 1, axis=0) & ~held & (starts < np.arange(len(runs)))[:, None]
    filled = fill_gaps(values, starts)
    limits = find_limits(values, free) if bound is None else np.tile([-1.0, 1.0], (n, 1)) * bound
    if bound is None and (shared := shared_bound(values, limits)):
        bound, limits = shared, np.tile([-shared, shared], (n, 1))
    usable = clear_of_limits(filled, free, limits)
    if bound is None:
        # Counts and rainfall are mostly at their floor, and their steps are taken as they come.
        floored = np.isinf(limits).any(axis=1) & (
            usable.sum(axis=0) < np.maximum(free.sum(axis=0) / 2, fewest_steps(n))
        )
        usable[:, floored] = free[:, floored]
    design = Design(filled, seen, usable, starts)
    found = {effect: predict(design, effect, usable[:, effect], link_prob, most) for effect in range(n)}
    predictions = {effect: each for effect, each in found.items() if each}
    if needed:
        _check(predictions, values, names)

    omega, sigma, weights = np.full(n, np.nan), np.full(n, np.nan), np.full((n, n), np.nan)
    delays, terms = np.full((n, n, DELAYS), np.nan), np.full((len(TERMS), n), np.nan)
    for effect, each in predictions.items():
        omega[effect], sigma[effect], terms[:, effect] = each.omega, each.sigma, each.terms
        weights[:, effect], delays[:, effect] = each.weights, each.delays
        weights[effect, effect] = -each.omega
        if each.sigma <= 1e-7 * design.scales[effect] and np.ptp(filled[:, effect]):
            raise ValueError(f"{names[effect]} moves without noise: leave it out, or mark it as held")
    unexplained = tuple(
        f"{names[effect]} has only {usable[:, effect].sum()} steps that are not held, at a gap or near a bound: "
        "too few to show what predicts it, so those links keep their prior."
        for effect in range(n)
        if effect not in predictions and (seen & ~held)[1:, effect].any()
    )
    warnings, jump = _diagnose({effect: each for effect, each in predictions.items() if each.sigma}, names)
    periods = tuple(1 / frequency for frequency in design.frequencies)
    taken_out = {"level shifts": design.shifted, "a course for each run": len(design.shapes) > 0}
    described = dict(zip(TERMS, terms, strict=True)) | {name: np.full(n, 1.0 * had) for name, had in taken_out.items()}
    return WideFit(
        predictions, usable, limits, omega, sigma, weights, delays, described, periods, jump, warnings, unexplained
    )


def _check(predictions: dict[int, Prediction], values: Floats, names: list[str]) -> None:
    if not predictions:
        raise ValueError(
            f"too few steps: a variable needs {fewest_steps(len(names))}, and one more for each further run, that "
            "are not held, not at a gap and not near a bound; bring a longer series, or give omega and sigma"
        )
    for name in np.array(names)[np.nanmax(values, axis=0) == np.nanmin(values, axis=0)]:
        raise ValueError(f"{name} never changes, and so tells nothing: leave it out")


def _diagnose(predictions: dict[int, Prediction], names: list[str]) -> tuple[tuple[str, ...], tuple[int, int] | None]:
    """What the residuals say against the model, and the largest jump if it is too large to be noise."""
    if not predictions:
        return ("The series is too short to check the settings against it.",), None
    scores = np.zeros((len(predictions), max(each.evidence.rows[-1] for each in predictions.values()) + 1))
    for row, each in zip(scores, predictions.values(), strict=True):
        row[each.evidence.rows] = each.residuals / each.sigma
    used, labels, warnings = scores != 0, [names[effect] for effect in predictions], []

    def stands_out(total: Floats, count: Floats) -> Flags:
        """Whether a correlation is past both chance and 0.1."""
        return np.abs(total) > np.maximum(4 * np.sqrt(count), 0.1 * count)

    lagging = stands_out((scores[:, 1:] * scores[:, :-1]).sum(-1), (used[:, 1:] & used[:, :-1]).sum(-1))
    lagging |= [each.terms[TERMS.index("memory")] > 0.99 for each in predictions.values()]
    if lagging.any():
        warnings.append(
            f"The noise of {', '.join(np.array(labels)[lagging])} carries over from step to step: longer delays, "
            "measurement noise or a hidden cause can show as false links."
        )
    for first, second in np.argwhere(np.triu(stands_out(scores @ scores.T, 1.0 * used @ used.T), 1))[:3]:
        warnings.append(
            f"{labels[first]} and {labels[second]} share their noise: a hidden cause, or a link faster than "
            "one step, can show as false links."
        )
    # Where large steps are common, as in sparse counts, none of them is news.
    sizes = np.abs(scores) * ((np.abs(scores) > 3).sum(axis=1) <= 2 + 0.005 * used.sum(axis=1))[:, None]
    index, step = np.unravel_index(sizes.argmax(), sizes.shape)
    return tuple(warnings), (int(step), list(predictions)[index]) if sizes[index, step] > _OUTLIER else None
