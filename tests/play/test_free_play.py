import os
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pygame
import pytest
from pygame import K_DOWN, K_LEFT, K_RETURN, K_RIGHT, K_SPACE, K_TAB, K_UP

import ouenvs
from ouenvs.play.activity import Metronome

X, Y, Z = (("slider", index) for index in range(3))


def played():
    (recording,) = ouenvs.read_recordings("recordings")
    return recording.episodes


def test_a_drag_holds_a_release_frees_and_answers_are_recorded(person):
    def script():
        person.press(Y, 0.9)
        while person.activity.log.step < 5:
            yield
        person.move(Y, 0.25)
        yield
        assert person.activity.scene().hands == {1: pytest.approx(-50, abs=0.1)}  # drawn before any step sees it
        while person.activity.log.step < 10:
            yield
        person.release()
        for link, share in enumerate([0.9, 0.1, 0.5, 0.5, 0.5, 0.9]):
            person.click(("link", link), share)
        yield 2
        assert person.activity.scene().truth is not None

    assert person.run(script(), "play", "--set", "horizon=20", "--seed", 4) == 0
    (episode,) = played()
    values, held = episode.steps["values"], episode.steps["held"]
    assert held.sum(0).tolist() == [0, 10, 0] and held[1:11, 1].all()
    np.testing.assert_allclose(values[1:11, 1], [80] * 5 + [-50] * 5, atol=0.1)
    assert len(set(values[10:, 1])) == 11
    assert episode.judged["network"].tolist() == [[0, 1, -1], [0, 0, 0], [0, 1, 0]]
    assert np.isnan(episode.steps["answers"][5]).all()

    env = gym.make(episode.env_id, **episode.arguments)
    env.reset(seed=episode.seed)
    again = [env.step(np.nan_to_num(action))[4]["values"] for action in episode.steps["action"][1:]]
    np.testing.assert_array_equal(again, values[1:])
    np.testing.assert_array_equal(env.unwrapped.network, episode.truth["network"])


def test_the_keyboard_alone_is_enough(person):
    def script():
        person.key(K_RETURN, K_RIGHT)
        person.key(K_UP, up=False)
        for _ in range(40):
            yield
        person.key_up(K_UP)
        yield 0.3
        person.key(K_SPACE, pygame.K_d, K_TAB, K_TAB, pygame.K_a)
        yield 2
        assert person.activity.scene().truth is None  # four links are still open
        person.key(K_RETURN)
        yield

    person.run(script(), "play", "--set", "horizon=20")
    (episode,) = played()
    held = episode.steps["held"]
    np.testing.assert_allclose(episode.steps["values"][1:9, 2], [25, 50, 75] + [100] * 5, atol=5)
    assert held[1:9, 2].all() and not held[12:].any() and not held[:, :2].any()
    assert ouenvs.to_links(episode.judged["network"]).tolist() == [1, 0, -1, 0, 0, 0]


def test_a_click_between_two_steps_holds_for_one(person):
    def script():
        person.click(Z, 1.0)
        yield 1

    person.run(script(), "play", "--set", "horizon=5", "OUControl")
    assert not list(Path("recordings").glob("*/*/*"))  # in control only X can be held, so it never began

    def again():
        person.click(X, 1.0)
        yield 1

    person.run(again(), "play", "--set", "horizon=5", "OUControl")
    (episode,) = played()
    assert episode.steps["held"][:, 0].tolist() == [0, 1, 0, 0, 0, 0]
    assert episode.steps["values"][1, 0] == 10  # as far as the hand reaches in a step


def test_late_frames_cause_no_drift(person):
    person.lateness = 0.027

    def script():
        person.key(K_RETURN)
        while not person.activity.is_over:
            yield

    person.run(script(), "play", "OUControl", "--set", "horizon=100")
    lag = played()[0].steps["seconds"] - np.arange(101) / 10
    assert lag.min() >= -1e-3 and lag.max() < 0.05


def test_a_stall_is_not_made_up_for():
    metronome = Metronome(0.0, 10)
    assert [metronome.beat(0.25) for _ in range(3)] == [True, True, False]
    assert [metronome.beat(60.0) for _ in range(2)] == [True, False]


def test_play_outlives_a_shutdown_of_pygame(person):
    def script():
        person.key(K_RETURN)
        yield 0.35
        pygame.quit()
        yield 1

    assert person.run(script(), "play", "OUControl", "--set", "horizon=10") == 0
    assert len(played()[0]) == 11


@pytest.mark.parametrize(
    ("key", "place", "toggles"),
    [("и", pygame.KSCAN_B, True), ("b", pygame.KSCAN_N, True), ("x", pygame.KSCAN_B, False)],
    ids=["Cyrillic", "Dvorak's B", "Dvorak's X"],
)
def test_letter_keys_work_on_any_layout(person, key, place, toggles):
    def script():
        pygame.event.post(pygame.Event(pygame.KEYDOWN, key=ord(key), scancode=place, mod=0))
        yield
        assert person.activity.shows_belief == toggles

    person.run(script(), "play", "--no-record")


def test_pause_restart_and_belief(person):
    def script():
        person.key(K_RETURN)
        yield 0.35
        person.key(pygame.K_p)
        yield 5
        scene = person.activity.scene()
        assert (scene.step, scene.belief) == (3, None)
        person.key(pygame.K_b)
        yield
        posterior = ouenvs.infer(scene.steps["values"], scene.steps["held"])
        assert person.activity.scene().belief.entropy[-1] == pytest.approx(posterior.entropy, abs=1e-3)
        person.key(pygame.K_r)
        yield 0.6
        assert person.activity.scene().step == 0
        person.key(K_RETURN)
        yield 2

    person.run(script(), "play", "OUControl", "--set", "horizon=10", "--seed", 7)
    assert [(each.seed, each.condition) for each in played()] == [(8, "belief shown")]


@pytest.mark.parametrize("env_id", ouenvs.IDS)
def test_every_id_answers_to_any_keys_and_clicks(person, env_id):
    rng = np.random.default_rng(0)
    keys = [K_UP, K_DOWN, K_LEFT, K_RIGHT, K_SPACE, K_TAB, K_RETURN, *map(ord, "asdb159")]
    steps = []

    def script():
        for _ in range(60):
            parts = list(person.canvas.parts)
            person.click(parts[rng.integers(len(parts))], rng.random())
            person.key(*rng.choice(keys, 2).tolist())
            yield 0.1
            steps.append(person.activity.log.step)

    short = ["--set", "trials=5"] * env_id.startswith("Buckle")
    assert person.run(script(), "play", env_id, "--no-record", "--seed", 0, *short) == 0
    assert max(steps) >= 4 and not Path("recordings").exists()


def test_ratings_and_strengths_are_recorded(person):
    def script():
        person.key(pygame.K_1, pygame.K_KP9)
        person.click(("rating", 2))
        yield
        person.key(K_RETURN)  # too early: neither scale is set
        person.click(("scale", 1), 0.25)
        person.key(K_TAB, K_RIGHT, K_RIGHT, K_RIGHT, K_RETURN)
        yield

    person.run(script(), "play", "BuckleJudge", "--set", "stream=[[1,1],[0,1],[1,0]]")
    (episode,) = played()
    assert episode.steps["cause"].tolist() == [1, 0, 1, -1]
    np.testing.assert_array_equal(episode.steps["judged_hidden"], [0, 1, 0.25, np.nan])
    assert episode.judged == {"q_observed": -0.5, "q_hidden": 0.1}


def test_machines_are_pressed_watched_and_peeked_at(person):
    def script():
        person.click(("press", 2))
        person.key(K_RETURN, K_LEFT, K_DOWN)
        yield

    person.run(script(), "play", "BuckleExperiment", "--set", "trials=2")
    steps = played()[0].steps
    assert (steps["machine"].tolist(), steps["cause"].tolist()) == ([-1, 2, 1], [-1, 1, 0])
    assert (steps["hidden"] >= 0).tolist() == [False, False, True]


def test_playing_again_makes_a_new_recording_which_replays(person):
    def play():
        person.key(pygame.K_5, pygame.K_6, pygame.K_7)
        yield

    for _ in range(2):
        person.run(play(), "play", "BuckleStream", "--set", "trials=3")
    assert len(ouenvs.read_recordings("recordings")) == 2
    assert person.run(iter(()), "replay", "recordings") == 2  # which of the two?

    def watch():
        yield 0.6
        assert person.activity.row == 1
        person.key(K_LEFT)
        yield 3
        assert person.activity.row == 0
        person.key(K_SPACE)
        yield 3
        assert person.activity.row == 3

    assert person.run(watch(), "replay", next(Path("recordings").glob("*/*/*"))) == 0


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_play_says_so_in_one_line(tmp_path):
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER", "XDG_RUNTIME_DIR")
    result = subprocess.run(
        [sys.executable, "-c", "from ouenvs.cli.main import main; main()", "play"],
        env={key: value for key, value in os.environ.items() if key not in hidden},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)
    assert "no display" in result.stderr and not list(tmp_path.iterdir())


def test_a_double_enter_neither_skips_the_truth_nor_starts_the_next_trial(person):
    def script():
        person.key(K_RETURN)
        yield 1
        for is_kept in True, False:
            for _ in range(2):
                person.key(K_RETURN)
                yield 0.15
            yield 0.6
            assert person.activity.is_kept == is_kept
        assert person.activity.began is None

    assert person.run(script(), "play", "--set", "horizon=3") == 0
