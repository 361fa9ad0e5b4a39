"""What participants see of every id: only what is shown, and all of it in the study's words."""

import json
import re

import numpy as np
import pygame
import pytest

import ouenvs
from ouenvs.drawing.colours import WHITE
from ouenvs.drawing.scene import SHOWABLE
from ouenvs.drawing.sketch import Sketch
from ouenvs.drawing.words import Words, blanks
from ouenvs.play.activity import Hands
from ouenvs.play.free import FreePlay
from ouenvs.study.checking import Checked
from ouenvs.study.plan import plan_of
from ouenvs.study.reading import read_study

KEYS = [pygame.K_UP, pygame.K_LEFT, pygame.K_RIGHT, pygame.K_SPACE, pygame.K_TAB, pygame.K_RETURN, *b"ad15"]
RICHER = [
    ("OUIdentify-v0", "n = 4, hold_budget = 3, lags = [1, 2], shapes = ['abs', 'near:3'], omega = [0.1, 0.2]"),
    ("OUIdentify-v0", "strengths = [-1, -0.5, 0, 0.5, 1], actions = 'discrete'"),
    ("BuckleJudge-v0", "stream = [[1, 1], [0, 1]]"),
]


def toml_of(env_id, shown, arguments=""):
    defaults = ouenvs.default_arguments(env_id)
    length = "trials" if "trials" in defaults else "horizon" if "horizon" in defaults else "max_episode_steps"
    arguments = ", ".join(filter(None, [arguments, f"{length} = 6" * ("stream" not in arguments)]))
    return f'show = {list(shown)}\n[[parts]]\nkind = "trials"\nid = "{env_id}"\narguments = {{{arguments}}}\n'


def texts(sketch):
    return [line for shape in sketch.shapes if shape[0] == "text" for line in shape[2]]


def frames(study):
    """Of its first trial, played at random to its end. Each is drawn from the last, as a server does, and afresh."""
    kept, rng, hands, sketch = [], np.random.default_rng(0), Hands(), None
    game = Checked(study).stage.game(plan_of(study, 0, 0).trials[0], kept.append, title="")
    hands.turn_to(game, 0)
    for frame in range(1, 2000):
        hands.advance(frame / 10)
        game.draw(sketch := Sketch(game.words, sketch))
        game.draw(fresh := Sketch(game.words))
        assert (sketch.shapes, sketch.parts) == (fresh.shapes, fresh.parts)
        yield game, sketch
        if kept:
            return
        hands.canvas, areas = sketch, [area for area, _ in sketch.parts.values()]
        hands.key_down(key := int(rng.choice(KEYS)), None, False), hands.key_up(key, None)
        if areas and not kept:
            hands.press(areas[rng.integers(len(areas))].center, "mouse")
    pytest.fail("the trial never ended")


@pytest.mark.parametrize(("env_id", "arguments"), [*((each, "") for each in ouenvs.IDS), *RICHER])
def test_every_word_can_be_replaced(folder, env_id, arguments):
    toml = toml_of(env_id, SHOWABLE, arguments)
    listed = Checked(read_study(folder(toml))).unreplaced()
    lines = [
        f"{json.dumps(each)} = {json.dumps(' '.join(['я', *(f'{{{name}}}' for name in blanks(each))]))}"
        for each in listed
    ]
    study = read_study(folder(toml + "[words]\n" + "\n".join(lines)))
    seen = {line for _, sketch in frames(study) for line in texts(sketch)}
    assert any("я" in line for line in seen)
    assert not [line for line in seen if re.search("[A-Za-z]{2}", line)]


@pytest.mark.parametrize("env_id", ["OUIdentify-v0", "OUDiscover-v0", "BuckleJudge-v0", "BuckleExperiment-v0"])
@pytest.mark.parametrize(
    ("shown", "sign"),
    [
        ("truth", "True|Truth|truth:"),
        ("score", "^Score"),
        ("belief", "Entropy"),
        ("traces", "Values|: lit"),
        ("clock", r"\.\d s|Trial.* of"),
    ],
)
def test_each_thing_is_seen_only_if_it_is_shown(folder, env_id, shown, sign):
    def seen(things):
        played = frames(read_study(folder(toml_of(env_id, things))))
        return [game.is_kept for game, sketch in played if any(re.search(sign, line) for line in texts(sketch))]

    assert not seen([each for each in SHOWABLE if each != shown])
    assert (when := seen([shown])) and (all(when) or shown != "truth")


def test_before_its_first_step_no_frame_depends_on_the_network(folder):
    def first(network):
        study = read_study(folder(toml_of("OUIdentify-v0", SHOWABLE) + f"options.network = {network}"))
        return next(frames(study))[1].shapes

    assert first([[0, 1, 0], [0, 0, -1], [0, 0, 0]]) == first([[0] * 3] * 3)


@pytest.mark.parametrize("env_id", ouenvs.IDS)
def test_free_play_states_the_goal_and_explains_the_score(env_id):
    class Nowhere:
        name, take_notes = "window", dict

    game = next(FreePlay(env_id, {}, None, "p").script(Nowhere))
    game.draw(sketch := Sketch())
    written, observer = " ".join(texts(sketch)), game.env.unwrapped.observer
    assert game.task.goal and game.task.goal in written and game.scoring()
    assert all(sentence in written for sentence in game.scoring())
    assert ("99% sure" in written) == bool(observer and observer.settings.stop_at)
    assert not re.search(r"[±+−]\d+%", written)


def test_names_fill_the_blanks_and_keep_their_order_from_right_to_left():
    say = Words({"X": "Y", "Y": "חום", "{n} s": "{n} 秒"}, ["{cause} → {effect}"]).say
    assert (say("X → Z"), say("−1.5 s"), say("many s")) == ("Y → Z", "−1.5 秒", "many s")
    assert say("Y → X") == "\u2068חום\u2069 → \u2068Y\u2069"


def test_unrated_trials_have_one_panel_and_the_two_strengths_share_their_zero(folder):
    study = read_study(folder(toml_of("BuckleJudge-v0", []) + "controls.rated = false"))
    sketches = [sketch for _, sketch in frames(study)]
    panels = [shape for shape in sketches[0].shapes if shape[:2] == ("box", WHITE) and shape[5] > 50]
    assert len(panels) == 1
    signed, unsigned = next(
        [each.parts["scale", i][1] for i in (1, 2)] for each in sketches if ("scale", 1) in each.parts
    )
    assert (signed.centerx, signed.right) == (unsigned.left, unsigned.right)
