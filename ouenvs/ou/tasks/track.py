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
    """Now and then a variable's causes are drawn anew. Notice it, and hold just enough to find the new ones.

    Observation:
        The n values as shares of `bound`, n flags for the variables that are held, and the share of the episode
        that is left.

    Action:
        n grips and n positions, as in `OUIntervene-v0`.

    Reward:
        Minus `hold_cost` for each held variable. The id's observer has `gain="confidence"`, and so pays, in each
        step, the chance that its likeliest network is the true one. On average that is a point for each step in which
        it is right. The point itself would tell an agent when the network has changed.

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
