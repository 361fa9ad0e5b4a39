"""The procedure of Davis, Bramley & Rehder (2020). The wording of the instructions and questions is ours."""

from collections.abc import Callable

import gymnasium as gym
import numpy as np

from ouenvs.ou.controls import SliderGame
from ouenvs.ou.networks import PAPER_FAMILIES, PAPER_NETWORKS, from_links
from ouenvs.play.experiment import Plan, Procedure
from ouenvs.play.game import Round
from ouenvs.play.loop import EventLoop
from ouenvs.play.pages import Demonstration, Page
from ouenvs.recording.episode import Episode
from ouenvs.recording.replay import Replay
from ouenvs.recording.wrapper import RecordEpisodes

_PRACTICE = [index for index, family in enumerate(PAPER_FAMILIES) if family == "single_cause"]

_INSTRUCTIONS = (
    (
        "Your task",
        "You will see three sliders, X, Y and Z. Each jitters by itself, and some of them may pull on others. Your "
        "task is to find out which slider pulls on which.",
        "A link can be regular or inverted. With a regular link from X to Y, Y is drawn to where X is. With an "
        "inverted link, Y is drawn to the opposite: when X is high, Y goes low.",
        "A network may have any number of links. Each direction is a link of its own: X may pull on Y while Y pulls "
        "on X.",
    ),
    (
        "Testing and answering",
        "Press the mouse anywhere on a slider to hold it there, and drag to move it. When you let go, it moves by "
        "itself again. On the keyboard, ← and → choose a slider, ↑ and ↓ move it, and Space holds or frees it.",
        "Below the sliders are the six possible links. For each, choose inverted, none or regular. On the keyboard, "
        "Tab goes to the next link, and A, S and D answer.",
        "Each trial lasts 45 seconds. You may change your answers until it ends, and you must answer for all six "
        "links. You will not be told whether you were right.",
    ),
)
# Links in the order xy, xz, yx, yz, zx, zy.
_EXAMPLES = (
    ((0, 0, 0, 0, 0, 0), "No links: whatever one slider does, the others only jitter."),
    ((1, 0, 0, 0, 0, 0), "A regular link from X to Y: Y follows X, but X does not follow Y."),
    ((-1, 0, 0, 0, 0, 0), "An inverted link from X to Y: Y goes the opposite way to X."),
    ((1, 0, 0, -1, 0, 0), "A chain: Y follows X, and Z goes the opposite way to Y."),
)
QUESTIONS = (
    ("How long does each trial last?", ("15 seconds", "45 seconds", "As long as I like"), 1),
    ("X has a regular link to Y. You hold X high. What does Y do?", ("It goes up", "It goes down", "Nothing"), 0),
    ("X has an inverted link to Y. You hold X high. What does Y do?", ("It goes up", "It goes down", "Nothing"), 1),
    ("How many links can a network have?", ("Exactly one", "At most one", "There can be more than one"), 2),
    ("For which links must you answer?", ("Those that I am sure of", "Any one of them", "All six"), 2),
)


def paper_plan(rng: np.random.Generator, group: int) -> Plan:
    """The two single-cause networks as practice, then all 23 in a random order."""
    order = _PRACTICE + rng.permutation(len(PAPER_NETWORKS)).tolist()
    return [{"network": network, "practice": i < len(_PRACTICE)} for i, network in enumerate(order)]


def instruct(loop: EventLoop, plan: Plan) -> None:
    """Instructions and four demonstrations; then five questions, with the instructions again until all are right."""
    # These come first, so that any compiling is over before the participant begins.
    gym.make("OUIdentify-v0").reset()
    examples = [
        Demonstration(Replay(_example(links, number), f"Example {number} of {len(_EXAMPLES)}"), caption)
        for number, (links, caption) in enumerate(_EXAMPLES, 1)
    ]
    for screen in [*(Page(*page) for page in _INSTRUCTIONS), *examples]:
        loop.run(screen)
    while not _passes_check(loop):
        loop.run(Page("Not quite", "At least one answer was wrong. Please read the instructions again."))
        for page in _INSTRUCTIONS:
            loop.run(Page(*page))
    tests = sum(not trial["practice"] for trial in plan)
    loop.run(Page("All correct", f"There are {len(plan) - tests} practice trials, and then {tests} test trials."))


def run_trial(loop: EventLoop, plan: Plan, index: int, keep: Callable[[Episode], None]) -> None:
    """One network, for 45 seconds from when the participant presses Start."""
    trial = plan[index]
    alike = [i for i, other in enumerate(plan) if other["practice"] == trial["practice"]]
    setup = Round(
        title=f"{'Practice' if trial['practice'] else 'Trial'} {alike.index(index) + 1} of {len(alike)}",
        seed=trial["seed"],
        options={"network": PAPER_NETWORKS[trial["network"]]},
        strict=True,
        practice=trial["practice"],
        condition=PAPER_FAMILIES[trial["network"]],
    )
    loop.run(SliderGame(gym.make("OUIdentify-v0"), setup, keep))


def _passes_check(loop: EventLoop) -> bool:
    right = 0
    for number, (question, options, answer) in enumerate(QUESTIONS, 1):
        loop.run(page := Page(f"Question {number} of {len(QUESTIONS)}", question, options=options))
        right += page.chosen == options[answer]
    return right == len(QUESTIONS)


def _example(links: tuple[int, ...], seed: int) -> Episode:
    """The paper's three movements, so as to favour none: hold X at its limit, wobble it, and hold Y level."""
    actions = np.zeros((160, 2, 3), np.float32)
    actions[15:100, 0, 0] = actions[115:150, 0, 1] = 1
    actions[15:50, 1, 0] = np.minimum(np.arange(1, 36) / 5, 1)
    actions[50:100, 1, 0] = np.cos(np.arange(50) * np.pi / 14)
    actions[115:150, 1, 1] = -np.minimum(np.arange(1, 36) / 5, 0.6)
    env = RecordEpisodes(gym.make("OUIntervene-v0", max_episode_steps=len(actions)), None)
    env.reset(seed=seed, options={"network": from_links(links)})
    for action in actions:
        env.step(action.ravel())
    return env.episodes[0]


PAPER = Procedure(paper_plan, instruct, run_trial)
