"""The OU tasks' policy sets."""

from dataclasses import replace
from typing import Any

from ouagents.environments import NativeEnv
from ouagents.ou import control, discovery
from ouagents.ou.human_like import HumanLike
from ouagents.ou.planner import DiscoveryPlanner
from ouagents.ou.views import MovesView, SliderBeliefView, SteeringView
from ouagents.policies.policy import Random
from ouagents.policies.sets import PolicySet


def _steps_alone(env: NativeEnv, view: str) -> dict[str, Any]:
    """In a race, a built-in observer's gains sum to nearly the same in every episode."""
    given = env.arguments
    is_race = given["observer"] in env.task.family.observers and given["stop_at"] and given["step_cost"] > 0
    return {"info_weight": 0} if is_race and given["gain"] == "entropy" and given["info_weight"] == 1 else {}


SLIDERS = PolicySet(
    policies={
        "passive": discovery.Passive,
        "random": discovery.RandomHolds,
        "hold-and-swing": discovery.HoldAndSwing,
        "human-like": HumanLike,
        "round-robin": discovery.RoundRobin,
        "greedy": discovery.Greedy,
    },
    views={"belief": SliderBeliefView, "moves": MovesView},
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
    policies={**SLIDERS.policies, "planner": DiscoveryPlanner},
    slow=("planner",),
    training={"view": "moves", "steps": 1_500_000, "gae_lambda": 0.5},
    needs_observer=True,
    quiet_arguments=_steps_alone,
)
IDENTIFY = replace(
    DISCOVERY,
    training={"view": "belief", "steps": 3_000_000, "gae_lambda": 0.7, "ent_coef": 0.0, "reward_scale": 5.0},
    needs_observer=False,
    quiet_arguments=lambda env, view: {"dense": True},
)
TRACK = replace(DISCOVERY, policies=SLIDERS.policies, slow=(), quiet_arguments=lambda env, view: {})
WIDE_CONTROL = replace(SLIDERS, policies={"random": Random})
CONTROL = PolicySet(
    policies={
        "random": Random,
        "pid": control.PID,
        "planner": control.ControlPlanner,
        "planner-local": control.LocalControlPlanner,
        "oracle": control.ControlOracle,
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
