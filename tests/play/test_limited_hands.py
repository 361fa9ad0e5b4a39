"""Playing with hands that cannot hold everything, everywhere or for ever."""

import numpy as np
import pytest

import ouenvs

import pygame  # isort: skip


def played(person, script, env_id, *settings):
    options = [word for each in ("horizon=30", *settings) for word in ("--set", each)]

    def to_the_end():
        yield from script
        yield 4
        if not person.activity.is_kept:
            person.key(pygame.K_RETURN)
        yield

    assert person.run(to_the_end(), "play", env_id, "--seed", 0, *options) == 0
    return ouenvs.read_recordings("recordings")[0].episodes[0].steps


def test_neither_mouse_nor_keys_take_a_locked_slider(person):
    def script():
        assert [part for part in person.canvas.parts if part[0] == "slider"] == [("slider", 1), ("slider", 2)]
        person.activity.click(("slider", 0), 1)
        assert person.activity.began is None
        for _ in range(4):
            person.key(pygame.K_SPACE)
            yield 0.3
            person.key(pygame.K_RIGHT)

    held = played(person, script(), "OUIdentify-v0", "holdable=1,2")["held"]
    order = held.argmax(1)[held.any(1)]
    assert order[np.diff(order, prepend=-1) != 0].tolist() == [1, 2, 1, 2]


@pytest.mark.parametrize("env_id", ["OUIdentify-v0", "OUControl-v0"])
def test_a_spent_budget_lets_go(person, env_id):
    def script():
        person.press(("slider", 0), 0.9)
        person.key(pygame.K_UP, up=False)
        yield 1
        person.key(pygame.K_SPACE)
        yield 0.2
        scene = person.activity.scene()
        assert not (person.activity.hands or scene.can_hold.any() or "Space" in dict(scene.keys))

    steps = played(person, script(), env_id, "hold_budget=5")
    assert steps["held"][:, 0].sum() == (steps["action"][:, 0] > 0).sum() == 5 and steps["holds_left"][-1] == 0


def test_a_hand_snaps_to_the_discrete_choices(person):
    def script():
        person.press(("slider", 2), 0.8)
        yield 0.5
        assert person.activity.scene().hands == {2: 50}
        person.move(("slider", 2), 0.1)
        person.click(("link", 0), 0.9)
        yield 0.5

    steps = played(person, script(), "OUIdentify-v0", "actions=discrete")
    assert set(steps["values"][steps["held"]]) == {50, -100}
    assert set(steps["action"][1:, 5]) == {0.5, -1, 0}
    np.testing.assert_array_equal(steps["answers"][-1], [1, *[np.nan] * 5])
