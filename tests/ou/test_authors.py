"""The authors' file: its download, from a local server; its reader, against a second reading; and Table 1."""

import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ouenvs import HoldHabits, fit, to_links
from ouenvs.ou.people.linear import fit_linear
from ouenvs.ou.replication.authors import FILE, SHA256, fetch_authors_data, read_authors_data
from ouenvs.ou.replication.results import replicate_ou
from ouenvs.recording.format import read_recording, write_recording

pytest.importorskip("rdata")
pytest.importorskip("pooch")
DATA = Path(__file__).parents[3] / "shared" / "data"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The address of a file that a server on this machine has."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "remote").write_bytes(b"data")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/remote"
        server.shutdown()


@pytest.fixture(scope="module")
def recordings():
    if not (DATA / FILE).exists():
        pytest.skip("the authors' data is not here")
    return read_authors_data(DATA / FILE)


def test_it_is_downloaded_once(served, tmp_path):
    fetch = partial(fetch_authors_data, served, hashlib.sha256(b"data").hexdigest(), tmp_path / "cache")
    assert fetch().read_bytes() == b"data"
    (tmp_path / "remote").unlink()
    assert fetch().read_bytes() == b"data"


def test_a_failed_or_altered_download_is_not_kept(served, tmp_path):
    with pytest.raises(ValueError, match="not the published file"):
        fetch_authors_data(served, SHA256, tmp_path / "cache")
    with pytest.raises(OSError, match=r"could not download.*--data"):
        fetch_authors_data(served + "-missing", SHA256, tmp_path / "cache")
    assert not list((tmp_path / "cache").iterdir())


def test_another_file_is_refused(tmp_path):
    (tmp_path / "other").write_text("x,y\n1,2\n")
    with pytest.raises(ValueError, match="is not the authors'"):
        read_authors_data(tmp_path / "other")


def test_the_reader_against_a_second_reading(recordings, tmp_path):
    assert hashlib.sha256((DATA / FILE).read_bytes()).hexdigest() == SHA256
    steps, trials = pd.read_csv(DATA / "steps.csv.gz"), pd.read_csv(DATA / "trials.csv.gz")
    episodes = [episode for recording in recordings for episode in recording.episodes]
    values, held, pressed = (
        np.array([each.steps[name] for each in episodes]) for name in ("values", "held", "pressed")
    )
    np.testing.assert_allclose(values.reshape(-1, 3), steps[["x", "y", "z"]])
    np.testing.assert_array_equal(pressed.reshape(-1, 3), steps[["held"]].to_numpy() == ["x", "y", "z"])
    truth, judged = (to_links([getattr(each, side)["network"] for each in episodes]) for side in ("truth", "judged"))
    np.testing.assert_array_equal(truth, trials.filter(like="theta_"))
    np.testing.assert_array_equal(judged, trials.filter(like="judged_"))
    np.testing.assert_array_equal([each.practice for each in episodes], trials["practice"])
    assert (np.diff(values, axis=1) == 0)[(held & ~pressed)[:, 1:]].mean() > 0.99

    write_recording(tmp_path, recordings[0])
    np.testing.assert_equal(vars(read_recording(tmp_path).episodes[5]), vars(episodes[5]))


def test_table_1_and_the_behavioural_results(recordings):
    result = replicate_ou(recordings)
    models = {row["model"]: row for row in result["models"]}
    local, normative = models["local"], models["normative"]
    assert (normative["accuracy"], normative["bic"]) == (pytest.approx(1, abs=0.005), pytest.approx(6475, abs=15))
    assert (local["accuracy"], local["bic"]) == (pytest.approx(0.89, abs=0.02), pytest.approx(6163, abs=100))
    assert local["best_fit"] > 15
    assert round(models["baseline"]["bic"]) == 9888
    ranked = sorted(models, key=lambda name: models[name]["bic"])
    # Granger causality on states is the normative model with wider priors, and fits about as well.
    assert (ranked[0], set(ranked[1:3])) == ("local", {"normative", "granger-states"})
    assert ranked[-3:] == ["granger-trinarised", "lagged-trinarised", "baseline"]
    unexplained = ("links_right_sd", "indirect_links_rejected_sd", "indirect_links_rejected_t")  # see the docs
    for row in result["behaviour"]:
        if row["paper"] is not None and row["measure"] not in unexplained:
            share = 0.035 if row["measure"].endswith(("_t", "_f")) else 0.001
            assert row["value"] == pytest.approx(row["paper"], abs=0.03, rel=share), row["measure"]
    once = {row["model"]: row["bic"] for row in result["once_a_trial"]}
    assert once["normative"] < once["local"]


def test_models_that_beat_the_papers(recordings):
    assert fit(recordings, "cues").models["held_out"][0] < 2650
    assert fit(recordings, "focused", "lapse", vary="none", practice=True).models["bic"][0] < 4100


def test_the_default_habits_are_the_participants(recordings):
    fitted = HoldHabits.fitted(each for own in recordings for each in own.episodes if not each.practice)
    assert vars(fitted) == pytest.approx(vars(HoldHabits()), rel=0.005)


def test_each_participant_alone_gives_granger_the_ou_step(recordings):
    for recording in recordings:
        model = fit_linear(recording.episodes, "states", granger=True)
        assert (model.beta_self, model.beta) == pytest.approx((0.9, 0.1), abs=0.05), recording.participant
    episodes = recordings[5].episodes
    best = [posterior.best for posterior in fit_linear(episodes, "states", granger=True).posteriors(episodes)]
    assert (to_links(best) == to_links([each.truth["network"] for each in episodes])).mean() > 0.9


@pytest.mark.parametrize("count", [1, 3, 5])
def test_lagged_states_keeps_its_weight_on_a_handful_of_trials(recordings, count):
    """Pooled, β is .69."""
    rng = np.random.default_rng(count)
    for recording in recordings:
        episodes = [recording.episodes[index] for index in rng.choice(25, count, replace=False)]
        assert 0.1 < fit_linear(episodes, "states", granger=False).beta < 1.5, recording.participant
