import json
import shutil
import sys
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import ouagents
import ouenvs
from ouagents.benchmarking import runs
from ouagents.benchmarking.suite import Suite
from ouagents.cli.main import app
from ouagents.policies.catalog import SHIPPED
from ouagents.policies.network import SavedPolicy

ROOT = Path(__file__).parents[2]
RACE, STREAM = "OUDiscover-v0", "BuckleStream-v0"
SMALL = {
    "format": "ouagents-suite",
    "version": 1,
    "name": "small",
    "tasks": [
        {"id": RACE, "capability": "racing", "episodes": 20, "ceiling": 9.5, "reference": 8.3},
        {"id": STREAM, "capability": "watching", "episodes": 30, "ceiling": 60, "reference": 20},
    ],
    "transfer": [
        {"id": RACE, "capability": "size", "episodes": 10, "ceiling": 3.2, "reference": 2, "arguments": {"n": 2}}
    ],
    "left_out": {"OUIdentify-v0": "Random play is perfect."},
}


@pytest.fixture
def suite(tmp_path):
    (tmp_path / "suite.json").write_text(json.dumps(SMALL))
    return tmp_path / "suite.json"


@pytest.fixture
def played(monkeypatch):
    """The id of each evaluation that is really run."""
    ids, real = [], runs.run_episodes
    monkeypatch.setattr(runs, "run_episodes", lambda env, *rest: ids.append(env.name) or real(env, *rest))
    return ids


def test_the_suite_agrees_with_its_tasks_and_with_the_leaderboard():
    suite, boards = Suite.load(), json.loads((ROOT / "docs" / "leaderboard.json").read_text())
    for entry in suite.tasks + suite.transfer:
        assert entry.ceiling == pytest.approx(gym.make(entry.id, **entry.arguments).unwrapped.ceiling, abs=1e-4)
        (row,) = (row for row in boards[entry.name]["rows"] if row["policy"] == entry.reference_policy)
        assert entry.score(row.get("adjusted", row["return"])) == pytest.approx(1, abs=1e-3)
    assert "OUDiscoverLocal-v0" in suite.left_out
    assert sorted([*suite.left_out, *(task.id for task in suite.tasks)]) == sorted(ouenvs.IDS)


def test_the_leaderboard_follows_its_results_and_ranks_no_local_race(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "docs")
    from leaderboard_page import page

    text = (ROOT / "docs" / "leaderboard.md").read_text(encoding="utf-8")
    assert text == page(Suite.load(), json.loads((ROOT / "docs" / "leaderboard.json").read_text()))
    opening, local = text.partition("\n## ")[0], text.partition("### OUDiscoverLocal-v0")[2].partition("###")[0]
    assert opening.count("\n| --- |") == opening.count("![") == 1
    assert "| graph right |" in local and "| return |" not in local and "| − greedy |" not in local


@pytest.mark.parametrize(("settings", "warns"), [([], True), (["--set", "gain=truth"], False)])
def test_compare_warns_against_ranking_the_local_race(settings, warns, capsys):
    app(
        ["compare", "OUDiscoverLocal-v0", "--policies", "round-robin", "--episodes", "2", *settings],
        standalone_mode=False,
    )
    assert ("Do not rank" in capsys.readouterr().out) == warns


def test_the_command_scores_what_evaluate_returns(suite, tmp_path, capsys):
    words = ["benchmark", "--policies", "random,ppo", "--seed", "3", "--suite", str(suite)]
    app([*words, "--json"], standalone_mode=False)
    printed = capsys.readouterr()
    random, ppo = json.loads(printed.out, parse_constant=pytest.fail)
    assert "100%" in printed.err
    race, stream = (
        ouagents.evaluate(name, "random", count, 3)["return"].mean() for name, count in ((RACE, 20), (STREAM, 30))
    )
    assert [each["return"] for each in random["tasks"].values()] == [race, stream]
    assert random["score"] == pytest.approx((1.2 / (9.5 - race) + 40 / (60 - stream)) / 2)
    assert random["score_ci"][0] < random["score"] < random["score_ci"][1]
    assert random["capabilities"]["racing"]["score"] == random["tasks"][RACE]["score"]
    assert random["transfer"][f"{RACE} n=2"]["return"] == ouagents.evaluate(RACE, "random", 10, 3, n=2)["return"].mean()
    assert (ppo["tasks"][STREAM]["return"], ppo["tasks"][STREAM]["score"]) == (None, 0)
    assert "inputs" in ppo["transfer"][f"{RACE} n=2"]["refused"]
    assert ppo["score"] == pytest.approx(ppo["tasks"][RACE]["score"] / 2)

    app([*words, "--out", str(tmp_path / "out")], standalone_mode=False)
    assert "ppo cannot play 1 of 2 tasks" in capsys.readouterr().out
    assert json.loads((tmp_path / "out" / "summary.json").read_text()) == [random, ppo]
    assert len(pd.read_csv(tmp_path / "out" / "scores.csv")) == 6
    assert (tmp_path / "out" / "scores.png").stat().st_size > 10_000


def test_a_rerun_plays_only_what_is_missing_damaged_or_changed(suite, tmp_path, played, monkeypatch):
    monkeypatch.setattr("ouagents.plots.plot_scores", lambda result, path: None)
    run, mine = partial(ouagents.benchmark, suite=suite, out=tmp_path, transfer=False), tmp_path / "mine"
    (shipped := SavedPolicy.load(SHIPPED / RACE)).save(mine)
    first = run(["random", mine]).summary()
    assert run(["random", mine]).summary() == first and played == [RACE, STREAM, RACE]
    for path in tmp_path.glob(f"runs/{STREAM}*/*.json"):
        path.write_text(path.read_text().replace('"return": ', '"return": 1'))
    assert run(["random", mine]).summary() == first and played[3:] == [STREAM]
    shipped.playing(False).save(mine)
    assert run([mine]).summary()[0]["score"] != first[1]["score"]
    assert run("random", seed=1).summary()[0]["score"] != first[0]["score"]
    (tmp_path / "scores.csv").write_text("my,own\n")
    with pytest.raises(FileExistsError, match="never overwritten"):
        run("random")


def test_a_folder_of_runs_plays_each_on_its_own_task(suite, tmp_path):
    shipped, stream = SavedPolicy.load(SHIPPED / RACE), SavedPolicy.load(Path(__file__).parent / "policy_v1")
    other = SavedPolicy([(weight[::-1].copy(), bias) for weight, bias in shipped.layers], shipped.card | {"seed": 9})
    for name, policy in {"a": shipped, "deep/b": other, "copy": shipped, "c": stream}.items():
        policy.save(tmp_path / "runs" / name)
    table = ouagents.benchmark(tmp_path / "runs", suite=suite, transfer=False).runs
    returns = [ouagents.evaluate(RACE, each, 20)["return"].mean() for each in (shipped, other)]
    assert table["return"].tolist() == [*returns, ouagents.evaluate(STREAM, stream, 30)["return"].mean()]
    by_hand = ouagents.benchmark({"mine": {RACE: [shipped, other], STREAM: stream}}, suite=suite, transfer=False)
    assert by_hand.runs["score"].tolist() == table["score"].tolist()

    SavedPolicy(other.layers, other.card | {"algo": "sac"}).save(tmp_path / "runs" / "d")
    with pytest.raises(ValueError, match="differ in their algo"):
        ouagents.benchmark(tmp_path / "runs", suite=suite)


TRAINER = """
import numpy as np

def train(env_id, seed):
    with open({log!r}, "a") as log:
        print(env_id, seed, file=log)
    return lambda env: lambda obs: np.full((len(obs), *env.single_action_space.shape), {answer} * seed)
"""


def test_a_training_function_resumes_until_its_file_changes(suite, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("ouagents.plots.plot_scores", lambda result, path: None)
    log, file = tmp_path / "log", tmp_path / "trainer.py"

    def run(answer, seeds):
        file.write_text(TRAINER.format(log=str(log), answer=answer))
        result = ouagents.benchmark(
            train=f"{file}:train", seeds=seeds, tasks=["bucklestream"], suite=suite, out=tmp_path
        )
        return result.runs["return"].tolist()

    first = run(0.5, [0, 1])
    assert first == [0, ouagents.evaluate(STREAM, lambda obs: np.full((len(obs), 1), 0.5), 30)["return"].mean()]
    assert run(0.5, [0, 1, 2])[:2] == first
    assert run(-0.5, [1]) != first[1:]
    assert log.read_text().split()[1::2] == ["0", "1", "2", "1"]


def test_built_in_training_keeps_its_policies_for_another_seed(suite, tmp_path, monkeypatch):
    pytest.importorskip("stable_baselines3")
    monkeypatch.setattr("ouagents.plots.plot_scores", lambda result, path: None)
    tiny = {"n_envs": 16, "n_steps": 16, "batch_size": 128, "width": 4, "depth": 1, "steps": 256}
    run = partial(ouagents.benchmark, tasks=[STREAM], suite=suite)
    first = run(train="ppo", seeds=[0, 1], settings=tiny, out=tmp_path / "out").runs
    monkeypatch.setattr(runs, "run_job", pytest.fail)
    again = run(train="ppo", seeds=[0, 1], settings=tiny, out=tmp_path / "out", seed=5).runs
    assert len({*first["return"], *again["return"]}) == 4
    assert run(tmp_path / "out").runs["return"].tolist() == first["return"].tolist()


def test_a_dask_cluster_gives_the_local_numbers(suite, tmp_path):
    distributed = pytest.importorskip("distributed")
    mine = shutil.copytree(SHIPPED / RACE, tmp_path / "mine")
    policies = {"saved": mine, "named": "counts", "live": {STREAM: lambda obs: obs[:, :1] / 2}}
    local = ouagents.benchmark(policies, suite=suite).summary()
    where = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, protocol="tcp", **where
    ) as cluster:
        assert ouagents.benchmark(policies, suite=suite, scheduler=cluster.scheduler_address).summary() == local


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"policies": "gredy"}, "did you mean 'greedy'"),
        ({"policies": []}, "no policy to score"),
        ({"policies": lambda obs: obs[:, :2]}, f"on {RACE}: the actions must have shape"),
        ({"policies": {"mine": {"OUDiscover": "greedy"}}}, f"did you mean '{RACE}'"),
        ({"policies": ROOT / "docs"}, "holds no saved policy"),
        ({"tasks": ["OUIdentify"]}, "left out of small. Random play is perfect"),
        ({"tasks": ["OUControl-v0"]}, "unknown task of small"),
        ({"episodes": 1}, "episodes must be from 2"),
        ({"settings": {"steps": 5}}, "nothing is trained"),
        ({"train": lambda: None}, "not a training function"),
        ({"train": lambda env_id, seed: None}, "returned nothing"),
        ({"train": "ppo", "seeds": []}, "at least one seed"),
    ],
)
def test_a_mistake_is_named(given, message, suite):
    with pytest.raises(ValueError, match=message):
        ouagents.benchmark(**given, suite=suite)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 2}, "of version 1"),
        ({"tasks": SMALL["tasks"] * 2}, "none twice"),
        ({"tasks": SMALL["tasks"][1:]}, "unknown task for a test of transfer"),
        ({"tasks": [SMALL["tasks"][0] | {"reference": 10}]}, "below its ceiling"),
        ({"tasks": [{"id": RACE}]}, "ceiling"),
    ],
)
def test_a_wrong_suite_is_named(changes, message, suite):
    suite.write_text(json.dumps(SMALL | changes))
    with pytest.raises(ValueError, match=message):
        Suite.load(suite)
