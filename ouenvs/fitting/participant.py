"""A simulated person, who plays a single env."""

from collections.abc import Collection, Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from ouenvs.core.settings import Array
from ouenvs.core.single import TaskEnv
from ouenvs.fitting.model import Account, Believer
from ouenvs.fitting.people import People
from ouenvs.fitting.trials import Block
from ouenvs.recording.episode import Episode
from ouenvs.recording.log import EpisodeLog


class Participant:
    """What `simulated_participant` gives. Parts of an action that its family has no model of are random.

    Attributes:
        parameters: This person's own values, by name.
        confidence: After an episode, from 0 to 1: how well its answers agree with the model's belief.
        episodes: How many it has begun.

    Args:
        people: The family's models.
        account: The model and the choice rule.
        rng: The source of all its draws.
    """

    def __init__(self, people: People, account: Account, rng: np.random.Generator) -> None:
        self.people, self.account, self.rng = people, account, rng
        self.parameters, self.confidence, self.episodes = account.draw_person(rng), 0.5, 0

    def play(
        self,
        env: gym.Env[Any, Any],
        seed: int | None = None,
        options: dict[str, Any] | None = None,
        unasked: Collection[str] = (),
    ) -> Episode:
        """Play one episode.

        Args:
            env: A single env of this family, from `gym.make`.
            seed: For its `reset`.
            options: Likewise.
            unasked: Parts of the action that are recorded as not given.

        Returns:
            The episode, as a person's would be recorded.
        """
        _, info = env.reset(seed=seed, options=options)
        self.begin(env)
        log, over = EpisodeLog(self.env, info, seed), False
        while not over:
            action = self._action(info)
            _, reward, terminated, truncated, info = env.step(playable := self._playable(action))
            if self.env.choices is not None:
                action = np.where(np.isnan(action), np.nan, self.env.choices.read(playable, action.shape))
            for part in unasked:
                action[self.env.action_parts.get(part, slice(0))] = np.nan
            log.add(action, float(reward), info)
            over = terminated or truncated
        return log.episode()

    def begin(self, env: gym.Env[Any, Any]) -> None:
        """Start an episode, to be played with `act`.

        Args:
            env: A single env of this family, just after its `reset`.
        """
        if not isinstance(base := env.unwrapped, TaskEnv) or base.task.family.name != self.people.family:
            raise ValueError(f"this participant plays single envs of the {self.people.family} family, from gym.make")
        self.env, self.episodes = base, self.episodes + 1
        self._arguments = base.arguments
        self._may_stop = self._arguments.get("stop_at") is not None
        self._seen: dict[str, list[Any]] = {name: [] for name in base.task.family.evidence}

    def act(self, info: Mapping[str, Any]) -> Any:
        """Choose an action.

        Args:
            info: From the last `reset` or `step`.

        Returns:
            An action of the env's space.
        """
        return self._playable(self._action(info))

    def _action(self, info: Mapping[str, Any]) -> Array:
        for name, rows in self._seen.items():
            rows.append(np.array(info[name]))
        action = self.rng.uniform(-1, 1, self.env.task.action_size).astype(np.float32)
        for part, value in self._parts().items():
            if part in self.env.action_parts:
                action[self.env.action_parts[part]] = value
        return action

    def _parts(self) -> dict[str, Any]:
        """The parts of the next action that the family has a model of, by name. NaN is no answer yet."""
        return {}

    def _playable(self, action: Array) -> Any:
        return np.where(np.isnan(action), 0, action) if self.env.choices is None else self.env.choices.nearest(action)

    def _judge(self, episode: Episode) -> tuple[Believer, Array]:
        """The model after an episode, and the person's answers to what its judgments ask."""
        block = Block([episode], np.zeros(1, int), np.array([self.episodes]), self.people.answers(episode)[None])
        believer = self.account.watch(block)
        return believer, self.account.answer(believer, self.parameters, self.rng)[0]
