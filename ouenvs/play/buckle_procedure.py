"""The two experiments of Luhmann & Ahn (2006). The wording of the instructions is ours."""

from collections.abc import Callable

import gymnasium as gym
import numpy as np

from ouenvs.buckle.streams import CONTINGENCIES
from ouenvs.drawing.canvas import TINTS
from ouenvs.play.game import Round
from ouenvs.play.ou_procedure import Plan
from ouenvs.play.pages import Page
from ouenvs.play.stage import Stage
from ouenvs.play.trials import StreamGame
from ouenvs.recording.episode import Episode

_WILLIAMS = (0, 1, 3, 2)  # its four shifts put each condition once in each place, and once after each other one
_RATED = (
    "After each trial, rate how likely it is that the hidden button was pressed on that trial, from 1 (not at all "
    "likely) to 9 (definitely likely). Click a number or press its key."
)
_UNRATED = "Just watch each trial: there is nothing to rate. Press Space or click to see the next."


def first_plan(rng: np.random.Generator, group: int) -> Plan:
    """The four contingencies, in the group's row of a balanced Latin square."""
    names = list(CONTINGENCIES)
    return [{"stream": names[(place + group) % 4], "rated": True} for place in _WILLIAMS]


def second_plan(rng: np.random.Generator, group: int) -> Plan:
    """The two orders. Each pair of groups is balanced, and eight groups cross them with the Latin square."""
    order = ("early", "late") if (group + group // 4) % 2 == 0 else ("late", "early")
    return [{"stream": name, "rated": False} for name in order]


def whole_plan(rng: np.random.Generator, group: int) -> Plan:
    """Both experiments, one after the other."""
    return first_plan(rng, group) + second_plan(rng, group)


def instruct(stage: Stage, plan: Plan) -> None:
    """What the systems are."""
    gym.make("BuckleJudge-v0", stream=plan[0]["stream"]).reset()  # any compiling is over before the participant begins
    page = Page(
        "Your task",
        f"You will see {len(plan)} electrical systems, one after another. Each has two buttons and a light. Your task "
        "is to work out how each system works.",
        "On each trial you will see whether one button is pressed, and whether the light is on. The other button is "
        "hidden, and is marked with a question mark: you will never see whether it is pressed.",
        "After a system's last trial, you will judge how strongly each button causes the light to come on.",
    )
    stage.run(page)


def run_trial(stage: Stage, plan: Plan, index: int, keep: Callable[[Episode], None]) -> None:
    """One system, whose buttons have a colour of their own."""
    system, title = plan[index], f"System {index + 1} of {len(plan)}"
    fresh = "This is a new system. It may work differently from any that you have seen."
    setup = Round(
        title=title,
        seed=system["seed"],
        strict=True,
        condition=system["stream"],
        rated=system["rated"],
        tint=index % len(TINTS),
    )
    game = StreamGame(gym.make("BuckleJudge-v0", stream=system["stream"]), setup, keep)
    stage.run(Page(title, fresh, _RATED if system["rated"] else _UNRATED, button="Start"))
    stage.run(game)
