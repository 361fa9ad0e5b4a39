"""Users' own tasks, worlds, observers and families."""

import json
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import ouagents
import ouenvs
from ouagents.cli.main import app
from ouagents.sweep import missing, plan, run_sweep
from ouenvs import loading

EXAMPLES = Path(__file__).parents[2] / "examples"
TASK, WORLD, OBSERVER = (str(EXAMPLES / f"own_{kind}.py") for kind in ("task", "world", "observer"))
UNREGISTERED = Path(OBSERVER).read_text().partition("ouenvs.register")[0]
QUICK = {"n_envs": 8, "n_steps": 8, "batch_size": 64, "steps": 16}


@pytest.mark.parametrize("file", [TASK, WORLD, OBSERVER])
def test_compare_takes_the_file(file, capsys):
    app(["compare", file, "--episodes", "5", "--json"], standalone_mode=False)
    rows = {row["policy"]: row for row in json.loads(capsys.readouterr().out)}
    assert rows["greedy"]["link_accuracy"] > 0.7
    assert {"passive", "random"} < rows.keys()


def test_train_learns_the_example_task(tmp_path):
    pytest.importorskip("stable_baselines3")
    ouagents.train(TASK, tmp_path, steps=120_000)
    for row in ouagents.compare(TASK, [tmp_path, "passive", "random"], 500).summary()[1:]:
        assert row["return_difference_ci"][1] < 0


def test_hints_and_cards_work_from_elsewhere_and_import_nothing(tmp_path, monkeypatch, capsys):
    pytest.importorskip("stable_baselines3")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("mine.py").write_text(UNREGISTERED + "\nopen('imported', 'w').close()\n")
    given = QUICK | {"observer": "mine.py:Forgetful", "max_episode_steps": 5}
    app(["train", "OUDiscover-v0", *(f"--set={key}={value}" for key, value in given.items())], standalone_mode=False)
    app(shlex.split(capsys.readouterr().out.splitlines()[-1])[1:], standalone_mode=False)
    run = tmp_path / "runs" / "OUDiscover-v0-ppo-0"
    (tmp_path / "other").mkdir()
    monkeypatch.chdir(tmp_path / "other")
    again = shlex.split(json.loads((run / "card.json").read_text())["command"])[1:]
    app([*again, "--out", str(run), "--resume", "--steps", "128"], standalone_mode=False)
    code = f"import ouagents; ouagents.evaluate('OUDiscover-v0', {str(run)!r}, 2)"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert not Path("imported").exists()


def test_a_class_is_an_argument_like_its_name(tmp_path):
    pytest.importorskip("stable_baselines3")
    name, short = f"{WORLD}:Quadratic", QUICK | {"horizon": 5}
    ouagents.train("OUIdentify-v0", tmp_path, world=loading.load(name), **short)
    assert len(ouagents.train("OUIdentify-v0", tmp_path, resume=True, world=name, **short | {"steps": 128})) > 2


def test_a_sweep_notices_changed_code(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    task, pay, observer = tmp_path / "paid.py", tmp_path / "paid_rate.py", tmp_path / "watching.py"
    observer.write_text(UNREGISTERED)
    text = (
        Path(TASK)
        .read_text()
        .replace("OUCalm", "Paid")
        .replace("import ouenvs", "import ouenvs\nfrom paid_rate import RATE")
    )
    task.write_text(text.replace("return self.distance() < self.current.margin", "return RATE * 1"))
    pay.write_text("RATE = 1")

    def runs():
        return plan(str(task), [0], {}, {"horizon": 2, "observer": f"{observer}:Forgetful"}, "ppo", ["passive"], 3)

    assert run_sweep(runs(), tmp_path / "out")[0]["return"] == 2
    assert not missing(runs(), tmp_path / "out")
    task.write_text(task.read_text().replace("RATE * 1", "RATE * 3"))
    assert run_sweep(runs(), tmp_path / "out")[0]["return"] == 6
    for file in (pay, observer):
        before = runs()[0].name
        file.write_text(file.read_text() + "\n# changed")
        assert runs()[0].name != before


class Padded(ouenvs.SliderTask):
    """The race, with one more part in its action and in its observation."""

    policy_set = "discovery"

    def action_sizes(self):
        return super().action_sizes() | {"bet": 2}

    def observe(self):
        return {"luck": np.full((self.lanes, 2), -1.0)}


def test_policies_find_their_parts_among_others(tmp_path):
    ouenvs.register("Padded-v0", Padded, max_episode_steps=450, observer="normative", stop_at=0.99, step_cost=0.1)
    for name in ("greedy", "hold-and-swing"):
        tables = [ouagents.evaluate(env_id, name, 10)["steps"].tolist() for env_id in ("Padded-v0", "OUDiscover-v0")]
        assert tables[0] == tables[1]
    env = gym.make("Padded-v0")
    for name in ouagents.policy_names(env):
        assert ouagents.load_policy(name, env).predict(env.reset(seed=0)[0])[0] in env.action_space


@dataclass(frozen=True, kw_only=True)
class CoinSettings(ouenvs.Settings):
    horizon: int = 6
    width: float = 0.3


class Counter(ouenvs.Observer):
    def prior(self):
        return np.zeros((1, 2))

    def learn(self, log_weights, before, now):
        chances = 0.5 + np.outer(self.current.width * (2 * now["heads"] - 1), [-1, 1])
        return log_weights + np.log(chances)[:, None]

    def true_options(self, truth):
        return truth[:, None].astype(int)


class Coin(ouenvs.Task):
    """Bet on a coin that leans one way."""

    family = ouenvs.Family(name="agents-coin", evidence=("heads",), observers={"normative": Counter})
    Settings = CoinSettings
    policies = {"follow": lambda obs: 2 * obs[:, 1:2] - 1}  # noqa: RUF012
    training = {"gamma": 0.0}  # noqa: RUF012

    def setup(self):
        self.leans, self.heads = np.zeros(self.lanes), np.zeros(self.lanes)

    def action_sizes(self):
        return {"bet": 1}

    def begin(self, lanes):
        self.leans[lanes], self.heads[lanes] = self.random.uniform(1)[lanes, 0] < 0.5, 0

    def advance(self, actions):
        self.heads = 1.0 * (self.random.uniform(1)[:, 0] < 0.5 + self.current.width * (2 * self.leans - 1))

    def reward(self, actions):
        return actions[:, 0] * (2 * self.heads - 1)

    def observe(self):
        return {"heads": self.heads}

    def evidence(self):
        return {"heads": self.heads.copy()}

    def truth(self):
        return self.leans


def test_a_third_family(tmp_path):
    ouenvs.register("AgentsCoin-v0", Coin)
    watch = [lambda env: ouenvs.VectorBayesianObserver(env, info_weight=0)]
    random, follow = ouagents.compare("AgentsCoin-v0", episodes=2000, wrappers=watch).summary()
    assert (random["return"], follow["return"]) == pytest.approx((0, 5 * 0.6**2), abs=0.15)
    assert 0.9 < follow["graph_accuracy"] == random["graph_accuracy"]
    assert 0.5 < follow["bits"] < 1
    pytest.importorskip("stable_baselines3")
    ouagents.train("AgentsCoin-v0", tmp_path, width=0.4, train_width=5, **QUICK)
    card = json.loads((tmp_path / "card.json").read_text())
    assert (card["arguments"]["width"], card["recipe"]["width"], card["recipe"]["gamma"]) == (0.4, 5, 0)


def test_a_policy_may_be_annotated_with_what_only_a_type_checker_imports():
    def watch(obs: Absent) -> Absent:  # noqa: F821
        return [[0.0] * 6] * len(obs)

    episodes = ouagents.evaluate("OUIntervene-v0", watch, episodes=2, max_episode_steps=3)
    assert episodes["steps"].tolist() == [3, 3]
