import json
import subprocess
import sys

import pandas as pd
import pytest

from ouagents.cli.main import app
from ouagents.sweep import as_table, missing, plan, run_sweep

QUICK = {"n_envs": 32, "n_steps": 16, "batch_size": 256, "width": 16, "steps": 8000}


def test_a_rerun_does_only_what_is_missing(tmp_path):
    def runs(seeds):
        return plan("OUDiscover-v0", seeds, {"sigma": [2, 10]}, {}, "ppo", ["greedy"], 50)

    first = as_table(run_sweep(runs([0]), tmp_path))
    assert first["steps"][0] < first["steps"][1] / 2
    stamps = {path: path.stat().st_mtime_ns for path in tmp_path.glob("*/result.json")}
    assert [run.seed for run in missing(runs([0, 1]), tmp_path)] == [1, 1]
    both = as_table(run_sweep(runs([0, 1]), tmp_path, workers=1))
    pd.testing.assert_frame_equal(both[both["seed"] == 0].reset_index(drop=True), first)
    assert {path: path.stat().st_mtime_ns for path in stamps} == stamps


def test_a_dask_cluster_that_loses_a_worker_gives_the_local_numbers(tmp_path):
    pytest.importorskip("stable_baselines3")
    distributed = pytest.importorskip("distributed")
    runs = plan("OUDiscover-v0", [0, 1, 2], {"learning_rate": [0.001, 0.01]}, QUICK, "ppo", None, 100)
    local = as_table(run_sweep(runs, tmp_path / "local", workers=1))
    assert local["steps"].nunique() > 3

    # The scheduler's and the workers' ports are all on the loopback address.
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        words = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--nthreads", "1"]
        words += ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-nanny", "--no-dashboard"]
        workers = [
            subprocess.Popen([*words, "--name", str(i)], cwd=tmp_path, stderr=subprocess.DEVNULL) for i in range(2)
        ]
        busy_when_killed = []

        def kill_one(_):
            if not busy_when_killed:
                (victim,) = (w for w in cluster.scheduler.workers.values() if str(w.name) == "0")
                busy_when_killed.append(bool(victim.processing))
                workers[0].kill()

        try:
            cluster.wait_for_workers(2, timeout=60)
            remote = as_table(run_sweep(runs, tmp_path / "dask", scheduler=cluster.scheduler_address, advance=kill_one))
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert busy_when_killed == [True]
    pd.testing.assert_frame_equal(remote, local, check_exact=True)
    for run in runs:
        assert (tmp_path / "dask" / run.name / "policy.npz").read_bytes() == (
            tmp_path / "local" / run.name / "policy.npz"
        ).read_bytes()


def test_the_command_with_repeated_keys_and_unlike_runs(tmp_path, capsys):
    words = [
        "sweep",
        "OUDiscover-v0",
        "--policies",
        "greedy",
        "--seeds",
        "0",
        "--episodes",
        "5",
        "--out",
        str(tmp_path),
    ]
    words += ["--vary", "observer=normative", "--vary", "observer=null", "--set", "strengths=-1,0,1"]
    app(words, standalone_mode=False)
    assert "observer=null" in capsys.readouterr().out
    app([*words, "--json"], standalone_mode=False)
    rows = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)
    assert [(row["observer"], "bits" in row) for row in rows] == [("normative", True), (None, False)]
    assert pd.read_csv(tmp_path / "sweep.csv")["steps_high"].tolist() == pytest.approx(
        [row["steps_ci"][1] for row in rows]
    )
