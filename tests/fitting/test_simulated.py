"""Simulated participants: their holds, their answers, and the recovery of what made them."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

import ouagents
import ouenvs
from ouenvs.fitting.people import people_of


def test_habits_are_recovered_from_their_own_holds():
    habits = ouenvs.HoldHabits(
        idle=0.2, wait=30, first=12, first_sd=4, again=6, again_sd=2, onward=0.5, speed=2, stop=0.5
    )
    holds, rng, values = (
        ouenvs.HumanHolds(400, [True, False, True], habits),
        np.random.default_rng(0),
        np.zeros((400, 3)),
    )
    held, positions = np.array([holds.step(values, step == 0, rng) for step in range(600)]).transpose(1, 2, 0, 3)
    assert not held[..., 1].any() and held.sum(-1).max() == 1
    rows = (np.pad(each, ((0, 0), (1, 0), (0, 0))) for each in (held > 0, 100 * positions))
    episodes = [
        ouenvs.Episode("", {"held": h, "values": v}, arguments={"holdable": [0, 2]}) for h, v in zip(*rows, strict=True)
    ]
    found = vars(ouenvs.HoldHabits.fitted(episodes))
    for name in ("idle", "wait", "first", "first_sd", "again", "pause", "pause_sd", "onward", "stop"):
        assert found[name] == pytest.approx(getattr(habits, name), rel=0.15), name


def test_the_human_like_policy_is_as_slow_as_the_participants():
    steps = ouagents.evaluate("OUDiscover-v0", "human-like", episodes=500, networks="paper")["steps"]
    assert steps.mean() == pytest.approx(154, rel=0.15)
    holds = ouenvs.summarise(people_of("ou").design(4, np.random.default_rng(0)), "none").interventions
    assert holds["seconds"].mean() == pytest.approx(3.46, rel=0.15)


@pytest.mark.parametrize("arguments", [{}, {"actions": "discrete", "strengths": [-0.5, 0, 0.5, 1]}])
def test_a_participant_without_lapses_answers_as_their_observer(arguments):
    env = gym.make("OUIdentify-v0", **arguments)
    person, twin = (ouenvs.simulated_participant("ou", "normative(lapse=0)", seed=1) for _ in range(2))
    episode = person.play(env, seed=2)
    assert episode.steps["held"].any(0).all() and person.confidence > 0.95
    np.testing.assert_array_equal(episode.judged["network"], episode.truth["network"])
    info, rewards = env.reset(seed=2)[1], []
    twin.begin(env)
    for _ in range(450):
        _, reward, _, _, info = env.step(twin.act(info))
        rewards.append(reward)
    np.testing.assert_array_equal(rewards, episode.steps["reward"][1:])


def test_a_participant_plays_only_their_own_family():
    with pytest.raises(ValueError, match="ou family"):
        ouenvs.simulated_participant("ou").play(gym.make("BuckleJudge-v0"))


def test_models_and_peoples_parameters_are_recovered_from_a_pilot():
    pilot = people_of("ou").design(2, np.random.default_rng(0))
    pilot = [replace(each, episodes=each.episodes[:16]) for each in pilot]
    found = ouenvs.recover(pilot, ["distal", "local", "normative"], "lapse", people=8, samples=1)
    np.testing.assert_array_equal(found.confusion, np.eye(3))
    assert found.power["power"].tolist() == [1, 1, 1] and found.power["low"].max() < 0.5
    assert found.parameters.query("truth == 'distal' and parameter == 'lapse'")["r"].item() > 0.6


def test_people_who_only_guess_give_no_power():
    found = ouenvs.recover("buckle", ["delta-p", "baseline"], truth="delta-p(strength_noise=50)", people=3, samples=3)
    assert found.power["power"].item() < 0.5
