"""How a caller hands a job to a helper thread, and takes it back, through the words of the helper's desk.

Waking a thread takes as long as stepping a thousand envs. So a helper stays awake for a moment after a job, in case
another follows. If none does, it tries that less and less often, and a caller that is busy between its calls is left
its cores. Nobody waits for a helper that has not begun: its offer is simply withdrawn.
"""

from ouenvs._simd.compiler import inline
from ouenvs._simd.memory import Numbers
from ouenvs._simd.native import acquire, change, new_lock, pause, peek, release

LINE = 16  # words that lie so far apart never share a cache line
DESK_SIZE = 2 * LINE
_STATE, _JOB, _LINGERS, _ALARM, _FINISH = range(5)  # the last two are locks, on which the helper and its caller sleep
_TAKEN, _MISSES = LINE, LINE + 1  # for callers alone
_STARTING, _AWAKE, _ASLEEP, _OFFERED, _WORKING, _AWAITED = range(6)
_PAUSES = 4000  # for which a thread stays awake: about 0.1 ms
_RAREST_TRY = 64


@inline
def _outlasts(desk: Numbers, state: int) -> bool:
    """Stay awake while the desk is in this state, and say if it still is after that moment."""
    for _ in range(_PAUSES):
        if peek(desk + _STATE) != state:
            return False
        pause()
    return True


# The helper's side.


@inline
def open_desk(desk: Numbers) -> None:
    """Make the locks, and let callers in."""
    for lock in range(_ALARM, _FINISH + 1):
        desk[lock] = new_lock()
        acquire(desk[lock], 1)
    change(desk + _STATE, _STARTING, _AWAKE)


@inline
def next_job(desk: Numbers, lingers: bool) -> int:
    """Wait for an offer, and accept it."""
    while True:
        if (not lingers or _outlasts(desk, _AWAKE)) and change(desk + _STATE, _AWAKE, _ASLEEP):
            acquire(desk[_ALARM], 1)
        if change(desk + _STATE, _OFFERED, _WORKING):
            return desk[_JOB]
        lingers = True


@inline
def finish_job(desk: Numbers) -> bool:
    """Let the caller go on. Returns whether to stay awake."""
    lingers = desk[_LINGERS] > 0
    if not change(desk + _STATE, _WORKING, _AWAKE):
        change(desk + _STATE, _AWAITED, _AWAKE)
        release(desk[_FINISH])
    return lingers


# The caller's side: `take`, then `offer` and `take_back` for each round of a job, and then `leave`.


@inline
def take(desk: Numbers, is_worth_waking: bool) -> bool:
    """Reserve a helper, unless another caller has it, or it sleeps and is better left so."""
    if peek(desk + _STATE) == _STARTING or not change(desk + _TAKEN, 0, 1):
        return False
    desk[_MISSES] = desk[_MISSES] + 1 if peek(desk + _STATE) == _ASLEEP else 0
    if is_worth_waking or _should_linger(desk):
        return True
    leave(desk)
    return False


@inline
def _should_linger(desk: Numbers) -> bool:
    """When it was found awake, or asleep for the 1st, 2nd, 4th, 8th ... time running."""
    misses = desk[_MISSES]
    return misses & (misses - 1) == 0 or misses % _RAREST_TRY == 0


@inline
def offer(desk: Numbers, job: int, is_last_round: bool) -> None:
    """Put a job's address on the desk."""
    desk[_JOB], desk[_LINGERS] = job, not is_last_round or _should_linger(desk)
    if not change(desk + _STATE, _AWAKE, _OFFERED):
        change(desk + _STATE, _ASLEEP, _OFFERED)
        release(desk[_ALARM])


@inline
def take_back(desk: Numbers) -> None:
    """Return once the helper has finished the job, or can no longer begin it."""
    if change(desk + _STATE, _OFFERED, _AWAKE):
        return
    if _outlasts(desk, _WORKING) and change(desk + _STATE, _WORKING, _AWAITED):
        acquire(desk[_FINISH], 1)


@inline
def leave(desk: Numbers) -> None:
    """Free the helper for other callers."""
    change(desk + _TAKEN, 1, 0)
