"""Watch and hold sliders."""

from ouenvs.ou.tasks.sliders import SliderTask


class Intervene(SliderTask):
    """Sliders jitter and pull on each other along a hidden network. Hold one to see what follows it.

    With an observer that pays its gain, charges each step and stops when sure, this is a race to discover the
    network.

    Observation:
        The n values as shares of `bound`, then n flags for the variables that are held.

    Action:
        n grips, then n positions, where ±1 is ±`bound`. The `hands` variables with the largest positive grips
        are held at their positions. All zeros just watches.

    Reward:
        Minus `step_cost`, and minus `hold_cost` for each held variable.

    Ending:
        Truncated by Gymnasium's `max_episode_steps`, 450 by default.

    Info:
        `values` and `held`, each of length n. The truth is `env.unwrapped.network`. The reset options `network` and
        `values` fix one episode's network and its start.
    """

    goal = "Drag a slider and hold it, to see which others follow."
    policy_set = "discovery"

    def ceiling(self) -> float:
        return self._ceiling_with_costs(0)
