"""The docs' code runs, their links hold, and their generated pages are current."""

import ast
import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import scripted
from served import Server, Visitor

import pygame  # isort: skip

person = scripted.person

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLES = {
    "own_policy.py": ([], None, "most_doubted"),
    "own_task.py": ([], None, "A seed fixes"),
    "own_world.py": ([], None, "With its own observer"),
    "own_observer.py": ([], None, "the forgetful one"),
    "own_model.py": ([], None, "Best: Follows"),
    "wrong_assumptions.py": ([], None, "only watched: sure of a wrong link"),
    "wrap_by_hand.py": ([], None, "probability 0.99"),
    "normative_and_local.py": ([], None, "local: P(X → Z is regular) = 1.000"),
    "order_effect.py": ([], None, "early: BUCKLE 69"),
    "train_ppo.py": (["20000"], "stable_baselines3", "mine"),
    "curriculum.py": (["5000", "1"], "stable_baselines3", "The curriculum saved"),
    "recurrent_ppo.py": (["4000"], "sb3_contrib", "lstm"),
    "export_minari.py": ([], "minari", "100 episodes"),
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def python(*words, cwd):
    variables = os.environ | {"MINARI_DATASETS_PATH": str(cwd), "PYTHONUTF8": "1"}
    done = subprocess.run(
        [sys.executable, *map(str, words)], cwd=cwd, env=variables, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_blocks_run(page, tmp_path):
    code = "\n".join(blocks(page, "python"))
    if "stable_baselines3" in code:
        pytest.importorskip("stable_baselines3")
    python("-c", code, cwd=tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_hold(page):

    import typer

    from ouagents.cli.main import app as agents
    from ouenvs.cli.main import app as envs

    for line in "".join(blocks(page, "sh")).splitlines():
        program, *words = shlex.split(line, comments=True) or [""]
        if app := {"ouenvs": envs, "ouagents": agents}.get(program):
            command = typer.main.get_command(app)
            while hasattr(command, "commands"):
                command = command.commands[words.pop(0)]
            command.make_context(program, words)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), flags=re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_study_tutorial_goes_as_it_says(person, tmp_path, capsys):
    page = ROOT / "docs" / "tutorials" / "run-a-study.md"
    (tmp_path / "greenhouse").mkdir()
    (tmp_path / "greenhouse" / "study.toml").write_text(*blocks(page, "toml"), encoding="utf-8")
    check, run, serve, *analysis = (shlex.split(block)[1:] for block in blocks(page, "sh"))

    def agree():
        person.click(("choice 0", 0)), person.key(pygame.K_RETURN)
        yield 0.6
        assert "Your task" in person.activity.form.text

    assert person.run(agree(), *run) == 0
    for words in check, *analysis:
        assert person.run(iter(()), *words) == 0
    printed = capsys.readouterr().out
    assert all(each in printed for each in ("with practice: 6", "between people: 2", "Best: distal", "Power"))
    trials = pd.read_csv(tmp_path / "tables" / "trials.csv")
    assert trials.groupby("condition")["links_right"].mean().idxmin() == "chain"
    assert trials[["speed", "confidence"]].notna().all(axis=None)
    with Server(*serve) as server:
        Visitor(server).see("about five minutes").leave()


def typed(line, cwd):
    """Run a command line. A window is closed after a moment."""
    program, *words = shlex.split(line)
    closing = "import pygame; pygame.init(); pygame.time.set_timer(pygame.QUIT, 1500); " * ("play" in words)
    return python("-c", f"{closing}from {program}.cli.main import main; main()", *words, cwd=cwd)


def save_definitions(page, file):
    """What a tutorial says to put in a file: its imports, constants, classes, functions and registration."""
    kept = r"(import|from|class|def) |[A-Z]+ = |ouenvs\.register"
    statements = map(ast.unparse, ast.parse("\n".join(blocks(page, "python"))).body)
    file.write_text("\n".join(each for each in statements if re.match(kept, each)), encoding="utf-8")


def test_the_commands_of_the_world_tutorial_run(tmp_path):
    pytest.importorskip("stable_baselines3")
    page = ROOT / "docs" / "tutorials" / "own-world.md"
    save_definitions(page, tmp_path / "drifting.py")
    compare, train, play = "".join(blocks(page, "sh")).splitlines()
    assert "OUDrifting-v0: 20 episodes" in typed(f"{compare} --episodes 20", tmp_path)
    assert "Saved the policy" in typed(f"{train} --steps 2000", tmp_path)
    typed(play, tmp_path)


def test_the_command_of_the_training_tutorial_runs(tmp_path):
    pytest.importorskip("stable_baselines3")
    page = ROOT / "docs" / "tutorials" / "train-and-benchmark.md"
    save_definitions(page, tmp_path / "mine.py")
    (line,) = blocks(page, "sh")
    assert "Score" in typed(f"{line} --tasks OUIdentifyShort-v0 --episodes 20", tmp_path)


def test_every_page_is_in_the_contents():
    contents = (ROOT / "docs" / "README.md").read_text(encoding="utf-8")
    listed = {(ROOT / "docs" / target).resolve() for target in re.findall(r"\]\(([^)#]+)", contents)}
    assert {page for page in PAGES if page.name != "README.md" and page.parent.name != "tasks"} <= listed


def test_task_pages_follow_the_docstrings():
    made = runpy.run_path(str(ROOT / "docs" / "make_task_pages.py"))
    assert (ROOT / "docs" / "tasks.md").read_text(encoding="utf-8") == made["gallery"](), "run make docs"
    for path, text in made["pages"]().items():
        assert path.read_text(encoding="utf-8") == text, "run make docs"
        assert all(f"## {heading}" in text for heading in ("Observation", "Action", "Reward", "Ending", "Arguments"))


@pytest.mark.parametrize("name", sorted(path.name for path in (ROOT / "examples").glob("*.py")))
def test_examples_run(name, tmp_path):
    words, needs, printed = EXAMPLES[name]
    if needs:
        pytest.importorskip(needs)
    assert printed in python(ROOT / "examples" / name, *words, cwd=tmp_path)
