"""Rewrite leaderboard.md and leaderboard.json: `make leaderboard`."""

import argparse
import json
from pathlib import Path
from typing import Any

import gymnasium as gym

import ouagents
import ouenvs
from ouagents import comparison
from ouenvs.terminal.shell import markdown_table, progress

DOCS = Path(__file__).parent
SEED = 2027  # kept for this page: nothing is trained or tuned on it
# Slow policies play the first episodes of the same list, and are paired with those.
EPISODES = {"OUDiscoverLarge-v0": 2000, "OUIdentify-v0": 2000, "OUIntervene-v0": 2000, "BuckleExperiment-v0": 50_000}
USUAL = 10_000
PLANNER_EPISODES = {"OUDiscoverLarge-v0": 100, "OUIdentify-v0": 500, "OUIntervene-v0": 500} | dict.fromkeys(
    ("OUDiscover-v0", "OUDiscoverLocal-v0", "OUDiscoverSlow-v0"), 2000
)
CONTROL_EPISODES = 6000
REFERENCES = ("greedy", "planner", "bayes")

INTRODUCTION = f"""# Leaderboard

`make leaderboard` writes this page, and the same figures to `leaderboard.json`. Every policy plays the episodes of
evaluation seed {SEED}, on which nothing was trained or tuned. ± is a 95% interval. A column that names a policy is
paired with it, episode by episode. A slow policy plays only as many of the first episodes as its row says.
[Policies](policies.md) describes the players.

To measure your own: `ouagents compare ID --policies greedy,YOURS --seed {SEED} --episodes N`.
"""
NOTES = {
    "OUIntervene-v0": "The bare task pays nothing, so here it has `observer=normative`: the return is the bits of 450 "
    "steps. Every policy learns nearly everything, which is why the discovery tasks are races.",
    "OUDiscoverLocal-v0": "The local observer can be sure and wrong, so read speed beside accuracy. `ppo` and "
    "`planner` aim at speed alone.",
    "OUControlBelief-v0": "The scripted policies keep their own observers, so their rows are those of `OUControl-v0`.",
}


def board(env_id: str, policies: list[str], episodes: int, **arguments: Any) -> dict[str, Any]:
    """One table's rows."""
    reference = next(name for name in REFERENCES if name in policies)
    slow = PLANNER_EPISODES.get(env_id) if "planner" in policies else None
    quick = [name for name in policies if not (slow and name == "planner")]
    rows = ouagents.compare(env_id, quick, episodes, SEED, reference, **arguments).summary()
    if slow:
        row = ouagents.compare(env_id, [reference, "planner"], slow, SEED, **arguments).summary()[1]
        rows.insert(policies.index("planner"), row | {"policy": f"planner ({slow:,} episodes)"})
    return {"episodes": episodes, "rows": rows}


def people(data: Path | None) -> dict[str, Any]:
    """The participants beside the policies, on the paper's networks."""
    trials = ouagents.evaluate_recordings(ouenvs.read_authors_data(data))
    by_person = trials.groupby("participant")[list(comparison.MEASURES)].mean()
    figures = {name: comparison.mean_interval(by_person[name].to_numpy()) for name in comparison.MEASURES}
    rows = [{"policy": f"{len(by_person)} people, {len(trials)} trials", **comparison.flattened(figures)}]
    for env_id, label in (("OUDiscover-v0", "{}"), ("OUDiscoverSlow-v0", "{}, slow hand")):
        for name in ["passive", "hold-and-swing", "greedy", "ppo"][env_id != "OUDiscover-v0" :]:
            table = ouagents.evaluate(env_id, name, USUAL, SEED, networks="paper")
            rows.append({"policy": label.format(name), **comparison.flattened(comparison.estimates(table))})
    return {"episodes": USUAL, "rows": rows}


def section(title: str, note: str, table: dict[str, Any]) -> str:
    text = " ".join(filter(None, [f"{table['episodes']:,} episodes.", note]))
    return f"## {title}\n\n{text}\n\n{markdown_table(*comparison.table(table['rows']))}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="The authors' ppt_data_cvct.RData. By default it is downloaded.")
    boards = {"people": people(parser.parse_args().data)}
    with progress("tasks", len(ouenvs.IDS)) as advance:
        for env_id in ouenvs.IDS:
            names, episodes = ouagents.policy_names(gym.make(env_id)), EPISODES.get(env_id, USUAL)
            if env_id == "OUControlBelief-v0":  # spare the planners a second, identical run
                names = ["planner", "ppo"]
            arguments = {"observer": "normative"} if env_id == "OUIntervene-v0" else {}
            boards[env_id] = board(env_id, names, CONTROL_EPISODES if "Control" in env_id else episodes, **arguments)
            advance(1)
    about_people = (
        "The participants of Davis, Bramley & Rehder (2020) were not asked to race: the first row says when the "
        "normative observer, watching what they did, was sure. Its intervals are over people, and it is not paired. "
        "The policies play `networks=paper`; a slow hand moves 20 a step, as in `OUDiscoverSlow-v0`."
    )
    sections = [section(env_id, NOTES.get(env_id, ""), boards[env_id]) for env_id in ouenvs.IDS]
    sections.insert(2, section("OUDiscover-v0 on the paper's networks, with people", about_people, boards["people"]))
    (DOCS / "leaderboard.md").write_text("\n".join([INTRODUCTION, *sections]), encoding="utf-8")
    rounded = json.loads(json.dumps({"seed": SEED, **boards}), parse_float=lambda text: round(float(text), 5))
    (DOCS / "leaderboard.json").write_text(json.dumps(rounded) + "\n")


if __name__ == "__main__":
    main()
