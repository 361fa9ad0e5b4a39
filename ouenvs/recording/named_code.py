"""The classes and functions that an episode's arguments name. A reader uses only those that the user has brought."""

import re
import sys
import sysconfig
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from ouenvs import loading

_NAME = re.compile(r".+:(?![-+.\d])[^\s:/]+", re.DOTALL)  # a number after the colon is an option's, and no name


def named_code(arguments: Mapping[str, Any]) -> dict[str, str]:
    """Each `module:name` or `file.py:name` among the arguments, however deep, with the argument that holds it."""
    return {text: key for key, value in arguments.items() for text in _texts(value) if _NAME.fullmatch(text)}


def renamed(value: Any, names: Mapping[str, str]) -> Any:
    """A copy of some arguments, with other names in place of these."""
    if isinstance(value, Mapping):
        return {key: renamed(each, names) for key, each in value.items()}
    if isinstance(value, list):
        return [renamed(each, names) for each in value]
    return names.get(value, value) if isinstance(value, str) else value


def relocated(arguments: Mapping[str, Any], loaded: list[str]) -> dict[str, Any]:
    """Code may have been recorded in another folder, or on another computer: a loaded file of its name has it."""
    files, moved = {Path(source).name: source for source in loaded}, {}
    for name in named_code(arguments):
        source, _, attribute = name.rpartition(":")
        if file := source if source in loaded else files.get(re.split(r"[\\/]", source)[-1]):
            moved[name] = f"{file}:{attribute}"
            if getattr(found := _loaded(moved[name]), "__module__", None) == loading.import_source(file).__name__:
                moved[name] = loading.name_of(found)  # which puts it at hand, even from an installed package
    return renamed(arguments, moved)


def is_at_hand(name: str) -> bool:
    """Whether it is imported already, and meant for this: a recording must not get any library's function called."""
    if (found := _loaded(name)) is None:
        return False
    bases = found.__mro__ if isinstance(found, type) else ()
    extends_ours = any(base.__module__.startswith("ouenvs.") for base in bases)
    if loading.was_named(name) or isinstance(found, np.ufunc) or extends_ours:
        return True
    module = str(getattr(found, "__module__", None) or "builtins")
    if module.partition(".")[0] in (*sys.stdlib_module_names, "ouenvs"):
        return False
    file = Path(getattr(sys.modules.get(module), "__file__", None) or "/")
    return not (
        {"site-packages", "dist-packages"} & set(file.parts) or file.is_relative_to(sysconfig.get_path("stdlib"))
    )


@cache
def stand_in_for(name: str) -> str:
    """The name of a function that is called as this one is, and says that it is missing when it is run."""

    def missing(*_: Any) -> NoReturn:
        raise ValueError(f"it needs {missing.__qualname__}")

    missing.__qualname__ = name.rpartition(":")[2]
    return loading.name_of(missing)


def _loaded(name: str) -> Any:
    try:
        return loading.load(name) if loading.is_loaded(name) else None
    except ValueError:  # the module is here, as `__main__` always is, but lacks the name
        return None


def _texts(value: Any) -> list[str]:
    if isinstance(value, Mapping | list):
        return [text for each in (value.values() if isinstance(value, Mapping) else value) for text in _texts(each)]
    return [value] if isinstance(value, str) else []
