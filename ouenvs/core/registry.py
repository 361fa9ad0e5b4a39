"""The ids. Adding a task takes its file in `ouenvs.tasks` and a row here."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym

from ouenvs import checks


@dataclass(frozen=True)
class Entry:
    """One id.

    Attributes:
        task: The task's class, as `module:name` below `ouenvs.tasks`.
        summary: One line about it.
        arguments: Where its defaults differ from the task's.
        max_episode_steps: Gymnasium's time limit.
    """

    task: str
    summary: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    max_episode_steps: int | None = None


def _race(summary: str, **arguments: Any) -> Entry:
    race = {"observer": "normative", "stop_at": 0.99, "step_cost": 0.1}
    return Entry("ou.tasks.intervene:Intervene", summary, race | arguments, 450)


ENTRIES = {
    "OUIntervene-v0": Entry("ou.tasks.intervene:Intervene", "Watch and hold sliders", max_episode_steps=450),
    "OUDiscover-v0": _race("Make the normative observer sure of the network in few steps"),
    "OUDiscoverLocal-v0": _race("The same race with the local observer", observer="local"),
    "OUDiscoverSlow-v0": _race("The same race with a hand as slow as a person's", hand_speed=20),
    "OUDiscoverLarge-v0": _race("The same race on six variables", n=6),
    "OUIdentify-v0": Entry("ou.tasks.identify:Identify", "The paper's trial: intervene, and answer for each link"),
    "OUControl-v0": Entry("ou.tasks.control:Control", "Steer X to keep Y in a band, on a hidden network"),
    "OUControlBelief-v0": Entry(
        "ou.tasks.control:Control",
        "The same, seeing the observer's belief",
        {"observer": "normative", "info_weight": 0},
    ),
    "BuckleStream-v0": Entry("buckle.tasks.predict:Predict", "Predict each effect of a stream with a hidden cause"),
    "BuckleJudge-v0": Entry("buckle.tasks.judge:Judge", "Judge the hidden cause in each trial, and both strengths"),
    "BuckleExperiment-v0": Entry(
        "buckle.tasks.experiment:Experiment", "Share 40 trials among four machines", {"observer": "normative"}
    ),
}
IDS = tuple(ENTRIES)


def checked_id(env_id: str) -> str:
    """An id as people type it (any letter case, with or without `ouenvs:` and its version), as it is registered."""
    typed = str(env_id).removeprefix("ouenvs:").strip().lower()
    matches = [name for name in IDS if typed in (name.lower(), name.lower().rpartition("-")[0])]
    return matches[-1] if matches else checks.choice("environment", env_id, IDS)


def register() -> None:
    """Tell Gymnasium of every id."""
    for name, entry in ENTRIES.items():
        gym.register(
            name,
            entry_point="ouenvs.core.single:TaskEnv",
            vector_entry_point="ouenvs.core.vector:TaskVectorEnv",
            max_episode_steps=entry.max_episode_steps,
            kwargs={"name": name},
            # The faces check the order of calls themselves, and the tests run the full checker on every id.
            order_enforce=False,
            disable_env_checker=True,
        )
