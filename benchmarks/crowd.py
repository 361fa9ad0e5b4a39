"""Many scripted participants at once, on loopback: python benchmarks/crowd.py [--people 100] [--seconds 60]

Each does the OU paper's 45 s trials back to back, and drags a slider for half of the time, at the page's 30 moves a
second. They arrive within five seconds, so that most end a trial, and have it stored, while others are in theirs.
A step is late by the time at which its frame reaches the participant, less the time of their Start and 0.1 s a step.
"""

import argparse
import asyncio
import gc
import json
import math
import re
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from websockets.asyncio.client import ClientConnection, connect

from ouenvs.terminal.shell import markdown_table

STUDY = """
id = "OUIdentify-v0"
show = ["clock"]
online.at_once = {people}
between.speed = {{ slow.arguments.omega = 0.05, fast.arguments.omega = 0.2 }}
parts = [{{ kind = "trials", repeat = 25 }}]
"""
STEPS, ARRIVAL_SECONDS = 450, 5
CLOCK = re.compile(r'"([\d.]+) s left"')


class Participant:
    """Notes how late each step comes, in seconds."""

    def __init__(self, number: int, delays: list[float]) -> None:
        self._number, self._delays, self._screen, self._step = number, delays, 0, 0
        self._started = math.inf

    async def run(self, port: int, wait: float) -> None:
        await asyncio.sleep(wait)
        async with connect(
            f"ws://127.0.0.1:{port}/line", proxy=None, compression=None, open_timeout=None
        ) as self._socket:
            await self._send("hello", secrets.token_hex(24), {"PROLIFIC_PID": f"p{self._number}"})
            async with asyncio.TaskGroup() as self._tasks:
                async for text in self._socket:
                    await self._take(str(text), time.monotonic())

    async def _take(self, text: str, now: float) -> None:
        if text.startswith('{"ping"'):
            await self._send("pong", json.loads(text)["ping"])
        elif not text.startswith(f'{{"screen":{self._screen},'):
            self._screen, self._step = json.loads(text)["screen"], 0
            self._tasks.create_task(self._play())
        elif clock := CLOCK.search(text):
            step = STEPS - round(10 * float(clock[1]))
            self._delays += [now - self._started - each / 10 for each in range(self._step + 1, step + 1)]
            self._step = step

    async def _play(self) -> None:
        await asyncio.sleep(0.6)
        self._started = time.monotonic()
        await self._send("key", "Enter", "Enter", False)
        for key in ("d", "Tab") * 6:
            await self._send("key", key, "", False)
            await asyncio.sleep(0.1)
        while time.monotonic() < self._started + STEPS / 10 - 4:
            await self._send("down", 480, 180, "mouse")
            for move in range(60):
                await asyncio.sleep(1 / 30)
                await self._send("move", 480, round(180 + 70 * math.sin(move / 8), 2))
            await self._send("up")
            await asyncio.sleep(2)

    async def _send(self, *message: object) -> None:
        socket: ClientConnection = self._socket
        await socket.send(json.dumps([self._screen, *message]))


async def crowd(port: int, people: int, seconds: float, processes: list[psutil.Process]) -> tuple[list[float], int]:
    """Every step's delay, and the most memory that the server's processes held together."""
    delays: list[float] = []
    waits, memory, end = np.random.default_rng(0).uniform(0, ARRIVAL_SECONDS, people), 0, time.monotonic() + seconds
    tasks = [asyncio.create_task(Participant(i, delays).run(port, wait)) for i, wait in enumerate(waits)]
    while time.monotonic() < end:
        await asyncio.sleep(1)
        memory = max(memory, sum(each.memory_info().rss for each in processes))
    for task in tasks:
        if task.done():
            raise RuntimeError("a participant was dropped") from task.exception()
        task.cancel()
    return delays.copy(), memory


def online(people: int = 100, seconds: float = 60) -> tuple[list[str], list[list[str]]]:
    """A table of one row."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "study.toml").write_text(STUDY.format(people=people))
        command = [sys.executable, "-c", "from ouenvs.cli.main import main; main()", "study", "serve", folder]
        with subprocess.Popen([*command, "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
            try:
                port = int(re.findall(r":(\d+)/", server.stdout.readline())[0])  # type: ignore[union-attr]
                time.sleep(1)
                processes = [own := psutil.Process(server.pid), *own.children()]
                before = sum(own.cpu_times()[:2])
                gc.freeze()
                delays, memory = asyncio.run(crowd(port, people, seconds, processes))
                busy = sum(own.cpu_times()[:2]) - before
            finally:
                gc.unfreeze()
                with suppress(ProcessLookupError):
                    server.send_signal(signal.SIGINT)
        stored = sum(json.loads(each.read_text())["rows"]["episodes"] for each in Path(folder).rglob("recording.json"))
    late = 1000 * np.array(delays)
    row = {
        "People": str(people),
        "Steps": f"{len(late):,}",
        "Trials stored": str(stored),
        "Within 30 ms": f"{(late <= 30).mean():.2%}",
        "Median, 99th percentile and worst (ms)": ", ".join(
            f"{each:.0f}" for each in np.percentile(late, [50, 99, 100])
        ),
        "Server's CPU a step (ms)": f"{1000 * busy / len(late):.2f}",
        "Memory (MB)": f"{memory / 1e6:.0f}",
    }
    return list(row), [list(row.values())]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=100)
    parser.add_argument("--seconds", type=float, default=60)
    print(markdown_table(*online(**vars(parser.parse_args()))))
