"""Tune `schedule` and `paced-greedy`, and store their settings: python benchmarks/tune_baselines.py [ID ...] [POLICY]

From each of a few starts, one setting after another takes the best of all its values, until none improves. The best few
of all that were tried then meet on fresh episodes. Neither seed is the leaderboard's.
"""

import json
import sys
from dataclasses import asdict
from functools import cache

import gymnasium as gym
import numpy as np

import ouagents
import ouenvs
from ouagents.ou.control import PacedSteeringGreedy, SteeringPace
from ouagents.ou.discovery import Schedule, Timetable
from ouagents.ou.greedy import Pace, PacedGreedy
from ouagents.ou.tuned import TUNED
from ouagents.policies.sets import policy_set

SETTINGS = {Schedule: Timetable, PacedGreedy: Pace, PacedSteeringGreedy: SteeringPace}
STARTS = {
    Timetable: [{}, {"keep": 4, "swings": 2, "sides": "alternate", "parks": True}, {"rest": 12, "calm": 0.6}],
    Pace: [{}, {"keep": 3, "rest": 2, "thrift": 0.1}, {"rest": 8, "calm": 0.6}],
    SteeringPace: [{}],
}
# Where an episode is dear, the search begins only from settings that suit the task.
OWN_STARTS = {
    ("OUDiscoverHidden-v0", Timetable): [{"rest": 500, "calm": 0.6}],
    ("OUDiscoverHidden-v0", Pace): [{"least_gain": 0.1, "calm": 0.6}],
    ("OUDiscoverGentle-v0", Pace): [{}, {"keep": 6, "thrift": 0, "stride": 0.25}],
}
SEARCH_SEED, FINAL_SEED, FINALISTS = 1, 2, 6
# Episodes in the search. The final has four times as many.
EPISODES = {"OUDiscoverHidden-v0": 144, "OUControlWide-v0": 128, "OUTrack-v0": 128, "OUIdentifyShort-v0": 4000}
# A race of the search is cut off here, so that a bad setting does not take the most time.
PATIENCE = 70
LONGER_RACES = {
    "OUDiscoverThreshold-v0": 150,
    "OUDiscoverHidden-v0": 120,
    "OUDiscoverRemote-v0": 150,
    "OUDiscoverCostly-v0": 120,
}


def tuned(env_id: str, policy: type) -> tuple[dict, float, int]:
    """The best settings, their return on the fresh episodes, and how many were tried."""
    kind, episodes = SETTINGS[policy], EPISODES.get(env_id, 300)
    limit = {"max_episode_steps": LONGER_RACES.get(env_id, PATIENCE)} if gym.spec(env_id).max_episode_steps else {}
    tried = {}

    @cache
    def mean_return(settings, is_final=False):
        def make(env, seed):
            return policy(env, seed, **asdict(settings))

        if is_final:
            return ouagents.evaluate(env_id, make, 4 * episodes, FINAL_SEED)["return"].mean()
        tried[settings] = ouagents.evaluate(env_id, make, episodes, SEARCH_SEED, **limit)["return"].mean()
        return tried[settings]

    for start in OWN_STARTS.get((env_id, kind), STARTS[kind]):
        best, last = kind(**start), None
        while best != last:
            last = best
            for name, values in kind.tried.items():
                best = max([best, *(kind(**asdict(best) | {name: value}) for value in values)], key=mean_return)
    _, distinct = np.unique(list(tried.values()), return_index=True)  # some settings change nothing
    best = max((list(tried)[index] for index in distinct[-FINALISTS:]), key=lambda each: mean_return(each, True))
    changed = {name: value for name, value in asdict(best).items() if value != getattr(kind, name)}
    return changed, mean_return(best, True), len(tried)


if __name__ == "__main__":
    for env_id in [each for each in ouenvs.IDS if each in sys.argv] or ouenvs.IDS:
        for name, policy in policy_set(gym.make(env_id)).policies.items():
            if policy in SETTINGS and (name in sys.argv or not {"schedule", "paced-greedy"} & set(sys.argv)):
                settings, mean, count = tuned(env_id, policy)
                print(f"{env_id} {name}: {mean:.3f}, the best of {count}, with {settings}", flush=True)
                stored = json.loads(TUNED.read_text())
                stored.setdefault(env_id, {})[name] = settings
                TUNED.write_text(json.dumps(stored, indent=1, sort_keys=True) + "\n")
