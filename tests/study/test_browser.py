"""Studies and free play in Chromium, and the same input in the window."""

import re
from pathlib import Path

import numpy as np
import pygame
import pytest

import ouenvs
from ouenvs.play.game import Game
from served import Server, chromium, wait_for

EXAMPLE = Path(__file__).parents[2] / "examples" / "study"
SPY = """
window.written = [];
const write = CanvasRenderingContext2D.prototype.fillText, clear = CanvasRenderingContext2D.prototype.clearRect;
CanvasRenderingContext2D.prototype.clearRect = function (...box) { written = []; clear.apply(this, box); };
CanvasRenderingContext2D.prototype.fillText = function (text, x, y, width) {
  written.push([text, x, y, this.direction]);
  write.call(this, text, x, y, width);
};
window.WebSocket = class extends WebSocket {
  set onmessage(take) { window.line = this; super.onmessage = take && ((event) => window.isLate || take(event)); }
};
"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def tab(browser):
    """Its pixels are the page's own units."""
    context, faults = browser.new_context(viewport={"width": 960, "height": 600}, has_touch=True), []
    context.add_init_script(SPY)
    page = context.new_page()
    page.asked = []
    page.on("request", lambda request: page.asked.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))
    yield page
    context.close()
    assert not faults


def painted(tab, pattern):
    """The first text on the canvas that matches, with its place and direction, once there is one."""
    on_canvas = "document.querySelector('canvas').hidden ? [] : written"
    return wait_for(lambda: next((each for each in tab.evaluate(on_canvas) if re.search(pattern, each[0])), None))


def press_button(tab, label):
    """Tap it until it answers, since a new screen is deaf for a moment."""
    _, x, y, _ = painted(tab, f"^{label}$")
    tab.wait_for_timeout(600)
    tab.touchscreen.tap(x, y - 4)


def post(person, kind, point):
    pygame.event.post(pygame.Event(kind, pos=person.canvas.to_pixels(point), button=1))


def assert_alike(online, in_window):
    assert [(each.part, each.question, each.answer, each.episode, each.correct) for each in online.responses] == [
        (each.part, each.question, each.answer, each.episode, each.correct) for each in in_window.responses
    ]
    assert [each.name for each in online.events] == [each.name for each in in_window.events]
    for first, second in zip(online.episodes, in_window.episodes, strict=True):
        timeless = [
            vars(each) | {"steps": {**each.steps, "seconds": None}, "notes": each.notes["points"]}
            for each in (first, second)
        ]
        np.testing.assert_equal(*timeless)


def test_the_example_gives_the_same_recording_in_both_fronts(tab, person, folder):
    toml = (EXAMPLE / "study.toml").read_text("utf-8").replace("steps = 40", "steps = 2")
    toml = toml.replace('id = "OUIdentify-v0"', 'id = "OUIdentify-v0"\ndraw = 1\narguments.horizon = 70')
    toml = toml.replace("[online]", '[online]\ncompletion_url = "http://127.0.0.1:1/done"')
    study = folder(toml, **{each.name.replace(".", "_"): each.read_bytes() for each in EXAMPLE.glob("*.md")})
    hand = [(pygame.MOUSEBUTTONDOWN, (480, 130)), (pygame.MOUSEMOTION, (470, 222)), (pygame.MOUSEBUTTONUP, (470, 222))]
    tab.route("**/done", lambda route: route.fulfill(body="Back"))
    with Server("study", "serve", study) as server:
        tab.goto(server.url + "?PROLIFIC_PID=p1")
        tab.click("text=Ich möchte teilnehmen."), tab.click("button")
        tab.wait_for_selector("table"), tab.click("button"), press_button(tab, "Weiter")
        tab.click("text=Sie nehmen ab"), tab.click("button"), press_button(tab, "Los")
        for kind, point in hand:
            for _ in range(2):  # steps, so that each input is the only one in its step
                painted(tab, f"^(?!{painted(tab, '^noch')[0]})noch")
            tab.mouse.move(*point)
            {pygame.MOUSEBUTTONDOWN: tab.mouse.down, pygame.MOUSEBUTTONUP: tab.mouse.up}.get(kind, int)()
        painted(tab, "Die Zeit ist um")
        for key in "d", "Tab", "a", *["Tab", "s"] * 4, "Enter":
            tab.keyboard.press(key)
        tab.click(".scale label >> nth=5"), tab.click("button")
        tab.fill("input[type=text]", "7"), tab.fill("textarea", "Größe"), tab.click("button")
        tab.wait_for_selector("text=eine Zahl von 18 bis 120"), tab.wait_for_selector("text=Bitte beantworten")
        tab.fill("input[type=text]", "27"), tab.fill("input[type=range]", "60"), tab.click("button")
        tab.wait_for_selector("text=BEISPIEL")
        assert all(each.startswith(server.url) for each in tab.asked)
        tab.wait_for_url("**/done")
    online = ouenvs.read_recording(study / "recordings" / "participant-p1")
    actions = np.nan_to_num(online.episodes[0].steps["action"])
    steps = np.flatnonzero(np.diff(actions, axis=0).any(1))
    assert len(steps) == 3 and online.episodes[0].notes["device"] == "keyboard+mouse+touch"

    def script():
        for keys in [pygame.K_1], [], [], [pygame.K_2]:
            screen = person.activity
            while person.activity is screen:
                person.key(*keys, pygame.K_RETURN)
                yield 0.6
        person.key(pygame.K_RETURN)
        for step, (kind, point) in zip(steps, hand, strict=True):
            while person.activity.log.step < step:
                yield
            post(person, kind, point)
        yield 8
        person.key(pygame.K_d, pygame.K_TAB, pygame.K_a, *[pygame.K_TAB, pygame.K_s] * 4, pygame.K_RETURN)
        yield 0.6
        person.click(("choice 0", 5)), person.key(pygame.K_RETURN)
        yield 0.6
        person.write("27"), person.click(("track 1", 0), 0.6), person.click(("field 2", 0)), person.write("Größe")
        person.key(pygame.K_RETURN)
        yield 0.6

    words = ("--participant", "p2", "--seed", online.details["seed"], "--group", online.details["group"])
    assert person.run(script(), "study", "run", study, *words) == 0
    assert_alike(online, ouenvs.read_recording(study / "recordings" / "participant-p2"))


STREAMS = """
id = "BuckleJudge-v0"
[[parts]]
kind = "trials"
arguments.stream = [[1, 1], [0, 1]]
[[parts]]
kind = "trials"
arguments.stream = [[1, 0], [0, 0]]
controls.rated = false
"""
SCALES = [(300, 394), (600, 482)]
TAPS = [[(300, 484), (600, 484), *SCALES], [(480, 200), (480, 200), *SCALES]]


def test_a_buckle_study_by_touch_is_the_same_in_both_fronts(tab, person, folder):
    with Server("study", "serve", study := folder(STREAMS)) as server:
        tab.goto(server.url)
        for taps in TAPS:
            for point, sign in zip(taps, ["likely|Next trial"] * 2 + ["Set both"] * 2, strict=True):
                painted(tab, sign), tab.wait_for_timeout(700), tab.touchscreen.tap(*point)
            press_button(tab, "Done")
        tab.wait_for_selector("text=Thank you")
    (online,) = ouenvs.read_recordings(study)
    rated, unrated = online.episodes
    assert rated.steps["judged_hidden"][:2].tolist() == [0.125, 0.75] and np.isnan(unrated.steps["judged_hidden"]).all()
    assert rated.notes["points"] == 0 != rated.steps["reward"][-1]  # a fixed table has no truth to pay for
    assert rated.notes["device"] == "touch" and rated.notes["seconds"] > rated.steps["seconds"][-1] + 1

    def script():
        for taps in TAPS:
            for point in taps:
                yield 0.6
                post(person, pygame.MOUSEBUTTONDOWN, point), person.release()
            person.key(pygame.K_RETURN)
        yield
        assert not isinstance(person.activity, Game)

    assert person.run(script(), "study", "run", study, "--participant", "p", "--seed", online.details["seed"]) == 0
    assert_alike(online, ouenvs.read_recording(study / "recordings" / "participant-p"))


HEBREW = """
language = "he"
names = ["חום", "לחות", "温度"]
words = { "Answer for every link." = "יש לענות על כל קשר.", Start = "开始" }
show = ["clock"]
[[parts]]
kind = "questions"
text = "long.md"
questions = [{ name = "hidden", text = "מה דעתך?" }]
[[parts]]
kind = "trials"
id = "OUIdentify-v0"
"""
LEFT_EDGES = """(text) => {
  const span = Object.assign(document.createElement("bdi"), {textContent: text, dir: "ltr"});
  document.body.append(span);
  const left = (word) => { const range = new Range(), at = text.indexOf(word);
    range.setStart(span.firstChild, at); range.setEnd(span.firstChild, at + 1);
    return range.getBoundingClientRect().x; };
  return ["חום", "→", "לחות"].map(left);
}"""


def test_other_scripts_long_text_a_dropped_line_a_reload_and_a_second_tab(tab, folder):
    with Server("study", "serve", study := folder(HEBREW, long_md="שלום <b>עולם</b>.\n\n" * 40)) as server:
        tab.goto(server.url), tab.fill("textarea", "你好")
        assert tab.evaluate("getComputedStyle(document.querySelector('p')).direction") == "rtl"
        assert tab.evaluate("scrollY") > 600 and "<b>" in tab.inner_text("p >> nth=0")
        (
            tab.evaluate("line.close()"),
            tab.wait_for_selector("#waiting"),
            tab.wait_for_selector("#waiting", state="hidden"),
        )
        tab.click("button")  # what was typed has outlasted the break
        assert painted(tab, "יש לענות")[3] == "rtl"
        link, _, _, direction = painted(tab, "חום.*→.*לחות")
        edges = tab.evaluate(LEFT_EDGES, link)
        assert direction == "ltr" and edges == sorted(edges)
        press_button(tab, "开始"), painted(tab, r"^44\.[0-7]"), tab.reload(), painted(tab, "开始")
        (other := tab.context.new_page()).goto(server.url)
        painted(other, "开始"), tab.wait_for_selector("text=another tab")
    (stored,) = ouenvs.read_recordings(study)
    assert stored.responses[0].answer == "你好" and [each.name for each in stored.events].count("began") == 1


def test_free_play_needs_its_token_and_the_knob_follows_a_hand_that_the_server_has_not_answered(tab, tmp_path):
    with Server("play", "OUIntervene", "--web", "--set", "max_episode_steps=3", "--out", tmp_path) as server:
        tab.goto(server.url), tab.wait_for_selector("text=not the right one")
        tab.goto(server.links[0])
        _, x, y, _ = painted(tab, "^0$")
        tab.evaluate("isLate = true"), tab.mouse.move(x, y), tab.mouse.down(), tab.mouse.move(x, 0)
        _, across, down, _ = painted(tab, "^100$")
        assert across == pytest.approx(x) and down < y - 100
        wait_for(lambda: list(tmp_path.rglob("notes.csv")))
    assert "Episodes recorded: 1" in server.printed
    assert ouenvs.read_recordings(tmp_path)[0].episodes[0].steps["held"][1:, 0].all()
