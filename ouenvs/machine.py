"""The cores and the memory that this process may use. In a container or a cluster job they are less than the host's."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

_MEMBERSHIPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def usable_cores() -> int:
    """The cores that this process may run on, or its control groups' quota of them if that is less."""
    return min([os.process_cpu_count() or 1, *_quotas(_GROUPS, int(time.monotonic()))])


@lru_cache(maxsize=1)
def _quotas(groups: Path, second: int) -> list[int]:
    """Read at most once a second, since that takes longer than a short kernel does."""
    names = ("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us")
    limits = (limit for files in names for limit in _group_files("cpu", files))
    return [math.ceil(int(quota) / int(period)) for quota, period in limits if quota.isdecimal()]


def free_memory() -> int:
    """The bytes that the host has free, or what is left under a control group's limit if that is less."""
    import psutil

    free = [psutil.virtual_memory().available]
    for files, cache in (
        (("memory.max", "memory.current", "memory.stat"), "inactive_file"),
        (("memory.limit_in_bytes", "memory.usage_in_bytes", "memory.stat"), "total_inactive_file"),
    ):
        for limit, used, *statistics in _group_files("memory", files):
            if limit.isdecimal():  # cached files count as used, but give way
                free.append(int(limit) - int(used) + int(statistics[statistics.index(cache) + 1]))
    return min(free)


def _group_files(controller: str, files: tuple[str, ...]) -> Iterator[list[str]]:
    """The words in these files, for each of Linux's control groups, version 1 or 2, that this process is within."""
    for line in _MEMBERSHIPS.read_text().splitlines() if _MEMBERSHIPS.exists() else ():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            for each in (group, *group.parents):
                with suppress(OSError):
                    yield " ".join((_GROUPS / controllers / each / name).read_text() for name in files).split()
