"""How `fit` and `summarise` grow with the number of people, on simulated participants of the papers' experiments."""

import json
import subprocess
import sys

from timing import Table, duration

# In a process of its own, for its peak memory. The first call is a small one, so that compiling is not timed.
_MEASURE = """
import json, resource, sys, time
from dataclasses import replace
import numpy as np
import ouenvs
from ouenvs.fitting.people import people_of

call, people, count = getattr(ouenvs, sys.argv[1]), people_of(sys.argv[2]), int(sys.argv[3])
account, rng, recordings = people.account(), np.random.default_rng(0), []
for each in people.design(count, rng):
    person, episodes = account.draw_person(rng), {}
    for block in people.blocks(people.sample([each], practice=True)):
        for episode, answers in zip(block.episodes, account.answer(account.watch(block), person, rng)):
            if people.family == "ou":
                episodes[episode] = replace(episode, judged={"network": ouenvs.from_links(answers - 1)})
            else:
                steps = episode.steps | {"judged_hidden": answers[:-2]}
                episodes[episode] = replace(episode, steps=steps, judged=dict(zip(episode.judged, answers[-2:])))
    recordings.append(replace(each, episodes=tuple(map(episodes.get, each.episodes))))
call(recordings[:2])
used = time.process_time()
result = call(recordings)
if call is ouenvs.fit:
    result.participant_parameters, result.trials
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
print(json.dumps([time.process_time() - used, peak]))
"""


def people() -> Table:
    """CPU time and memory at 30 people, and at ten times as many."""
    rows = []
    for call, family in ("fit", "ou"), ("fit", "buckle"), ("summarise", "ou"):
        few, many = (
            json.loads(subprocess.check_output([sys.executable, "-c", _MEASURE, call, family, str(count)]))
            for count in (30, 300)
        )
        times = duration(few[0]), duration(many[0]), f"{many[0] / few[0]:.1f}"
        rows.append([f"`{call}`, {family}", *times, f"{many[1]:.0f} MB"])
    return ["Call", "30 people", "300 people", "Ratio", "Memory at 300"], rows
