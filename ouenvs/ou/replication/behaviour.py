"""How well people judged OU networks and how they intervened: the measures of the paper's Results."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ouenvs.ou.networks import to_links
from ouenvs.ou.replication.table import judged_trials
from ouenvs.recording.episode import Episode, Recording

_SECONDS_PER_STEP = 0.1


def behaviour(recordings: Sequence[Recording]) -> dict[str, float]:
    """Measures over the test trials. One that these trials cannot give is NaN."""
    episodes = judged_trials(recordings).episodes
    networks = np.sign([episode.truth["network"] for episode in episodes])
    truth, judged = to_links(networks), to_links(np.sign([episode.judged["network"] for episode in episodes]))
    right, present = truth == judged, truth != 0
    indirect = ~present & to_links(np.abs(networks) @ np.abs(networks) > 0)
    holds = pd.DataFrame(
        [(trial, *hold) for trial, episode in enumerate(episodes) for hold in _interventions(episode)],
        columns=["trial", "steps", "range", "still"],
    )
    return {
        "links_right": _mean(right),
        "regular_links_right": _mean(right[truth > 0]),
        "inverse_links_right": _mean(right[truth < 0]),
        "graphs_right": _mean(right.all(-1)),
        **{f"graphs_right_{count}": _mean(right.all(-1)[present.sum(-1) == count]) for count in range(1, 5)},
        "links_marked": _mean(judged != 0),
        "indirect_links_rejected": _mean(right[indirect]),
        "interventions": _mean(holds.groupby("trial").size()),
        "intervention_seconds": _mean(holds["steps"]) * _SECONDS_PER_STEP,
        "intervention_range": _mean(holds["range"]),
        "intervention_still": _mean(holds["still"].dropna()),
    }


def _interventions(episode: Episode) -> list[tuple[int, float, float]]:
    """For each press and release: its steps, the range that it covered, and the share of it spent still."""
    pressed = episode.steps.get("pressed", episode.steps["held"])
    found = []
    for values, flags in zip(episode.steps["values"].T, pressed.T, strict=True):
        for start, stop in np.flatnonzero(np.diff(flags.astype(int), prepend=0, append=0)).reshape(-1, 2):
            found.append((stop - start, np.ptp(values[start:stop]), _mean(np.diff(values[start:stop]) == 0)))
    return found


def _mean(numbers: np.ndarray) -> float:
    return float(np.mean(numbers)) if len(numbers) else np.nan
