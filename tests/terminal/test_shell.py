"""How a command ends."""

import subprocess
import sys
from importlib.util import find_spec

import pytest

from ouenvs.terminal.shell import new_app, run


@pytest.mark.parametrize(("error", "code"), [(KeyboardInterrupt(), 130), (EOFError("Ran out of input"), 2)])
def test_only_an_interrupt_ends_in_silence(error, code, monkeypatch, capsys):
    app = new_app()

    @app.command()
    def fail(word: str):
        raise error

    monkeypatch.setattr("sys.argv", ["ouenvs", "go"])
    with pytest.raises(SystemExit) as end:
        run(app, "ouenvs")
    said = capsys.readouterr().err.strip().splitlines()
    assert end.value.code == code
    assert [str(error) in line for line in said] == [True] * (code == 2)


def test_a_command_that_has_loaded_triton_ends_in_silence():
    """Torch loads it for any optimiser."""
    if not find_spec("triton"):
        pytest.skip("this torch has no Triton")
    code = "import triton; from ouagents.cli.main import main; main()"
    done = subprocess.run([sys.executable, "-c", code, "--help"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
