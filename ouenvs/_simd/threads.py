"""Running kernels side by side.

A batch is cut into pieces. Each thread begins with a run of its own, which so stays in its cache from call to call,
and then takes what is left of the others'. All of it is compiled, and helpers never need the GIL. Numba's own pool may
use OpenMP, which kills a forked child and resets torch's thread count; and `concurrent.futures` costs as much for each
call as a step of a thousand environments.
"""

import os
from collections.abc import Sequence
from functools import cache
from threading import Thread
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numpy.typing import NDArray

from ouenvs import checks
from ouenvs._simd import handover
from ouenvs._simd.compiler import inline, jit
from ouenvs._simd.handover import DESK_SIZE, LINE
from ouenvs._simd.memory import Numbers
from ouenvs._simd.native import ARGUMENTS, MOST_ARGUMENTS, WORDS, address_of, call_kernel, count_up, peek, words_at
from ouenvs._simd.state import aligned_zeros
from ouenvs.machine import usable_cores

# In nanoseconds: about what it costs to use a helper that is awake, and one that sleeps; and the work in a piece.
_HANDOVER, _WAKING, _PIECE = 8_000, 20_000, 6_000

# Every header begins with these fields, of two words each.
PIECE_FIELDS = ("piece", "first", "last", "only_checks")
_PIECE_NUMBER, _FIRST, _LAST, _ONLY_CHECKS = range(0, 8, 2)

# A job's words. Its first line never changes, and ends with each stage's entry and the place of its first argument.
_THREADS, _WORTH_WAKING, _TILES, _PIECES, _MAY_REFUSE, _STAGE_COUNT, _STAGES = range(7)
_IS_CHECKING, _REFUSED, _ARGUMENTS = range(LINE, LINE + 3)
# Then comes a line for each thread: its next piece, whether it was taken on, and its header for each stage.
_RUNS = 4 * LINE
_NEXT, _IS_TAKEN, _HEADERS = range(3)


class Stage(NamedTuple):
    """A kernel as compiled code calls it. There is a header for each thread, and `arrays` keeps theirs alive."""

    entry: int
    argument_count: int
    headers: Sequence[NDArray[np.int64]]
    arrays: object


def thread_count(tiles: int, tile_cost: float) -> int:
    """The threads that this much work pays for, up to `OUENVS_THREADS` or else this process's cores."""
    worthwhile = _worthwhile(tiles, tile_cost, _HANDOVER)
    return 1 if worthwhile < 2 else min(worthwhile, most_threads())


def most_threads() -> int:
    """`OUENVS_THREADS`, or else this process's cores."""
    if text := os.environ.get("OUENVS_THREADS"):
        return checks.integer("OUENVS_THREADS", int(text) if text.isdecimal() else text, 1)
    return usable_cores()


def _worthwhile(tiles: int, tile_cost: float, thread_cost: float) -> int:
    """Threads are called one by one, so the best number grows as the square root of the work."""
    return min(int((2 * tiles * tile_cost / thread_cost) ** 0.5), tiles)


def piece_count(tiles: int, tile_cost: float, threads: int) -> int:
    """Pieces are short, so that the threads finish together, and what one stage wrote is at hand for the next."""
    each = max(int(tiles * tile_cost / (threads * _PIECE)), 1)
    return 1 if threads == 1 else min(threads * each, tiles)


class Crew:
    """Takes each piece of a batch through some stages. It is called with the arguments of them all, in order.

    If the first stage `may_refuse`, it sees every piece with `only_checks` set before any piece is run. Should it
    return false for one, nothing is run, and the call returns false. Ctrl-C takes effect once all threads are done.
    """

    def __init__(self, stages: Sequence[Stage], tiles: int, tile_cost: float, pieces: int, may_refuse: bool) -> None:
        self._stages, self._threads = stages, len(stages[0].headers)
        self._job = job = aligned_zeros((_RUNS + self._threads * LINE,), np.int64)
        job[:_STAGES] = self._threads, _worthwhile(tiles, tile_cost, _WAKING), tiles, pieces, may_refuse, len(stages)
        place = 0
        for number, stage in enumerate(stages):
            job[_STAGES + 2 * number :][:2] = stage.entry, _ARGUMENTS + place
            job[_RUNS + _HEADERS + number :: LINE] = [header.ctypes.data for header in stage.headers]
            place += stage.argument_count
        if place > MOST_ARGUMENTS:
            raise ValueError(f"kernels that share threads take at most {MOST_ARGUMENTS} arguments, not {place}")
        self._unused, self._lead = (0,) * (MOST_ARGUMENTS - place), _entry_points()[0]

    def __call__(self, *args: Any) -> bool:
        return self._lead(self._job, _desks(os.getpid(), self._threads), args + self._unused)


@cache
def _entry_points() -> tuple[Any, Any]:
    lead: Any = _lead
    serve: Any = _serve
    return lead.compile((WORDS, WORDS, ARGUMENTS)), serve.compile((WORDS, types.int64))


@cache
def _desks(process: int, threads: int) -> NDArray[np.int64]:
    """The address of each thread's desk. The caller, which is thread 0, has none."""
    return np.array([0, *(_desk(process, number).ctypes.data for number in range(1, threads))], np.int64)


@cache
def _desk(process: int, number: int) -> NDArray[np.int64]:
    """Start a helper. A forked child inherits no threads, so each process has its own."""
    desk = aligned_zeros((DESK_SIZE,), np.int64)
    Thread(target=_entry_points()[1], args=(desk, number), name=f"ouenvs-{number}", daemon=True).start()
    return desk


@jit
def _serve(desk: Numbers, thread: int) -> None:
    handover.open_desk(desk)
    lingers = True
    while True:
        _work(words_at(handover.next_job(desk, lingers)), thread)
        lingers = handover.finish_job(desk)


@jit
def _lead(job: Numbers, desks: Numbers, arguments: Any) -> bool:
    threads, runs = job[_THREADS], job + _RUNS
    for place in range(MOST_ARGUMENTS):
        job[_ARGUMENTS + place] = arguments[place]
    for thread in range(1, threads):
        runs[thread * LINE + _IS_TAKEN] = handover.take(words_at(desks[thread]), thread < job[_WORTH_WAKING])
    job[_REFUSED] = False
    for is_checking in range(job[_MAY_REFUSE], -1, -1):
        job[_IS_CHECKING] = is_checking
        for thread in range(threads):
            runs[thread * LINE + _NEXT] = _first_piece(job, thread)
        for thread in range(1, threads):
            if runs[thread * LINE + _IS_TAKEN]:
                handover.offer(words_at(desks[thread]), address_of(job), not is_checking)
        _work(job, 0)
        for thread in range(1, threads):
            if runs[thread * LINE + _IS_TAKEN]:
                handover.take_back(words_at(desks[thread]))
        if job[_REFUSED]:
            break
    for thread in range(1, threads):
        if runs[thread * LINE + _IS_TAKEN]:
            handover.leave(words_at(desks[thread]))
    return not job[_REFUSED]


@inline
def _first_piece(job: Numbers, thread: int) -> int:
    return thread * job[_PIECES] // job[_THREADS]


@inline
def _work(job: Numbers, thread: int) -> None:
    """Do this thread's own pieces, and then any that are left of each other's."""
    for turn in range(job[_THREADS]):
        owner = (thread + turn) % job[_THREADS]
        upcoming, end = job + _RUNS + owner * LINE + _NEXT, _first_piece(job, owner + 1)
        while peek(upcoming) < end:
            piece = count_up(upcoming)
            if piece < end:
                _do_piece(job, job + _RUNS + thread * LINE + _HEADERS, piece)


@inline
def _do_piece(job: Numbers, headers: Numbers, piece: int) -> None:
    is_checking = job[_IS_CHECKING]
    for number in range(1 if is_checking else job[_STAGE_COUNT]):
        stage, header = job + _STAGES + 2 * number, words_at(headers[number])
        header[_PIECE_NUMBER], header[_ONLY_CHECKS] = piece, is_checking
        header[_FIRST], header[_LAST] = piece * job[_TILES] // job[_PIECES], (piece + 1) * job[_TILES] // job[_PIECES]
        if not call_kernel(stage[0], header, job + stage[1]) and is_checking:
            job[_REFUSED] = True
