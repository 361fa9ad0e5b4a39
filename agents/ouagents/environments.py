"""Making the vector env of any id, under its wrappers, and reading what it is made of.

An env is native if `ouenvs` or `ouenvs.register` made its id. Any other Gymnasium id runs as a list of single envs.
"""

import difflib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
from gymnasium.vector import VectorEnv

import ouenvs
from ouenvs import loading

AnyEnv = gym.Env[Any, Any] | VectorEnv
NativeEnv = ouenvs.TaskEnv | ouenvs.TaskVectorEnv
Wrapper = Callable[[Any], VectorEnv] | str


@dataclass(frozen=True)
class Environment:
    """All that another process needs to make an env.

    Attributes:
        id: After the file or module that registers it, if that is the user's.
        arguments: The env's.
        wrappers: Functions of the vector env, or their names, the innermost first.
        is_native: Whether it is a task of ouenvs.
    """

    id: str
    arguments: dict[str, Any]
    wrappers: tuple[Wrapper, ...]
    is_native: bool

    @classmethod
    def named(cls, env_id: str, arguments: Mapping[str, Any], wrappers: Sequence[Wrapper] = ()) -> Environment:
        """From an id as people type it. Users' classes and files get names that hold in any working folder."""
        if isinstance(wrappers, str) or not isinstance(wrappers, Sequence):
            raise ValueError(f"wrappers must be a list of functions of the vector env, not {wrappers!r}")
        full_id, is_native = _found(str(env_id).strip())
        given = {
            key: loading.name_of(value) if is_native and isinstance(value, type) else _from_anywhere(value)
            for key, value in arguments.items()
        }
        return cls(full_id, given, tuple(map(_from_anywhere, wrappers)), is_native)

    @property
    def name(self) -> str:
        """The id alone."""
        return self.id.rpartition(":")[2]

    @property
    def wrapper_names(self) -> list[str]:
        """For cards and commands."""
        return [_described(wrapper) for wrapper in self.wrappers]

    def make(self, lanes: int, **changes: Any) -> VectorEnv:
        """A vector env, with some arguments changed. Each lane has a seed of its own, if the id has a single env."""
        _found(self.id)  # a new process has yet to import it
        arguments = self.arguments | changes
        if self.is_native:
            env = gym.make_vec(self.name, lanes, **arguments)
        else:
            try:
                env = gym.make_vec(self.name, lanes, "sync" if gym.spec(self.name).entry_point else None, **arguments)
            except (gym.error.Error, TypeError) as error:
                raise ValueError(
                    f"{self.name} cannot be made: {str(error).partition(' was raised from')[0]}"
                ) from error
        for wrapper in self.wrappers:
            env = _wrapped(env, wrapper)
        return env

    def probe(self) -> VectorEnv:
        """A batch of one to look at, once the arguments are known to give whole episodes."""
        if self.is_native:
            ouenvs.checked_arguments(self.id, self.arguments)
        with closing(self.make(1)) as env:
            if isinstance(base := env.unwrapped, ouenvs.TaskVectorEnv):
                task, stops = base.task, (observer := outer_observer(env)) and observer.settings.stop_at
                if not (task.horizon or base.limit or stops or overrides(task, "terminated")):
                    raise ValueError("these episodes might never end: give max_episode_steps a number")
                if 0 < base.limit < task.horizon:
                    raise ValueError(
                        "max_episode_steps would cut these episodes off before their end is paid: "
                        f"set {task.horizon_argument} instead"
                    )
        return env


def _found(text: str) -> tuple[str, bool]:
    """An id in full, and whether it is native."""
    source, _, typed = (text, "", "") if text.endswith(".py") else text.rpartition(":")
    if source.endswith(".py") or (source and typed not in gym.registry):
        loading.import_source(source)
    try:
        return ouenvs.full_id(text if source.endswith(".py") or typed not in gym.registry else typed), True
    except ValueError:
        spellings = {form.lower(): name for name in gym.registry for form in (name.rpartition("-")[0], name) if form}
        if name := typed if typed in gym.registry else spellings.get(typed.lower()):
            return _from_anywhere(f"{source}:{name}").removeprefix(":"), False
        if close := difflib.get_close_matches(typed.lower(), spellings, 1, 0.8):
            raise ValueError(f"unknown environment {typed!r} (did you mean {spellings[close[0]]!r}?)") from None
        raise


def _from_anywhere(value: Any) -> Any:
    """`file.py:object` with the file's whole path. Anything else stays as it is."""
    if not isinstance(value, str) or not (file := value.rpartition(":")[0]).endswith(".py"):
        return value
    return f"{Path(file).expanduser().resolve()}{value.removeprefix(file)}"


def _described(thing: Any) -> str:
    if isinstance(thing, str):
        return thing
    if isinstance(thing, partial):
        return f"{_described(thing.func)}({json.dumps([thing.args, thing.keywords], default=_described)})"
    named = thing if hasattr(thing, "__qualname__") else type(thing)
    return f"{loading.source_of(named.__module__)}:{named.__qualname__}"


def as_json(value: Any) -> Any:
    """With arrays as lists, and other objects by name."""
    return json.loads(json.dumps(value, default=lambda x: x.tolist() if hasattr(x, "tolist") else _described(x)))


def _wrapped(env: VectorEnv, wrapper: Wrapper) -> VectorEnv:
    function = loading.load(wrapper)
    is_for_one = isinstance(function, type) and issubclass(function, gym.Wrapper)
    if is_for_one or not callable(function) or not isinstance(wrapped := function(env), VectorEnv):
        raise ValueError(
            f"the wrapper {_described(wrapper)} must take a vector env and return one, "
            "as those in gymnasium.wrappers.vector do"
        )
    return wrapped


def overrides(task: ouenvs.Task, method: str) -> bool:
    """Whether a task has a NumPy rule of this name."""
    return getattr(type(task), method) is not getattr(ouenvs.Task, method)


def native(env: AnyEnv) -> NativeEnv | None:
    """The env under all wrappers, if it is native."""
    return base if isinstance(base := env.unwrapped, NativeEnv) else None


def layers(env: Any) -> Iterator[Any]:
    """An env's wrappers, the outermost first, and then the env itself."""
    while env is not env.unwrapped:
        yield env
        env = env.env
    yield env


def outer_observer(env: AnyEnv) -> ouenvs.Observer | None:
    """The observer whose entropy is in `info`: that of the outermost observer wrapper, or else the env's own."""
    for layer in layers(env):
        if isinstance(layer, ouenvs.VectorBayesianObserver | ouenvs.BayesianObserver):
            return layer.observer
    return base.observer if (base := native(env)) else None


def single_spaces(env: AnyEnv) -> tuple[Any, Any]:
    """The observation space and the action space of one lane."""
    if isinstance(env, VectorEnv):
        return env.single_observation_space, env.single_action_space
    return env.observation_space, env.action_space
