"""What a policy is."""

from types import SimpleNamespace
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Memory = SimpleNamespace


class Policy(Protocol):
    """Stable-Baselines3's interface, so that any of its models is a policy."""

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[Any, Any]:
        """(lanes, action) actions for (lanes, size) observations, and the state to pass back with the next ones."""


class BatchPolicy:
    """A base for policies that remember. What they remember travels in `state`.

    A subclass writes `act`, and `remember` if it needs more than the lanes' step counts.
    """

    def __init__(self, env: Any, seed: int | None = 0) -> None:
        self.env = env.unwrapped
        self.settings, self.rng = self.env.settings, np.random.default_rng(seed)
        self.action_size = self.env.task.action_size
        self.obs_size = getattr(env, "single_observation_space", env.observation_space).shape[0]

    def remember(self, lanes: int) -> dict[str, Any]:
        """A fresh memory for a batch."""
        return {}

    def act(self, obs: Array, memory: Memory) -> Array:
        """(lanes, action) actions.

        `memory` has what `remember` gave, and for each lane: `start`, whether its episode begins here; `step`, its
        steps so far; and `needed`, whether anyone will use its action. It also has `deterministic`.
        """
        raise NotImplementedError

    def predict(
        self,
        observation: ArrayLike,
        state: Any = None,
        episode_start: ArrayLike | None = None,
        deterministic: bool = False,
        needed: Array | None = None,
    ) -> tuple[Array, Any]:
        """As in Stable-Baselines3, for one observation or a batch. Without a `state`, every episode starts here."""
        obs = np.atleast_2d(np.asarray(observation, np.float32))
        if obs.shape[1:] != (self.obs_size,):
            raise ValueError(
                f"this policy takes observations of size {self.obs_size}, not shape {np.shape(observation)}"
            )
        lanes = len(obs)
        if state is None:
            state, episode_start = Memory(step=np.zeros(lanes, np.int64), **self.remember(lanes)), True
        elif len(state.step) != lanes:
            raise ValueError(f"this state belongs to a batch of {len(state.step)}, not of {lanes}")
        state.start = np.broadcast_to(np.asarray(False if episode_start is None else episode_start, bool), lanes)
        state.step = np.where(state.start, 0, state.step + 1)
        state.needed, state.deterministic = np.ones(lanes, bool) if needed is None else needed, deterministic
        actions = np.asarray(self.act(obs, state), np.float32)
        return (actions if np.ndim(observation) > 1 else actions[0]), state


class Random(BatchPolicy):
    """Uniformly random actions."""

    def act(self, obs: Array, memory: Memory) -> Array:
        return 2 * self.rng.random((len(obs), self.action_size), np.float32) - 1


def task_name(env: Any) -> str:
    """Which task an environment runs."""
    return type(env.unwrapped.task).__name__


def own_observer(env: Any, lanes: int, **changes: Any) -> Any:
    """An observer like the environment's, or else a normative one, for a policy to feed with what it sees."""
    like = {key: env.arguments[key] for key in ("observer", "parameters")} if env.observer else {}
    return env.new_observer(lanes, **like | changes)


def choose(log_weights: Array, chances: Array) -> Array:
    """Draws from (factors, options, lanes) log weights, one for each of (factors, samples, lanes) uniform chances."""
    below = np.exp(log_weights).cumsum(1)
    targets = chances * below[:, -1:]
    return np.stack([(below[:, :-1] < target[:, None]).sum(1) for target in targets.swapaxes(0, 1)], 1)
