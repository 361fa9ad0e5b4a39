"""What all observers share: their settings, what they are fed, and how a belief turns into a gain."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouenvs import checks
from ouenvs._simd.functions import LN2
from ouenvs._simd.layout import write_matrix
from ouenvs._simd.memory import Numbers, load_first, store_first
from ouenvs._simd.program import Program, at, named_after
from ouenvs._simd.state import Field, Lanes
from ouenvs._simd.vectors import WIDTH, any_lane, doubles, where
from ouenvs.ou.hypotheses import OBSERVERS
from ouenvs.ou.likelihood import PARAMETERS

GAINS = ("entropy", "surprise", "truth")
ENTROPY_GAIN, SURPRISE_GAIN, TRUTH_GAIN = range(3)

# What one call of a task's or an observer's kernel does:
STEP = 0  # begin new episodes in the lanes that had ended, and step the others
RESET = 1  # begin new episodes in the chosen lanes, and show all lanes
RESTART = 2  # begin new episodes in the lanes that have ended, and touch only their tiles

# The rows of a kernel's (3, lanes) `scores` and (2, lanes) `ends`.
REWARD, GAIN, ENTROPY = range(3)
TERMINATED, TRUNCATED = range(2)


@dataclass(frozen=True, kw_only=True)
class ObserverSettings:
    """Who watches an episode, and what is paid for what it learns.

    Attributes:
        observer: "normative" weighs whole structures; "local" judges each link alone.
        gain: In bits a step: "entropy" is the drop in entropy, "surprise" the KL divergence of the new
            posterior from the last, and "truth" the rise in the log posterior of the true structure.
        info_weight: The reward is the task's own plus this times the gain.
        stop_at: End the episode when the best structure reaches this probability.
        parameters: "known", or "uncertain" for the OU paper's gamma priors. An observer of a stream is
            unsure of its strengths either way.
    """

    observer: str = "normative"
    gain: str = "entropy"
    info_weight: float = 1.0
    stop_at: float | None = None
    parameters: str = "known"

    def __post_init__(self) -> None:
        checks.choice("observer", self.observer, OBSERVERS)
        checks.choice("gain", self.gain, GAINS)
        checks.choice("parameters", self.parameters, PARAMETERS)
        stop_at = None if self.stop_at is None else checks.positive("stop_at", self.stop_at, 1)
        checks.settle(self, {"info_weight": checks.number("info_weight", self.info_weight), "stop_at": stop_at})


class Evidence:
    """The rows that a task writes and its observer reads.

    Attributes:
        numbers: What anyone could see, as numbers.
        flags: What anyone could see, as flags.
        truth: The hidden structure. An observer reads it only to pay the "truth" gain.
        began: Whether the last call began an episode in this lane.
        stepped: Whether it stepped this lane.
        ended: Whether the lane's episode is over. An observer that is sure sets it too.
        due: The reward that the task owes if the episode ends here.
    """

    def __init__(self, lanes: int, numbers: int, flags: int, truth: int) -> None:
        self.numbers, self.flags, self.truth = (
            Lanes(lanes, numbers),
            Lanes(lanes, flags, bool),
            Lanes(lanes, truth),
        )
        self.began, self.stepped, self.ended = (Lanes(lanes, 1, bool) for _ in range(3))
        self.due = Lanes(lanes)

    def blank(self, lanes: int) -> "Evidence":
        """Rows of the same kind, for an observer that is fed by hand."""
        return Evidence(lanes, self.numbers.rows, self.flags.rows, self.truth.rows)


class Reading(NamedTuple):
    """An observer after an update: (lanes, size) beliefs, and for each lane bits, bits, and whether it is sure."""

    belief: NDArray[np.float32]
    gain: NDArray[np.float64]
    entropy: NDArray[np.float64]
    sure: NDArray[np.bool_]


def observer_kernel(learn: Callable[..., Any]) -> Any:
    """Build the kernel of an observer around its rule.

    `learn(o)` takes in one tile's evidence and fills the rows `o.belief`. It returns, in nats, the posterior's
    entropy, the log probability of its best structure, its KL divergence from the last one, and the log
    probability of the truth. It must leave lanes that neither began nor stepped exactly as they were.
    """

    def kernel(header: Any, order: int, obs: Numbers, scores: Numbers, ends: Numbers) -> None:
        for tile in range(at(header, 0).first, at(header, 0).last):
            o, start = at(header, tile), tile * WIDTH
            count, began, stepped = min(WIDTH, o.lanes - start), o.began[0], o.stepped[0]
            if order == RESTART and not any_lane(began):
                continue
            entropy, best, surprise, truth = learn(o)
            progress = doubles(truth if o.gain_kind == TRUTH_GAIN else -entropy)
            gain = doubles(max(surprise, 0.0)) if o.gain_kind == SURPRISE_GAIN else progress - o.progress[0]
            gain = where(stepped, gain, 0.0) * (1 / LN2)
            o.progress[0] = progress

            reward, terminated = scores + REWARD * o.lanes + start, ends + TERMINATED * o.lanes + start
            was_over = load_first(terminated, count)
            stops = stepped & (best >= o.log_stop) & ~was_over
            o.ended[0] |= stops
            store_first(terminated, count, was_over | stops)
            store_first(reward, count, load_first(reward, count) + where(stops, o.due[0], 0.0) + o.weight * gain)
            store_first(scores + GAIN * o.lanes + start, count, gain)
            store_first(scores + ENTROPY * o.lanes + start, count, doubles(max(entropy, 0.0)) * (1 / LN2))
            stride = o.offset + o.belief_size
            write_matrix(o.belief, o.belief_size, count, obs + start * stride + o.offset, stride)

    return named_after(learn, kernel)


class Observer:
    """Follows one episode in each lane.

    Inside an environment it reads the task's own rows. Alone, it is fed with `update`.

    Attributes:
        low: The least that each entry of a belief can be. The most is 1.
    """

    low: NDArray[np.float32]

    def __init__(
        self,
        settings: ObserverSettings,
        evidence: Evidence,
        offset: int,
        kernel: Callable[..., Any],
        fields: Mapping[str, Field],
        tile_cost: float,
        baked: tuple[str, ...] = (),
    ) -> None:
        self.settings, self.evidence, self.lanes = settings, evidence, evidence.due.lanes
        shared: dict[str, Field] = {
            **vars(evidence),
            "progress": Lanes(self.lanes, 1, np.float64),
            "gain_kind": GAINS.index(settings.gain),
            "weight": settings.info_weight,
            "log_stop": math.inf if settings.stop_at is None else math.log(settings.stop_at),
            "offset": offset,
            "belief_size": len(self.low),
        }
        self.offset = offset
        self.program = Program(
            kernel, (int, np.float32, float, bool), self.lanes, shared | dict(fields), tile_cost, baked
        )

    def update(self, info: Mapping[str, Any], began: ArrayLike, stepped: ArrayLike | None = None) -> Reading:
        """Take in what each lane shows now.

        Args:
            info: As an environment's info, with a lane axis: `values` and `held`, or `machine`, `cause`, `effect`
                and `hidden`.
            began: The lanes in which this is the start of an episode.
            stepped: The lanes in which it follows a step. By default, all the others.
        """
        starts = np.asarray(began, bool).reshape(-1, 1)
        self._publish(info)
        self.evidence.began.write(starts)
        self.evidence.stepped.write(~starts if stepped is None else np.reshape(stepped, (-1, 1)))
        obs = np.empty((self.lanes, self.offset + len(self.low)), np.float32)
        scores, ends = np.zeros((3, self.lanes)), np.zeros((2, self.lanes), bool)
        self.program.run(STEP, obs, scores, ends)
        return Reading(obs[:, self.offset :], scores[GAIN], scores[ENTROPY], ends[TERMINATED])

    def posterior(self, lane: int = 0) -> Any:
        """A snapshot of one lane's posterior."""
        raise NotImplementedError

    def correct(self, lanes: NDArray[np.intp]) -> NDArray[np.bool_]:
        """(lanes, links) where the most probable structure agrees with the truth, for an environment's own observer."""
        raise NotImplementedError

    def _publish(self, info: Mapping[str, Any]) -> None:
        raise NotImplementedError
