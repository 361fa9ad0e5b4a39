"""Simulated people who hold the sliders as the paper's participants did, and judge as a model does."""

from typing import Any

import gymnasium as gym
import numpy as np

from ouenvs.core.vector import TaskVectorEnv
from ouenvs.fitting.participant import Participant
from ouenvs.ou.networks import PAPER_FAMILIES, PAPER_NETWORKS
from ouenvs.ou.people.holds import HumanHolds
from ouenvs.recording.episode import Episode, Recording

_STEPS = 450
_RETHINKS = 10  # steps between new answers, where the last step is not known beforehand


class SliderParticipant(Participant):
    """In a richer world they know nothing of what is new, and judge as if it were the paper's."""

    def begin(self, env: gym.Env[Any, Any]) -> None:
        super().begin(env)
        self._holds, self._answers = HumanHolds(1, self.env.settings.can_hold), np.array(np.nan)

    def _parts(self) -> dict[str, Any]:
        settings, step = self.env.settings, len(self._seen["values"])
        grips, positions = self._holds.step([self._seen["values"][-1] / settings.bound], step == 1, self.rng)
        if "answers" in self.env.action_parts:
            horizon = getattr(settings, "horizon", None)
            if step == horizon or ((horizon is None or self._may_stop) and step % _RETHINKS == 0):
                self._answers = self._answer()
        return {"grips": grips[0], "positions": positions[0], "answers": self._answers}

    def _answer(self) -> np.ndarray:
        world, network = self.env.settings.model.plain, {"network": self.env.task.truth()[0]}
        strengths, unanswered = np.array(world.strengths), {"network": 0 * network["network"]}
        believer, answers = self._judge(Episode("", self._seen, network, unanswered, world.assumptions))  # type: ignore[arg-type]
        belief = believer.predict({name: self.parameters[name] for name in self.account.kind.parameters})[0]
        self.confidence = float(belief[np.arange(len(answers)), answers].mean())
        return strengths[answers] / np.abs(strengths).max()


def paper_design(people: int, rng: np.random.Generator) -> list[Recording]:
    """The paper's two practice trials and 23 test trials for each person, all played side by side."""
    practice = [index for index, family in enumerate(PAPER_FAMILIES) if family == "single_cause"]
    orders = np.array([[*practice, *rng.permutation(len(PAPER_NETWORKS))] for _ in range(people)])
    envs, holds = TaskVectorEnv("OUIntervene-v0", orders.size), HumanHolds(orders.size, [True] * 3)
    values, held = np.zeros((orders.size, _STEPS + 1, 3), np.float32), np.zeros((orders.size, _STEPS + 1, 3), bool)
    envs.reset(seed=int(rng.integers(2**31)), options={"network": PAPER_NETWORKS[orders.ravel()]})
    for step in range(_STEPS):
        info = envs.step(np.hstack(holds.step(values[:, step] / envs.settings.bound, step == 0, rng)))[-1]
        values[:, step + 1], held[:, step + 1] = info["values"], info["held"]
    episodes = [
        Episode(
            "OUIdentify-v0",
            {"values": values[lane], "held": held[lane]},
            {"network": PAPER_NETWORKS[network]},
            {"network": np.zeros((3, 3))},
            practice=lane % orders.shape[1] < len(practice),
        )
        for lane, network in enumerate(orders.ravel())
    ]
    return [
        Recording(str(each), tuple(episodes[each * orders.shape[1] :][: orders.shape[1]])) for each in range(people)
    ]
