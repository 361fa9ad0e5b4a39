"""The text of leaderboard.md, and its picture, from the results that make_leaderboard.py keeps."""

import sys
import textwrap
from pathlib import Path
from typing import Any

import ouenvs
from ouagents import comparison
from ouagents.benchmarking.scores import Benchmark, tables
from ouagents.benchmarking.suite import Suite
from ouagents.plots import plot_scores
from ouenvs.storage import staged
from ouenvs.terminal.shell import format_setting, markdown_table

SEED = 2027  # kept for this page: nothing is trained or tuned on it
FEATURED = ("random", "round-robin", "greedy", "paced-greedy", "planner", "ppo-graph", "ppo")
TOLD_THE_TRUTH, NOT_SIMPLE = ("oracle",), ("oracle", "planner", "ppo")
ARGUMENTS = {"OUIntervene-v0": {"observer": "normative"}}
STOCK = {"steps": 2_000_000, "view": "plain", "quiet_rewards": False, "n_envs": 256, "width": 64, "batch_size": 2048}
STOCK |= {"n_epochs": 4, "learning_rate": 0.002, "gae_lambda": 0.9, "ent_coef": 0}
UNRANKED = ("OUDiscoverLocal-v0",)
LEAST_SPREAD = 0.1  # between the best and the worst score on a task that separates policies
NOTES = {
    "OUIntervene-v0": "The bare task pays nothing, so here it has `observer=normative`: the return is the bits of 450 "
    "steps. Every policy learns nearly everything, which is why the discovery tasks are races.",
    "OUDiscoverLocal-v0": "This is not a ranking, and returns are not shown. The race pays for making the local "
    "observer sure, and the quickest way to that makes it wrong. `OUTeach-v0` pays for making it right.",
    "OUControlBelief-v0": "The scripted policies keep their own observers, so their rows are those of `OUControl-v0`.",
    "people": "The participants of Davis, Bramley & Rehder (2020) were not asked to race: the first row says when the "
    "normative observer, watching what they did, was sure. Its intervals are over people, and it is not paired. "
    "The policies play `networks=paper`; a slow hand moves 20 a step, as in `OUDiscoverSlow-v0`.",
}
PAGE = """\
# Leaderboard

How the built-in policies do: first on the benchmark, `{name}`, and then on [every task](#every-task).
[Benchmark](benchmark.md) defines the score, and [Policies](policies.md#built-in) describes the players.

A score of 1 matches the best return known. A dash marks a task that the policy cannot play, which counts as 0. The
first row is the interquartile mean over the tasks. Intervals are 95%, over episodes.

{tasks}

![Each policy's score, and its performance profile](images/leaderboard.png)

Every policy plays the episodes of evaluation seed {seed}, on which nothing was trained or tuned. To add your own:
`ouagents benchmark --policies YOURS --seed {seed}`. `make leaderboard` writes this page, and its figures to
`leaderboard.json`.

## By capability

The mean score over the tasks that test each capability.

{capabilities}

## Transfer

Each policy plays a task with other arguments than those that it was trained or tuned on.

{transfer}

## One network for any size

`ppo-graph` is one neural network, trained only with five variables. These are the mean steps that it needs in
`OUDiscover-v0` with n variables, beside greedy's. Fewer is better.

{sizes}

## The room on each task

How much does a task leave for a better method to gain? Its *ceiling* is the most that an episode can pay, and its
*reference* is the best mean return known. The last three columns are scores:

- The *best simple baseline* is the best policy that neither plans nor was trained, the
  [tuned ones](policies.md#tuned-baselines) included.
- *Stock PPO* is Stable-Baselines3's default kind of network on the task's raw observations, actions and rewards, after
  2 million steps with one seed.
- `random` is about where stock PPO starts. `OUIdentifyShort-v0` is the exception, since there `random` takes its
  answers from an observer.

Stock PPO has the same settings on all tasks, except for the discount, the scale of rewards and the rollout's length:

```sh
ouagents benchmark --train ppo --seeds 0 --seed {seed} --no-transfer {stock}
```

{scale}

A planner that is too slow for all episodes plays only the first ones. Its return is then estimated as that of the best
quick policy on all episodes, plus the planner's mean lead over that policy on those that both played. It sets a
reference only if the whole interval of that lead is above 0.

## Left out of the suite

A task is left out if policies score alike on it, or if its return ranks them wrongly.

{left_out}

## Every task

[Policies](policies.md#comparing-them) explains the columns, and ± is a 95% interval. A column that names a policy is
paired with it, episode by episode. A slow policy plays only as many of the first episodes as its row says.
To measure your own: `ouagents compare ID --policies greedy,YOURS --seed {seed} --episodes N`.

{sections}"""


def featured(suite: Suite, boards: dict[str, Any]) -> Benchmark:
    """The stored results of the main policies, as those of a benchmark. One is shown once all of its are in."""
    waiting = {
        each for entry in suite.tasks + suite.transfer for each in boards.get(entry.name, {}).get("unmeasured", ())
    }
    outcomes: dict[str, dict[str, Any]] = {policy: {} for policy in FEATURED if policy not in waiting}
    for entry in suite.tasks + suite.transfer:
        for row in boards.get(entry.name, {}).get("rows", ()):
            if row["policy"] in outcomes and "groups" in row:
                outcomes[row["policy"]][entry.name] = [{"episodes": entry.episodes, **row, "return": _estimate(row)}]
    return Benchmark(suite, SEED, {policy: played for policy, played in outcomes.items() if played})


def _estimate(row: dict[str, Any]) -> float:
    return row.get("adjusted", row["return"])


def scale(suite: Suite, boards: dict[str, Any]) -> str:
    """Each task's ceiling and reference, and the room that the simple baselines leave."""
    lines = []
    for entry in suite.tasks + suite.transfer:
        scores = {
            row["policy"]: float(entry.score(_estimate(row))) for row in boards.get(entry.name, {}).get("rows", ())
        }
        if waiting := boards.get(entry.name, {}).get("unmeasured"):
            print(f"{entry.name} has no results of {', '.join(waiting)}: use --missing", file=sys.stderr)
        elif not scores or max(scores.values()) - min(scores.values()) < LEAST_SPREAD:
            print(f"{entry.name} separates no policies: measure more, or leave it out of the suite", file=sys.stderr)
        simple = [(score, policy) for policy, score in scores.items() if not policy.startswith(NOT_SIMPLE)]
        ends = [f"{entry.ceiling:.2f}", f"{entry.reference:.2f}", entry.reference_policy]
        lines.append([entry.name, f"{entry.episodes:,}", *ends, "{1}, {0:.2f}".format(*max(simple)) if simple else ""])
        stock = boards.get("stock", {}).get(entry.name)
        lines[-1] += ["", ""] if stock is None else [f"{entry.score(stock):.2f}", f"{scores['random']:.2f}"]
    header = ["task", "episodes", "ceiling", "reference", "set by", "best simple baseline", "stock PPO", "random"]
    return markdown_table(header, lines)


def sizes(board: dict[str, Any]) -> str:
    """`ppo-graph` against greedy, a row for each size."""
    lines = [
        [
            " ".join(f"{name}={value}" for name, value in row["arguments"].items()),
            f"{row['episodes']:,}",
            f"{row['greedy']:.1f}",
            f"{row['steps']:.1f}",
            f"{row['steps_ratio']:.3f} ±{(row['steps_ratio_ci'][1] - row['steps_ratio_ci'][0]) / 2:.3f}",
        ]
        for row in board.get("rows", ())
    ]
    return markdown_table(["arguments", "episodes", "greedy", "ppo-graph", "÷ greedy"], lines)


def section(name: str, board: dict[str, Any]) -> str:
    """One task's own table."""
    rows = []
    for row in board["rows"]:
        shown = {key: value for key, value in row.items() if not (name in UNRANKED and key.startswith("return"))}
        rows.append(
            shown | ({"policy": f"{row['policy']} ({row['episodes']:,} episodes)"} if "episodes" in row else {})
        )
    title = "OUDiscover-v0 on the paper's networks, with people" if name == "people" else name
    text = textwrap.fill(f"{board['episodes']:,} episodes. {NOTES.get(name, '')}", 128, break_on_hyphens=False)
    return f"### {title}\n\n{text}\n\n{markdown_table(*comparison.table(rows))}\n"


def page(suite: Suite, boards: dict[str, Any]) -> str:
    """All of leaderboard.md."""
    summary = featured(suite, boards).summary()
    parts = {name: markdown_table(*table) for name, table in tables(suite, summary).items()}
    moved = [row for row in summary if any(each["score"] for each in row["transfer"].values())]
    parts["transfer"] = markdown_table(*tables(suite, moved)["transfer"]) if moved else ""
    order = [each for name in ouenvs.IDS for each in [name, *["people"] * (name == "OUDiscover-v0")]]
    reasons: dict[str, list[str]] = {}
    for name, reason in suite.left_out.items():
        reasons.setdefault(reason, []).append(f"`{name}`")
    return PAGE.format(
        name=suite.name,
        seed=SEED,
        scale=scale(suite, boards),
        sizes=sizes(boards.get("sizes", {})),
        stock=" ".join(f"--set {format_setting(*pair)}" for pair in STOCK.items()),
        left_out="\n".join(f"- {', '.join(names)}. {reason}" for reason, names in reasons.items()),
        sections="\n".join(section(name, boards[name]) for name in order if boards.get(name, {}).get("rows")),
        **parts,
    )


def write_page(suite: Suite, boards: dict[str, Any], docs: Path) -> None:
    """Write the page and its picture."""
    with staged(docs / "leaderboard.md") as text, staged(docs / "images" / "leaderboard.png") as picture:
        text.write_text(page(suite, boards), encoding="utf-8")
        plot_scores(featured(suite, boards), picture)
