import json
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ouagents
import ouenvs
from ouagents import comparison, evaluation
from ouagents.environments import Environment
from ouagents.seeds import evaluation_seeds, training_seed
from rollouts import episode


def command(name, *words, cwd=None):
    code = f"from {name}.cli.main import main; main()"
    return subprocess.run([sys.executable, "-c", code, *map(str, words)], capture_output=True, text=True, cwd=cwd)


def test_rows_are_whole_episodes_played_one_by_one():
    table, env = ouagents.evaluate("OUDiscover-v0", "passive", 12, seed=3), gym.make("OUDiscover-v0")
    for row, seed in zip(table.to_dict("records"), evaluation_seeds(3, 12).tolist(), strict=True):
        _, rewards, infos = episode(env, np.zeros((450, 6)), seed)
        right = ouenvs.to_links(ouenvs.infer(infos["values"], infos["held"]).best == env.unwrapped.network)
        expected = [rewards.sum(), len(rewards), infos["info_gain"].sum(), right.mean(), float(right.all())]
        assert [row[name] for name in comparison.MEASURES] == pytest.approx(expected)


def test_batches_change_neither_rows_nor_curves(monkeypatch):
    whole = evaluation.run_episodes(Environment.named("OUDiscover-v0", {}), "greedy", 50, 0, curves=True)
    monkeypatch.setattr("ouagents.policies.scripted._MOST_LANES", 16)
    parts = evaluation.run_episodes(Environment.named("OUDiscover-v0", {}), "greedy", 50, 0, curves=True)
    pd.testing.assert_frame_equal(whole.episodes, parts.episodes)
    pd.testing.assert_frame_equal(whole.curves, parts.curves)
    pd.testing.assert_frame_equal(whole.episodes[:7], ouagents.evaluate("OUDiscover-v0", "greedy", 7))
    assert whole.curves["entropy"].iloc[0] == pytest.approx(np.log2(729))
    assert whole.curves["return"].iloc[-1] == pytest.approx(whole.episodes["return"].mean())


def test_seeds_never_meet():
    first, second = (set(evaluation_seeds(seed, 5000).tolist()) for seed in (0, 1))
    assert len(first | second) == 10_000
    assert max(training_seed(seed, 0) for seed in range(100)) + 2**24 < min(first)
    assert abs(training_seed(0, 0) - training_seed(1, 0)) > 2**24


def test_intervals_against_scipy():
    result = ouagents.compare("OUDiscover-v0", ["greedy", "round-robin"], 300)
    row, (base, other) = result.summary()[1], (each.episodes for each in result.results.values())
    assert row["steps_ci"] == pytest.approx(stats.ttest_1samp(other["steps"], 0).confidence_interval())
    assert row["return_difference_ci"] == pytest.approx(
        stats.ttest_rel(other["return"], base["return"]).confidence_interval()
    )
    wilson = stats.binomtest(int(other["graph_accuracy"].sum()), 300).proportion_ci(method="wilson")
    assert row["graph_accuracy_ci"] == pytest.approx(wilson)
    resampled = stats.bootstrap(
        (other["steps"], base["steps"]), lambda a, b, axis: a.mean(axis) / b.mean(axis), paired=True, rng=0
    )
    assert row["steps_ratio_ci"] == pytest.approx(resampled.confidence_interval, abs=0.005)


def test_the_default_comparison():
    done = command("ouagents", "compare", "--episodes", 30, "--json")
    rows = json.loads(done.stdout)
    assert [row["policy"] for row in rows] == [
        "passive",
        "random",
        "hold-and-swing",
        "human-like",
        "round-robin",
        "schedule",
        "greedy",
        "paced-greedy",
        "ppo",
        "ppo-graph",
    ]
    for row in rows:
        assert all(row[f"{name}_ci"][0] <= row[name] <= row[f"{name}_ci"][1] for name in comparison.MEASURES)


def test_own_policies_and_output_files(tmp_path):
    (tmp_path / "=mine.py").write_text(
        "import numpy as np\n"
        "def rule(obs): return np.zeros((len(obs), 8))\n"
        "class Still:\n"
        "    def predict(self, obs, state, episode_start, deterministic): return rule(obs), None\n"
        "instance = Still()\n"
        "def factory(env): return instance\n"
    )
    policies = "Passive, =mine:rule,=mine:Still,=mine.py:instance,=mine:factory"
    words = [
        "compare",
        "oudiscover",
        "--policies",
        policies,
        "--episodes",
        5,
        "--set",
        "n=4",
        "--set",
        "stop_at=.5",
        "--out",
        "r",
    ]
    done = command("ouagents", *words, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "=mine:Still" in done.stdout
    table = pd.read_csv(tmp_path / "r" / "episodes.csv")
    assert table.groupby("episode")["steps"].nunique().tolist() == [1] * 5
    assert "'=mine:rule" in set(table["policy"])
    before = {path.name: path.read_bytes() for path in (tmp_path / "r").iterdir()}
    assert {"entropy.png", "accuracy.png", "summary.json"} < before.keys()
    assert "already exists" in command("ouagents", *words, "--seed", 1, cwd=tmp_path).stderr
    assert before == {path.name: path.read_bytes() for path in (tmp_path / "r").iterdir()}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["compare", "OUDiscovery"], "did you mean 'OUDiscover-v0'"),
        (["compare", "--policies", "gredy"], "did you mean 'greedy'"),
        (["compare", "--policies", "nowhere:policy"], "no module 'nowhere'"),
        (["compare", "--policies", "numpy:pi"], "is not a policy"),
        (["compare", "--policies", "math:pie"], "has no 'pie'"),
        (["compare", "--policies", "runs/none"], "no policy at runs/none"),
        (["compare", "--set", "sigma=0"], "sigma must be greater than 0"),
        (["compare", "--set", "sigma"], "expected key=value"),
        (["compare", "--episodes", "1"], "episodes must be from 2"),
        (["compare", "--episodes", "many"], "Invalid value for '--episodes'"),
        (["compare", "--policies", "mine.py"], "mine.py:my_policy"),
        (["compare", "--policies", "nowhere/policy.py:act"], "there is no file"),
        (["compare", "--set", "id=4"], "unknown argument 'id'"),
        (["compare", "BuckleJudge-v0", "--set", "max_episode_steps=30"], "set trials instead"),
        (["watch", "OUDiscover-v0", "greedy", "--set", "max_episode_steps=5.0"], "whole number"),
        (["watch", "OUDiscover-v0", "greedy", "--out", "a.avi", "--record", "kept"], "kind of film"),
        (["train", "OUDiscover-v0", "--algo", "sac", "--set", "n_epochs=9"], "no effect on sac"),
        (["train", "OUDiscover-v0", "--set", "n_envs=1", "--set", "n_steps=1"], "n_envs × n_steps"),
        (["train", "OUIntervene-v0"], "pays for nothing"),
        (["train", "OUDiscover-v0", "--algo", "dqn"], "unknown algorithm"),
        (["sweep", "OUDiscover-v0", "--vary", "lerning_rate=1,2"], "did you mean 'learning_rate'"),
    ],
)
def test_a_mistake_gives_one_line(words, cause, monkeypatch, capsys, tmp_path):
    from ouagents.cli.main import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["ouagents", *words])
    with pytest.raises(SystemExit, match="2"):
        main()
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not list(tmp_path.iterdir())


def test_listing():
    rows = json.loads(command("ouenvs", "list", "--json").stdout)
    assert [row["id"] for row in rows] == list(ouenvs.IDS)
    assert len(rows) == 21
    for row in rows:
        assert gym.make(row["id"], **row["arguments"]).observation_space.shape == (row["observation_size"],)


def test_files_of_one_name_are_different_policies(tmp_path):
    for version, grip in (("old", 0), ("new", 1)):
        (tmp_path / version).mkdir()
        (tmp_path / version / "random.py").write_text(f"def act(obs): return obs[:, :6] * 0 + {grip}")
    old, new = ouagents.compare(
        policies=[f"{tmp_path / each}/random.py:act" for each in ("old", "new")], episodes=9
    ).summary()
    assert old["steps"] == ouagents.evaluate("OUDiscover-v0", "passive", 9)["steps"].mean() != new["steps"]


def test_the_forms_that_predict_takes():
    def still(obs):
        return np.zeros((len(obs), 6))

    def having(predict):
        return type("Mine", (), {"predict": staticmethod(predict)})

    expected = ouagents.evaluate("OUDiscover-v0", "passive", 2)
    for policy in (
        having(lambda obs, **rest: (still(obs), rest["state"])),
        having(lambda obs, deterministic: (still(obs) * deterministic, None)),
        having(lambda o, memory, starts, greedy: (still(o), memory)),
        lambda obs, env: np.zeros(env.action_space.shape),
    ):
        pd.testing.assert_frame_equal(ouagents.evaluate("OUDiscover-v0", policy, 2), expected)
    for policy, cause in ((having(still), r"return \(actions, state\)"), (lambda obs, more: 0, "not a policy")):
        with pytest.raises(ValueError, match=cause):
            ouagents.evaluate("OUDiscover-v0", policy, 2)


def test_a_policy_file_that_changes_is_read_again(tmp_path):
    steps = []
    for grip in (0, 1):
        (tmp_path / "mine.py").write_text(f"def act(obs): return obs[:, :6] * 0 + {grip}")
        steps.append(ouagents.evaluate("OUDiscover-v0", f"{tmp_path}/mine.py:act", 5)["steps"].mean())
    assert steps[0] != steps[1]
