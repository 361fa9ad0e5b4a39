"""A study's pages in the window."""

import io

import pygame
import pytest
from PIL import Image

import ouenvs
from ouenvs.play.forms import Question

MIXED = """
[[parts]]
kind = "consent"
text = "long.md"
[[parts]]
kind = "trials"
id = "BuckleStream-v0"
arguments.trials = 1
[[parts]]
kind = "trials"
id = "OUDiscover-v0"
arguments = { max_episode_steps = 3, step_cost = -2 }
show = ["score"]
[bonus]
per_point = 0.5
most = 100
"""


def test_long_text_scrolls_and_tasks_of_two_families_make_one_recording(person, folder, capsys):
    Image.new("P", (50, 50)).save(picture := io.BytesIO(), "PNG")
    study = folder(MIXED, long_md="![A square](a.png)\n\n" + "A line.\n\n" * 40, a_png=picture.getvalue())

    def first():
        agree = ("choice 0", 0)
        assert not person.canvas.parts[agree][0]  # it lies below the window
        pygame.event.post(pygame.Event(pygame.MOUSEWHEEL, y=-100))
        yield
        person.click(agree), person.key(pygame.K_RETURN)
        yield 0.6
        person.key(pygame.K_9)
        yield

    def second():
        for _ in range(3):  # welcome back, start, and the score
            person.key(pygame.K_RETURN)
            yield 1
        assert "Your bonus" in person.activity.form.text

    for script in first, second:
        assert person.run(script(), "study", "run", study, "--participant", "p", "--seed", 2) == 0
    (recording,) = ouenvs.read_recordings(study)
    assert [each.family for each in recording.episodes] == ["buckle", "ou"]
    bonus = max(0.5 * sum(each.steps["reward"][1:].sum() for each in recording.episodes), 0)
    assert bonus > 0 and f"The bonus is {bonus:.2f}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("typed", "number"),
    [(" 27 ", 27), ("2,5", 2.5), ("２７", 27), ("٢٧", 27), ("−3", -3), ("1,000", None), ("nan", None)],
)
def test_numbers_as_people_type_them(typed, number):
    question = Question(name="n", text="", number=(-10, 2000))
    if number is None:
        with pytest.raises(ValueError, match="from -10 to 2000"):
            question.read(typed)
    else:
        assert question.read(typed) == number
