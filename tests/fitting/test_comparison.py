"""Which episodes `ouenvs fit` counts, what it says of the others, and when a model has won."""

import json
import sys
from dataclasses import replace

import numpy as np
import pytest

from ouenvs import PAPER_NETWORKS, simulate
from ouenvs.cli.fitting import report_fits
from ouenvs.core.family import FAMILIES
from ouenvs.fitting.ranking import winner
from ouenvs.fitting.reports import reports_of
from ouenvs.recording.episode import Episode, Recording
from ouenvs.recording.wrapper import CUT_SHORT
from ouenvs.terminal.output import Output

NETWORK = {"network": PAPER_NETWORKS[2]}
TRIAL = Episode("OUIdentify-v0", simulate(PAPER_NETWORKS[2], 30, seed=0)._asdict(), NETWORK, NETWORK)
STREAM = Episode("BuckleJudge-v0", {"cause": [1, 0, 1], "effect": [1, 1, 0], "judged_hidden": [0.5, 1, 0.25]})


@pytest.fixture
def fit(capsys):
    def printed(*episodes, as_json=True):
        report_fits([Recording("a", episodes)], False, Output(as_json))
        text = capsys.readouterr().out
        return json.loads(text) if as_json else text

    return printed


@pytest.mark.parametrize("episode", [TRIAL, STREAM], ids=lambda episode: episode.family)
def test_episodes_that_are_left_out_are_counted_and_change_nothing(fit, episode):
    others = [replace(episode, condition=condition) for condition in ("belief shown", "belief shown", CUT_SHORT)]
    others.append(replace(episode, practice=True))
    left_out = {"belief shown": 2, "cut short": 1, "practice": 1}
    assert fit(episode, *others)[episode.family] == fit(episode)[episode.family] | {"left_out": left_out}
    words = "4 left out: 2 belief shown, 1 cut short, 1 practice"
    assert f"1 fitted, {words}" in fit(episode, *others, as_json=False)
    with pytest.raises(ValueError, match=f"{words}.*--practice"):
        fit(*others)


def test_a_family_with_nothing_to_fit_is_still_accounted_for(fit):
    partly = replace(TRIAL, judged={"network": np.where(PAPER_NETWORKS[2], np.nan, 0)})
    episodes = STREAM, partly, replace(TRIAL, judged={})
    assert fit(*episodes)["ou"] == {"left_out": {"partly judged": 1, "not judged": 1}, "participants": []}
    assert "OU networks: 0 fitted, 2 left out" in fit(*episodes, as_json=False)


def test_a_lead_under_2_is_a_tie():
    assert winner({"a": 11.75, "b": 10, "c": 30}) == ("tie", 1.75)
    assert winner({"a": 12, "b": 10, "c": 30}) == ("b", 2)


def test_a_users_own_code_is_never_run_and_only_their_world_is_left_out(fit, tmp_path):
    mine = tmp_path / "mine.py"
    mine.write_text("raise SystemExit('this was imported')")
    own = replace(TRIAL, env_id=f"{mine}:Mine-v0", arguments={"observer": f"{mine}:Mine", "world": None, "margin": 1})
    elsewhere = replace(TRIAL, arguments={"world": f"{mine}:Quadratic"})
    assert fit(own, elsewhere)["ou"] == fit(TRIAL)["ou"] | {"left_out": {"not the paper's world": 1}}
    with pytest.raises(ValueError, match="1 not the paper's world"):
        fit(elsewhere)
    assert str(tmp_path) not in sys.path


def test_a_family_with_no_reports_says_so(fit, monkeypatch):
    monkeypatch.setitem(FAMILIES, "buckle", FAMILIES["buckle"])  # which the next line replaces
    replace(FAMILIES["buckle"], reports=None, people=None)
    assert "buckle: 0 fitted, 1 left out: 1 of a family with no models of people" in fit(TRIAL, STREAM, as_json=False)
    with pytest.raises(ValueError, match="no models of people"):
        fit(STREAM)
    with pytest.raises(ValueError, match="buckle family has no paper"):
        reports_of("buckle").replicate(Output(False))


def test_episodes_of_a_family_that_is_not_imported_are_counted(fit):
    urn = Episode("mine.py:Urn-v0", {"ball": [0, 1]}, judged={"share": 0.5})
    assert fit(TRIAL, urn)["other"] == {"left_out": {"of a family with no models of people": 1}, "participants": []}
