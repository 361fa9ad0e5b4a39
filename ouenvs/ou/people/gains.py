"""What each of a person's holds taught an observer, and what it could be expected to teach against the best on offer.

The expectation is by simulation. Networks are drawn from the observer's belief just before the hold, and each option
is played on all of them, for as many steps and with the same noise, from the values at that moment.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ouenvs.core.observer import Observer
from ouenvs.core.settings import Array
from ouenvs.core.single import TaskEnv
from ouenvs.core.vector import TaskVectorEnv
from ouenvs.fitting.summary import ObserverLike, Row
from ouenvs.ou.model import OUModel
from ouenvs.ou.observer import SliderObserver
from ouenvs.ou.people.holds import Hold, holds_of
from ouenvs.ou.picture.diagram import variable_names
from ouenvs.recording.episode import Episode

DRAWS = 64
MOST_WEIGHTS = 10_000
"""Gains are not imagined for an observer with more log weights than this."""
_MOVEMENTS = ("as theirs", "at the top", "top then bottom")
_SURE = 0.01  # bits: with less doubt than this, nothing is left to expect
_BATCH_WEIGHTS, _BATCH_LANES = 2**23, 2**13
_OURS = ("low", "stepped", "_log_weights", "_strengths")
_HANDS = ("hand_speed", "holdable")


class _Moment(NamedTuple):
    """A hold, and the observer just before it."""

    row: Row
    hold: Hold
    shares: Array
    entropy: float
    state: dict[str, Array]


def setting_of(episode: Episode) -> tuple[OUModel, tuple[Any, ...]]:
    """What must be alike in episodes for `gains` to take them at once."""
    hands = (episode.arguments.get(name) for name in _HANDS)
    return OUModel.from_episode(episode), tuple(tuple(each) if isinstance(each, list) else each for each in hands)


def gains(episodes: Sequence[Episode], observer: ObserverLike) -> list[list[Row]]:
    """For each episode, a row for each of its `holds_of`, in bits."""
    model, hands = setting_of(episodes[0])
    arguments = vars(model) | dict(zip(_HANDS, hands, strict=True))
    env, holds = TaskEnv("OUIntervene-v0", **arguments), [holds_of(episode) for episode in episodes]
    if not (any(holds) and (observer := observer or env.task.default_observer())):
        return [[{} for _ in each] for each in holds]
    watcher = env.new_observer(len(episodes), observer=observer)
    can_imagine = isinstance(watcher, SliderObserver) and not model.features
    can_imagine = can_imagine and watcher.log_weights[0].size <= MOST_WEIGHTS
    entropy, states = _watch(watcher, episodes, holds if can_imagine else [])
    name = observer.rpartition(":")[2] if isinstance(observer, str) else observer.__name__
    rows: list[list[Row]] = [[{"observer": name} for _ in each] for each in holds]
    moments = []
    for lane, episode in enumerate(episodes):
        for row, hold in zip(rows[lane], holds[lane], strict=True):
            before = max(hold.start - 1, 0)
            # A held value informs the step after it, so the row after the release counts.
            doubt, left = entropy[lane, [before, min(hold.stop, len(episode) - 1)]]
            row |= {"entropy_before": doubt, "information": doubt - left}
            if can_imagine and doubt < _SURE:
                row |= {"expected_gain": 0.0, "watching_gain": 0.0, "best_gain": 0.0}
            elif can_imagine:
                shares = (episode.steps["values"][before : hold.stop] / model.bound).clip(-1, 1)
                moments.append(_Moment(row, hold, shares, doubt, states[lane, before]))
    if moments:
        _imagine(sorted(moments, key=lambda each: len(each.shares)), arguments | {"observer": observer})
    return rows


def _watch(
    observer: Observer, episodes: Sequence[Episode], holds: Sequence[Sequence[Hold]]
) -> tuple[Array, dict[tuple[int, int], dict[str, Array]]]:
    """(episodes, rows) the entropy after each row; and the observer's state before these holds, by episode and row."""
    lengths, wanted = np.array([len(each) for each in episodes]), dict[int, list[int]]()
    states: dict[tuple[int, int], dict[str, Array]] = {}
    series = {
        name: np.stack([np.pad(each.steps[name], ((0, lengths.max() - len(each)), (0, 0))) for each in episodes], 1)
        for name in ("values", "held")
    }
    for lane, theirs in enumerate(holds):
        for hold in theirs:
            wanted.setdefault(max(hold.start - 1, 0), []).append(lane)
    entropy = np.empty((len(episodes), lengths.max()))
    for row in range(lengths.max()):
        info = {name: rows[row] for name, rows in series.items()}
        entropy[:, row] = observer.update(info, row == 0, (row > 0) & (row < lengths)).entropy
        if row in wanted:
            kept = _own_arrays(observer) | {"log_weights": observer.log_weights}
            states |= {(lane, row): {name: each[lane].copy() for name, each in kept.items()} for lane in wanted[row]}
    return entropy, states


def _own_arrays(observer: Observer) -> dict[str, Array]:
    """What an observer that is written in NumPy keeps for each lane."""
    arrays = {name: each for name, each in vars(observer).items() if isinstance(each, np.ndarray)}
    for_lanes = {name: each for name, each in arrays.items() if each.shape[:1] == (observer.lanes,)}
    return {name: each for name, each in for_lanes.items() if name not in _OURS}


def _imagine(moments: Sequence[_Moment], arguments: dict[str, Any]) -> None:
    """Add the expected gains to the moments' rows. They come shortest first, so that a batch ends nearly together."""
    n, rng = arguments["n"], np.random.default_rng(0)
    holdable = range(n) if arguments["holdable"] is None else arguments["holdable"]
    options = [(variable, movement) for variable in holdable for movement in _MOVEMENTS]
    each = (len(options) + 1) * DRAWS  # the last option is to watch
    lanes = min(_BATCH_LANES, _BATCH_WEIGHTS // moments[0].state["log_weights"].size)
    count = int(np.clip(lanes // each, 1, len(moments)))
    envs = TaskVectorEnv("OUIntervene-v0", count * each, **arguments)
    observer: Any = envs.observer
    for first in range(0, len(moments), count):
        batch = [moments[min(first + place, len(moments) - 1)] for place in range(count)]
        state = {name: np.array([moment.state[name] for moment in batch]) for name in batch[0].state}
        logs = state["log_weights"][:, None]
        drawn = (logs + rng.gumbel(size=(count, DRAWS, *logs.shape[2:]))).argmax(-1)
        networks = np.repeat(observer.hypotheses.networks(drawn)[:, None], len(options) + 1, 1)
        values = np.repeat([moment.shares[0] * arguments["bound"] for moment in batch], each, 0)
        seeds = np.repeat(rng.integers(2**31, size=(count, 1, DRAWS)), len(options) + 1, 1).ravel().tolist()
        envs.reset(seed=seeds, options={"network": networks.reshape(-1, n, n), "values": values})
        for name, kept in state.items():
            setattr(observer, name, kept.repeat(each, 0))
        lengths = np.array([len(moment.shares) for moment in batch])
        actions = np.array([_actions(moment, options, n, lengths.max()) for moment in batch], np.float32)
        left = np.empty((count, len(options) + 1))
        for step in range(lengths.max()):
            entropy = envs.advance(actions[:, step].reshape(-1, 2 * n).repeat(DRAWS, 0))[-1]["entropy"]
            left[lengths == step + 1] = entropy.reshape(count, -1, DRAWS)[lengths == step + 1].mean(-1)
        for moment, expected in zip(batch, np.array([[each.entropy] for each in batch]) - left, strict=True):
            own = (moment.hold.variable, _MOVEMENTS[0])
            variable, movement = [*options, (None, "watch")][expected.argmax()]
            moment.row.update(
                expected_gain=expected[options.index(own)] if own in options else np.nan,
                watching_gain=expected[-1],
                best_gain=expected.max(),
                best_variable=None if variable is None else variable_names(n)[variable],
                best_movement=movement,
            )


def _actions(moment: _Moment, options: Sequence[tuple[int, str]], n: int, steps: int) -> Array:
    """(steps, options + 1, 2n). After the hold's own length, all let go."""
    theirs, actions = moment.shares[1:, moment.hold.variable], np.zeros((steps, len(options) + 1, 2 * n))
    swing = np.where(np.arange(len(theirs)) < len(theirs) / 2, 1, -1)
    paths = dict(zip(_MOVEMENTS, (theirs, np.abs(swing), swing), strict=True))
    for place, (variable, movement) in enumerate(options):
        actions[: len(theirs), place, variable], actions[: len(theirs), place, n + variable] = 1, paths[movement]
    return actions
