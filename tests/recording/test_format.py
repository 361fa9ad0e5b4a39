"""Recordings come back as they went in, survive a writer that stops anywhere, and are never overwritten."""

import csv
import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from ouenvs.recording.episode import Episode, Recording
from ouenvs.recording.format import (
    Recorder,
    participant_folder,
    read_recording,
    read_recordings,
    write_recording,
)

quick = settings(max_examples=30, deadline=None, derandomize=True)


def ou_episode(seed=0, n=3, rows=5):
    rng = np.random.default_rng(seed)
    reward = np.r_[np.nan, rng.random(rows - 1)]
    steps = {"values": rng.normal(size=(rows, n)).astype("f4"), "held": rng.random((rows, n)) < 0.3}
    truth, judged = ({"network": each} for each in rng.integers(-1, 2, (2, n, n)))
    return Episode("OUIdentify-v0", steps | {"reward": reward}, truth, judged, {"n": n}, 2**100 + seed, seed < 1)


def buckle_episode():
    steps = {"cause": [1, 0], "effect": [1, 1], "hidden": [-1, 1], "judged_hidden": [0.125, np.nan]}
    truth, judged = {"q_observed": [0.2, -0.4]}, {"q_hidden": 0.7}
    return Episode("BuckleJudge-v0", steps, truth, judged, {"stream": [(1, 1), (0, 1)]}, condition="-é, 'a'")


def assert_same(read, written):
    assert len(read) == len(written)
    for one, other in zip(read, written, strict=True):
        np.testing.assert_equal(vars(one), vars(other))
        for name, series in other.steps.items():
            assert (one.steps[name].dtype, one.steps[name].shape) == (series.dtype, series.shape)


@pytest.mark.parametrize(
    "episodes",
    [
        [ou_episode(0), ou_episode(1, rows=9)],
        [ou_episode(n=12)],
        [ou_episode(n=1)],
        [buckle_episode()],
        [Episode("BuckleStream-v0", {"cause": [1], "effect": [0]})],
        [],
    ],
)
def test_round_trip(tmp_path, episodes):
    write_recording(tmp_path, Recording("NA", tuple(episodes), {"order": [2, 0]}))
    recording = read_recording(tmp_path)
    assert (recording.participant, recording.details) == ("NA", {"order": [2, 0]})
    assert_same(recording.episodes, episodes)


@quick
@given(arrays(st.sampled_from([np.float32, np.float64]), (20, 2)))
def test_any_float_comes_back_exactly(values):
    episode = Episode("OUIntervene-v0", {"values": values, "held": values > 0})
    with tempfile.TemporaryDirectory() as folder:
        Recorder(folder, durable=False).add(episode)
        assert_same(read_recording(folder).episodes, [episode])


def test_a_writer_stopped_at_any_point_loses_no_finished_episode(tmp_path):
    episodes = [ou_episode(seed) for seed in range(3)]
    recorder = Recorder(tmp_path / "whole", "Zoë", {"plan": 1})
    for finished, episode in enumerate(episodes):
        before = shutil.copytree(recorder.folder, tmp_path / f"before-{finished}")
        recorder.add(episode)
        for size in (1, 5, 45, 80, 10_000):
            stopped = shutil.copytree(before, tmp_path / f"stopped-{finished}-{size}")
            for table in recorder.folder.glob("*.csv"):
                with (stopped / table.name).open("ab") as file:
                    file.write(table.read_bytes()[file.tell() :][:size])
            assert_same(read_recording(stopped).episodes, episodes[:finished])
            resumed = Recorder(stopped, "Zoë", {"plan": 2}, resume=True, durable=False)
            assert (resumed.finished, resumed.details) == (finished, {"plan": 1})
            resumed.add(*episodes[finished:])
            assert_same(read_recording(stopped).episodes, episodes)


def test_a_failed_write_can_be_tried_again(tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    recorder = Recorder(tmp_path)
    recorder.add(ou_episode(0))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("os.fsync", interrupt)
        recorder.add(ou_episode(1))
    recorder.add(ou_episode(2))
    assert_same(read_recording(tmp_path).episodes, [ou_episode(0), ou_episode(2)])


def test_nothing_is_overwritten_or_mixed(tmp_path):
    first = Recorder(tmp_path, "a")
    second = Recorder(tmp_path, "a", resume=True)
    first.add(ou_episode())
    with pytest.raises(FileExistsError, match="never overwritten"):
        Recorder(tmp_path, "a")
    with pytest.raises(ValueError, match="recording of 'a'"):
        Recorder(tmp_path, "b", resume=True)
    with pytest.raises(OSError, match="another program"):
        second.add(ou_episode(1))
    with pytest.raises(ValueError, match="begin another"):
        first.add(ou_episode(1), ou_episode(n=4))
    assert_same(read_recording(tmp_path).episodes, [ou_episode()])


def test_names_stay_text_and_inside_the_folder(tmp_path):
    names = ["=1+1", "@x", "../up", "/root", "a\\b", "a/b", "a%2Fb", "..", "José", 'a,"b"', "007"]
    for name in names:
        folder = participant_folder(tmp_path, name)
        assert folder.resolve().parent == tmp_path.resolve()
        Recorder(folder, name, durable=False).add(ou_episode())
        (row,) = csv.DictReader((folder / "episodes.csv").read_text("utf-8").splitlines())
        assert row["participant"] == (f"'{name}" if name[0] in "=@" else name)
    assert sorted(each.participant for each in read_recordings(tmp_path)) == sorted(names)
    assert participant_folder("r", "Jose\u0301") == Path("r/participant-José")


def edit(name, change):
    return lambda folder: (folder / name).write_text(change((folder / name).read_text()))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (edit("steps.csv", lambda text: text[:200]), "rows, and should have 5"),
        (edit("steps.csv", lambda text: text.replace("held_0", "hold")), "should have the columns"),
        (edit("recording.json", lambda text: text[:20]), "damaged"),
        (edit("recording.json", lambda text: json.dumps(json.loads(text) | {"version": 2})), "version 2"),
        (lambda folder: (folder / "recording.json").unlink(), "no recording"),
    ],
)
def test_damage_is_named(tmp_path, damage, message):
    Recorder(tmp_path).add(ou_episode())
    damage(tmp_path)
    with pytest.raises((ValueError, OSError), match=message):
        read_recordings(tmp_path)


def test_an_episode_is_checked():
    with pytest.raises(ValueError, match="one length"):
        Episode("BuckleStream-v0", {"cause": [1, 0], "effect": [1]})
    with pytest.raises(ValueError, match="values and held"):
        Episode("OUIntervene-v0", {"values": [[0.0]]})
    with pytest.raises(ValueError, match="one line"):
        participant_folder(".", "two\nlines")
