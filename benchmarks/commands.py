"""Whole commands, from start to finish."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import ouenvs
from timing import Table, duration

FIRST_STEP = "import gymnasium as gym; e = gym.make('ouenvs:OUDiscover-v0'); e.reset(); e.step(e.action_space.sample())"
RECORD = """
import gymnasium as gym, ouenvs
env = ouenvs.RecordEpisodes(gym.make("OUIdentify-v0"), "recording")
for seed in range(23):
    env.reset(seed=seed)
    while not env.step(env.action_space.sample())[2]: pass
env.close()
"""


def _run(words: list[str], folder: Path, **variables: str) -> tuple[float, float]:
    """Seconds, and the peak memory in MB of it and its workers together."""
    program = sys.executable if words[0] == "python" else str(Path(sys.executable).with_name(words[0]))
    start = time.perf_counter()
    with tempfile.TemporaryFile() as output:
        child = subprocess.Popen(
            [program, *words[1:]], cwd=folder, env=os.environ | variables, stdout=output, stderr=output
        )
        peak = 0
        process = psutil.Process(child.pid)
        while True:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(0.02)
                break
        if child.returncode:
            output.seek(0)
            raise RuntimeError(f"{words} failed: {output.read().decode()}")
    return time.perf_counter() - start, peak / 1e6


def commands(data: Path | None) -> Table:
    """Each is run twice, or five times if it is quick, and its best time is kept."""
    typed = [
        "ouenvs --help",
        "ouagents --help",
        "ouenvs list",
        "ouagents compare",
        "ouagents compare --episodes 100000 --policies greedy,ppo",
        "ouagents compare --out plots --overwrite",
        "ouagents compare OUDiscoverLarge-v0",
        "ouagents compare OUControlBelief-v0",
        "ouagents compare BuckleExperiment-v0",
        "ouagents benchmark --policies ppo",
        "ouagents benchmark --policies ppo-graph",
        "ouagents benchmark",
        "ouagents train OUDiscover-v0 --out run{}",
        "ouagents sweep OUDiscover-v0 --seeds 0,1 --steps 200000 --out sweep{}",
        "ouagents watch OUDiscover-v0 greedy --out watch.gif --overwrite",
        "ouenvs replay recording --episode 0 --out replay.mp4 --overwrite",
        "ouenvs infer 450-rows.csv",
        "ouenvs infer 1000000-rows.csv",
        "ouenvs fit recording",
        "ouenvs study check study",
        "ouenvs study simulate study --out people{}",
        "ouenvs recover ou --people 10 --samples 1",
        "ouenvs replicate buckle",
        *([f"ouenvs {name} data.RData" for name in ("fit", "summarise", "replicate ou --data")] if data else []),
    ]
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for steps in (450, 10**6):
            values = ouenvs.simulate(np.diag([1, -1], 1), steps - 1, seed=0).values
            pd.DataFrame(values, columns=list("xyz")).to_csv(
                folder / f"{steps}-rows.csv", index=False, float_format="%.3f"
            )
        if data:
            (folder / "data.RData").symlink_to(data.resolve())
        _run(["python", "-c", RECORD], folder)
        _run(["ouenvs", "study", "new", "study", "--from", "ou"], folder)
        cases = {"import, `gym.make` and a first step": ["python", "-c", FIRST_STEP]}
        for label, words in (cases | {f"`{line.replace('{}', '')}`": line.split() for line in typed}).items():
            runs = [_run([word.format(turn) for word in words], folder) for turn in range(2)]
            runs += [_run([word.format(turn) for word in words], folder) for turn in range(2, 5) if min(runs)[0] < 2]
            rows.append([label, duration(min(runs)[0]), f"{min(runs)[1]:.0f} MB"])
        seconds, memory = _run(["ouagents", "compare"], folder, NUMBA_CACHE_DIR=str(folder / "cache"))
        rows.insert(5, ["the same, with nothing compiled yet", duration(seconds), f"{memory:.0f} MB"])
    return ["Command", "Time", "Memory"], rows
