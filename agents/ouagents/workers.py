"""Making calls in other processes: this machine's, or a Dask cluster's."""

import logging
import multiprocessing
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, as_completed
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from ouenvs import checks
from ouenvs.machine import usable_cores

Call = Callable[[], Any]
Finished = Generator[tuple[int, Future[Any]]]


def finish(
    calls: Sequence[Call],
    keep: Callable[[int, Any], None],
    out: Path | None,
    workers: int | None,
    scheduler: str | None,
    advance: Callable[[int], None],
) -> None:
    """Make the calls on a cluster, or else on this machine's cores. One that fails does not stop the others.

    As each ends, `keep` gets its index and its result, to save in `out`, and `advance` its index.
    """
    failures = []
    with closing(on_cores(calls, workers) if scheduler is None else on_cluster(calls, scheduler)) as finished:
        for index, future in finished:
            if error := future.exception():
                failures.append(error)
            else:
                keep(index, future.result())
            advance(index)
    if failures:
        kept = f", and the rest are kept in {out}" if out else ""
        raise ValueError(
            f"{len(failures)} of {len(calls)} runs failed{kept}. "
            f"The first gave {type(failures[0]).__name__}: {failures[0]}"
        )


def on_cores(calls: Sequence[Call], workers: int | None) -> Finished:
    """Each call's index and future as it ends, from `workers` new processes: by default, one for each usable core."""
    count = min(len(calls), usable_cores() if workers is None else workers)
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"))
    try:
        futures = {pool.submit(call): index for index, call in enumerate(calls)}
        yield from ((futures[future], future) for future in as_completed(futures))
    finally:
        pool.shutdown(cancel_futures=True)


def on_cluster(calls: Sequence[Call], scheduler: str) -> Finished:
    """Each call's index and future as it ends, from the workers of the Dask scheduler at an address."""
    distributed = checks.extra("distributed", "cluster")
    with ExitStack() as stack:
        for log in map(logging.getLogger, ("distributed", "distributed.client")):  # they report each broken connection
            stack.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL)
        try:
            client = stack.enter_context(distributed.Client(scheduler, timeout=15))
        except OSError:
            raise OSError(f"no Dask scheduler answers at {scheduler}: start one with `dask scheduler`") from None
        # The scheduler unpickles every task. As bytes, ours are opened by the workers alone.
        executor, sealed = client.get_executor(pure=False), (pickle.dumps(_Sealed(call)) for call in calls)
        futures = {executor.submit(pickle.loads, each): index for index, each in enumerate(sealed)}
        for future in as_completed(futures):
            if future.cancelled():
                raise ConnectionError(
                    f"the Dask scheduler at {scheduler} was lost: finished runs are kept, and a rerun does the rest"
                )
            yield futures[future], future


class _Sealed:
    """Unpickles as the result of a call."""

    def __init__(self, call: Call) -> None:
        self.call = call

    def __reduce__(self) -> tuple[Call, tuple[()]]:
        return self.call, ()


def afresh(call: Call) -> Any:
    """Make a call in a new interpreter, since a Dask worker keeps the modules that it imported for earlier sweeps."""
    code = (
        "import pathlib, pickle, sys\n"
        "pathlib.Path(sys.argv[1]).write_bytes(pickle.dumps(pickle.load(sys.stdin.buffer)))"
    )
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder) / "result"
        done = subprocess.run(  # `multiprocessing` allows a Dask worker no children
            [sys.executable, "-c", code, result],
            input=pickle.dumps(_Sealed(call)),
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        if done.returncode:
            last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise ChildProcessError(last_line or f"exit status {done.returncode}")
        return pickle.loads(result.read_bytes())
