"""Checks of what users pass in. Each returns the clean value, or raises an error that names the cause."""

import difflib
import importlib
import math
import re
from collections.abc import Collection, Iterable, Mapping
from numbers import Integral, Real
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouenvs.machine import free_memory


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """A finite number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}")
    if not low <= float(value) <= high:
        raise ValueError(f"{name} must be {_span(low, high)}, not {value!r}")
    return float(value)


def positive(name: str, value: Any, high: float = math.inf) -> float:
    """A finite number above 0."""
    if number(name, value) <= 0:
        raise ValueError(f"{name} must be greater than 0, not {value!r}")
    return number(name, value, 0, high)


def integer(name: str, value: Any, low: float = 0, high: float = math.inf) -> int:
    """A whole number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise ValueError(f"{name} must be a whole number, not {value!r}")
    if not low <= int(value) <= high:
        raise ValueError(f"{name} must be {_span(low, high)}, not {value!r}")
    return int(value)


def flag(name: str, value: Any) -> bool:
    """True or false."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be true or false, not {value!r}")
    return bool(value)


def choice(name: str, value: Any, options: Collection[str]) -> str:
    """One of some names."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"unknown {name} {value!r}{_hint(value, options)}")
    return value


def known(kind: str, given: Iterable[str], options: Collection[str]) -> None:
    """Refuse any name that is not one of `options`."""
    for name in given:
        choice(kind, name, options)


def with_values(text: str) -> tuple[str, dict[str, float]]:
    """A name, and any numbers in brackets after it.

    >>> with_values("focused(decay=0.4, weight=1)")
    ('focused', {'decay': 0.4, 'weight': 1.0})
    """
    if not isinstance(text, str) or not (found := re.fullmatch(r"(.+?)\s*\(([^()]*)\)", text.strip())):
        return text, {}
    try:
        pairs = [pair.split("=") for pair in found[2].split(",") if pair.strip()]
        return found[1], {key.strip(): float(value) for key, value in pairs}
    except ValueError:
        raise ValueError(f"write the values in {text!r} as {found[1]}(name=number, ...)") from None


def array(name: str, value: Any, gaps: bool = False) -> NDArray[np.float64]:
    """An array of finite numbers; with `gaps`, NaN may stand for a missing one."""
    try:
        numbers = np.asarray(value, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of numbers: {error}") from None
    if np.count_nonzero(np.isinf(numbers) if gaps else ~np.isfinite(numbers)):
        raise ValueError(f"{name} must be finite, but holds {'infinity' if gaps else 'NaN or infinity'}")
    return numbers


def binary(name: str, value: Any) -> NDArray[np.bool_]:
    """An array of 0s and 1s."""
    numbers = array(name, value)
    if ((numbers != 0) & (numbers != 1)).any():
        raise ValueError(f"{name} must hold only 0 and 1 (or False and True)")
    return numbers == 1


def fits_in_memory(what: str, size: float, instead: str) -> None:
    """Refuse a job of `size` bytes that this machine cannot hold, before anything is allocated."""
    if size < 2**27:
        return
    free = free_memory()
    if size > 0.8 * free:
        raise ValueError(f"{what} would need {size_text(size)} of memory, and {size_text(free)} is free: {instead}")


def size_text(size: float) -> str:
    """Bytes as people read them."""
    return f"{size / 1e6:.0f} MB" if size < 1e9 else f"{size / 1e9:.3g} GB"


def extra(module: str, name: str) -> ModuleType:
    """Import a module that comes with the extra `name`, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this needs {error.name}, from the '{name}' extra: run pip install \".[{name}]\" in a clone of ouenvs",
            name=error.name,
        ) from None


def settle(settings: object, values: Mapping[str, Any]) -> None:
    """Store checked values on a frozen dataclass, from its `__post_init__`."""
    for name, value in values.items():
        object.__setattr__(settings, name, value)


def _span(low: float, high: float) -> str:
    return f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"


def _hint(value: Any, options: Collection[str]) -> str:
    close = difflib.get_close_matches(str(value), list(options), n=1)
    guess = f" (did you mean {close[0]!r}?)" if close else ""
    return f"{guess}; choose from {', '.join(options)}" if options else "; there are none to choose from"
