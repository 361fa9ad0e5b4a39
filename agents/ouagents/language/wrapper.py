"""Any task as a conversation."""

from collections import deque
from pkgutil import resolve_name
from typing import Any

import gymnasium as gym
import numpy as np

import ouenvs
from ouagents.language.replies import ReplyError, read_reply
from ouagents.language.wording import Wording, table
from ouagents.policies.policy import Array
from ouagents.policies.sets import is_rescaled
from ouagents.registration import WORDINGS
from ouenvs import checks

_REPLYING = (
    'Think as you like, and end each reply with a line that begins with "ACTION:" and has one or more commands, '
    'separated by semicolons. A command takes one step, or n steps if it ends with "for <n>". To do several things in '
    'the same step, join them with "and". A turn takes at most {most} steps. If a reply cannot be read, one step '
    "passes in which you only watch."
)


class _AnyText(gym.spaces.Text):
    """Gymnasium's own takes only the characters that it lists."""

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)


class TextEnv(gym.Wrapper[str, str, Array, Any], gym.utils.RecordConstructorArgs):
    """A task whose observations and actions are text, for a language model.

    `reset` gives the instructions and the first frame. `step` takes a reply, plays the steps that it asks for, and
    gives the next frame and the sum of their rewards. No frame shows a reward, since that could give the truth away.

    Attributes:
        instructions: The rules of the episode that is running.
        frame: The latest frame, without them.

    Args:
        env: A single env of any id of ouenvs, your own included.
        steps_per_turn: The most steps that one reply plays.
        history: How many of the latest steps a frame's table shows. It always has all those of the last turn.
        belief: Whether frames show the observer's belief, where the observation has one.
    """

    env: gym.Env[Any, Any]

    def __init__(
        self, env: gym.Env[Any, Any], steps_per_turn: int = 20, history: int = 20, belief: bool = True
    ) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, steps_per_turn=steps_per_turn, history=history, belief=belief)
        if not isinstance(base := getattr(env, "unwrapped", None), ouenvs.TaskEnv):
            raise ValueError("TextEnv takes a single env of ouenvs, from gym.make")
        if is_rescaled(env) or env.action_space != base.action_space:
            raise ValueError("TextEnv cannot word observations or actions that a wrapper has rescaled: apply it first")
        super().__init__(env)
        self.observation_space, self.action_space = _AnyText(1000), _AnyText(1000)
        self._most = checks.integer("steps_per_turn", steps_per_turn, 1)
        self._history = checks.integer("history", history, 1)
        self._shows_belief, self._base = checks.flag("belief", belief), base
        self._limit = (env.spec and env.spec.max_episode_steps) or 0
        family = base.task.family.name
        self._wording: Wording = (resolve_name(WORDINGS[family]) if family in WORDINGS else Wording)(env)
        self.instructions, self.frame, self._is_over = self._instructions(), "", True
        self._tally = {"return": 0.0, "steps": 0, "turns": 0, "bad_replies": 0}
        self._shares: list[float] = []

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[str, dict[str, Any]]:
        self._obs, self._info = self.env.reset(seed=seed, options=options)
        self._tally, self._shares, self._is_over = dict.fromkeys(self._tally, 0), [], False
        self._standing = np.zeros(self._base.task.action_size, np.float32)
        self._rows = deque([{"step": "0", **self._wording.row(self._obs)}], max(self._history, self._most + 1))
        self._wording.begin()
        self.instructions, self.frame = self._instructions(), self._frame(0, "")
        return f"{self.instructions}\n\n{self.frame}", self._info | {"bad_reply": False, "turn_steps": 0}

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        if self._is_over:
            self._base.refuse_step("no episode is running")
        if not isinstance(action, str):
            raise ValueError(f"a TextEnv takes a reply as text, not {type(action).__name__}")
        note, is_bad = "", False
        try:
            moves = self._planned(action)
        except ReplyError as error:
            moves, is_bad = [self._standing], True
            note = f"Your reply could not be read: {error}. One step passed in which you only watched."
        if len(moves) > (room := self._room()):
            moves, note = moves[:room], f"Your turn was stopped after {room} steps."
        total, taken = 0.0, 0
        while taken < len(moves) and not self._is_over:
            reward, terminated, truncated = self._play(moves[taken])
            total, taken = total + reward, taken + 1
        self._tally["turns"] += 1
        self._tally["bad_replies"] += is_bad
        self.frame = self._frame(taken, note)
        return self.frame, total, terminated, truncated, self._info | {"bad_reply": is_bad, "turn_steps": taken}

    def play_out(self) -> None:
        """End the episode by doing nothing in each step that is left, so that giving up is never the best score."""
        while not self._is_over:
            self._play(self._standing, is_rated=False)

    def summary(self) -> dict[str, Any]:
        """How the episode has gone.

        Returns:
            Its `return`, `steps`, `turns` and `bad_replies`; and `gain_share`, the mean over its steps of the move's
            expected gain as a share of the best move's, or None if no move could be rated.
        """
        return self._tally | {"gain_share": float(np.mean(self._shares)) if self._shares else None}

    def _planned(self, reply: str) -> list[Array]:
        """An action for each step, and at most one too many. Nothing changes unless the whole reply can be played."""
        commands, standing = read_reply(reply, self._wording.phrases()), self._standing.copy()
        for phrase, groups in (each for command in commands for each in command.said if each[0].lasts):
            phrase.apply(standing, *groups)
        moves: list[Array] = []
        for command in commands:
            action, fleeting = standing.copy(), [each for each in command.said if not each[0].lasts]
            for phrase, groups in fleeting:
                phrase.apply(action, *groups)
            self._wording.check(action)
            steps = bool(fleeting) if command.steps is None else command.steps
            moves += [action] * min(steps, self._most + 1 - len(moves))
        self._standing = standing
        return moves or [standing]

    def _room(self) -> int:
        """The steps that this turn may take."""
        before_last = self._base.task.horizon - 1 - int(self._tally["steps"])
        return min(self._most, before_last) if self._wording.asks_at_end and before_last > 0 else self._most

    def _play(self, action: Array, is_rated: bool = True) -> tuple[float, bool, bool]:
        playable = self._wording.playable(action)
        if self._base.choices is not None:
            action = self._base.choices.read(playable, action.shape)
        if is_rated and (share := self._wording.gain_share(self._obs, action)) is not None:
            self._shares.append(share)
        self._obs, reward, terminated, truncated, self._info = self.env.step(playable)
        self._tally["steps"] += 1
        self._tally["return"] += float(reward)
        self._rows.append({"step": str(self._tally["steps"]), **self._wording.row(self._obs)})
        self._is_over = terminated or truncated
        return float(reward), terminated, truncated

    def _last_step(self) -> int:
        return min(filter(None, (self._base.task.horizon, self._limit)), default=0)

    def _instructions(self) -> str:
        wording, outer, ending = self._wording, self._wording.outer, []
        if outer is not None and outer.settings.stop_at:
            ending.append(f"when the observer gives one structure a probability of {outer.settings.stop_at:g}")
        ending += [f"after {self._last_step()} steps"] * bool(self._last_step())
        rewards = ["Your aim is the highest total reward. You are not told the rewards as you go.", *wording.rewards()]
        commands = [f"- {phrase.usage}: {phrase.meaning}" for phrase in wording.phrases()]
        paragraphs = [
            *wording.world(),
            *wording.own_rules(),
            " ".join(rewards + [f"The episode ends {', or '.join(ending)}."] * bool(ending)),
            "\n".join([_REPLYING.format(most=self._most), *commands]),
        ]
        return "\n\n".join(paragraphs)

    def _frame(self, taken: int, note: str) -> str:
        wording, outer, steps, last = self._wording, self._wording.outer, self._tally["steps"], self._last_step()
        clock = f"Steps taken: {steps}" + f" of {last}" * bool(last) + "."
        if self._is_over:
            return f"{clock} The episode is over."
        parts = [[clock, *[note] * bool(note)], table(list(self._rows)[-max(self._history, taken + 1) :])]
        parts.append(wording.status(self._obs, self._standing))
        if outer is not None and self._shows_belief:
            heading = f"The observer's belief, with {self._info['entropy']:.2f} bits of doubt left:"
            parts.append([heading, *wording.belief(self._obs[outer.offset :][: len(outer.low)])])
        is_last_chance = wording.asks_at_end and steps == self._base.task.horizon - 1
        parts.append(["This is the last step: give your answers now. " * is_last_chance + "What do you do?"])
        return "\n\n".join("\n".join(lines) for lines in parts if lines)
