"""A study's setups as games and demonstrations."""

import json
from collections.abc import Callable, Iterable
from typing import Any, cast

import gymnasium as gym
import numpy as np

from ouenvs import checks
from ouenvs.core.env import checked_arguments
from ouenvs.core.registry import checked_id
from ouenvs.core.renderer import picture_of
from ouenvs.core.single import TaskEnv
from ouenvs.drawing.scene import Array
from ouenvs.drawing.words import Words
from ouenvs.play.demonstration import Demonstration
from ouenvs.play.game import Game, Round, controls_of
from ouenvs.recording.episode import Episode
from ouenvs.recording.replay import Replay
from ouenvs.recording.wrapper import RecordEpisodes
from ouenvs.study.design import Demo, Levels, Setup, Study
from ouenvs.study.plan import Trial
from ouenvs.study.table import about

USUALLY_SHOWN = ("goal", "rules", "clock")
_SHOWN_IN_DEMOS = ("rules", "clock", "truth")
_OF_ANY_TASK = {
    "score": ("Score {n}", "Continue", "Enter", "go on"),
    "truth": ("Continue", "Enter", "go on"),
    "belief": ("Belief of the {kind} observer", "normative", "local", "Entropy", "{n} bits left"),
}


class Stage:
    """Sets up a study's screens, and keeps what all its participants can share."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._words: dict[str, Words] = {}
        self._replays: dict[str, tuple[Replay, Words]] = {}

    def game(self, trial: Trial, keep: Callable[[Episode], None], **more: Any) -> Game:
        """A trial, ready to begin. `more` are further fields of its `Round`."""
        setup, shown = trial.setup, shown_in(trial.setup)
        env = make_env(setup)
        kind = controls_of(cast(TaskEnv, env.unwrapped).task)
        with about("controls"):
            checks.known("key", setup.controls, kind.options)
        round_ = Round(
            seed=trial.seed,
            options=dict(setup.options),
            strict=True,
            belief="belief" in shown,
            practice=trial.part.practice,
            condition=trial.item.condition,
            shown=shown,
            words=self._words_in(setup, env, shown),
            controls=setup.controls,
            **more,
        )
        return kind(env, round_, keep)

    def demonstration(self, part: Demo, levels: Levels, title: str) -> Demonstration:
        """As someone with these levels sees it."""
        setup, shown = self.demo_setup(part, levels)
        if (key := json.dumps([part.name, levels])) not in self._replays:
            env = make_env(setup, max_episode_steps=sum(move.steps for move in part.moves))
            self._replays[key] = Replay(_demonstrated(part, env, setup)), self._words_in(setup, env, shown)
        replay, words = self._replays[key]
        return Demonstration(replay, title, part.caption, shown, words)

    def demo_setup(self, part: Demo, levels: Levels) -> tuple[Setup, tuple[str, ...]]:
        """With what it shows: by default the truth, and otherwise no more than the study's trials."""
        setup = self.study.setup_at(levels, part.setup, part.ignore)
        usual = tuple(each for each in _SHOWN_IN_DEMOS if each == "truth" or each in shown_in(setup))
        return setup, usual if part.setup.show is None else part.setup.show

    def page_words(self, levels: Levels) -> Words:
        """Those of the pages between trials."""
        if (key := json.dumps(levels)) not in self._words:
            self._words[key] = Words(self.study.setup_at(levels).words)
        return self._words[key]

    def _words_in(self, setup: Setup, env: gym.Env[Array, Array], shown: tuple[str, ...]) -> Words:
        base = cast(TaskEnv, env.unwrapped)
        phrases, variables = phrases_in(base, shown), picture_of(base.task).variables(base.settings)
        if setup.names is not None and len(setup.names) != len(variables):
            listed = f"{len(variables)} names, for {', '.join(variables)}" if variables else "nothing: use words"
            raise ValueError(f"names must list {listed}; it has {len(setup.names)}")
        replaced = {**setup.words, **dict(zip(variables, setup.names or (), strict=False))}
        if (key := json.dumps([replaced, phrases])) not in self._words:
            self._words[key] = Words(replaced, phrases)
        return self._words[key]


def shown_in(setup: Setup) -> tuple[str, ...]:
    """What a trial shows."""
    return USUALLY_SHOWN if setup.show is None else setup.show


def phrases_in(env: TaskEnv, shown: Iterable[str]) -> list[str]:
    """Those of a task's picture and controls, but for its goal and its scoring."""
    own = picture_of(env.task).phrases(env.settings, shown := tuple(shown))
    return list(dict.fromkeys([*own, *(phrase for each in shown for phrase in _OF_ANY_TASK.get(each, ()))]))


def make_env(setup: Setup, **overrides: Any) -> gym.Env[Array, Array]:
    """A new one, since a reset's options may outlast their episode."""
    if not setup.id:
        raise ValueError("id is missing: name the task here, or at the top of the file")
    with about("arguments"):
        name = checked_id(setup.id)
        return gym.make(name, **checked_arguments(name, {**setup.arguments, **overrides}))


def _demonstrated(part: Demo, env: gym.Env[Array, Array], setup: Setup) -> Episode:
    base, recorded = cast(TaskEnv, env.unwrapped), RecordEpisodes(env, None)
    recorded.reset(seed=part.seed, options=dict(setup.options))
    for number, move in enumerate(part.moves, 1):
        ends = np.zeros((2, base.task.action_size))
        for action, values in zip(ends, (move.start, move.end), strict=True):
            with about(f"moves[{number}]"):
                for name, value in values.items():
                    own = action[base.action_parts[checks.choice("part of the action", name, base.action_parts)]]
                    if (numbers := checks.array(name, value)).size != own.size or abs(numbers).max() > 1:
                        raise ValueError(f"{name} must be {own.size} numbers from −1 to 1, not {value!r}")
                    own[:] = numbers.ravel()
        for action in np.linspace(ends[0], ends[1], move.steps + 1)[1:].astype(np.float32):
            if not recorded.episodes:
                recorded.step(base.choices.nearest(action) if base.choices else action)
    return recorded.episodes[0]
