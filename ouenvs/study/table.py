"""A table of a study's file, read so that every mistake names its key."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ouenvs import checks

_KINDS = {str: "text in quotes", bool: "true or false", int: "a whole number", float: "a number", dict: "a table"}
_NEEDED: Any = object()


class Table:
    """Checks its keys at once, and each value as it is asked for.

    Args:
        where: Its own key, in full, such as "parts[2].questions[1]". Entries of a list count from 1.
        keys: Those that it may have, or None for any.
    """

    def __init__(self, values: Any, where: str, keys: Collection[str] | None = None) -> None:
        self.values: Mapping[str, Any] = _checked(where, values, dict)
        self.where = where
        if keys is not None:
            self.allow(keys)

    def allow(self, keys: Collection[str]) -> None:
        """Refuse any other key."""
        with about(self.where):
            checks.known("key", self.values, keys)

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def name(self, key: str) -> str:
        """A key in full."""
        return ".".join(filter(None, [self.where, key if key.replace("-", "_").isidentifier() else f'"{key}"']))

    def get(self, key: str, kind: type, default: Any = _NEEDED) -> Any:
        """A value of this type. Without a default, it must be there."""
        if key in self.values:
            return _checked(self.name(key), self.values[key], kind)
        if default is _NEEDED:
            raise ValueError(f"{self.name(key)} is missing: add it, as {_KINDS.get(kind, 'a list')}")
        return default

    def count(self, key: str, default: int, most: int) -> int:
        """A whole number from 1."""
        return checks.integer(self.name(key), self.values[key], 1, most) if key in self else default

    def choice(self, key: str, options: Collection[str], default: Any = _NEEDED) -> str:
        """One of some words."""
        word = self.get(key, str, default)
        with about(self.name(key)):
            return checks.choice("value", word, options)

    def listed(self, key: str, kind: type, default: Any = (), length: int | None = None) -> Any:
        """A tuple of values of one type."""
        if key not in self:
            return self.get(key, list, default)
        values = self.get(key, list)
        if length is not None and len(values) != length:
            raise ValueError(f"{self.name(key)} must list {length} values, not {len(values)}")
        return tuple(_checked(f"{self.name(key)}[{i}]", each, kind) for i, each in enumerate(values, 1))

    def table(self, key: str, keys: Collection[str] | None = None) -> Table:
        """A table within it, which may be absent."""
        return Table(self.values.get(key, {}), self.name(key), keys)

    def tables(self, key: str, keys: Collection[str] | None = None) -> list[Table]:
        """A list of tables, which may be absent."""
        return [Table(each, f"{self.name(key)}[{i}]", keys) for i, each in enumerate(self.get(key, list, []), 1)]


@contextmanager
def about(where: object) -> Iterator[None]:
    """Put a key or a file before the message of a mistake."""
    try:
        yield
    except (ValueError, FileNotFoundError, ModuleNotFoundError) as error:
        raise ValueError(f"{where}: {error}".removeprefix(": ")) from None


def _checked(name: str, value: Any, kind: type) -> Any:
    if type(value) is not kind and not (kind is float and type(value) is int):
        raise ValueError(f"{name} must be {_KINDS.get(kind, 'a list in square brackets')}, not {value!r:.60}")
    if kind is float:
        checks.number(name, value)  # TOML has inf and nan
    return value
