"""Reading a language model's episodes from an Inspect log, to score it beside other policies."""

from collections.abc import Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np

from ouagents.benchmarking.aggregates import grouped
from ouagents.benchmarking.suite import Suite
from ouenvs import checks

SCORER = "outcome"
Episode = Mapping[str, Any]
"""What `TextEnv.summary` gave."""


def is_log(policy: object) -> bool:
    """Whether one of `benchmark`'s policies names an Inspect log."""
    return isinstance(policy, str | PathLike) and fspath(policy).endswith(".eval")


def run_of(episodes: Sequence[Episode]) -> dict[str, Any]:
    """Some episodes as the outcome of one run in a benchmark."""

    def column(name: str) -> list[float]:
        return [each[name] for each in episodes if name in each]

    run = {name: float(np.mean(column(name))) for name in ("return", "steps", "gain_share") if column(name)}
    run["bad_reply_share"] = sum(column("bad_replies")) / max(sum(column("turns")), 1)
    return run | {"episodes": len(episodes), "groups": grouped(np.array(column("return")))}


class Log:
    """The episodes that a model finished. Each of Inspect's epochs is a run.

    Attributes:
        episodes: How many it played of the task of which it played most.
    """

    def __init__(self, file: str | PathLike[str], seed: int) -> None:
        if not (path := Path(file).expanduser().resolve()).is_file():
            raise FileNotFoundError(f"there is no log at {file}")
        reader = checks.extra("inspect_ai.log", "llm")
        try:
            samples = reader.read_eval_log_sample_summaries(path)
        except Exception as error:  # Inspect has no one class for a bad file
            raise ValueError(f"{file} is not a whole Inspect log ({type(error).__name__}): copy it again") from None
        self._played: dict[str, dict[int, dict[int, Episode]]] = {}  # by task, epoch and episode
        for sample in samples:
            score, about = (sample.scores or {}).get(SCORER), sample.metadata
            if score and about.keys() >= {"task", "episode", "seed"}:
                if about["seed"] != seed:
                    raise ValueError(f"{file} has the episodes of seed {about['seed']}: score it with that seed")
                self._played.setdefault(about["task"], {}).setdefault(sample.epoch, {})[about["episode"]] = score.value
        if not self._played:
            raise ValueError(f"{file} has no finished episode of ouagents/suite")
        self.episodes = max(len(each) for epochs in self._played.values() for each in epochs.values())

    def outcomes(self, suite: Suite) -> dict[str, list[dict[str, Any]]]:
        """By task, its runs. A task is refused unless it has every episode that the other policies play."""
        found: dict[str, list[dict[str, Any]]] = {}
        for entry in suite.tasks + suite.transfer:
            for played in self._played.get(entry.name, {}).values():
                episodes = [played[i] for i in range(min(entry.episodes, len(played))) if i in played]
                short = {"refused": f"the log has {len(episodes)} of the first {entry.episodes} episodes"}
                found.setdefault(entry.name, []).append(run_of(episodes) if len(episodes) == entry.episodes else short)
        return found
