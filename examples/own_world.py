"""A world of your own: a pull to rest that grows with the square of the distance, seen through noisy sensors.

Any OU id takes it as `world=`. Registered, it is an id for every command:

ouagents compare examples/own_world.py
ouenvs play OUIdentify-v0 --set world=examples/own_world.py:Quadratic
"""

import numpy as np

import ouenvs

SENSOR_NOISE = 2.0


def quadratic_step(value, pull, omega, bound):
    return value + omega * (pull - value * np.abs(value) / bound)


class Quadratic(ouenvs.SliderWorld):
    def expected(self, values, network):
        pull = np.einsum("lc,lce->le", values, network)  # lanes, causes, effects
        return quadratic_step(values, pull, self.current.omega[:, None], self.current.bound[:, None])

    def sense(self, values):
        return values + SENSOR_NOISE * self.random.normal(self.settings.n)


class QuadraticObserver(ouenvs.SliderObserver):
    """Knows the dynamics. It takes the sensors' noise, in the two readings of a step, for more noise in the step."""

    def expected(self, value, pull):
        return quadratic_step(value, pull, self.current.omega[:, None, None], self.current.bound[:, None, None])

    def learn(self, log_weights, before, now):
        variance = self.current.sigma[:, None, None] ** 2
        return log_weights + self.log_likelihood(before, now) * variance / (variance + 2 * SENSOR_NOISE**2)


ouenvs.register(
    "OUQuadratic-v0", "OUDiscover-v0", "A race in a noisy world", world=Quadratic, observer=QuadraticObserver
)

if __name__ == "__main__":
    import ouagents

    print(*ouenvs.check_task("OUQuadratic-v0"), sep="\n")
    for name, observer in {"its own": QuadraticObserver, "the paper's": "normative"}.items():
        episodes = ouagents.evaluate("OUQuadratic-v0", "round-robin", observer=observer)
        print(f"With {name} observer, {episodes['graph_accuracy'].mean():.0%} of graphs are right.")
