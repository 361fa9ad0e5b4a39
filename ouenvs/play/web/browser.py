"""Run a script in one browser."""

import asyncio
import math
import statistics
import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ouenvs.drawing.sketch import Shape, Sketch, changes
from ouenvs.drawing.words import Words
from ouenvs.play.activity import DOUBLE_PRESS_SECONDS, Activity, Hands
from ouenvs.play.forms import Form, notice
from ouenvs.play.front import IDLE, NOT_SAVED, Script
from ouenvs.play.web.line import Gone, Line, hand_on
from ouenvs.play.web.markup import form_html
from ouenvs.play.web.writer import Writer, added
from ouenvs.recording.format import Entry, Recorder
from ouenvs.recording.journal import Cell

_IDLE_FRAME_SECONDS, _PING_SECONDS, _RETRY_SECONDS = 0.1, 1, 1


class Browser:
    """A `Front` at the other end of a line.

    Attributes:
        recorder: Where entries are kept; with None, they are not.
        words: Of the pages that it shows by itself.
        on_full_disk: Is called when an entry cannot be stored, before it is tried again.

    Args:
        patience: The seconds without any input after which it hangs up.
    """

    name = "browser"

    def __init__(self, line: Line, writer: Writer, words: Words, patience: float = math.inf) -> None:
        self._line, self._writer, self.words, self._patience = line, writer, words, patience
        self.recorder: Recorder | None = None
        self.on_full_disk: Callable[[], None] = lambda: None
        self._loop, self._hands = asyncio.get_running_loop(), Hands()
        self._screen, self._inputs, self._heard = 0, 0, time.monotonic()
        self._showing: Activity | Form | None = None
        self._is_timed = self._must_wait = self._is_stuck = False
        self._saving: asyncio.Task[None] | None = None
        self._woken: asyncio.Future[Any] = self._loop.create_future()
        self._farewell: asyncio.Future[tuple[str, ...]] = self._loop.create_future()
        self._pings: dict[int, float] = {}
        self._delays: deque[float] = deque(maxlen=3600)

    async def run(self, script: Script) -> None:
        """Until the script ends, the browser leaves or it is dismissed. All that was finished is then on the disk."""
        tasks = [asyncio.create_task(each) for each in (self._play(script), self._listen(), self._ping())]
        try:
            waited: list[asyncio.Future[Any]] = [*tasks, self._farewell]
            ended, _ = await asyncio.wait(waited, return_when=asyncio.FIRST_COMPLETED)
            with suppress(Gone):
                for each in ended:
                    each.result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            if self._farewell.done():
                await self.tell(*self._farewell.result())
            await self.stored()

    def dismiss(self, *page: str) -> None:
        """End `run`, and leave the browser on a page with this heading and these sentences."""
        if not self._farewell.done():
            self._farewell.set_result(page)

    async def tell(self, *page: str, is_last: bool = True) -> None:
        """Show a heading and sentences. Unless that `is_last`, the browser calls again by itself after a while."""
        html = form_html(Form(text=notice(self.words, *page), button=""))
        with suppress(Gone, TimeoutError):
            await asyncio.wait_for(self._line.send({"screen": 0, "html": html, "last": is_last}), 1)

    def keep(self, *entries: Entry, wait: bool = True) -> None:
        """As `Front.keep`. It goes on trying, even once the browser has left."""
        if self.recorder is not None:
            self._saving = asyncio.create_task(self._store(self.recorder, entries, self._saving))
            self._must_wait |= wait

    async def stored(self) -> None:
        """Wait until all that was kept is on the disk."""
        if self._saving is not None:
            await asyncio.shield(self._saving)

    def take_notes(self) -> dict[str, Cell]:
        """The devices that were used, and the median and the longest round trip."""
        notes: dict[str, Cell] = {"device": self._hands.take_devices()}
        if delays := [1000 * each for each in self._delays]:
            notes |= {"delay_ms": round(statistics.median(delays), 1), "worst_delay_ms": round(max(delays), 1)}
            self._delays = deque([self._delays[-1]], self._delays.maxlen)  # so that even the briefest trial has one
        return notes

    async def _store(self, recorder: Recorder, entries: tuple[Entry, ...], before: asyncio.Task[None] | None) -> None:
        if before is not None:
            await before
        while True:
            try:
                vars(recorder).update(vars(await self._writer.run(added, recorder, entries)))
                self._is_stuck = False
                return
            except OSError as error:
                if not self._is_stuck:
                    print(f"Cannot write to {recorder.folder}, and will go on trying: {error}", file=sys.stderr)
                self._is_stuck = True
                self.on_full_disk()
                await asyncio.sleep(_RETRY_SECONDS)

    async def _settle(self) -> bool:
        """Hold back the next screen until what came before is safe. Returns whether a page had to say so."""
        has_told = False
        while self._saving and (await asyncio.wait([self._saving], timeout=2 * _RETRY_SECONDS))[1]:
            if self._is_stuck and not has_told:
                await self.tell(*NOT_SAVED, is_last=False)
                has_told = True
        await self.stored()
        self._must_wait = False
        return has_told

    async def _play(self, script: Script) -> None:
        for screen in script:
            if self._must_wait:
                await self._settle()
            self._screen, self._showing = self._screen + 1, screen
            await (self._ask(screen) if isinstance(screen, Form) else self._animate(screen))
            self._showing = None

    async def _ask(self, form: Form) -> None:
        self._hands.turn_to(Activity(), opened := time.monotonic())
        page = {"html": form_html(form), "last": form.is_last, "link": form.link, "wait": DOUBLE_PRESS_SECONDS}
        self._woken = self._loop.create_future()
        await self._line.send({"screen": self._screen} | page)
        while not (form.is_last or form.submit(await self._woken, time.monotonic() - opened)):
            self._woken = self._loop.create_future()
            await self._line.send({"problems": form.problems})

    async def _animate(self, activity: Activity) -> None:
        hands, sent = self._hands, list[Shape]()
        hands.turn_to(activity, time.monotonic())
        hands.canvas = sketch = Sketch()
        inputs = -1
        while True:
            due = hands.advance(now := time.monotonic())
            if activity.done:
                return
            if self._must_wait and await self._settle():
                sent = []
            self._is_timed, self._woken = due is not None, self._loop.create_future()
            hands.canvas = sketch = Sketch(activity.words, sketch)
            activity.draw(sketch)
            if (changed := changes(sent, sketch.shapes)) or len(sent) != len(sketch.shapes) or inputs != self._inputs:
                sent, inputs = sketch.shapes, self._inputs
                await self._line.send({"screen": self._screen, "count": len(sent), "changes": changed, "had": inputs})
            # A timer may ring up to a millisecond early.
            timer = self._loop.call_later((due or now + _IDLE_FRAME_SECONDS) - time.monotonic() + 1e-3, self._wake)
            await self._woken
            timer.cancel()

    def _wake(self, answers: object = None) -> None:
        if not self._woken.done():
            self._woken.set_result(answers)

    async def _listen(self) -> None:
        while True:
            screen, kind, values = await self._line.receive()
            now, showing = time.monotonic(), self._showing
            if kind == "pong":
                self._delays.extend([now - self._pings.pop(values[0])] if values[0] in self._pings else [])
                continue
            self._heard, self._inputs = now, self._inputs + 1
            if screen != self._screen or self._must_wait or showing is None:
                continue
            if isinstance(showing, Form):
                if kind == "form":
                    self._wake(values[0])
                continue
            # While the clock runs, the browser moves a held knob by itself, and the next step's frame will do.
            if not (kind == "move" and self._is_timed):
                self._wake()
                self._hands.advance(now)
            if not showing.done:
                hand_on(self._hands, kind, values)

    async def _ping(self) -> None:
        """Measures the delay, and lets the browser notice a line that has gone dead."""
        number = 0
        while time.monotonic() - self._heard < self._patience:
            self._pings.pop(number - 60, None)
            self._pings[number := number + 1] = time.monotonic()
            await self._line.send({"ping": number})
            await asyncio.sleep(_PING_SECONDS)
        self.dismiss(*IDLE)
