"""What every command shares: one-line errors, `--set`, progress and tables."""

import atexit
import codecs
import gc
import io
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from ouenvs.terminal.output import as_cell

SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="An argument of the environment; may be repeated."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON in place of the table.")]
OverwriteOption = Annotated[bool, typer.Option("--overwrite", help="Replace this command's earlier results.")]
_SPELLINGS = {"−": "-", "–": "-", "±": "+/-", "×": "x", "²": "^2", "≤": "<=", "≥": ">=", "→": "->", "←": "<-"}
_SPELLINGS |= {"÷": "/", "·": "*", "…": "...", "ω": "omega", "σ": "sigma", "θ": "theta", "τ": "tau", "Δ": "Delta"}


def option(text: str, metavar: str | None = None) -> Any:
    """Typer's annotation of an option whose help does not show its default."""
    return typer.Option(help=text, metavar=metavar, show_default=False)


def new_app(summary: str | None = None) -> typer.Typer:
    """An empty group of commands."""
    return typer.Typer(
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )


def run(app: typer.Typer, name: str) -> None:
    """Run a command line. A user's mistake ends it with one line and no traceback."""
    atexit.register(_skip_last_collection)
    codecs.register_error("ouenvs", _spell_out)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):  # once redirected, Windows gives it a code page with few signs
            stream.reconfigure(errors="ouenvs")
    try:
        sys.exit(app(args=sys.argv[1:] or ["--help"], prog_name=name, standalone_mode=False) or 0)
    except typer.Abort as abort:
        if not isinstance(abort.__cause__, EOFError):  # which Typer takes for the user's wish to stop
            sys.exit(130)
        message = f"an input is empty or cut short ({abort.__cause__!r}); check the files that you gave"
    except (ValueError, OSError, ModuleNotFoundError) as error:
        message = str(error)
    except Exception as error:
        # Typer has no public name for the base class of its usage errors.
        if not hasattr(error, "format_message"):
            raise
        message = f"{error.format_message().rstrip('.')}. See {name} --help."
    print(f"{name}: {' '.join(message.split())}", file=sys.stderr)
    sys.exit(2)


def _skip_last_collection() -> None:
    """Or Python would search all that was imported for cycles, just before it ends."""
    if "triton" not in sys.modules:  # which comes with torch, and would print a list of all that was left
        gc.freeze()


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    """In place of a character that the stream cannot encode: its plain spelling, or else its escape."""
    assert isinstance(error, UnicodeEncodeError)
    sign = error.object[error.start]
    return _SPELLINGS.get(sign, ascii(sign)[1:-1]), error.start + 1


def parse_settings(pairs: Iterable[str] | None, several: bool = False) -> dict[str, Any]:
    """`key=value` pairs as arguments. A value is JSON, text, or a list with commas; always a list if `several`.

    Text within brackets needs no quotes, since a shell takes them away.

    >>> parse_settings(["lags=1,[2,3]", "assumed={sigma:5,shapes:[abs,above:30]}"])
    {'lags': [1, [2, 3]], 'assumed': {'sigma': 5, 'shapes': ['abs', 'above:30']}}
    """
    settings: dict[str, Any] = {}
    for pair in pairs or ():
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not (key and equals):
            raise ValueError(f"expected key=value, such as sigma=2.5, not {pair!r}")
        if several:
            settings[key] = settings.get(key, []) + _parse_values(text)
        else:
            settings[key] = _parse_values(text) if len(split_list(text)) > 1 else _parse_value(text)
    return settings


def format_setting(key: str, value: Any) -> str:
    """The inverse of `parse_settings`."""
    return f"{key}={value if isinstance(value, str) else json.dumps(value, separators=(',', ':'))}"


def split_list(text: str) -> list[str]:
    """At the commas that are outside brackets and double quotes."""
    parts, depth = [""], 0
    for token in re.findall(r'"(?:\\.|[^"\\])*"|.', text, re.DOTALL):
        depth += (token in "[{(") - (token in "]})")
        if token == "," and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts]


def comma_list(text: str | None) -> list[str] | None:
    """The names in an option that was given, without empty ones.

    >>> comma_list("local, focused(decay=0.4,weight=1),")
    ['local', 'focused(decay=0.4,weight=1)']
    """
    return None if text is None else [name for name in split_list(text) if name]


def _parse_values(text: str) -> list[Any]:
    return [_parse_value(part) for part in split_list(text)] if text.strip() else []


def _parse_value(text: str) -> Any:
    with suppress(json.JSONDecodeError):
        return json.loads({"None": "null", "True": "true", "False": "false"}.get(text, text))
    with suppress(ValueError):
        return float(text)  # such as .5, which JSON forbids
    ends, inside = text[:1] + text[1:][-1:], text[1:-1]
    if ends == "[]":
        return _parse_values(inside)
    pairs = [re.split("[:=]", part, maxsplit=1) for part in split_list(inside)]
    if ends == "{}" and all(len(pair) == 2 for pair in pairs):
        return {key.strip(" '\""): _parse_value(value.strip()) for key, value in pairs}
    return inside if ends == "''" else text


@contextmanager
def progress(label: str, total: float) -> Iterator[Callable[[float], None]]:
    """A bar on standard error. Yields a function that advances it by some amount."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    bar = Progress(console=console, transient=console.is_terminal, redirect_stdout=False)
    task = bar.add_task(label, total=total)

    def advance(amount: float) -> None:
        bar.start()  # not before, so that a mistake that is found at once is all that is printed
        bar.advance(task, amount)

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]], note: str = "") -> None:
    """Print text cells as they are, never cut short: the first column to the left, the rest to the right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for column, name in enumerate(header):
        table.add_column(name, justify="right" if column else "left")
    for row in rows:
        table.add_row(*row)
    console = Console(markup=False, highlight=False, emoji=False, width=1000)
    console.print(f"{title}\n", style="bold")
    console.print(table)
    console.print(f"\n{note}\n" if note else "")


def write_csv(table: Any, path: Path) -> None:
    """Write a DataFrame whose text a spreadsheet will not run as formulas."""
    texts = table.select_dtypes(exclude="number")
    guarded = texts.map(lambda cell: as_cell(cell) if isinstance(cell, str) else cell)
    table.assign(**guarded).to_csv(path, index=False)


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """`print_table`'s table, for a page."""
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *rows))
