import json
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import pytest

import ouagents
import ouenvs
from ouagents.cli.main import app
from ouagents.policies.catalog import SHIPPED

PUBLISHED = json.loads((Path(__file__).parents[2] / "docs" / "leaderboard.json").read_text())
IDS = [f"OUDiscover{kind}-v0" for kind in ("", "Local", "Slow", "Large")] + [
    "OUControlBelief-v0",
    "BuckleExperiment-v0",
]


@pytest.mark.parametrize("env_id", IDS)
def test_a_shipped_policy_scores_within_its_published_interval(env_id):
    board = PUBLISHED[env_id]
    (published,) = (row for row in board["rows"] if row["policy"] == "ppo")
    table = ouagents.evaluate(env_id, "ppo", board["episodes"], PUBLISHED["seed"])
    for measure in ("return", "steps"):
        low, high = published[f"{measure}_ci"]
        assert low <= table[measure].mean() <= high
    assert sum(path.stat().st_size for path in (SHIPPED / env_id).iterdir()) < 1e6
    assert json.loads((SHIPPED / env_id / "card.json").read_text())["command"].startswith(f"ouagents train {env_id}")


@pytest.mark.parametrize("env_id", sorted({path.name for path in SHIPPED.iterdir()} - {*IDS, "ppo-graph"}))
def test_a_shipped_graph_network_scores_as_published_on_other_episodes(env_id):
    published = {row["policy"]: row["return"] for row in PUBLISHED[env_id]["rows"]}
    returns = ouagents.evaluate(env_id, "ppo", PUBLISHED[env_id]["episodes"] // 8, seed=5)["return"]
    assert returns.mean() == pytest.approx(published["ppo"], abs=3.5 * returns.sem())
    assert published["ppo"] >= published["paced-greedy"]
    assert json.loads((SHIPPED / env_id / "card.json").read_text())["command"].startswith(f"ouagents train {env_id}")


def test_shipped_policies_need_neither_pickle_nor_torch():
    code = f"""
import sys
sys.modules["torch"] = sys.modules["stable_baselines3"] = None
import gymnasium as gym, ouagents, pickle
envs = [gym.make(env_id) for env_id in {IDS}]
seen = [env.reset(seed=0)[0] for env in envs]
for env, obs in zip(envs, seen):  # numba reads its own cache with pickle
    ouagents.load_policy("ppo", env).predict(obs)
pickle.load = pickle.loads = pickle.Unpickler = None
for env, obs in zip(envs, seen):
    print(ouagents.load_policy("ppo", env).predict(obs)[0] in env.action_space)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.split() == ["True"] * 6, done.stderr


def test_a_version_1_policy_still_opens():
    table = ouagents.evaluate("BuckleStream-v0", Path(__file__).parent / "policy_v1", 500)
    assert table["return"].mean() > 15


def test_a_policy_samples_unless_its_card_or_the_caller_says_otherwise(tmp_path):
    def returns(policy, **how):
        return ouagents.evaluate("BuckleStream-v0", policy, 200, **how)["return"].tolist()

    folder = shutil.copytree(Path(__file__).parent / "policy_v1", tmp_path / "policy")
    sampled, likeliest = returns(folder), returns(folder, deterministic=True)
    assert sum(sampled) < sum(likeliest) - 100
    card = json.loads((folder / "card.json").read_text())
    (folder / "card.json").write_text(json.dumps(card | {"deterministic": True}))
    assert (returns(folder), returns(folder, deterministic=False)) == (likeliest, sampled)
    assert (
        ouagents.compare("BuckleStream-v0", [folder], 200, deterministic=False).episodes["return"].tolist() == sampled
    )


def test_watch_follows_the_card_and_the_flag(monkeypatch):
    actions = []
    monkeypatch.setattr(ouenvs, "show_episodes", lambda shown, *_, **__: actions.append(shown[0].steps["action"][1:]))
    for words in ([], ["--deterministic"], ["--sampled"], ["--sampled"]):
        app(["watch", "BuckleExperiment-v0", "ppo", "--episodes", "1", *words], standalone_mode=False)
    assert actions[0].tolist() == actions[1].tolist() != actions[2].tolist() == actions[3].tolist()


def test_the_wrong_environment():
    with pytest.raises(ValueError, match="'moves' cannot show OUIdentify-v0"):
        ouagents.load_policy(SHIPPED / "OUDiscover-v0", gym.make("OUIdentify-v0"))
    with pytest.raises(ValueError, match="with these arguments needs"):
        ouagents.load_policy("ppo", gym.make("OUDiscover-v0", n=4))
    assert "ppo" not in ouagents.compare(episodes=2, sigma=1).results


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("policy.npz", lambda data: data[:-20], "damaged"),
        ("policy.npz", lambda data: data[:500] + b"x" + data[501:], "damaged"),
        ("policy.npz", None, "no policy.npz"),
        ("card.json", lambda data: data[:50], "damaged"),
        ("card.json", lambda data: data.replace(b'istic": true', b'istic": "no"'), "true or false"),
        ("card.json", lambda data: b"[]", "damaged"),
        ("card.json", lambda data: data.replace(b'"view"', b'"vue"'), "lacks 'view'"),
        ("card.json", lambda data: data.replace(b'"relu"', b'"gelu"'), "unknown activation"),
        ("card.json", lambda data: data.replace(b'"moves"', b'"machines"'), "view 'machines'"),
        ("card.json", lambda data: data.replace(b'"version": 1', b'"version": 2'), "upgrade ouenvs"),
    ],
)
def test_a_damaged_policy(tmp_path, name, damage, cause):
    path = shutil.copytree(SHIPPED / "OUDiscover-v0", tmp_path / "policy") / name
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    with pytest.raises(ValueError, match=cause):
        ouagents.load_policy(path.parent, gym.make("OUDiscover-v0"))
