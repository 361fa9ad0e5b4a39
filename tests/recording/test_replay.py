import copy
import sys
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

import ouenvs
from ouagents.cli import watch
from ouenvs.cli import main
from ouenvs.drawing.frame import picture
from ouenvs.terminal.shell import run


def run_episode(env, seed=0, each_row=lambda: None):
    env.reset(seed=seed)
    env.action_space.seed(seed)
    rows, is_over = [each_row()], False
    while not is_over:
        is_over = any(env.step(env.action_space.sample())[2:4])
        rows.append(each_row())
    return rows


def command(monkeypatch, app, *arguments):
    monkeypatch.setattr(sys, "argv", ["command", *map(str, arguments)])
    with pytest.raises(SystemExit) as stop:
        run(app, "command")
    return stop.value.code


@pytest.mark.parametrize("env_id", ouenvs.IDS)
def test_a_replay_gives_what_was_seen_live(env_id, tmp_path):
    arguments = {"trials": 15} if env_id.startswith("Buckle") else {"max_episode_steps": 15}
    if "Discover" not in env_id:
        arguments["observer"] = "local"
    env = ouenvs.RecordEpisodes(gym.make(env_id, render_mode="rgb_array", **arguments), tmp_path)
    base = env.unwrapped
    run_episode(env, 1)
    live = run_episode(env, 2, lambda: (base.renderer.scenes()[0], base.posterior))
    replay = ouenvs.Replay(ouenvs.read_recording(tmp_path).episodes[1])
    assert len(replay) == len(live)
    for row, (scene, _) in enumerate(live):
        again = replay.scene(row)
        np.testing.assert_array_equal(again.belief.numbers, scene.belief.numbers)
        for name in {"values", "held", "cause", "effect", "hidden", "machine"} & set(scene.steps):
            np.testing.assert_array_equal(again.steps[name], scene.steps[name])
    part = "links" if env_id.startswith("OU") else "structure"
    for row in 3, -1:
        np.testing.assert_array_equal(getattr(replay.posterior(row), part), getattr(live[row][1], part))
    np.testing.assert_array_equal(picture(replay.scene(3)), picture(live[3][0]))


@pytest.mark.parametrize("is_outermost", [False, True])
def test_a_wrappers_observer_is_the_one_replayed(is_outermost):
    env = gym.make("OUIntervene-v0", max_episode_steps=20)
    if is_outermost:
        env = ouenvs.RecordEpisodes(ouenvs.BayesianObserver(env, "local", parameters="uncertain"), None)
    else:
        env = ouenvs.BayesianObserver(ouenvs.RecordEpisodes(env, None), "local", parameters="uncertain")
    run_episode(env)
    replay = ouenvs.Replay(env.get_wrapper_attr("episodes")[0])
    np.testing.assert_array_equal(replay.posterior().links, env.get_wrapper_attr("posterior").links)


def test_a_policys_answers_are_stored_as_judgments():
    env = ouenvs.RecordEpisodes(gym.make("BuckleJudge-v0", trials=2), None)
    env.reset(seed=0)
    env.step(np.array([-0.5, 0, 0])), env.step(np.array([7, -0.25, 0.5]))
    np.testing.assert_array_equal(env.episodes[0].steps["judged_hidden"], [0.25, 1, np.nan])
    assert env.episodes[0].judged == {"q_observed": -0.25, "q_hidden": 0.75}

    env = ouenvs.RecordEpisodes(gym.make("OUIdentify-v0", n=2, horizon=1, strengths=[-0.3, 0, 0.1]), None)
    env.reset(seed=0)
    env.step(np.array([0, 0, 0, 0, 0.4, -0.9]))
    assert env.episodes[0].judged["network"].tolist() == [[0, 0.1], [-0.3, 0]]


def test_interrupted_episodes_are_kept_and_copies_write_nothing(tmp_path):
    env = ouenvs.RecordEpisodes(gym.make("OUIdentify-v0", horizon=5), tmp_path)
    networks = []
    for seed in 0, 1:
        env.reset(seed=seed)
        env.step(np.ones(12))
        networks.append(env.unwrapped.network.tolist())
        run_episode(copy.deepcopy(env))
    env.close()
    episodes = ouenvs.read_recording(tmp_path).episodes
    assert [(len(each), each.condition, each.judged) for each in episodes] == [(2, "cut short", {})] * 2
    assert [each.truth["network"].tolist() for each in episodes] == networks
    with pytest.raises(FileExistsError):
        ouenvs.RecordEpisodes(gym.make("OUIdentify-v0"), tmp_path)


def test_what_would_be_recorded_wrongly_is_refused():
    with pytest.raises(ValueError, match="one ouenvs environment"):
        ouenvs.RecordEpisodes(gym.make_vec("OUIntervene-v0", 2), None)
    with pytest.raises(ValueError, match="own actions"):
        ouenvs.RecordEpisodes(
            gym.wrappers.RescaleAction(gym.make("OUIntervene-v0"), np.float32(0), np.float32(1)), None
        )
    with pytest.raises(ValueError, match="every step"):
        run_episode(ouenvs.RecordEpisodes(gym.wrappers.MaxAndSkipObservation(gym.make("OUIntervene-v0"), 2), None))


def test_episodes_from_other_sources_replay():
    values, held = ouenvs.simulate(ouenvs.PAPER_NETWORKS[4], 30, seed=0)
    sliders = ouenvs.Replay(ouenvs.Episode("OUIdentify-v0", {"values": values, "held": held.astype(int)}))
    np.testing.assert_allclose(sliders.posterior().links, ouenvs.infer(values, held).links, atol=1e-3)
    trials = {"cause": [1, 0, 1], "effect": [1, 1, 0]}
    stream = ouenvs.Replay(ouenvs.Episode("BuckleJudge-v0", trials))
    np.testing.assert_allclose(
        stream.posterior().structure, ouenvs.infer_stream(**trials, hidden_rate=0.5).structure, atol=1e-4
    )
    assert all(picture(each.scene(-1, belief=True)).std() > 5 for each in (sliders, stream))
    with pytest.raises(ValueError, match="do not fit"):
        ouenvs.Replay(ouenvs.Episode("OUIdentify-v0", trials, arguments={"n": 3}))


@pytest.mark.parametrize("name", ["film.gif", "film.mp4"])
def test_replay_exports_in_real_time_and_never_overwrites(name, tmp_path, monkeypatch, capsys):
    ffmpeg = pytest.importorskip("imageio_ffmpeg") if name.endswith("mp4") else None
    run_episode(ouenvs.RecordEpisodes(gym.make("OUControl-v0", horizon=10), tmp_path / "run"))
    film = tmp_path / name
    assert command(monkeypatch, main.app, "replay", tmp_path, "--out", film, "--width", 321) == 0
    if ffmpeg:
        assert ffmpeg.count_frames_and_secs(str(film))[0] == 10 + 30
    else:
        with Image.open(film) as image:
            assert (image.size, image.n_frames, image.info["duration"]) == ((320, 200), 11, 100)
            image.seek(10)
            last = picture(
                ouenvs.Replay(ouenvs.read_recording(tmp_path / "run").episodes[0], "policy: OUControl-v0").scene(-1),
                320,
            )
            assert image.info["duration"] == 3000 and abs(np.array(image.convert("RGB"), float) - last).mean() < 4
    before = film.read_bytes()
    capsys.readouterr()
    for more, cause in [((film,), "exists"), ((tmp_path / "a.avi",), ".gif"), (("b.gif", "--episode", 1), "--episode")]:
        assert command(monkeypatch, main.app, "replay", tmp_path, "--out", *more) == 2
        (line,) = capsys.readouterr().err.splitlines()
        assert cause in line
    assert film.read_bytes() == before and {path.name for path in tmp_path.iterdir()} == {"run", name}


def test_watch_films_and_records_a_policy(tmp_path, monkeypatch):
    film, folder = tmp_path / "greedy.gif", tmp_path / "run"
    arguments = ("OUDiscover", "greedy", "--out", film, "--record", folder, "--width", 320)
    assert command(monkeypatch, watch.app, *arguments) == 0
    (episode,) = ouenvs.read_recording(folder).episodes
    assert ouenvs.infer(episode.steps["values"], episode.steps["held"]).top(1)[0][1] > 0.989
    with Image.open(film) as image:
        assert image.n_frames == len(episode) < 40


@pytest.mark.parametrize("stream", ["early", [(1, 1), (0, 1)], "random"], ids=str)
def test_only_a_random_stream_has_a_truth(stream):
    env = ouenvs.RecordEpisodes(gym.make("BuckleJudge-v0", stream=stream, render_mode="ansi"), None)
    run_episode(env)
    (episode,) = env.episodes
    with_drawn_truth = ouenvs.Replay(replace(episode, truth={"q_observed": 0.5, "q_hidden": 0.5}))
    shown = bool(episode.truth), "truth" in env.render(), with_drawn_truth.scene(-1).truth is not None
    assert shown == (stream == "random",) * 3
