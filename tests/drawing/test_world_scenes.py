"""What pictures and texts say of the richer worlds."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

import ouenvs
from ouenvs.drawing.canvas import Canvas
from ouenvs.drawing.frame import picture
from ouenvs.drawing.scene import Belief, describe
from ouenvs.ou.observer import belief_sizes

WORLD = {"lags": [1, [2, 3, 4], 8], "shapes": ["linear", "above:30"], "omega": [0.05, 0.2], "sigma": [3, 8]}
TRUTH = {
    "network": ouenvs.from_links([1, -1, 0, 0, 0, 0]),
    "lag_index": [[0, 2, 1], [0] * 3, [0] * 3],
    "shape_index": [[0, 0, 1], [0] * 3, [0] * 3],
    "omega_index": [0, 1, 1],
    "sigma_index": [1, 0, 1],
}


def scenes(steps, options=None, **arguments):
    """Each frame's scene, in a vector env that ends at the last one."""
    env = gym.make_vec("OUIntervene-v0", 1, max_episode_steps=steps, render_mode="ansi", **arguments)
    env.reset(seed=0, options=options)
    shown, n = env.renderer.scenes(), env.settings.n
    for step in range(steps):
        grips = np.arange(n) == (0, 0, 1, n - 1)[step // 40 % 4]
        env.step([np.append(grips, grips * np.sin(step / 4))])
        shown += env.renderer.scenes()
    return shown


@pytest.fixture
def written(monkeypatch):
    """Gives each text in a scene's picture, with its box."""
    texts, write = [], Canvas.text
    monkeypatch.setattr(Canvas, "text", lambda *a, **k: (texts.append((a[1], box := write(*a, **k))), box)[1])

    def of(scene):
        texts.clear()
        picture(scene)
        return [(text, box) for text, box in texts if text and box.y < 600]

    return of


def test_the_truth_and_a_sure_belief_give_every_detail(written):
    *_, before, last = scenes(320, TRUTH, observer="normative", **WORLD)
    assert describe(last).splitlines()[-2:] == [
        "truth: X → Y 1 (lag 8, linear), X → Z −1 (lag 2–4, above 30)",
        "true variables: X (ω 0.05, σ 8), Y (ω 0.2, σ 3), Z (ω 0.2, σ 8)",
    ]
    assert "X → Z: lag 2–4 (1.00), above 30 (1.00)\nX: ω 0.05 (1.00), σ 8 (1.00)\n" in describe(before)
    for scene, times in (before, 1), (last, 2):
        texts = [text for text, _ in written(scene)]
        assert [texts.count(each) for each in ("lag 8", "lag 2–4", "above 30", "ω 0.05", "σ 3")] == [times] * 5
    assert last.verdict == "6 of 6 links right"


@pytest.mark.parametrize("world", [{}, WORLD | {"switch_prob": 0.1}, {"hidden": 1, "observer": None}])
def test_no_frame_before_the_end_has_the_truth_or_a_hint(world):
    first, *middle, last = scenes(3, **{"observer": "normative"} | world)
    for scene in first, *middle:
        assert scene.truth is None and not scene.truth_parts
        assert set(scene.steps) == {"values", "held", "action", "reward"}
    assert not any(word in describe(first) for word in ("inverted", "regular", "none", "0.33", "lag 1", "ω 0"))
    assert ("truth at the last step" in describe(last)) == ("causes change" in describe(first)) == ("lags" in world)


def test_a_belief_is_read_as_its_observer_assumes():
    assumed = {"lags": [8], "shapes": ["linear"], "omega": 0.2, "strengths": [-1, 0, 0.5, 1]}
    text = describe(scenes(160, TRUTH, observer="normative", assumed=assumed, **WORLD)[-2])
    assert "assumes omega=0.2, strengths=-1,0,0.5,1, lags=8, shapes=linear" in text
    assert "X → Y 1        1.00" in text and "Y: σ 3 (1.00)" in text and "X → Y:" not in text


def with_hidden_belief(rows, observer="normative"):
    last = scenes(1, {"network": np.zeros((3, 3)), "hidden_links": [0, -1, 1]}, hidden=1)[-1]
    numbers = np.append([[0, 1, 0]] * 6, rows)
    return replace(last, belief=Belief(observer, numbers, np.zeros(2), True, last.settings.model))


@pytest.mark.parametrize(
    ("rows", "observer", "said", "right"),
    [
        ([[0, 1, 0], [0, 0, 1], [1, 0, 0]], "normative", ["none", "+1", "−1"], 3),
        ([[0, 1, 0], [0, 0, 1], [0, 0, 1]], "normative", ["none", "+1", "+1"], 2),
        ([[0, 1, 0], [0, 0, 1], [0, 0, 1]], "local", ["none", "±1", "±1"], 3),
        ([[0, 1, 0], [0, 1, 0], [0, 0, 1]], "normative", ["none", "none", "±1"], 2),
        (np.array([[0, 9, 18], [6, 9, 12], [8, 9, 10]]) / 27, "normative", ["unsure"] * 3, 0),  # the prior
    ],
)
def test_hidden_links_are_shown_and_judged_up_to_their_mirror(rows, observer, said, right, written):
    scene = with_hidden_belief(rows, observer)
    *_, belief, truth = describe(scene).splitlines()
    assert [cell.split()[1] for cell in belief.split("hidden →")[1:]] == said
    assert truth == "truth: hidden → Y −1, hidden → Z 1"
    assert f"6 of 6 links right, and {right} of 3 hidden" in [text for text, _ in written(scene)]


@pytest.mark.parametrize("n", [2, 3, 4, 6, 10])
@pytest.mark.parametrize("world", [WORLD | {"switch_prob": 0.01}, {"hidden": 1}], ids=["forms", "hidden"])
def test_no_text_runs_into_another_or_off_the_page(n, world, written):
    hands = {"holdable": [0], "hold_budget": 9, "step_cost": 0.1, "hold_cost": 0.02, "move_cost": 0.5}
    model, random = ouenvs.OUModel(n=n, **world), np.random.default_rng(n)
    counts = [3, *(len(getattr(model, name)) for name in ("lags", "shapes", "omegas", "sigmas")), 3]
    sizes = zip(belief_sizes(model).values(), counts, strict=True)
    sure = np.concatenate([np.eye(k)[random.integers(k, size=size // k)].ravel() for size, k in sizes])
    for scene in scenes(2, n=n, **world, **hands)[1:]:
        texts = written(replace(scene, belief=Belief("normative", sure, np.ones(2), True, model)))
        boxes = [box.inflate(0, -0.3 * box.h / (1 + text.count("\n"))) for text, box in texts]
        for index, (text, box) in enumerate(texts):
            assert box.left >= 0 and box.right <= 960, text
            assert [texts[other][0] for other in boxes[index].collidelistall(boxes)] == [text]


def test_costs_locks_and_the_budget_are_on_screen(written):
    shown = scenes(5, holdable=[0, 2], hold_budget=3, hold_cost=0.2, move_cost=2)
    for scene, left in zip(shown, [3, 2, 1, 0, 0, 0], strict=True):
        for words in (f"Steps of holding left: {left} of 3", "Costs 0.2 a held step, 2 × (move ÷ 100)²"):
            assert words in describe(scene) and words in [text for text, _ in written(scene)]
    states = [[line.split()[-1] for line in scene.lines()[:3]] for scene in shown]
    assert states[0] == ["0", "locked", "0"] and states[3] == ["held", "locked", "locked"]
    assert states[4] == ["locked"] * 3


def test_the_budget_is_right_after_more_rows_than_the_renderer_keeps():
    env = gym.make("OUIntervene-v0", max_episode_steps=600, hold_budget=550, render_mode="ansi")
    env.reset(seed=0)
    for _ in range(500):
        env.step(np.ones(6))
    assert "left: 50 of 550" in env.render()
