"""A benchmark's result: from each run's returns to scores, their intervals, and tables of them."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ouagents.benchmarking import aggregates
from ouagents.benchmarking.suite import Entry, Suite
from ouagents.comparison import MEASURES
from ouagents.policies.policy import Array

Table = tuple[list[str], list[list[str]]]
_MEANS = (*MEASURES, "gain_share", "bad_reply_share")  # the last two are a language model's
_NO_RUN = "it has no run for this task"


class _Scores(NamedTuple):
    """One policy's on one entry: (runs,) as they were measured, and (draws, runs) from the bootstrap."""

    measured: Array
    drawn: Array


@dataclass(frozen=True)
class Benchmark:
    """Policies that played a suite.

    Attributes:
        suite: Its `name`, `tasks` and tests of `transfer`.
        seed: Of the episodes.
        outcomes: By policy and by task, a dict for each run: the figures of `compare`, or why it `refused`.
    """

    suite: Suite
    seed: int
    outcomes: Mapping[str, Mapping[str, Sequence[Mapping[str, Any]]]]

    def summary(self) -> list[dict[str, Any]]:
        """Sum up each policy.

        Returns:
            For each, its `policy`, its `score` over the suite, and `score_ci`, the 95% interval; its `capabilities` by
            name; and its `tasks` and tests of `transfer`, each with its `return`, `score` and `score_ci`. Where it
            cannot play, the return is None, the score is 0, and `refused` says why.
        """
        rows, tasks = [], self.suite.tasks
        for policy in self.outcomes:
            row = {"policy": policy, **self._over(policy, tasks, aggregates.interquartile_mean)}
            row["tasks"] = {entry.name: self._on(policy, entry) for entry in tasks}
            row["capabilities"] = {
                name: self._over(policy, [each for each in tasks if each.capability == name], aggregates.mean)
                for name in dict.fromkeys(each.capability for each in tasks)
            }
            row["transfer"] = {entry.name: self._on(policy, entry) for entry in self.suite.transfer}
            rows.append(row | {"suite": self.suite.name, "seed": self.seed})
        return rows

    @property
    def runs(self) -> pd.DataFrame:
        """One row for each policy, task or test of transfer, and run, with its score and the means of `evaluate`."""
        return pd.DataFrame(
            {"policy": policy, "task": entry.name, "capability": entry.capability, "run": number}
            | {"transfer": bool(entry.arguments), "score": score}
            | {name: run[name] for name in _MEANS if name in run}
            for policy, played in self.outcomes.items()
            for entry in self.suite.tasks + self.suite.transfer
            for number, (run, score) in enumerate(
                zip(played.get(entry.name) or [{}], self._scores[policy, entry.name].measured, strict=True)
            )
        )

    def profile(self, policy: str, thresholds: Array) -> Array:
        """A policy's performance profile.

        Args:
            policy: Its name.
            thresholds: (k,) scores.

        Returns:
            (3, k) the share of its runs that score more than each, and the two ends of that share's 95% interval.
        """
        measured, drawn = zip(*(self._scores[policy, entry.name] for entry in self.suite.tasks), strict=True)
        ends = np.quantile(aggregates.profile(drawn, thresholds), [0.025, 0.975], 1)
        return np.vstack([aggregates.profile(measured, thresholds), ends])

    @cached_property
    def _scores(self) -> dict[tuple[str, str], _Scores]:
        entries = self.suite.tasks + self.suite.transfer
        return {
            (policy, entry.name): _scored(entry, played.get(entry.name, ()))
            for policy, played in self.outcomes.items()
            for entry in entries
        }

    def _over(self, policy: str, entries: Sequence[Entry], sum_up: Callable[[Any], Array]) -> dict[str, Any]:
        measured, drawn = zip(*(self._scores[policy, entry.name] for entry in entries), strict=True)
        return {"score": float(sum_up(measured)), "score_ci": aggregates.interval(sum_up(drawn))}

    def _on(self, policy: str, entry: Entry) -> dict[str, Any]:
        runs, score = self.outcomes[policy].get(entry.name, ()), self._over(policy, [entry], aggregates.mean)
        scale = {"ceiling": entry.ceiling, "reference": entry.reference}
        if reason := _refused(runs):
            return {"return": None, **score, **scale, "refused": reason}
        means = {
            name: float(np.mean([run[name] for run in runs])) for name in _MEANS if all(name in run for run in runs)
        }
        return means | score | scale | {"episodes": runs[0]["episodes"], "runs": len(runs)}


def _refused(runs: Sequence[Mapping[str, Any]]) -> str:
    return next((run["refused"] for run in runs if "refused" in run), "") if runs else _NO_RUN


def _scored(entry: Entry, runs: Sequence[Mapping[str, Any]]) -> _Scores:
    if _refused(runs):
        return _Scores(np.zeros(len(runs) or 1), np.zeros((aggregates.DRAWS, len(runs) or 1)))
    means, groups = (np.array([run[key] for run in runs]) for key in ("return", "groups"))
    rng = np.random.default_rng(zlib.crc32(entry.name.encode()))  # so an interval is the same in any company
    return _Scores(entry.score(means), entry.score(aggregates.resampled(means, groups, rng)))


def tables(suite: Suite, summary: Sequence[Mapping[str, Any]]) -> dict[str, Table]:
    """A summary as text, with a column for each policy: its `tasks`, its `capabilities` and any tests of `transfer`."""
    policies = [row["policy"] for row in summary]

    def lines(part: str, entries: Sequence[Entry]) -> list[list[str]]:
        return [[each.name, each.capability, *(_cell(row[part][each.name]) for row in summary)] for each in entries]

    whole = [
        "Score",
        "",
        *(f"{row['score']:.2f} [{row['score_ci'][0]:.2f}, {row['score_ci'][1]:.2f}]" for row in summary),
    ]
    capabilities = [
        [name, *(_cell(row["capabilities"][name]) for row in summary)] for name in summary[0]["capabilities"]
    ]
    found = {
        "tasks": (["task", "capability", *policies], [whole, *lines("tasks", suite.tasks)]),
        "capabilities": (["capability", *policies], capabilities),
        "transfer": (["test", "transfer to", *policies], lines("transfer", suite.transfer)),
    }
    return {name: table for name, table in found.items() if table[1]}


def _cell(figures: Mapping[str, Any]) -> str:
    score, (low, high) = figures["score"], figures["score_ci"]
    return "–" if not score else f"{score:.2f} ±{max(high - score, score - low):.2f}"
