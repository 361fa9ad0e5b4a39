"""`ouenvs infer` on ordinary series that mislead a narrow model."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from ouenvs.cli.analyse import app
from ouenvs.terminal.shell import run

FILES = Path(__file__).with_name("misleading")


@pytest.fixture
def infer(monkeypatch, capsys):
    def command(file, *options, fails=False):
        monkeypatch.setattr(sys, "argv", ["ouenvs", "infer", str(FILES / file), *map(str, options)])
        with pytest.raises(SystemExit) as ended:
            run(app, "ouenvs")
        printed = capsys.readouterr()
        assert bool(ended.value.code) == fails, printed.err
        return json.loads(printed.out) if "--json" in options else printed.out

    return command


@pytest.mark.parametrize(
    ("name", "delays"),
    [
        ("people_own_levels", {}),
        ("shared_trend", {}),
        ("shared_season", {}),
        ("id_marks_runs", {}),
        ("sparse_counts", {}),
        ("delay_3", {"xy": 3}),
        ("delay_2_pooled", {"xy": 2}),
        ("self_sustaining", {"xy": 1, "yz": 1}),
        ("ramp", {"xy": 1, "yz": 1}),
        ("named_T", {"xT": 1, "Tz": 1}),
        ("year_quarter", {"xy": 1}),
        ("one_sparse_column", {"xy": 1}),
    ],
)
def test_the_true_links_and_no_others(infer, name, delays):
    links = infer(f"{name}.csv", "--json")["links"]
    assert {link["cause"] + link["effect"]: link["delay"] for link in links if link["none"] < 0.3} == delays
    assert sum(link["none"] < 0.01 for link in links) == len(delays)


def test_a_weak_link_is_left_in_doubt(infer):
    result = infer("weak_link.csv", "--json")
    assert result["links"][0]["none"] < 0.9
    assert result["entropy"] > 3


def test_only_a_held_variable_is_said_to_cause(infer):
    text = infer("delay_3.csv")
    assert "x predicts y (regular), 3 steps later." in text
    assert "causes" not in text
    assert "x causes y (regular), 1 step later.\ny predicts z" in infer("ramp.csv")


def test_what_was_allowed_for_is_named(infer):
    assert "a period of 12 steps" in infer("shared_season.csv")
    assert min(infer("shared_trend.csv", "--json")["terms"]["trend"]) > 0.5
    assert "Warning: z has only" in infer("one_sparse_column.csv")


def test_overwrite_spares_the_input(infer, tmp_path):
    file = shutil.copy(FILES / "delay_3.csv", tmp_path / "links.csv")
    infer(file, "--out", tmp_path, "--overwrite", fails=True)
    assert file.read_bytes() == (FILES / "delay_3.csv").read_bytes()
