"""A served study, as scripted visitors meet it."""

import json
import re
import signal
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from html import unescape
from urllib.error import HTTPError
from urllib.parse import parse_qs, urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import psutil
import pytest

import ouenvs
from ouenvs.recording.format import participant_folder
from served import MAIN, Server, Visitor, wait_for

ConnectionClosed = pytest.importorskip("websockets.exceptions", reason="needs the web extra").ConnectionClosed
STUDY = """
show = []
between.speed = { slow.arguments.omega = 0.05, fast.arguments.omega = 0.2 }
bonus = { per_point = 1, least = 0.25, most = 2 }
online = { completion_code = "C0DE7", completion_url = "https://example.org/?cc=C0DE7", stopped_code = "N0PE" }

[[parts]]
kind = "consent"
text = "# Consent"

[[parts]]
kind = "quiz"
attempts = 2
questions = [{ name = "sum", text = "One and one?", options = ["1", "2"], answer = "2" }]

[[parts]]
kind = "trials"
id = "OUIdentify-v0"
repeat = 2
arguments.horizon = 4
controls.rate = 50
ratings = [{ name = "confidence", text = "Sure?", scale = [1, 7] }]

[[parts]]
kind = "questions"
questions = [{ name = "remarks", text = "Remarks?", required = false }]
"""


def study_in(folder, toml=STUDY):
    (folder / "study.toml").write_text(toml)
    return folder


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server("study", "serve", folder := study_in(tmp_path_factory.mktemp("served"))) as running:
        running.root = folder / "recordings"
        yield running


def recording(server, participant):
    return ouenvs.read_recording(participant_folder(server.root, participant))


def fetch(url, method="GET"):
    try:
        with build_opener(ProxyHandler({})).open(Request(url, method=method)) as response:
            return response.status, response.read().decode()
    except HTTPError as error:
        return error.code, error.read().decode()


def admitted(server, participant, **parameters):
    visitor = Visitor(server, participant, **parameters).see("Consent")
    visitor.answer(consent=0), visitor.answer(sum=1)
    return visitor.see("Trial 1 of 2")


def begin(visitor):
    """A new screen ignores Enter for a moment."""
    while "Start" in visitor.text:
        visitor.press("Enter"), visitor.receive(), wait_for(iter([False, True]).__next__)
    return visitor.see("Time is up")


def play(visitor):
    begin(visitor).press(*["d", "Tab"] * 6, "Enter")
    return visitor.see("Sure?")


def finish(visitor, remarks=""):
    while "Remarks?" not in visitor.text:
        visitor.answer(confidence=4) if visitor.html else play(visitor)
    visitor.answer(remarks=remarks)
    return visitor


def is_hung_up(visitor):
    with pytest.raises(ConnectionClosed):
        for _ in range(20):
            visitor.receive()
    return True


def test_the_code_and_the_redirect_come_last_and_only_once_all_is_on_disk(server):
    visitor = finish(admitted(server, "whole", STUDY_ID="s1", OTHER="x"), "Fine")
    stored = recording(server, "whole")  # at the moment that the last page arrives
    assert "C0DE7" in visitor.text and json.loads(visitor.heard[-1])["link"] == "https://example.org/?cc=C0DE7"
    assert (len(stored.episodes), stored.responses[-1].answer, stored.events[-1].name) == (2, "Fine", "finished")
    assert f"bonus is {stored.events[-1].details['bonus']:.2f}" in visitor.text
    assert stored.details["link"] == {"STUDY_ID": "s1"}
    notes = stored.episodes[1].notes
    assert (notes["front"], notes["device"], notes["study"]) == ("browser", "keyboard", stored.details["study"])
    assert 0 < notes["delay_ms"] <= notes["worst_delay_ms"] and notes["began"] < notes["ended"]
    assert notes["points"] == pytest.approx(
        (ouenvs.to_links(stored.episodes[1].truth["network"]) == 1).mean(), abs=1e-5
    )

    early = "".join(visitor.heard[:-1]) + "".join(fetch(server.url + name)[1] for name in ("", "page.js", "paint.js"))
    secrets = ["C0DE7", "N0PE", "omega", "slow", "fast", *(f"{each.seed}," for each in stored.episodes)]
    assert not [each for each in secrets if each in early]
    assert {fetch(server.url + name)[0] for name in ("study.toml", "recordings/participant-whole/steps.csv")} == {404}
    assert "C0DE7" in Visitor(server, "whole", visitor.key).see("Thank you").text  # for one who lost the page


def test_no_code_is_given_while_the_last_answer_cannot_be_stored(server):
    visitor = admitted(server, "hindered")
    while "Remarks?" not in visitor.text:
        visitor.answer(confidence=4) if visitor.html else play(visitor)
    lock = participant_folder(server.root, "hindered") / ".ouenvs-lock"
    lock.unlink(missing_ok=True), lock.mkdir()  # so that no writer can take its turn
    visitor.answer(remarks="Late")
    assert "Not saved yet" in visitor.text and "C0DE7" not in "".join(visitor.heard)
    lock.rmdir()
    visitor.see("C0DE7")
    assert recording(server, "hindered").responses[-1].answer == "Late"


def test_a_table_that_cannot_be_written_does_not_stop_the_study(server):
    visitor = admitted(server, "excel")
    (table := participant_folder(server.root, "excel") / "steps.csv").mkdir()
    assert "C0DE7" in finish(visitor).text
    table.rmdir()
    assert len(recording(server, "excel").episodes) == 2


def test_a_dropped_line_and_a_second_tab_lose_nothing_and_mark_the_trial_shown_again(server):
    first = play(admitted(server, "breaks"))
    before = (participant_folder(server.root, "breaks") / "steps.csv").read_bytes()
    first.socket.socket.shutdown(2)  # with no goodbye
    second = Visitor(server, "breaks", first.key).see("finished 1 of 2")
    second.answer(), second.see("Sure?").answer(confidence=0), begin(second)
    third = Visitor(server, "breaks", first.key).see("finished 1 of 2")
    assert second.see("another tab") and is_hung_up(second)
    finish(third)
    stored = recording(server, "breaks")
    assert [each.notes["repeated"] for each in stored.episodes] == [0, 1]
    assert [(each.episode, each.answer) for each in stored.responses if each.episode is not None] == [(0, 1), (1, 5)]
    assert (participant_folder(server.root, "breaks") / "steps.csv").read_bytes().startswith(before)


def test_an_id_alone_opens_nothing_but_the_experimenter_can_give_a_new_link(server):
    owner = admitted(server, "owner")
    stranger = Visitor(server, "owner").see("another browser")
    assert is_hung_up(stranger) and len(stranger.heard) == 1
    play(owner).leave()
    token = parse_qs(urlsplit(server.links[1]).query)["token"][0]
    for path, method in ("experimenter", "GET"), ("bonuses.csv", "GET"), ("new-link", "POST"):
        for wrong in "", "token=", f"token={token[:-1]}%C3%A9":
            status, text = fetch(f"{server.url}{path}?participant=owner&{wrong}", method)
            assert status == 403 and "owner" not in text
    link = unescape(
        re.search("<code>(.*)</code>", fetch(f"{server.url}new-link?participant=owner&token={token}", "POST")[1])[1]
    )
    assert link.startswith(f"{server.url}?PROLIFIC_PID=owner#key=")
    Visitor(server, "owner", link.partition("#key=")[2]).see("finished 1 of 2").leave()
    Visitor(server, "owner", owner.key).see("another browser")


def test_refusal_and_a_failed_quiz_stop_the_study_for_good(server):
    refuser = Visitor(server, "refuser").see("Consent")
    assert refuser.answer() == refuser.answer(consent=2) == {"consent": "Please answer this question."}
    refuser.answer(consent=1)
    guesser = Visitor(server, "guesser").see("Consent")
    guesser.answer(consent=0), guesser.answer(sum=0), guesser.see("Not quite").leave()
    (guesser := Visitor(server, "guesser", guesser.key)).see("One and one").answer(sum=0)
    for name, visitor, reason in ("refuser", refuser, "declined"), ("guesser", guesser, "failed quiz"):
        assert "N0PE" in visitor.text and "N0PE" in Visitor(server, name, visitor.key).see("ends here").text
        assert recording(server, name).events[-1].details == {"reason": reason}
    assert [each.attempt for each in recording(server, "guesser").responses] == [None, 1, 2]


def test_ids_and_free_text_stay_text_and_no_address_is_stored(server):
    name, remarks = "=<b>../../x", '=HYPERLINK("a")\n<script>'
    finish(admitted(server, name), remarks)
    (folder,) = (each for each in server.root.parent.parent.rglob("*%3Cb*") if each.is_relative_to(server.root.parent))
    assert folder.parent == server.root and recording(server, name).responses[-1].answer == remarks
    assert "\"'=HYPERLINK" in (folder / "responses.csv").read_text()
    page = fetch(server.links[1])[1]
    assert "=&lt;b&gt;../../x</td><td>finished" in page and "<b>" not in page
    assert f"'{name}," in fetch(server.links[1].replace("experimenter", "bonuses.csv"))[1]
    assert not [path for path in folder.iterdir() if b"127.0.0.1" in path.read_bytes()]
    for bad in None, "", "a\nb", "x" * 201:
        Visitor(server, bad).see("link is incomplete")


@pytest.mark.parametrize(
    "messages",
    [["[" * 5000], ['[1, "move", NaN, 0]'], ['[1, "form", {"a": 1}]'], ['[1, "up"]'] * 2000, [" " * 200_000], [b"[]"]],
    ids=["nested", "NaN", "mistyped", "too many", "too large", "binary"],
)
def test_what_no_page_would_send_ends_that_line_alone(server, request, messages):
    visitor = Visitor(server, request.node.name).see("Consent")
    with suppress(ConnectionClosed):
        for message in messages:
            visitor.socket.send(message)
    assert is_hung_up(visitor)
    Visitor(server, request.node.name, visitor.key).see("Consent").leave()


def test_it_listens_on_loopback_and_only_to_its_own_pages(server):
    from websockets.exceptions import InvalidStatus
    from websockets.sync.client import connect

    own = psutil.Process(server.process.pid).net_connections()
    assert [each.laddr.ip for each in own if each.status == "LISTEN"] == ["127.0.0.1"]
    with (
        pytest.raises(InvalidStatus),
        connect(f"ws://127.0.0.1:{server.port}/line", origin="http://example.org", proxy=None),
    ):
        pass
    command = [sys.executable, "-c", MAIN, "study", "serve", server.root.parent, "--port", str(server.port)]
    (line,) = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    assert "change --port" in line


def test_with_a_list_of_ids_no_other_can_begin(tmp_path):
    study_in(tmp_path, STUDY.replace('"N0PE"', '"N0PE", allowed_ids = [" Zo\\u00EB "], require_id = false'))
    with Server("study", "serve", tmp_path) as server:
        for other in "Zoe", None:
            Visitor(server, other).see("link is incomplete")
        Visitor(server, "Zoe\N{COMBINING DIAERESIS}").see("Consent").leave()
    assert [each.name for each in tmp_path.glob("recordings/participant-*")] == ["participant-Zo\u00eb"]


@pytest.mark.skipif(sys.platform == "win32", reason="there it cannot be caught")
def test_a_request_to_terminate_ends_it_as_ctrl_c_does(tmp_path):
    with Server("study", "serve", study_in(tmp_path)) as server:
        Visitor(server, "p").see("Consent")
        server.stop(signal.SIGTERM)
    assert server.process.returncode == 0 and "leaked" not in server.printed
    assert not (tmp_path / "recordings" / ".ouenvs-reserve").exists()
    assert ouenvs.read_recordings(tmp_path)[0].events[-1].name == "left"


@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGKILL")
def test_a_crowd_is_balanced_and_capped_and_a_kill_loses_nothing(tmp_path):
    def conditions():
        return Counter(each.details["factors"]["speed"] for each in ouenvs.read_recordings(tmp_path))

    study_in(tmp_path, STUDY.replace('"N0PE"', '"N0PE", at_once = 8'))
    with Server("study", "serve", tmp_path) as server:
        crowd = [Visitor(server, f"p{number}") for number in range(10)]
        inside = [each for each in crowd if "Consent" in each.see("<h1>").text]
        assert len(inside) == 8 and sum("when there is room" in each.text for each in crowd) == 2
        assert conditions() == {"slow": 4, "fast": 4} and len(list(tmp_path.glob("recordings/participant-*"))) == 8
        name, visitor = f"p{crowd.index(inside[0])}", inside[0]
        visitor.answer(consent=0), visitor.answer(sum=1), play(visitor).answer(confidence=2), begin(visitor)
        server.stop(signal.SIGKILL)

    study_in(tmp_path, "dropout_minutes = 0.05\n" + STUDY.replace('"N0PE"', '"N0PE", places = 2'))
    with Server("study", "serve", tmp_path, port=server.port) as again:
        assert again.links == server.links
        finish(Visitor(again, name, visitor.key).see("finished 1 of 2"))
        wait_for(lambda: fetch(again.links[1])[1].count("<td>dropped out") == 7)
        idler = Visitor(again, "late").see("Consent")
        Visitor(again, "too late").see("is full")
        assert idler.see("Paused") and is_hung_up(idler)
    people = {each.participant: each for each in ouenvs.read_recordings(tmp_path)}
    assert len(people[name].episodes) == 2 and "too late" not in people
    assert people["late"].details["factors"] != people[name].details["factors"]
