"""An observer of your own: one that forgets. Its gain is paid, and it ends the race when it is sure.

Any OU id takes it as `observer=`, and so does `BayesianObserver`. Registered, it is an id for every command:

ouagents compare examples/own_observer.py
ouagents compare OUDiscoverSlow-v0 --set observer=examples/own_observer.py:Forgetful
"""

import ouenvs


class Forgetful(ouenvs.SliderObserver):
    """Each step, what it has learned fades a little toward the prior."""

    memory = 0.95

    def learn(self, log_weights, before, now):
        remembered = self.memory * log_weights + (1 - self.memory) * self.prior()
        return remembered + self.log_likelihood(before, now)


ouenvs.register("OUForgetful-v0", "OUDiscover-v0", "The race with an observer that forgets", observer=Forgetful)

if __name__ == "__main__":
    import ouagents

    print(*ouenvs.check_task("OUForgetful-v0"), sep="\n")
    for policy in ("passive", "random", "greedy"):
        steps = [
            ouagents.evaluate("OUDiscover-v0", policy, episodes=200, observer=observer)["steps"].mean()
            for observer in ("normative", Forgetful)
        ]
        print(
            f"{policy:>8}: {steps[0]:.0f} steps to make the normative observer sure, {steps[1]:.0f} the forgetful one"
        )
