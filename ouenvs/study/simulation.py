"""A study's recordings as a model of people would leave them, for planning a sample and rehearsing an analysis."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from ouenvs import checks, storage
from ouenvs.core.env import task_class
from ouenvs.core.registry import checked_id
from ouenvs.core.single import TaskEnv
from ouenvs.fitting.people import people_of, simulated_participant
from ouenvs.play.game import controls_of
from ouenvs.recording.episode import BELIEF_SHOWN
from ouenvs.recording.format import Entry, Recorder, participant_folder
from ouenvs.recording.journal import Event, Response
from ouenvs.study.design import Study
from ouenvs.study.plan import Plan, plan_of
from ouenvs.study.procedure import of_trial
from ouenvs.study.roster import details_of
from ouenvs.study.staging import make_env, shown_in

MOST_PEOPLE = 10_000


def simulate_study(
    study: Study,
    models: list[str],
    people: int,
    out: Path,
    seed: int = 0,
    advance: Callable[[float], None] = lambda _: None,
) -> None:
    """Write a recording for each person, in the groups 0, 1, 2 and so on.

    Args:
        models: At most one for each family that the study has. A family that is given none has its default.
        out: A new or empty folder.
        advance: Is called with 1 after each person.
    """
    checks.integer("--people", people, 1, MOST_PEOPLE)
    if out.exists() and any(each.name != storage.LOCK for each in out.iterdir()):
        raise FileExistsError(
            f"{out} is not empty, and simulated people must not mix with real ones: choose a new folder"
        )
    for group, rng in enumerate(np.random.default_rng(seed).spawn(people)):
        plan = plan_of(study, group, own_seed := int(rng.integers(2**31)))
        families = dict.fromkeys(task_class(checked_id(each.setup.id or "")).family.name for each in plan.trials)
        chosen = _by_family(models, list(families))
        minds = {family: simulated_participant(family, chosen.get(family), rng) for family in families}
        entries = list(_played(study, plan, minds))
        simulated = {
            family: {"model": chosen.get(family), "parameters": each.parameters} for family, each in minds.items()
        }
        name = f"simulated-{group + 1:0{len(str(people))}}"
        details = details_of(study, plan, group, own_seed) | {"simulated": simulated}
        Recorder(participant_folder(out, name), name, details, durable=False).add_any(*entries)
        advance(1)


def _by_family(models: list[str], families: list[str]) -> dict[str, str]:
    """A model goes to the family that knows it; any other to the first that is left, which then names the mistake."""
    chosen: dict[str, str] = {}
    for model in models:
        owners = [each for each in families if people_of(each).knows(model)]
        if not (left := [each for each in owners or families if each not in chosen]):
            raise ValueError(f"--model {model} is a second model for one family: give each family at most one")
        chosen[left[0]] = model
    return chosen


def _played(study: Study, plan: Plan, minds: dict[str, Any]) -> Iterator[Entry]:
    """Of the questions, it answers only a rating on a scale that is named `confidence`."""
    responses, points = [], 0.0
    for index, trial in enumerate(plan.trials):
        task = cast(TaskEnv, (env := make_env(trial.setup)).unwrapped).task
        mind, unasked = minds[task.family.name], controls_of(task).unasked(trial.setup.controls)
        episode = mind.play(env, seed=trial.seed, options=dict(trial.setup.options), unasked=unasked)
        earned = round(float(np.nansum(episode.steps["reward"])), 6) if controls_of(task).has_score(task) else 0.0
        notes = {"front": "simulated", "points": earned}
        condition = BELIEF_SHOWN if "belief" in shown_in(trial.setup) else trial.item.condition
        yield of_trial(
            replace(episode, practice=trial.part.practice, condition=condition, notes=notes), trial, index, study.digest
        )
        points += 0 if trial.part.practice else earned
        for rating in (each for each in trial.part.ratings if each.name == "confidence" and each.scale):
            answer = rating.choices[round(mind.confidence * (len(rating.choices) - 1))]
            responses.append(Response(part=trial.part.name, question=rating.name, answer=answer, episode=index))
    yield from responses
    yield Event("finished", {"bonus": study.bonus.of(points)} if study.bonus else {})
