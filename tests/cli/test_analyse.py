"""`ouenvs infer`, `fit` and `replicate`, as a user runs them."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from ouenvs import PAPER_NETWORKS, Buckle, infer_stream, simulate
from ouenvs.buckle.streams import shuffled_stream
from ouenvs.cli.analyse import app
from ouenvs.recording.episode import Episode, Recording
from ouenvs.recording.format import write_recording
from ouenvs.terminal.shell import run

CHAIN = PAPER_NETWORKS[3]


@pytest.fixture
def ouenvs(tmp_path, monkeypatch, capsys):
    """Run a command in a folder with a series and a list of trials. Gives what it printed, or its error."""
    monkeypatch.chdir(tmp_path)
    values = simulate(CHAIN, 1500, omega=0.3, sigma=2, seed=0).values
    pd.DataFrame(values, columns=["=a", "b$^$", "c"]).to_csv("series.csv", index=False)
    pd.DataFrame(values * [1, 50, 1] + 300, columns=list("abc")).to_csv("units.csv", index=False)
    cause, effect = shuffled_stream("unnecessary", np.random.default_rng(0))
    pd.DataFrame({"cause": cause, "effect": effect}).to_csv("trials.csv", index=False)

    def command(line, fails=False):
        monkeypatch.setattr(sys, "argv", ["ouenvs", *line.split()])
        with pytest.raises(SystemExit) as ended:
            run(app, "ouenvs")
        printed = capsys.readouterr()
        assert bool(ended.value.code) == fails, printed.err
        return printed.err if fails else json.loads(printed.out) if "--json" in line else printed.out

    return command


def assert_drawn(*paths):
    for path in paths:
        with Image.open(path) as image:
            assert len(image.convert("L").getcolors()) > 50


def write_trials(name, cells):
    cause, effect = np.repeat([1, 1, 0, 0], cells), np.repeat([1, 0, 1, 0], cells)
    pd.DataFrame({"cause": cause, "effect": effect}).to_csv(name, index=False)
    return cause, effect


def pretend_participant():
    return Recording(
        "=me",
        tuple(
            Episode("OUIdentify-v0", simulate(each, 60, seed=seed)._asdict(), {"network": each}, {"network": each})
            for seed, each in enumerate(PAPER_NETWORKS[[2, 7, 7]])
        ),
    )


def test_infer_on_a_series(ouenvs):
    result = ouenvs("infer series.csv --json --out out")
    assert (result["omega"], result["sigma"]) == pytest.approx((0.3, 2), rel=0.05)
    assert (result["bound"], result["graphs"][0]["network"]) == (None, CHAIN.tolist())
    links = pd.read_csv("out/links.csv")
    assert links.loc[links["inverted"] > 0.99, ["cause", "effect"]].values.tolist() == [["'=a", "c"]]
    assert_drawn("out/links.png")
    assert "--overwrite" in ouenvs("infer series.csv --out out", fails=True)
    text = ouenvs("infer series.csv --sigma 2 --bound none")
    assert "(estimated), sigma 2 (given), bound none (given)" in text
    assert "=a -> c (-1), b$^$ -> =a (+1)" in text
    assert "Warning: The series does not fit" in ouenvs("infer series.csv --omega 0.1 --sigma 5")


def test_infer_on_a_series_in_other_units(ouenvs):
    assert ouenvs("infer units.csv --json")["sigma"] == pytest.approx([2, 100, 2], rel=0.05)
    assert "a -> c (-), b -> a (+)\n" in ouenvs("infer units.csv --top 1")


def test_infer_on_trials(ouenvs):
    result = ouenvs("infer trials.csv --hidden-rate 0.5 --json --out out")
    assert list(result["structure"].values()) == pytest.approx([0.001871, 0.997959, 0.000170], abs=1e-6)
    assert pd.read_csv("out/link.csv")["generative"].item() == pytest.approx(0.997959, abs=1e-6)
    assert_drawn("out/link.png")
    assert "10 of 10 trials with the cause, and on 10 of 20 without" in ouenvs("infer trials.csv")


@pytest.mark.parametrize("cells", [(300, 200, 6, 4), (8, 0, 8, 0), (15, 5, 15, 5), (2, 18, 2, 18)])
@pytest.mark.parametrize("observer", ["normative", "local"])
def test_an_idle_cause_gets_no_link_from_the_command_or_the_call(ouenvs, cells, observer):
    cause, effect = write_trials("idle.csv", cells)
    structure = ouenvs(f"infer idle.csv --observer {observer} --json")["structure"]
    assert structure["none"] > 0.5
    assert list(structure.values()) == infer_stream(cause, effect, observer=observer).structure.tolist()


def test_a_hidden_rate_that_is_too_low_is_doubted(ouenvs):
    write_trials("common.csv", (80, 20, 80, 20))
    assert "leave out --hidden-rate" in ouenvs("infer common.csv --hidden-rate 0.5")


def test_buckle_is_shown_only_when_asked_for_and_as_a_simulated_person(ouenvs, tmp_path):
    cause, effect = write_trials("halves.csv", (10, 10, 20, 0))
    result = ouenvs("infer halves.csv --json --out out --buckle")
    assert (result["structure"]["preventive"] > 0.99, result["q_observed"] < -0.4) == (True, True)
    assert "no estimate" in result["simulated_person"]["note"]
    trace = pd.read_csv("out/trace.csv")
    np.testing.assert_allclose(trace["simulated_q_observed"], Buckle().run(cause, effect).q_observed)
    assert_drawn("out/trace.png")
    assert "no estimate of the link" in ouenvs("infer halves.csv --buckle")
    assert "simulated_person" not in ouenvs("infer halves.csv --json --out out --overwrite")
    assert sorted(path.name for path in tmp_path.glob("out/[a-z]*")) == ["link.csv", "link.png"]


def test_infer_replaces_neither_its_input_nor_a_strangers_file(ouenvs, tmp_path):
    ouenvs("infer trials.csv --buckle --out out")
    before = (tmp_path / "out/trace.csv").read_bytes()
    assert "is the input" in ouenvs("infer out/trace.csv --out out --overwrite", fails=True)
    (tmp_path / "link.csv").write_text("mine")
    assert "never overwritten" in ouenvs("infer trials.csv --out . --overwrite", fails=True)
    assert ((tmp_path / "out/trace.csv").read_bytes(), (tmp_path / "link.csv").read_text()) == (before, "mine")


def test_the_roles_of_columns_can_be_named(ouenvs):
    frame = pd.read_csv("units.csv").assign(who="Ann", pushed=lambda frame: frame.index < 9)
    frame.assign(k=frame.index)[::-1].to_csv("roles.csv", index=False)
    result = ouenvs("infer roles.csv --time k --runs who --held pushed=b --json")
    assert (result["variables"], result["held"], result["graphs"][0]["network"]) == (list("abc"), 9, CHAIN.tolist())


def test_a_buckle_recordings_steps_are_read_machine_by_machine(ouenvs, tmp_path):
    steps = {
        "machine": [-1, *[0, 1] * 12],
        "cause": [-1, *[1, 1, 0, 0] * 6],
        "effect": [-1, *[1, 0, 0, 1] * 6],
        "hidden": [-1, *[0, -1, 1, 1] * 6],
    }
    write_recording(tmp_path / "played", Recording("p01", (Episode("BuckleExperiment-v0", steps),)))
    result = ouenvs("infer played/steps.csv --json")
    assert result["trials"] == 24
    for machine, (name, structure) in enumerate(result["groups"].items()):
        posterior = infer_stream(*(steps[key][1 + machine :: 2] for key in ("cause", "effect", "hidden")))
        assert (name, list(structure.values())) == (f"episode 0, machine {machine}", posterior.structure.tolist())
    assert machine == 1


def test_fit_on_both_kinds_of_recording(ouenvs):
    cause, effect = shuffled_stream("zero", np.random.default_rng(0))
    steps = {"cause": cause, "effect": effect, "judged_hidden": Buckle(0.4, 0.3).run(cause, effect).p_hidden}
    write_recording("played/ou", pretend_participant())
    write_recording("played/buckle", Recording("=me", (Episode("BuckleJudge-v0", steps),)))
    result = ouenvs("fit played --json")
    assert (result["ou"]["trials"], len(result["ou"]["models"])) == (3, 7)
    (person,) = result["buckle"]["participants"]
    assert list(person["models"][0]["parameters"].values())[:2] == pytest.approx([0.4, 0.3], abs=0.01)
    assert ouenvs("fit played").count("=me") == 2


def test_fit_with_a_users_model_two_rules_and_files(ouenvs):
    write_recording("played", pretend_participant())
    mine = Path(__file__).parents[2] / "examples/own_model.py:Follows"
    line = f"fit played --models focused(decay=0.5,lapse=0.1),{mine} --choice lapse,guess --by condition --out out"
    result = ouenvs(f"{line} --json")["ou"]
    assert {(row["model"], row["choice"]) for row in result["models"]} == {
        (model, choice) for model in ("focused(decay=0.5,lapse=0.1)", "Follows") for choice in ("lapse", "guess")
    }
    trials = pd.read_csv("out/likelihoods.csv").query("fitted_to == 'all'").groupby(["model", "choice"])
    for row in result["models"]:
        deviance = -2 * trials["log_likelihood"].sum()[row["model"], row["choice"]]
        assert deviance + row["free_parameters"] * np.log(3) == pytest.approx(row["bic"])
    assert "already exists" in ouenvs(line, fails=True)


def test_recover(ouenvs):
    result = ouenvs("recover buckle --models bayes,baseline --people 2,3 --samples 1 --out out --json")
    assert [(row["people"], row["power"]) for row in result["recovery"]] == [(2, 1), (2, 1), (3, 1), (3, 1)]
    assert len(pd.read_csv("out/samples.csv")) == 4


def test_replicate_buckle(ouenvs):
    results = {row["measure"]: row for row in ouenvs("replicate buckle --json --out out")["results"]}
    early, late = results["early"], results["late"]
    assert (early["buckle"], late["buckle"]) == pytest.approx((69.8, 65.8), abs=0.3)
    assert early["rescorla-wagner"] < late["rescorla-wagner"]
    assert early["bayes"] == pytest.approx(late["bayes"])
    assert_drawn("out/strengths.png", "out/probabilities.png", "out/order-effect.png")
    assert "Calibrated" in ouenvs("replicate buckle")


def test_replicate_ou(ouenvs, monkeypatch, tmp_path):
    monkeypatch.setattr("ouenvs.ou.replication.report.read_authors_data", lambda _: [pretend_participant()])
    assert "(6,163)" in ouenvs("replicate ou --data given --out out")
    assert_drawn(*(f"out/figure{number}.png" for number in (2, 3, 7, 8)))
    first = json.loads((tmp_path / "out/ou.json").read_text())["models"][0]
    assert {"model", "accuracy", "judge", "bic", "best_fit"} <= set(first)
    ouenvs("replicate ou --no-data --out few")
    assert sorted(path.name for path in (tmp_path / "few").glob("[!.]*")) == ["figure2.png", "figure3.png"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("infer nothing.csv", "there is no file"),
        ("infer series.csv --columns c,d", "unknown column 'd'"),
        ("infer series.csv --bound wide", "--bound must be"),
        ("infer series.csv --bound -1", "bound must be greater than 0"),
        ("infer series.csv --strengths big", "--strengths must be"),
        ("infer series.csv --observer global", "unknown observer"),
        ("infer trials.csv --omega 0.1", "--omega is for a time series"),
        ("infer series.csv --buckle", "for a list of trials"),
        ("infer series.csv --kind trials", "needs a cause and an effect"),
        ("infer trials.csv --kind table", "unknown kind"),
        ("fit .", "no recording"),
        ("summarise .", "no recording"),
        ("recover ou --people many", "whole numbers"),
        ("recover ou --models locl", "did you mean 'local'"),
        ("replicate uo", "unknown paper"),
        ("replicate buckle --data file", "are for ou"),
    ],
)
def test_a_mistake_gives_one_line(ouenvs, line, message):
    (error,) = ouenvs(line, fails=True).splitlines()
    assert message in error


def test_the_options_load_nothing_heavy():
    code = (
        "import sys, ouenvs.cli.analyse; print([name for name in ('pandas', 'scipy', 'numba') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_a_recordings_steps_can_be_inferred_and_easy_trials_are_a_tie(ouenvs, tmp_path):
    single, holds = PAPER_NETWORKS[0], np.where(np.eye(3)[np.arange(450) // 5 % 3], 100.0, np.nan)
    holds[::2] *= -1
    values, held = simulate(single, interventions=holds, seed=0)
    answers = {"network": single}
    trial = Episode("OUIdentify-v0", {"values": values, "held": held}, answers, answers)
    write_recording(tmp_path / "easy", Recording("p01", (trial, trial)))
    result = ouenvs("infer easy/steps.csv --json")
    assert (result["graphs"][0]["network"], result["held"]) == (single.tolist(), 900)
    assert "tie" in ouenvs("fit easy")
