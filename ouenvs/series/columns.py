"""What a table's columns mean: a time series with its clock and its holds, or a list of trials."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ouenvs import checks
from ouenvs.series.table import MISSING, Table

_CLOCK = re.compile(
    r"(t|time|time[ _]?(stamp|step|point)|step|date|date[ _]?time|frame|tick|sample|seconds?|ms|day|week|month|year)"
    r"([ _.](s|ms|sec|min|h)|\s*[(\[].*)?"
)
_ROW_NAMES = re.compile(r"|index|row|id|#|unnamed: \d+|\.\.\.\d+")
_RUN = re.compile(r"(trial|episode|run|session|block|participant|subject)([ _.]?(id|no|number))?")
_HELD_NAMES = ("held", "intervention", "intervened")
_HELD = re.compile("|".join([*_HELD_NAMES, r"held[ _.].+", r".+[ _.]held"]))
_COUNTS = ("n", "count", "counts", "freq", "frequency", "weight")


@dataclass(frozen=True)
class Series:
    """A time series, with one row for each step.

    Attributes:
        names: The n variables.
        values: (rows, n), NaN where missing. Each missing step is a row of NaN, so that trends and seasons stay in
            phase, and one such row opens every run but the first.
        held: (rows, n) whether a value was set by hand.
        rows: (rows,) the file's row numbers, and 0 for a row that was put in.
        runs: (rows,) each row's run, counted from 0.
        notes: How the file was read, for the user.
    """

    names: tuple[str, ...]
    values: NDArray[np.float64]
    held: NDArray[np.bool_]
    rows: NDArray[np.int64]
    runs: NDArray[np.int64]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Trials:
    """Whether the cause and the effect were present, trial by trial."""

    names: tuple[str, ...]
    cause: NDArray[np.bool_]
    effect: NDArray[np.bool_]
    notes: tuple[str, ...] = ()


def interpret(table: Table, columns: Sequence[str] | None = None) -> Series | Trials:
    """A series or a list of trials. `columns` names the variables, or the cause and then the effect."""
    by_key = {name.casefold(): name for name in table.frame.columns}
    notes = list(table.notes)
    if columns is not None:
        chosen = [by_key[checks.choice("column", name.strip().casefold(), by_key)] for name in columns]
    elif {"cause", "effect"} <= set(by_key) and _mostly_binary(table, by_key["cause"], by_key["effect"]):
        chosen = [by_key["cause"], by_key["effect"]]
    elif {"values_0", "held_0"} <= set(by_key):  # the steps of a recording
        chosen = [name for key, name in by_key.items() if key.startswith("values_")]
    else:
        roles = (_CLOCK, _ROW_NAMES, _RUN, _HELD)
        chosen = [name for key, name in by_key.items() if not any(role.fullmatch(key) for role in roles)]
        chosen = [name for name in chosen if table.has_numbers(name) and not _counts_rows(table, name)]
    if len(set(chosen)) < max(2, len(chosen)):
        raise ValueError(
            f"{table.name} needs two or more different variables, but has {chosen} among its columns "
            f"{list(by_key.values())}: name them with --columns"
        )
    others = {key: name for key, name in by_key.items() if name not in chosen}
    if len(chosen) == 2 and _mostly_binary(table, *chosen):
        return _trials(table, chosen, others, notes)
    return _series(table, chosen, others, notes)


def _mostly_binary(table: Table, *columns: str) -> bool:
    """Whether these look like trials, so that a stray cell is reported as one."""
    numbers = np.concatenate([table.numbers(column) for column in columns])
    numbers = numbers[~np.isnan(numbers)]
    return len(pd.unique(numbers)) <= 3 or np.isin(numbers, (0, 1)).mean() > 0.8


def _counts_rows(table: Table, column: str) -> bool:
    """Whether a column only rises by a fixed amount, as no noisy variable does."""
    cells = table.frame[column]
    if cells.dtype.kind not in "iuf" or len(cells) < 4:
        return False
    rises = np.diff(cells.to_numpy(dtype=np.float64))
    return bool(rises[0] > 0 and np.allclose(rises, rises[0], atol=0))


def _trials(table: Table, chosen: list[str], others: dict[str, str], notes: list[str]) -> Trials:
    for key in others.keys() & _COUNTS:
        if not _counts_rows(table, others[key]):
            raise ValueError(f"{table.name} has a column {others[key]!r} of counts: give each trial its own row")
    numbers = np.array([table.numbers(column) for column in chosen])
    for column, cells in zip(chosen, numbers, strict=True):
        table.refuse(column, ~np.isin(cells, (0, 1)) & ~np.isnan(cells), "should be 0 or 1 (or no or yes)")
    whole = ~np.isnan(numbers).any(axis=0)
    if not whole.any():
        raise ValueError(f"{table.name} has no trial with both a cause and an effect")
    if not whole.all():
        notes.append(f"Trials left out for a missing value: {(~whole).sum()}.")
    notes += _unused(list(others.values()))
    cause, effect = numbers[:, whole] == 1
    return Trials(tuple(chosen), cause, effect, tuple(notes))


def _series(table: Table, chosen: list[str], others: dict[str, str], notes: list[str]) -> Series:
    values = np.column_stack([table.numbers(column) for column in chosen])
    holds = [name for key, name in others.items() if _HELD.fullmatch(key)]
    held = _held(table, chosen, holds)
    runs = [name for key, name in others.items() if _RUN.fullmatch(key) and not _counts_rows(table, name)]
    clock = _clock(table, others)
    order, steps = _sequence(table, clock, runs, notes)
    used = (*holds, *runs, clock)
    notes += _unused([name for name in others.values() if name not in used])
    if np.isnan(values).any():
        notes.append(f"Missing values, each a gap in the series: {np.isnan(values).sum()}.")
    steps[steps > 1 + max(1000, 4 * len(order)) / max(1, (steps > 1).sum())] = 0  # too long to fill: a new run
    breaks = np.repeat(np.arange(1, len(order)), np.where(steps, steps - 1, 1))
    run = np.r_[0, np.cumsum(steps == 0)]
    return Series(
        tuple(chosen),
        np.insert(values[order], breaks, np.nan, axis=0),
        np.insert(held[order], breaks, False, axis=0),
        np.insert(table.frame.index.to_numpy()[order], breaks, 0),
        np.insert(run, breaks, run[breaks]),
        tuple(notes),
    )


def _unused(names: list[str]) -> list[str]:
    return [f"Columns not used: {', '.join(filter(None, names))}."] if any(names) else []


def _held(table: Table, variables: list[str], columns: list[str]) -> NDArray[np.bool_]:
    """From one column of variables' names, or from a column of flags for each variable."""
    keys = np.array([name.casefold() for name in variables])
    known = {name.casefold() for name in table.frame.columns}
    held = np.zeros((len(table.frame), len(keys)), dtype=bool)
    for column in columns:
        if column.casefold() in _HELD_NAMES:
            codes, words = table.words(column)
            nobody = MISSING | {"0", "no", "false"}
            named = [{word} if word in known | nobody else set(re.split(r"[\s,;+&|]+", word)) for word in words]
            unknown = np.array([not names <= known | nobody for names in named])
            reason = f"should be empty, or name the held variables ({', '.join(variables)})"
            table.refuse(column, unknown[codes], reason)
            held |= np.array([np.isin(keys, list(names)) for names in named])[codes]
            continue
        key = re.sub(r"^held.|.held$", "", column.casefold(), count=1)
        key = key if key in known or f"values_{key}" not in known else f"values_{key}"
        if key not in known:
            raise ValueError(f"{table.name}: column {column!r} marks holds of {key!r}, which is not a column")
        flags = np.nan_to_num(table.numbers(column))
        table.refuse(column, ~np.isin(flags, (0, 1)), "should be 0 or 1 (or no or yes)")
        held |= (flags == 1)[:, None] & (keys == key)
    return held


def _clock(table: Table, others: dict[str, str]) -> str | None:
    """The time column; failing that, row numbers, which show where rows were taken out."""
    clocks = [name for key, name in others.items() if _CLOCK.fullmatch(key) and table.frame[name].notna().any()]
    if clocks:
        return clocks[0] if len(clocks) == 1 else max(clocks, key=lambda name: table.frame[name].nunique())
    for key, name in others.items():
        cells = table.frame[name]
        numbered = cells.dtype.kind in "iuf" and cells.is_monotonic_increasing and cells.is_unique
        if _ROW_NAMES.fullmatch(key) and numbered:
            return name
    return None


def _sequence(
    table: Table, clock: str | None, runs: list[str], notes: list[str]
) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
    """The rows' order in time, and the steps from each to the next: 0 where a new run begins."""
    run = np.zeros(len(table.frame), dtype=np.int64)
    if runs:
        run = table.frame[runs].ffill().groupby(runs, sort=False, dropna=False).ngroup().to_numpy()
        notes.append(f"Runs marked by {', '.join(runs)}, all taken to share one network: {run.max() + 1}.")
    order = np.arange(len(run))
    if clock is None or len(run) < 2:
        return order, 1 * (np.diff(run) == 0)
    times = _times(table, clock)
    by_time = np.lexsort((times, run))
    repeats = (np.diff(times[by_time]) == 0) & (np.diff(run[by_time]) == 0)
    if not repeats.any() and not np.isnan(times).any() and (by_time != order).any():
        order = by_time
        notes.append(f"The rows were put in order of {clock}.")
    same_run, steps = np.diff(run[order]) == 0, np.diff(times[order])
    if order[0] == 0:
        table.refuse(clock, np.r_[False, same_run & (steps == 0)], "repeats the time above: give each time one row")
    usual = np.median(steps[same_run & (steps > 0)]) if (same_run & (steps > 0)).any() else np.nan
    joined = same_run & (np.abs(steps - usual) < 0.5 * usual)
    if joined.sum() < 0.6 * same_run.sum():
        raise ValueError(
            f"{table.name}: the times in column {clock!r} must rise in even steps: resample the series, "
            "or name that column in --columns if it is a variable"
        )
    if (same_run & ~joined).any():
        notes.append(f"Jumps in {clock or 'the row names'}, each a gap in the series: {(same_run & ~joined).sum()}.")
    return order, np.where(same_run & (steps > 0), np.round(steps / usual).clip(0, 1e9), 0).astype(np.int64)


def _times(table: Table, column: str) -> NDArray[np.float64]:
    """Numbers as they are; dates and times of day as seconds."""
    cells = table.frame[column]
    first = str(cells.dropna().iloc[0]).strip() if cells.notna().any() else ""
    if cells.dtype.kind in "iuf" or not re.search(r"\d[-/:]\w|\d\.\d+\.\d|[a-zA-Z]{3},? \d", first):
        return table.numbers(column)
    cells = cells.astype(object).str.strip()
    with warnings.catch_warnings(action="ignore"):
        if re.fullmatch(r"\d+(:\d+){1,2}([.,]\d+)?", first):
            text = cells.str.replace(",", ".")
            readings = [pd.to_timedelta(text if first.count(":") == 2 else "0:" + text, errors="coerce")]
        else:
            forms = [{"format": "ISO8601"}] if re.match(r"\d{4}-", first) else [{}, {"dayfirst": True}]
            readings = [pd.to_datetime(cells, errors="coerce", utc=True, **form) for form in forms]
    readings.sort(key=lambda reading: reading.isna().sum())
    best, other = readings[0], readings[-1]
    table.refuse(column, (best.isna() & cells.notna()).to_numpy(), "is not a time like those above it")
    if best.isna().equals(other.isna()):
        reason = "may have the day or the month first: write dates as 2024-12-31"
        table.refuse(column, (best.diff().ne(other.diff()) & best.diff().notna()).to_numpy(), reason)
    return (best - best.min()).dt.total_seconds().to_numpy()
