"""`ouagents compare`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ouagents.registration import DEFAULT_ID
from ouenvs.terminal import shell
from ouenvs.terminal.output import Output, announce

app = shell.new_app()

ID_HELP = "Any Gymnasium id, module:ID, or the file that registers a task of your own."
WrapperOption = Annotated[
    list[str] | None,
    typer.Option("--wrapper", metavar="MODULE:OBJECT", help="A function of the vector env; may be repeated."),
]
EpisodesOption = Annotated[int, typer.Option(help="Episodes for each policy.")]
DeterministicOption = Annotated[
    bool | None,
    typer.Option(
        "--deterministic/--sampled",
        help="Whether a learned policy takes its likeliest action. By default it samples, unless its card says not to.",
    ),
]


@app.command()
def compare(
    env_id: Annotated[str, typer.Argument(metavar="[ID]", help=ID_HELP)] = DEFAULT_ID,
    policies: Annotated[
        str | None,
        typer.Option(help="Names, saved policies or module:object, with commas. By default, the built-in ones."),
    ] = None,
    episodes: EpisodesOption = 1000,
    seed: int = 0,
    against: Annotated[
        str | None, typer.Option(help="The policy to pair with. By default greedy, or the first.")
    ] = None,
    deterministic: DeterministicOption = None,
    settings: shell.SetOption = None,
    wrappers: WrapperOption = None,
    out: Annotated[Path | None, typer.Option(help="A folder for the episodes as CSV, the summary and plots.")] = None,
    overwrite: shell.OverwriteOption = False,
    as_json: shell.JsonOption = False,
) -> None:
    """Compare policies on the same episodes, with 95% intervals."""
    from ouagents import comparison
    from ouagents.environments import Environment

    environment = Environment.named(env_id, shell.parse_settings(settings), wrappers or ())
    lined_up, reference = comparison.line_up(environment, shell.comma_list(policies), against)
    files = None
    if out:
        from ouagents.plots import CURVE_PLOTS, plot_comparison

        files = Output(as_json, out, overwrite).claim("compare", "episodes.csv", "summary.json", *CURVE_PLOTS)
    with shell.progress("episodes", episodes * len(lined_up)) as advance:
        result = comparison.run_comparison(
            environment, lined_up, reference, episodes, seed, bool(out), advance, deterministic
        )
    summary = result.summary()
    if files:
        with files.writing() as draft:
            shell.write_csv(result.episodes, draft / "episodes.csv")
            (draft / "summary.json").write_text(json.dumps(summary, indent=2) + "\n")
            plot_comparison(result, draft)
    if as_json:
        print(json.dumps(summary, indent=2))
    else:
        title = (
            " ".join([result.env_id, *(settings or ()), *(wrappers or ())]) + f": {episodes:,} episodes, seed {seed}"
        )
        note = f"± is a 95% interval. The columns that name {reference} are paired with it, episode by episode."
        if comparison.pays_for_mere_certainty(environment):
            note += "\nDo not rank by return or steps: this race pays for making the observer sure, even if wrong."
        shell.print_table(title, *comparison.table(summary), note)
    announce(files)
