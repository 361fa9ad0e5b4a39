"""Other words in place of ours: a translation, a cover story, or names for the variables."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache

_BLANK = re.compile(r"\{(\w+)\}")
_NUMBER = r"[-−+]?\d[\d.e+−-]*?"
_ISOLATE, _END_OF_ISOLATE = "\N{FIRST STRONG ISOLATE}", "\N{POP DIRECTIONAL ISOLATE}"


class Words:
    """Gives each text as it is to be shown.

    A phrase may have blanks, as in "{n} s left". One whose name is a single letter stands for a number. Any other
    stands for words, or a list of them with commas, which are replaced in their turn.

    Args:
        replacements: The new wording of each phrase.
        phrases: Those that stay as they are, but for what fills their blanks.
    """

    def __init__(self, replacements: Mapping[str, str] | None = None, phrases: Iterable[str] = ()) -> None:
        self._wordings = {phrase: phrase for phrase in phrases} | dict(replacements) if replacements else {}
        most_fixed_first = sorted(filter(blanks, self._wordings), key=lambda phrase: -len(_BLANK.sub("", phrase)))
        self._patterns = [(pattern_of(phrase), self._wordings[phrase]) for phrase in most_fixed_first]
        self.say = lru_cache(4096)(self._say) if self._wordings else str

    def _say(self, text: str) -> str:
        if text in self._wordings:
            return self._wordings[text]
        if "\n" in text:
            return "\n".join(map(self.say, text.split("\n")))
        for pattern, wording in self._patterns:
            if found := pattern.fullmatch(text):
                said = {name: ", ".join(map(self.say, words.split(", "))) for name, words in found.groupdict().items()}
                # Unless each is set apart, "cause → effect" in Hebrew is shown as "effect → cause".
                if any(map(has_right_to_left, (wording, *said.values()))):
                    said = {name: _ISOLATE + words + _END_OF_ISOLATE for name, words in said.items()}
                return filled(wording, said)
        return text


def blanks(phrase: str) -> list[str]:
    """The names of its blanks."""
    return _BLANK.findall(phrase)


def filled(text: str, values: Mapping[str, object]) -> str:
    """With these values in their blanks. Any other braces stay."""
    return _BLANK.sub(lambda blank: str(values.get(blank[1], blank[0])), text)


def pattern_of(phrase: str) -> re.Pattern[str]:
    """What matches a phrase with its blanks filled."""
    pieces = _BLANK.split(phrase)
    pieces[::2] = map(re.escape, pieces[::2])
    pieces[1::2] = [f"(?P<{name}>{_NUMBER if len(name) == 1 else '.+?'})" for name in pieces[1::2]]
    return re.compile("".join(pieces))


def has_right_to_left(text: str) -> bool:
    """Whether any of its letters run from right to left."""
    return any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in text)


UNCHANGED = Words()
"""Replaces nothing."""
