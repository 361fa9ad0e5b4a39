"""Reading and checking a study's file."""

import codecs
import re
import sys
import tomllib
from pathlib import Path

import pytest

import ouenvs
from ouenvs.cli.main import main
from ouenvs.study.checking import Checked
from ouenvs.study.plan import plan_of
from ouenvs.study.reading import read_study, shipped_study

EXAMPLE = Path(__file__).parents[2] / "examples" / "study"
TRIALS = '[[parts]]\nkind = "trials"\nid = "OUIdentify-v0"\n'
ASKING = TRIALS + '[[parts]]\nkind = "questions"\n[[parts.questions]]\nname = "age"\ntext = "Age?"\n'
QUIZ = '[[parts]]\nkind = "quiz"\n{}\nquestions = [{{text = "?", options = ["a", "b"], answer = {}}}]\n' + TRIALS
DEMO = TRIALS + '[[parts]]\nkind = "demonstration"\nid = "OUIntervene"\n'
LEVELS = "[between.speed]\nslow.arguments.omega = 0.05\nfast.arguments.omega = {}\n"


@pytest.fixture
def command(monkeypatch, capsys):
    def run(*words):
        monkeypatch.setattr(sys, "argv", ["ouenvs", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("toml", "words"),
    [
        ("", "parts has no trials"),
        ("title = Sliders", "title = Sliders"),
        ('titel = "x"\n' + TRIALS, "'titel' (did you mean 'title'?)"),
        ('language = "German!"\n' + TRIALS, "language must be"),
        ("online.allowed_ids = []\n" + TRIALS, "online.allowed_ids is empty"),
        ("online.allowed_ids = [17]\n" + TRIALS, "online.allowed_ids[1] must be text"),
        ('online.allowed_ids = [" "]\n' + TRIALS, "online.allowed_ids: the participant's name"),
        (TRIALS + "pratice = true", "parts[1]: unknown key 'pratice' (did you mean 'practice'?)"),
        (TRIALS + 'practice = "yes"', "parts[1].practice must be true or false"),
        (TRIALS.replace("Identify", "Identfy"), "parts[1].id: unknown environment"),
        ('[[parts]]\nkind = "trials"', "parts[1]: id is missing"),
        (TRIALS + "arguments.omgea = 1", "parts[1]: arguments: unknown argument 'omgea'"),
        (LEVELS.format(-1) + TRIALS, "parts[1] at speed = fast: arguments: omega must"),
        (LEVELS.format(0.2) + TRIALS + 'only.speed = "quick"', "parts[1].only.speed: unknown name 'quick'"),
        (LEVELS.format(0.2).replace("between", "within") + TRIALS, "within.speed is never used"),
        (LEVELS.format(0.2).replace("speed", "device") + TRIALS, "between.device: every trial has a note"),
        (TRIALS + "list = [{}, {options.network = [[0, 1], [0, 0]]}]", "parts[1].list[2]: network must have shape"),
        (TRIALS + "list = [{}, {}]\ndraw = 3", "parts[1].draw: parts[1].list has 2 entries"),
        (TRIALS + 'list = "nets"', "parts[1].list: unknown value 'nets'"),
        (TRIALS + "repeat = 2000\nlist = [{}, {}]", "at most 2000"),
        (TRIALS + 'show = ["trace"]', "parts[1].show: unknown name 'trace'"),
        (TRIALS + 'names = ["a", "b"]', "names must list 3 names"),
        (TRIALS + "controls.rated = false", "controls: unknown key 'rated'"),
        (TRIALS + 'before = "gone.md"', "parts[1].before: there is no file gone.md"),
        (TRIALS + 'before = "../../secret.md"', "in the study's folder"),
        (TRIALS + 'before = "![](https://example.org/a.png)"', "must be a PNG, JPEG or GIF file in the study's"),
        (TRIALS + '[words]\n"Strat" = "Los"', 'words."Strat" is no phrase of ours (did you mean "Start"?)'),
        (TRIALS + '[words]\n"{n} s left" = "noch {s}"', "has the blank {s}"),
        (TRIALS + "[bonus]\nper_point = 1", "bonus.most is missing"),
        (TRIALS + '[online]\ncompletion_url = "javascript:1"', "online.completion_url must begin with https://"),
        (ASKING + "scale = [7, 1]", "parts[2].questions[1].scale must be the least and then the greatest"),
        (ASKING + '[[parts.questions]]\nname = "age"\ntext = "Again?"', "the name 'age' is taken"),
        (QUIZ.format("", '"c"'), "parts[1].questions[1].answer: unknown value 'c'"),
        (QUIZ.format('review = ["task"]', '"a"'), "parts[1].review: unknown name 'task'"),
        (DEMO, "parts[2].moves must have"),
        (DEMO + "moves = [{grips = [1, 0]}]", "parts[2]: moves[1]: grips must be 3 numbers"),
    ],
)
def test_a_mistake_gets_one_line_that_names_its_key(command, folder, toml, words):
    code, out, error = command("study", "check", folder(toml))
    assert (code, out, len(error.splitlines())) == (2, "", 1)
    assert "study.toml: " in error and words in error


def test_files_as_windows_saves_them_are_the_same_study(folder):
    toml, text = TRIALS + 'before = "a.md"\n', "# Größe\n\nText\n"
    clean = read_study(folder(toml, a_md=text))
    saved = [codecs.BOM_UTF8 + each.replace("\n", "\r\n").encode() for each in (toml, text)]
    assert read_study(folder(saved[0], a_md=saved[1])) == clean
    assert read_study(folder(toml, a_md=text + "More")).digest != clean.digest
    for encoding in "cp1252", "utf-16", "utf-16-le":
        with pytest.raises(ValueError, match=r"parts\[1\].before: a.md is not UTF-8"):
            read_study(folder(toml, a_md=text.encode(encoding)))


@pytest.mark.parametrize("name", ["ou", "buckle2", EXAMPLE])
def test_a_new_study_is_a_whole_copy_and_overwrites_nothing(command, tmp_path, name):
    assert command("study", "new", tmp_path / "copy", "--from", name)[0] == 0
    source = read_study(name) if name == EXAMPLE else shipped_study(name)
    code, out, _ = command("study", "check", tmp_path / "copy")
    assert code == 0 and source.digest in out and "Note" not in out
    assert "never overwritten" in command("study", "new", tmp_path / "copy")[2]


def test_the_shipped_study_has_the_papers_networks():
    trials = plan_of(shipped_study("ou"), 0, 0).trials[2:]
    listed = sorted((each.setup.options["network"], each.item.condition) for each in trials)
    assert listed == sorted(zip(ouenvs.PAPER_NETWORKS.tolist(), ouenvs.PAPER_FAMILIES, strict=True))


@pytest.mark.parametrize(("name", "cause"), [("温度", "'温'"), ("חום", "right to left"), ("Тепло", "")])
def test_check_says_what_the_window_cannot_draw_and_run_refuses_it(command, folder, name, cause):
    study = folder(f'names = ["{name}", "b", "c"]\n' + TRIALS)
    out = command("study", "check", study)[1]
    assert ("cannot draw" in out) == bool(cause) and cause in out
    if cause:
        assert cause in command("study", "run", study, "--participant", "p")[2]
        assert not (study / "recordings").exists()


def test_the_printed_words_complete_a_translation(command, folder):
    toml = 'language = "fr"\n' + TRIALS
    assert "still in English" in command("study", "check", folder(toml))[1]
    lines = command("study", "words", folder(toml))[1]
    assert "Start" in tomllib.loads(lines)
    assert "Note" not in command("study", "check", folder(f"{toml}[words]\n{lines}"))[1]


@pytest.mark.parametrize("page", ["studies.md", "study-file.md", "online.md"])
def test_the_studies_in_the_docs_are_in_order(folder, page):
    text = (EXAMPLE.parents[1] / "docs" / page).read_text("utf-8")
    blocks = re.findall(r"^```toml\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert blocks
    for toml in blocks:
        assert not Checked(read_study(folder(toml, einwilligung_md="A", anleitung_md="B"))).unused


def test_a_task_of_ones_own_is_found_in_the_folder(folder):
    code = "import ouenvs\nouenvs.register('InStudy-v0', 'OUIdentify-v0', horizon=7)\n"
    study = read_study(folder('[[parts]]\nkind = "trials"\nid = "own.py"', own_py=code))
    (trial,) = plan_of(study, 0, 0).trials
    assert Checked(study).stage.game(trial, print, title="").settings.horizon == 7 and len(study.files) == 2


def test_a_task_that_is_named_at_the_top_is_copied_and_hashed(command, folder, tmp_path):
    toml = 'id = "top.py"\n[[parts]]\nkind = "trials"\n'
    code = "import ouenvs\nouenvs.register('AtTheTop-v0', 'OUIdentify-v0')\n"
    digest = read_study(source := folder(toml, top_py=code)).digest
    assert command("study", "new", tmp_path / "copy", "--from", source)[0] == 0
    assert (tmp_path / "copy" / "top.py").read_text() == code
    assert read_study(folder(toml, top_py=code + "# edited\n")).digest != digest


def test_the_example_is_simulated_summarised_and_fitted(command, tmp_path):
    out = tmp_path / "simulated"
    assert command("study", "simulate", EXAMPLE, "--model", "local", "--people", 2, "--out", out)[0] == 0
    slow, fast = ouenvs.read_recordings(out)
    for recording, level, omega in (slow, "slow", 0.05), (fast, "fast", 0.2):
        assert {(each.factors["speed"], each.arguments["omega"]) for each in recording.episodes} == {(level, omega)}
        assert len({each.truth["network"].tobytes() for each in recording.episodes}) == 12
        assert [each.episode for each in recording.responses] == list(range(12))
    assert command("summarise", out, "--out", tmp_path / "tables")[0] == 0
    assert {"speed", "confidence"} <= set((tmp_path / "tables" / "trials.csv").read_text().split("\n")[0].split(","))
    code, printed, _ = command("fit", out, "--models", "normative,local", "--by", "speed")
    assert code == 0 and "slow" in printed and "fast" in printed
    assert "not empty" in command("study", "simulate", EXAMPLE, "--out", out)[2]
