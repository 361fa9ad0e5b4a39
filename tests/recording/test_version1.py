"""Recordings that were stored in format version 1 must always open, and their seeds must give the same episodes."""

import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import ouenvs
from rollouts import episode

STORED = Path(__file__).with_name("version1")


def test_an_ou_trial():
    recording = ouenvs.read_recording(STORED / "ou")
    (trial,) = recording.episodes
    assert (recording.participant, trial.env_id, trial.arguments["horizon"]) == ("p01", "OUIdentify-v0", 3)
    assert trial.truth["network"].tolist() == [[0, -1, 0], [0, 0, -1], [1, 1, 0]]
    assert trial.judged["network"].tolist() == [[0, 1, 0], [0, 0, -1], [0, 0, 0]]
    assert trial.steps["held"].sum(0).tolist() == [3, 0, 0]
    _, rewards, infos = episode(gym.make(trial.env_id, **trial.arguments), trial.steps["action"][1:], trial.seed)
    np.testing.assert_allclose(infos["values"], trial.steps["values"], atol=1e-4)
    assert rewards.tolist() == trial.steps["reward"][1:].tolist() == [0, 0, 0.5]


@pytest.mark.parametrize("name", ["ou", "buckle"])
def test_resuming(tmp_path, name):
    folder = shutil.copytree(STORED / name, tmp_path / name)
    recording = ouenvs.read_recording(folder)
    ouenvs.Recorder(folder, recording.participant, resume=True).add(*recording.episodes)
    np.testing.assert_equal(*map(vars, ouenvs.read_recording(folder).episodes))
    assert (folder / "steps.csv").read_text().startswith((STORED / name / "steps.csv").read_text())


def test_a_buckle_stream():
    (stream,) = ouenvs.read_recording(STORED / "buckle").episodes
    assert (stream.steps["cause"].tolist(), stream.steps["effect"].tolist()) == ([1, 0, 1, -1], [1, 1, 0, -1])
    assert stream.steps["judged_hidden"][:3].tolist() == [0.75] * 3
    assert (stream.judged["q_observed"], stream.judged["q_hidden"]) == (0.25, 0.5)
    rewards = episode(gym.make(stream.env_id, **stream.arguments), stream.steps["action"][1:], stream.seed)[1]
    assert rewards == pytest.approx(stream.steps["reward"][1:], abs=1e-5)


def test_episodes_whose_observer_is_now_refused_replay_without_a_belief(tmp_path, capsys):
    episodes = ouenvs.read_recording(STORED / "refused").episodes
    for each, cause in zip(episodes, ["sigma=1e-09", "not one that it holds possible"], strict=True):
        replay = ouenvs.Replay(each)
        scene = replay.scene(-1, belief=True)
        assert scene.belief is None and scene.truth.tolist() == each.truth["network"].tolist()
        with pytest.raises(ValueError, match=cause):
            replay.posterior()
    ouenvs.show_episodes(episodes * 2, tmp_path / "film.gif", width=160)
    assert capsys.readouterr().err.count("There is no belief") == 2
