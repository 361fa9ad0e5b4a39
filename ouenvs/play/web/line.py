"""One browser's WebSocket, with limits on what may come in. A message is a JSON list: a screen, a kind, and values."""

import asyncio
import time
from contextlib import suppress
from typing import Any

import orjson
import pygame
from starlette.websockets import WebSocket, WebSocketDisconnect

from ouenvs.play.activity import Hands

LARGEST_MESSAGE = 2**17
"""In bytes."""
_PER_SECOND, _BURST, _BYTES_PER_MESSAGE = 100, 400, 1000  # a long message counts as several
_HELLO_SECONDS = 10
_SHAPES: dict[str, tuple[Any, ...]] = {
    "hello": (str, dict),
    "down": (int | float, int | float, str),
    "move": (int | float, int | float),
    "up": (),
    "key": (str, str, bool),
    "keyup": (str, str),
    "form": (dict,),
    "pong": (int,),
}
_KEYS = {
    "Enter": pygame.K_RETURN,
    "Tab": pygame.K_TAB,
    "Backspace": pygame.K_BACKSPACE,
    "ArrowLeft": pygame.K_LEFT,
    "ArrowRight": pygame.K_RIGHT,
    "ArrowUp": pygame.K_UP,
    "ArrowDown": pygame.K_DOWN,
}


class Gone(Exception):
    """The browser has left, or has sent what no page of ours would."""


class Line:
    """Sends and receives checked messages. Either raises `Gone` once there is nobody to talk to."""

    def __init__(self, socket: WebSocket) -> None:
        self._socket, self._allowance, self._counted = socket, float(_BURST), time.monotonic()

    async def hello(self) -> tuple[str, dict[str, str]]:
        """The browser's secret key, and the parameters of the link that it came by."""
        try:
            async with asyncio.timeout(_HELLO_SECONDS):
                _, kind, values = await self.receive()
        except TimeoutError:
            raise Gone from None
        if kind != "hello" or not (values[0].isascii() and 32 <= len(values[0]) <= 100):
            raise Gone
        return values[0], values[1]

    async def receive(self) -> tuple[int, str, list[Any]]:
        """The number of the screen that a message is meant for, its kind, and its values."""
        text, now = (await self._socket.receive()).get("text"), time.monotonic()
        if text is None:
            raise Gone
        earned, self._counted = _PER_SECOND * (now - self._counted), now
        self._allowance = min(self._allowance + earned, _BURST) - 1 - len(text) // _BYTES_PER_MESSAGE
        try:
            screen, kind, *values = orjson.loads(text)
            if self._allowance >= 0 and all(_fits(*pair) for pair in zip(values, _SHAPES[kind], strict=True)):
                return screen, kind, values
        except KeyError, TypeError, ValueError:
            pass
        raise Gone

    async def send(self, message: dict[str, Any]) -> None:
        """It waits while the browser is not reading."""
        text = orjson.dumps(message, option=orjson.OPT_SERIALIZE_NUMPY).decode()
        try:
            await self._socket.send({"type": "websocket.send", "text": text})
        except RuntimeError, WebSocketDisconnect:  # the first is for a socket that is closed already
            raise Gone from None

    async def close(self) -> None:
        """Hang up."""
        with suppress(RuntimeError, TimeoutError, WebSocketDisconnect):
            await asyncio.wait_for(self._socket.close(), 1)


def hand_on(hands: Hands, kind: str, values: list[Any]) -> None:
    """Pass a message about the pointer or a key to the activity."""
    if kind == "move":
        hands.move(values)
    elif kind == "down":
        hands.press(values[:2], values[2] if values[2] in ("touch", "pen") else "mouse")
    elif kind == "up":
        hands.release()
    elif kind in ("key", "keyup"):
        name, position = values[:2]
        key = ord(name.lower()[0]) if len(name) == 1 else _KEYS.get(name, pygame.K_UNKNOWN)
        place = ord(position[-1].lower()[0]) if position[:-1] in ("Key", "Digit") else None
        if kind == "key":
            hands.key_down(key, place, shift=values[2])
        else:
            hands.key_up(key, place)


def _fits(value: Any, kind: Any) -> bool:
    return isinstance(value, kind) and (kind is not dict or all(isinstance(each, str) for each in value.values()))
