"""A table's rows put in order: run by run, with one row for each step of time."""

import calendar
import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ouenvs.series.table import Table

_WHOLE = ("timestamp", "datetime", "time", "timestep", "timepoint", "step")
_MONTHS = {"year": 12, "quarter": 3, "month": 1}
_SECONDS = {"week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
TIME_NAMES = frozenset({*_WHOLE, "date", *_MONTHS, *_SECONDS})
# These may as well be variables, so they are the time only where nothing else is. Row names come last.
_ROW_NAMES = ("index", "row", "#", "unnamed:0", "")
_MAYBE = ("t", "period", "frame", "tick", "sample", "seconds", "ms", *_ROW_NAMES)
_DATE = re.compile(r"\d[-/:]\w|\d\.\d+\.\d|\d ?[Qq]\d|[a-zA-Z]\d?\W+\d")
_ORDINALS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}
_ORDINALS |= {f"q{number}": number for number in range(1, 5)}
_OTHERWISE = "or choose --time (a column, or none), or name this column in --columns if it is a variable"


def stem(name: str) -> str:
    """A column's name in lower case, without a unit or marks: "Time_step (s)" gives "timestep"."""
    return re.sub(r"[ _.](s|ms|sec|min|h)$|\s*[(\[].*|[ _.]", "", name.casefold())


def default_time(names: Sequence[str]) -> list[str]:
    """The columns that, by their names, make up the time."""
    found = {stem(name): name for name in reversed(names)}
    parts = ["year", "month" if "month" in found else "week" if "week" in found else "quarter", "day"]
    hours = ["time"] if "time" in found else ["hour", "minute", "second"]
    dated = ["date", *hours] if "date" in found else [*parts, *hours]
    whole = [[key] for key in _WHOLE if key != "time" or "date" not in found]
    options = ([found[key] for key in keys if key in found] for keys in (*whole, dated, *zip(_MAYBE, strict=True)))
    return next(filter(None, options), [])


def sequence(
    table: Table, time: Sequence[str], runs: Sequence[str], notes: list[str]
) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
    """For each step, its position in the table (−1 in a gap or between runs) and its run. Adds to `notes`."""
    frame, order = table.frame, np.arange(len(table.frame))
    run = np.zeros_like(order)
    for codes, words in map(table.words, runs):  # a label may be typed loosely, or only where it changes
        labels = pd.Series(words).str.normalize("NFKC").str.rstrip(".").replace("", None).iloc[codes].ffill()
        run = pd.factorize(run * (len(words) + 1) + pd.factorize(labels)[0] + 1)[0]
    times, label = order.astype(float), ", ".join(time) or "the row names"
    row_names = bool(time) and stem(time[0]) in _ROW_NAMES
    if row_names and frame[time[0]].dtype.kind in "iuf":
        # Row numbers show where rows were taken out or tables joined; in any other order they tell nothing.
        numbers = table.numbers(time[0])
        times = numbers if ((np.diff(numbers) > 0) | (numbers[1:] == numbers[0])).all() else times
    elif time and (not row_names or _DATE.search(str(frame[time[0]].iloc[0]))):
        times = _times(table, time)
        order = order[~np.isnan(times)]
        by_time = order[np.lexsort((times[order], run[order]))]
        if (by_time != order).any() and ((np.diff(times[by_time]) != 0) | (np.diff(run[by_time]) != 0)).all():
            order = by_time
            notes.append(f"The rows were put in order of {label}.")
    same_run, rises = np.diff(run[order]) == 0, np.diff(times[order])
    if runs and not same_run.any():
        raise ValueError(
            f"{table.name}: {', '.join(runs)} begins a new run in every row, which leaves no steps: "
            "if the rows are one series, pass --runs none"
        )
    steps = _steps(table, time, order, rises, same_run) if time and same_run.any() else 1 * same_run
    steps[steps > 1 + max(1000, 4 * len(order)) / max(1, (steps > 1).sum())] = 0  # too long to fill: a new run
    if (steps > 1).any():
        notes.append(f"Jumps in {label}, each a gap in the series: {(steps > 1).sum()}.")
    if runs or not steps.all():
        marks = [*runs, *[f"breaks in {label}"] * bool((same_run & (steps == 0)).any())]
        notes.append(f"Runs marked by {', '.join(marks)}, all taken to share one network: {(steps == 0).sum() + 1}.")
    gaps, run = np.repeat(np.arange(1, len(order)), np.where(steps, steps - 1, 1)), np.r_[0, np.cumsum(steps == 0)]
    return np.insert(order, gaps, -1), np.insert(run, gaps, run[gaps])


def _steps(
    table: Table, time: Sequence[str], order: NDArray[np.intp], rises: NDArray[np.float64], same_run: NDArray[np.bool_]
) -> NDArray[np.int64]:
    """How many steps lie between each row and the next: 0 where a run ends or the clock starts again."""
    repeats = order[1:][same_run & (rises == 0)]
    table.refuse(time[-1], repeats, f"repeats the time above: give each time one row, or name --runs, {_OTHERWISE}")
    onward = same_run & (rises > 0)
    usual = np.quantile(rises[onward], 0.5, method="lower") if onward.any() else np.inf
    single = onward & (np.abs(rises / usual - 1) <= 0.25)
    steps = np.where(onward, rises / (rises[single].mean() if single.any() else usual), 0)  # months differ in length
    uneven = onward & (np.abs(steps - steps.round().clip(1)) > 0.25)
    if single.sum() < 0.6 * same_run.sum() or uneven.sum() > max(1, 0.1 * onward.sum()):
        bad = order[1:][same_run & ~single]
        table.refuse(time[-1], bad, f"shows uneven times: resample the series to even steps, {_OTHERWISE}")
    return np.where(onward, steps.round().clip(1, 1e9), 0).astype(np.int64)


def _times(table: Table, columns: Sequence[str]) -> NDArray[np.float64]:
    """One column of numbers as it is; dates, and times in several parts, as seconds. NaN in an empty row."""
    months = np.full(len(table.frame), 0 if "year" in map(stem, columns) else 36)  # a leap year, for its 29 February
    seconds, filled = np.zeros(len(months)), table.frame.notna().to_numpy().any(axis=1)
    for name in columns:
        part, unit = _part(table, name), stem(name)
        bad = np.isnan(part) & filled
        table.refuse(name, bad, f"is no time: mend it, delete the row, {_OTHERWISE}")
        if len(columns) == 1:
            return part
        if unit not in TIME_NAMES and table.frame[name].dtype.kind in "iuf":
            raise ValueError(f"{table.name}: {name!r} is part of a time: name it by its unit, such as month or hour")
        months += _MONTHS.get(unit, 0) * (np.nan_to_num(part).astype(np.int64) - 1)
        seconds += part * _SECONDS.get(unit, unit not in _MONTHS)
    return seconds + (np.datetime64("0001-01") + months).astype("datetime64[s]").astype(float)


def _part(table: Table, column: str) -> NDArray[np.float64]:
    """Numbers as they are, months and quarters by their numbers, and dates and times of day as seconds."""
    cells = table.frame[column]
    first = str(next(iter(cells.dropna()), "")).strip().lower()
    packed = stem(column) in ("date", "month") and re.fullmatch(r"(19|20)\d\d[01]\d(\d\d)?", first)
    if cells.dtype.kind == "f" or not (packed or _DATE.search(first) or first[:3] in _ORDINALS):
        return table.numbers(column, f"mend it, {_OTHERWISE}")
    text = cells.astype("string").str.strip()
    if first[:3] in _ORDINALS and not _DATE.search(first):
        return text.str[:3].str.lower().map(_ORDINALS).to_numpy(dtype=float)
    if re.fullmatch(r"\d+(:\d+){1,2}([.,]\d+)?", first):
        form = "{}" if first.count(":") == 2 else "0:{}" if re.search("[.,]", first) else "{}:00"
        spans = pd.to_timedelta(text.str.replace(",", ".").map(form.format, "ignore"), errors="coerce")
        return spans.dt.total_seconds().to_numpy()
    if "q" in first:
        text = text.str.replace(r"(?i)(q\d)\W*(\d{4})", r"\2\1", regex=True).str.replace(" ", "")
    iso = "%Y%m" if packed and not packed[2] else "ISO8601"
    forms = [{"format": iso}] if re.match(r"\d{4}[-/.\d]\d", first) else [{}, {"dayfirst": True}]
    with warnings.catch_warnings(action="ignore"):
        readings = [pd.to_datetime(text, errors="coerce", utc=True, **form) for form in forms]
    readings.sort(key=lambda reading: reading.isna().sum())
    best, other = readings[0], readings[-1]
    if best.isna().equals(other.isna()):
        reason = "may have the day or the month first: write dates as 2024-12-31"
        table.refuse(column, (best.diff().ne(other.diff()) & best.diff().notna()).to_numpy(), reason)
    return (best - best.min()).dt.total_seconds().to_numpy()
