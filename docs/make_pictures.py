"""Draw the pictures in docs/images: `make pictures`."""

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
# Each id's film is of the first of these policies that it has, with its own arguments, unless it is listed below.
PLAYERS, FRAMES = ("ppo", "paced-greedy", "greedy", "planner", "buckle", "random"), 40
FILMS = {
    "OUIntervene-v0": ("hold-and-swing", {"observer": "normative", "hand_speed": 20, "max_episode_steps": 110}),
    "OUIdentify-v0": ("hold-and-swing", {"networks": "paper", "horizon": 120}),
    "BuckleStream-v0": ("buckle", {"stream": "early"}),
    "BuckleJudge-v0": ("buckle", {"stream": "unnecessary", "observer": "normative"}),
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


def film(env_id: str) -> list[Shot]:
    """One episode in at most about `FRAMES` frames, of which the last stays for a while."""
    policy, arguments = FILMS.get(env_id, (None, {}))
    env = gym.make(env_id, render_mode="rgb_array", **arguments)
    agent = ouagents.load_policy(policy or next(name for name in PLAYERS if name in ouagents.policy_names(env)), env)
    obs, state, is_over = env.reset(seed=1)[0], None, False
    scenes = env.unwrapped.renderer.scenes()
    while not is_over:
        action, state = agent.predict(obs, state, deterministic=True)
        obs, _, terminated, truncated, _ = env.step(action)
        scenes, is_over = scenes + env.unwrapped.renderer.scenes(), terminated or truncated
    return [(scene, 0.3) for scene in scenes[: -1 : len(scenes) // FRAMES + 1]] + [(scenes[-1], 3)]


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
    for name in ouenvs.IDS:
        save_shots(film(name), IMAGES / f"{name}.gif", width=560, overwrite=True)
    for name, settings in WORLDS.items():
        image = Image.fromarray(world(*settings)).quantize(dither=Image.Dither.NONE)
        image.save(IMAGES / f"world-{name}.png", optimize=True)
