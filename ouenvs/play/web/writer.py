"""All of a server's work on the disk, done in other processes so that it never holds up a step."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from typing import Any

from ouenvs.recording.format import Entry, Recorder

_PROCESSES = 2


class Writer:
    """Runs functions that can be pickled. Its processes end with the server, however that ends."""

    def __init__(self) -> None:
        self._pool = _new_pool()
        for ready in [self._pool.submit(os.getpid) for _ in range(_PROCESSES)]:
            ready.result()

    async def run[Result](self, job: Callable[..., Result], *arguments: Any) -> Result:
        """The job's result. If its process was killed, nobody knows how far it came, so it is not run again."""
        pool = self._pool
        try:
            return await asyncio.wrap_future(pool.submit(job, *arguments))
        except BrokenProcessPool:
            if self._pool is pool:
                self._pool = _new_pool()
            raise

    def close(self) -> None:
        """Let the jobs finish."""
        self._pool.shutdown()


def added(recorder: Recorder, entries: Sequence[Entry]) -> Recorder:
    """The recorder, once it has stored these entries."""
    recorder.add_any(*entries)
    return recorder


def _new_pool() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(_PROCESSES, multiprocessing.get_context("spawn"), _start)


def _start() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which still has things to store
    if hasattr(os, "nice"):
        os.nice(10)
    threading.Thread(target=_end_with_server, daemon=True).start()


def _end_with_server() -> None:
    server: Any = multiprocessing.parent_process()
    server.join()
    os._exit(1)
