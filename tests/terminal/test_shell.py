"""How a command ends."""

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
