"""A task: how an episode begins, what an action does, what is seen and paid, and when it ends."""

import math
from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouenvs import checks
from ouenvs._simd.noise import keys
from ouenvs._simd.program import Program
from ouenvs._simd.state import Field, Lanes, Scratch
from ouenvs.core import settings as base, task_kernel
from ouenvs.core.family import Family
from ouenvs.core.noise import SHOWING, Noise
from ouenvs.core.numpy_rules import NumpyRules
from ouenvs.core.rows import SharedRows
from ouenvs.core.settings import Array, LaneSettings, Mask

if TYPE_CHECKING:
    from ouenvs.core.observer import Observer

MAX_STEPS = 2**31 - 1
_RULES = ("begin", "act", "advance", "reward", "terminated", "observe", "evidence")
RESERVED = ("episode", "step", "action", "reward", "seconds")  # columns that any recording may have


class Task:
    """A batch of episodes, one in each lane. Subclass it, write the methods that you need, and `register` it.

    Every array has the lanes as its first axis; a single env is a batch of one. A step calls `act`, runs the built-in
    task that you subclassed, if any, and calls `advance`, `reward` and `terminated`. It does so for all lanes, and
    ignores the lanes that are about to `begin`. Then it calls `observe` and `evidence`.

    Attributes:
        family: The kind of world.
        Settings: The class of its arguments.
        goal: What a player is to do, in a sentence.
        scoring: What its own reward pays for, in a sentence for a player.
        picture: A subclass of `Scene`, if it is not to look as its family does.
        controls: A subclass of `Game`, if it is not to be played as its family is.
        policy_set: The name of the built-in policies and training settings that suit it.
        policies: Further policies, by name: anything that `ouagents.load_policy` takes.
        training: Training settings that differ from those of its policy set.
        lanes: How many episodes run side by side.
        settings: The arguments in force. A number that differs by lane is a (lanes,) array there.
        current: Each adjustable argument as a (lanes,) array, whether or not lanes differ.
        random: Draws that follow each lane's seed.
        observation_parts: The slice of an observation that each named part takes. With a horizon, the share of it
            that is left is the part `time_left`. An observer's belief follows them all.
        action_parts: The same for an action.
        action_size: The length of an action.
        low: The least that each entry of an observation can be. The most is 1.

    Args:
        settings: The checked arguments.
        lanes: The size of the batch.
        limit: The step at which episodes are truncated, or 0 for none.
    """

    family: ClassVar[Family]
    Settings: ClassVar[type[base.Settings]] = base.Settings
    goal: ClassVar[str] = ""
    scoring: ClassVar[str] = ""
    picture: ClassVar[type | str | None] = None
    controls: ClassVar[type | str | None] = None
    policy_set: ClassVar[str] = ""
    policies: ClassVar[Mapping[str, Any]] = {}
    training: ClassVar[Mapping[str, Any]] = {}
    reset_options: ClassVar[tuple[str, ...]] = ()
    horizon_argument: ClassVar[str] = "horizon"

    _kernel: ClassVar[Callable[..., Any]] = task_kernel.KERNEL
    _baked: tuple[str, ...] = ()
    _tile_cost: float = 30

    def __init_subclass__(cls) -> None:
        if "reward" in vars(cls) and "ceiling" not in vars(cls):
            cls.ceiling = Task.ceiling  # type: ignore[method-assign]
        if "reward" in vars(cls) and "scoring" not in vars(cls):
            cls.scoring = ""

    def __init__(self, settings: base.Settings, lanes: int, limit: int = 0) -> None:
        self.lanes = lanes
        self.lane_settings: LaneSettings[Any] = LaneSettings(settings, lanes)
        self.settings: Any = settings
        self.current: SimpleNamespace = self.lane_settings.current
        self.shared, self.random = self._shared_rows(), Noise(lanes)
        self._chosen = Lanes(lanes, 1, bool)
        self._choose(None)
        lows = self._built_in_parts() | ({"time_left": [0]} if self.horizon else {})
        actions = self._checked_action_sizes()
        self.action_parts, self.action_size = slices(actions), sum(actions.values())
        seen_size = sum(map(len, lows.values()))
        clock: dict[str, Field] = {
            "number_count": self.shared.numbers.rows,
            "flag_count": self.shared.flags.rows,
            "chosen": self._chosen,
            **self.random._fields(),
            "has_horizon": self.horizon > 0,
            "limit": limit,
            "action": Scratch(self.action_size),
            "action_size": self.action_size,
            "seen": Scratch(seen_size),
            "seen_size": seen_size,
        }
        fields = [self.shared.fields(), clock, *self._fields(), self._adjustable_fields()]
        cost = self._tile_cost + 3 * self.action_size
        kernel = type(self)._kernel
        self.program = Program(kernel, task_kernel.ARGUMENTS, lanes, fields, cost, self._baked, may_refuse=True)
        self.setup()
        self.numpy_rules = NumpyRules(self) if self._needs_numpy() else None
        for name, size in ({} if self.numpy_rules is None else self.numpy_rules.part_sizes).items():
            if name in lows:
                raise ValueError(f"{type(self).__name__}.observe gives a part {name!r}, which it has already")
            lows[name] = [-1] * size
        self.observation_parts = slices({name: len(part) for name, part in lows.items()})
        self.low = np.array([each for part in lows.values() for each in part], np.float32)

    def setup(self) -> None:
        """Make the arrays that you keep, once, with `self.lanes` rows."""

    def action_sizes(self) -> dict[str, int]:
        """The parts of an action, each of whose entries is from −1 to 1.

        Returns:
            The length of each part, by name, in order.
        """
        raise ValueError(f"{type(self).__name__} needs action_sizes(), which names the parts of an action")

    def choices(self) -> list[Array]:
        """What makes the action space discrete. Your other methods still get continuous actions.

        Returns:
            Nothing, for a Box. For a `Discrete` space, one (options, action_size) table of the actions that it stands
            for. For a `MultiDiscrete` one, a table for each entry; the chosen rows are added up.
        """
        return []

    def begin(self, lanes: Mask) -> None:
        """Start new episodes.

        Args:
            lanes: (lanes,) true where one starts. Leave the others as they are.
        """

    def act(self, actions: Array) -> Array:
        """Change actions before the built-in task gets them, for instance to forbid some.

        Args:
            actions: (lanes, action_size) from −1 to 1. It is a copy, which you may change.

        Returns:
            Actions of the same shape.
        """
        return actions

    def advance(self, actions: Array) -> None:
        """Move your own state on by a step.

        Args:
            actions: (lanes, action_size), as `act` gave them.
        """

    def reward(self, actions: Array) -> ArrayLike:
        """What this step pays, on top of the built-in task's reward and costs.

        Args:
            actions: (lanes, action_size), as `act` gave them.

        Returns:
            (lanes,) rewards.
        """
        return 0.0

    def terminated(self) -> ArrayLike:
        """Which episodes this step ends, beside those that reach the horizon.

        Returns:
            (lanes,) flags.
        """
        return False

    def observe(self) -> Mapping[str, ArrayLike]:
        """Further parts of the observation.

        Returns:
            (lanes,) or (lanes, k) numbers from −1 to 1, by name.
        """
        return {}

    def evidence(self) -> dict[str, Array]:
        """What anyone could see just now. It is the env's `info`; observers learn from it, and recordings keep it.

        Returns:
            (lanes,) or (lanes, k) arrays by name, among them the family's `evidence`.
        """
        return self._info(self.shared.numbers.read().T, self.shared.flags.read().T)

    def series(self) -> Mapping[str, ArrayLike]:
        """What pictures and recordings get beside the evidence and the parts that `observe` adds.

        Returns:
            (lanes,) or (lanes, k) numbers, by name.
        """
        return {}

    def default_observer(self) -> str | None:
        """Whose belief play and replay can show where the env has no observer.

        Returns:
            The name of one of the family's observers, or None.
        """
        return next(iter(self.family.observers), None)

    def truth(self) -> Array:
        """The hidden structure.

        Returns:
            A number, a vector or a matrix for each lane.
        """
        return np.full(self.lanes, np.nan)

    def truth_parts(self) -> dict[str, Array]:
        """All that is hidden, where that is more than `truth`.

        Returns:
            Arrays by name, with the lanes first.
        """
        return {self.family.truth: self.truth()}

    def ceiling(self) -> float:
        """The most that an episode can pay, without an observer's gain.

        Returns:
            That return, or infinity if it is unknown.
        """
        return math.inf

    def correct(self, observer: "Observer | None", lanes: NDArray[np.intp]) -> Mask | None:
        """Which of the task's questions, such as links, are answered rightly just now.

        Args:
            observer: The env's observer, whose most probable structure is the answer unless the task asks for one.
            lanes: The numbers of some lanes.

        Returns:
            (len(lanes), questions) flags, or None if nobody answers.
        """
        return None if observer is None else observer.correct(lanes)

    @property
    def horizon(self) -> int:
        """The step at which an episode terminates, the latest if lanes differ; or 0 for none."""
        return int(np.max(getattr(self.settings, self.horizon_argument, 0)))

    @property
    def steps(self) -> NDArray[np.int64]:
        """(lanes,) the steps taken in each episode."""
        return self.random.step.flat.astype(np.int64)

    # What the envs call.

    def _seed(self, seeds: Sequence[int], chosen: Mask | None = None) -> None:
        """Make the next episode of each chosen lane the first of its seed."""
        self.random.key.write(keys(seeds), chosen)
        self.random.episode.write(2**32 - 1, chosen)

    def _choose(self, chosen: Mask | None) -> None:
        """Say which lanes a reset is for; None is all of them."""
        self._chosen.flat[:] = True if chosen is None else chosen

    def _adjust(self, beginning: Mask) -> None:
        """Put changed arguments in force in the lanes that are about to begin."""
        if self.lane_settings.begin(beginning):
            self.settings, self.current = self.lane_settings.settings, self.lane_settings.current
            self.program.replace(self._adjustable_fields())

    def _checked_action_sizes(self) -> dict[str, int]:
        """A built-in task's kernel finds its parts by their places."""
        sizes = self.action_sizes()
        built_in: Any = next(cls for cls in type(self).__mro__ if "_kernel" in vars(cls))
        fixed = {} if built_in is Task else built_in.action_sizes(self)
        if list(sizes.items())[: len(fixed)] != list(fixed.items()):
            raise ValueError(
                f"{type(self).__name__}.action_sizes must begin with {fixed}: return super().action_sizes() | yours"
            )
        return sizes

    def _latest_evidence(self) -> dict[str, Array]:
        own = self.numpy_rules and self.numpy_rules.evidence
        return own or self.evidence()

    def _series_with(self, evidence: Mapping[str, ArrayLike]) -> dict[str, Array]:
        """Copies of some evidence, of the added parts of the observation that can name a column, and of `series`."""
        self.random._use(SHOWING)  # so that `observe` draws what it drew for the observation
        seen = {key: part for key, part in self.observe().items() if key.isidentifier() and key not in RESERVED}
        series = {**evidence, **seen, **self.series(), **evidence}
        return {key: np.array(rows) if np.ndim(rows) else np.full(self.lanes, rows) for key, rows in series.items()}

    # What a built-in task fills in.

    def _shared_rows(self) -> SharedRows:
        return SharedRows(self.lanes)

    def _built_in_parts(self) -> dict[str, list[float]]:
        """The least value of each entry of each part that the kernel shows."""
        return {}

    def _fields(self) -> list[Mapping[str, Field]]:
        return []

    def _adjustable_fields(self) -> dict[str, Field]:
        """The fields that follow `current`."""
        horizon = getattr(self.current, self.horizon_argument, [self.horizon])
        checks.integer(self.horizon_argument, int(np.min(horizon)), min(self.horizon, 1), MAX_STEPS)
        return {"horizon": Lanes.holding(horizon, np.uint32)}

    def _info(self, numbers: Array, flags: Array) -> dict[str, Any]:
        """Name what the kernel wrote out. The lane axis is the last in the arguments, if there is one."""
        return {}

    def _prepare(
        self, options: Mapping[str, Any], chosen: Mask | None, coming: SimpleNamespace, is_watched: bool
    ) -> None:
        """Check a reset's options, and only then apply them. `coming` is what `current` is about to be."""

    def _needs_numpy(self) -> bool:
        return any(getattr(type(self), name) is not getattr(Task, name) for name in _RULES)

    def _before_kernel(self) -> None:
        """In a task with NumPy rules, just before a step."""

    def _after_rules(self, obs: Array, numbers: Array) -> None:
        """In such a task, once all lanes have moved or begun. It may rewrite what the kernel wrote out."""


def slices(sizes: Mapping[str, int]) -> dict[str, slice]:
    """Where parts of these lengths lie, one after another."""
    ends = np.cumsum(list(sizes.values())).tolist()
    return {name: slice(end - size, end) for (name, size), end in zip(sizes.items(), ends, strict=True)}
