"""Paired comparisons of policies, with 95% intervals."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ouagents.environments import Environment, Wrapper, native, outer_observer
from ouagents.evaluation import MAX_EPISODES, Evaluation, run_episodes
from ouagents.policies.catalog import default_policies, load_policy
from ouagents.policies.policy import Array, PolicyLike
from ouagents.registration import DEFAULT_ID
from ouenvs import checks

MEASURES = ("return", "steps", "bits", "link_accuracy", "graph_accuracy")
Policies = Sequence[PolicyLike] | Mapping[str, PolicyLike]


@dataclass(frozen=True)
class Comparison:
    """Policies that played the same episodes.

    Attributes:
        env_id: The task.
        results: Each policy's evaluation, by name.
        reference: The policy that the others are paired with.
    """

    env_id: str
    results: dict[str, Evaluation]
    reference: str

    @property
    def episodes(self) -> pd.DataFrame:
        """One row for each policy and episode."""
        tables = {name: result.episodes for name, result in self.results.items()}
        return pd.concat(tables, names=["policy"]).reset_index("policy").reset_index(drop=True)

    def summary(self) -> list[dict[str, Any]]:
        """Sum up each policy.

        Returns:
            For each, its means, and episode by episode its `return_difference` from the reference and its
            `steps_ratio` to it. Each number has its 95% interval as `<name>_ci`.
        """
        base, rows = self.results[self.reference].episodes, []
        for name, result in self.results.items():
            table = result.episodes
            figures = estimates(table)
            figures["return_difference"] = mean_interval((table["return"] - base["return"]).to_numpy())
            figures["steps_ratio"] = ratio_interval(table["steps"].to_numpy(), base["steps"].to_numpy())
            rows.append({"policy": name, **flattened(figures), "reference": self.reference})
        return rows


def compare(
    env_id: str = DEFAULT_ID,
    policies: Policies | None = None,
    episodes: int = 1000,
    seed: int = 0,
    against: str | None = None,
    deterministic: bool | None = None,
    wrappers: Sequence[Wrapper] = (),
    **arguments: Any,
) -> Comparison:
    """Run policies on the same episodes.

    Args:
        env_id: Any registered Gymnasium id, "module:Id", or the file that registers a task of your own.
        policies: What `load_policy` takes, in a list or by name. By default, the built-in ones and the task's own.
        episodes: How many each plays.
        seed: As in `evaluate`.
        against: The policy that the others are paired with: by default greedy if it is there, or else the first.
        deterministic: Whether a learned policy takes its likeliest action. By default, as its card says.
        wrappers: Functions of the vector env, or their "module:object", the innermost first.
        **arguments: The environment's.

    Returns:
        Every policy's episodes, and their `summary()`.
    """
    environment = Environment.named(env_id, arguments, wrappers)
    lined_up = line_up(environment, policies, against)
    return run_comparison(environment, *lined_up, episodes, seed, deterministic=deterministic)


def line_up(
    environment: Environment, policies: Policies | None, against: str | None
) -> tuple[dict[str, PolicyLike], str]:
    """The policies by name, and the reference. Each is loaded once here, so that a mistake shows before the work."""
    env = environment.probe()
    if policies is None:
        policies = default_policies(env)
    if not (policies := by_name(policies)):
        raise ValueError("there is no policy to compare: name at least one")
    for policy in policies.values():
        load_policy(policy, env)
    usual = "greedy" if "greedy" in policies else next(iter(policies))
    return dict(policies), checks.choice("reference policy", usual if against is None else against, policies)


def by_name(policies: Any) -> dict[str, Any]:
    """One policy, a list of them or a mapping, as a dict."""
    if isinstance(policies, Mapping):
        return dict(policies)
    listed = list(policies) if isinstance(policies, Iterable) and not isinstance(policies, str) else [policies]
    if len(named := {_name(policy): policy for policy in listed}) < len(listed):
        raise ValueError("two policies have the same name: list each once, or pass them in a dict by name")
    return named


def _name(policy: PolicyLike) -> str:
    if isinstance(policy, str | PathLike):
        return str(policy)
    return getattr(policy, "__name__", type(policy).__name__)


def pays_for_mere_certainty(environment: Environment) -> bool:
    """Whether it is a race to make an observer sure that is not its family's exact one, whether or not it is right."""
    env = environment.probe()
    if (base := native(env)) is None or (observer := outer_observer(env)) is None:
        return False
    settings, (_, *inexact) = observer.settings, [*base.task.family.observers] or [""]
    return bool(settings.stop_at and settings.gain != "truth" and (settings.observer in inexact or settings.assumed))


def run_comparison(
    environment: Environment,
    policies: Mapping[str, PolicyLike],
    reference: str,
    episodes: int,
    seed: int,
    curves: bool = False,
    advance: Callable[[float], None] = lambda episodes: None,
    deterministic: bool | None = None,
) -> Comparison:
    """`compare`, after `line_up`."""
    checks.integer("episodes", episodes, 2, MAX_EPISODES)
    results = {}
    for name, policy in policies.items():
        try:
            results[name] = run_episodes(environment, policy, episodes, seed, curves, advance, deterministic)
        except ValueError as error:
            raise ValueError(f"policy {name}: {error}") from error
    return Comparison(environment.name, results, reference)


Estimate = tuple[float, float, float]  # a value, and the ends of its 95% interval


def estimates(episodes: pd.DataFrame) -> dict[str, Estimate]:
    """The mean of each measure that applies."""
    figures = {name: mean_interval(episodes[name].to_numpy()) for name in MEASURES if name in episodes}
    if "graph_accuracy" in figures:
        mean, low, high = figures["link_accuracy"]
        figures["link_accuracy"] = mean, max(low, 0.0), min(high, 1.0)
        figures["graph_accuracy"] = _wilson_interval(figures["graph_accuracy"][0], len(episodes))
    return figures


def flattened(figures: Mapping[str, Estimate]) -> dict[str, Any]:
    """Each as `name` and `name_ci`."""
    return {
        key: value for name, (mean, *ends) in figures.items() for key, value in ((name, mean), (f"{name}_ci", ends))
    }


def mean_interval(values: Array) -> Estimate:
    """Student's interval."""
    mean, half = values.mean(), stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values))
    return float(mean), float(mean - half), float(mean + half)


def ratio_interval(top: Array, bottom: Array) -> Estimate:
    """The ratio of two paired means, by the delta method."""
    ratio = float(top.mean() / bottom.mean())
    centre, _, high = mean_interval((top - ratio * bottom) / bottom.mean())
    return ratio, ratio - (high - centre), ratio + (high - centre)


def _wilson_interval(share: float, count: int) -> Estimate:
    """Unlike Student's, it keeps its width when every episode comes out the same."""
    k = 1.959964**2 / count
    centre, half = (share + k / 2) / (1 + k), float(np.sqrt(k * share * (1 - share) + k * k / 4)) / (1 + k)
    return share, min(max(centre - half, 0.0), share), max(min(centre + half, 1.0), share)


def table(summary: Sequence[Mapping[str, Any]]) -> tuple[list[str], list[list[str]]]:
    """A summary as a header and rows of text. Each cell is a mean ± the larger half of its interval."""
    first = summary[0]
    shown = [name for name in _HEADINGS if any(name in row for row in summary)]
    if all(row["steps_ci"][0] == row["steps_ci"][1] == first["steps"] for row in summary):
        shown = [name for name in shown if not name.startswith("steps")]  # all episodes have one length
    header = ["policy", *(_HEADINGS[name].format(first.get("reference")) for name in shown)]
    return header, [[row["policy"], *(_cell(row, name) for name in shown)] for row in summary]


_HEADINGS = {
    "return": "return",
    "return_difference": "− {}",
    "steps": "steps",
    "steps_ratio": "÷ {}",
    "bits": "bits",
    "link_accuracy": "links right",
    "graph_accuracy": "graph right",
}


def _cell(row: Mapping[str, Any], name: str) -> str:
    if name not in row or (name in ("return_difference", "steps_ratio") and row["policy"] == row["reference"]):
        return ""
    value, (low, high) = row[name], row[f"{name}_ci"]
    half = max(high - value, value - low)
    digits = 3 if name.endswith("accuracy") else 1 if half >= 0.95 else 2 if half >= 0.0095 or name == "bits" else 3
    return f"{value:z.{digits}f} ±{half:.{digits}f}"
