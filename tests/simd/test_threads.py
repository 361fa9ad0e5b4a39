import threading

import pytest

from ouenvs._simd.threads import Crew


@pytest.mark.parametrize(("helpers_are_late", "last_sizes"), [(True, [63, 33, 34]), (False, [43, 43, 44])])
def test_tiles_move_to_whoever_finishes_first_and_each_is_done_once(helpers_are_late, last_sizes):
    assigned, own_done, helped = [], threading.Semaphore(0), threading.Semaphore(0)
    pause = threading.Event().wait

    def own():
        if helpers_are_late:
            own_done.release(2)
        else:
            helped.acquire(), helped.acquire(), pause(0.001)
        return "first"

    def other():
        return (own_done.acquire(), pause(0.001)) if helpers_are_late else helped.release()

    crew = Crew([own, other, other], 130, 2000, assigned.append)
    assert {crew() for _ in range(400)} == {"first"}
    assert all([tile for share in shares for tile in share] == list(range(130)) for shares in assigned)
    assert list(map(len, assigned[-1])) == last_sizes
