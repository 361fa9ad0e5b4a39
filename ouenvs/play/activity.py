"""What a person does, be it in a window or in a browser, and how their hands reach it."""

import pygame

from ouenvs.drawing.canvas import Canvas, Point
from ouenvs.drawing.frame import GO
from ouenvs.drawing.scene import Part
from ouenvs.drawing.words import UNCHANGED

DOUBLE_PRESS_SECONDS = 0.5
"""For how long a new screen ignores its button, so that a double press skips nothing and starts no clock."""
PLACES = tuple(b"abcdefghijklmnopqrstuvwxyz1234567890")
"""The codes of the letters and digits, in the order of SDL's scancodes."""
_ENTER = (pygame.K_RETURN, pygame.K_KP_ENTER)
_LONGEST_STALL = 0.5


class Metronome:
    """Beats that are counted from a fixed start, so that late frames never add up to a drift.

    Attributes:
        due: The time of the next beat.
    """

    def __init__(self, now: float, rate: float) -> None:
        self._period = 1 / rate
        self.due = now + self._period

    def beat(self, now: float) -> bool:
        """Take one beat, if one is due. After a stall it starts afresh: nobody could have seen the missed beats."""
        if now < self.due:
            return False
        self.due = (now if now - self.due > _LONGEST_STALL else self.due) + self._period
        return True


class Activity:
    """Something that fills the window until it is `done`.

    Attributes:
        done: Whether it has ended.
        words: What replaces our words in it.
        listens_from: The time before which its button and Enter do nothing.
    """

    done, words, listens_from = False, UNCHANGED, 0.0

    def draw(self, canvas: Canvas) -> None:
        """Draw it as it is now.

        Args:
            canvas: The page.
        """
        raise NotImplementedError

    def advance(self, now: float) -> float | None:
        """Let time pass.

        Args:
            now: The time, in seconds.

        Returns:
            The time at which it must be called again, or None if the next frame will do.
        """

    def go(self) -> None:
        """The button beside the prompt, or Enter, was pressed."""

    def key_down(self, key: int, shift: bool) -> None:
        """A key was pressed.

        Args:
            key: Its code, such as `pygame.K_LEFT` or `ord("a")`.
            shift: Whether Shift is down.
        """

    def key_up(self, key: int) -> None:
        """A key was let go.

        Args:
            key: Its code.
        """

    def click(self, part: Part, share: float) -> None:
        """The mouse was pressed on a part.

        Args:
            part: As it was given to `Canvas.offer` or `Canvas.button`.
            share: How far along the part, from 0 to 1.
        """

    def drag(self, part: Part, share: float) -> None:
        """The mouse moved, still pressed since it was on this part.

        Args:
            part: The one that was clicked.
            share: How far along it the mouse is now, from 0 to 1.
        """

    def release(self) -> None:
        """The mouse was let go."""

    def scroll(self, distance: float) -> None:
        """The mouse's wheel was turned.

        Args:
            distance: How far down, in the page's units.
        """

    def write(self, text: str) -> None:
        """Text was typed.

        Args:
            text: One character or several.
        """


class Hands:
    """Brings a person's keys and presses to the activity before them.

    Attributes:
        canvas: What they see, on which a press finds its part.
        devices: Those of "mouse", "touch", "pen" and "keyboard" that were used.
    """

    activity: Activity
    canvas: Canvas

    def __init__(self) -> None:
        self.devices: set[str] = set()
        self._dragged: Part | None = None
        self._now, self._is_first = 0.0, True

    def turn_to(self, activity: Activity, now: float) -> None:
        """From now on, input is for this activity."""
        if not self._is_first:
            activity.listens_from = now + DOUBLE_PRESS_SECONDS
        self.activity, self._dragged, self._is_first = activity, None, False

    def advance(self, now: float) -> float | None:
        """As `Activity.advance`."""
        self._now = now
        return self.activity.advance(now)

    def key_down(self, key: int, place: int | None, shift: bool) -> None:
        """A key was pressed. `place` is the letter or digit that it has on a US keyboard, if any."""
        self.devices.add("keyboard")
        if key in _ENTER:
            self._go()
        else:
            self.activity.key_down(latin_key(key, place), shift)

    def key_up(self, key: int, place: int | None) -> None:
        """It was let go."""
        self.activity.key_up(latin_key(key, place))

    def press(self, pixel: Point, device: str) -> None:
        """The mouse's button or a finger came down."""
        self.devices.add(device)
        self._dragged = part = self.canvas.part_at(pixel)
        if part == GO:
            self._go()
        elif part is not None:
            self.activity.click(part, self.canvas.share_at(part, pixel))

    def move(self, pixel: Point) -> None:
        """It moved."""
        if self._dragged in self.canvas.parts:
            self.activity.drag(self._dragged, self.canvas.share_at(self._dragged, pixel))

    def release(self) -> None:
        """It went up."""
        self._dragged = None
        self.activity.release()

    def take_devices(self) -> str:
        """Those that were used since the last call, as one word."""
        devices, self.devices = self.devices, set()
        return "+".join(sorted(devices))

    def _go(self) -> None:
        if self._now >= self.activity.listens_from:
            self.activity.go()


def latin_key(key: int, place: int | None) -> int:
    """The key's own Latin letter or digit; or where the layout gives it none, that of its place on a US keyboard."""
    return key if place is None or key in PLACES else place


def digit(key: int) -> int | None:
    """The number from 1 to 9 on a key of the top row or the keypad."""
    return next((key - one + 1 for one in (pygame.K_1, pygame.K_KP1) if 0 <= key - one < 9), None)


def direction(key: int, back: int, forth: int) -> int:
    """−1 for one key, 1 for the other, and 0 for all the rest."""
    return (key == forth) - (key == back)
