"""Build the manual as a site, with warnings as errors: `make docs`. It is then at build/site/index.html.

The Markdown stays as a repository's viewer shows it. This copies it, adds the menus, the examples and the reference,
and runs Sphinx on the copy. The sidebar follows the sections of docs/README.md, so a new page needs a row there.
"""

import ast
import inspect
import os
import re
import shutil
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

from sphinx.cmd.build import build_main

import ouagents
import ouenvs

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent
LINK = re.compile(r"(!?)\[([^\]]*)\]\((?![a-z]+:|#)([^)#]+)(#[^)]*)?\)")
FENCE = re.compile(r"(^```.*?^```)", re.MULTILINE | re.DOTALL)
MOVED = {ROOT / "README.md": "index.md", ROOT / "examples": "examples.md"}
SHAPES = (
    "These are its public names. An array's shape is given in brackets, as in (lanes, n), where a lane is one env of a "
    "batch. The [glossary](../docs/glossary.md) has the other terms."
)


def copy_page(page: Path, source: Path) -> None:
    """Copy a page and the files that it links to. A site has no folders, so a link to one becomes its text."""
    place = source / MOVED.get(page, page.relative_to(ROOT))

    def relinked(match: re.Match[str]) -> str:
        bang, text, target, anchor = match[1], match[2], (page.parent / match[3]).resolve(), match[4] or ""
        new = source / MOVED.get(target, target.relative_to(ROOT))
        if target.parent == ROOT / "examples":
            new, anchor = source / "examples.md", f"#{target.name.replace('.', '')}"
        elif target.is_dir() and target not in MOVED:
            return text
        elif target.is_file() and target not in pages():
            new.parent.mkdir(parents=True, exist_ok=True)
            new, anchor = new.with_suffix(".txt") if new.suffix == ".md" else new, ""  # or Sphinx would read it
            shutil.copyfile(target, new)
        return f"{bang}[{text}]({Path(os.path.relpath(new, place.parent)).as_posix()}{anchor})"

    parts = FENCE.split(page.read_text(encoding="utf-8"))
    parts[::2] = [LINK.sub(relinked, prose) for prose in parts[::2]]
    place.parent.mkdir(parents=True, exist_ok=True)
    if page == ROOT / "README.md":
        parts.append(menus())
    elif page == DOCS / "tasks.md":
        parts.append(toctree(list(dict.fromkeys(re.findall(r"tasks/\S+\.md", parts[0])))))
    place.write_text("".join(parts), encoding="utf-8")


def pages() -> list[Path]:
    """All that are written by hand or by the other scripts."""
    return [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]


def menus() -> str:
    """The sidebar: a menu for each section of the contents page."""
    text = toctree(["Contents <docs/README.md>"])
    for section in (DOCS / "README.md").read_text(encoding="utf-8").split("\n## ")[1:]:
        caption, members = section.partition("\n")[0], []
        for match in LINK.finditer(section):
            target = (DOCS / match[3]).resolve()
            members += [MOVED.get(target, target.relative_to(ROOT).as_posix())]
        text += toctree(["api/ouenvs.md", "api/ouagents.md"] * (caption == "Reference") + members, caption)
    return text


def toctree(members: list[str], caption: str = "") -> str:
    """A menu that is shown only in the sidebar."""
    options = ":hidden:\n" + (f":caption: {caption}\n" if caption else "")
    return f"\n```{{toctree}}\n{options}\n" + "\n".join(members) + "\n```\n"


def examples() -> str:
    """Every example, in full."""
    text = "# Examples\n\nEach is a file in the folder `examples`.\n"
    for path in sorted(each for each in (ROOT / "examples").iterdir() if each.is_file()):
        language = {".py": "python", ".yml": "yaml", ".toml": "toml"}.get(path.suffix, "text")
        text += f"\n## {path.name}\n\n````{language}\n{path.read_text(encoding='utf-8')}````\n"
    return text


def reference(package: object) -> str:
    """A package's public names, from their docstrings."""
    name, kinds = package.__name__, {"Functions": "", "Classes": "", "Constants": ""}
    for member in sorted(package.__all__, key=str.lower):
        thing = getattr(package, member)
        if inspect.isclass(thing):
            # What it inherits is listed too, but not from a class that has an entry or a manual of its own.
            known = [base.__name__ for base in thing.__mro__[1:] if not is_unlisted(base)]
            kinds["Classes"] += f".. autoclass:: {name}.{member}\n   :inherited-members: {', '.join(known)}\n"
        elif callable(thing):
            kinds["Functions"] += f".. autofunction:: {name}.{member}\n"
        else:
            kinds["Constants"] += f".. py:data:: {name}.{member}\n\n   {constant_doc(package, member)}\n\n"
    sections = (f"\n## {kind}\n\n```{{eval-rst}}\n{listed}```\n" for kind, listed in kinds.items() if listed)
    return f"# API: `{name}`\n\n{inspect.getdoc(package).partition(chr(10))[0]} {SHAPES}\n{''.join(sections)}"


def is_unlisted(cls: type) -> bool:
    """Whether a class is ours, but not public."""
    return cls.__module__.startswith(("ouenvs.", "ouagents.")) and cls.__name__ not in ouenvs.__all__ + ouagents.__all__


def constant_doc(package: object, member: str) -> str:
    """The string that follows a constant where it is defined, which Python does not keep."""
    folder = Path(package.__file__).parent
    home = re.search(rf"from \.(\S+) import (?:\([^)]*|.*)\b{member} as", (folder / "__init__.pyi").read_text("utf-8"))
    body = ast.parse(folder.joinpath(*home[1].split(".")).with_suffix(".py").read_text("utf-8")).body if home else []
    for line, following in pairwise(body):
        if re.match(rf"{member}\b", ast.unparse(line)) and isinstance(getattr(following, "value", 0), ast.Constant):
            return " ".join(following.value.value.split()).replace("`", "``") if isinstance(following, ast.Expr) else ""
    return ""


def build(out: Path) -> int:
    """Returns Sphinx's exit status."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder).resolve() / "source"
        for page in pages():
            copy_page(page, source)
        (source / "api").mkdir()
        (source / "examples.md").write_text(examples(), encoding="utf-8")
        for package in ouenvs, ouagents:
            (source / "api" / f"{package.__name__}.md").write_text(reference(package), encoding="utf-8")
        return build_main(["-q", "-W", "-c", str(DOCS), "-d", f"{folder}/trees", str(source), str(out)])


if __name__ == "__main__":
    status = build(site := ROOT / "build" / "site")
    print("The site has warnings: see above" if status else f"Open {site / 'index.html'}")
    sys.exit(status)
