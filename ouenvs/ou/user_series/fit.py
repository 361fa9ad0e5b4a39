"""The posterior for a series whose parameters nobody has told us.

The paper's form has one ω, one σ, one bound, rest at 0 and a few known strengths. Its posterior is sharp, and
sure of the wrong graph when the form is wrong. So a series gets the wide model of `ouenvs.series`, unless it bears
out the paper's form against that model.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ouenvs import checks
from ouenvs.ou.attention import Attention
from ouenvs.ou.hypotheses import Hypotheses, hypotheses
from ouenvs.ou.infer import check_precision, infer
from ouenvs.ou.model import OUModel
from ouenvs.ou.posterior import Posterior
from ouenvs.ou.user_series.paper_form import fit_paper_form, may_be_paper_form
from ouenvs.ou.user_series.regression import Regression, regress
from ouenvs.series.design import DELAYS
from ouenvs.series.limits import Flags, Floats, Indices, shared_bound
from ouenvs.series.wide import WideFit, fit_wide

MOST_CONFIGURATIONS = 3**12


@dataclass(frozen=True)
class SeriesFit:
    """A posterior, and what it rests on.

    Attributes:
        posterior: Over networks, in the form that was used.
        any_size: The wide model's posterior, unless strengths were listed. A link too weak to tell the two
            forms apart is "none" in the paper's, and in doubt in this one.
        form: "paper" for the exact posterior, or "free" for the wide model: then strengths −1 and 1 stand for signs.
        omega: (n,) for each variable; in the paper's form all the same. NaN where there was too little to go on.
        sigma: (n,) likewise.
        limits: (n, 2) each variable's lower and upper bound, or infinity.
        weights: (cause, effect) the change in a step for each unit of the cause, ω θ, if there is a link.
        delays: (cause, effect, 5) the probability that a link, if there is one, acts 1 to 5 steps late.
        terms: For "memory", "curved pull", "trend" and "season", (n,) the probability that each variable has it.
            For "level shifts" and "a course for each run", 1 if they were found and taken out, and else 0.
        periods: The periods, in steps, that a season may have; the strongest first.
        jump: The (row, variable) of a step far larger than the noise, if there is one.
        warnings: Reasons to doubt the posterior.
    """

    posterior: Posterior
    any_size: Posterior | None
    form: Literal["paper", "free"]
    omega: Floats
    sigma: Floats
    limits: Floats
    weights: Floats
    delays: Floats
    terms: dict[str, Floats]
    periods: tuple[float, ...]
    jump: tuple[int, int] | None
    warnings: tuple[str, ...]


def fit_series(
    values: ArrayLike,
    held: ArrayLike | None = None,
    observer: str = "normative",
    *,
    runs: ArrayLike | None = None,
    omega: float | None = None,
    sigma: float | None = None,
    bound: float | None = None,
    strengths: Sequence[float] | str | None = None,
    link_prob: float | None = None,
    max_parents: int | None = None,
    names: Sequence[str] | None = None,
) -> SeriesFit:
    """Which variables predict which, in a series from anywhere? What is not given is estimated or averaged over.

    Giving `omega`, `sigma`, a list of `strengths` or any observer but the normative insists on the paper's form.

    Args:
        values: (T, n) values, one row a step. NaN is a gap.
        held: (T, n) flags: `held[t, i]` says that a hand set `values[t, i]`.
        observer: Any that `infer` takes.
        runs: (T,) labels, such as people or trials; a run ends where the label changes. All share one network.
        omega: The share of the way to its attractor that a variable moves in a step.
        sigma: The standard deviation of a step's noise.
        bound: A value at ±bound is censored; `math.inf` says that there is none.
        strengths: The strengths that a link may have, or "free" to insist on the wide model.
        link_prob: The prior chance of each link: by default ½ in the wide model.
        max_parents: The most causes that one variable may have.
        names: The variables' names, for messages.

    Returns:
        The posterior, with the form and the estimates behind it.
    """
    series, flags, labels, names = _checked(values, held, runs, names)
    n, free = len(names), isinstance(strengths, str) and bool(checks.choice("strengths", strengths, ["free"]))
    listed = {} if strengths is None or free else {"strengths": strengths}
    given = {name: value for name, value in (("omega", omega), ("sigma", sigma)) if value is not None} | listed
    insisted = Attention.of(observer) != Attention("normative") or bool(given)
    if free and insisted:
        raise ValueError("free strengths go with no omega, no sigma and the normative observer")
    model = OUModel(n=n, link_prob=link_prob, max_parents=max_parents, **given)  # type: ignore[arg-type]
    model = replace(model, bound=math.inf if bound is None else bound)
    if np.nanmax(np.abs(series)) > model.bound * (1 + 1e-7):
        raise ValueError(f"the values reach {np.nanmax(np.abs(series)):g}, beyond the bound of {bound:g}")
    if sigma is not None:
        check_precision(values, model, np.nanmax(np.abs(series)))
    _check_size(model)
    signs = OUModel(n=n, link_prob=0.5 if link_prob is None else link_prob, max_parents=max_parents)
    complete = omega is not None and sigma is not None
    wide = fit_wide(series, flags, labels, names, bound, signs.link_chance, signs.most_parents, needed=not complete)
    any_size = None if listed else _sign_posterior(hypotheses(signs, "normative"), wide)
    fit = SeriesFit(
        any_size,  # type: ignore[arg-type]
        any_size,
        "free",
        *(wide.omega, wide.sigma, wide.limits, wide.weights, wide.delays, wide.terms, wide.periods, wide.jump),
        wide.warnings + wide.unexplained,
    )
    shared = shared_bound(series, wide.limits) if bound is None else bound
    if free or not (insisted or shared):
        return fit

    model, fits = replace(model, bound=shared or math.inf), regress(series, wide.usable)
    if not (insisted or may_be_paper_form(fits)):
        return fit
    refuted = supported = False
    if fits:
        length = int((~np.isnan(series).any(axis=1)).sum())
        model, refuted, supported = fit_paper_form(hypotheses(model, "normative"), fits, length, omega, sigma)
    elif insisted and not complete:
        raise ValueError("too few whole rows to estimate omega and sigma: leave out columns with gaps, or give both")
    if not (insisted or supported):
        return fit
    # No step leads from one run into the next.
    unknown = flags | np.append(False, labels[1:] != labels[:-1])[:, None]
    if Attention.of(observer).is_limited and len(set(labels.tolist())) > 1:
        raise ValueError(f"the observer {observer} follows one run in time: give it one, or use normative or local")
    posterior = infer(series, unknown, observer, **model.assumptions)
    normative = posterior if observer == "normative" else infer(series, unknown, **model.assumptions)
    linked = normative.best != 0
    refuted = refuted or wide.needs_more_than(linked, linked & (normative.links.max(-1) > 0.9) & (not insisted))
    # Only a link can bear out that links have the paper's sizes.
    if not insisted and (refuted or not linked.any()):
        return fit
    misfit = (
        "The series does not fit these settings, so the posterior may be sure and wrong. "
        "Leave out omega, sigma, strengths and observer to get one that suits it.",
    )
    return replace(
        fit,
        posterior=posterior,
        form="paper",
        omega=np.full(n, model.omega),
        sigma=np.full(n, model.sigma),
        limits=np.tile([-model.bound, model.bound], (n, 1)),
        weights=_weights_a_step_late(fits, n),
        delays=np.tile(np.eye(DELAYS)[0], (n, n, 1)),
        terms={name: np.zeros(n) for name in wide.terms},
        periods=(),
        warnings=misfit * (refuted or not shared) + wide.warnings,
    )


def _checked(
    values: ArrayLike, held: ArrayLike | None, runs: ArrayLike | None, names: Sequence[str] | None
) -> tuple[Floats, Flags, Indices, list[str]]:
    series = checks.array("values", values, gaps=True)
    if series.ndim != 2 or min(series.shape) < 2:
        raise ValueError(f"a series needs at least 2 rows and 2 variables, but has shape {series.shape}")
    flags = np.zeros(series.shape, bool) if held is None else checks.binary("held", held)
    names = list(names or (f"variable {index}" for index in range(series.shape[1])))
    if flags.shape != series.shape or len(names) != series.shape[1]:
        raise ValueError(f"held and names must match the values, whose shape is {series.shape}")
    labels = np.zeros(len(series), int) if runs is None else np.asarray(runs)
    if labels.shape != (len(series),) or (labels != labels).any():
        raise ValueError(f"runs must have a label, and not NaN, for each of the {len(series)} rows")
    for name in np.array(names)[np.isnan(series).all(axis=0)]:
        raise ValueError(f"{name} has no values: leave it out")
    return series, flags, np.cumsum(np.append(False, labels[1:] != labels[:-1])), names


def _check_size(model: OUModel) -> None:
    levels = max(len(model.levels), 2)
    if sum(math.comb(model.n - 1, k) * levels**k for k in range(model.most_parents + 1)) > MOST_CONFIGURATIONS:
        raise ValueError(
            f"each of {model.n} variables has over {MOST_CONFIGURATIONS:,} possible sets of causes, which is "
            "the limit: choose fewer columns, or set a lower max-parents, such as 2 or 3"
        )


def _weights_a_step_late(fits: list[Regression], n: int) -> Floats:
    weights = np.full((n, n), np.nan)
    for fit in fits:
        weights[:, fit.effect] = fit.weights
    return weights


def _sign_posterior(space: Hypotheses, wide: WideFit) -> Posterior:
    """The wide model's answer as a posterior over networks of strengths −1, 0 and 1."""
    slots, positive = np.divmod(space.members, 2)
    # The sets of causes are sorted, as these numbers are, whose digits are their slots.
    set_of = np.unique((space.slots + 1) ** np.arange(space.deepest)[::-1] @ slots, return_inverse=True)[1]
    log_weights = np.tile(space.log_prior[space.depth], (space.model.n, 1))
    for effect, prediction in wide.predictions.items():
        log_weights[effect] += prediction.log_factors[set_of]
        for place in range(space.deepest):  # doubled, as the prior has halved each sign
            shares = math.log(2) + prediction.log_signs[positive[place], set_of, place]
            log_weights[effect] += np.where(slots[place] < space.slots, shares, 0)
    return Posterior(space, log_weights)
