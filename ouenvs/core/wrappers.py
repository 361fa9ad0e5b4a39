"""The Bayesian observer as a wrapper, for a single and for a vector environment.

For the length of each call, a wrapper's observer joins the environment at the bottom of the stack as a guest.
So it ends an episode as the environment's own would. It may know no more than the wrapped environment gives out, so
it refuses wrappers between that change what is seen or hide steps.
"""

from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import batch_space

from ouenvs.core.env import BaseEnv
from ouenvs.core.observer import Observer, ObserverSettings, new_observer
from ouenvs.core.rows import ENTROPY, GAIN, RESTART, REWARD, STEP
from ouenvs.core.settings import Array
from ouenvs.core.vector import masked, same_step_info


class _Guest:
    """An observer that follows an env's kernel calls, and keeps what it made of them for its wrapper.

    Attributes:
        obs: (lanes, size) observations whose first columns are left for the wrapped environment's.
        scores: (3, lanes) the reward and the gain of the whole visit, and the last entropy.
        latest: The scores of the last kernel call alone.
        restart: After a same-step reset, the observations from before it and the scores from after it.
    """

    def __init__(self, env: Any, space: gym.Space[Any], settings: ObserverSettings) -> None:
        if not isinstance(base := env.unwrapped, BaseEnv):
            raise ValueError(
                f"an observer needs an ouenvs environment, not {type(base).__name__}. "
                "In a sync or async vector env, give each env a BayesianObserver"
            )
        if not (isinstance(space, gym.spaces.Box) and len(space.shape) == 1):
            raise ValueError(f"the belief can be appended only to a flat Box, not to {space}: apply the observer first")
        self.base, self.width = base, space.shape[0]
        self.observer = new_observer(base.task, settings, offset=self.width)
        low, high = np.append(space.low, self.observer.low), np.append(space.high, np.ones_like(self.observer.low))
        self.space = gym.spaces.Box(low.astype(np.float32), high.astype(np.float32))
        self._shape, self.has_begun = (base.task.lanes, len(low)), False
        self._is_direct = (env.env if type(env) is gym.wrappers.TimeLimit else env) is base
        self.scores: Any = None
        self.restart: tuple[Array, Array] | None = None

    def visit(self, call: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Make a call on the wrapped environment, and follow all that it does."""
        self.obs, self.scores, self.restart = np.empty(self._shape, np.float32), None, None
        self.base.guests.append(self)
        try:
            return call(*args, **kwargs)
        finally:
            self.base.guests.pop()

    def follow(self, order: int, obs: Array, ends: Array) -> None:
        if order == STEP and self.scores is not None:
            raise ValueError("a wrapper below the observer takes steps that it does not show: apply the observer first")
        if not self._is_direct:
            self._shown = obs[..., : len(self.base.task.low)].copy()
        scores = self.latest = np.zeros((3, self._shape[0]))
        if order == RESTART:
            self.restart = self.obs.copy(), scores
        self.observer._follow()
        self.observer.runner.run(order, self.obs, scores, ends)
        if order != RESTART:
            if self.scores is not None:  # a wrapper below went on to reset
                scores = scores.copy()
                scores[:ENTROPY] += self.scores[:ENTROPY]
            self.scores = scores

    def reset(self, env: Any, seed: Any, options: dict[str, Any] | None) -> tuple[Array, dict[str, Any]]:
        obs, info = self.visit(env.reset, seed=seed, options=options)
        seen, self.has_begun = self._with_belief(obs), True
        return seen, info

    def step(self, env: Any, action: Any) -> tuple[Any, ...]:
        if not self.has_begun:
            self.base.refuse_step("no episode has begun since the observer was added")
        obs, *rest = self.visit(env.step, action)
        return self._with_belief(obs), *rest

    def _with_belief(self, obs: Array) -> Array:
        if not (self._is_direct or np.array_equal(obs[..., : self._shown.shape[-1]], self._shown)):
            raise ValueError(
                "a wrapper below the observer changes the observation, and the belief would give away what it hides. "
                "If it hides nothing, as in scaling, apply the observer first; for noisy sensors, see world="
            )
        self.obs[:, : self.width] = obs
        return self.obs


class BayesianObserver(gym.Wrapper[Array, Array, Array, Array], gym.utils.RecordConstructorArgs):
    """Watch any ouenvs environment with an observer, and pay for what it learns.

    It appends the belief to the observation, and adds `info_gain` and `entropy`, in bits, to `info`. Every id takes
    the same arguments.

    Args:
        env: A single env from `gym.make`. Wrappers on it must not change its observations or skip its steps.
        observer: "normative", "local", or a subclass of `Observer`.
        gain: What is paid: "entropy", "surprise" or "truth", in bits; or "confidence".
        info_weight: The reward is the env's own plus this times the gain.
        stop_at: End the episode when the best structure reaches this probability.
        parameters: "known" or "uncertain".
        assumed: What the observer believes of the world's arguments, where that differs.
    """

    def __init__(
        self,
        env: gym.Env[Array, Array],
        observer: str | type[Observer] = "normative",
        gain: str = "entropy",
        info_weight: float = 1.0,
        stop_at: float | None = None,
        parameters: str = "known",
        assumed: Mapping[str, Any] | None = None,
    ) -> None:
        if isinstance(env, gym.vector.VectorEnv):
            raise ValueError("this is a vector environment: wrap it in VectorBayesianObserver")
        settings = ObserverSettings(
            observer=observer,
            gain=gain,
            info_weight=info_weight,
            stop_at=stop_at,
            parameters=parameters,
            assumed=assumed,
        )
        gym.utils.RecordConstructorArgs.__init__(self, **vars(settings))
        gym.Wrapper.__init__(self, env)
        self._guest = _Guest(env, env.observation_space, settings)
        self.observation_space = self._guest.space

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        obs, info = self._guest.reset(self.env, seed, options)
        return obs[0], info | {"info_gain": 0.0, "entropy": self._guest.scores.item(ENTROPY)}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        obs, reward, terminated, truncated, info = self._guest.step(self.env, action)
        (paid,), (gain,), (entropy,) = self._guest.scores.tolist()
        return obs[0], reward + paid, terminated, truncated, info | {"info_gain": gain, "entropy": entropy}

    @property
    def observer_settings(self) -> ObserverSettings:
        """The checked arguments."""
        return self._guest.observer.settings

    @property
    def observer(self) -> Observer:
        """The observer that it adds."""
        return self._guest.observer

    @property
    def posterior(self) -> Any:
        """A snapshot of what the observer believes."""
        return self._guest.observer.posterior()


class VectorBayesianObserver(gym.vector.VectorWrapper):
    """`BayesianObserver` for the vector environments that `gym.make_vec` gives, in any autoreset mode.

    Args:
        env: A native vector env. Wrappers on it must not change its observations or skip its steps.
        observer: "normative", "local", or a subclass of `Observer`.
        gain: What is paid: "entropy", "surprise" or "truth", in bits; or "confidence".
        info_weight: The reward is the env's own plus this times the gain.
        stop_at: End an episode when the best structure reaches this probability.
        parameters: "known" or "uncertain".
        assumed: What the observer believes of the world's arguments, where that differs.
    """

    def __init__(
        self,
        env: gym.vector.VectorEnv,
        observer: str | type[Observer] = "normative",
        gain: str = "entropy",
        info_weight: float = 1.0,
        stop_at: float | None = None,
        parameters: str = "known",
        assumed: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(env, gym.vector.VectorEnv):
            raise ValueError("this is not a vector environment: wrap it in BayesianObserver")
        settings = ObserverSettings(
            observer=observer,
            gain=gain,
            info_weight=info_weight,
            stop_at=stop_at,
            parameters=parameters,
            assumed=assumed,
        )
        super().__init__(env)
        self._guest = _Guest(env, env.single_observation_space, settings)
        self.single_observation_space = self._guest.space
        self.observation_space = batch_space(self._guest.space, self.num_envs)
        self._all = np.ones(self.num_envs, bool)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        chosen = np.asarray((options or {}).get("reset_mask", self._all))
        if not (self._guest.has_begun or chosen.all()):
            self._guest.base.refuse_step("no episode has begun in all envs since the observer was added")
        obs, info = self._guest.reset(self.env, seed, options)
        if not isinstance(info, dict):
            raise ValueError("a wrapper below has changed the form of info: apply the observer first")
        return obs, info | masked(_bits(self._guest.scores), chosen)

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        guest = self._guest
        obs, reward, terminated, truncated, info = guest.step(self.env, actions)
        if guest.restart is None:
            own = masked(_bits(guest.scores), self._all, fill=False)
        else:
            ended, (final_obs, first) = info["_final_obs"], guest.restart
            final_obs = final_obs[ended]
            final_obs[:, : guest.width] = np.stack(info["final_obs"][ended])
            own = same_step_info(_bits(guest.scores), _bits(first), final_obs, ended)
            own["final_info"] = info["final_info"] | own["final_info"]
        return obs, reward + guest.scores[REWARD], terminated, truncated, info | own

    @property
    def observer(self) -> Observer:
        """The observer that it adds."""
        return self._guest.observer

    @property
    def posterior(self) -> tuple[Any, ...]:
        """A snapshot of what the observer believes in each lane."""
        return tuple(map(self._guest.observer.posterior, range(self.num_envs)))


def _bits(scores: Array) -> dict[str, Array]:
    return {"info_gain": scores[GAIN], "entropy": scores[ENTROPY]}
