"""A family that lives wholly outside the package, and uses only public names: one of some pipes leaks."""

import subprocess
import sys
from dataclasses import dataclass

import gymnasium as gym
import numpy as np
import pygame
import pytest
from PIL import Image

import ouagents
import ouenvs
import scripted

person = scripted.person
PIPES = 4


@dataclass(frozen=True, kw_only=True)
class LeakSettings(ouenvs.Settings):
    reliability: float = 0.8
    horizon: int = 12


class LeakObserver(ouenvs.Observer):
    def prior(self):
        return np.zeros((1, PIPES))

    def learn(self, log_weights, before, now):
        fits = (np.arange(PIPES) == now["pipe"][:, None]) == now["alarm"][:, None]
        right = self.current.reliability[:, None]
        return log_weights + np.log(np.where(fits, right, 1 - right))[:, None]

    def true_options(self, truth):
        return truth[:, None]


LEAKS = ouenvs.Family(name="leaks", evidence=("pipe", "alarm"), truth="leak", observers={"normative": LeakObserver})


class FindLeak(ouenvs.Task):
    """Listen at one pipe a step, with a detector that sometimes errs."""

    family, Settings, goal = LEAKS, LeakSettings, "Find the pipe that leaks."

    def setup(self):
        self.leak, self.pipe, self.alarm = (np.zeros(self.lanes, kind) for kind in (int, int, bool))

    def action_sizes(self):
        return {"listen": PIPES}

    def begin(self, lanes):
        self.leak[lanes], self.pipe[lanes], self.alarm[lanes] = self.random.integers(PIPES)[lanes], -1, False

    def advance(self, actions):
        self.pipe = actions.argmax(1)
        self.alarm = (self.pipe == self.leak) == (self.random.uniform() < self.current.reliability)

    def reward(self, actions):
        return self.alarm

    def observe(self):
        return {"alarm": self.alarm}

    def evidence(self):
        return {"pipe": self.pipe, "alarm": self.alarm}

    def truth(self):
        return self.leak.copy()


ouenvs.register("FindLeak-v0", FindLeak, "Find the pipe that leaks")


class Pipes(ouenvs.Scene):
    drawn = ("pipe", "alarm")

    def draw(self, canvas, body):
        room = canvas.panel(body, "Pipes")
        for pipe in range(PIPES):
            rings = self.latest("alarm") and pipe == self.latest("pipe")
            box = pygame.FRect(room.x + 230 * pipe, room.centery, 200, 60)
            canvas.button(("pipe", pipe), box, "Alarm!" if rings else f"Pipe {pipe}", chosen=rings)

    def lines(self):
        return ["alarm" if self.latest("alarm") else "quiet"]


class Listen(ouenvs.Game):
    own_parts = ("listen",)

    def click(self, part, share):
        self.take(listen=np.arange(PIPES) == part[1])


class DrawnLeak(FindLeak):
    picture, controls = Pipes, Listen


def direct(pipes, alarms, reliability=0.8):
    """Bayes' rule by counting: the readings that fit each pipe's being the one."""
    hits = [sum((pipe == leak) == alarm for pipe, alarm in zip(pipes, alarms, strict=True)) for leak in range(PIPES)]
    weights = np.array([reliability**count * (1 - reliability) ** (len(pipes) - count) for count in hits])
    return weights / weights.sum()


def run(env, seed=0):
    env.reset(seed=seed)
    actions = np.random.default_rng(seed).uniform(-1, 1, (12, *env.action_space.shape))
    return [env.step(action) for action in actions]


@pytest.mark.parametrize("arguments", [{}, {"observer": "normative", "gain": "truth"}], ids=str)
def test_it_conforms(arguments):
    assert ouenvs.check_task("FindLeak-v0", **arguments)


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_the_observer_is_exact_and_pays_its_gain(is_wrapped):
    env = gym.make("FindLeak-v0", observer=None if is_wrapped else "normative")
    results = run(ouenvs.BayesianObserver(env) if is_wrapped else env)
    pipes, alarms = ([info[name] for *_, info in results] for name in LEAKS.evidence)
    for count, (obs, *_) in enumerate(results, 1):
        np.testing.assert_allclose(obs[-PIPES:], posterior := direct(pipes[:count], alarms[:count]), atol=1e-6)
    learned = np.log2(PIPES) + (posterior * np.log2(posterior)).sum()
    assert sum(result[1] for result in results) == pytest.approx(sum(alarms) + learned, abs=1e-4)
    assert [result[2] for result in results] == [False] * 11 + [True] and env.unwrapped.leak in range(PIPES)


def test_the_vector_wrapper_follows_each_lanes_own_argument():
    base, reliabilities = gym.make_vec("FindLeak-v0", 3), [0.6, 0.75, 0.9]
    base.set_attr("reliability", reliabilities)
    results = run(ouenvs.VectorBayesianObserver(base))
    for lane, reliability in enumerate(reliabilities):
        pipes, alarms = ([info[name][lane] for *_, info in results] for name in LEAKS.evidence)
        np.testing.assert_allclose(results[-1][0][lane, -PIPES:], direct(pipes, alarms, reliability), atol=1e-6)


def test_policies_are_compared_on_it():
    policies = {"likeliest": lambda obs: obs[:, -PIPES:], "first": lambda obs: np.zeros((len(obs), PIPES))}
    results = ouagents.compare("FindLeak-v0", policies, episodes=4000, observer="normative", info_weight=0).results
    likeliest, first = (results[name].episodes for name in policies)
    # The first pipe is the one in a quarter of the episodes.
    assert first["return"].mean() == pytest.approx(12 * (0.8 + 3 * 0.2) / 4, abs=0.2)
    assert likeliest["graph_accuracy"].mean() > 0.85 > 0.6 > first["graph_accuracy"].mean()
    assert list(ouagents.compare("FindLeak-v0", episodes=5).results) == ["random"]


def test_the_default_text_has_the_evidence_the_belief_and_at_last_the_truth():
    env = gym.make("FindLeak-v0", observer="normative", render_mode="ansi")
    env.reset(seed=0)
    assert env.render().splitlines()[1:] == ["pipe: −1", "alarm: 0", "belief: 0.25 0.25 0.25 0.25"]
    info = run(env)[-1][-1]
    assert {f"pipe: {info['pipe']}", f"truth: {env.unwrapped.leak}"} < set(env.render().splitlines())


def test_a_replay_is_what_was_seen_live_and_opens_without_this_file(tmp_path):
    env = gym.make("FindLeak-v0", observer="normative", render_mode="rgb_array")
    results = run(ouenvs.RecordEpisodes(env, tmp_path / "run"))
    (episode,) = ouenvs.read_recording(tmp_path / "run").episodes
    assert (episode.family, episode.truth) == ("leaks", {"truth": env.unwrapped.leak})
    np.testing.assert_allclose(ouenvs.Replay(episode).posterior()[0], results[-1][0][-PIPES:], atol=1e-6)
    ouenvs.show_episodes([episode], tmp_path / "here.gif")
    with Image.open(tmp_path / "here.gif") as film:
        film.seek(12)
        assert (abs(np.array(film.convert("RGB"), int) - env.render()).max(-1) > 80).mean() < 1e-4

    command = [sys.executable, "-c", "from ouenvs.cli.main import main; main()", "replay", "run", "--out", "away.gif"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "without the task FindLeak-v0" in done.stderr
    with Image.open(tmp_path / "away.gif") as film:
        assert film.n_frames == 13


def test_it_is_played_on_dials_and_replayed_in_a_window(person):
    def playing():
        assert person.activity.scene().prompt == FindLeak.goal
        person.key(pygame.K_RIGHT, pygame.K_UP, pygame.K_RETURN)
        yield
        person.click(("dial", 1), 0.5), person.click(("dial", 3), 0.75), person.key(pygame.K_RETURN)
        yield
        assert person.activity.scene().truth is not None

    def watching():
        person.key(pygame.K_b)
        yield 1
        belief = person.activity.replay.scene(person.activity.row, belief=True).belief
        np.testing.assert_allclose(belief.numbers, direct([1, 3], episode.steps["alarm"][1:]), atol=1e-6)

    assert person.run(playing(), "play", "FindLeak-v0", "--set", "horizon=2") == 0
    (episode,) = ouenvs.read_recordings("recordings")[0].episodes
    assert episode.steps["action"][1:].tolist() == [[0, 1, 0, 0], [0, 0, 0, 0.5]]
    assert person.run(watching(), "replay", "recordings") == 0


def test_it_may_bring_a_picture_and_controls_of_its_own(person):
    def script():
        assert list(person.canvas.parts) == [("pipe", pipe) for pipe in range(PIPES)]
        person.click(("pipe", 2)), person.click(("pipe", 0)), person.click(("pipe", 1))
        yield

    ouenvs.register("DrawnLeak-v0", DrawnLeak, horizon=2)
    assert person.run(script(), "play", "DrawnLeak-v0") == 0
    assert ouenvs.read_recordings("recordings")[0].episodes[0].steps["pipe"].tolist() == [-1, 2, 0]
    env = gym.make("DrawnLeak-v0", render_mode="ansi")
    env.reset(seed=0)
    assert env.render() == "DrawnLeak-v0 | Step 0 of 2 | score 0\nquiet\n"
