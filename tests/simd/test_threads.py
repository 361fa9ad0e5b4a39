import multiprocessing
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from hypothesis import given, strategies as st

from ouenvs._simd.memory import as_numbers
from ouenvs._simd.program import Program, Relay, at
from ouenvs._simd.state import Lanes, Notes, Scratch
from ouenvs._simd.vectors import WIDTH


def add_up(header, rounds, amounts, totals):
    """Slowly add each tile's amount to its total, and note which thread did. It refuses a negative amount."""
    batch = at(header, 0)
    for tile in range(batch.first, batch.last):
        if amounts[tile] < 0:
            return False
    for tile in range(batch.first, batch.first if batch.only_checks else batch.last):
        own, total = at(header, tile), totals[tile]
        for _ in range(rounds):
            own.busy[0] = np.sqrt(own.busy[0] + 2)
        totals[tile] = total + amounts[tile]
        as_numbers(own.by)[0] = own.name[0]
    return True


def copy(header, source, target):
    for tile in range(at(header, 0).first, at(header, 0).last):
        target[tile] = source[tile]


def adder(tiles, threads, cost=1e6):
    """`add_up`, in which each thread's `name` is its number."""
    fields = {"by": Lanes(tiles * WIDTH), "busy": Scratch(1), "name": Notes(1)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OUENVS_THREADS", str(threads))
        program = Program(add_up, (int, "i8", "i8"), tiles * WIDTH, [fields], cost, may_refuse=True)
    assert program.run
    for number, (_, arrays) in enumerate(program._bound):
        arrays["name"][0] = number
    return program


def workers_in_a_long_call(threads):
    """Helpers begin late, or not at all, on a busy machine. So this tries until all have taken part."""
    program, workers, deadline = adder(60, threads), set(), time.monotonic() + 30
    while len(workers) < threads and time.monotonic() < deadline:
        program.run(20_000, np.ones(60, "i8"), np.zeros(60, "i8"))
        workers |= set(program.fields["by"].data[:, 0, 0].tolist())
    return workers


@given(st.integers(1, 200), st.integers(1, 5), st.sampled_from([100, 1e3, 1e6]), st.sampled_from([0, 50, 2000]))
def test_each_tile_is_done_once_before_the_call_returns(tiles, threads, cost, rounds):
    program, amounts, totals = adder(tiles, threads, cost), np.arange(tiles), np.zeros(tiles, "i8")
    for call in range(1, 9):
        assert program.run(rounds, amounts, totals)
        assert (totals == call * amounts).all()


@given(st.integers(0, 49), st.integers(1, 4))
def test_one_unfit_tile_stops_them_all(unfit, threads):
    program, amounts, totals = adder(50, threads), np.ones(50, "i8"), np.zeros(50, "i8")
    amounts[unfit] = -1
    assert not program.run(10, amounts, totals)
    assert not totals.any()
    assert program.run(10, abs(amounts), totals)
    assert (totals == 1).all()


def test_no_call_is_lost_while_helpers_fall_asleep_and_wake(monkeypatch):
    monkeypatch.setenv("OUENVS_THREADS", "3")
    relay = Relay(adder(40, 3), Program(copy, ("i8", "i8"), 40 * WIDTH, [], 1))
    ones, totals, copies = np.ones(40, "i8"), np.zeros(40, "i8"), np.zeros(40, "i8")
    for call, gap in enumerate(np.random.default_rng(0).uniform(0, 2e-4, 3000), 1):
        relay.run(20, ones, totals, totals, copies)
        assert (copies == call).all()
        end = time.perf_counter() + gap
        while time.perf_counter() < end:
            pass


def test_callers_in_several_threads_share_the_helpers():
    def count(program):
        totals = np.zeros(30, "i8")
        for _ in range(500):
            program.run(100, np.ones(30, "i8"), totals)
        return set(totals.tolist())

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count, [adder(30, 3) for _ in range(4)])) == [{500}] * 4


def test_helpers_take_part_and_then_sleep():
    assert workers_in_a_long_call(3) == {0, 1, 2}
    helpers = {thread.native_id for thread in threading.enumerate() if thread.name.startswith("ouenvs-")}

    def seconds_used():
        return sum(each.user_time + each.system_time for each in psutil.Process().threads() if each.id in helpers)

    before = seconds_used()
    time.sleep(0.5)
    assert seconds_used() - before < 0.05


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_forked_child_has_helpers_of_its_own():
    assert workers_in_a_long_call(2) == {0, 1}
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(workers_in_a_long_call, (2,)) == {0, 1}


def test_too_many_arguments_are_refused(monkeypatch):
    monkeypatch.setenv("OUENVS_THREADS", "2")
    monkeypatch.setattr("ouenvs._simd.threads.MOST_ARGUMENTS", 2)
    with pytest.raises(ValueError, match="at most 2 arguments, not 3"):
        adder(10, 2)
