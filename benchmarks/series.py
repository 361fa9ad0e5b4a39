"""False and true links on series that mislead: `ouenvs.fit_series` beside tigramite's PCMCI."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import ouenvs
from timing import Table, duration

Floats = NDArray[np.float64]
KINDS = (
    "shared trend",
    "shared season",
    "own levels",
    "delayed link",
    "weak link",
    "random walks",
    "curved pull",
    "sparse counts",
    "gaps",
)


class Sample(NamedTuple):
    """(runs, steps, 3) values, in which NaN is a gap, and the (cause, effect) of the one true link."""

    values: Floats
    link: tuple[int, int]


def draw(kind: str, rng: np.random.Generator) -> Sample:
    """Three variables and 300 rows, with one link of either sign: a step late and of weight .4 unless said."""
    runs, steps = (10, 30) if kind == "own levels" else (1, 300)
    cause, effect = rng.permutation(3)[:2].tolist()
    delay = int(rng.integers(2, 6)) if kind == "delayed link" else 1
    weight = rng.choice([-1, 1]) * {"weak link": 0.25, "curved pull": 0.2}.get(kind, 0.4)
    kept, noise = rng.uniform(0.3, 0.7, 3), rng.normal(size=(runs, steps + 50, 3))
    if kind == "sparse counts":  # a count in a tenth of the rows, of which half are passed on
        counts = rng.poisson(8, (1, steps + 1, 3)) * (rng.random((1, steps + 1, 3)) < 0.1)
        counts[:, 1:, effect] += rng.binomial(counts[:, :-1, cause], 0.5)
        return Sample(counts[:, 1:].astype(float), (cause, effect))
    values = np.zeros_like(noise)
    for step in range(5, steps + 50):
        last = values[:, step - 1]
        values[:, step] = noise[:, step] + (last - 0.05 * last * np.abs(last) if kind == "curved pull" else kept * last)
        values[:, step, effect] += weight * values[:, step - delay, cause]
    values, clock = values[:, 50:], np.arange(steps)[:, None]
    if kind == "random walks":  # the effect follows one walk, and the third variable is another
        values = noise[:, 50:].cumsum(axis=1)
        for step in range(1, steps):
            values[:, step, effect] = noise[:, 50 + step, effect] + kept[effect] * values[:, step - 1, effect]
            values[:, step, effect] += weight * values[:, step - 1, cause]
    elif kind == "shared trend":
        values += rng.uniform(4, 12, 3) * (clock / steps) ** rng.choice([1, 2])
    elif kind == "shared season":
        period = rng.choice([7, 12, 24, rng.uniform(5, 50)])
        values += rng.uniform(1, 3, 3) * np.sin(2 * np.pi * (clock / period + rng.random(3)))
    elif kind == "own levels":
        values += rng.normal(0, 2, (runs, 1, 1)) + rng.normal(0, 0.5, (runs, 1, 3))
    elif kind == "gaps":
        values[rng.random(values.shape) < 0.05] = np.nan
    return Sample(values, (cause, effect))


def ours(values: Floats) -> NDArray[np.bool_]:
    """(cause, effect) the links with a probability above .95."""
    runs = np.repeat(np.arange(len(values)), values.shape[1])
    links = ouenvs.fit_series(np.concatenate(values), runs=runs).posterior.links
    return links[..., 0] + links[..., 2] > 0.95


def pcmci(values: Floats) -> NDArray[np.bool_]:
    """(cause, effect) the links with p < .05 at one of five delays, after Benjamini and Hochberg's correction."""
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    data, mode = (values, "multiple") if len(values) > 1 else (values[0], "single")
    frame = DataFrame(
        np.nan_to_num(data, nan=1e9), analysis_mode=mode, missing_flag=1e9 if np.isnan(data).any() else None
    )
    result = PCMCI(frame, ParCorr()).run_pcmci(tau_min=1, tau_max=5, pc_alpha=0.05, fdr_method="fdr_bh")
    return (result["p_matrix"][..., 1:] < 0.05).any(-1) & ~np.eye(3, dtype=bool)


def score(method: Callable[[Floats], NDArray[np.bool_]], samples: list[Sample]) -> tuple[float, float, float]:
    """The shares of files with a false link and with the true one, and the median seconds for a file."""
    results = []
    for values, link in samples:
        start = time.process_time()
        found = method(values)
        results.append((found.sum() > found[link], found[link], time.process_time() - start))
    false, true, seconds = np.transpose(results)
    return float(false.mean()), float(true.mean()), float(np.median(seconds))


def series(files: int = 200, seed: int = 2028) -> Table:
    """Both methods on the same fresh files of each kind."""
    rows = []
    for index, kind in enumerate(KINDS):
        rng = np.random.default_rng([seed, index])
        samples = [draw(kind, rng) for _ in range(files)]
        false, true, seconds = zip(score(ours, samples), score(pcmci, samples), strict=True)
        rows.append([kind.capitalize(), *(f"{share:.3f}" for share in false + true), *map(duration, seconds)])
    return ["Series", "False link", "PCMCI", "True link", "PCMCI", "A file", "PCMCI"], rows
