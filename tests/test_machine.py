import os

import gymnasium as gym
import pytest

from ouenvs import machine

GB = 10**9
VERSIONS = {
    2: (
        "0::/job/task\n",
        {
            "job/cpu.max": "150000 100000",
            "job/task/cpu.max": "max 100000",
            "job/memory.max": GB,
            "job/memory.current": GB // 2,
            "job/memory.stat": f"anon 5\ninactive_file {GB // 10}",
            "job/task/memory.max": "max",
            "job/task/memory.current": 7,
            "job/task/memory.stat": "inactive_file 0",
        },
    ),
    # Inside a container, the group's own folder is mounted as the root.
    1: (
        "4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n1:pids:/\n",
        {
            "cpu,cpuacct/cpu.cfs_quota_us": 150000,
            "cpu,cpuacct/cpu.cfs_period_us": 100000,
            "memory/memory.limit_in_bytes": GB,
            "memory/memory.usage_in_bytes": GB // 2,
            "memory/memory.stat": f"inactive_file 3\ntotal_inactive_file {GB // 10}",
        },
    ),
}


@pytest.mark.parametrize("version", VERSIONS)
def test_a_containers_limits_count(version, tmp_path, monkeypatch):
    memberships, files = VERSIONS[version]
    for name, text in {"self": memberships, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n".replace("\n\n", "\n"))
    monkeypatch.setattr(machine, "_MEMBERSHIPS", tmp_path / "self")
    monkeypatch.setattr(machine, "_GROUPS", tmp_path)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    assert (machine.usable_cores(), machine.free_memory()) == (2, 0.6 * GB)
    with pytest.raises(ValueError, match="600 MB is free"):
        gym.make_vec("OUIntervene-v0", 2**21)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 1)
    assert machine.usable_cores() == 1
