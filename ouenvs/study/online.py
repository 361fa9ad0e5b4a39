"""Serve a study: let people in, know them again, and run each in their browser."""

import asyncio
import hashlib
import secrets
import sys
import traceback
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from ouenvs import storage
from ouenvs.play.reserve import Reserve
from ouenvs.play.web.browser import Browser
from ouenvs.play.web.line import Line
from ouenvs.play.web.site import Site
from ouenvs.play.web.writer import Writer
from ouenvs.recording.episode import LONGEST_TEXT
from ouenvs.recording.format import DESCRIPTION, participant_folder, participant_name
from ouenvs.recording.journal import Event
from ouenvs.study import phrases
from ouenvs.study.dashboard import Dashboard
from ouenvs.study.keys import admitted, has_key, stored_token
from ouenvs.study.procedure import Sitting
from ouenvs.study.roster import Full, present
from ouenvs.study.staging import Stage

_RESERVE_SHARES = 8
_ROOM_TO_RETURN = 1.25  # so that one who reloads does not find a newcomer in their seat


@dataclass
class _Seat:
    """One who is connected, with their key, and a sign that all of theirs is stored once they have left."""

    browser: Browser
    key: str
    left: asyncio.Event = field(default_factory=asyncio.Event)


class Reception:
    """Decides what becomes of each visitor.

    Args:
        root: The folder of the recordings.
    """

    def __init__(self, stage: Stage, root: Path, writer: Writer, reserve: Reserve) -> None:
        self._stage, self._study, self._root, self._writer, self._reserve = stage, stage.study, root, writer, reserve
        self._seats: dict[Path, _Seat] = {}

    async def visit(self, line: Line) -> None:
        """From a browser's first message to its last."""
        key, parameters = await line.hello()
        browser = Browser(line, self._writer, self._stage.page_words({}), 60 * self._study.dropout_minutes)
        try:
            participant = self._participant(key, parameters)
            folder = participant_folder(self._root, participant)
        except ValueError:
            return await browser.tell(*phrases.NO_ID)
        allowed = self._study.online.allowed_ids
        if not (allowed is None or participant_name(participant) in allowed or (folder / DESCRIPTION).exists()):
            return await browser.tell(*phrases.NO_ID)
        # Nothing is awaited between a check and the taking of the seat, so two tabs cannot both get it.
        while True:
            seat, is_known = self._seats.get(folder), (folder / DESCRIPTION).exists()
            if not (has_key(folder, key) if is_known else seat is None or secrets.compare_digest(seat.key, key)):
                return await browser.tell(*phrases.OTHER_BROWSER)
            if seat is None:
                break
            seat.browser.dismiss(*phrases.OTHER_TAB)
            await seat.left.wait()
        if len(self._seats) >= self._study.online.at_once * (_ROOM_TO_RETURN if is_known else 1):
            return await browser.tell(*phrases.BUSY, is_last=False)
        self._seats[folder] = seat = _Seat(browser, key)
        try:
            await self._run(browser, folder, participant, key, parameters)
        except Full:
            await browser.tell(*phrases.FULL)
        except Exception as error:  # one participant's trouble must not end the others' study
            is_expected = isinstance(error, OSError | ValueError)
            print(f"{folder.name}: {error if is_expected else traceback.format_exc()}", file=sys.stderr)
            await browser.tell(*phrases.TROUBLE)
        finally:
            del self._seats[folder]
            seat.left.set()

    def _participant(self, key: str, parameters: Mapping[str, str]) -> str:
        online = self._study.online
        if (given := parameters.get(online.id_parameter, "").strip()) or online.require_id:
            return given
        return f"anonymous-{hashlib.sha256(b'id' + key.encode()).hexdigest()[:12]}"

    async def _run(
        self, browser: Browser, folder: Path, participant: str, key: str, parameters: Mapping[str, str]
    ) -> None:
        kept = {
            name: parameters[name][:LONGEST_TEXT] for name in self._study.online.keep_parameters if name in parameters
        }
        link = {name: text for name, text in kept.items() if text.isprintable()}
        with present(folder):
            place = await self._writer.run(admitted, self._study, folder, participant, key, link)
            sitting = Sitting(self._stage, place.plan, place.progress, browser)
            browser.recorder, browser.words, browser.on_full_disk = place.recorder, sitting.words, self._reserve.release
            await browser.run(sitting.script())
            if sitting.is_noted and not sitting.has_ended:
                browser.keep(Event("left"))
                await browser.stored()


def serve_study(stage: Stage, root: Path, site: Site) -> None:
    """Until Ctrl-C."""
    study = stage.study
    with storage.locked(root, name=".ouenvs-serving"), closing(Writer()) as writer:
        dashboard = Dashboard(study, root, writer, stored_token(root), site.url)
        reserve = Reserve(root, _RESERVE_SHARES)
        asked = f"?{study.online.id_parameter}=ID" * study.online.require_id
        print(f"Participants: {site.url}{asked}\nExperimenter: {dashboard.url}")
        print(f"Recordings go to {root}. Ctrl-C stops the server.", flush=True)
        reception, words = Reception(stage, root, writer, reserve), stage.page_words({})
        try:
            site.serve(reception.visit, study.title, study.language, words, study.images.values(), dashboard.routes)
        finally:
            reserve.release()
