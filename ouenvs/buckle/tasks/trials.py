"""What the BUCKLE tasks share: hidden worlds, and the trials that they give."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ouenvs import checks
from ouenvs._simd.compiler import inline
from ouenvs._simd.memory import Rows, lookup
from ouenvs._simd.noise import BEGINNING, STEPPING, fill_uniform
from ouenvs._simd.state import Field, Lanes, Scratch, Table
from ouenvs._simd.vectors import Mask, Vec, any_lane, floats, ints, where
from ouenvs.buckle.family import BUCKLE
from ouenvs.buckle.grid import KINDS, STRUCTURES, Worlds, worlds
from ouenvs.buckle.infer import log_weights
from ouenvs.buckle.streams import CONTINGENCIES, STREAMS, cell_of
from ouenvs.buckle.update import CAUSE, EFFECT, HIDDEN, MACHINE, TRIAL
from ouenvs.buckle.world import effect_probability, hidden_probability
from ouenvs.core.rows import SharedRows
from ouenvs.core.settings import Settings
from ouenvs.core.task import Task

MAX_TRIALS = 100_000
_POSTERIOR_WORLDS = 2**14


@dataclass(frozen=True, kw_only=True)
class TrialSettings(Settings):
    """The arguments of the BUCKLE tasks.

    Attributes:
        stream: "random" draws a world from the prior. "perfect", "zero", "unnecessary" and "insufficient" are
            the paper's contingencies, and "early" and "late" its two orders, shuffled anew in each episode. A
            list of (cause, effect) pairs is shown in its own order.
        trials: The length of a random stream: by default 60, or 40 in the experiment.
        hidden_rate: The chance that the hidden cause is present in a trial.
        switch_prob: The chance that a random world is drawn anew before each of its trials.
    """

    default_trials: ClassVar[int] = 60
    counts: ClassVar[tuple[str, ...]] = ("trials",)

    machines = 1  # an argument in the experiment alone

    stream: Any = "random"
    trials: int = None  # type: ignore[assignment]
    hidden_rate: float = 0.5
    switch_prob: float = 0.0

    def __post_init__(self) -> None:
        clean: dict[str, Any] = {
            "hidden_rate": checks.number("hidden_rate", self.hidden_rate, 1e-6, 1),
            "switch_prob": checks.number("switch_prob", self.switch_prob, 0, 1),
        }
        if isinstance(self.stream, str):
            checks.choice("stream", self.stream, ("random", *STREAMS))
        else:
            pairs = checks.binary("stream", self.stream)
            if pairs.ndim != 2 or pairs.shape[1] != 2:
                raise ValueError(
                    f"stream must be a name or a list of (cause, effect) pairs, but has shape {pairs.shape}"
                )
            clean["stream"] = pairs.astype(int).tolist()
        checks.settle(self, clean)
        blocks = self.blocks()
        usual = self.default_trials if blocks is None else int(blocks.sum())
        trials = checks.integer("trials", usual if self.trials is None else self.trials, 1, MAX_TRIALS)
        if blocks is not None and trials != usual:
            raise ValueError(f"this stream has {usual} trials, not {trials}: only a random stream takes trials")
        if blocks is not None and self.switch_prob:
            raise ValueError("a fixed stream cannot switch: switch_prob needs stream='random'")
        checks.settle(self, {"trials": trials})

    def frozen(self) -> tuple[str, ...]:
        """A fixed stream's worlds are drawn from a posterior that is worked out once, under these arguments."""
        return () if self.stream == "random" else ("trials", "hidden_rate", "switch_prob")

    def blocks(self) -> NDArray[np.int64] | None:
        """(blocks, 4) the trials in each cell of each shuffled block of a fixed stream, or None for a random one."""
        if not isinstance(self.stream, str):
            return np.eye(4, dtype=np.int64)[cell_of(*np.transpose(self.stream))]
        return None if self.stream == "random" else np.array([CONTINGENCIES[name] for name in STREAMS[self.stream]])


@inline
def draw_world(task: Any, machine: int, drawing: Mask, chances: Rows) -> None:
    """Give a machine new strengths, from three uniform draws."""
    if task.fixed:
        start = 2 * ints(chances[0] * _POSTERIOR_WORLDS)
        q_observed, q_hidden = lookup(task.worlds, start), lookup(task.worlds + 1, start)
    else:
        q_observed = where(chances[0] < 1 / 3, 0.0, where(chances[0] < 2 / 3, chances[1], -chances[1]))
        q_hidden = chances[2]
    world = task.truth + 2 * machine
    world[0], world[1] = where(drawing, q_observed, world[0]), where(drawing, q_hidden, world[1])


@inline
def begin_worlds(task: Any, beginning: Mask) -> None:
    """New worlds, and no trial seen yet."""
    for machine in range(task.machines):
        fill_uniform(task, BEGINNING, machine, task.chances, 3)
        draw_world(task, machine, beginning, task.chances)
    for row in range(4):
        task.numbers[row] = where(beginning, -1.0, task.numbers[row])
        task.urn[row] = where(beginning, 0.0, task.urn[row])


@inline
def draw_chances(task: Any, machine: Vec, running: Mask) -> None:
    """Three uniform draws for a trial on a machine, whose world may switch first."""
    fill_uniform(task, STEPPING, 0, task.chances, 4)
    switching = running & (task.chances[3] < task.switch_prob[0])
    if any_lane(switching):
        fill_uniform(task, STEPPING, 1, task.chances + 4, 3)
        for each in range(task.machines):
            draw_world(task, each, switching & (machine == each), task.chances + 4)


@inline
def outcome(task: Any, q_observed: Vec, q_hidden: Vec, cause: Vec) -> tuple[Vec, Vec]:
    """The effect and the hidden cause of a trial in a drawn world."""
    hidden = floats(task.chances[1] < task.hidden_rate[0])
    return floats(task.chances[2] < effect_probability(q_observed, q_hidden, cause, hidden)), hidden


@inline
def draw_trial(task: Any, lanes: Mask) -> None:
    """Put a stream's next trial in `task.coming`, or −1s after the last."""
    running = task.step[0] < task.horizon[0]
    draw_chances(task, floats(0), lanes & running)
    q_observed, q_hidden = task.truth[0], task.truth[1]
    if task.fixed:
        # Draw a cell without replacement from an urn, which is refilled at the start of each block.
        total, start = floats(0), 4 * ints(min(task.step[0], task.horizon[0]))
        for cell in range(4):
            task.urn[cell] += where(lanes, lookup(task.refills + cell, start), 0.0)
            total += task.urn[cell]
        ball, drawn = np.floor(task.chances[0] * total), floats(0)
        for cell in range(3):
            ball -= task.urn[cell]
            drawn += ball >= 0
        for cell in range(4):
            task.urn[cell] -= lanes & running & (drawn == cell)
        cause, effect = floats(drawn < 2), floats((drawn == 0) | (drawn == 2))
        hidden = floats(task.chances[1] < hidden_probability(q_observed, q_hidden, cause, effect, task.fixed_rate))
    else:
        cause = floats(task.chances[0] < 0.5)
        effect, hidden = outcome(task, q_observed, q_hidden, cause)
    coming = task.coming
    coming[MACHINE] = where(lanes, where(running, 0.0, -1.0), coming[MACHINE])
    coming[CAUSE] = where(lanes, where(running, cause, -1.0), coming[CAUSE])
    coming[EFFECT] = where(lanes, where(running, effect, -1.0), coming[EFFECT])
    coming[HIDDEN] = where(lanes, where(running, hidden, -1.0), coming[HIDDEN])


@inline
def reveal_trial(task: Any, lanes: Mask) -> None:
    """Make the coming trial public, but for its hidden cause."""
    for row in range(HIDDEN):
        task.numbers[row] = where(lanes, task.coming[row], task.numbers[row])


@inline
def signed(event: Vec) -> Vec:
    """1 for present, −1 for absent, and 0 for nothing to see."""
    return where(event < 0, 0.0, 2 * event - 1)


@inline
def quadratic_score(action: Vec, event: Vec) -> Vec:
    """1 − 4 (p − event)², where p = (action + 1) / 2."""
    miss = action + 1 - 2 * event
    return 1 - miss * miss


class TrialTask(Task):
    """A task on BUCKLE streams. Its info holds the last public trial.

    Attributes:
        coming: A stream's latest trial, hidden cause and all.
    """

    family = BUCKLE
    Settings = TrialSettings
    settings: TrialSettings
    horizon_argument = "trials"
    _tile_cost = 100

    def truth(self) -> NDArray[np.float64]:
        """(lanes, 2) observed and hidden strengths, or (lanes, machines, 2) where there are several machines."""
        truth = self.shared.truth.read().astype(float, "C")
        return truth if self.settings.machines == 1 else truth.reshape(self.lanes, -1, 2)

    def _shared_rows(self) -> SharedRows:
        size = self.lanes * (200 + 24 * self.settings.machines)
        checks.fits_in_memory(f"{self.lanes:,} streams", size, "use fewer environments")
        return SharedRows(self.lanes, len(TRIAL), 0, 2 * self.settings.machines)

    def _fields(self) -> list[Mapping[str, Field]]:
        settings, self.coming, blocks = self.settings, Lanes(self.lanes, 4), self.settings.blocks()
        refills = np.zeros((settings.trials + 1, 4))
        if blocks is not None:
            refills[blocks.sum(1).cumsum() - blocks.sum(1)] = blocks
        own: dict[str, Field] = {
            "machines": settings.machines,
            "fixed": blocks is not None,
            "fixed_rate": settings.hidden_rate,
            "refills": Table(refills),
            "worlds": Table([] if blocks is None else _posterior_worlds(blocks.sum(0), settings.hidden_rate)),
            "urn": Lanes(self.lanes, 4),
            "coming": self.coming,
            "chances": Scratch(8),
        }
        return [own]

    def _adjustable_fields(self) -> dict[str, Field]:
        chances = {name: Lanes.holding(getattr(self.current, name)) for name in ("hidden_rate", "switch_prob")}
        return super()._adjustable_fields() | chances

    def _info(self, numbers: NDArray[np.float32], flags: NDArray[np.bool_]) -> dict[str, Any]:
        trial = numbers.astype(np.int64)
        machine, cause, effect, hidden = trial if trial.ndim > 1 else trial.tolist()
        return {"machine": machine, "cause": cause, "effect": effect, "hidden": hidden}


def _posterior_worlds(cells: NDArray[np.int64], hidden_rate: float) -> NDArray[np.float64]:
    """Equally likely (q_observed, q_hidden) from the normative posterior given a table of trials."""
    finer = max(int(cells.sum()), 1000)  # a fine grid, so that strengths are not confined to a few values
    nodes = Worlds(*np.hstack([next(worlds(structure, finer, "normative")) for structure in STRUCTURES]))
    logs = log_weights(nodes, np.pad(cells, (0, KINDS - 4)), hidden_rate, "normative")
    below = np.exp(logs - logs.max()).cumsum()
    chosen = below.searchsorted((np.arange(_POSTERIOR_WORLDS) + 0.5) / _POSTERIOR_WORLDS * below[-1])
    return np.column_stack([nodes.q_observed[chosen], nodes.q_hidden[chosen]])
