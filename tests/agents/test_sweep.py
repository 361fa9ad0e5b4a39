import json
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import ouagents
from ouagents.cli.main import app
from ouagents.sweep import as_begun, as_table, missing, plan, run_sweep
from ouenvs.storage import locked

HERE = Path(__file__).parent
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


def write_policy(folder, grip):
    """A policy whose own file never changes."""
    (folder / "swept.py").write_text("from swept_grip import GRIP\ndef act(obs): return obs[:, :6] * 0 + GRIP")
    (folder / "swept_grip.py").write_text(f"GRIP = {grip}")


def steps_with(grip):
    return ouagents.evaluate("OUDiscover-v0", lambda obs: obs[:, :6] * 0 + grip, 5)["steps"].mean()


def test_changed_code_gives_new_numbers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for grip in (0, 0.75):
        write_policy(tmp_path, grip)
        runs = plan("OUDiscover-v0", [0], {}, {}, "ppo", ["swept.py:act", "swept:act"], 5)
        assert [row["steps"] for row in run_sweep(runs, tmp_path / "out", workers=1)] == [steps_with(grip)] * 2
    assert steps_with(0) != steps_with(0.75)


def test_a_changed_card_or_flag_is_evaluated_again(tmp_path):
    folder = shutil.copytree(HERE / "policy_v1", tmp_path / "policy")
    card = json.loads((folder / "card.json").read_text())

    def runs(flag=None, **changes):
        (folder / "card.json").write_text(json.dumps(card | changes))
        return plan("BuckleStream-v0", [0], {}, {}, "ppo", [str(folder)], 5, flag)

    run_sweep(runs(), tmp_path)
    for changes in ({"activation": "tanh"}, {"head": "squashed"}, {"deterministic": True}, {"flag": True}):
        assert missing(runs(**changes), tmp_path)
    assert not missing(runs(note="mine"), tmp_path)
    (tmp_path / runs()[0].name / "result.json").write_text("")
    assert missing(runs(), tmp_path)


def test_a_version_1_sweep_is_evaluated_again_but_not_trained(tmp_path):
    shutil.copytree(HERE / "sweep_v1", tmp_path, dirs_exist_ok=True)
    tiny = {"n_envs": 16, "n_steps": 16, "batch_size": 128, "width": 4, "depth": 1, "steps": 500}
    (run,) = runs = as_begun(plan("OUDiscover-v0", [0], {}, tiny, "ppo", None, 20), tmp_path)
    (row,) = run_sweep(runs, tmp_path)
    for name in ("policy.npz", "curve.csv"):  # a new training's curve would have other columns
        assert (tmp_path / run.name / name).read_bytes() == (HERE / "sweep_v1" / run.name / name).read_bytes()
    assert row["steps"] == ouagents.evaluate("OUDiscover-v0", tmp_path / run.name, 20)["steps"].mean()
    assert "deterministic" in json.loads((tmp_path / run.name / "card.json").read_text())
    assert not missing(runs, tmp_path)


def test_a_version_1_sweep_of_scripted_policies_is_finished(tmp_path):
    shutil.copytree(HERE / "scripted_sweep_v1", tmp_path, dirs_exist_ok=True)
    runs = plan("OUDiscover-v0", [0, 1], {"sigma": [3]}, {}, "ppo", ["greedy"], 5)
    assert [run.seed for run in missing(runs, tmp_path)] == [1]
    stored = json.loads((HERE / "scripted_sweep_v1" / runs[0].name / "result.json").read_text())["figures"]
    assert run_sweep(runs[:1], tmp_path)[0].items() >= stored.items()


def test_a_folder_that_is_not_free_is_refused(tmp_path):
    runs = plan("OUDiscover-v0", [0], {}, {}, "ppo", ["greedy"], 5)
    with locked(tmp_path), pytest.raises(BlockingIOError, match="another run"):
        run_sweep(runs, tmp_path)
    (tmp_path / "sweep.csv").write_text("my,own\n")
    with pytest.raises(FileExistsError, match="not written by sweep"):
        run_sweep(runs, tmp_path)
    assert (tmp_path / "sweep.csv").read_text() == "my,own\n"


def test_a_scheduler_without_the_package_that_is_then_lost(tmp_path, capfd, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(sys, "path", list(sys.path))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"tcp://127.0.0.1:{free.getsockname()[1]}"
    code = "import sys; sys.modules.update(ouenvs=None, ouagents=None)\n"
    code += "from distributed.cli.dask_scheduler import main; main()"
    local = ["--dashboard-address", "127.0.0.1:0", "--no-dashboard", "--host"]
    working = ["-m", "distributed.cli.dask_worker", address, "--nthreads", "1", "--no-nanny", *local, "127.0.0.1"]
    processes = [
        subprocess.Popen([sys.executable, *words], cwd=tmp_path, stderr=subprocess.DEVNULL)
        for words in (["-c", code, *local, address], working)
    ]
    try:
        for grip in (0, 0.75):  # the worker outlives the change
            write_policy(tmp_path, grip)
            runs = plan("OUDiscover-v0", [0], {}, {}, "ppo", [f"{tmp_path}/swept.py:act"], 5)
            assert run_sweep(runs, tmp_path / "out", scheduler=address)[0]["steps"] == steps_with(grip)
        runs = plan("OUDiscover-v0", range(30), {}, {}, "ppo", ["passive"], 2000)
        with pytest.raises(ConnectionError, match="was lost"):
            run_sweep(runs, tmp_path / "out", scheduler=address, advance=lambda _: processes[0].kill())
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert 0 < len(missing(runs, tmp_path / "out")) < 30
    assert "Traceback" not in capfd.readouterr().err
