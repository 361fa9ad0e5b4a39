"""Draw the pictures in docs/images: python docs/make_pictures.py"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
from PIL import Image

import ouagents
import ouenvs
from ouenvs.ou.controls import SliderGame
from ouenvs.play.game import Round
from ouenvs.recording.film import Shot, save_shots

IMAGES = Path(__file__).parent / "images"
# For each task's page: the id that is run, its arguments, the policy, the seed and the step to show.
STILLS = {
    "OUIntervene-v0": ("OUDiscoverSlow-v0", {"stop_at": None}, "hold-and-swing", 3, 60),
    "OUIdentify-v0": ("OUIdentify-v0", {"networks": "paper"}, "hold-and-swing", 2, 200),
    "OUControl-v0": ("OUControlBelief-v0", {}, "planner", 1, 120),
    "OUTrack-v0": ("OUTrack-v0", {}, "greedy", 1, 120),
    "OUControlWide-v0": ("OUControlWide-v0", {}, "random", 1, 120),
    "BuckleStream-v0": ("BuckleStream-v0", {"stream": "early"}, "buckle", 1, 45),
    "BuckleJudge-v0": ("BuckleJudge-v0", {"stream": "unnecessary", "observer": "normative"}, "buckle", 1, 22),
    "BuckleExperiment-v0": ("BuckleExperiment-v0", {}, "greedy", 1, 32),
}
CHAIN, FORK = ouenvs.from_links([1, 0, 0, -1, 0, 0]), ouenvs.from_links([1, 1, 0, 0, 0, 0])
# For each world: the arguments of OUIntervene-v0, the truth, the seed, and the hand: (steps, variable or None, place).
WORLDS = {
    "lags": (
        {"lags": [1, 4, 12], "omega": 0.3},
        {"network": FORK, "lag_index": [[0, 0, 2], [0, 0, 0], [0, 0, 0]]},
        0,
        [(10, None, 0), *[(30, 0, 0.8), (30, 0, -0.8)] * 2, (20, None, 0)],
    ),
    "shapes": (
        {"shapes": ["linear", "abs", "above:30"], "omega": 0.3},
        {"network": FORK, "shape_index": [[0, 1, 2], [0, 0, 0], [0, 0, 0]]},
        0,
        [(10, 1, 0.8), (10, 2, 0.8), (20, None, 0), *((1, 0, at) for at in -0.9 * np.sin(np.arange(140) / 16))],
    ),
    "parameters": (
        {"omega": [0.05, 0.3], "sigma": [2, 8]},
        {"network": FORK, "omega_index": [0, 1, 0], "sigma_index": [0, 1, 0]},
        0,
        [(10, None, 0), (50, 0, 0.7), (50, 0, -0.7), (40, None, 0)],
    ),
    "change": (
        {"switch_prob": 0.003, "omega": 0.2},
        {"network": FORK},
        32,  # in which Y's causes change at step 80
        [(1, 0, place) for place in 0.7 * np.sign(np.sin(np.arange(150) / 6))],
    ),
    "hidden": (
        {"hidden": 1, "omega": 0.15, "sigma": 8},
        {"network": ouenvs.from_links([0] * 6), "hidden_links": [0, 1, 1]},
        0,
        [(10, 1, 0.8), (10, 2, -0.8), (10, 0, 0.8), (400, None, 0)],
    ),
    "hands": (
        {"holdable": [0, 1], "hold_budget": 100, "hold_cost": 0.05, "move_cost": 0.5},
        {"network": CHAIN},
        0,
        [(10, None, 0), (30, 0, 0.8), (50, None, 0), (30, 1, -0.6)],
    ),
}


def world(arguments: dict, truth: dict, seed: int, hand: list) -> np.ndarray:
    """The frame after a scripted hand, with the normative observer's belief."""
    env = gym.make("OUIntervene-v0", render_mode="rgb_array", observer="normative", **arguments)
    env.reset(seed=seed, options=truth)
    for steps, variable, place in hand:
        grips = np.arange(3) == variable
        for _ in range(steps):
            env.step(np.append(grips, grips * place))
    return env.render()


def still(env_id: str, arguments: dict, policy: str, seed: int, steps: int) -> np.ndarray:
    """The frame after a policy's first steps."""
    env = gym.make(env_id, render_mode="rgb_array", **arguments)
    agent, state = ouagents.load_policy(policy, env), None
    obs, _ = env.reset(seed=seed)
    for step in range(steps):
        actions, state = agent.predict(obs[None], state, np.array([step == 0]), True)
        obs = env.step(actions[0])[0]
    return env.render()


def played() -> Iterator[Shot]:
    """A short trial of `ouenvs play` on the chain X → Y → Z, with a scripted mouse."""
    setup = Round(title="OUIdentify-v0", seed=1, options={"network": CHAIN}, belief=True)
    game = SliderGame(gym.make("OUIdentify-v0", horizon=100), setup, keep=lambda episode: None)
    drags = {step: (0, 0.5 + 0.45 * np.sin(min(step - 4, 36) / 7)) for step in range(4, 44)}
    drags |= {step: (1, min(0.3 + (step - 52) / 12, 0.95)) for step in range(52, 76)}
    game.go()
    for step in range(100):
        if step in drags:
            game.click(("slider", drags[step][0]), drags[step][1])
        else:
            game.release()
        if step in range(76, 100, 4):
            link = (step - 76) // 4
            game.click(("link", link), (ouenvs.to_links(CHAIN)[link] + 1) / 2)
        game.advance((step + 1.5) / 10)
        yield replace(game.scene(), keys=(), prompt="", button=""), 3 if game.is_kept else 0.1


if __name__ == "__main__":
    save_shots(played(), IMAGES / "play.gif", width=640, overwrite=True)
    for name, settings in STILLS.items():
        image = Image.fromarray(still(*settings))
        image.save(IMAGES / f"{name}.png", optimize=True)
    for name, settings in WORLDS.items():
        image = Image.fromarray(world(*settings)).quantize(dither=Image.Dither.NONE)
        image.save(IMAGES / f"world-{name}.png", optimize=True)
