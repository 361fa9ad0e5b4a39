"""Offline: the model is a script."""

import json
import re

import numpy as np
import pytest

import ouagents

inspect_ai = pytest.importorskip("inspect_ai")

from inspect_ai.model import ModelOutput, ModelUsage, get_model  # noqa: E402

from ouagents.benchmarking.suite import Suite  # noqa: E402
from ouagents.language.inspect_tasks import play, suite  # noqa: E402

RACE, MACHINES = "OUDiscoverGentle-v0", "BuckleExperiment-v0"


def run(task, reply, folder, **options):
    def answer(messages, *_):
        output = ModelOutput.from_content("mockllm/model", reply(messages))
        return output.model_copy(update={"usage": ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)})

    model = get_model("mockllm/model", custom_outputs=answer, memoize=False)
    (log,) = inspect_ai.eval(task, model=model, log_dir=str(folder), display="none", log_realtime=False, **options)
    assert log.status == "success", log.error
    return log, {name: each.value for name, each in log.results.scores[0].metrics.items()}


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))


def scripted(messages):
    """The built-in `alternate` and `hold-and-swing`, from what the frames say."""
    step = int(re.search(r"Steps taken: (\d+)", messages[-1].text)[1])
    if "machines" in messages[0].text:
        return "ACTION: " + "; ".join(
            f"try {i % 4 + 1}" + " and press" * (i // 4 % 2 == 0) for i in range(step, step + 8)
        )
    return f"Next.\nACTION: hold {'XYZA'[step // 36 % 4]} at {-100 if step // 18 % 2 else 100} for 18"


def test_a_scripted_model_scores_as_the_policy_that_it_copies(tmp_path):
    task = suite(episodes=3, seed=5, tasks=[RACE, MACHINES], beside=["random"])
    log, metrics = run(task, scripted, tmp_path)
    policies = {"copied": {RACE: "hold-and-swing", MACHINES: "alternate"}, "random": "random", "model": log.location}
    copied, random, model = ouagents.benchmark(policies, seed=5, tasks=[RACE, MACHINES], transfer=False).summary()
    assert [metrics["score"], model["score"]] == pytest.approx([copied["score"]] * 2, abs=1e-5)
    assert [metrics["score_low"], metrics["score_high"]] == pytest.approx(copied["score_ci"], abs=1e-5)
    assert metrics[MACHINES] == pytest.approx(copied["tasks"][MACHINES]["score"], abs=1e-5)
    assert metrics["score of random"] == random["score"] != copied["score"]
    assert metrics["bad_reply_share"] == 0 and 0 < metrics["gain_share"] < 0.9
    assert model["tasks"][RACE]["episodes"] == 3 and "gain_share" in model["tasks"][RACE]
    json.dumps(model, allow_nan=False)

    (more,) = ouagents.benchmark(log.location, seed=5, episodes=4).summary()
    assert more["tasks"][RACE]["refused"] == "the log has 3 of the first 4 episodes"
    assert len(more["tasks"]) == len(Suite.load().tasks) and more["score"] == 0
    with pytest.raises(ValueError, match="episodes of seed 5"):
        ouagents.benchmark(log.location)
    (tmp_path / "cut.eval").write_bytes(b"PK")
    with pytest.raises(ValueError, match="not a whole Inspect log"):
        ouagents.benchmark(tmp_path / "cut.eval")


def test_a_model_that_is_cut_short_is_scored_as_if_it_had_watched_on(tmp_path):
    shown = []

    def babble(messages):
        shown.append([each.role for each in messages])
        return "Hmm."

    task = play("OUDiscover-v0", {"n": 2}, episodes=2, beside="passive", memory=1)
    log, metrics = run(task, babble, tmp_path, message_limit=8)
    assert metrics["return"] == pytest.approx(metrics["return of passive"], abs=1e-4)
    assert (
        metrics["bad_reply_share"] == 1
        and np.mean([each.scores["outcome"].value["steps"] for each in log.samples]) > 20
    )
    assert max(shown, key=len) == ["system", "user", "assistant", "user"]


def test_the_tasks_have_the_names_that_the_manual_gives():
    assert [inspect_ai.util.registry_info(each).name for each in (suite, play)] == ["ouagents/suite", "ouagents/play"]
