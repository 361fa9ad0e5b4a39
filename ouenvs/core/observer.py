"""An observer: it follows each episode, holds a posterior over the hidden structure, and pays for what it learns."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouenvs import checks, loading
from ouenvs._simd.program import Program
from ouenvs._simd.state import Field, Lanes
from ouenvs.core import observer_kernel
from ouenvs.core.noise import Noise
from ouenvs.core.numpy_learning import NumpyLearning, normalised
from ouenvs.core.observer_kernel import GAINS
from ouenvs.core.rows import ENTROPY, GAIN, STEP, TERMINATED
from ouenvs.core.settings import Array, LaneSettings, Mask, Settings, as_arguments, compact
from ouenvs.core.task import Task

PARAMETERS = ("known", "uncertain")


@dataclass(frozen=True, kw_only=True)
class ObserverSettings(Settings):
    """Who watches an episode, and what is paid for what it learns.

    Attributes:
        observer: "normative" weighs whole structures; "local" judges each link alone; a family may name more.
            A name may carry values, as "local(forgetting=0.01)" does. Or your own subclass of
            `Observer`: the class, "module:Class" or "file.py:Class".
        gain: In bits a step: "entropy" is the drop in entropy, "surprise" the KL divergence of the new
            posterior from the last, and "truth" the rise in the log posterior of the true structure. Or
            "confidence", which is not in bits: the probability of the best structure, paid in every step.
        info_weight: The reward is the task's own plus this times the gain.
        stop_at: End the episode when the best structure reaches this probability.
        parameters: "known", or "uncertain" for priors around the true values of the world's parameters, where the
            observer is not unsure of them already.
        assumed: What the observer believes of the world's arguments, where that differs: such as {"sigma": 5}.
    """

    observer: str | type[Observer] = "normative"
    gain: str = "entropy"
    info_weight: float = 1.0
    stop_at: float | None = None
    parameters: str = "known"
    assumed: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        checks.choice("gain", self.gain, GAINS)
        checks.choice("parameters", self.parameters, PARAMETERS)
        clean = {
            "info_weight": checks.number("info_weight", self.info_weight),
            "stop_at": None if self.stop_at is None else checks.positive("stop_at", self.stop_at, 1),
        }
        if not isinstance(self.assumed, Mapping | None):
            raise ValueError(f'assumed must give arguments by name, such as {{"sigma": 5}}, not {self.assumed!r}')
        if not isinstance(self.observer, str) or ":" in self.observer:
            checks.settle(self, {"observer": loading.subclass_name("observer", self.observer, Observer)})
        checks.settle(self, clean)

    @property
    def name(self) -> str:
        """The observer's name, without any values."""
        return checks.with_values(str(self.observer))[0]


class Reading(NamedTuple):
    """An observer after an update.

    Attributes:
        belief: (lanes, size) what it would append to an observation.
        gain: (lanes,) the bits that this update brought.
        entropy: (lanes,) the bits of doubt that are left.
        sure: (lanes,) whether the best structure has reached `stop_at`.
    """

    belief: NDArray[np.float32]
    gain: NDArray[np.float64]
    entropy: NDArray[np.float64]
    sure: Mask


class Observer:
    """Follows one episode in each lane. Subclass it, write `prior` and `learn`, and give the class as `observer=`.

    The posterior is a product of independent factors, each a distribution over some options. In a network, a factor
    is a variable and an option is one choice of its causes; a single factor may also list whole hypotheses. Every
    array has the lanes as its first axis. Entropy, the gains and `stop_at` all follow from `log_weights`.

    Attributes:
        lanes: How many episodes it follows.
        model: The world's arguments as it takes them to be: those that the task was made with, but for `assumed`.
        current: The task's adjustable arguments as they are now, each a (lanes,) array.
        stepped: During `learn`, (lanes,) where the step counts. State of your own must stay as it is elsewhere.
        random: Draws that depend on the step alone, so that a replay finds the belief that was seen live.
        low: The least that each entry of a belief can be. The most is 1.

    Args:
        task: What it watches.
        settings: Its own arguments.
        lanes: Given, it follows this many episodes that are fed to `update`, and not the task's own.
        offset: The column of an observation at which its belief starts.
    """

    _kernel: ClassVar[Callable[..., Any]] = observer_kernel.KERNEL
    _baked: tuple[str, ...] = ()
    _tile_cost: float = 30

    def __init__(self, task: Task, settings: ObserverSettings, lanes: int | None = None, offset: int = 0) -> None:
        self._task, self.lanes, self.offset = task, lanes or task.lanes, offset
        self.shared = task.shared if lanes is None else task.shared.blank(lanes)
        self.lane_settings, self._followed = LaneSettings(settings, self.lanes), task.current
        self._check_values()
        self.model: Any = self._assume(task.lane_settings.made, settings.assumed or {})
        if settings.assumed:  # as they were checked, and so as JSON values
            assumed = {name: value for name, value in as_arguments(self.model).items() if name in settings.assumed}
            self.lane_settings = LaneSettings(replace(settings, assumed=assumed), self.lanes)
        self.current = self._for_own_lanes(task.current)
        self._check(self.current)
        self.stepped: Mask
        self.random: Noise
        self.low: NDArray[np.float32]
        own = self._fields()
        is_compiled = type(self)._kernel is not observer_kernel.KERNEL
        self.numpy_learning = None if is_compiled else NumpyLearning(self)
        paying: dict[str, Field] = {
            "progress": Lanes(self.lanes, 1, np.float64),
            "gain_kind": GAINS.index(settings.gain),
            "offset": offset,
            "stride": offset + len(self.low),
        }
        own.append({"belief_size": len(self.low)} if self.numpy_learning is None else self.numpy_learning.fields())
        fields = [self.shared.fields(), paying, *own, self._adjustable_fields()]
        arguments = observer_kernel.ARGUMENTS
        self.program = Program(type(self)._kernel, arguments, self.lanes, fields, self._tile_cost, self._baked)
        self.runner = self.numpy_learning or (_Prepared(self) if self._needs_numpy() else self.program)

    def setup(self) -> None:
        """Make the arrays that you keep, once, with `self.lanes` rows."""

    def prior(self) -> ArrayLike:
        """The belief before any evidence.

        Returns:
            (factors, options) or (lanes, factors, options) log weights. They need not be normalised.
        """
        raise ValueError(f"{type(self).__name__} needs prior(), which gives (factors, options) log weights")

    def begin(self, lanes: Mask, now: Mapping[str, Array]) -> None:
        """Start new episodes, once `log_weights` is the prior in their lanes. Most observers need not.

        Args:
            lanes: (lanes,) true where one starts. Leave the others as they are.
            now: The task's evidence at the start.
        """

    def learn(self, log_weights: Array, before: Mapping[str, Array], now: Mapping[str, Array]) -> ArrayLike:
        """Take in a step. It is called for all lanes, and ignored in those that did not step.

        Args:
            log_weights: (lanes, factors, options) the last log posterior. It is a copy, which you may change.
            before: The task's evidence before the step, by name.
            now: Its evidence after the step.

        Returns:
            The new log weights, of the same shape. They need not be normalised.
        """
        raise ValueError(f"{type(self).__name__} needs learn(log_weights, before, now)")

    def belief(self, probabilities: Array) -> ArrayLike:
        """What is appended to the observation: by default, all the probabilities.

        Args:
            probabilities: (lanes, factors, options) the posterior.

        Returns:
            (lanes, size) numbers from 0 to 1.
        """
        return probabilities.reshape(len(probabilities), -1)

    def true_options(self, truth: Array) -> ArrayLike | None:
        """Where the truth lies among the options. Accuracy and `gain="truth"` need it.

        Args:
            truth: The task's `truth()`, for some lanes.

        Returns:
            (len(truth), factors) the numbers of the true options, or None if it cannot say.
        """
        return None

    @property
    def settings(self) -> ObserverSettings:
        """Its own arguments."""
        return self.lane_settings.settings

    @property
    def has_family_layout(self) -> bool:
        """Whether its belief is laid out as that of the family's first observer, so that the picture can draw it.

        If you write a `belief` that is, set this to True in your class.
        """
        usual = loading.load(next(iter(self._task.family.observers.values()), type(self)))
        return type(self).belief is usual.belief and (usual.belief is not Observer.belief or isinstance(self, usual))

    @property
    def log_weights(self) -> Array:
        """(lanes, factors, options) log posteriors, up to a constant for each factor.

        A planner may set them, to carry a belief into the futures that it imagines.
        """
        return self._log_weights

    @log_weights.setter
    def log_weights(self, weights: Array) -> None:
        self._log_weights = normalised(weights)

    def update(self, info: Mapping[str, Any], began: ArrayLike, stepped: ArrayLike | None = None) -> Reading:
        """Take in what each lane shows now, if this observer came from an env's `new_observer`.

        Args:
            info: The task's evidence, as in a vector env's `info`: arrays by name, with the lanes first.
            began: (lanes,) where this is the start of an episode.
            stepped: (lanes,) where it follows a step. By default, all the others.

        Returns:
            The belief, the gain, the entropy and whether it is sure, for each lane.
        """
        if self.shared is self._task.shared:
            raise ValueError("this observer follows its env by itself: make one to feed with env.new_observer()")
        self._follow()
        self._take_evidence(info)
        self.shared.began.flat[:] = starts = np.asarray(began, bool).ravel()
        self.shared.stepped.flat[:] = ~starts if stepped is None else np.ravel(stepped)
        obs = np.empty((self.lanes, self.offset + len(self.low)), np.float32)
        scores, ends = np.zeros((3, self.lanes)), np.zeros((2, self.lanes), bool)
        self.runner.run(STEP, obs, scores, ends)
        return Reading(obs[:, self.offset :], scores[GAIN], scores[ENTROPY], ends[TERMINATED])

    def posterior(self, lane: int = 0) -> Any:
        """A snapshot of what it believes.

        Args:
            lane: The number of a lane.

        Returns:
            The family's own kind of posterior; by default, (factors, options) probabilities.
        """
        return np.exp(normalised(self.log_weights[lane]))

    def correct(self, lanes: NDArray[np.intp]) -> Mask | None:
        """Where the most probable structure agrees with the task's truth.

        Args:
            lanes: The numbers of some lanes.

        Returns:
            (len(lanes), questions) flags, by default one for each factor; or None if it cannot say.
        """
        options = self.true_options(self._task.truth()[lanes])
        return None if options is None else self.log_weights[lanes].argmax(-1) == options

    def ceiling(self) -> float:
        """The most that it can pay in an episode, on average over worlds from its prior.

        Returns:
            `info_weight` times the prior's entropy in bits, or for "confidence" times the horizon; or infinity where
            gains have no such limit.
        """
        weights, prior = self.lane_settings.current.info_weight, normalised(np.asarray(self.prior()))
        if weights.any() and (self.settings.gain == "surprise" or weights.min() < 0):
            return math.inf
        if weights.any() and self.settings.gain == "confidence":
            return float(weights.max()) * (self._task.horizon or math.inf)
        return float(weights.max() * -(np.exp(prior) * prior).sum((-2, -1)).min() / math.log(2))

    @property
    def _trusts_prior(self) -> bool:
        """Whether a truth outside its prior would be a mistake, and not what the user set out to study."""
        return True

    def _follow(self, is_adjusted: bool = False) -> None:
        """Catch up with any change in the task's arguments, or in its own."""
        if is_adjusted or self._followed is not self._task.current:
            self._check(current := self._for_own_lanes(self._task.current))
            self.current, self._followed = current, self._task.current
            self.program.replace(self._adjustable_fields())

    def _for_own_lanes(self, current: SimpleNamespace) -> SimpleNamespace:
        """The task's `current`, as this observer takes it to be."""
        if self.settings.assumed:
            own = vars(LaneSettings(self.model, self._task.lanes).current)
            kept = {name: each for name, each in vars(current).items() if name not in self.settings.assumed}
            current = SimpleNamespace(**own | kept)
        if self.lanes == self._task.lanes:
            return current
        if any(isinstance(getattr(self._task.settings, name), np.ndarray) for name in vars(current)):
            raise ValueError(f"these envs differ in their arguments, so an observer needs all {self._task.lanes} lanes")
        return SimpleNamespace(**{name: np.broadcast_to(each[0], self.lanes) for name, each in vars(current).items()})

    # What a built-in observer fills in.

    def _check_values(self) -> None:
        """Refuse any values in its name that it does not take."""
        checks.known(
            f"value of the {self.settings.name} observer", checks.with_values(str(self.settings.observer))[1], ()
        )

    def _assume(self, made: Settings, assumed: Mapping[str, Any]) -> Any:
        """The task's arguments as this observer takes them to be."""
        checks.known("argument to assume", assumed, self._task.lane_settings.adjustable)
        return replace(made, **assumed) if assumed else made

    def _check(self, current: SimpleNamespace) -> None:
        """Refuse arguments of the task under which it would be wrong."""

    def _fields(self) -> list[Mapping[str, Field]]:
        """The kernel's own fields. A compiled observer sets `low` here too."""
        return []

    def _adjustable_fields(self) -> dict[str, Field]:
        own = compact(self.lane_settings.current)
        log_stop = np.nan_to_num(np.log(own.stop_at), nan=math.inf)
        return {"weight": Lanes.holding(own.info_weight, np.float64), "log_stop": Lanes.holding(log_stop)}

    def _needs_numpy(self) -> bool:
        """Whether `_before_kernel` must come before each run of a compiled observer."""
        return False

    def _before_kernel(self) -> None:
        pass

    def _take_evidence(self, info: Mapping[str, Any]) -> None:
        assert self.numpy_learning is not None
        self.numpy_learning.fed = {name: np.array(series) for name, series in info.items()}


@dataclass
class _Prepared:
    observer: Observer

    def run(self, *arguments: Any) -> None:
        self.observer._before_kernel()
        self.observer.program.run(*arguments)


def new_observer(task: Task, settings: ObserverSettings, lanes: int | None = None, offset: int = 0) -> Observer:
    """The observer that `settings` name, for this task. The arguments are those of `Observer`."""
    name, named = settings.name, task.family.observers
    kind = loading.load(name if ":" in name else named[checks.choice("observer", name, named)])
    return kind(task, settings, lanes, offset)
