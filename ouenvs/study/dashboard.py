"""The experimenter's page: who has started, finished or dropped out."""

import csv
import io
import secrets
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from datetime import UTC, datetime
from html import escape
from pathlib import Path
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from ouenvs.play.web.writer import Writer
from ouenvs.recording.format import DESCRIPTION, participant_folder
from ouenvs.study.design import Levels, Study
from ouenvs.study.keys import set_key
from ouenvs.study.plan import combinations
from ouenvs.study.roster import ACTIVE, AWAY, DROPPED, FINISHED, Progress, everyone
from ouenvs.terminal.output import as_cell

_Handler = Callable[[Request], Awaitable[Response]]
_REFRESH_SECONDS = 20


class Dashboard:
    """Its routes answer only to the token.

    Attributes:
        url: Of the page, with the token.
    """

    def __init__(self, study: Study, root: Path, writer: Writer, token: str, site: str) -> None:
        self._study, self._root, self._writer, self._token, self._site = study, root, writer, token, site
        self.url = f"{site}experimenter?token={token}"
        self.routes = [
            Route("/experimenter", self._guarded(self._overview)),
            Route("/bonuses.csv", self._guarded(self._bonuses)),
            Route("/new-link", self._guarded(self._new_link), methods=["POST"]),
        ]

    def _guarded(self, handler: _Handler) -> _Handler:
        async def guarded(request: Request) -> Response:
            if not secrets.compare_digest(request.query_params.get("token", "").encode(), self._token.encode()):
                return PlainTextResponse("Open the link that `ouenvs study serve` printed.", 403)
            response = await handler(request)
            response.headers["Cache-Control"] = "no-store"
            return response

        return guarded

    async def _overview(self, _: Request) -> Response:
        html = await self._writer.run(overview, self._study, self._root, self._token)
        return HTMLResponse(html, headers={"Refresh": str(_REFRESH_SECONDS)})

    async def _bonuses(self, _: Request) -> Response:
        return Response(await self._writer.run(bonuses, self._study, self._root), media_type="text/csv")

    async def _new_link(self, request: Request) -> Response:
        participant, key = request.query_params.get("participant", ""), secrets.token_hex(24)
        try:
            (folder := participant_folder(self._root, participant)).joinpath(DESCRIPTION).stat()
        except ValueError, OSError:
            return PlainTextResponse("There is no such participant.", 404)
        await self._writer.run(set_key, folder, key)
        link = f"{self._site}?{urlencode({self._study.online.id_parameter: participant})}#key={key}"
        about = (
            f"Send this to {participant} alone. It takes up their study in any browser, and the old one no longer can."
        )
        return HTMLResponse(_page("A new link", f"<p>{escape(about)}</p><p><code>{escape(link)}</code></p>"))


def overview(study: Study, root: Path, token: str) -> str:
    """The page."""
    people = sorted(everyone(root, study.dropout_minutes), key=lambda person: -person[0].seen)
    states = list(dict.fromkeys([ACTIVE, AWAY, FINISHED, DROPPED, *(state for _, state in people)]))
    cells = Counter((_levels(each.details.get("factors", {})), state) for each, state in people)
    names = dict.fromkeys([*map(_levels, combinations(study.between)), *(name for name, _ in cells)])
    counts = [
        [name, sum(cells[name, state] for state in states), *(cells[name, state] for state in states)] for name in names
    ]
    header = ["Participant", "State", "Condition", "Group", "Trials", "Sittings", "Last seen (UTC)"]
    header += ["Bonus"] * bool(study.bonus)
    buttons = [
        f'<form method="post" action="new-link?{escape(urlencode({"token": token, "participant": each.participant}))}">'
        "<button>New link</button></form>"
        for each, _ in people
    ]
    body = _table(["Condition", "started", *states], counts, [""] * len(counts))
    body += _table(header, (_row(study, each, state) for each, state in people), buttons)
    body += f'<p><a href="bonuses.csv?token={token}">Bonuses of those who finished</a></p>' * bool(study.bonus)
    note = f"Study {study.digest}. One who is away holds their place for up to {study.dropout_minutes:g} minutes."
    return _page(study.title, f"<p>{note}</p>{body}")


def bonuses(study: Study, root: Path) -> str:
    """A line with the id and the amount for each who has finished and earned something."""
    finished = [each for each, state in everyone(root, study.dropout_minutes) if state == FINISHED]
    rows = [(as_cell(each.participant), f"{each.bonus:.2f}") for each in finished if each.bonus]
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue()


def _row(study: Study, progress: Progress, state: str) -> list[object]:
    details, seen = progress.details, datetime.fromtimestamp(progress.seen, UTC)
    row = [progress.participant, state, _levels(details.get("factors", {})), details["group"]]
    row += [f"{progress.trials} of {len(details['plan'])}", len(progress.sittings), f"{seen:%Y-%m-%d %H:%M}"]
    return row + ["" if progress.bonus is None else f"{progress.bonus:.2f}"] * bool(study.bonus)


def _levels(levels: Levels) -> str:
    return ", ".join(f"{factor} = {level}" for factor, level in levels.items()) or "all"


def _table(header: Sequence[str], rows: Iterable[Sequence[object]], ends: Sequence[str]) -> str:
    """Every cell is escaped, but for the HTML that `ends` each row."""
    lines = ["".join(f"<th>{escape(name)}</th>" for name in header)]
    for row, end in zip(rows, ends, strict=True):
        lines.append("".join(f"<td>{escape(str(cell))}</td>" for cell in row) + f"<td>{end}</td>" * bool(end))
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def _page(title: str, body: str) -> str:
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f'<link rel="stylesheet" href="page.css"><title>{escape(title)}</title>'
        f"<main><h1>{escape(title)}</h1>{body}</main>"
    )
