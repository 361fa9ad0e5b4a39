from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import pytest

import ouagents
import ouenvs
from rollouts import episode, random_actions

DATA = Path(__file__).parents[3] / "shared" / "data" / "ppt_data_cvct.RData"


def test_a_recorded_trial_scores_as_the_race_would_have():
    env, race = ouenvs.RecordEpisodes(gym.make("OUIntervene-v0", sigma=8), None), gym.make("OUDiscover-v0", sigma=8)
    actions = random_actions(env, 450)
    episode(env, actions, 3)
    (row,) = ouagents.evaluate_recordings([ouenvs.Recording("p01", tuple(env.episodes))]).to_dict("records")
    rewards = episode(race, actions, 3)[1]
    assert (row["steps"], row["return"]) == pytest.approx((len(rewards), rewards.sum()))


def test_episodes_keep_their_numbers_and_aided_ones_are_left_out():
    env = ouenvs.RecordEpisodes(gym.make("OUIntervene-v0", max_episode_steps=5), None)
    episode(env, random_actions(env, 5), 3)
    (plain,) = env.episodes
    episodes = replace(plain, practice=True), plain, replace(plain, condition="belief shown"), plain
    episodes += (replace(plain, condition="cut short"),)
    table = ouagents.evaluate_recordings([ouenvs.Recording(name, episodes) for name in "ab"])
    assert table[["participant", "episode"]].to_numpy().tolist() == [["a", 1], ["a", 3], ["b", 1], ["b", 3]]


@pytest.mark.skipif(not DATA.exists(), reason="needs the authors' data")
def test_the_participants_needed_about_154_steps():
    pytest.importorskip("rdata")
    table = ouagents.evaluate_recordings(ouenvs.read_authors_data(DATA))
    assert len(table) == 690
    assert table["steps"].mean() == pytest.approx(154, abs=3)
