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
    "own trends",
    "own curves",
    "own phases",
    "short trend",
    "short season",
    "growth",
    "two seasons",
    "weekday effects",
    "month effects",
    "trend and season",
    "growing season",
    "level shift",
    "two shifts",
    "short runs",
    "short own trends",
    "weekdays only",
    "own weekdays",
    "shared noise",
)
# (runs, steps), where they are not (1, 300).
SIZES = dict.fromkeys(("own levels", "own trends"), (10, 30)) | {
    "own curves": (5, 60),
    "own phases": (5, 60),
    "own weekdays": (10, 56),
    "short trend": (1, 60),
    "short season": (1, 60),
    "month effects": (1, 730),
    "short runs": (100, 6),
    "short own trends": (60, 10),
    "weekdays only": (1, 420),
}


class Sample(NamedTuple):
    """(runs, steps, 3) values, in which NaN is a gap, and the (cause, effect) of the one true link."""

    values: Floats
    link: tuple[int, int]


def draw(kind: str, rng: np.random.Generator) -> Sample:
    """Three variables with one link of either sign: a step late and of weight .4 unless said."""
    runs, steps = SIZES.get(kind, (1, 300))
    cause, effect = rng.permutation(3)[:2].tolist()
    delay = int(rng.integers(2, 6)) if kind == "delayed link" else 1
    weight = rng.choice([-1, 1]) * {"weak link": 0.25, "curved pull": 0.2, "short trend": 0.8, "short season": 0.8}.get(
        kind, 0.4
    )
    kept, noise = rng.uniform(0.3, 0.7, 3), rng.normal(size=(runs, steps + 50, 3))
    if kind == "sparse counts":  # a count in a tenth of the rows, of which half are passed on
        counts = rng.poisson(8, (1, steps + 1, 3)) * (rng.random((1, steps + 1, 3)) < 0.1)
        counts[:, 1:, effect] += rng.binomial(counts[:, :-1, cause], 0.5)
        return Sample(counts[:, 1:].astype(float), (cause, effect))
    if kind == "shared noise":
        noise = (noise + rng.normal(size=(runs, steps + 50, 1))) / np.sqrt(2)
    values = np.zeros_like(noise)
    for step in range(5, steps + 50):
        last = values[:, step - 1]
        values[:, step] = noise[:, step] + (last - 0.05 * last * np.abs(last) if kind == "curved pull" else kept * last)
        values[:, step, effect] += weight * values[:, step - delay, cause]
    values = values[:, 50:]
    if kind == "random walks":  # the effect follows one walk, and the third variable is another
        values = noise[:, 50:].cumsum(axis=1)
        for step in range(1, steps):
            values[:, step, effect] = noise[:, 50 + step, effect] + kept[effect] * values[:, step - 1, effect]
            values[:, step, effect] += weight * values[:, step - 1, cause]
    values += background(kind, rng, runs, steps)
    if kind == "gaps":
        values[rng.random(values.shape) < 0.05] = np.nan
    elif kind == "weekdays only":
        values[:, np.arange(steps) % 7 > 4] = np.nan
    return Sample(values, (cause, effect))


def background(kind: str, rng: np.random.Generator, runs: int, steps: int) -> Floats | float:
    """What is added to the (runs, steps, 3) values, and moves them together without any link."""
    clock = np.arange(steps)[:, None]
    time = clock / steps

    def trend() -> Floats:
        return rng.uniform(4, 12, 3) * time ** rng.choice([1, 2])

    def wave(period: float, start: NDArray[np.int64] | int = 0) -> Floats:
        return rng.uniform(1, 3, 3) * np.sin(2 * np.pi * ((start + clock) / period + rng.random(3)))

    def effects(labels: NDArray[np.intp]) -> Floats:
        return rng.uniform(1, 2, 3) * rng.normal(size=labels.max() + 1)[labels]

    def shift() -> Floats:
        return rng.choice([-1, 1]) * rng.uniform(1, 5, 3) * (time > rng.uniform(0.1, 0.9))

    def own(spread: float) -> Floats:
        return rng.normal(0, spread, (runs, 1, 1)) + rng.normal(0, spread / 4, (runs, 1, 3))

    forms: dict[str, Callable[[], Floats]] = {
        "shared trend": trend,
        "shared season": lambda: wave(rng.choice([7, 12, 24, rng.uniform(5, 50)])),
        "own levels": lambda: own(2),
        "own trends": lambda: own(2) + own(rng.uniform(2, 8)) * time,
        "own curves": lambda: own(2) + own(8) * np.exp(-time * rng.uniform(1, 6, (runs, 1, 1))),
        "own phases": lambda: wave(rng.choice([7, 12]), rng.integers(84, size=(runs, 1, 1))),
        "short trend": trend,
        "short season": lambda: wave(12),
        "growth": lambda: rng.uniform(10, 100, 3) * np.exp(rng.uniform(2, 8) * (time - 1)),
        "two seasons": lambda: wave(7) + wave(rng.uniform(20, 120)),
        "weekday effects": lambda: effects(clock % 7),
        "month effects": lambda: effects(clock * 12 // 365 % 12),
        "trend and season": lambda: trend() + effects(clock % 12),
        "growing season": lambda: (1 + 2 * time) * (5 + effects(clock % 12)),
        "level shift": shift,
        "two shifts": lambda: shift() + shift(),
        "short runs": lambda: own(2),
        "short own trends": lambda: own(2) + own(4) * time,
        "own weekdays": lambda: effects((clock + rng.integers(7, size=(runs, 1, 1))) % 7),
        "weekdays only": lambda: trend() + effects(clock % 7),
    }
    return forms[kind]() if kind in forms else 0.0


def ours(values: Floats) -> NDArray[np.bool_]:
    """(cause, effect) the links with a probability above .95."""
    runs = np.repeat(np.arange(len(values)), values.shape[1])
    links = ouenvs.fit_series(np.concatenate(values), runs=runs).posterior.links
    return links[..., 0] + links[..., 2] > 0.95


def pcmci(values: Floats) -> NDArray[np.bool_]:
    """(cause, effect) the links with p < .05 at one of up to five delays, after Benjamini and Hochberg's correction."""
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    # It needs twice its longest delay in unbroken rows. So it gets weekdays end to end, and fewer delays in short runs.
    empty, longest = np.isnan(values).all(axis=(0, 2)), min(5, values.shape[1] // 5)
    values = values[:, ~empty] if empty.mean() > 0.1 else values
    data, mode = (values, "multiple") if len(values) > 1 else (values[0], "single")
    frame = DataFrame(
        np.nan_to_num(data, nan=1e9), analysis_mode=mode, missing_flag=1e9 if np.isnan(data).any() else None
    )
    result = PCMCI(frame, ParCorr()).run_pcmci(tau_min=1, tau_max=longest, pc_alpha=0.05, fdr_method="fdr_bh")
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
        compared = samples if index < KINDS.index("own trends") else samples[: -(-files // 4)]  # PCMCI is slow
        false, true, seconds = zip(score(ours, samples), score(pcmci, compared), strict=True)
        rows.append([kind.capitalize(), *(f"{share:.3f}" for share in false + true), *map(duration, seconds)])
    return ["Series", "False link", "PCMCI", "True link", "PCMCI", "A file", "PCMCI"], rows
