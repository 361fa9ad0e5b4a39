"""Recordings come back as they went in, survive a writer that stops anywhere, and are never overwritten."""

import csv
import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from hypothesis.extra.numpy import arrays

from hindrances import refuse_writes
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
    second.add(ou_episode(1))
    with pytest.raises(ValueError, match="begin another"):
        first.add(ou_episode(1), ou_episode(n=4))
    assert_same(read_recording(tmp_path).episodes, [ou_episode(), ou_episode(1)])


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
        (edit("steps.csv", lambda text: text.replace(",", ";")), "not semicolons"),
        (edit("episodes.csv", lambda text: text.replace(",", ", ")), "bare commas"),
        (edit("steps.csv", lambda text: text + "0,1,0,0,0,0,0,0,0\n"), "two different rows for episode 0, step 1"),
        (edit("steps.csv", lambda text: text.replace("\n0,4,", "\n0,5,")), "misnumbered at episode 0, step 4"),
        (edit("steps.csv", lambda text: text.replace(",1,", ",TRUE,")), "'TRUE' in held_1"),
        (edit("answers.csv", lambda text: text + "0,network,0,0,9,9\n"), "two different rows for episode 0, network"),
        (edit("answers.csv", lambda text: text.replace("\n0,", "\n7,", 1)), "8 different rows"),
        (edit("answers.csv", lambda text: text + "total,,,,1,1\n"), "without an episode's number"),
        (edit("episodes.csv", lambda text: text.replace(str(2**100), "1.27E+30")), "all its digits"),
        (edit("steps.csv", lambda text: text[:200]), "rows, and should have 5"),
        (edit("steps.csv", lambda text: text.replace("held_0", "hold")), "should have the columns"),
        (edit("recording.json", lambda text: text[:20]), "damaged"),
        (edit("recording.json", lambda text: json.dumps(json.loads(text) | {"version": 3})), "version 3"),
        (lambda folder: (folder / "recording.json").unlink(), "no recording"),
    ],
)
def test_damage_is_named(tmp_path, damage, message):
    Recorder(tmp_path).add(ou_episode())
    damage(tmp_path)
    with pytest.raises((ValueError, OSError), match=message):
        read_recordings(tmp_path)


RESAVED = {
    "sorted": lambda lines: [lines[0], *np.random.default_rng(0).permutation(lines[1:])],
    "doubled": lambda lines: [*lines[:2], *lines[1:], lines[-1]],
    "blank rows": lambda lines: [lines[0], ",,,\n", *lines[1:], "\n"],
    "windows": lambda lines: ["\ufeff", *(line.replace("\n", "\r\n") for line in lines)],
    "no last break": lambda lines: [*lines[:-1], lines[-1][:-1]],
    "quoted": lambda lines: ['"' + '","'.join(c.replace('"', '""') for c in row) + '"\n' for row in csv.reader(lines)],
}


@pytest.mark.parametrize("table", ["episodes.csv", "steps.csv", "answers.csv"])
@pytest.mark.parametrize("change", RESAVED)
def test_a_table_that_was_saved_again_reads_and_resumes_the_same(tmp_path, table, change):
    episodes = [ou_episode(seed, rows=3 + seed) for seed in range(12)]
    Recorder(tmp_path, durable=False).add(*episodes[:11])
    lines = (tmp_path / table).read_text().splitlines(keepends=True)
    (tmp_path / table).write_bytes("".join(RESAVED[change](lines)).encode())
    assert_same(read_recording(tmp_path).episodes, episodes[:11])
    recorder = Recorder(tmp_path, resume=True, durable=False)
    recorder.add(episodes[11])
    assert_same(read_recording(tmp_path).episodes, episodes)
    assert not recorder.hindrance and not (tmp_path / "uncounted").exists()


@pytest.mark.parametrize("table", ["episodes.csv", "steps.csv", "answers.csv"])
def test_a_table_cut_at_any_byte_is_named_and_left_alone(tmp_path, table):
    Recorder(tmp_path).add(buckle_episode(), buckle_episode())
    whole = (tmp_path / table).read_bytes()
    for size in range(len(whole) - 1):
        (tmp_path / table).write_bytes(whole[:size])
        with pytest.raises(ValueError, match=table):
            Recorder(tmp_path, resume=True)
        assert (tmp_path / table).read_bytes() == whole[:size]


def test_rows_that_are_not_counted_are_set_aside_not_deleted(tmp_path):
    Recorder(tmp_path).add(ou_episode(0))
    older = (tmp_path / "recording.json").read_bytes()
    Recorder(tmp_path, resume=True).add(ou_episode(1))
    rows = {line for table in tmp_path.glob("*.csv") for line in table.read_text().splitlines()}
    (tmp_path / "recording.json").write_bytes(older)
    Recorder(tmp_path, resume=True).add(ou_episode(2))
    assert_same(read_recording(tmp_path).episodes, [ou_episode(0), ou_episode(2)])
    assert rows <= {line for table in tmp_path.rglob("*.csv") for line in table.read_text().splitlines()}


@pytest.mark.parametrize("before", [0, 1])
@pytest.mark.parametrize("table", ["episodes.csv", "steps.csv", "answers.csv"])
def test_episodes_wait_while_a_table_is_locked(tmp_path, table, before):
    episodes, recorder = [ou_episode(seed) for seed in range(3)], Recorder(tmp_path / "a")
    recorder.add(*episodes[:before])
    with refuse_writes(table):
        for episode in episodes[before:]:
            recorder.add(episode)
        assert table in recorder.hindrance and Recorder(tmp_path / "a", resume=True).finished == 3
        assert_same(read_recording(tmp_path / "a").episodes, episodes)
    Recorder(tmp_path / "a", resume=True)
    Recorder(tmp_path / "b").add(*episodes)
    for path in (tmp_path / "b").glob("*.csv"):
        assert path.read_bytes() == (tmp_path / "a" / path.name).read_bytes()
    assert_same(read_recording(tmp_path / "a").episodes, episodes)


def test_a_write_that_runs_out_of_room_is_taken_back(tmp_path):
    resource = pytest.importorskip("resource")
    episodes, recorder = [ou_episode(0, rows=99), ou_episode(1)], Recorder(tmp_path)
    recorder.add(episodes[0])
    before, limits = (tmp_path / "steps.csv").read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 50, limits[1]))
    try:
        recorder.add(episodes[1])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert recorder.hindrance and (tmp_path / "steps.csv").read_bytes() == before
    assert_same(read_recording(tmp_path).episodes, episodes)


def test_an_episode_is_checked():
    with pytest.raises(ValueError, match="one length"):
        Episode("BuckleStream-v0", {"cause": [1, 0], "effect": [1]})
    with pytest.raises(ValueError, match="values and held"):
        Episode("OUIntervene-v0", {"values": [[0.0]]})
    with pytest.raises(ValueError, match="one line"):
        participant_folder(".", "two\nlines")
