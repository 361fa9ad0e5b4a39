"""`summarise`: its tables against counts by hand, and the gains against an observer's own record."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.stats import ttest_rel

import ouenvs
from ouenvs import Episode, Recording, from_links, summarise
from ouenvs.cli.summary import report_summary
from ouenvs.recording.journal import Event, Response
from ouenvs.terminal.output import Output

CHAIN = from_links([1, 0, 0, -1, 0, 0])


def trial(seed=0, network=CHAIN, **fields):
    """X is held for rows 3 to 12, at 50 and then −30; and Z for rows 21 to 25."""
    hands = np.full((30, 3), np.nan)
    hands[2:7, 0], hands[7:12, 0], hands[20:25, 2] = 50, -30, 100
    run = ouenvs.simulate(network, 30, interventions=hands, seed=seed)
    judged = {"network": from_links([1, -1, 0, 1, 0, 0])}
    return Episode("OUIdentify-v0", run._asdict(), {"network": network}, judged, **fields)


def test_a_studys_tables_by_hand(tmp_path):
    labels = {"condition": "chain", "factors": {"speed": "slow", "kind": "a"}}
    episodes = trial(practice=True, **labels), trial(notes={"repeated": 1}, **labels)
    responses = (
        Response(part="main", question="confidence", answer=6, episode=1),
        Response(part="quiz", question="length", answer="45", attempt=2, correct=True),
        Response(part="end", question="trials", answer="=1+1\nand, more"),
    )
    details = {"factors": {"speed": "slow"}}
    done = Recording("p10", episodes, details, responses=responses, events=(Event("finished", {"bonus": 1.5}),))
    ouenvs.write_recording(tmp_path / "in/a", done)
    ouenvs.write_recording(tmp_path / "in/b", Recording("p2", (), events=(Event("stopped", {"reason": "declined"}),)))
    report_summary(tmp_path / "in", None, Output(False, tmp_path / "out"))
    names = ("participants", "trials", "judgments", "interventions")
    people, trials, links, holds = tables = [pd.read_csv(tmp_path / f"out/{name}.csv") for name in names]

    assert all(table[["participant", "condition"]].notna().all(axis=None) for table in tables)
    assert people[["participant", "status", "trials"]].to_numpy().tolist() == [
        ["p2", "declined", 0],
        ["p10", "finished", 2],
    ]
    expected = {"condition": "slow", "quiz_attempts": 2, "bonus": 1.5, "answer_trials": "'=1+1\nand, more"}
    assert people.loc[1, list(expected)].to_dict() == expected
    assert people["links_right"][1] == pytest.approx(4 / 6)
    expected = {
        "counted": True,
        "speed": "slow",
        "factor_kind": "a",
        "confidence": 6,
        "repeated": 1,
        "network": "X>Y:1 Y>Z:-1",
    }
    assert trials.loc[1, list(expected)].to_dict() == expected
    assert (links["cause"] + links["effect"])[:6].tolist() == ["XY", "XZ", "YX", "YZ", "ZX", "ZY"]
    assert links["kind"][:4].tolist() == ["regular", "indirect", "absent", "inverse"]
    assert links["error"][:4].tolist() == ["none", "added", "none", "wrong sign"]
    columns = ["variable", "start", "length", "range", "effects"]
    assert holds[columns][:2].to_numpy().tolist() == [["X", 3, 10, 80, 1], ["Z", 21, 5, 0, 0]]
    for name in ("accuracy", "judgments", "interventions"):
        assert np.ptp(np.array(Image.open(tmp_path / f"out/{name}.png"))) > 0


@pytest.mark.parametrize("observer", ["normative", "focused", "event(threshold=0.2)"])
def test_information_is_the_observers_drop_in_entropy(observer):
    episode = trial()
    holds = summarise(Recording("a", (episode,)), observer).interventions
    entropy = [
        ouenvs.infer(*(each[:rows] for each in episode.steps.values()), observer, omega=0.1, sigma=5).entropy
        for rows in (3, 14, 21, 27)
    ]
    np.testing.assert_allclose(holds["information"], -np.diff(entropy)[::2], atol=1e-3)
    assert (holds["best_gain"] >= holds["expected_gain"]).all() and (holds["expected_gain"] > 0).all()
    if observer != "normative":  # these learn nothing without a hold
        np.testing.assert_allclose(holds["watching_gain"], 0, atol=1e-4)


def test_in_drawn_worlds_the_expected_gain_is_the_mean_information():
    networks = from_links(np.random.default_rng(0).integers(-1, 2, (200, 6)))
    holds = summarise(Recording("a", tuple(map(trial, range(200), networks, strict=True)))).interventions
    errors = (holds["information"] - holds["expected_gain"]).groupby(holds["intervention"])
    assert (errors.mean().abs() < 3 * errors.sem()).all()
    first = holds[holds["intervention"] == 1].select_dtypes("number").mean()
    assert first["watching_gain"] + 0.5 < first["expected_gain"] < first["best_gain"] - 0.5


def test_a_recorded_shape_is_never_imported(tmp_path):
    (tmp_path / "mine.py").write_text("raise SystemExit('this was imported')")
    recording = Recording("a", (trial(arguments={"shapes": [f"{tmp_path}/mine.py:bend"]}),))
    assert "information" not in summarise(recording).interventions
    with pytest.raises(ValueError, match="may not run code"):
        ouenvs.OUModel.from_episode(recording.episodes[0])


def test_streams_early_against_late_and_by_kind_of_trial(tmp_path, capsys):
    people = []
    for seed in range(3):
        person = ouenvs.simulated_participant("buckle", "buckle(noise=0, strength_noise=0.02)", seed)
        played = [person.play(gym.make("BuckleJudge-v0", stream=name), seed) for name in ("early", "late")]
        people.append(Recording(str(seed), (*played, replace(played[0], practice=True))))
    report_summary(people, None, Output(False, tmp_path))
    early, late = np.array([[each.judged["q_hidden"] for each in own.episodes[:2]] for own in people]).T
    words = f"{early.mean():.2f} and {late.mean():.2f}; paired t(2) = {ttest_rel(early, late).statistic:.2f}"
    assert words in (printed := capsys.readouterr().out) and "effect alone 1.00" in printed
    assert pd.read_csv(tmp_path / "judgments.csv")["question"].value_counts().tolist() == [540, 9, 9]
    assert {path.stem for path in tmp_path.glob("*.png")} == {"strengths", "ratings", "order-effect"}
