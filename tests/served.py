"""A server on loopback, a scripted visitor that speaks its protocol, and a real browser."""

import json
import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

MAIN = "from ouenvs.cli.main import main; main()"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


class Server:
    """`ouenvs` with these words, until the end of a `with` block."""

    def __init__(self, *words, port=0):
        for module in "orjson", "starlette", "uvicorn", "websockets":
            pytest.importorskip(module, reason="needs the web extra")
        command = [sys.executable, "-c", MAIN, *map(str, words), "--port", str(port)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8")
        self.printed = ""
        while "Ctrl-C" not in self.printed:
            line = self.process.stdout.readline()
            assert line, self.printed
            self.printed += line
        self.links = re.findall(r"http://\S+", self.printed)
        self.url, self.port = self.links[0].partition("?")[0], int(re.search(r":(\d+)/", self.links[0])[1])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        assert "Traceback" not in self.printed, self.printed

    def stop(self, how=signal.SIGINT):
        """It returns once the server's own processes have ended too, since they share its output."""
        if self.process.poll() is None:
            self.process.send_signal(how)
            self.printed += self.process.communicate(timeout=30)[0]


class Visitor:
    """Does what the page's script would, without a browser.

    Attributes:
        heard: Every message so far, as it came.
    """

    def __init__(self, server, participant=None, key=None, **parameters):
        from websockets.sync.client import connect

        self.key, self.screen, self.html, self.shapes, self.heard = key or secrets.token_hex(24), 0, "", [], []
        self.socket = connect(f"ws://127.0.0.1:{server.port}/line", proxy=None, max_queue=None).__enter__()
        self.send("hello", self.key, parameters | ({} if participant is None else {"PROLIFIC_PID": participant}))

    def send(self, *message):
        self.socket.send(json.dumps([self.screen, *message]))

    def press(self, *keys):
        for key in keys:
            self.send("key", key, "", False)

    def receive(self):
        self.heard.append(self.socket.recv(timeout=30))
        if "ping" in (message := json.loads(self.heard[-1])):
            self.send("pong", message["ping"])
        elif "screen" in message:
            self.screen, self.html = message["screen"], message.get("html", "")
            self.shapes = (self.shapes + [None] * message.get("count", 0))[: message.get("count", 0)]
            for place, *shape in message.get("changes", ()):
                self.shapes[place] = shape
        return message

    @property
    def text(self):
        return self.html or "\n".join(line for shape in self.shapes if shape[0] == "text" for line in shape[2])

    def see(self, words):
        """Read on until the screen has these words."""
        end = time.monotonic() + 30
        while words not in self.text:
            assert time.monotonic() < end, f"{words!r} is not in {self.text!r}"
            self.receive()
        return self

    def answer(self, **answers):
        screen = self.screen
        self.send("form", {name: str(each) for name, each in answers.items()})
        while self.screen == screen and "problems" not in (message := self.receive()):
            pass
        return message.get("problems")

    def leave(self):
        self.socket.close()


@contextmanager
def chromium():
    """Under CI a missing browser is a failure."""
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not os.environ.get("OUENVS_TEST_BROWSER"):
        pytest.importorskip("playwright", reason="needs Playwright: pip install playwright")
        if path is None:
            pytest.skip("needs a browser: put chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield (browser := playwright.chromium.launch(executable_path=path, args=QUIET))
        browser.close()


def wait_for(condition):
    end = time.monotonic() + 30
    while not (result := condition()):
        assert time.monotonic() < end, "it never came true"
        time.sleep(0.02)
    return result
