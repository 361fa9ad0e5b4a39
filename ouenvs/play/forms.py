"""A page of text and questions, and the rules for its answers. The window and the browser each lay it out."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from markdown_it import MarkdownIt

from ouenvs.drawing.words import UNCHANGED, Words
from ouenvs.recording.journal import Cell

MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")
"""The one reader of a study's texts. HTML in them stays text."""
LONGEST_ANSWER = 2000
MOST_POINTS = 11
"""A scale of more points is a track to drag along, and not a row of buttons."""
_NEEDED, _NUMBER = "Please answer this question.", "Please give a number from {n} to {m}."
_TOO_LONG = "Please write at most {n} characters."
PHRASES = (_NEEDED, _NUMBER, _TOO_LONG)


@dataclass(frozen=True, kw_only=True)
class Question:
    """One question. With none of `options`, `scale` and `number`, its answer is free text.

    Attributes:
        name: Under which the answer is recorded.
        text: The question, as a line of Markdown.
        options: One of these is chosen.
        scale: The least and the greatest of the whole numbers, of which one is chosen.
        ends: The words at the two ends of a scale.
        number: The least and the greatest number that may be typed.
        required: Whether it must be answered.
    """

    name: str
    text: str
    options: tuple[str, ...] = ()
    scale: tuple[int, ...] = ()
    ends: tuple[str, ...] = ("", "")
    number: tuple[float, ...] = ()
    required: bool = True

    @property
    def choices(self) -> Sequence[str | int]:
        """What can be chosen, if anything. A front gives the place of the chosen one."""
        return range(self.scale[0], self.scale[1] + 1) if self.scale else self.options

    def read(self, given: str) -> Cell:
        """The answer, from what a front gives. If there is none to be had, a `ValueError` has words for the person."""
        if not (given := given.replace("\r\n", "\n").strip()):
            if self.required:
                raise ValueError(_NEEDED)
            return None
        if len(given) > LONGEST_ANSWER:
            raise ValueError(_TOO_LONG.format(n=LONGEST_ANSWER))
        if self.choices:
            if not (given.isdecimal() and int(given) < len(self.choices)):
                raise ValueError(_NEEDED)
            return self.choices[int(given)]
        if not self.number:
            return given.replace("\0", "")
        number = _typed_number(given)
        if not self.number[0] <= number <= self.number[1]:
            raise ValueError(_NUMBER.format(n=self.number[0], m=self.number[1]))
        return int(number) if number.is_integer() else number


@dataclass(kw_only=True)
class Form:
    """A page that ends once its questions are answered.

    Attributes:
        text: Markdown.
        button: Its label, before `words` have their say. With none, the page never ends.
        images: The file of each image in the text, by its address there.
        is_last: Whether nothing follows. A browser then shows no button, but any `code` and `link`.
        code: A completion code.
        link: Where a browser goes on to.
        answers: By name, once the page has ended.
        problems: What is wrong with the answers that were last given, by name.
        seconds: For how long it was shown.
    """

    text: str
    questions: Sequence[Question] = ()
    button: str = "Continue"
    words: Words = UNCHANGED
    images: Mapping[str, Path] = field(default_factory=dict)
    is_last: bool = False
    code: str = ""
    link: str = ""
    answers: dict[str, Cell] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)
    seconds: float = 0.0

    def submit(self, given: Mapping[str, str], seconds: float) -> bool:
        """Take what was typed or chosen for each question. Returns whether the page has ended."""
        self.answers, self.problems, self.seconds = {}, {}, round(seconds, 3)
        for question in self.questions:
            try:
                self.answers[question.name] = question.read(given.get(question.name, ""))
            except ValueError as problem:
                self.problems[question.name] = self.words.say(str(problem))
        return bool(self.button) and not self.problems


def notice(words: Words, heading: str, *sentences: str) -> str:
    """The Markdown of a page of our own."""
    return "\n\n".join([f"# {words.say(heading)}", *map(words.say, sentences)])


def _typed_number(text: str) -> float:
    """With a point or a decimal comma, in any digits. NaN for "1,000", which could be either, and for no number."""
    whole, comma, rest = text.replace("−", "-").partition(",")
    try:
        return math.nan if len(rest) == 3 else float(whole + "." * len(comma) + rest)
    except ValueError:
        return math.nan
