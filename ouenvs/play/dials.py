"""The controls of a task that has none."""

from typing import Any

import numpy as np
import pygame

from ouenvs.play.activity import direction
from ouenvs.play.game import Game


class DialGame(Game):
    """Set each entry of the action on its dial, and then take a step."""

    def prepare(self) -> None:
        self._dial = 0

    def go(self) -> None:
        super().go()
        self.take()

    def key_down(self, key: int, shift: bool) -> None:
        super().key_down(key, shift)
        self._dial = (self._dial + direction(key, pygame.K_LEFT, pygame.K_RIGHT)) % len(self.dials)
        turn = direction(key, pygame.K_DOWN, pygame.K_UP) * (0.1 if shift else 1)
        self.dials[self._dial] = np.clip(round(self.dials[self._dial] + turn, 1), -1, 1)

    def controls(self) -> dict[str, Any]:
        keys = (("Enter", "step"), ("← →", "choose"), ("↑ ↓", "turn"), ("Shift", "finely"))
        return {"button": "Step", "keys": keys, "focus": (("dial", self._dial),)}
