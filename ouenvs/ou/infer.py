"""The posterior after a whole series, in float64."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouenvs import checks
from ouenvs.ou.attention import Attention
from ouenvs.ou.estimate import DECISIVE, checked_model
from ouenvs.ou.events import event_log_weights
from ouenvs.ou.hidden.kalman import check_room
from ouenvs.ou.hidden.series import weigh_hidden
from ouenvs.ou.hypotheses import SMALLER, hypotheses
from ouenvs.ou.likelihood import ou_draws
from ouenvs.ou.links import PLAIN_LAGS, PLAIN_SHAPES, Shape
from ouenvs.ou.model import MAX_RATIO, OUModel, check_rounding
from ouenvs.ou.posterior import Posterior
from ouenvs.ou.series_likelihood import ROUNDING, filtered, log_likelihoods, weighted_log_likelihoods


def infer(
    values: ArrayLike,
    held: ArrayLike | None = None,
    observer: str = "normative",
    *,
    omega: float | Sequence[float] | None = None,
    sigma: float | Sequence[float] | None = None,
    bound: float | None = 100.0,
    strengths: Sequence[float] = (-1, 0, 1),
    parameters: str = "known",
    link_prob: float | None = None,
    max_parents: int | None = None,
    lags: Sequence[int | Sequence[int]] = PLAIN_LAGS,
    shapes: Sequence[Shape] = PLAIN_SHAPES,
    switch_prob: float = 0.0,
    hidden: int = 0,
) -> Posterior:
    """Which network made this series?

    Without `omega` or `sigma` the paper's 0.1 and 5 are used, unless the series contradicts them: then they are
    estimated, and so is a bound below the default of 100. If no ω and σ make it fit, the series is refused. With
    both given, every setting is trusted. In a richer world they are checked but not estimated: give lists instead.

    Args:
        values: (T, n) values, one row a step. NaN is a gap: the steps that need that value are left out.
        held: (T, n) flags: `held[t, i]` says that a hand set `values[t, i]`. By default nothing was held.
        observer: "normative", "local", "focused" or "event", with any values, as in "focused(decay=0.4)".
        omega: The share of the way to its attractor that a variable moves in a step; or a list of the values
            that each variable may have.
        sigma: The standard deviation of a step's noise; or likewise a list. One that is lost in the rounding of
            float32 values is refused.
        bound: A value at ±bound is censored; None for no bound.
        strengths: The strengths that a link may have.
        parameters: "known", or "uncertain" for the paper's gamma priors around the values given.
        link_prob: The prior chance that a link is not 0. By default all strengths are equally likely.
        max_parents: The most causes that one variable may have.
        lags: The delays that a link may have. An inner list is one delay, spread over those steps.
        shapes: The shapes that a link may have: names such as "above:30", or NumPy functions.
        switch_prob: The chance, before each step, that a variable's causes were drawn anew. The posterior is then
            about the network of the last step.
        hidden: 1 allows for a variable that is not in `values`, and may pull on any that are. It is 0 at the first
            row. The result is then a `HiddenPosterior`.

    Returns:
        The posterior, whose `omega` and `sigma` say what was used.
    """
    series = checks.array("values", values, gaps=True)
    if series.ndim != 2 or not len(series) or series.shape[1] < 2:
        raise ValueError(f"values must have shape (T, n) with at least 2 variables, not {series.shape}")
    flags = np.zeros(series.shape, bool) if held is None else checks.binary("held", held)
    if flags.shape != series.shape:
        raise ValueError(f"held must have the shape of values, {series.shape}, not {flags.shape}")
    given = {name: value for name, value in (("omega", omega), ("sigma", sigma)) if value is not None}
    prior = {"strengths": strengths, "link_prob": link_prob, "max_parents": max_parents, "switch_prob": switch_prob}
    world = {"n": series.shape[1], "bound": bound, "lags": lags, "shapes": shapes, "hidden": hidden}
    model = OUModel.from_arguments(given | prior | world)
    largest = float(np.fmax.reduce(np.abs(series), axis=None, initial=0))
    if largest > model.bound * (1 + ROUNDING):
        raise ValueError(
            f"values reach {largest:g}, beyond the bound of {model.bound:g}: pass their bound, or bound=None"
        )
    if largest > MAX_RATIO * min(model.sigmas):
        raise ValueError(f"sigma must be at least {1 / MAX_RATIO:g} times the largest value, {largest:g}")
    if sigma is not None:
        check_precision(values, model, largest)
    if model.hidden:
        check_room(model.omega, model.sigma, model.bound)
        if model.n > 3 and len(given) < 2:
            raise ValueError(
                "with hidden=1, the default omega and sigma are checked for at most 3 variables: give both"
            )
    attention = Attention.of(observer)
    if attention.name == "event":  # it assumes no dynamics, so there are none to check
        space = hypotheses(model.plain, "local")
        return Posterior(
            space, event_log_weights(space, series, flags, np.array([attention.threshold]), attention.guess)[0]
        )
    attention.check(model)
    posterior, evidence = _weigh(model, observer, parameters, series, flags)
    if len(given) == 2:
        return posterior
    is_exact = (observer, parameters) == ("normative", "known")
    if model.features:
        _check_defaults(model, {"omega", "sigma"} - given.keys(), series, flags, evidence if is_exact else None)
        return posterior
    after = np.where(flags[1:], np.nan, series[1:])
    exact = posterior if is_exact else None
    fitted = checked_model(model, attention.judges, series[:-1], after, omega is None, sigma is None, exact)
    return posterior if fitted == model else _weigh(fitted, observer, parameters, series, flags)[0]


def check_precision(values: ArrayLike, model: OUModel, largest: float) -> None:
    """Refuse a σ that is too small for values that came with less precision than float64."""
    if (dtype := np.asarray(values).dtype.type) in (np.float16, np.float32):
        check_rounding(
            min(model.sigmas), max(model.omegas), model.strengths, largest, dtype, "record the values as float64"
        )


def _weigh(
    model: OUModel, observer: str, parameters: str, series: NDArray[np.float64], held: NDArray[np.bool_]
) -> tuple[Posterior, float]:
    """The posterior, and the log probability of the series under the model."""
    attention = Attention.of(observer)
    observer = attention.judges
    if model.hidden:
        ou_draws(hypotheses(model, "local"), parameters)  # refuses "uncertain"
        seen = _weigh(replace(model, hidden=0), observer, parameters, series, held) if observer == "local" else None
        with_hidden, evidence = weigh_hidden(model, series, held, seen and seen[0])
        return with_hidden, evidence + (seen[1] if seen else 0)
    space = hypotheses(model, observer)
    size = space.size * (32 * len(space.effects) + 1024) + 24 * series.size * model.forms.count
    checks.fits_in_memory("this posterior", size, SMALLER)
    inputs = None if model.forms.is_plain else model.forms.inputs(series[:-1], model.bound)
    arguments = space, ou_draws(space, parameters), series[:-1], np.where(held[1:], np.nan, series[1:]), inputs
    if attention.is_limited:
        logs = weighted_log_likelihoods(attention.step_weights(space, held), *arguments)
    else:
        logs = filtered(*arguments) if model.switch_prob else log_likelihoods(*arguments)
    peaks = logs.max(-1, keepdims=True)
    logs = logs - peaks + (0 if model.switch_prob else space.log_prior[space.depth])
    posterior = Posterior(space, logs)
    return posterior, float(peaks.sum() + (logs.max(-1) - posterior._joint.max(-1)).sum())


def _check_defaults(
    model: OUModel, names: set[str], series: NDArray[np.float64], held: NDArray[np.bool_], evidence: float | None
) -> None:
    """Refuse a default ω or σ if a neighbouring value makes the series far more likely."""
    evidence = _weigh(model, "normative", "known", series, held)[1] if evidence is None else evidence
    for name in sorted(names):
        for factor in (0.8, 1.25):
            other = replace(model, **{name: getattr(model, name) * factor})
            if _weigh(other, "normative", "known", series, held)[1] > evidence + DECISIVE:
                raise ValueError(
                    f"this series speaks against the default {name}={getattr(model, name):g}, for a "
                    f"{'larger' if factor > 1 else 'smaller'} one: give its {name}, or a list of those that it may be"
                )
