import shutil
import signal
import subprocess
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pygame
import pytest
from pygame import K_RETURN, K_RIGHT, K_SPACE, K_TAB

import ouenvs
from hindrances import refuse_writes
from ouenvs.buckle.controls import StreamGame
from ouenvs.ou.controls import SliderGame
from ouenvs.play.page import Page
from ouenvs.study.checking import Checked
from ouenvs.study.plan import plan_of
from ouenvs.study.reading import shipped_study
from ouenvs.study.window import run_in_window

OU = ("play", "--experiment", "ou", "--participant", "p01")


RIGHT_ANSWERS = {"duration": 2, "regular": 1, "inverted": 2, "link_count": 3, "must_answer": 3}


def heading(activity):
    return activity.form.text.partition("\n")[0].removeprefix("# ") if isinstance(activity, Page) else ""


def read_on(person, until, slips=0):
    """Go through pages and demonstrations until a trial. Returns the headings."""
    headings = []
    while not isinstance(person.activity, until):
        yield 0.55
        if isinstance(page := person.activity, Page):
            headings.append(heading(page))
            for question in page.form.questions:
                person.key(pygame.K_0 + (RIGHT_ANSWERS[question.name] - 1 + (slips > 0)) % 3 + 1, K_TAB)
                slips -= 1
        person.key(K_RETURN)
        yield
    yield 0.55
    return headings


def ou_trials(person, count):
    yield from read_on(person, SliderGame)
    for _ in range(count):
        yield 0.55
        game = person.activity
        person.key(K_RETURN, *[pygame.K_d, K_TAB] * 6)
        while person.activity is game:
            yield 1


def system(person):
    yield from read_on(person, StreamGame)
    game = person.activity
    while game.scene().asking != (1, 2):
        person.key(*[pygame.K_7, K_SPACE] * 2)  # a double press counts once
        yield 0.4
    person.key(K_RIGHT, K_RIGHT, K_TAB, K_RIGHT, K_RETURN)
    yield


def test_the_whole_ou_experiment_across_a_break(person, capsys):
    def first_sitting():
        headings = yield from read_on(person, SliderGame, slips=1)
        assert Counter(headings)["Five questions"] == 2 and "Not quite" in headings
        game = person.activity
        person.key(K_RETURN, pygame.K_b, pygame.K_p, pygame.K_r, pygame.K_ESCAPE, pygame.K_a)
        yield 46
        scene = game.scene()
        assert (scene.step, scene.belief, scene.truth, scene.plain) == (450, None, None, True)
        person.key(K_RETURN)
        yield
        assert person.activity is game  # five links are unanswered
        for link in range(6):
            person.click(("link", link), 0.5)
        person.key(K_RETURN)
        yield 0.1
        person.key(K_RETURN)
        yield 1
        assert person.activity is not game and person.activity.began is None  # a double Enter starts no clock
        person.key(K_RETURN)
        yield 10  # the window closes in the middle of the second trial

    def second_sitting():
        yield from ou_trials(person, 24)
        yield 0.55
        person.write("31"), person.key(K_TAB, pygame.K_2, K_TAB, pygame.K_8, K_TAB, pygame.K_4, K_TAB)
        person.write("Fun.")
        yield
        person.key(K_RETURN)
        yield
        assert heading(person.activity) == "Thank you"

    assert person.run(first_sitting(), *OU) == 0
    assert "1 of 25" in capsys.readouterr().out
    assert person.run(iter(()), *OU, "--seed", 1) == 2
    assert person.run(second_sitting(), *OU) == 0

    (recording,) = ouenvs.read_recordings("recordings")
    episodes = recording.episodes
    assert ouenvs.to_links(episodes[0].judged["network"]).tolist() == [-1, 0, 0, 0, 0, 0]  # too late to change one
    assert [each.practice for each in episodes] == [True] * 2 + [False] * 23
    assert {len(each) for each in episodes} == {451}
    networks = [each.truth["network"].tolist() for each in episodes]
    assert [np.count_nonzero(each) for each in networks[:2]] == [1, 1]
    assert sorted(networks[2:]) == sorted(ouenvs.PAPER_NETWORKS.tolist()) != networks[2:]
    assert networks[2:] != ouenvs.PAPER_NETWORKS.tolist()

    assert [each.notes["repeated"] for each in episodes] == [0, 1] + [0] * 23
    assert [(each.attempt, each.correct) for each in recording.responses if each.question == "duration"] == [
        (1, False),
        (2, True),
    ]
    closing = {each.question: each.answer for each in recording.responses if each.part == "closing"}
    assert closing == {"age": 31, "gender": "Male", "engagement": 8, "difficulty": 4, "comments": "Fun."}

    assert person.run(iter(()), *OU) == 2
    assert "has completed" in capsys.readouterr().err


def test_the_buckle_experiments_with_an_awkward_name_and_an_interrupt(person, tmp_path):
    command = ("play", "--experiment", "buckle", "--participant", "=Zoë/../x")

    def interrupted():
        yield from system(person)
        signal.raise_signal(signal.SIGINT)
        yield

    def rest():
        for _ in range(5):
            yield from system(person)

    assert person.run(interrupted(), *command) == 0
    assert person.run(rest(), *command) == 0
    (table,) = tmp_path.rglob("episodes.csv")
    assert table.parent.parent == tmp_path / "recordings" / "buckle"
    assert table.read_text("utf-8").splitlines()[1].startswith("0,'=Zoë/../x,")

    (recording,) = ouenvs.read_recordings(tmp_path)
    cells = {"unnecessary": 30, "zero": 40, "insufficient": 30, "perfect": 20, "early": 60, "late": 60}
    assert [(each.condition, len(each) - 1) for each in recording.episodes] == list(cells.items())
    for episode in recording.episodes:
        rating = np.nan if episode.condition in ("early", "late") else 0.75
        np.testing.assert_array_equal(episode.steps["judged_hidden"][:-1], rating)
        assert episode.judged == {"q_observed": 0.05, "q_hidden": 0}
        assert np.diff(episode.steps["seconds"][1:-1]).min() >= 0.35

    person.run(read_on(person, StreamGame), "play", "--experiment", "buckle", "--participant", "mistyped")
    person.run(system(person), "play", "--experiment", "buckle", "--participant", "p02")
    assert sorted(each.details["group"] for each in ouenvs.read_recordings(tmp_path)) == [0, 1]


BUCKLE2 = ("play", "--experiment", "buckle2", "--participant", "p01")


def conditions_in_the_table():
    lines = Path("recordings/buckle2/participant-p01/episodes.csv").read_text().splitlines()
    return [line.split(",")[3] for line in lines[1:]]


def test_a_locked_table_neither_stops_a_session_nor_repeats_a_system(person, capsys):
    with refuse_writes("steps.csv"):
        assert person.run(system(person), *BUCKLE2) == 0
    assert "safe in recording.json" in capsys.readouterr().out
    assert person.run(system(person), *BUCKLE2) == 0
    assert conditions_in_the_table() == ["early", "late"]


def test_a_full_disk_takes_the_reserve_and_then_asks_for_room(person):
    def script():
        (reserve,) = Path().rglob(".ouenvs-reserve")
        with refuse_writes("recording.json", while_=reserve.exists):
            yield from system(person)
            assert heading(person.activity) == "System 2 of 2"
        with refuse_writes("recording.json"):
            yield from system(person)
            yield 0.55
            person.key(K_RETURN)
            yield 0.55
            assert heading(person.activity) == "Not saved yet"
        yield 0.55
        person.key(K_RETURN)
        yield 0.55
        assert heading(person.activity) == "Thank you"

    assert person.run(script(), *BUCKLE2) == 0
    assert conditions_in_the_table() == ["early", "late"]


def test_a_participant_cannot_run_in_two_windows(person):
    def script():
        with pytest.raises(OSError, match="another run"):
            run_in_window(Checked(shipped_study("buckle2")), Path("recordings/buckle2"), "p01")
        yield

    assert person.run(script(), *BUCKLE2) == 0


def test_eight_groups_are_counterbalanced():
    orders = [[each.item.condition for each in plan_of(shipped_study("buckle"), group, 0).trials] for group in range(8)]
    assert len(set(map(tuple, orders))) == 8
    assert all(len({order[place] for order in orders[:4]}) == 4 for place in range(4))
    assert len({pair for order in orders[:4] for pair in pairwise(order[:4])}) == 12
    assert all(
        {first[4], second[4]} == {"early", "late"} for first, second in zip(orders[::2], orders[1::2], strict=True)
    )


KILLED = """
import os, signal, sys
from ouenvs.cli.main import main
from ouenvs.play.loop import EventLoop
import pygame

def sleep(loop, seconds):
    EventLoop.time += 0.5
    if hasattr(loop.hands.activity, "form") and "System 2 of 2" in loop.hands.activity.form.text:
        os.kill(os.getpid(), signal.SIGKILL)
    for key in pygame.K_RIGHT, pygame.K_RETURN:
        pygame.event.post(pygame.Event(pygame.KEYDOWN, key=key, mod=0))

EventLoop.time, EventLoop.now, EventLoop.sleep = 0.0, lambda loop: EventLoop.time, sleep
main()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGKILL")
def test_a_kill_loses_no_finished_system(person):
    command = ("play", "--experiment", "buckle2", "--participant", "p01")
    assert subprocess.run([sys.executable, "-c", KILLED, *command], timeout=120).returncode == -signal.SIGKILL
    person.run(system(person), *command)
    assert [each.condition for each in ouenvs.read_recordings("recordings")[0].episodes] == ["early", "late"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--experiment ou", "--participant"),
        ("--experiment oo --participant p01", "unknown experiment"),
        ("--experiment ou --participant p01 --set n=4", "--set"),
        ("--group 1", "--group"),
        ("OUDiscovr", "OUDiscover-v0"),
        ("--set sigma=0", "sigma"),
        ("--participant=", "name"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(person, capsys, tmp_path, arguments, cause):
    assert person.run(iter(()), "play", *arguments.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["ou", "buckle2"])
def test_what_release_0_1_0_left_half_done_is_resumed(person, name):
    stored = Path(__file__).with_name("half_done") / name / "participant-p01"
    folder = shutil.copytree(stored, f"recordings/{name}/participant-p01")
    script = ou_trials(person, 1) if name == "ou" else system(person)
    assert person.run(script, "play", "--experiment", name, "--participant", "p01") == 0
    before, after = ouenvs.read_recording(stored), ouenvs.read_recording(folder)
    assert [each.seed for each in after.episodes] == [trial["seed"] for trial in before.details["plan"][:2]]
    assert (Path(folder) / "steps.csv").read_text().startswith((stored / "steps.csv").read_text())
    assert all(ouenvs.Replay(each).scene(-1, belief=True).belief for each in after.episodes)
