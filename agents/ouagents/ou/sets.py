"""The OU tasks' policy sets."""

from dataclasses import replace
from typing import Any

from ouagents.environments import NativeEnv
from ouagents.ou import control, discovery
from ouagents.ou.graph_view import SliderGraphView
from ouagents.ou.greedy import Greedy, PacedGreedy
from ouagents.ou.human_like import HumanLike
from ouagents.ou.planner import LocalPlanner, Oracle, Planner, best_planner
from ouagents.ou.views import MovesView, SliderBeliefView, SteeringView
from ouagents.policies.policy import Random
from ouagents.policies.sets import SHIPPED, PolicySet


def _steps_alone(env: NativeEnv, view: str) -> dict[str, Any]:
    """In a race, a built-in observer's gains sum to nearly the same in every episode."""
    given = env.arguments
    is_race = given["observer"] in env.task.family.observers and given["stop_at"] and given["step_cost"] > 0
    return {"info_weight": 0} if is_race and given["gain"] == "entropy" and given["info_weight"] == 1 else {}


_GRAPH = {
    "view": "graph",
    "steps": 1_000_000,
    "n_envs": 256,
    "width": 48,
    "batch_size": 1024,
    "n_epochs": 2,
    "learning_rate": 3e-3,
    "gamma": 0.99,
    "gae_lambda": 0.7,
    "ent_coef": 0.01,
    "reward_scale": 0.5,
}
_LONG_RACE = _GRAPH | {"gae_lambda": 0.8, "reward_scale": 0.3}
_QUICK = {
    "view": "moves",
    "steps": 900_000,
    "n_envs": 1024,
    "n_steps": 8,
    "n_epochs": 2,
    "learning_rate": 7e-3,
    "gamma": 0.95,
    "gae_lambda": 0.4,
    "ent_coef": 0.05,
    "reward_scale": 3.0,
}

SLIDERS = PolicySet(
    policies={
        "passive": discovery.Passive,
        "random": discovery.RandomHolds,
        "hold-and-swing": discovery.HoldAndSwing,
        "human-like": HumanLike,
        "round-robin": discovery.RoundRobin,
        "schedule": discovery.Schedule,
        "greedy": Greedy,
        "paced-greedy": PacedGreedy,
    },
    views={"belief": SliderBeliefView, "moves": MovesView, "graph": SliderGraphView},
    training={
        "view": "belief",
        "steps": 1_000_000,
        "n_envs": 128,
        "batch_size": 512,
        "n_epochs": 4,
        "learning_rate": 3e-3,
        "gamma": 0.95,
        "ent_coef": 0.0,
        "reward_scale": 0.1,
    },
)
DISCOVERY = replace(
    SLIDERS,
    policies={**SLIDERS.policies, "planner": best_planner, "ppo-graph": SHIPPED / "ppo-graph"},
    slow=("planner",),
    training={"view": "moves", "steps": 1_500_000, "gae_lambda": 0.5},
    training_by_id={
        **dict.fromkeys(["OUDiscoverGentle-v0", "OUDiscoverThreshold-v0", "OUDiscoverLagged-v0"], _GRAPH),
        **dict.fromkeys(
            ["OUDiscoverRemote-v0", "OUDiscoverCostly-v0", "OUDiscoverHidden-v0", "OUTeach-v0"], _LONG_RACE
        ),
    },
    retuned={"OUDiscover-v0": _QUICK},
    needs_observer=True,
    quiet_arguments=_steps_alone,
)
IDENTIFY = replace(
    DISCOVERY,
    training={"view": "belief", "steps": 3_000_000, "gae_lambda": 0.7, "ent_coef": 0.0, "reward_scale": 5.0},
    training_by_id={"OUIdentifyShort-v0": _GRAPH | {"gamma": 1.0, "gae_lambda": 0.5, "reward_scale": 20.0}},
    needs_observer=False,
    quiet_arguments=lambda env, view: {"dense": True},
)
TRACK = replace(DISCOVERY, training=_GRAPH | {"gamma": 0.95}, quiet_arguments=lambda env, view: {})
WIDE_CONTROL = PolicySet(
    policies={
        "random": Random,
        "pid": control.PID,
        "greedy": control.SteeringGreedy,
        "paced-greedy": control.PacedSteeringGreedy,
        "planner": Planner,
        "oracle": Oracle,
    },
    slow=("planner", "oracle"),
    views={"belief": SliderBeliefView, "graph": SliderGraphView},
    training=_GRAPH | {"gamma": 0.96, "gae_lambda": 0.85, "reward_scale": 0.1},
)
CONTROL = PolicySet(
    policies={
        "random": Random,
        "pid": control.PID,
        "planner": Planner,
        "planner-local": LocalPlanner,
        "oracle": Oracle,
    },
    views={"belief": SliderBeliefView, "steering": SteeringView},
    training={
        "view": "steering",
        "steps": 5_000_000,
        "n_steps": 64,
        "gamma": 0.98,
        "ent_coef": 0.02,
        "learning_rate": 3e-3,
        "reward_scale": 0.05,
    },
    quiet_arguments=_steps_alone,
)
