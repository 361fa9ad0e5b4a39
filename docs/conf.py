"""Sphinx's settings. make_site.py lays out the pages, and runs it."""

import re
from typing import Any

import ouenvs

project = html_title = "ouenvs"
release = ouenvs.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_static_path, html_css_files = ["static"], ["manual.css"]
html_copy_source = html_show_copyright = False
smartquotes_action = "D"  # dashes alone: quotes in the text are often to be typed
highlight_language = "text"
myst_heading_anchors = 6
suppress_warnings = ["misc.highlighting_failure"]  # a block that its lexer rejects is still shown

autodoc_default_options = {"members": True, "show-inheritance": True, "exclude-members": "Settings"}
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # the docstrings give shapes, which say more
autodoc_inherit_docstrings = False
napoleon_use_ivar = True
napoleon_custom_sections = ["Returns", "Yields"]  # as plain text, or all before a colon would be taken for a type
toc_object_entries_show_parents = "hide"


def _as_rst(app: Any, what: str, name: str, thing: Any, options: Any, lines: list[str]) -> None:
    """Docstrings are plain text with `code`, in which reStructuredText would take other signs for markup."""

    def escaped(match: re.Match[str]) -> str:
        if not match[1]:
            return f"\\{match[0]}"
        goes_on = match.string[match.end() :].strip()  # at a line's end, the escape would swallow the space
        return rf"\ ``{match[1]}``" + r"\ " * bool(goes_on)

    for number, line in enumerate(lines):
        if not line.lstrip().startswith((">>>", "*args", "**")):
            lines[number] = re.sub(r"`([^`]+)`|[*|`]|_\b", escaped, line)


def setup(app: Any) -> None:
    app.connect("autodoc-process-docstring", _as_rst, priority=400)  # before Napoleon adds markup of its own
