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
_NANOSECONDS_PER_THREAD = 25_000


def shares(tiles: int, tile_cost: float) -> list[range]:
    """The tiles of each thread. The caller's own come first, and are more, since it need not be woken."""
    count = _thread_count(tiles, tile_cost)
    lead = min(int(_NANOSECONDS_PER_THREAD / max(tile_cost, 1)), tiles - count)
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


def run_side_by_side(calls: Sequence[Callable[..., Any]], *args: Any) -> Any:
    """Make all the calls with these arguments, the first in this thread, and return the first's result."""
    try:
        done = _hand_out(calls[1:], args)
        result = calls[0](*args)
        for error in filter(None, [done.get() for _ in calls[1:]]):
            raise error
    except BaseException:  # such as Ctrl-C: let no helper go on writing to arrays that a reset is about to use
        done = _hand_out([int] * (len(calls) - 1), ())
        for _ in calls[1:]:
            done.get()
        raise
    return result


def _hand_out(calls: Sequence[Callable[..., Any]], args: tuple[Any, ...]) -> SimpleQueue[Exception | None]:
    done: SimpleQueue[Exception | None] = SimpleQueue()
    for number, call in enumerate(calls, 1):
        _helper(os.getpid(), number).put((call, args, done))
    return done
