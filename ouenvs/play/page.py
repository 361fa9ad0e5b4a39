"""A form in the window. It scrolls, and takes the mouse or the keyboard."""

import pygame
from pygame import FRect

from ouenvs.drawing.canvas import WIDTH, Canvas, columns
from ouenvs.drawing.colours import GREY, INK, PAPER, RED, RULE, SOFT, WHITE
from ouenvs.drawing.frame import draw_footer
from ouenvs.drawing.scene import Part, spell
from ouenvs.play.activity import Activity, digit, direction
from ouenvs.play.forms import LONGEST_ANSWER, MOST_POINTS, Form, Question
from ouenvs.play.prose import SIZE, draw_prose

_CARD = FRect(110, 16, WIDTH - 220, 506)
_VIEW = _CARD.inflate(-64, -40)
_BAR: Part = ("scroll", 0)
_LINE = 50
PHRASES = ("Enter", "go on", "scroll", "Tab", "next question", "choose")


class Page(Activity):
    """Enter goes to the next open question or further down, and from the end of the page onwards.

    Attributes:
        given: For each question, what was typed, or the place of what was chosen.
    """

    def __init__(self, form: Form) -> None:
        self.form, self.given = form, {question.name: "" for question in form.questions}
        self._focus, self._scrolled, self._height = 0, 0.0, 0.0
        self._places: list[tuple[float, float]] = []  # each question's top and bottom
        self._opened: float | None = None
        self._now, self._follows_focus = 0.0, False

    def advance(self, now: float) -> None:
        self._now, self._opened = now, now if self._opened is None else self._opened

    def go(self) -> None:
        if self._scrolled < self._height - _VIEW.h - _LINE / 2 and not all(self.given.values() or [""]):
            self.scroll(_VIEW.h - _LINE)
        elif self.form.submit(self.given, self._now - (self._opened or 0)):
            self.done = True
        elif self.form.problems:
            self._turn_to([*self.given].index(next(iter(self.form.problems))))

    def scroll(self, distance: float) -> None:
        self._scrolled = max(min(self._scrolled + distance, self._height - _VIEW.h), 0)

    def key_down(self, key: int, shift: bool) -> None:
        self.scroll(_LINE * direction(key, pygame.K_UP, pygame.K_DOWN))
        self.scroll((_VIEW.h - _LINE) * direction(key, pygame.K_PAGEUP, pygame.K_PAGEDOWN))
        if not self.form.questions:
            return
        question = self.form.questions[self._focus]
        given, choices = self.given[question.name], question.choices
        if key == pygame.K_TAB:
            self._turn_to((self._focus + (-1 if shift else 1)) % len(self.given))
        elif key == pygame.K_BACKSPACE:
            self._give("" if choices else given[:-1])
        elif choices and (step := direction(key, pygame.K_LEFT, pygame.K_RIGHT)):
            first = len(choices) // 2 if question.scale else 0
            self._give(str(min(max(int(given) + step * (10 if shift else 1), 0), len(choices) - 1) if given else first))
        elif choices and len(choices) <= MOST_POINTS and (number := digit(key)):
            place = number - (question.scale[0] if question.scale else 1)
            self._give(str(place) if 0 <= place < len(choices) else given)

    def write(self, text: str) -> None:
        if self.form.questions and not (question := self.form.questions[self._focus]).choices:
            self._give((self.given[question.name] + text)[:LONGEST_ANSWER])

    def click(self, part: Part, share: float) -> None:
        kind, _, index = part[0].partition(" ")
        if index:
            self._focus = int(index)
        if kind == "choice":
            self._give(str(part[1]))
        self.drag(part, share)

    def drag(self, part: Part, share: float) -> None:
        if part == _BAR:
            self.scroll((1 - share) * self._height - _VIEW.h / 2 - self._scrolled)
        elif part[0].startswith("track"):
            self._give(str(round(share * (len(self.form.questions[self._focus].choices) - 1))))

    def draw(self, canvas: Canvas) -> None:
        canvas.panel(_CARD)
        window = _VIEW.inflate(24, 28)
        canvas.surface.set_clip(FRect(canvas.to_pixels(window.topleft), [canvas.zoom * each for each in window.size]))
        top, self._places = _VIEW.y - self._scrolled, []
        y = draw_prose(canvas, self.form.text, FRect(_VIEW.x, top, _VIEW.w, 0), self.form.images)
        for index, question in enumerate(self.form.questions):
            start, y = y + 4, self._question(canvas, index, question, y + 10)
            self._places.append((start - top, y - top))
            if index == self._focus and len(self.given) > 1:
                canvas.box(FRect(_VIEW.x - 11, start, 3, y - start), INK)
            y += 8
        canvas.surface.set_clip(None)
        canvas.parts = {part: (area.clip(window), span) for part, (area, span) in canvas.parts.items()}
        self._height = y - top
        if self._follows_focus:
            (start, end), self._follows_focus = self._places[self._focus], False
            self.scroll(min(max(self._scrolled, end + 8 - _VIEW.h), start) - self._scrolled)
        self._frame(canvas)

    def _frame(self, canvas: Canvas) -> None:
        keys = [("Enter", "go on")] * bool(self.form.button)
        if self._height > _VIEW.h:
            track, scale = FRect(_CARD.right - 14, _VIEW.y, 6, _VIEW.h), _VIEW.h / self._height
            canvas.box(track, PAPER, 3)
            canvas.box(FRect(track.x, track.y + self._scrolled * scale, track.w, _VIEW.h * scale), GREY, 3)
            canvas.offer(_BAR, track.inflate(14, 0), track)
            keys.append(("↑ ↓", "scroll"))
        keys += [("Tab", "next question")] * (len(self.given) > 1)
        keys += [("← →", "choose")] * any(question.choices for question in self.form.questions)
        say = self.form.words.say
        draw_footer(canvas, "", say(self.form.button), [(say(key), say(meaning)) for key, meaning in keys])

    def _question(self, canvas: Canvas, index: int, question: Question, y: float) -> float:
        y = draw_prose(canvas, question.text, FRect(_VIEW.x, y, _VIEW.w, 0), self.form.images) - 6
        if problem := self.form.problems.get(question.name):
            y = canvas.text(problem, (_VIEW.x, y), 14, RED, "topleft", wrap=_VIEW.w).bottom + 6
        given, row = self.given[question.name], FRect(_VIEW.x, y, _VIEW.w, 34)
        if question.scale:
            return _scale(canvas, index, question, given, row)
        for place, option in enumerate(question.options):
            y = _written(canvas, ("choice " + str(index), place), f"{place + 1}.  {option}", y, given == str(place)) + 5
        if question.options:
            return y
        text = given + "|" * (index == self._focus)
        return _written(canvas, (f"field {index}", 0), text, y, False, least=0 if question.number else 70)

    def _give(self, text: str) -> None:
        name = self.form.questions[self._focus].name
        self.given[name], self._follows_focus = text, True
        self.form.problems.pop(name, None)

    def _turn_to(self, index: int) -> None:
        self._focus, self._follows_focus = index, True


def _written(canvas: Canvas, part: Part, text: str, y: float, is_chosen: bool, least: float = 0) -> float:
    """An option or a field, as tall as its words need. Returns its bottom."""
    words = canvas.text(text or " ", (_VIEW.x + 12, y + 7), SIZE - 1, INK, "topleft", wrap=_VIEW.w - 24)
    box = FRect(_VIEW.x, y, _VIEW.w, max(words.h + 14, least))
    canvas.box(box, INK if is_chosen else PAPER, 6)
    canvas.text(text, words.topleft, SIZE - 1, WHITE if is_chosen else INK, "topleft", wrap=_VIEW.w - 24)
    canvas.offer(part, box)
    return box.bottom


def _scale(canvas: Canvas, index: int, question: Question, given: str, row: FRect) -> float:
    points = question.choices
    if len(points) <= MOST_POINTS:
        for place, box in enumerate(columns(row, len(points), 6)):
            canvas.button((f"choice {index}", place), box, spell(int(points[place])), given == str(place), 16)
    else:
        track = row.inflate(-50, -28)
        canvas.box(track, RULE, 3)
        canvas.offer((f"track {index}", 0), row, track)
        if given:
            knob = FRect(track.x + int(given) / (len(points) - 1) * track.w - 25, row.y + 4, 50, 26)
            canvas.box(knob, INK, 6)
            canvas.text(spell(int(points[int(given)])), knob.center, 14, WHITE, bold=True)
    least = canvas.text(question.ends[0], (row.x, row.bottom + 4), 13, SOFT, "topleft", room=0.48 * row.w)
    canvas.text(question.ends[1], (row.right, row.bottom + 4), 13, SOFT, "topright", room=0.48 * row.w)
    return least.bottom
