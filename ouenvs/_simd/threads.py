"""Running kernels side by side.

Kernels release the GIL, so plain threads do. Numba's own pool may use OpenMP, which kills a forked child and resets
torch's thread count; and `concurrent.futures` costs as much for each call as a step of a thousand environments.
"""

import os
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise
from queue import SimpleQueue
from threading import Thread
from typing import Any

from ouenvs import checks
from ouenvs.machine import usable_cores

# About what it costs to wake a thread and then be woken by it.
_NANOSECONDS_PER_THREAD = 20_000
_CALLS_PER_BALANCE, _USUAL_WAITS = 16, 4  # a caller that waits in so many calls of these has the right lead


def shares(tiles: int, tile_cost: float) -> list[range]:
    """The tiles of each thread. The caller's own come first, and are more, since it need not be woken."""
    count = _thread_count(tiles, tile_cost)
    return _split(tiles, count, int(_lead(tiles, count, tile_cost)))


def _lead(tiles: int, count: int, tile_cost: float) -> float:
    """The tiles that the caller does while the other threads wake."""
    return min(_NANOSECONDS_PER_THREAD / max(tile_cost, 1), tiles - count)


def _split(tiles: int, count: int, lead: int) -> list[range]:
    edges = [0, *(lead + (tiles - lead) * (i + 1) // count for i in range(count))]
    return [range(*pair) for pair in pairwise(edges)]


def _thread_count(tiles: int, tile_cost: float) -> int:
    """The threads that this much work pays for, up to `OUENVS_THREADS` or else this process's cores."""
    # Threads are woken one by one, so the best number grows as the square root of the work.
    worthwhile = min(int((2 * tiles * tile_cost / _NANOSECONDS_PER_THREAD) ** 0.5), tiles)
    if worthwhile < 2:
        return 1
    if text := os.environ.get("OUENVS_THREADS"):
        return min(worthwhile, checks.integer("OUENVS_THREADS", int(text) if text.isdecimal() else text, 1))
    return min(worthwhile, usable_cores())


@cache
def _helper(process: int, number: int) -> SimpleQueue[Any]:
    """A thread's queue of jobs. A forked child inherits no threads, so each process has its own."""
    jobs: SimpleQueue[Any] = SimpleQueue()
    Thread(target=_serve, args=(jobs,), name=f"ouenvs-{number}", daemon=True).start()
    return jobs


def _serve(jobs: SimpleQueue[Any]) -> None:
    while True:
        _attempt(*jobs.get())


def _attempt(call: Callable[..., Any], args: tuple[Any, ...], done: SimpleQueue[Exception | None]) -> None:
    try:
        call(*args)
        done.put(None)
    except Exception as error:
        done.put(error)


class Crew:
    """Makes calls side by side, the first in the caller's thread, and returns the first's result.

    Given the number of `tiles`, their cost and a way to `assign` them, it moves the caller's lead until the helpers
    mostly finish just before it does. The right lead depends on the processor.
    """

    def __init__(
        self,
        calls: Sequence[Callable[..., Any]],
        tiles: int = 0,
        tile_cost: float = 1,
        assign: Callable[[list[range]], None] | None = None,
    ) -> None:
        self._own, self._others, self._tiles, self._assign = calls[0], calls[1:], tiles, assign
        self._lead = _lead(tiles, len(calls), tile_cost)
        self._most_lead, self._calls, self._waits = _lead(tiles, len(calls), tile_cost / 3), 0, 0

    def __call__(self, *args: Any) -> Any:
        try:
            done = _hand_out(self._others, args)
            result = self._own(*args)
            self._waits += done.qsize() < len(self._others)
            for error in filter(None, [done.get() for _ in self._others]):
                raise error
        except BaseException:  # such as Ctrl-C: let no helper go on writing to arrays that a reset is about to use
            done = _hand_out([int] * len(self._others), ())
            for _ in self._others:
                done.get()
            raise
        self._calls += 1
        if self._assign and self._calls == _CALLS_PER_BALANCE:
            self._lead = min(max(self._lead + (self._waits - _USUAL_WAITS) * self._most_lead / 128, 0), self._most_lead)
            self._calls = self._waits = 0
            self._assign(_split(self._tiles, len(self._others) + 1, int(self._lead)))
        return result


def _hand_out(calls: Sequence[Callable[..., Any]], args: tuple[Any, ...]) -> SimpleQueue[Exception | None]:
    done: SimpleQueue[Exception | None] = SimpleQueue()
    for number, call in enumerate(calls, 1):
        _helper(os.getpid(), number).put((call, args, done))
    return done
