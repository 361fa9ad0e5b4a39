"""Keep an observer right about a network that changes."""

from dataclasses import dataclass

from ouenvs.ou.tasks.settings import TimedSettings
from ouenvs.ou.tasks.sliders import SliderTask


@dataclass(frozen=True, kw_only=True)
class TrackSettings(TimedSettings):
    """The arguments of the tracking task."""

    switch_prob: float = 0.01
    hold_cost: float = 0.3


class Track(SliderTask):
    """Keep a Bayesian observer right about a network that changes, with as few interventions as you can.

    Now and then a variable's causes are drawn anew. Holding variables reveals the new ones quickly, but has a cost.

    Observation:
        The n values as shares of `bound`, n flags for the variables that are held, and the share of the episode
        that is left.

    Action:
        n grips and n positions, as in `OUIntervene-v0`.

    Reward:
        Minus `hold_cost` for each held variable. The id's observer has `gain="confidence"`: in each step it pays the
        probability that it gives to its likeliest network. On average that equals a point for each step in which it
        is right. Paying that point itself would tell the agent when the network has changed.

    Ending:
        Terminated after `horizon` steps.

    Info:
        `values` and `held`, each of length n. The truth is `env.unwrapped.network`. The reset options `network` and
        `values` fix one episode's first network and its start.
    """

    Settings = TrackSettings
    settings: TrackSettings
    goal = "The links change now and then. Keep the observer sure of them, and hold as little as you can."
    policy_set = "track"

    def ceiling(self) -> float:
        return self._ceiling_with_costs(0)
