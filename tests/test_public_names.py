"""Every public callable documents its arguments and its result, and mypy knows the public names."""

import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import pytest

import ouagents
import ouenvs

GYMNASIUM = (gym.Env, gym.Wrapper, gym.vector.VectorEnv, gym.vector.VectorWrapper)


def is_ours(thing):
    return (getattr(thing, "__module__", None) or "").partition(".")[0] in ("ouenvs", "ouagents")


def documented(thing):
    """A callable's docstrings: a class has those of its bases and its constructors too."""
    if not inspect.isclass(thing):
        return [inspect.getdoc(thing) or ""]
    parts = [part for base in thing.__mro__ if is_ours(base) for part in (base, vars(base).get("__init__"))]
    return [inspect.cleandoc(part.__doc__) for part in parts if part and part.__doc__]


def public_callables():
    """By name, each with its docstrings. A method's are its own and those of the methods that it overrides."""
    for package in ouenvs, ouagents:
        for name in package.__all__:
            if not callable(thing := getattr(package, name)):
                continue
            yield f"{package.__name__}.{name}", thing, documented(thing)
            for attribute in dir(thing) if inspect.isclass(thing) else ():
                method = getattr(thing, attribute, None)
                exempt = any(issubclass(thing, base) and hasattr(base, attribute) for base in GYMNASIUM)
                is_method = callable(method) and inspect.isroutine(method)  # a `cached_property` is a routine too
                if is_method and is_ours(method) and not attribute.startswith("_") and not exempt:
                    versions = [getattr(base, attribute) for base in thing.__mro__ if attribute in vars(base)]
                    docs = [inspect.cleandoc(each.__doc__) for each in versions if each.__doc__]
                    yield f"{package.__name__}.{name}.{attribute}", method, docs


def sections(docs, *titles):
    return "".join(re.findall(rf"^(?:{'|'.join(titles)}):\n((?: +\S.*\n)+)", "\n\n".join(docs) + "\n", re.MULTILINE))


def undocumented(thing, docs):
    """What these docstrings leave out. A class may list its arguments as attributes."""
    if not any(docs):
        return ["a docstring"]
    is_class = inspect.isclass(thing)
    if is_class and not is_ours(thing.__init__) and not hasattr(thing, "_fields"):
        return []
    signature = inspect.signature(thing)
    listed = re.findall(r"^    \**(\w+):", sections(docs, "Args", *["Attributes"] * is_class), re.MULTILINE)
    missing = [name for name in signature.parameters if name not in (*listed, "self")]
    has_result = not is_class and not re.search(r"^None$|NoReturn$", str(signature.return_annotation))
    return missing + ["its result"] * (has_result and not sections(docs, "Returns", "Yields"))


def test_every_public_callable_documents_its_arguments_and_its_result():
    found = {name: undocumented(thing, docs) for name, thing, docs in public_callables()}
    assert {"ouenvs.infer", "ouenvs.expected_value", "ouenvs.Buckle.run", "ouagents.evaluate"} <= set(found)
    gaps = [f"{name} lacks {', '.join(missing)}" for name, missing in found.items() if missing]
    assert not gaps, "\n".join(gaps)


def test_a_gap_in_a_docstring_is_found():
    def scale(values, factor, *more) -> float:
        """Multiply by the factor.

        Args:
            values: Numbers, where
                factor: is only a word in this entry.
            *more: Further numbers.
        """

    assert undocumented(scale, documented(scale)) == ["factor", "its result"]


USERS_FILE = """\
import ouagents
import ouenvs

run = ouenvs.simulate([[0, 1], [0, 0]], steps=50, sigma=2)
posterior = ouenvs.infer(run.values, run.held, omega=0.1)
doubt: float = posterior.entropy + ouenvs.fit_series(run.values).posterior.prob(posterior.best)
ratings = ouenvs.Buckle(beta=0.4).run([1, 0], [1, 1]).q_hidden
episodes = ouagents.evaluate("OUDiscover-v0", "random", episodes=4)
"""
MISSPELT = {
    "ouenvs.infer(run.values, omgea=0.1)": "call-arg",
    "ouenvs.Buckle(betta=0.4)": "call-arg",
    "posterior.entrophy": "attr-defined",
    "ouenvs.infer_stream([1], [1]).structur": "attr-defined",
    "ouenvs.simulat": "attr-defined",
    "ouagents.evalute": "attr-defined",
}
# To read every library that the packages use would take a minute.
MYPY_SETTINGS = """\
[mypy]
follow_imports = skip
[mypy-ouenvs.*,ouagents.*,numpy.*,gymnasium.*]
follow_imports = silent
[mypy-gymnasium.wrappers.transform_observation]
follow_imports = skip
"""


def test_mypy_flags_each_misspelling_and_nothing_else(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "mine.py").write_text(USERS_FILE + "\n".join(MISSPELT))
    folders = os.pathsep.join(str(Path(package.__file__).parents[1]) for package in (ouenvs, ouagents))
    (tmp_path / "mypy.ini").write_text(MYPY_SETTINGS)
    command, env = [sys.executable, "-m", "mypy", "mine.py"], os.environ | {"MYPYPATH": folders}
    printed = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    errors = re.findall(r"mine\.py:(\d+): error: .*\[([\w-]+)\]$", printed.stdout, re.MULTILINE)
    expected = enumerate(MISSPELT.values(), USERS_FILE.count("\n") + 1)
    assert errors == [(str(line), code) for line, code in expected], printed.stdout + printed.stderr
