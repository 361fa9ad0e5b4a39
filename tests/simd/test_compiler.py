import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import numba
from numba.core.codegen import CPUCodeLibrary

import ouenvs
from ouenvs._simd.compiler import inline

STEP = "import ouenvs; print(ouenvs.simulate([[0, 0], [0, 0]], 1, sigma=0, start=50).values[1, 0])"


def run_copy(folder, code, **variables):
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"} | variables
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def copy_package(folder):
    return shutil.copytree(
        Path(ouenvs.__file__).parent, folder / "ouenvs", ignore=shutil.ignore_patterns("__pycache__")
    )


def test_a_change_in_a_callee_is_not_hidden_by_the_cache(tmp_path):
    callee = copy_package(tmp_path) / "_simd" / "functions.py"
    assert run_copy(tmp_path, STEP) == ["45.0"]
    assert list(tmp_path.rglob("*.nbc"))
    callee.write_text(callee.read_text().replace("return min(max(x, low), high)", "return 2 * x"))
    assert run_copy(tmp_path, STEP) == ["90.0"]


def test_runs_with_no_writable_cache(tmp_path):
    # Files where the folders should be stop even root from writing.
    for folder in [path for path in copy_package(tmp_path).rglob("*") if path.is_dir()]:
        (folder / "__pycache__").touch()
    (tmp_path / "home").touch()
    code = "import gymnasium as gym; e = gym.make('ouenvs:OUControl-v0'); e.reset(); print(e.step([0, 0])[1])"
    assert run_copy(tmp_path, code, HOME=str(tmp_path / "home"), XDG_CACHE_HOME=str(tmp_path / "home")) == ["0.0"]
    assert not list(tmp_path.rglob("*.nbc"))


def test_a_damaged_or_unwritable_cache_is_passed_over(tmp_path):
    code = "import ouenvs; print(ouenvs.RescorlaWagner().run([1], [1]).q_observed[0])"
    run = partial(run_copy, tmp_path, code, NUMBA_CACHE_DIR=str(tmp_path))
    assert run() == ["0.125"]
    (build,) = tmp_path.rglob("*.nbc")
    whole, written = build.read_bytes(), build.stat().st_mtime_ns
    assert run() == ["0.125"]
    assert build.stat().st_mtime_ns == written
    for damaged in (b"", whole[:2000] + bytes(500) + whole[2500:]):
        build.write_bytes(damaged)
        assert run() == ["0.125"]
        assert build.read_bytes() != damaged
    build.unlink()
    build.mkdir()  # not even root can write there
    assert run() == ["0.125"]


def test_what_is_inlined_is_optimised_only_within_its_kernel(monkeypatch):
    optimised, optimise = [], CPUCodeLibrary._optimize_final_module
    monkeypatch.setattr(CPUCodeLibrary, "_optimize_final_module", lambda it: (optimised.append(it.name), optimise(it)))

    @inline
    def inner(x):
        return 2 * x

    def outer(x):
        return inner(x) + 1

    assert numba.njit(outer)(3) == 7
    assert {name.rpartition(".")[2] for name in optimised} & {"inner", "outer"} == {"outer"}
