"""Watch and hold sliders."""

from ouenvs.ou.tasks.sliders import SliderTask


class Intervene(SliderTask):
    """Variables, shown as sliders, pull on each other along a hidden network. Hold one to see which others follow.

    To hold a variable is to set its value, whatever its causes do. The bare task pays nothing. The Discover ids make
    it a race: they add a Bayesian observer, pay for the bits that it learns, charge for each step, and end when it is
    99% sure of the network.

    Observation:
        The n values as shares of `bound`, then n flags for the variables that are held.

    Action:
        n grips, which say what to hold, and then n positions, which say where. The variable with the largest positive
        grip is held at its position, where ±1 is ±`bound`. With more `hands`, that many are held. An action of all
        zeros holds nothing.

    Reward:
        Minus `step_cost`, minus `hold_cost` for each held variable, and minus any `move_cost`.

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
