"""Measure the built-in policies, and rewrite leaderboard.json, leaderboard.md and its picture: `make leaderboard`.

Each task's results are saved as it ends, and those that are not measured again are kept.
"""

import argparse
import json
import sys
import time
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from leaderboard_page import ARGUMENTS, FEATURED, SEED, STOCK, TOLD_THE_TRUTH, write_page
from threadpoolctl import threadpool_limits

import ouagents
import ouenvs
from ouagents import comparison
from ouagents.benchmarking.aggregates import grouped
from ouagents.benchmarking.entrants import refusal
from ouagents.benchmarking.suite import BUILT_IN, Suite
from ouagents.environments import Environment, as_json
from ouagents.evaluation import run_episodes
from ouagents.policies.catalog import find_policy
from ouagents.policies.sets import policy_set
from ouagents.workers import finish
from ouenvs.storage import staged

DOCS = Path(__file__).parent
Board = dict[str, Any]
# For the ids outside the suite. Slow policies play the first episodes of the same list, and are paired with those.
USUAL, USUAL_SLOW, PEOPLE = 2000, 100, 10_000
EPISODES = dict.fromkeys(("OUControl-v0", "OUControlBelief-v0"), 1500) | dict.fromkeys(
    ("OUDiscover-v0", "OUDiscoverLocal-v0", "OUDiscoverSlow-v0", "BuckleStream-v0", "BuckleJudge-v0"), 10_000
)
SLOW_EPISODES = dict.fromkeys(("OUDiscover-v0", "OUDiscoverLocal-v0", "OUDiscoverSlow-v0"), 2000)
SLOW_EPISODES |= {"OUIdentifyShort-v0": 4000, "OUTeach-v0": 1000}
SIZES = [({"n": 3}, 10_000), ({"n": 4}, 5000), ({"n": 5}, 3000), ({"n": 6}, 2000), ({"n": 8}, 600)]
SIZES += [({"n": 20, "max_parents": 3}, 100)]
EPISODES |= dict.fromkeys(("OUIntervene-v0", "OUIdentify-v0"), 300)  # all policies learn everything there
ANCHORS = ("greedy", "planner", "bayes", "random")  # a table's policies are paired with the first that it has


def measure(name: str, suite: Suite, board: Board, options: argparse.Namespace) -> tuple[Board, float]:
    """One table, with the rows that are asked for measured anew; and the seconds of CPU that this took."""
    began, entry = time.process_time(), next((each for each in suite.tasks + suite.transfer if each.name == name), None)
    environment = entry.environment if entry else Environment.named(name, ARGUMENTS.get(name, {}))
    episodes, env = entry.episodes if entry else EPISODES.get(name, USUAL), environment.probe()
    slow, arguments = policy_set(env).slow, as_json(env.unwrapped.arguments)
    names = [each for each in ouagents.policy_names(env) if not refusal(each, env)]
    if entry and entry.arguments:
        names = [each for each in names if each in FEATURED and each not in slow]
    if name == "OUControlBelief-v0":  # spare the planners a second, identical run
        names = ["planner", "ppo"]
    is_current = board.get("episodes") == episodes and arguments.items() >= board.get("arguments", {}).items()
    rows = {row["policy"]: row for row in board["rows"] if row["policy"] in names} if is_current else {}
    networks = {each: getattr(find_policy(each, env), "digest", "")[:12] for each in names}
    wanted = [each for each in names if options.policies is None or each in options.policies]
    few = min(options.slow_episodes or SLOW_EPISODES.get(name, USUAL_SLOW), episodes)
    if options.missing:
        whole = [each for each, row in rows.items() if row.get("episodes", episodes) >= few]
        wanted = [each for each in wanted if each not in whole or rows[each].get("network", "") != networks[each]]
    anchor, played = next(each for each in ANCHORS if each in names and each not in slow), {}

    def play(policy: str, count: int) -> Any:
        if (policy, count) not in played:
            played[policy, count] = run_episodes(environment, policy, count, SEED)
        return played[policy, count]

    def row_of(policy: str, count: int) -> dict[str, Any]:
        results = {each: play(each, count) for each in (anchor, policy)}
        row = comparison.Comparison(name, results, anchor).summary()[-1] | {"network": networks[policy]}
        return row | ({"groups": grouped(results[policy].episodes["return"].to_numpy())} if entry else {})

    with threadpool_limits(1):
        if wanted and anchor in rows and abs(row_of(anchor, episodes)["return"] - rows[anchor]["return"]) > 1e-3:
            wanted = list({*wanted, *rows})  # the policy that they are paired with has changed
        for policy in {anchor, *wanted} - set(slow) if wanted else ():
            rows[policy] = row_of(policy, episodes)
        for policy in set(wanted) & set(slow):
            rows[policy] = row_of(policy, few) | {"episodes": few}
            if entry:  # so few episodes are lucky or unlucky, and the best quick policy shows by how much
                best = best_quick(list(rows.values()))
                lead = play(policy, few).episodes["return"] - play(best["policy"], few).episodes["return"]
                returns = best["return"] + lead.to_numpy()
                rows[policy] |= comparison.flattened({"adjusted": comparison.mean_interval(returns)})
                rows[policy]["groups"] = grouped(returns)
    board = {"episodes": episodes, "arguments": arguments, "rows": [rows[each] for each in names if each in rows]}
    board["unmeasured"] = [each for each in names if each not in rows]
    return board, time.process_time() - began


def best_quick(rows: list[dict[str, Any]]) -> dict[str, Any]:
    """The row with the highest return, among those that played every episode and were not told the truth."""
    fair = [row for row in rows if "episodes" not in row and row["policy"] not in TOLD_THE_TRUTH]
    return max(fair, key=lambda row: row["return"])


def fix_references(suite: Suite, boards: dict[str, Board]) -> None:
    """Rewrite the suite's ceilings from its tasks, and its references from the best policies.

    A slow policy plays few episodes, so it sets a reference only if its whole interval is above the best quick one.
    """
    stored = json.loads(BUILT_IN.read_bytes())
    for part in ("tasks", "transfer"):
        stored[part] = []
        for entry in getattr(suite, part):
            if not (rows := boards.get(entry.name, {}).get("rows")):
                raise SystemExit(f"{entry.name} has no results yet: measure it with --missing")
            quick = best_quick(rows)
            ahead = [row for row in rows if row.get("adjusted_ci", [-np.inf])[0] > quick["return"]]
            fair = [(row["adjusted"], row["policy"]) for row in ahead if row["policy"] not in TOLD_THE_TRUTH]
            reference, policy = max([(quick["return"], quick["policy"]), *fair])
            ceiling = round(float(entry.environment.probe().unwrapped.ceiling), 5)
            fixed = replace(entry, ceiling=ceiling, reference=round(reference, 5), reference_policy=policy)
            stored[part].append({key: value for key, value in asdict(fixed).items() if value != {}})
    lines = [f'  "{key}": {_spread(value)}' for key, value in stored.items()]
    with staged(BUILT_IN, Suite.load) as draft:
        draft.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def _spread(value: Any) -> str:
    """JSON with a line for each member."""
    if isinstance(value, list) and value:
        return "[\n" + ",\n".join(f"    {json.dumps(each)}" for each in value) + "\n  ]"
    return json.dumps(value, indent=2, ensure_ascii=False).replace("\n", "\n  ")


def people(data: Path | None) -> Board:
    """The participants beside the policies, on the paper's networks."""
    trials = ouagents.evaluate_recordings(ouenvs.read_authors_data(data))
    by_person = trials.groupby("participant")[list(comparison.MEASURES)].mean()
    figures = {name: comparison.mean_interval(by_person[name].to_numpy()) for name in comparison.MEASURES}
    rows = [{"policy": f"{len(by_person)} people, {len(trials)} trials", **comparison.flattened(figures)}]
    for env_id, label in (("OUDiscover-v0", "{}"), ("OUDiscoverSlow-v0", "{}, slow hand")):
        for name in ["passive", "hold-and-swing", "greedy", "ppo"][env_id != "OUDiscover-v0" :]:
            table = ouagents.evaluate(env_id, name, PEOPLE, SEED, networks="paper")
            rows.append({"policy": label.format(name), **comparison.flattened(comparison.estimates(table))})
    return {"episodes": PEOPLE, "rows": rows}


def sizes() -> Board:
    """`ppo-graph` against greedy, on more and more variables."""
    rows = []
    for arguments, episodes in SIZES:
        greedy, network = ouagents.compare(
            "OUDiscover-v0", ["greedy", "ppo-graph"], episodes, SEED, **arguments
        ).summary()
        rows.append(network | {"arguments": arguments, "episodes": episodes, "greedy": greedy["steps"]})
    return {"rows": rows}


def stock(runs: Path) -> Board:
    """Stable-Baselines3's own MLP, trained on each task's own observations and rewards."""
    result = ouagents.benchmark(train="ppo", seeds=[0], seed=SEED, transfer=False, out=runs, settings=STOCK)
    return {name: each["return"] for name, each in result.summary()[0]["tasks"].items()}


def parse_options() -> argparse.Namespace:
    parser, listed = argparse.ArgumentParser(description=__doc__), partial(str.split, sep=",")
    parser.add_argument(
        "--tasks", type=listed, help="Only these, with commas: ids, 'suite', 'people', 'sizes', 'stock' or 'none'."
    )
    parser.add_argument("--policies", type=listed, help="Only these, with commas.")
    parser.add_argument(
        "--missing", action="store_true", help="Only rows that are absent, or whose network or task changed."
    )
    parser.add_argument("--slow-episodes", type=int, help=f"For slow planners. By default {USUAL_SLOW} in the suite.")
    parser.add_argument(
        "--fix-references", action="store_true", help="Then set the suite's scale. It changes all scores."
    )
    parser.add_argument("--workers", type=int, help="Processes. By default, one for each usable core.")
    parser.add_argument("--runs", type=Path, default=Path("runs/stock-ppo"), help="Where stock PPO is trained.")
    parser.add_argument("--data", type=Path, help="The authors' ppt_data_cvct.RData. By default it is downloaded.")
    return parser.parse_args()


def main() -> None:
    options, suite, file = parse_options(), Suite.load(), DOCS / "leaderboard.json"
    stored, ids = json.loads(file.read_bytes()), set()
    extras = {"people": partial(people, options.data), "sizes": sizes, "stock": partial(stock, options.runs)}
    for typed in options.tasks or [*ouenvs.IDS, *extras]:
        groups = {"suite": [task.id for task in suite.tasks], "none": []} | {name: [name] for name in extras}
        ids.update(groups[typed] if typed in groups else [ouenvs.checked_id(typed)])
    names = [name for name in ouenvs.IDS if name in ids] + [each.name for each in suite.transfer if each.id in ids]
    boards = {
        name: stored[name] for name in (*extras, *ouenvs.IDS, *(t.name for t in suite.transfer)) if name in stored
    }

    def save(name: str, board: Board) -> None:
        boards[name] = json.loads(json.dumps(board), parse_float=lambda text: round(float(text), 5))
        with staged(file) as draft:
            draft.write_text(json.dumps({"seed": SEED, **boards}) + "\n")

    def keep(index: int, result: tuple[Board, float]) -> None:
        save(names[index], result[0])
        print(f"{names[index]}: {result[1]:.0f} s", file=sys.stderr)

    for name, make in extras.items():
        if name in ids and options.policies is None and not (options.missing and name in boards):
            save(name, make())
    if calls := [partial(measure, name, suite, boards.get(name, {}), options) for name in names]:
        finish(calls, keep, file, options.workers, None, lambda index: None)
    if options.fix_references:
        fix_references(suite, boards)
    write_page(Suite.load(), boards, DOCS)


if __name__ == "__main__":
    main()
