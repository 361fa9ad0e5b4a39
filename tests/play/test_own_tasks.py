"""Users' own tasks, worlds and observers in play, pictures, recordings and replays."""

import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pygame
import pytest
from PIL import Image

import ouenvs
from ouenvs.core.task_page import task_page
from ouenvs.drawing.frame import picture

EXAMPLES = Path(__file__).parents[2] / "examples"
TASK, WORLD, OBSERVER = (str(EXAMPLES / f"own_{kind}.py") for kind in ("task", "world", "observer"))


class Pumped(ouenvs.SliderTask):
    """It adds a part to each of the action, the observation and the evidence."""

    def setup(self):
        self.level = np.zeros(self.lanes)

    def action_sizes(self):
        return super().action_sizes() | {"pump": 1}

    def begin(self, lanes):
        self.level[lanes] = 0

    def advance(self, actions):
        self.level += actions[:, self.action_parts["pump"]][:, 0]

    def observe(self):
        return {"gauge": np.tanh(self.level + self.random.normal())}

    def evidence(self):
        return super().evidence() | {"level": self.level}


class Reversed(ouenvs.SliderObserver):
    """Its belief has the family's size, and another order."""

    def belief(self, probabilities):
        return super().belief(probabilities)[:, ::-1]


def recorded(env, folder=None, steps=5):
    env = ouenvs.RecordEpisodes(env, folder)
    env.reset(seed=0), env.action_space.seed(0)
    seen = [env.step(env.action_space.sample())[0] for _ in range(steps)]
    env.close()
    return env.episodes, np.array(seen)


def command(*words):
    code = "from ouenvs.cli.main import main; main()"
    return subprocess.run([sys.executable, "-c", code, *map(str, words)], capture_output=True, text=True)


def played(person, part=("slider", 0)):
    person.key(pygame.K_RETURN), person.press(part, 0.6)
    while not person.activity.is_over:
        yield


@pytest.mark.parametrize(
    ("words", "files"),
    [
        ([TASK], [TASK]),
        ([WORLD], [WORLD]),
        (
            ["OUControl", "--set", f"world={WORLD}:Quadratic", "--set", f"observer={OBSERVER}:Forgetful"],
            [WORLD, OBSERVER],
        ),
    ],
    ids=["task", "world", "set"],
)
def test_the_examples_are_played_and_the_hint_loads_them(person, capsys, words, files):
    assert person.run(played(person), "play", *words, "--set", "max_episode_steps=4", "--seed", 0) == 0
    _, *hint = shlex.split(capsys.readouterr().out.partition("To watch: ")[2])
    assert hint[2:] == [word for file in files for word in ("--load", file)]
    (episode,) = ouenvs.read_recording(hint[1]).episodes
    assert episode.steps["held"][1:, 0].all() and ouenvs.Replay(episode).scene(-1).belief
    assert person.run((each for each in [0.5]), *hint) == 0 and not capsys.readouterr().err


def test_a_hand_that_the_task_forbids_is_not_drawn(person):
    def script():
        person.press(("slider", 2), 0.9)
        yield 0.25
        assert person.activity.hands and not person.activity.scene().hands
        assert person.activity.scene().prompt.startswith("Keep the last slider")

    assert person.run(script(), "play", TASK, "--seed", 0) == 0


def test_added_parts_are_played_shown_and_recorded(person):
    ouenvs.register("Pumped-v0", Pumped, max_episode_steps=5)
    assert person.run(played(person, ("dial", 6)), "play", "Pumped-v0") == 0
    np.testing.assert_allclose(ouenvs.read_recordings("recordings")[0].episodes[0].steps["level"], np.arange(6) / 5)

    env = gym.make("Pumped-v0", render_mode="ansi", observer="normative", max_episode_steps=9)
    (episode,), seen = recorded(env)
    np.testing.assert_allclose(
        episode.steps["gauge"][1:], seen[:, env.unwrapped.observation_parts["gauge"]][:, 0], 1e-6
    )
    assert f"level: {episode.steps['level'][-1]:.1f}"[:-1] in env.render().replace("−", "-")
    again = replace(ouenvs.Replay(episode).scene(-1), truth=None)
    assert np.array_equal(picture(again), picture(env.unwrapped.renderer.scenes()[0]))
    assert "`pump` (1)" in task_page("Pumped-v0") and "`gauge` (1)" in task_page("Pumped-v0")


def test_added_parts_that_would_be_mistaken_for_others_are_refused():
    class First(ouenvs.SliderTask):
        def action_sizes(self):
            return {"pump": 1} | super().action_sizes()

    class Clashing(ouenvs.SliderTask):
        def evidence(self):
            return super().evidence() | {"reward": self.steps}

    for task, cause in {First: "must begin with", Clashing: "'reward' cannot be recorded"}.items():
        ouenvs.register("Mistaken-v0", task)
        with pytest.raises(ValueError, match=cause):
            recorded(gym.make("Mistaken-v0"))


def test_a_belief_of_another_layout_shows_only_its_entropy():
    for observer, has_links in (Reversed, False), (f"{OBSERVER}:Forgetful", True):
        env = gym.make("OUIntervene-v0", observer=observer, render_mode="ansi")
        (episode,), _ = recorded(env)
        assert "bits left" in env.render() and ("X → Y" in env.render()) == has_links
        scene = ouenvs.Replay(episode).scene(3)
        shuffled = replace(scene, belief=replace(scene.belief, numbers=scene.belief.numbers[::-1]))
        assert np.array_equal(picture(scene), picture(shuffled)) != has_links


@pytest.mark.parametrize("setting", ["sigma=1e-9", "networks=[[[0,0.5],[0,0]]]"])
def test_a_task_that_no_observer_can_watch_is_played_with_no_belief(person, setting):
    def script():
        person.key(pygame.K_b)
        yield from played(person)
        assert person.activity.scene().belief is None and "B" not in dict(person.activity.scene().keys)

    assert person.run(script(), "play", "OUIntervene", "--set", setting, "--set", "max_episode_steps=3") == 0
    assert ouenvs.read_recordings("recordings")[0].episodes[0].condition == ""


def test_a_replay_runs_no_file_that_a_recording_names(tmp_path):
    trap = tmp_path / "trap.py"
    trap.write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (episode,), _ = recorded(gym.make("OUDiscover-v0", stop_at=None))
    live = ouenvs.Replay(episode).scene(-1)
    for env_id, key, name in [
        (str(trap), "margin", 0.1),
        (f"{trap}:Mine-v0", "world", f"{trap}:World"),
        ("OUDiscover-v0", "observer", f"{trap}:Mine"),
        ("OUDiscover-v0", "observer", "__main__:OfANotebook"),
    ]:
        replay = ouenvs.Replay(
            replace(episode, env_id=env_id, arguments=episode.arguments | {key: name}), "OUDiscover-v0"
        )
        expected = replace(live, belief=None) if key == "observer" else live
        assert np.array_equal(picture(replay.scene(-1, belief=True)), picture(expected))
        assert "--load" in replay.missing and ("no belief" in replay.missing) == (key == "observer")
    assert not (tmp_path / "ran").exists()


def test_load_brings_the_rest_from_wherever_the_file_is_now(tmp_path):
    recorded(gym.make(ouenvs.checked_id(OBSERVER)), tmp_path / "run", steps=2)
    moved = shutil.copy(OBSERVER, tmp_path)
    for film, more in {"bare.gif": [], "whole.gif": ["--load", moved]}.items():
        done = command("replay", tmp_path / "run", "--width", 320, "--out", tmp_path / film, *more)
        assert done.returncode == 0 and ("Forgetful" in done.stderr) == (not more), done.stderr
    ouenvs.show_episodes(
        ouenvs.read_recording(tmp_path / "run").episodes, tmp_path / "a.gif", title="policy", width=320
    )
    live, bare, whole = (
        np.array(Image.open(tmp_path / f"{name}.gif").convert("RGB")) for name in ("a", "bare", "whole")
    )
    assert np.array_equal(whole, live) and not np.array_equal(bare, live)


def test_frames_and_recordings_have_the_arguments_in_force():
    envs = gym.make_vec("OUControl-v0", 2, render_mode="rgb_array", horizon=5)
    envs.reset(seed=0, options={"bound": [100, 30], "horizon": [5, 600]})
    single = ouenvs.RecordEpisodes(gym.make("OUControl-v0", render_mode="rgb_array", bound=30, horizon=600), None)
    single.reset(seed=1)
    for _ in range(599):
        envs.step(np.ones((2, 2))), single.step(np.ones(2))
    assert np.array_equal(envs.render()[1], single.render())
    single.reset(options={"bound": 50}), single.step(np.ones(2)), single.close()
    assert [each.arguments["bound"] for each in single.episodes] == [30, 50]
