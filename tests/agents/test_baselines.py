"""Greedy, the tuned baselines and the planner know of costs, hands and what can be held."""

import json
from functools import partial

import gymnasium as gym
import numpy as np
import pytest

import ouagents
import ouenvs
from ouagents.ou.discovery import Schedule
from ouagents.ou.greedy import PacedGreedy
from ouagents.ou.planner import Planner
from ouagents.ou.tuned import TUNED
from rollouts import episode


def mean(env_id, policy, episodes, measure="return", **arguments):
    return ouagents.evaluate(env_id, policy, episodes, **arguments)[measure].mean()


@pytest.mark.parametrize("env_id", ["OUDiscoverGentle-v0", "OUDiscoverCostly-v0"])
def test_greedy_gains_by_weighing_costs(env_id):
    careless = partial(PacedGreedy, keep=1, rest=0, reach=1, stride=2, least_gain=0, calm=None, thrift=0)
    assert mean(env_id, "greedy", 100, max_episode_steps=80) > mean(env_id, careless, 100) + 2


def test_greedy_is_quicker_with_more_hands():
    one, three = (mean("OUDiscoverLarge-v0", "greedy", 200, "steps", hands=hands) for hands in (1, 3))
    assert three < one - 0.5


def test_a_schedule_follows_its_timetable():
    env = gym.make("OUIntervene-v0", holdable=[0, 2])
    policy, state, actions = Schedule(env, swings=2, keep=2, sides="alternate", parks=True, rest=1, reach=0.5), None, []
    for obs in episode(env, np.zeros((11, 6)))[0]:
        action, state = policy.predict(obs, state)
        actions.append(action)
    grips, positions = np.split(np.array(actions), 2, 1)
    assert (grips @ [1, 2, 3]).tolist() == [1] * 5 + [0] + [3] * 5 + [0]
    assert positions.sum(1).tolist() == [0.5, 0.5, -0.5, -0.5, 0, 0] * 2


def test_each_id_with_a_paced_greedy_and_something_to_gain_is_tuned():
    have = {env_id for env_id in ouenvs.IDS if "paced-greedy" in ouagents.policy_names(gym.make(env_id))}
    tuned = {env_id for env_id, policies in json.loads(TUNED.read_text()).items() if "paced-greedy" in policies}
    assert have - tuned == {"OUIntervene-v0", "OUIdentify-v0", "OUDiscoverLocal-v0"}


@pytest.mark.parametrize(
    ("env_id", "episodes", "arguments"),
    [
        ("OUDiscoverRemote-v0", 48, {"max_episode_steps": 100}),
        ("OUControlWide-v0", 24, {"horizon": 100}),
    ],
)
def test_the_planner_beats_paced_greedy_where_looking_ahead_pays(env_id, episodes, arguments):
    summary = ouagents.compare(env_id, ["paced-greedy", "planner"], episodes, **arguments).summary()
    assert summary[1]["return"] > summary[0]["return"] + 0.3


def test_the_planner_does_not_mislead_the_local_observer_as_greedy_does():
    greedy, planner = ouagents.compare("OUTeach-v0", ["greedy", "planner"], 100).summary()
    assert 0.6 < greedy["graph_accuracy"] < 0.9 < planner["graph_accuracy"]


def test_the_planner_is_quicker_with_a_second_hand():
    one, two = (mean("OUDiscover-v0", Planner, 24, "steps", n=5, hand_speed=20, hands=hands) for hands in (1, 2))
    assert two < 0.95 * one
