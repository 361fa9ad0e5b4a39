"""The BUCKLE tasks' policy sets."""

from dataclasses import replace
from typing import Any

from ouagents.buckle import experiment, streams
from ouagents.buckle.views import MachinesView, TrialBeliefView
from ouagents.environments import NativeEnv
from ouagents.policies.policy import Random
from ouagents.policies.sets import PolicySet


def _expected_gains(env: NativeEnv, view: str) -> dict[str, Any]:
    """Where the view knows each trial's expected gain, the learner is paid that in place of the real one."""
    is_known = view == "machines" and env.arguments["observer"] == "normative" and not env.settings.switch_prob
    return {"info_weight": 0} if is_known else {}


PREDICT = PolicySet(
    policies={
        "random": Random,
        "buckle": streams.BuckleWatcher,
        "rescorla-wagner": streams.RescorlaWagnerWatcher,
        "counts": streams.Counts,
        "bayes": streams.Bayes,
    },
    views={"belief": TrialBeliefView},
    training={"view": "belief", "steps": 1_000_000, "gamma": 0.0, "ent_coef": 0.0},
)
JUDGE = replace(
    PREDICT,
    training={"view": "belief", "steps": 5_000_000, "n_steps": 60, "gamma": 1.0, "gae_lambda": 0.9, "ent_coef": 0.0},
)
EXPERIMENT = PolicySet(
    policies={
        "random": Random,
        "alternate": experiment.Alternate,
        "greedy": experiment.GreedyExperimenter,
        "planner": experiment.ExperimentPlanner,
    },
    views={"belief": TrialBeliefView, "machines": MachinesView},
    training={
        "view": "machines",
        "steps": 4_000_000,
        "n_steps": 40,
        "gamma": 1.0,
        "gae_lambda": 0.6,
        "learning_rate": 3e-3,
        "reward_scale": 5.0,
    },
    needs_observer=True,
    quiet_arguments=_expected_gains,
)
