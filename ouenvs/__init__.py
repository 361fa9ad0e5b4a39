"""Gymnasium environments for active causal learning.

Importing the package registers every id. Each public name loads its own module when first used.
"""

import importlib
from typing import Any

from ouenvs.envs.registry import IDS, checked_id, register

__version__ = "0.1.0"

_EXPORTS = {
    "buckle.infer": ("StreamPosterior", "infer_stream"),
    "buckle.model": ("Buckle",),
    "buckle.rivals": ("RescorlaWagner", "causal_power", "causal_support", "delta_p"),
    "envs.single": ("TaskEnv",),
    "envs.vector": ("TaskVectorEnv",),
    "envs.wrappers": ("BayesianObserver", "VectorBayesianObserver"),
    "observers.stream": ("split_belief",),
    "ou.dynamics": ("Trajectory", "simulate"),
    "ou.infer": ("infer",),
    "ou.networks": ("CONTROL_NETWORKS", "PAPER_FAMILIES", "PAPER_NETWORKS", "from_links", "to_links"),
    "ou.posterior": ("Posterior",),
    "play.viewer": ("show_episodes",),
    "recording.episode": ("Episode", "Recording"),
    "recording.format": ("Recorder", "read_recording", "read_recordings"),
    "recording.replay": ("Replay",),
    "recording.wrapper": ("RecordEpisodes",),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = ["IDS", "checked_id", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ouenvs' has no attribute {name!r}")
    globals()[name] = value = getattr(importlib.import_module(f"ouenvs.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


register()
