"""Reading commands out of a language model's reply, however it is dressed.

A reply has commands, one to a line or with semicolons. A command is some phrases, which together make one action, and
perhaps the number of steps to keep it up for.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d\d?)?(?!\.?\d)"
"""A pattern for one number in a phrase."""
LINKING = r"\s*(?:(?:at|to|is|by|of|=|:|@)\s*)?"
"""A pattern for what may stand between a name and its value."""
MOST_READ, _LONGEST_COMMAND = 20_000, 4000  # characters: of a longer reply, only the end is read

_PLAIN = str.maketrans({"−": "-", "–": "-", "—": " ", "→": "->", "⇒": "->", "×": " for "} | dict.fromkeys("*`\"'$", ""))
_MARKER = re.compile(r"(?:^|[.!?]\s|\{)[\s>#-]{0,8}(?:(?:my|final|next) ){0,2}(?:action|command)s? ?:|<action>", re.M)
_BULLET = re.compile(r"^(?:[\s>#•\[]|-(?![\d.])|(?:step )?\d{1,3}[.):](?=\s))+")
_REPEAT = re.compile(
    r"\b(?:for|times|repeat) ?(\d{1,9})(?: ?(?:more )?(?:step|trial|time)s?)?(?!\.?\d)"
    r"|(?<![\d.+-])(\d{1,9}) ?(?:more )?(?:step|trial|time)s?\b(?! ?\d)|(?<=[\dk] )x(\d{1,9})$"
)
_REMARK = r" (?:#(?!\d)|//|- (?=[a-z])|\((?=[a-z])(?!for|press|peek|no )|because |so that |to (?:see|test|check|find) )"
_FILLER = re.compile(r"(?:[\s,.!&:()\[\]{}]|(?:and|then|please|now|lets|let me|i will|ill|i|next|first|finally)\b)*")


class ReplyError(ValueError):
    """A reply has no commands, or one that cannot be played. Its text is for the model."""


@dataclass(frozen=True)
class Phrase:
    """One thing that a command can say.

    Attributes:
        usage: Its form, for the instructions. It has no example that could suggest an answer.
        meaning: What it does.
        pattern: What it matches, in lower case.
        apply: Takes the action and the pattern's groups, and writes into the action; or raises `ReplyError`.
        lasts: Whether it takes no step, and stands until it is said anew.
    """

    usage: str
    meaning: str
    pattern: str
    apply: Callable[..., None]
    lasts: bool = False


@dataclass(frozen=True)
class Command:
    """Phrases with their patterns' groups, and the number of steps if that was said."""

    said: list[tuple[Phrase, tuple[str, ...]]]
    steps: int | None


def read_reply(reply: str, phrases: Sequence[Phrase]) -> list[Command]:
    """The commands after the last `ACTION:`; without one, those in the last stretch of lines that has any.

    Prose around them is passed over, but not a line among them that begins like a command and has a number.
    """
    text = unicodedata.normalize("NFKC", reply[-MOST_READ:].rpartition("</think>")[2])[-MOST_READ:]
    *before, text = _MARKER.split(text.lower().translate(_PLAIN))
    lines = [" ".join(_BULLET.sub("", line).split()) for line in re.split(r"[\r\n;]|\\n|</action>", text)]
    sentences = [each.strip() for line in lines for each in re.split(r"\bthen\b|(?<=[a-z\d])[.!] (?=[a-z])", line)]
    pieces = [each for sentence in filter(None, sentences) for each in _listed_commands(sentence)]
    verbs = tuple(phrase.usage.split()[0].lower() for phrase in phrases)
    read = [(piece, _command(piece, phrases)) for piece in pieces if not _FILLER.fullmatch(piece)]

    def is_meant(each: tuple[str, Command | None]) -> bool:
        return each[1] is not None or (each[0].startswith(verbs) and any(map(str.isdigit, each[0])))

    stretches = [list(stretch) for meant, stretch in groupby(read, is_meant) if meant]
    if not stretches:
        raise ReplyError("it has no command")
    commands = []
    for piece, command in [each for stretch in stretches for each in stretch] if before else stretches[-1]:
        if command is None:
            raise ReplyError(f'"{piece[:60]}" is not a command')
        commands.append(command)
    return commands


def _listed_commands(piece: str) -> list[str]:
    """Split before a wait, or the first word again, if that follows a comma, or a number of steps and "and"."""
    again = rf"(?=(?:{re.escape(piece.split()[0])}|watch|wait)\b)"
    return re.split(rf", ?(?:and )?{again}|(?:(?<=steps)|(?<=for \d)|(?<=for \d\d)) and {again}", piece)


def _command(piece: str, phrases: Sequence[Phrase]) -> Command | None:
    """None unless all of it is understood, but for a closing remark."""
    if len(piece) > _LONGEST_COMMAND:
        return None
    text, steps = re.split(_REMARK, piece)[0], None
    if repeat := _REPEAT.search(text):
        text, steps = f"{text[: repeat.start()]} {text[repeat.end() :]}", int(next(filter(None, repeat.groups())))
    said, place = [], 0
    while True:
        matches = ((phrase, re.compile(phrase.pattern).match(text, place)) for phrase in phrases)
        if found := next(((phrase, match) for phrase, match in matches if match), None):
            said.append((found[0], found[1].groups()))
            place = found[1].end()
        elif (filler := _FILLER.match(text, place)) and filler.end() > place:
            place = filler.end()
        else:
            return Command(said, steps) if said and place == len(text) else None
