import copy
import pickle
import subprocess
import sys
from dataclasses import replace
from itertools import combinations

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

import ouenvs
from ouenvs.drawing.canvas import Canvas
from ouenvs.drawing.colours import INK
from ouenvs.drawing.fonts import lettering
from ouenvs.drawing.frame import draw, picture

import pygame  # isort: skip


def rolled(env_id, steps=12, mode="rgb_array", **arguments):
    env = gym.make(env_id, render_mode=mode, **arguments)
    env.reset(seed=1)
    env.action_space.seed(1)
    for _ in range(steps):
        if any(env.step(env.action_space.sample())[2:4]):
            break
    return env


def scene_of(env):
    return env.unwrapped.renderer.scenes()[0]


@pytest.mark.parametrize("env_id", ouenvs.IDS)
def test_frames_and_text_follow_the_episode(env_id):
    first, later = (rolled(env_id, steps).render() for steps in (0, 5))
    assert first.shape == (600, 960, 3) and first.dtype == np.uint8
    assert (first != later)[50:].any(-1).sum() > 1000
    assert rolled(env_id, 0, "ansi").render() != (text := rolled(env_id, 5, "ansi").render())
    assert text.startswith(env_id) and "truth" not in text


@pytest.mark.parametrize("n", [2, 3, 6, 10])
@pytest.mark.parametrize("position", [-1, 0.3, 1])
def test_the_held_knob_stands_at_its_value(n, position):
    env = rolled("OUIntervene-v0", 0, n=n)
    env.step(np.r_[np.eye(n)[1], np.full(n, position)])
    canvas = Canvas(pygame.Surface((960, 600)))
    draw(canvas, scene_of(env))
    track = canvas.parts["slider", 1][1]
    column = env.render()[int(track.top) - 13 : int(track.bottom) + 14, int(track.centerx) - 17]
    dark = np.flatnonzero((column == INK).all(-1)) + int(track.top) - 13
    assert (dark[0] + dark[-1]) / 2 == pytest.approx(track.centery - position * track.h / 2, abs=2)


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [(env_id, {}) for env_id in ouenvs.IDS]
    + [("OUIdentify-v0", {"n": n, "observer": "local"}) for n in (2, 3, 4, 6, 10)]
    + [("OUIdentify-v0", {"n": n, "horizon": 5}) for n in (3, 6, 10)]
    + [("OUIdentify-v0", {"strengths": [-1, -0.5, 0, 0.5, 1]}), ("OUControl-v0", {"networks": "uniform", "n": 6})]
    + [("BuckleJudge-v0", {"trials": 5, "observer": "local"}), ("BuckleExperiment-v0", {"machines": 6, "trials": 5})],
)
@pytest.mark.parametrize("keys", [(), (("Esc", "quit"),)])
def test_no_text_overlaps_or_leaves_the_page(env_id, arguments, keys):
    written = []

    class Spy(Canvas):
        def text(self, text, *args, **kwargs):
            box = super().text(text, *args, **kwargs)
            is_measure = box.top >= 1200  # text is measured by writing it far below the page
            written.extend([(text, box.inflate(-1, -4))] * bool(text and not is_measure))
            return box

    draw(Spy(pygame.Surface((960, 600))), replace(scene_of(rolled(env_id, 8, **arguments)), keys=keys))
    assert all(pygame.FRect(0, 0, 960, 600).contains(box) for _, box in written)
    assert not [(a, b) for (a, one), (b, other) in combinations(written, 2) if one.colliderect(other)]


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [
        ("OUIdentify-v0", {"n": 40, "observer": "local"}),
        ("OUDiscover-v0", {"strengths": [0.5, 2], "bound": 1, "sigma": 0.05}),
        ("OUControl-v0", {"bound": 1e6, "sigma": 1e4, "horizon": 1}),
        ("BuckleStream-v0", {"trials": 1}),
    ],
)
@pytest.mark.parametrize("width", [160, 2000])
def test_unusual_settings_are_drawn_at_any_size(env_id, arguments, width):
    frame = picture(scene_of(rolled(env_id, 3, **arguments)), width)
    assert frame.shape == (width * 5 // 8, width, 3) and frame.std() > 5


def test_text_gives_the_values_the_belief_and_the_return():
    env, total = gym.make("OUDiscover-v0", render_mode="ansi", stop_at=None), 0
    env.reset(seed=0, options={"network": ouenvs.from_links([-1, 0, 0, 0, 0, 0])})
    for _ in range(30):
        _, reward, _, _, info = env.step(np.array([1, 0, 0, 0.8, 0, 0]))
        total += reward
    heading, x, y, _, links, *_ = env.render().replace("−", "-").splitlines()
    assert x.endswith("80 held") and int(y.split()[-1]) == round(info["values"][1])
    assert f"score {total:.2f}".rstrip("0") in heading and f"{info['entropy']:.2f} bits" in heading
    assert links.startswith("X → Y inverted 1.00")


@pytest.mark.parametrize("mode", list(AutoresetMode))
@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [("OUDiscover-v0", {"stop_at": 0.1}), ("BuckleJudge-v0", {"observer": "normative", "stop_at": 0.5, "trials": 9})],
)
def test_each_lane_shows_what_a_single_env_would(env_id, arguments, mode):
    arguments = arguments | {"num_envs": 3, "render_mode": "rgb_array"}
    native = gym.make_vec(env_id, autoreset_mode=mode, **arguments)
    sync = gym.make_vec(env_id, vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **arguments)
    native.action_space.seed(0)
    native.reset(seed=5), sync.reset(seed=5)
    endings = 0
    for _ in range(20):
        actions = native.action_space.sample()
        for env in native, sync:
            ended = env.step(actions)[2]
            if mode is AutoresetMode.DISABLED and ended.any():
                env.reset(options={"reset_mask": ended})
        endings += ended.sum()
        for ours, single in zip(native.renderer.scenes(), map(scene_of, sync.envs), strict=True):
            assert (ours.step, ours.truth is None) == (single.step, single.truth is None)
            np.testing.assert_allclose(ours.belief.entropy, single.belief.entropy, atol=1e-4)
            for name, series in single.steps.items():
                np.testing.assert_allclose(ours.steps[name], series, atol=1e-4)
    assert endings >= 3 and [frame.shape for frame in native.render()] == [(600, 960, 3)] * 3


def test_a_wrapper_is_drawn_like_an_observer_of_the_envs_own():
    own = gym.make("OUIntervene-v0", render_mode="rgb_array", observer="local")
    wrapped = ouenvs.BayesianObserver(gym.make("OUIntervene-v0", render_mode="rgb_array"), observer="local")
    for env in own, wrapped:
        env.reset(seed=2)
        for _ in range(5):
            env.step(np.ones(6))
    np.testing.assert_array_equal(own.render(), wrapped.render())


def test_windows_are_independent_and_survive_copies(monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    first, second = (rolled("OUDiscover-v0", 2, "human") for _ in range(2))
    windows = [env.unwrapped.renderer._monitor for env in (first, second)]
    pygame.event.post(pygame.Event(pygame.WINDOWCLOSE, window=windows[0]._window.opened))
    second.render()
    assert [each._window is None for each in windows] == [True, False]
    assert pygame.surfarray.array3d(windows[1]._window.get().get_surface()).std() > 5
    envs = [first, second, copy.deepcopy(second), pickle.loads(pickle.dumps(second))]
    assert len({env.step(np.ones(6))[1] for env in envs}) == 1
    for env in envs * 2:
        env.close()


@pytest.mark.parametrize("mode", ["human", "rgb_array"])
@pytest.mark.parametrize(
    "calls", [[pygame.display.quit, pygame.quit], [pygame.display.quit, pygame.init], [pygame.font.quit]]
)
def test_drawing_goes_on_after_another_environment_shuts_pygame_down(monkeypatch, mode, calls):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    envs = [rolled("OUIntervene-v0", 1, mode) for _ in range(2)]
    for _ in range(2):
        lettering.cache_clear()
        for call in calls:
            call()
        frames = [env.render() for env in envs]
        if mode == "human":
            windows = [env.unwrapped.renderer._monitor._window.opened for env in envs]
            assert windows[0].id != windows[1].id
            frames = [pygame.surfarray.array3d(window.get_surface()) for window in windows]
        assert all(frame.std() > 5 for frame in frames)
    for env in envs:
        env.close()


def test_render_needs_a_mode_and_an_episode():
    with pytest.raises(gym.error.ResetNeeded):
        gym.make("OUIntervene-v0", render_mode="ansi").render()
    with pytest.warns(UserWarning, match="render_mode"):
        assert rolled("OUIntervene-v0", mode=None).render() is None


def test_pygame_loads_at_the_first_frame_and_may_be_shut_down_by_others():
    code = """
import sys, gymnasium as gym
env = gym.make("ouenvs:OUIntervene-v0", render_mode="rgb_array")
env.reset(seed=0), env.step(env.action_space.sample())
assert not {"pygame", "pandas", "matplotlib"} & set(sys.modules)
env.render()
import pygame
pygame.quit()
env.step(env.action_space.sample())
assert env.render().std() > 5
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_record_video_writes_a_file(tmp_path):
    pytest.importorskip("moviepy")
    ffmpeg = pytest.importorskip("imageio_ffmpeg")
    env = gym.wrappers.RecordVideo(gym.make("OUControl-v0", render_mode="rgb_array", horizon=9), tmp_path / "videos")
    env.reset(seed=0)
    for _ in range(9):
        env.step(np.ones(2))
    env.close()
    (video,) = tmp_path.rglob("*.mp4")
    assert ffmpeg.count_frames_and_secs(str(video))[0] in (9, 10)  # moviepy may round the last one away
