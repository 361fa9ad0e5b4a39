"""What version 2 adds: factors, notes, responses, events, and episodes with other series."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

import ouenvs
from hindrances import refuse_writes
from ouenvs.recording.journal import Event, Response

HERE = Path(__file__).parent
STREAM, SLIDERS = {"cause": [1, 0], "effect": [1, 1]}, {"values": [[0.0, 1.0]], "held": [[False, True]]}


def table(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@given(text=st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1) | st.just('=1+1,\r\n"x'))
def test_free_text_comes_back_whole_and_is_no_formula_in_the_table(tmp_path_factory, text):
    folder, response = tmp_path_factory.mktemp("p"), Response(part="end", question="remarks", answer=text)
    ouenvs.Recorder(folder, "p", durable=False).add(response, event := Event("finished", {"bonus": 1.5}))
    recording = ouenvs.read_recording(folder)
    assert (recording.episodes, recording.responses, recording.events) == ((), (response,), (event,))
    (row,) = table(folder / "responses.csv")
    assert row["answer"].removeprefix("'") == text and not row["answer"].lstrip().startswith(tuple("=+-@"))


def test_episodes_with_other_series_come_back_in_their_places(tmp_path):
    kinds = [("BuckleJudge-v0", STREAM), ("OUIntervene-v0", SLIDERS), ("BuckleJudge-v0", STREAM | {"hidden": [0, 1]})]
    order = [0, 1, 1, 2, 0, 1, 0]
    episodes = [ouenvs.Episode(*kinds[kind], seed=i, factors={"kind": str(kind)}) for i, kind in enumerate(order)]
    ouenvs.write_recording(tmp_path / "p", ouenvs.Recording("p", tuple(episodes)))
    (recording,) = ouenvs.read_recordings(tmp_path)
    assert [(each.seed, int(each.factors["kind"])) for each in recording.episodes] == list(enumerate(order))


def test_a_locked_copy_loses_nothing_and_catches_up(tmp_path):
    recorder = ouenvs.Recorder(tmp_path, "p")
    with refuse_writes("notes.csv"):
        recorder.add(ouenvs.Episode("BuckleJudge-v0", STREAM, notes={"device": "touch"}))
    assert ouenvs.read_recording(tmp_path).episodes[0].notes == {"device": "touch"}
    recorder.add(Event("finished"))
    assert table(tmp_path / "notes.csv") == [{"episode": "0", "device": "touch"}]


def test_version_1_becomes_version_2_only_when_it_gains_something(tmp_path):
    folder = shutil.copytree(HERE / "version1" / "buckle", tmp_path / "p")
    before = ouenvs.read_recording(folder)
    assert (before.responses, before.events, before.episodes[0].notes) == ((), (), {})
    recorder = ouenvs.Recorder(folder, before.participant, resume=True)
    for entry, version in (before.episodes[0], 1), (Event("finished"), 2):
        recorder.add(entry)
        assert json.loads((folder / "recording.json").read_text())["version"] == version
    assert len(ouenvs.read_recording(folder).episodes) == 2


def test_a_note_is_one_cell():
    with pytest.raises(ValueError, match="the note device must be one"):
        ouenvs.Episode("BuckleJudge-v0", STREAM, notes={"device": ["mouse"]})


def test_a_stored_version_2_opens_whole_and_is_written_back_the_same(tmp_path):
    stored = ouenvs.read_recording(HERE / "version2")
    ouenvs.write_recording(tmp_path / "copy", stored)
    for recording in stored, ouenvs.read_recording(tmp_path / "copy"):
        sliders, stream = recording.episodes
        assert (sliders.factors, sliders.notes["repeated"], sliders.notes["front"]) == ({"speed": "slow"}, 1, "browser")
        assert ouenvs.to_links(sliders.truth["network"]).tolist() == [1, 0, 0, -1, 0, 0]
        assert stream.steps["judged_hidden"][:2].tolist() == [0.75, 0] and stream.judged["q_observed"] == 0.05
        assert [each.answer for each in recording.responses] == ["yes", "1", "2", 5, "=1+1, „gut“\n温度"]
        assert [each.name for each in recording.events].count("opened") == 2
        assert (recording.events[-1].name, recording.details["link"]) == ("finished", {"STUDY_ID": "s1"})
