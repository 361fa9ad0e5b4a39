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
    "BuckleStream-v0": ("BuckleStream-v0", {"stream": "early"}, "buckle", 1, 45),
    "BuckleJudge-v0": ("BuckleJudge-v0", {"stream": "unnecessary", "observer": "normative"}, "buckle", 1, 22),
    "BuckleExperiment-v0": ("BuckleExperiment-v0", {}, "greedy", 1, 32),
}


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
    chain = ouenvs.from_links([1, 0, 0, -1, 0, 0])
    setup = Round(title="OUIdentify-v0", seed=1, options={"network": chain}, belief=True)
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
            game.click(("link", link), (ouenvs.to_links(chain)[link] + 1) / 2)
        game.advance((step + 1.5) / 10)
        yield replace(game.scene(), keys=(), prompt="", button=""), 3 if game.is_kept else 0.1


if __name__ == "__main__":
    save_shots(played(), IMAGES / "play.gif", width=640, overwrite=True)
    for name, settings in STILLS.items():
        image = Image.fromarray(still(*settings))
        image.save(IMAGES / f"{name}.png", optimize=True)
