"""Gymnasium environments for active causal learning.

Importing the package registers every id. Each public name loads its own module when first used.
"""

from ouenvs.core.registry import IDS, checked_id, register
from ouenvs.exports import lazy_exports

__version__ = "0.1.0"

__all__, __getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "analysis.authors": ("read_authors_data",),
        "analysis.series": ("fit_series",),
        "buckle.infer": ("StreamPosterior", "infer_stream"),
        "buckle.model": ("Buckle",),
        "buckle.rivals": ("RescorlaWagner", "causal_power", "causal_support", "delta_p"),
        "buckle.streams": ("shuffled_stream",),
        "core.env": ("checked_arguments", "default_arguments"),
        "core.single": ("TaskEnv",),
        "core.vector": ("TaskVectorEnv",),
        "core.wrappers": ("BayesianObserver", "VectorBayesianObserver"),
        "buckle.observer": ("split_belief",),
        "ou.dynamics": ("Trajectory", "simulate"),
        "ou.infer": ("infer",),
        "ou.networks": ("CONTROL_NETWORKS", "PAPER_FAMILIES", "PAPER_NETWORKS", "from_links", "to_links"),
        "ou.posterior": ("Posterior",),
        "play.viewer": ("show_episodes",),
        "recording.episode": ("Episode", "Recording"),
        "recording.film": ("check_film",),
        "recording.format": ("Recorder", "read_recording", "read_recordings", "write_recording"),
        "recording.replay": ("Replay",),
        "recording.wrapper": ("RecordEpisodes",),
    },
)
__all__ += ["IDS", "checked_id"]

register()
