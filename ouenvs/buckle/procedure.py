"""The two experiments of Luhmann & Ahn (2006). The wording of the instructions is ours."""

from collections.abc import Callable

import gymnasium as gym
import numpy as np

from ouenvs.buckle.controls import StreamGame
from ouenvs.buckle.streams import CONTINGENCIES
from ouenvs.drawing.canvas import TINTS
from ouenvs.play.experiment import Plan, Procedure
from ouenvs.play.game import Round
from ouenvs.play.loop import EventLoop
from ouenvs.play.pages import Page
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


def instruct(loop: EventLoop, plan: Plan) -> None:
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
    loop.run(page)


def run_trial(loop: EventLoop, plan: Plan, index: int, keep: Callable[[Episode], None]) -> None:
    """One system, whose buttons have a colour of their own."""
    system, title = plan[index], f"System {index + 1} of {len(plan)}"
    fresh = "This is a new system. It may work differently from any that you have seen."
    setup = Round(title=title, seed=system["seed"], strict=True, condition=system["stream"])
    game = StreamGame(gym.make("BuckleJudge-v0", stream=system["stream"]), setup, keep)
    game.rated, game.tint = system["rated"], index % len(TINTS)
    loop.run(Page(title, fresh, _RATED if system["rated"] else _UNRATED, button="Start"))
    loop.run(game)


BOTH, FIRST, SECOND = (Procedure(plan, instruct, run_trial, True) for plan in (whole_plan, first_plan, second_plan))
