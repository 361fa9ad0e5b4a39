"""The OU family's columns in a summary: each link that was judged, and each hold."""

import itertools
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

import numpy as np

from ouenvs.fitting.charts import by_person
from ouenvs.fitting.summary import NO_OBSERVER, ObserverLike, Row, Summary, Tables
from ouenvs.ou.model import MissingCode
from ouenvs.ou.networks import to_links
from ouenvs.ou.people.holds import SECONDS_PER_STEP, holds_of
from ouenvs.ou.picture.diagram import variable_names
from ouenvs.recording.episode import Episode

KINDS = ("regular", "inverse", "indirect", "absent")
"""Of a true link. An indirect one is absent, but a two-step path joins its ends."""
_ROWS_AT_ONCE, _EPISODES_AT_ONCE = 2**19, 256


class SliderTables(Tables):
    """Links are named by their variables, X, Y, Z and on, and no variable is listed as its own cause."""

    measures: ClassVar[dict[str, str]] = {
        "links_right": "Links right",
        "graph_right": "Graphs right",
        "interventions": "Holds",
        "seconds_held": "Seconds held",
    }
    figures = ("judgments.png", "accuracy.png", "interventions.png")

    def trial(self, episode: Episode) -> Row:
        holds = holds_of(episode)
        row: Row = {"interventions": len(holds), "variables_held": len({hold.variable for hold in holds})}
        row["seconds_held"] = round(sum(hold.stop - hold.start for hold in holds) * SECONDS_PER_STEP, 6)
        if (truth := episode.truth.get("network")) is None:
            return row
        row |= {"network": network_name(truth), "true_links": np.count_nonzero(truth)}
        if judgments := self.judgments(episode):
            right = [bool(each["correct"]) for each in judgments]  # an unanswered link is not right
            row |= {"links_right": np.mean(right), "graph_right": int(all(right))}
            row["links_marked"] = np.mean([abs(each["judged"]) > 0 for each in judgments])
        return row

    def judgments(self, episode: Episode) -> list[Row]:
        if (judged := episode.judged.get("network")) is None:
            return []
        rows: list[Row] = [
            {"question": "link", "cause": i, "effect": j, "judged": answer} for (i, j), answer in _by_link(judged)
        ]
        if (truth := episode.truth.get("network")) is not None:
            for row, true, paths in zip(rows, to_links(truth), to_links(np.abs(truth) @ np.abs(truth)), strict=True):
                kind, error = KINDS[int(true < 0) if true else 2 + (not paths)], _error(true, row["judged"])
                row |= {"truth": true, "kind": kind, "correct": int(error == "none"), "error": error}
        return rows

    def holds(self, episode: Episode) -> list[Row]:
        """The columns of each intervention that need no observer."""
        rows, truth = [], episode.truth.get("network")
        for number, (start, stop, variable) in enumerate(holds_of(episode), 1):
            path = episode.steps["values"][start:stop, variable].astype(float)
            row = {"intervention": number, "variable": variable_names(episode.steps["values"].shape[1])[variable]}
            row |= {"start": start, "length": stop - start, "seconds": round((stop - start) * SECONDS_PER_STEP, 6)}
            row |= {"range": np.ptp(path), "still": np.mean(np.diff(path) == 0) if len(path) > 1 else np.nan}
            if truth is not None:
                row |= {"effects": np.count_nonzero(truth[variable]), "causes": np.count_nonzero(truth[:, variable])}
            rows.append(row)
        return rows

    def interventions(
        self, episodes: Sequence[Episode], observer: ObserverLike, advance: Callable[[float], None]
    ) -> list[list[Row]]:
        from ouenvs.ou.people.gains import gains, setting_of

        rows, alike = list(map(self.holds, episodes)), dict[Hashable, list[int]]()
        for place, episode in enumerate(episodes if observer != NO_OBSERVER else ()):
            with suppress(MissingCode):  # no observer can be made for a shape whose file is not imported
                alike.setdefault((setting_of(episode), len(episode).bit_length()), []).append(place)
        advance(len(episodes) - sum(map(len, alike.values())))
        for places in alike.values():
            size = int(np.clip(_ROWS_AT_ONCE // len(episodes[places[0]]), 1, _EPISODES_AT_ONCE))
            for batch in (places[first : first + size] for first in range(0, len(places), size)):
                for place, found in zip(batch, gains([episodes[place] for place in batch], observer), strict=True):
                    rows[place] = [own | bits for own, bits in zip(rows[place], found, strict=True)]
                advance(len(batch))
        return rows

    def findings(self, summary: Summary) -> list[str]:
        lines, links, holds = [], summary.judgments, summary.interventions
        if "kind" in links and len(links := links.dropna(subset="kind")):
            right = by_person(links, "correct", "kind").groupby("kind").mean()
            lines.append(f"Links right: {', '.join(f'{each} {right[each]:.2f}' for each in KINDS if each in right)}.")
        if len(holds):
            lines.append(f"A hold lasted {holds['seconds'].mean():.2f} s, over a range of {holds['range'].mean():.1f}.")
        if "best_gain" in holds and holds["best_gain"].sum() > 0:
            bits = holds.dropna(subset="best_gain").select_dtypes("number").mean()
            lines.append(
                f"It taught the {holds['observer'].dropna().iloc[0]} observer {bits['information']:.2f} bits. "
                f"Expected: {bits['expected_gain']:.2f}, against {bits['best_gain']:.2f} for the best on offer and "
                f"{bits['watching_gain']:.2f} for watching."
            )
        return lines

    def draw(self, folder: Path, summary: Summary) -> None:
        from ouenvs.ou.people import figures

        if "links_right" in summary.trials and summary.trials["links_right"].notna().any():
            figures.plot_accuracy(folder / "accuracy.png", summary)
            figures.plot_judgments(folder / "judgments.png", summary)
        if len(summary.interventions):
            figures.plot_interventions(folder / "interventions.png", summary)


def network_name(network: np.ndarray) -> str:
    """Its links, as in "X>Y:1 Y>Z:-1"."""
    return " ".join(f"{i}>{j}:{strength:g}" for (i, j), strength in _by_link(network) if strength) or "empty"


def _by_link(network: np.ndarray) -> list[tuple[tuple[str, ...], float]]:
    return list(zip(itertools.permutations(variable_names(len(network)), 2), to_links(network).tolist(), strict=True))


def _error(true: float, judged: float) -> str:
    if np.isnan(judged):
        return "unanswered"
    if np.float32(true) == np.float32(judged):
        return "none"
    return "added" if not true else "missed" if not judged else "wrong sign" if true * judged < 0 else "wrong size"
