"""The BUCKLE family's columns in a summary, and its paper's figures for anyone's recordings."""

from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd

from ouenvs.buckle.people.models import KINDS, shown
from ouenvs.buckle.streams import STREAMS, cell_of
from ouenvs.fitting.charts import bars, by_person, means, t_test
from ouenvs.fitting.style import GREY, figure
from ouenvs.fitting.summary import Row, Summary, Tables
from ouenvs.recording.episode import Episode

CELLS = ("cause and effect", "cause alone", "effect alone", "neither")
_STRENGTHS = {"q_observed": "Observed cause", "q_hidden": "Hidden cause"}
_CONTRASTS = {
    "with unexplained effects against without": (("unnecessary", "zero"), ("perfect", "insufficient")),
    "early against late": (("early",), ("late",)),
}


class StreamTables(Tables):
    """A judgment is a trial's rating of the hidden cause, from 0 to 1, or a final strength."""

    measures: ClassVar[dict[str, str]] = _STRENGTHS
    figures = ("strengths.png", "ratings.png", "order-effect.png")

    def trial(self, episode: Episode) -> Row:
        strengths = {
            name: each.item() for name, each in episode.judged.items() if name in _STRENGTHS and each.size == 1
        }
        return {"stream": _stream(episode), **strengths}

    def judgments(self, episode: Episode) -> list[Row]:
        rows, stream = list[Row](), {"stream": _stream(episode)}
        cells = cell_of(*(episode.steps[name][shown(episode)].astype(int) for name in ("cause", "effect")))
        ratings = episode.steps.get("judged_hidden", np.full(len(episode), np.nan))[shown(episode)]
        for step in np.flatnonzero(np.isfinite(ratings)):
            rows.append(
                stream | {"question": KINDS[0], "step": step + 1, "kind": CELLS[cells[step]], "judged": ratings[step]}
            )
        for name in _STRENGTHS:
            if not (judged := np.ravel(episode.judged.get(name, []))).size:
                continue
            for machine, (answer, truth) in enumerate(np.broadcast(judged, np.ravel(episode.truth.get(name, np.nan)))):
                row = stream | {"question": name, "judged": answer, "truth": truth}
                rows.append(row | {"machine": machine} if judged.size > 1 else row)
        return rows

    def findings(self, summary: Summary) -> list[str]:
        lines = []
        for name, sides in _CONTRASTS.items():
            if len(both := _sides(summary, sides).dropna(how="all")) and both.notna().any().all():
                t, freedom, p = t_test(both[0] - both[1])
                test = f"; paired t({freedom}) = {t:.2f}, p = {p:.2g}" * bool(np.isfinite(t))
                lines.append(
                    f"The hidden cause's strength, {name}: {both[0].mean():.2f} and {both[1].mean():.2f}{test}."
                )
        if len(ratings := _ratings(summary)):
            rated = means(ratings, "judged", "kind", CELLS)["mean"]
            lines.append(f"Its presence: {', '.join(f'{kind} {mean:.2f}' for kind, mean in rated.items())}.")
        return lines

    def draw(self, folder: Path, summary: Summary) -> None:
        trials, note = summary.trials, "means of people, with 95% intervals"
        order = list(dict.fromkeys([*STREAMS, *trials["stream"]]))
        if tables := {
            label: means(trials, name, "stream", order) for name, label in _STRENGTHS.items() if name in trials
        }:
            with figure(folder / "strengths.png", 8, 4, f"Final strengths: {note}") as drawn:
                bars(axes := drawn.subplots(), tables, xlabel="Stream", ylabel="Judged strength")
                axes.set_ylim(top=1.15)
        if len(ratings := _ratings(summary)):
            streams = [name for name in order if (ratings["stream"] == name).any()]
            tables = {
                name: means(ratings[ratings["stream"] == name], "judged", "kind").reindex(CELLS) for name in streams
            }
            with figure(folder / "ratings.png", 8, 4, f"How likely the hidden cause was: {note}") as drawn:
                bars(drawn.subplots(), tables, xlabel="Kind of trial", ylabel="Rating", ylim=(0, 1.15))
        if (both := _sides(summary, _CONTRASTS["early against late"])).notna().any().all():
            with figure(
                folder / "order-effect.png", 5, 4, "Unexplained effects early or late; a line a person"
            ) as drawn:
                table = means(trials, "q_hidden", "stream", ["early", "late"])
                bars(axes := drawn.subplots(), {"": table}, ylabel="Strength of the hidden cause", ylim=(0, 1.02))
                axes.plot([0.1, 0.9], both.to_numpy().T, color=GREY, lw=0.6, alpha=0.7)


def _stream(episode: Episode) -> str:
    return str(episode.arguments.get("stream", episode.condition if episode.condition in STREAMS else "unknown"))


def _ratings(summary: Summary) -> pd.DataFrame:
    rows = summary.judgments
    return rows[rows["question"] == KINDS[0]] if "question" in rows else rows


def _sides(summary: Summary, sides: tuple[tuple[str, ...], ...]) -> pd.DataFrame:
    """Each person's mean strength of the hidden cause, in a column for each of two sets of streams."""
    trials = summary.trials.reindex(columns=["participant", "stream", "q_hidden"])
    return pd.concat(
        [by_person(trials[trials["stream"].isin(side)], "q_hidden") for side in sides], axis=1, keys=(0, 1)
    )
