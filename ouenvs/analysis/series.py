"""The posterior for a series whose parameters nobody has told us.

The paper's form has one ω, one σ, one bound, rest at 0 and a few known strengths. Its posterior is sharp, and
sure of the wrong graph when the form is wrong. So the form is first fitted, and tested against least squares
with nothing assumed; a series that does not bear it out gets a posterior with free strengths.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouenvs import checks
from ouenvs.analysis.paper_form import fit_paper_form
from ouenvs.analysis.regression import Floats, Regression, fewest_steps, free_posterior, regress
from ouenvs.ou.hypotheses import OBSERVERS, Hypotheses, hypotheses
from ouenvs.ou.infer import infer
from ouenvs.ou.model import OUModel
from ouenvs.ou.posterior import Posterior

MOST_CONFIGURATIONS = 3**12
_OUTLIER = 6.5


@dataclass(frozen=True)
class SeriesFit:
    """A posterior, and what it rests on.

    Attributes:
        any_size: The posterior with free strengths, unless a list was given. A link too weak to tell the two
            forms apart is "none" in the paper's, and in doubt in this one.
        form: "paper" for the exact posterior, or "free": then the strengths −1 and 1 stand for signs.
        omega: (n,) for each variable; in the paper's form all the same. NaN where there was too little to go on.
        sigma: (n,) likewise.
        limits: (n, 2) each variable's lower and upper bound, or infinity.
        weights: (cause, effect) the least-squares change in a step for each unit of the cause: ω θ.
        jump: The (row, variable) of a step far larger than the noise, if there is one.
        warnings: Reasons to doubt the posterior.
    """

    posterior: Posterior
    any_size: Posterior | None
    form: str
    omega: Floats
    sigma: Floats
    limits: Floats
    weights: Floats
    jump: tuple[int, int] | None
    warnings: tuple[str, ...]


def fit_series(
    values: ArrayLike,
    held: ArrayLike | None = None,
    observer: str = "normative",
    *,
    omega: float | None = None,
    sigma: float | None = None,
    bound: float | None = None,
    strengths: Sequence[float] | str | None = None,
    link_prob: float | None = None,
    max_parents: int | None = None,
    names: Sequence[str] | None = None,
) -> SeriesFit:
    """As `ouenvs.infer`, but what is not given is estimated; `bound=math.inf` says that there is none.

    Giving `omega`, `sigma`, a list of `strengths` or the local observer insists on the paper's form, and
    `strengths="free"` on the other. `names` are for messages.
    """
    series, flags, names = _checked(values, held, names)
    n, free = len(names), isinstance(strengths, str) and bool(checks.choice("strengths", strengths, ["free"]))
    listed = {} if strengths is None or free else {"strengths": strengths}
    given = {name: value for name, value in (("omega", omega), ("sigma", sigma)) if value is not None} | listed
    insisted = checks.choice("observer", observer, OBSERVERS) == "local" or bool(given)
    if free and insisted:
        raise ValueError("free strengths go with no omega, no sigma and the normative observer")
    limits = _find_limits(series, flags) if bound is None else np.tile([-1.0, 1.0], (n, 1)) * bound
    shared = _shared_bound(series, limits) if bound is None else bound
    model = OUModel(n=n, bound=shared or math.inf, link_prob=link_prob, max_parents=max_parents, **given)  # type: ignore[arg-type]
    if np.nanmax(np.abs(series)) > model.bound * (1 + 1e-7):
        raise ValueError(f"the values reach {np.nanmax(np.abs(series)):g}, beyond the bound of {bound:g}")
    if shared:
        limits = np.tile([-shared, shared], (n, 1))
    space = _space(model)

    fits, complete = regress(series, flags, limits), omega is not None and sigma is not None
    _check_fits(fits, series, names, needed=not complete)
    length = int((~np.isnan(series).any(axis=1)).sum())
    model, refuted, supported = fit_paper_form(space, fits, length, omega, sigma) if fits else (model, False, False)
    warnings, jump = _diagnose(fits, names)
    omegas, sigmas, weights = np.full(n, np.nan), np.full(n, np.nan), np.full((n, n), np.nan)
    for fit in fits:
        omegas[fit.effect], sigmas[fit.effect], weights[:, fit.effect] = fit.omega, fit.sigma, fit.weights

    any_size = None
    if not listed:
        signs = replace(space.model, link_prob=0.5 if link_prob is None else link_prob)
        any_size = free_posterior(hypotheses(signs, "normative"), fits)
    if any_size and (free or not (insisted or (supported and shared))):
        posterior, form = any_size, "free"
        for name in np.array(names)[np.isnan(omegas)]:
            warnings.append(f"{name} has too few free steps to show its causes, which keep their prior.")
    else:
        settings = {name: value for name, value in vars(model).items() if name != "n"}
        posterior, form = infer(series, flags, observer, **settings), "paper"
        omegas[:], sigmas[:], limits[:] = model.omega, model.sigma, (-model.bound, model.bound)
        if refuted or not shared:
            warnings.insert(
                0,
                "The series does not fit these settings, so the posterior may be sure and wrong. "
                "Leave out omega, sigma, strengths and observer to get one that suits it.",
            )
    return SeriesFit(posterior, any_size, form, omegas, sigmas, limits, weights, jump, tuple(warnings))


def _checked(
    values: ArrayLike, held: ArrayLike | None, names: Sequence[str] | None
) -> tuple[Floats, NDArray[np.bool_], list[str]]:
    series = checks.array("values", values, gaps=True)
    if series.ndim != 2 or min(series.shape) < 2:
        raise ValueError(f"a series needs at least 2 rows and 2 variables, but has shape {series.shape}")
    flags = np.zeros(series.shape, bool) if held is None else checks.binary("held", held)
    names = list(names or (f"variable {index}" for index in range(series.shape[1])))
    if flags.shape != series.shape or len(names) != series.shape[1]:
        raise ValueError(f"held and names must match the values, whose shape is {series.shape}")
    for name in np.array(names)[np.isnan(series).all(axis=0)]:
        raise ValueError(f"{name} has no values: leave it out")
    return series, flags, names


def _space(model: OUModel) -> Hypotheses:
    size = sum(math.comb(model.n - 1, k) * len(model.levels) ** k for k in range(model.most_parents + 1))
    if size > MOST_CONFIGURATIONS:
        raise ValueError(
            f"each of {model.n} variables has over {MOST_CONFIGURATIONS:,} possible sets of causes, which is "
            "the limit: choose fewer columns, or set a lower max-parents, such as 2 or 3"
        )
    return hypotheses(model, "normative")


def _find_limits(series: Floats, held: NDArray[np.bool_]) -> Floats:
    """Each variable's least and greatest value where its free steps pile up on them, and otherwise infinity."""
    limits = np.tile([-np.inf, np.inf], (series.shape[1], 1))
    for index, column in enumerate(series.T):
        distinct, counts = np.unique(column[1:][~held[1:, index] & ~np.isnan(column[1:])], return_counts=True)
        for side, inward in ((0, slice(1, 6)), (-1, slice(-6, -1))):
            # Rounded values tie by chance, but then so do their neighbours.
            if len(distinct) > 5 and counts[side] > 2 * counts[inward].max():
                limits[index, side] = distinct[side]
    return limits


def _shared_bound(series: Floats, limits: Floats) -> float | None:
    """The one bound ±b that these limits amount to: infinity if there are none, and None if there is no such b."""
    found = np.abs(limits[np.isfinite(limits)])
    if not len(found):
        return math.inf
    return float(found[0]) if (found == np.nanmax(np.abs(series))).all() else None


def _check_fits(fits: list[Regression], series: Floats, names: list[str], needed: bool) -> None:
    if needed and not fits:
        raise ValueError(
            f"too few steps to estimate omega and sigma: a variable needs {fewest_steps(len(names))} that are "
            "not held, not at a gap and not near a bound; bring a longer series, or give both"
        )
    if not fits:
        return
    for name in np.array(names)[np.nanmax(series, axis=0) == np.nanmin(series, axis=0)] if needed else ():
        raise ValueError(f"{name} never changes, and so tells nothing: leave it out")
    for fit in fits:
        if fit.sigma <= 1e-7 * math.sqrt(fit.products[fit.effect, fit.effect] / len(fit.rows)):
            raise ValueError(f"{names[fit.effect]} moves without noise: leave it out, or mark it as held")


def _diagnose(fits: list[Regression], names: list[str]) -> tuple[list[str], tuple[int, int] | None]:
    """What the residuals say against both forms, and the largest jump if it is too large to be noise."""
    if not fits:
        return ["The series is too short to check the settings against it."], None
    scores = np.zeros((len(fits), max(fit.rows[-1] for fit in fits) + 1))
    for row, fit in zip(scores, fits, strict=True):
        row[fit.rows] = fit.residuals / fit.sigma
    used, labels, warnings = scores != 0, [names[fit.effect] for fit in fits], []

    def stands_out(total: Floats, count: Floats) -> NDArray[np.bool_]:
        """Whether a correlation is past both chance and 0.1."""
        return np.abs(total) > np.maximum(4 * np.sqrt(count), 0.1 * count)

    lagging = stands_out((scores[:, 1:] * scores[:, :-1]).sum(-1), (used[:, 1:] & used[:, :-1]).sum(-1))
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
    index, row = np.unravel_index(np.abs(scores).argmax(), scores.shape)
    return warnings, (int(row) + 1, fits[index].effect) if abs(scores[index, row]) > _OUTLIER else None
