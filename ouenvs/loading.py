"""Classes and functions by name: `module:object`, or `file.py:object` for a user's own file."""

import annotationlib
import importlib
import importlib.machinery
import importlib.util
import inspect
import sys
from collections.abc import Callable
from itertools import count
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

_NAMED: dict[str, Any] = {}  # so that what no import could reach, such as a notebook's class, has a name too


def load(name: Any, reread: bool = False) -> Any:
    """The object that `module:object` or `file.py:object` names, importing it. Anything but text is given back.

    With `reread`, a file that has changed since it was imported is run again.
    """
    if not isinstance(name, str):
        return name
    if name in _NAMED and not reread:
        return _NAMED[name]
    source, _, attribute = name.rpartition(":")
    if not (source and attribute.isidentifier()):
        raise ValueError(f"{name!r} does not name an object: write module:Name or file.py:Name")
    module = import_source(source, reread)
    if not hasattr(module, attribute):
        raise ValueError(f"{source} has no {attribute!r}")
    return getattr(module, attribute)


def signature(function: Callable[..., Any]) -> inspect.Signature:
    """That of a user's function, whose annotations may name what is imported only for type checking."""
    return inspect.signature(function, annotation_format=annotationlib.Format.FORWARDREF)


def is_loaded(name: str) -> bool:
    """Whether `load` would run no new code. A name from a stored file is loaded only then."""
    source = name.rpartition(":")[0]
    return name in _NAMED or source in sys.modules or (source.endswith(".py") and _imported(source) is not None)


def was_named(name: str) -> bool:
    """Whether `name_of` gave this name, as it does for what a user has passed to an env."""
    return name in _NAMED


def name_of(given: Any) -> str:
    """The name by which `load` finds a class, or what another name stands for, from any working folder."""
    found = load(given)
    stem = f"{source_of(found.__module__)}:{found.__qualname__}"
    names = (f"{stem}#{number}" if number else stem for number in count())
    return next(name for name in names if _NAMED.setdefault(name, found) is found)


def subclass_name(argument: str, given: Any, base: type) -> str:
    """`name_of` an argument that must be a subclass of `base`."""
    if not (isinstance(found := load(given), type) and issubclass(found, base)):
        raise ValueError(f"{argument} must be a subclass of ouenvs.{base.__name__}, or name one, not {given!r}")
    return name_of(found)


def source_of(module: str) -> str:
    """What `import_source` takes to find a module again: its file if that stands alone, or else its name."""
    file, package = (getattr(sys.modules.get(module), key, None) for key in ("__file__", "__package__"))
    return str(Path(file).resolve()) if file and file.endswith(".py") and not package else module


def import_source(source: str, reread: bool = False) -> ModuleType:
    """A file, with its own folder on the path, or a module, with the working folder on it as for `python -m`."""
    if not source.endswith(".py"):
        if source not in sys.modules and not source.startswith("ouenvs."):
            if str(Path.cwd()) not in sys.path:
                sys.path.insert(0, str(Path.cwd()))
            if not all(source.split(".")) or importlib.util.find_spec(source) is None:
                raise ModuleNotFoundError(
                    f"there is no module {source!r} in {Path.cwd()} or among the installed packages"
                )
        return importlib.import_module(source)
    if not reread and (module := _imported(source)):
        return module
    file = Path(source).expanduser().resolve()
    if not file.is_file():
        raise FileNotFoundError(f"there is no file {source}")
    alias = f"file_{str(file).encode().hex()}"
    for known in (sys.modules.get(alias), _imported(source)):
        if known is not None and getattr(known.__loader__, "text", None) == file.read_bytes():
            return known
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    # Under its own name if that leads here. Two versions of a policy often have one file name.
    usual = file.stem.isidentifier() and file.stem not in sys.modules and importlib.util.find_spec(file.stem)
    name = file.stem if usual and usual.origin and Path(usual.origin).resolve() == file else alias
    spec: Any = importlib.util.spec_from_file_location(name, file, loader=_FromText(name, str(file)))
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[spec.name]
        raise
    return module


class _FromText(importlib.machinery.SourceFileLoader):
    """Runs a file as it is now. Python's own cache misses a quick edit that keeps the size."""

    def get_code(self, fullname: str) -> CodeType:
        self.text = self.get_data(self.path)
        return self.source_to_code(self.text, self.path)


def _imported(source: str) -> ModuleType | None:
    file = Path(source).expanduser().resolve()
    for module in list(sys.modules.values()):
        path = getattr(module, "__dict__", {}).get("__file__") or ""
        if path.endswith(file.name) and Path(path).resolve() == file:
            return module
    return None
