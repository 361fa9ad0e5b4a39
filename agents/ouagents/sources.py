"""Telling whether a network, or the user's own code behind an env or a policy, has changed."""

import ast
import hashlib
import sys
import sysconfig
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
import gymnasium as gym

from ouagents.environments import Environment, native, outer_observer
from ouagents.policies.network import SavedPolicy, plays_mode
from ouenvs import loading

_LIBRARIES = ("ouenvs", "ouagents", "gymnasium")
_INSTALLED = [Path(sysconfig.get_path(kind)).resolve() for kind in ("stdlib", "purelib", "platlib")]


def code_digest(environment: Environment) -> str:
    """A hash of the files that hold the user's task, world, observer and wrappers; or nothing, if there are none.

    It takes in the files that those import, unless they are installed packages.
    """
    env, maker = environment.probe(), gym.spec(environment.name).entry_point
    names = [environment.id, *environment.wrapper_names, maker if isinstance(maker, str) else f"{_home(maker)}:"]
    if base := native(env):
        names += [f"{_home(type(each))}:" for each in (base.task, outer_observer(env))]
        names += [value for value in base.arguments.values() if isinstance(value, str)]
    sources = [name.partition("(")[0].rpartition(":")[0] for name in names]
    return _files_digest([loading.import_source(each) for each in sources if each and loading.is_loaded(f"{each}:")])


def function_digest(function: Callable[..., object]) -> str:
    """A hash of a function's file, of the user's files that it imports, and of the values that it is bound to."""
    inner = function
    while isinstance(inner, partial):
        inner = inner.func
    files = _files_digest([sys.modules[home]] if (home := _home(inner)) in sys.modules else [])
    return hashlib.sha256(files.encode() + cloudpickle.dumps(function)).hexdigest()


def conduct(policy: SavedPolicy, deterministic: bool | None) -> dict[str, Any]:
    """All that decides how a network acts."""
    card = {key: policy.card[key] for key in ("view", "activation", "head")}
    return card | {"layers": policy.digest, "deterministic": plays_mode(policy, deterministic)}


def _files_digest(waiting: list[ModuleType]) -> str:
    texts: dict[Path, bytes] = {}
    while waiting:
        file = _file(module := waiting.pop())
        if file and file not in texts and module.__name__.partition(".")[0] not in _LIBRARIES:
            texts[file] = file.read_bytes()
            waiting += _own_imports(module, texts[file])
    return hashlib.sha256(b"\0".join(sorted(texts.values()))).hexdigest() if texts else ""


def _home(thing: object) -> str:
    return getattr(thing, "__module__", "")


def _file(module: ModuleType | None) -> Path | None:
    name = getattr(module, "__file__", None) or ""
    return Path(name).resolve() if name.endswith(".py") else None


def _own_imports(module: ModuleType, text: bytes) -> Iterator[ModuleType]:
    names = []
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and (module.__package__ or not node.level):
            parent = resolve_name("." * node.level + (node.module or ""), module.__package__)
            names += [parent, *(f"{parent}.{alias.name}" for alias in node.names)]
    for name in names:
        if (file := _file(sys.modules.get(name))) and not any(map(file.is_relative_to, _INSTALLED)):
            yield sys.modules[name]
