"""People's own interventions, scored as if they had run the discovery race."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import ouenvs


def evaluate_recordings(recordings: Iterable[ouenvs.Recording]) -> pd.DataFrame:
    """`evaluate`'s table for `OUDiscover-v0`, with a row for each recorded OU trial.

    The race's observer knows the recorded kind of world, and watches what the person did. The episode ends when it is
    sure, or with the trial. Practice, trials that were cut short and those with the belief on screen are left out.

    Args:
        recordings: One `Recording` for each participant.

    Returns:
        `evaluate`'s columns and `participant`. `episode` is the trial's number in its recording.
    """
    rows = []
    for recording in recordings:
        for number, episode in enumerate(recording.episodes):
            if (
                not episode.practice
                and episode.condition not in ouenvs.AIDED_OR_CUT_SHORT
                and "values" in episode.steps
            ):
                rows.append({"episode": number, "participant": recording.participant, **_race(episode)})
    if not rows:
        raise ValueError(
            "these recordings hold no OU trials that count: practice, 'belief shown' and 'cut short' are left out"
        )
    return pd.DataFrame(rows)


def _race(episode: ouenvs.Episode) -> dict[str, float]:
    values, held = episode.steps["values"], episode.steps["held"]
    model = ouenvs.OUModel.from_episode(episode)
    env = ouenvs.TaskEnv("OUDiscover-v0", **vars(model))
    observer = env.new_observer(stop_at=env.arguments["stop_at"])
    first = last = observer.update({"values": values[0], "held": held[0]}, began=True)
    steps = 0
    while steps + 1 < len(values) and not last.sure[0]:
        steps += 1
        last = observer.update({"values": values[steps], "held": held[steps]}, began=False)
    bits, right = first.entropy[0] - last.entropy[0], _right(env, observer, episode, steps)
    paid = bits - env.settings.step_cost * steps
    return {
        "return": paid,
        "steps": steps,
        "bits": bits,
        "link_accuracy": right.mean(),
        "graph_accuracy": float(right.all()),
    }


def _right(env: ouenvs.TaskEnv, observer: Any, episode: ouenvs.Episode, step: int) -> NDArray[np.bool_]:
    """Which links the observer's likeliest world has right, as `evaluate` counts them."""
    if observer.model.hidden:  # its links count too, up to a mirror image that the race's own observer allows for
        env.reset(options=dict(episode.truth))
        judge: Any = env.observer
        judge.log_weights = observer.log_weights
        return np.asarray(judge.correct(np.array([0])))
    changing = episode.steps.get("true_links")  # a network that changes is judged as it was when the race ended
    truth = ouenvs.to_links(episode.truth["network"]) if changing is None else changing[step]
    best = ouenvs.to_links(observer.hypotheses.networks(observer.log_weights[0].argmax(-1)))
    return np.asarray(best.astype(np.float32) == truth.astype(np.float32))
