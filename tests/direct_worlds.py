"""The richer worlds and their posteriors, straight from the formulas: slow, in float64, with no code of ours."""

from itertools import product

import numpy as np
from scipy.special import logsumexp
from scipy.stats import norm

DEFAULTS = {
    "omega": 0.1,
    "sigma": 5.0,
    "bound": 100.0,
    "strengths": [-1, 0, 1],
    "link_prob": None,
    "lags": [1],
    "shapes": ["linear"],
    "switch_prob": 0.0,
}


def shaped(shape, x, bound):
    if callable(shape):
        return shape(x)
    name, _, c = shape.partition(":")
    return {
        "linear": lambda: x,
        "abs": lambda: abs(x),
        "saturating": lambda: bound * np.tanh(3 * x / bound),
        "above": lambda: bound * (x > float(c)),
        "near": lambda: bound * (abs(x - float(c)) <= bound / 5),
    }[name]()


def link_input(series, lag, shape, bound):
    """What a link passes on in the step after each row of its cause's series."""
    delayed = [np.concatenate([np.full(k - 1, series[0]), series])[: len(series)] for k in np.atleast_1d(lag)]
    return np.mean([shaped(shape, each, bound) for each in delayed], 0)


def observe(values, held, observer="normative", truth=None, **arguments):
    """After each row: the entropy, the surprise and the log probability of `truth[row]`; and the last marginals."""
    w = DEFAULTS | arguments
    values, n, bound = np.array(values, float), len(values[0]), w["bound"]
    omegas, sigmas, levels = np.atleast_1d(w["omega"]), np.atleast_1d(w["sigma"]), [s for s in w["strengths"] if s]
    kinds = [(0, -1, -1), *product(levels, range(len(w["lags"])), range(len(w["shapes"])))]
    present = len(levels) / len(w["strengths"]) if w["link_prob"] is None else w["link_prob"]
    found = {name: np.zeros(len(values)) for name in ("entropy", "surprise", "truth")}
    found |= {
        name: np.zeros((n, n, len(w[key])))
        for name, key in [("links", "strengths"), ("lags", "lags"), ("shapes", "shapes")]
    }
    found |= {"omegas": np.zeros((n, len(omegas))), "sigmas": np.zeros((n, len(sigmas)))}
    for effect in range(n):
        others = [cause for cause in range(n) if cause != effect]
        groups = [others] if observer == "normative" else [[cause] for cause in others]
        for causes in groups:
            options = list(product(kinds, repeat=len(causes)))
            prior = np.array(
                [np.prod([present / (len(kinds) - 1) if s else 1 - present for s, *_ in o]) for o in options]
            )
            pull = np.array(
                [
                    sum(
                        s * link_input(values[:, c], w["lags"][k], w["shapes"][f], bound)
                        for c, (s, k, f) in zip(causes, o, strict=True)
                    )
                    for o in options
                ]
            )
            logs = np.log(prior / len(omegas) / len(sigmas)) + np.zeros((len(omegas), len(sigmas), 1))
            for row in range(len(values)):
                last = logs
                if row and (h := w["switch_prob"]):
                    logs = np.logaddexp(np.log1p(-h) + logs, np.log(h * prior) + logsumexp(logs, 2, keepdims=True))
                if row and not held[row][effect]:
                    before, after = values[row - 1 : row + 1, effect]
                    step = norm(before + omegas[:, None, None] * (pull[:, row - 1] - before), sigmas[:, None])
                    logs = logs + (step.logsf if after >= bound else step.logcdf if after <= -bound else step.logpdf)(
                        after
                    )
                logs = logs - logsumexp(logs)
                found["entropy"][row] -= (np.exp(logs) * logs).sum() / np.log(2)
                found["surprise"][row] += (np.exp(logs) * (logs - last)).sum() / np.log(2)
                if truth is not None:
                    found["truth"][row] += logs[_place(truth[row], effect, causes, options)] / np.log(2)
            found["omegas"][effect] += np.exp(logs).sum((1, 2)) / len(groups)
            found["sigmas"][effect] += np.exp(logs).sum((0, 2)) / len(groups)
            for option, chance in zip(options, np.exp(logs).sum((0, 1)), strict=True):
                for cause, (strength, lag, shape) in zip(causes, option, strict=True):
                    found["links"][cause, effect, w["strengths"].index(strength)] += chance
                    found["lags"][cause, effect, lag] += chance * (strength != 0)
                    found["shapes"][cause, effect, shape] += chance * (strength != 0)
    return found


def _place(truth, effect, causes, options):
    usual = -1 * (truth["network"] == 0)
    links = [truth["network"], truth.get("lag_index", usual), truth.get("shape_index", usual)]
    own = [truth[name][effect] if name in truth else 0 for name in ("omega_index", "sigma_index")]
    return *own, options.index(tuple(tuple(each[cause, effect] for each in links) for cause in causes))


def noise(values, truth, **arguments):
    """(steps, n) what is left of each step, in units of σ, once its expected value under `truth[row]` is taken off."""
    w = DEFAULTS | arguments
    values, n = np.array(values, float), len(values[0])
    left = np.empty((len(values) - 1, n))
    for row, effect in product(range(1, len(values)), range(n)):
        now, pull = truth[row], 0
        for cause in range(n):
            lag, shape = (now[name][cause, effect] if name in now else 0 for name in ("lag_index", "shape_index"))
            passed = link_input(values[:row, cause], w["lags"][lag], w["shapes"][shape], w["bound"])[-1]
            pull += now["network"][cause, effect] * passed
        omega, sigma = (
            np.atleast_1d(w[k])[now[f"{k}_index"][effect] if f"{k}_index" in now else 0] for k in ("omega", "sigma")
        )
        before, after = values[row - 1 : row + 1, effect]
        left[row - 1, effect] = (after - before - omega * (pull - before)) / sigma
    return left
