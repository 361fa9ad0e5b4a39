"""What a table's columns mean. A column's role comes from the user, or else from its name: never from its values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ouenvs import checks
from ouenvs.series.clock import TIME_NAMES, default_time, sequence, stem
from ouenvs.series.table import MISSING, Table

KINDS = {"series": "a time series", "trials": "a list of trials"}
_RUN = re.compile(r"id|(trial|episode|run|session|block|participant|subject|person)([ _.]?(id|no|number))?")
_LABEL = re.compile(r"|index|row|#|unnamed: \d+|\.\.\.\d+|(note|comment|remark)s?")
_HOLDS = ("held", "intervention", "intervened")
_COUNTS = {"n", "count", "counts", "freq", "frequency", "weight"}
_MEND = "mend or empty it; if this is no variable, name those that are with --columns"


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

    kind: ClassVar[str] = "series"

    names: tuple[str, ...]
    values: NDArray[np.float64]
    held: NDArray[np.bool_]
    rows: NDArray[np.int64]
    runs: NDArray[np.int64]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Trials:
    """A list of trials. `hidden` is a second cause, and −1 where unseen; `groups` has each run's trials, if several."""

    kind: ClassVar[str] = "trials"

    names: tuple[str, ...]
    cause: NDArray[np.bool_]
    effect: NDArray[np.bool_]
    hidden: NDArray[np.float64]
    groups: dict[str, NDArray[np.intp]]
    notes: tuple[str, ...] = ()


def interpret(
    table: Table,
    columns: Sequence[str] | None = None,
    time: Sequence[str] | None = None,
    runs: Sequence[str] | None = None,
    held: Sequence[str] | None = None,
    kind: str | None = None,
) -> Series | Trials:
    """Give each column its role. A role left at None goes to the columns with its usual names, and [] to none.

    Args:
        table: The file's cells.
        columns: The variables, or the cause and then the effect.
        time: The column of times, or several that make one time, such as a year and a quarter.
        runs: The columns that tell runs apart.
        held: Columns that list the held variables, or columns of flags, each given as "flags=variable".
        kind: "series" or "trials". By default, trials are a cause and an effect, or two columns of 0s and 1s.
    """
    names = {name.casefold(): name for name in table.frame.columns}

    def find(name: str) -> str:
        return names[checks.choice("column", name.strip().casefold(), names)]

    if kind is None and (time or held):
        kind = "series"
    chosen, time, runs = (None if given is None else [*map(find, given)] for given in (columns, time, runs))
    pairs = (each.partition("=") for each in held or ())
    holds = {find(column): find(of) if of else _flagged(column, names) for column, _, of in pairs}
    named = [*(chosen or ()), *(time or ()), *(runs or ()), *holds]
    for name in (name for name in named if named.count(name) > 1):
        raise ValueError(f"{table.name}: column {name!r} is named twice: give it one role")
    rest = [name for name in names.values() if name not in named]
    usual_time = [] if time else default_time(rest)
    usual_runs = [name for name in rest if _RUN.fullmatch(name.casefold())]
    usual_holds = {name: of for name in rest if (of := _flagged(name, names)) or name.casefold() in _HOLDS}
    if chosen is None:
        roles = {*usual_time, *usual_runs, *usual_holds, *(name for name in rest if stem(name) in TIME_NAMES)}
        chosen = [name for name in rest if not (name in roles or _LABEL.fullmatch(name.casefold()))]
        if {"values0", "held0"} <= set(map(stem, names)):  # the steps of a recording
            chosen = [name for name in chosen if stem(name).startswith("values")]
        elif kind != "series" and {"cause", "effect"} <= set(names):
            chosen = [names["cause"], names["effect"]]
    if len(chosen) < 2 or (kind == "trials" and len(chosen) > 2):
        raise ValueError(
            f"{table.name} needs {'a cause and an effect' if kind == 'trials' else 'two or more different variables'}, "
            f"but has {chosen} among its columns {list(names.values())}: name them with --columns"
        )
    values, notes = np.column_stack([table.numbers(name, _MEND) for name in chosen]), list(table.notes)
    runs = usual_runs if runs is None else runs
    if checks.choice("kind", kind or _default_kind(table, chosen, values, notes), KINDS) == "trials":
        for key in _COUNTS & {name.casefold() for name in rest if columns is None and name not in chosen}:
            raise ValueError(
                f"{table.name} has a column {names[key]!r} of counts: give each trial its own row, "
                "or pass --columns if each has one"
            )
        return _trials(table, chosen, values, runs, notes)
    time, holds = usual_time if time is None else time, usual_holds if held is None else holds
    flags = _held(table, chosen, holds)
    order, run = sequence(table, time, runs, notes)
    notes += _unused(table, *chosen, *time, *runs, *holds)
    if np.isnan(values).any():
        notes.append(f"Missing values, each a gap in the series: {np.isnan(values).sum()}.")
    real, rows = order >= 0, table.frame.index.to_numpy()[order]
    values = np.where(real[:, None], values[order], np.nan)
    return Series(tuple(chosen), values, flags[order] & real[:, None], rows * real, run, tuple(notes))


def _default_kind(table: Table, chosen: list[str], values: NDArray[np.float64], notes: list[str]) -> str:
    if {name.casefold() for name in chosen} == {"cause", "effect"}:
        return "trials"
    if len(chosen) > 2:
        return "series"
    known = values[~np.isnan(values)]
    if np.isin(known, (0, 1)).all():
        notes.append("Two columns of 0s and 1s are read as trials; --kind series reads them as a time series.")
        return "trials"
    if np.isin(known, (1, 2)).all() or np.isin(known, (-1, 1)).all():
        raise ValueError(f"{table.name} has only two values: write trials as 0 and 1, or pass --kind series")
    return "series"


def _trials(table: Table, chosen: list[str], values: NDArray[np.float64], runs: list[str], notes: list[str]) -> Trials:
    names = {stem(name): name for name in table.frame}
    recorded = {"episode", "step", "hidden"} <= set(names)
    shown = ~(values == -1).any(axis=1) | (not recorded)  # a recording has −1 where a row shows no trial
    for column, cells in zip(chosen, values.T, strict=True):
        bad = shown & ~np.isin(cells, (0, 1)) & ~np.isnan(cells)
        table.refuse(column, bad, "should be 0 or 1 (or no or yes); for a time series, pass --kind series")
    whole = shown & ~np.isnan(values).any(axis=1)
    if not whole.any():
        raise ValueError(f"{table.name} has no trial with both a cause and an effect")
    if (shown & ~whole).any():
        notes.append(f"Trials left out for a missing value: {(shown & ~whole).sum()}.")
    marks = [name for name in (*runs, names.get("machine")) if name and not stem(name).startswith("trial")]
    groups = table.frame[marks].ffill()[whole].groupby(marks, dropna=False).indices if marks else {}
    parts = {
        ", ".join(f"{name} {label}" for name, label in zip(marks, np.ravel(labels), strict=True)): rows
        for labels, rows in (groups.items() if 1 < len(groups) < whole.sum() else ())
    }
    notes += [] if recorded else _unused(table, *chosen, *marks * bool(parts))
    hidden = table.numbers(names["hidden"])[whole] if recorded else np.full(whole.sum(), -1.0)
    return Trials(tuple(chosen), values[whole, 0] == 1, values[whole, 1] == 1, hidden, parts, tuple(notes))


def _unused(table: Table, *used: str) -> list[str]:
    names = [name for name in table.frame.columns if name and name not in used]
    return [f"Columns not used: {', '.join(names)}."] if names else []


def _flagged(column: str, names: dict[str, str]) -> str | None:
    """The variable whose holds a column such as held_x or x_held marks."""
    key, found = re.subn(r"^held[ _.]|[ _.]held$", "", column.strip().casefold(), count=1)
    recorded = next((name for name in names.values() if stem(name) == f"values{key}"), None) if found else None
    return names.get(key, recorded) if found else None


def _held(table: Table, variables: list[str], holds: dict[str, str | None]) -> NDArray[np.bool_]:
    """From columns of one variable's flags, and from columns (whose variable is None) that list variables."""
    keys = np.array([name.casefold() for name in variables])
    known = {name.casefold() for name in table.frame.columns} | MISSING | {"0", "no", "false", "off"}
    held = np.zeros((len(table.frame), len(keys)), dtype=bool)
    for column, variable in holds.items():
        if variable is None:
            codes, words = table.words(column)
            named = [{word} if word in known else set(re.split(r"[\s,;+&|]+", word)) for word in words]
            if column.casefold() != "held":  # something was set, and it may have been any variable
                named = [set(keys) if names & {"1", "yes", "true", "on"} else names for names in named]
            reason = f"should be empty, or name the held variables ({', '.join(variables)})"
            mend = f"for one variable's flags pass --held {column}={variables[0]}, or else --held none"
            table.refuse(column, np.array([not names <= known for names in named])[codes], f"{reason}: {mend}")
            held |= np.array([np.isin(keys, list(names)) for names in named])[codes]
        elif variable in variables:
            flags = np.nan_to_num(table.numbers(column))
            table.refuse(column, ~np.isin(flags, (0, 1)), "should be 0 or 1 (or no or yes)")
            held[:, variables.index(variable)] |= flags == 1
    return held
