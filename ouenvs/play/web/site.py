"""The server: one page, its files, and a WebSocket for each visitor."""

import gc
import gzip
import ipaddress
import mimetypes
import signal
import socket
import sys
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from html import escape
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, WebSocketRoute
from starlette.websockets import WebSocket

from ouenvs.drawing.fonts import font_file
from ouenvs.drawing.words import UNCHANGED, Words, filled
from ouenvs.play.front import RECONNECTING
from ouenvs.play.web.line import LARGEST_MESSAGE, Gone, Line
from ouenvs.play.web.markup import image_address

_STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".ttf": "font/ttf"}
_RIGHT_TO_LEFT = ("ar", "ckb", "dv", "fa", "he", "ps", "sd", "ug", "ur", "yi")
_MOST_CONNECTIONS = 900  # of any kind; many systems allow a process 1,024 open files
_HEADERS = [
    ("Content-Security-Policy", "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'"),
    ("Referrer-Policy", "no-referrer"),
    ("X-Content-Type-Options", "nosniff"),
]


class Site:
    """Takes its port at once, and answers from `serve` on.

    Attributes:
        url: By which people reach it, ending in a slash.

    Args:
        port: 0 takes any that is free.
        url: Its public address, if that is not the host and the port.
    """

    def __init__(self, host: str, port: int, url: str | None = None) -> None:
        if url is not None and not (urlsplit(url).scheme in ("http", "https") and urlsplit(url).hostname):
            raise ValueError(f"--url must be the address that people open, such as https://example.org/, not {url!r}")
        try:
            self._socket = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError as error:
            raise OSError(f"cannot listen on {host}, port {port} ({error.strerror}): change --port or --host") from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        bound, port = self._socket.getsockname()[:2]
        self._is_local = _is_loopback(bound)
        name = (
            socket.gethostname() if ipaddress.ip_address(bound).is_unspecified else f"[{host}]" if ":" in host else host
        )
        self.url = (url or f"http://{name}:{port}").rstrip("/") + "/"
        if not (self._is_local or self.url.startswith("https:")):
            print("Other computers can connect, and nothing is encrypted: see docs/online.md.", file=sys.stderr)

    def serve(
        self,
        visit: Callable[[Line], Awaitable[None]],
        title: str,
        language: str = "en",
        words: Words = UNCHANGED,
        images: Iterable[Path] = (),
        routes: Sequence[Route] = (),
    ) -> None:
        """Call `visit` for each browser, until Ctrl-C or a request to terminate."""
        direction = "rtl" if language.partition("-")[0].lower() in _RIGHT_TO_LEFT else "ltr"
        values = {"title": title, "language": language, "direction": direction, "waiting": words.say(RECONNECTING)}
        page = filled((_STATIC / "page.html").read_text("utf-8"), {key: escape(each) for key, each in values.items()})
        files = {name: _STATIC / name for name in ("page.js", "paint.js", "page.css")}
        files |= {"regular.ttf": font_file(bold=False), "bold.ttf": font_file(bold=True)}
        files |= {image_address(file): file for file in images}

        async def connect(socket: WebSocket) -> None:
            if not self._is_own_page(socket):
                return await socket.close()
            await socket.accept()
            try:
                with suppress(Gone):
                    await visit(line := Line(socket))
            finally:
                await line.close()

        own = [_file_route(name, file.suffix, file.read_bytes()) for name, file in files.items()]
        app = Starlette(
            routes=[_file_route("", ".html", page.encode()), *own, WebSocketRoute("/line", connect), *routes]
        )
        config = uvicorn.Config(
            app,
            ws="websockets-sansio",
            ws_max_size=LARGEST_MESSAGE,
            ws_per_message_deflate=False,
            limit_concurrency=_MOST_CONNECTIONS,
            timeout_graceful_shutdown=10,
            headers=_HEADERS,
            server_header=False,
            access_log=False,  # it would hold addresses and ids
            log_level="error",
            lifespan="off",
        )
        gc.freeze()  # to search all that is loaded for garbage would take longer than a step may be late
        # Once it has shut down, uvicorn raises the signal again, which by default would skip the caller's clean-up.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([self._socket])

    def _is_own_page(self, socket: WebSocket) -> bool:
        """A page of another site must not connect, not even under a name that it points at this computer."""
        if "origin" not in socket.headers:  # no browser
            return True
        origin = urlsplit(socket.headers["origin"])
        if origin.hostname == urlsplit(self.url).hostname and not _is_loopback(origin.hostname or ""):
            return True
        return origin.netloc == socket.headers.get("host") and (
            _is_loopback(origin.hostname or "") or not self._is_local
        )


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _file_route(name: str, suffix: str, data: bytes) -> Route:
    """From memory, and packed once."""
    kind, packed = _TYPES.get(suffix) or mimetypes.types_map[suffix.lower()], gzip.compress(data, 6)
    lasting = "no-cache" if kind.startswith("text/") else "max-age=86400"
    headers = {"Cache-Control": lasting, "Vary": "Accept-Encoding"}

    async def send(request: Request) -> Response:
        if "gzip" in request.headers.get("accept-encoding", ""):
            return Response(packed, media_type=kind, headers=headers | {"Content-Encoding": "gzip"})
        return Response(data, media_type=kind, headers=headers)

    return Route(f"/{name}", send)
