"""Recordings and replays of the richer worlds."""

import sys
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

import ouenvs
from ouenvs.cli.main import main
from ouenvs.drawing.frame import picture
from ouenvs.drawing.scene import describe
from ouenvs.ou.replication.table import judged_trials
from ouenvs.recording.episode import Recording

FORMS = {"lags": [1, [2, 3], 6], "shapes": ["linear", "above:30"], "omega": [0.05, 0.2], "sigma": [3, 8]}
SHAPE_FILE = (
    "from pathlib import Path\nPath(__file__).with_suffix('.ran').touch()\ndef cubic(x):\n    return x**3 / 1e4\n"
)


def recorded(folder, env_id="OUIdentify-v0", **arguments):
    """A random episode as it reads back, with each live scene and each row's truth."""
    env = ouenvs.RecordEpisodes(gym.make(env_id, horizon=12, render_mode="ansi", **arguments), folder)
    env.reset(seed=0)
    env.action_space.seed(0)
    base, scenes, truths = env.unwrapped, [], []
    for row in range(13):
        if row:
            env.step(env.action_space.sample())
        scenes += base.renderer.scenes()
        truths.append(base.truth_parts)
    return ouenvs.read_recording(folder).episodes[0], scenes, truths


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [
        ("OUControlBelief-v0", FORMS | {"switch_prob": 0.2}),
        ("OUControlBelief-v0", FORMS | {"assumed": {"lags": [1, 2], "sigma": 5, "strengths": [-1, 0, 0.5, 1]}}),
        ("OUControlBelief-v0", {"assumed": {"sigma": 20}, "actions": "discrete", "hold_budget": 4}),
        ("OUIdentify-v0", {"hidden": 1, "observer": "normative"}),
        ("OUIdentify-v0", {"actions": "discrete", "holdable": [1], "move_cost": 1, "networks": "acyclic"}),
    ],
)
def test_a_replay_equals_what_was_seen_live(env_id, arguments, tmp_path):
    episode, scenes, truths = recorded(tmp_path, env_id, **arguments)
    np.testing.assert_equal(episode.truth, truths[-1])
    replay = ouenvs.Replay(episode)
    assert not replay.missing
    for row, live in enumerate(scenes[1:], 1):  # in row 0, a recording's links are unanswered
        again = replace(replay.scene(row), answers=None)
        assert describe(again) == describe(live) and again.steps.keys() == live.steps.keys()
        np.testing.assert_array_equal(again.steps["action"], live.steps["action"])
        if row in (5, 12):
            assert (picture(again) != picture(live)).mean() < 1e-4


def test_a_world_that_changes_keeps_each_steps_network(tmp_path):
    episode, _, truths = recorded(tmp_path, switch_prob=0.2, **FORMS)
    for series, part in ("true_links", "network"), ("true_lag_index", "lag_index"):
        np.testing.assert_array_equal(episode.steps[series], ouenvs.to_links([each[part] for each in truths]))
    assert len(np.unique(episode.steps["true_links"], axis=0)) > 2
    with pytest.raises(ValueError, match="the true lag_index does not fit"):
        ouenvs.Replay(replace(episode, truth={**episode.truth, "lag_index": [0, 1]}))


def test_discrete_actions_conform():
    ouenvs.check_task("OUIdentify-v0", actions="discrete", hold_budget=6)


@pytest.fixture
def own_shape(tmp_path):
    """An episode whose shape "abs" is said to be a function in a file that nothing has imported."""
    (file := tmp_path / "bends.py").write_text(SHAPE_FILE)
    episode = recorded(tmp_path / "live", observer="normative", shapes=["linear", "abs"])[0]
    yield replace(episode, arguments={**episode.arguments, "shapes": ["linear", f"{file}:cubic"]}), file
    sys.modules.pop("bends", None)


def test_no_reader_imports_a_shape(own_shape):
    episode, file = own_shape
    replay = ouenvs.Replay(episode)
    assert f"{file}:cubic (in shapes)" in replay.missing and "no belief: it needs cubic" in replay.missing
    assert replay.scene(-1).belief is None and "Links are linear or cubic." in describe(replay.scene(-1))
    blind = replace(episode, arguments={**episode.arguments, "assumed": {"shapes": ["linear"]}})
    assert ouenvs.Replay(blind).scene(-1).belief is not None
    only_assumed = {"shapes": ["linear", "abs"], "assumed": {"shapes": [f"{file}:cubic"]}}
    assert "(in assumed)" in ouenvs.Replay(replace(episode, arguments={**episode.arguments, **only_assumed})).missing
    assert judged_trials([Recording("p", (episode,))]).left_out == {"not the paper's world (shapes)": 1}
    assert not file.with_suffix(".ran").exists()


@pytest.mark.parametrize(("name", "is_used"), [("builtins:print", False), ("numpy:save", False), ("numpy:sign", True)])
def test_a_librarys_function_is_no_shape_unless_it_is_a_ufunc(own_shape, name, is_used, capsys):
    episode = own_shape[0]
    replay = ouenvs.Replay(replace(episode, arguments={**episode.arguments, "shapes": ["linear", name]}))
    assert (replay.scene(-1).belief is not None) == (not replay.missing) == is_used and not capsys.readouterr().out


def test_load_brings_a_shape_from_wherever_it_is_now(own_shape, tmp_path, monkeypatch, capsys):
    episode, file = own_shape
    moved = replace(episode, arguments={**episode.arguments, "shapes": ["linear", "/elsewhere/bends.py:cubic"]})
    ouenvs.write_recording(tmp_path / "kept", Recording("p", (moved,)))
    for options, is_missing in ([], True), (["--load", file], False):
        command = ["replay", tmp_path / "kept", "--out", tmp_path / "a.gif", "--overwrite", "--width", 320, *options]
        monkeypatch.setattr(sys, "argv", ["ouenvs", *map(str, command)])
        with pytest.raises(SystemExit, match="0"):
            main()
        assert ("cubic" in capsys.readouterr().err) == is_missing != file.with_suffix(".ran").exists()


def test_fit_leaves_out_what_the_papers_models_do_not_describe(tmp_path):
    episode = recorded(tmp_path, holdable=[0], hold_budget=3)[0]
    worlds = FORMS | {"switch_prob": 0.1, "hidden": 1}
    others = [replace(episode, arguments={**episode.arguments, name: value}) for name, value in worlds.items()]
    sample = judged_trials([Recording("p", (episode, *others))])
    assert sample.episodes == [episode]
    assert sample.left_out == {f"not the paper's world ({name})": 1 for name in worlds}


@pytest.mark.parametrize(
    ("arguments", "observer"),
    [
        ({"n": 10}, "normative"),
        ({"n": 11}, "local"),
        ({"n": 4, **FORMS}, "normative"),
        ({"n": 6, **FORMS}, "local"),
        ({"n": 6, "max_parents": 2, **FORMS}, "normative"),
        ({"n": 3, "hidden": 1}, "normative"),
        ({"n": 4, "hidden": 1}, "local"),
        ({"n": 100, **FORMS}, None),
    ],
)
def test_the_belief_of_a_task_without_an_observer_is_of_a_size_that_keeps_up(arguments, observer):
    assert ouenvs.TaskEnv("OUIntervene-v0", **arguments).task.default_observer() == observer
