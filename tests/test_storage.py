"""Output is whole or absent, replaces only our own earlier result, and can be printed in any code page."""

import io
import subprocess
import sys

import gymnasium as gym
import pytest
from matplotlib.figure import Figure
from PIL import Image

import ouenvs
from ouagents.cli import main as agents
from ouenvs.cli import main
from ouenvs.storage import Results, locked, staged
from ouenvs.terminal import shell


def save(folder, command="compare", overwrite=True, inputs=(), **texts):
    with Results(folder, command, ["a", "b"], overwrite, inputs).writing() as draft:
        for name, text in texts.items():
            (draft / name).write_text(text)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


def command(monkeypatch, app, *arguments):
    monkeypatch.setattr(sys, "argv", ["command", *map(str, arguments)])
    with pytest.raises(SystemExit) as stop:
        shell.run(app, "command")
    return stop.value.code


def test_a_second_writer_is_refused_until_the_first_is_killed(tmp_path):
    code = "import sys, pathlib, ouenvs.storage as s\nwith s.locked(pathlib.Path(sys.argv[1])): input('held\\n')"
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], stdin=-1, stdout=-1) as first:
        assert first.stdout.readline().strip() == b"held"
        with pytest.raises(BlockingIOError, match="another run"), locked(tmp_path):
            pass
        first.kill()
    with locked(tmp_path, wait=5):
        pass


@pytest.mark.parametrize(("text", "error"), [("", OSError), ("not a number", ValueError)])
def test_a_bad_draft_replaces_nothing(tmp_path, text, error):
    (tmp_path / "file").write_text("1")
    with pytest.raises(error), staged(tmp_path / "file", lambda path: int(path.read_text())) as draft:
        draft.write_text(text)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["1"]


def test_only_our_own_result_is_replaced(tmp_path):
    (tmp_path / "notes").write_text("mine")
    save(tmp_path, a="1", b="2")
    before = contents(tmp_path)
    for cause, changes in [
        ("--overwrite", {"overwrite": False}),
        ("not written by infer", {"command": "infer"}),
        ("is the input", {"inputs": [tmp_path / ".." / tmp_path.name / "a"]}),
        ("came out empty", {"b": ""}),
    ]:
        with pytest.raises(OSError, match=cause):
            save(tmp_path, a="3", **changes)
        assert contents(tmp_path) == before
    save(tmp_path, a="3")
    assert contents(tmp_path) == {"notes": b"mine", "a": b"3"}
    for name in "ba":  # a file of the user's where ours once was, and then one of ours that was edited
        (tmp_path / name).write_text("edited")
        with pytest.raises(FileExistsError, match="never overwritten"):
            save(tmp_path, a="4")
        (tmp_path / name).unlink()


def test_a_result_without_a_ledger_is_told_by_its_table(tmp_path):
    arguments = (tmp_path, "infer", ["links.csv", "links.png"], True)
    Figure((1, 1)).savefig(tmp_path / "links.png", dpi=110)
    (tmp_path / "links.csv").write_text("cause,effect\n1,0\n")
    with pytest.raises(FileExistsError):
        Results(*arguments)
    (tmp_path / "links.csv").write_text("cause,effect,inverted,none,regular,weight\nx,y,0,1,0,0\n")
    Results(*arguments)
    Figure((1, 1)).savefig(tmp_path / "links.png")
    with pytest.raises(FileExistsError, match=r"links\.png"):
        Results(*arguments)


def test_compare_leaves_a_recording_alone(tmp_path, monkeypatch, capsys):
    ouenvs.Recorder(tmp_path).add(ouenvs.Episode("BuckleStream-v0", {"cause": [1], "effect": [0]}))
    before = contents(tmp_path)
    assert command(monkeypatch, agents.app, "compare", "--out", tmp_path, "--overwrite") == 2
    assert "is a recording" in capsys.readouterr().err and contents(tmp_path) == before


@pytest.mark.parametrize("page", ["ascii", "cp1252", "cp437", "cp932"])
def test_any_code_page_can_be_printed_to(monkeypatch, page):
    app, stream = shell.new_app(), io.TextIOWrapper(io.BytesIO(), page)
    app.command("show")(lambda: shell.print_table("−0.5", ["名"], [["한"]]))
    monkeypatch.setattr(sys, "stdout", stream)
    assert command(monkeypatch, app, "--") == 0
    stream.seek(0)
    printed = stream.read()
    assert printed[:4] in ("-0.5", "−0.5", "－0.5") and "\\ud55c" in printed


def test_a_result_is_saved_though_it_cannot_be_printed(tmp_path, monkeypatch):
    (stream := io.StringIO()).close()
    monkeypatch.setattr(sys, "stdout", stream)
    arguments = ("--policies", "random", "--episodes", 2, "--out", tmp_path)
    assert command(monkeypatch, agents.app, "compare", "OUControl-v0", *arguments) == 2
    assert {"episodes.csv", "summary.json", "return.png"} <= set(contents(tmp_path))


@pytest.fixture
def recording(tmp_path):
    env = ouenvs.RecordEpisodes(gym.make("OUControl-v0", horizon=2), tmp_path / "run")
    env.reset(seed=0), env.step(env.action_space.sample()), env.close()
    return tmp_path / "run"


@pytest.mark.parametrize("name", ["film.gif", "film.mp4"])
def test_a_film_replaces_only_a_film_of_ours(recording, monkeypatch, name):
    if name.endswith("mp4"):
        pytest.importorskip("imageio_ffmpeg")
    film = recording.with_name(name)
    arguments = (main.app, "replay", recording, "--out", film, "--overwrite", "--width", 170)
    assert command(monkeypatch, *arguments) == command(monkeypatch, *arguments) == 0
    Image.new("RGB", (160, 100)).save(film, "GIF")
    before = film.read_bytes()
    assert command(monkeypatch, *arguments) == 2 and film.read_bytes() == before


@pytest.mark.parametrize("name", ["film.gif", "film.mp4"])
def test_a_film_that_does_not_fit_on_the_disk_leaves_the_good_one(recording, name):
    resource, _ = pytest.importorskip("resource"), pytest.importorskip("imageio_ffmpeg")
    film, episodes = recording.with_name(name), ouenvs.read_recording(recording).episodes
    ouenvs.show_episodes(episodes, film, width=320)
    before, limits = film.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2, limits[1]))
    try:
        with pytest.raises(OSError, match=r"incomplete|too large"):
            ouenvs.show_episodes(episodes, film, width=320, overwrite=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert film.read_bytes() == before and {path.name for path in film.parent.iterdir()} == {"run", name}
