"""Time everything, and print the tables of docs/performance.md and docs/series.md: `make benchmark`."""

import argparse
import re
from functools import partial
from pathlib import Path

from llvmlite.binding import get_host_cpu_features

import calls
import stepping
from commands import commands
from crowd import online
from ouenvs.terminal.shell import markdown_table
from people import people
from series import series

PAGES = [Path(__file__).parents[1] / "docs" / name for name in ("performance.md", "series.md")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help="Which tables to measure. By default, all.")
    parser.add_argument("--data", type=Path, help="The authors' ppt_data_cvct.RData, to time the replication too.")
    parser.add_argument("--write", action="store_true", help="Put the tables in their pages.")
    options = parser.parse_args()
    functions = (stepping.peers, stepping.ids, stepping.observers, stepping.large, stepping.worlds, stepping.own)
    functions += (calls.policies, calls.models, calls.granger, series, calls.drawing, calls.training, online, people)  # type: ignore[assignment]
    tables = {function.__name__: function for function in functions} | {"commands": partial(commands, options.data)}
    if get_host_cpu_features().get("avx512f"):
        tables["avx2"] = stepping.avx2
    if unknown := set(options.tables) - tables.keys():
        parser.error(f"there is no table {unknown.pop()!r}: choose from {', '.join(tables)}")
    for name in options.tables or tables:
        table = markdown_table(*tables[name]())
        print(f"## {name}\n\n{table}\n", flush=True)
        for page in PAGES if options.write else ():
            text = re.sub(rf"(?<=<!-- {name} -->\n)(\|.*\n)*", table + "\n", page.read_text(encoding="utf-8"))
            page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
